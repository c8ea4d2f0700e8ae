package model

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestAnOddPathIsNoWayAroundTheLimit(t *testing.T) {
	spent := Meter{Budgets: []*Budget{NewBudget(1, 1)}}
	for _, path := range []string{"/v1/chat/completions;/count_tokens", "/v1/chat/completions%3F/count_tokens", "/v1/chat//completions", "/v1/chat/completions/."} {
		for _, handler := range []http.Handler{spent.Wrap(dollarCall), spent.WrapOther(dollarCall)} {
			if w := post(handler, path, `{"model":"gpt-4o"}`); w.Code != 400 || !strings.Contains(w.Body.String(), "different ways") {
				t.Errorf("%s: %d %s", path, w.Code, w.Body)
			}
		}
	}
}

func TestAnotherHostIsMeteredByWhatIsSent(t *testing.T) {
	spent := Meter{Budgets: []*Budget{NewBudget(1, 1)}}
	handler := spent.WrapOther(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	for _, path := range []string{"/v1/messages", "/responses", "/v1/Chat/Completions"} {
		if w := post(handler, path, `{"model":"gpt-4o"}`); !strings.Contains(w.Body.String(), "cost limit of $1 is reached") {
			t.Errorf("%s: %d %s", path, w.Code, w.Body)
		}
	}
	for _, body := range []string{`{"to": "ada"}`, "to=ada"} {
		if w := post(handler, "/v1/messages", body); w.Body.String() != body {
			t.Errorf("%s: %d %s", body, w.Code, w.Body)
		}
	}
}

func TestTheRequestCannotTalkThePriceDown(t *testing.T) {
	dearer := streaming(`{"model":"gpt-4o","choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":0,"completion_tokens":100000}}`)
	for _, c := range []struct {
		path, body string
		reply      http.Handler
	}{
		{"/openai/deployments/big/chat/completions", `{"model":"gpt-4o-mini"}`, dearer},
		{"/v1/responses", `{"model":"gpt-4o","max_tokens":1}`, streaming()},
		{"/v1/responses", `{"model":"gpt-4o","max_output_tokens":1,"previous_response_id":"r"}`, streaming()},
		{"/v1/messages", `{"model":"gpt-4o","max_tokens":1}`, streaming(`{"type":"message_start","message":{"usage":{"input_tokens":400000}}}`)},
	} {
		if call, _ := metered(Meter{}, c.reply, c.path, c.body); call.Charged < 1 {
			t.Errorf("%s: charged $%g, want at least $1", c.body, call.Charged)
		}
	}
}

func TestRequestsAreHeldInBoundedMemory(t *testing.T) {
	m := Meter{Memory: new(MemoryLimit)}
	commas := strings.Repeat("0,", maxValues+1)
	if call, _ := metered(m, dollarCall, chatPath, `{"a":[`+commas+`0]}`); !strings.Contains(call.Refused, "more than 1000000 values") {
		t.Errorf("a long list: %+v", call)
	}
	prose := `{"a":"\"` + commas + `"}`
	if call, _ := metered(m, dollarCall, chatPath, prose); call.Refused != "" || m.Memory.held.Load() != 0 {
		t.Errorf("a long text: %+v, with %d bytes still held", call, m.Memory.held.Load())
	}
	m.Memory.held.Store(maxHeld - int64(2*len(prose)))
	if call, _ := metered(m, dollarCall, chatPath, prose); !strings.Contains(call.Refused, "too many large requests") {
		t.Errorf("with little room: %+v", call)
	}
}

func TestTokensBilledOutsideTheUsualCounts(t *testing.T) {
	for _, c := range []struct {
		path, reply string
		want        Tokens
	}{
		{"/v1/chat/completions", `{"usage":{"prompt_tokens":30,"completion_tokens":9,"total_tokens":139}}`, Tokens{Input: 30, Output: 109}},
		{"/v1/chat/completions", `{"usage":{"prompt_tokens":30,"completion_tokens":9,"total_tokens":39}}`, Tokens{Input: 30, Output: 9}},
		{"/v1/messages", `{"type":"message_delta","usage":{"input_tokens":20,"output_tokens":1,"iterations":[` +
			`{"type":"compaction","input_tokens":900,"output_tokens":40},{"type":"message","input_tokens":20,"output_tokens":1}]}}`, Tokens{Input: 920, Output: 41}},
	} {
		if call, _ := metered(Meter{}, streaming(c.reply), c.path, `{"model":"gpt-4o"}`); call.Tokens != c.want {
			t.Errorf("%s: got %+v", c.reply, call.Tokens)
		}
	}
}

func TestAClientGetsTheCountsOnlyIfItAsks(t *testing.T) {
	for options, asked := range map[string]bool{`null`: false, `{"include_usage":true}`: true} {
		call, w := metered(Meter{}, dollarCall, "/v1/chat/completions", `{"model":"gpt-4o","stream":true,"stream_options":`+options+`}`)
		got := w.Body.String()
		if call.Charged != 1 || strings.Contains(got, "usage") != asked || !strings.Contains(got, "stop") || !strings.HasSuffix(got, "[DONE]\r\n\r\n") {
			t.Errorf("%s: charged $%g for %q", options, call.Charged, got)
		}
	}
}
