package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// send takes "METHOD PATH BODY".
func send(h http.Handler, line string) *httptest.ResponseRecorder {
	words := append(strings.SplitN(line, " ", 3), "")
	w, r := httptest.NewRecorder(), httptest.NewRequest(words[0], words[1], strings.NewReader(words[2]))
	if boundary, _, _ := strings.Cut(words[2], "\r\n"); strings.HasPrefix(boundary, "--") {
		r.Header.Set("Content-Type", "multipart/form-data; boundary="+boundary[2:])
	}
	h.ServeHTTP(w, r)
	return w
}

func record(t *testing.T, server http.HandlerFunc, requests ...string) (*Recording, string) {
	t.Helper()
	var file bytes.Buffer
	recorder, _ := NewRecorder(&file, "1/abc", "long-secret-value")
	for _, request := range requests {
		send(recorder.Wrap("api.example", server), request)
	}
	return parse(t, file.String()), file.String()
}

func index(t *testing.T, r *Recording) *Index {
	t.Helper()
	made, err := r.Index()
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestOnlyTheTimeOfSendingMayDiffer(t *testing.T) {
	then, now := time.Date(2026, 3, 9, 10, 30, 0, 0, time.UTC), time.Now().UTC()
	expect := func(recorded, sent string, status int) {
		t.Helper()
		r, _ := record(t, func(http.ResponseWriter, *http.Request) {}, recorded)
		r.Entries[0].Time = then
		if w := send(NewReplay(index(t, r), "api.example", nil), sent); (w.Code == 200) != (status == 200) {
			t.Errorf("%s for %s: got %d, want %d", sent, recorded, w.Code, status)
		}
	}
	spellings := []func(time.Time) string{
		func(at time.Time) string { return fmt.Sprint(at.Unix()) },
		func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) },
		func(at time.Time) string { return at.In(time.FixedZone("", -9000)).Format(time.RFC3339Nano) },
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC1123, "January 2, 2006 at 03:04 PM"} {
		spellings = append(spellings, func(at time.Time) string { return at.Format(layout) })
	}
	for _, spell := range spellings {
		for _, form := range []func(time.Time) string{
			func(at time.Time) string { return "GET /sales?date=" + url.QueryEscape(spell(at)) },
			func(at time.Time) string { return fmt.Sprintf(`POST /notes {"created_at":%q}`, spell(at)) },
			func(at time.Time) string { return fmt.Sprintf(`POST /v1/messages {"messages":[%q]}`, spell(at)) },
		} {
			expect(form(then), form(now), 200)
			expect(form(then), form(now.AddDate(0, 0, -3)), 501)
			expect(form(then.AddDate(0, 0, -8)), form(now), 501)
			expect(form(then.AddDate(0, 0, -8)), form(then.AddDate(0, 1, 6)), 501)
		}
	}
	const listing = `POST /v1/chat/completions {"messages":[{"role":%q,"content":"-rw- Mar %d 08:15 a.txt"}]}`
	expect(fmt.Sprintf(listing, "tool", 1), fmt.Sprintf(listing, "tool", 2), 200)
	expect(fmt.Sprintf(listing, "user", 1), fmt.Sprintf(listing, "user", 2), 400)
}

func TestMatching(t *testing.T) {
	const a, b = "0b0e8f5c-1111-4111-8111-111111111111", "7c9d2e3f-2222-4222-8222-222222222222"
	form := func(boundary, value string) string {
		return fmt.Sprintf("POST /f --%s\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n%s\r\n--%[1]s--\r\n",
			boundary, value)
	}
	// Each case is what was recorded, what is sent, and the numbers of the answers, with x for a miss.
	for name, c := range map[string][3]string{
		"key order":     {`POST /a {"a":1,"b":2}`, `POST /a {"b":2,"a":1.0}`, "1"},
		"query order":   {`GET /a?x=1&y=2`, `GET /a?y=2&x=1|GET /a?y=3&x=1`, "1x"},
		"in order":      {`GET /a|PUT /a 1|GET /a`, `GET /a|PUT /a 1|GET /a`, "123"},
		"extra reads":   {`GET /a|PUT /a 1|GET /a`, `GET /a|GET /a|PUT /a 1|GET /a|GET /a`, "11233"},
		"a write below": {`GET /a/1|POST /a/1/refund|GET /a/1`, `GET /a/1|GET /a/1|POST /a/1/refund|GET /a/1`, "1123"},
		"another day":   {`GET /a?d=2026-01-01`, `GET /a?d=2026-01-01|GET /a?d=2026-01-02`, "1x"},
		"not a month":   {`POST /a {"to":"Market 12"}`, `POST /a {"to":"Market 13"}`, "x"},
		"not a secret":  {`GET /a?key=size|GET /a?key=colour`, `GET /a?key=colour|GET /a?key=size`, "21"},
		"polling":       {`GET /a|GET /a`, `GET /a|GET /a|GET /a`, "122"},
		"a write twice": {`POST /a 1`, `POST /a 1|POST /a 1`, "1x"},
		"boundary":      {form("one", "v"), form("two", "w") + "|" + form("two", "v"), "x1"},
		"long ids": {`POST /a {"id":1234567890123456789012}`,
			`POST /a {"id":1234567890123456789013}|POST /a {"id":1234567890123456789012}`, "x1"},
		"own ids": {`POST /a {"nonce":1,"id":"` + a + `"}|GET /a/` + a,
			`GET /a/` + b + `|POST /a {"nonce":2,"id":"` + b + `"}|GET /a/` + b, "x12"},
		"another id":  {`GET /a?of=` + a, `GET /a?of=` + b, "x"},
		"exact first": {`GET /a?d=2026-01-01|GET /a?d=2026-01-02`, `GET /a?d=2026-01-02|GET /a?d=2026-01-01`, "21"},
		"secrets":     {`POST /a?token=k1 {"t":"1/abc"}`, `POST /a?token=k2 {"t":"stand-in"}`, "1"},
		"model": {
			`POST /v1/messages {"system":"a","messages":["took 0.1 seconds: 5"]}`,
			`POST /v1/messages {"system":"b","messages":["took 2 seconds: 6"]}|POST /v1/messages {"system":"b","messages":["took 2 seconds: 5"]}`, "x1",
		},
	} {
		n := 0
		r, _ := record(t, func(w http.ResponseWriter, _ *http.Request) {
			n++
			fmt.Fprint(w, n)
		}, strings.Split(c[0], "|")...)
		got := ""
		replay := NewReplay(index(t, r), "api.example", func(Miss) { got += "x" })
		for request := range strings.SplitSeq(c[1], "|") {
			if w := send(replay, request); w.Code == 200 {
				got += w.Body.String()
			}
		}
		if got != c[2] || replay.Position().Missed != strings.Count(got, "x") {
			t.Errorf("%s: got %s, want %s; %v", name, got, c[2], replay.Misses())
		}
	}
}

