package service

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

func talkTo(t *testing.T, keys string, handler http.HandlerFunc) *Conversation {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	var endpoint scenario.HTTP
	if err := config.Parse("http", []byte("{ready: 'http://localhost:8000/', "+keys+"}"), &endpoint); err != nil {
		t.Fatal(err)
	}
	return New(
		scenario.Agent{HTTP: &endpoint},
		func(int) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) },
	)
}

func TestAnswers(t *testing.T) {
	const template = "url: /chat, request: {text: '{task}'}"
	for _, c := range []struct{ keys, kind, body, want string }{
		{template, "text/plain", "hello", "hello"},
		{template + ", reply: '$.messages[-1].text'", "", `{"messages": [{"text": "a"}, {"text": "hello"}]}`, "hello"},
		{template + ", reply: a.0", "", `{"a": [{"b": 1}]}`, `{"b":1}`},
		{template + ", reply: part", "application/x-ndjson", "{\"part\":\"hel\"}\n{\"part\":\"lo\"}\n", "hello"},
		{template, "text/event-stream", ": ping\r\n\r\ndata: hel\r\n\r\ndata:lo\r\n\r\n", "hello"},
		{"", "text/event-stream", "data: {\"choices\":[{\"delta\":{\"content\":\"hello\"}}]}\n\ndata: [DONE]\n\n", "hello"},
		{template + ", reply: a.-3", "", `{"a": [1]}`, `the service's answer has nothing at a.-3 (agent.http.reply): {"a": [1]}`},
		{template, "", strings.Repeat("x", MaxAnswer+1), "the answer to POST localhost:8000/chat is longer than the " +
			"limit of 32 MiB"},
	} {
		got, err := talkTo(t, c.keys, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.kind)
			fmt.Fprint(w, c.body)
		}).Say(t.Context(), "hi")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %.200q, want %q", c.keys, got, c.want)
		}
	}
}

func TestTurnsShareOneConversationAndStayText(t *testing.T) {
	const prompt = `a "quote", {turn} & /../?#`
	echo := func(w http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body)
		if body, _ := jv.Parse(text); body.Get("text").Text() != prompt || r.URL.Query().Get("q") != prompt {
			t.Errorf("got %s with %s", r.URL, text)
		}
		fmt.Fprint(w, r.URL.Path)
	}
	seen := map[string]int{}
	for range 2 {
		c := talkTo(t, "url: '/c/{conversation}?q={task}', request: {text: '{task}'}", echo)
		for range 3 {
			path, err := c.Say(t.Context(), prompt)
			if seen[path]++; err != nil {
				t.Fatal(err)
			}
		}
	}
	if len(seen) != 2 {
		t.Errorf("two conversations went to %v", seen)
	}
}

func TestServiceChoosesTheConversation(t *testing.T) {
	var got []string
	c := talkTo(
		t,
		"url: /c, request: {text: '{task}', id: '{conversation}', n: '{turn}'}, conversation: session, headers: "+
			"{X-Id: '{conversation}'}",
		func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got = append(got, fmt.Sprint(string(body), r.Header["X-Id"], r.Header["Cookie"]))
			http.SetCookie(w, &http.Cookie{Name: "a", Value: "b"})
			fmt.Fprint(w, `{"session": 7}`)
		},
	)
	for range 2 {
		if _, err := c.Say(t.Context(), "hi"); err != nil {
			t.Fatal(err)
		}
	}
	want := `{"text":"hi","id":null,"n":1}[] [] {"text":"hi","id":7,"n":2}[7] [a=b]`
	if strings.Join(got, " ") != want {
		t.Errorf("got %s", got)
	}
}

func TestWebhooksThatCauseEachOtherEndAtTheLimit(t *testing.T) {
	simulator, err := (*sim.Simulator)(nil).Variant(sim.Definition{
		Version: 2, Tools: map[string]*sim.Tool{"add": {Create: "notes"}},
		Webhooks: sim.Webhooks{Events: map[string]sim.EventType{"noted": {Added: "notes"}}},
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	state := simulator.NewState(sim.Hooks{})
	add := func(http.ResponseWriter, *http.Request) { state.Call(t.Context(), "add", jv.NewObject()) }
	server := httptest.NewServer(http.HandlerFunc(add))
	defer server.Close()
	subscribed := map[string]scenario.Subscription{"desk": {URL: "/hooks", Secret: "whsec_eA=="}}
	webhooks := NewWebhooks(t.Context(), &scenario.HTTP{Ready: "http://localhost:8000/", Webhooks: subscribed},
		func(int) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) }, func(Delivery) {})
	state.Subscribe(func(event sim.Event) { webhooks.Send("desk", event) })
	add(nil, nil)
	made, err := webhooks.Wait()
	if len(made) != MaxDeliveries || made[9].ID != "10" || err == nil || !strings.Contains(err.Error(), "more than") {
		t.Errorf("%d deliveries: %v", len(made), err)
	}
}