func TestMissShowsTheNearest(t *testing.T) {
	const issued = "0b0e8f5c-1111-4111-8111-111111111111"
	r, _ := record(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, issued)
	}, "GET /orders", `POST /refunds {"order":"`+issued+`"}`)
	w := send(NewReplay(index(t, r), "api.example", nil), `POST /refunds {"order":"1`+issued[1:]+`"}`)
	if w.Code != 501 ||
		!strings.Contains(w.Body.String(), "nearest recorded request is POST /refunds; body.order: recorded") {
		t.Error(w.Code, w.Body)
	}
}

func TestSecretsAndCompression(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("user:long-secret-value"))
	for encoding, compress := range map[string]func(io.Writer) io.WriteCloser{
		"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"br":   func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
	} {
		r, file := record(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			w.Header().Set("Set-Cookie", "s=crumb")
			out := compress(w)
			fmt.Fprint(out, `kept 1\/abc 1%2fabc 1\u002fabc {"access_token":"minted"} `+basic)
			out.Close()
		}, "GET /a?q=1%2Fabc")
		for _, secret := range []string{"abc", "crumb", "minted", basic[8:24]} {
			if strings.Contains(file, secret) {
				t.Errorf("%s is in %s", secret, file)
			}
		}
		if w := send(NewReplay(index(t, r), "api.example", nil),
			"GET /a?q=1%2Fabc"); !strings.HasPrefix(w.Body.String(), "kept ") ||
			w.Header().Get("Content-Encoding") != "" {
			t.Error(w.Header(), w.Body)
		}
	}
}

func TestOversizedBodyPassesButIsNotHeld(t *testing.T) {
	r, file := record(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, MaxBodySize+1))
	}, "GET /big")
	if w := send(NewReplay(index(t, r), "api.example", nil), "GET /big"); len(file) > 1000 ||
		!strings.Contains(w.Body.String(), "too large") {
		t.Error(len(file), w.Code)
	}
}

func TestEventsArriveWhileRecording(t *testing.T) {
	var file bytes.Buffer
	recorder, _ := NewRecorder(&file)
	seen := make(chan struct{})
	server := httptest.NewServer(recorder.Wrap("api.example",
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "data: first\n\n")
			w.(http.Flusher).Flush()
			<-seen
			fmt.Fprint(w, `data: {"jsonrpc":"2.0","id":1,"result":{"structuredContent":{"n":1}}}`+"\n\n")
		})))
	defer server.Close()
	const call = `{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":"count"}}`
	reply, err := http.Post(server.URL+"/mcp", "application/json", strings.NewReader(fmt.Sprintf(call, "1")))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	first, _ := bufio.NewReader(reply.Body).ReadString('\n')
	close(seen)
	if err := recorder.Close(); err != nil || first != "data: first\n" {
		t.Fatal(first, err)
	}
	r := parse(t, file.String())
	w := send(NewReplay(index(t, r), "api.example", nil), "POST /mcp "+fmt.Sprintf(call, `"new"`))
	if r.Entries[0].Call.ResultValue().String() != `{"n":1}` ||
		!strings.Contains(w.Body.String(), "first\n\ndata: "+`{"jsonrpc":"2.0","id":"new"`) {
		t.Error(r.Entries[0].Call, w.Body)
	}
}

func TestStdioCallsReplayToTheOfficialClient(t *testing.T) {
	var file bytes.Buffer
	recorder, _ := NewRecorder(&file)
	large := strings.Repeat("x", 5<<20)
	recorder.AddMCP("files", []byte(`{"method":"tools/call","params":{"name":"read","arguments":{"n":1}}}`),
		[]byte(`{"result":{"content":[{"type":"text","text":"`+large+`"}],"structuredContent":{"ok":true}}}`))
	replay := NewReplay(index(t, parse(t, file.String())), "files", func(m Miss) { t.Error(m) })
	server := httptest.NewServer(replay)
	defer server.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: server.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if list, err := session.ListTools(t.Context(), nil); err != nil || list.Tools[0].Name != "read" {
		t.Fatal(list, err)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read", Arguments: map[string]int{"n": 1}})
	if err != nil || result.Content[0].(*mcp.TextContent).Text != large ||
		fmt.Sprint(result.StructuredContent) != "map[ok:true]" {
		t.Fatal(err)
	}
}
