package model

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/sandpit-project/sandpit/internal/model/wire"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const chatPath = "/v1/chat/completions"

func post(h http.Handler, path, body string, header ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	h.ServeHTTP(w, r)
	return w
}

func metered(m Meter, next http.Handler, path, body string, header ...string) (call Call, w *httptest.ResponseRecorder) {
	m.Report = func(c Call) { call = c }
	w = post(m.Wrap(next), path, body, header...)
	return call, w
}

func streaming(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			for _, c := range []byte("data: " + event + "\r\n\r\n") {
				_, _ = w.Write([]byte{c})
			}
		}
	}
}

// dollarCall costs $1 on gpt-4o.
var dollarCall = streaming(`{"choices":[{"delta":{},"finish_reason":"stop"}]}`, `{"usage":{"prompt_tokens":0,"completion_tokens":100000}}`, "[DONE]")

func TestCachedTokensArePriced(t *testing.T) {
	for _, c := range []struct {
		path, model string
		reply       http.Handler
		want        float64
	}{
		{"/v1/messages", "claude-haiku-4-5-20251001", streaming(
			`{"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1,"cache_read_input_tokens":1000,"cache_creation_input_tokens":300,"cache_creation":{"ephemeral_1h_input_tokens":100}}}}`,
			`{"type":"message_delta","usage":{"output_tokens":20}}`), 10 + 100 + 200*1.25 + 100*2 + 20*5},
		{"/v1/responses", "gpt-5.5", streaming(`{"response":{"usage":{"input_tokens":300000,"input_tokens_details":{"cached_tokens":200000},"output_tokens":10}}}`), 1e6 + 2e5 + 450},
		{"/v1/models/mine:streamGenerateContent", "", streaming(`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9,"cachedContentTokenCount":4,"candidatesTokenCount":1,"thoughtsTokenCount":2}}`), 5*2 + 3*7},
	} {
		m := Meter{Prices: map[string]policy.Price{"mine": {Input: new(2.0), Output: new(7.0), CacheRead: new(0.0)}}}
		if call, _ := metered(m, c.reply, c.path, `{"model":"`+c.model+`"}`); math.Abs(call.Charged*1e6-c.want) > 1e-6 || call.Cost == nil {
			t.Errorf("%s: %+v, want %g millionths", c.path, call, c.want)
		}
	}
}

func TestBudgetFailsClosed(t *testing.T) {
	for _, c := range []struct {
		spent            float64
		path, body, want string
	}{
		{0.9, chatPath, `{"model":"gpt-4o"}`, "DONE"},
		{1, "/v1/messages/count_tokens", `{}`, "DONE"},
		{1, "/v1/messages", `{"model":"gpt-4o"}`, `{"type":"error","error":{"type":"invalid_request_error","message":"sandpit: the cost limit`},
		{0, chatPath, `{"model":"gpt-4o-next"}`, "is unknown"},
		{0, "/v1/images/generations", `{}`, "can't be metered"},
		{0, "/v1/responses", `{"model":"gpt-4o","background":true}`, "background"},
		{0, chatPath, `{`, "can't be read"},
	} {
		_, w := metered(Meter{Budgets: []*Budget{NewBudget(1, c.spent)}}, dollarCall, c.path, c.body)
		if !strings.Contains(w.Body.String(), c.want) || (w.Code == 400) == (c.want == "DONE") {
			t.Errorf("%+v: %d %s", c, w.Code, w.Body)
		}
	}
	budget := NewBudget(1, 0)
	call, _ := metered(Meter{Budgets: []*Budget{budget}}, streaming(`{"choices":[{"delta":{"content":"cu"}}]}`), chatPath, `{"model":"gpt-4o"}`)
	if !call.Incomplete || call.Cost != nil || !budget.Exhausted() {
		t.Errorf("a dropped stream: %+v", call)
	}
	if _, w := metered(Meter{}, dollarCall, "/v1/responses", "", "Upgrade", "websocket"); w.Code != 426 {
		t.Error(w.Code)
	}
}

func TestABurstStaysWithinASharedBudget(t *testing.T) {
	budget := NewBudget(3, 0)
	var served atomic.Int32
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if call, _ := metered(Meter{Budgets: []*Budget{budget}}, dollarCall, chatPath, `{"model":"gpt-4o"}`); call.Refused == "" {
				served.Add(1)
			}
		})
	}
	if all.Wait(); served.Load() != 3 || budget.Spent() != 3 {
		t.Errorf("%d served, $%g spent", served.Load(), budget.Spent())
	}
}

func TestCompressedRequestsAreSwapped(t *testing.T) {
	const request = `{"model":"big","stream":true}`
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zipper, request)
	_ = zipper.Close()
	packer, _ := zstd.NewWriter(nil)
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.URL.Path, r.Header.Get("Content-Encoding"), string(body))
	})
	m := Meter{Swap: map[string]string{"big": "small"}}
	for encoding, body := range map[string][]byte{"gzip": zipped.Bytes(), "zstd": packer.EncodeAll([]byte(request), nil)} {
		call, w := metered(m, echo, chatPath, string(body), "Content-Encoding", encoding)
		if call.SwappedFrom != "big" || w.Body.String() != chatPath+`{"model":"small","stream":true,"stream_options":{"include_usage":true}}` {
			t.Errorf("%s: %+v, %s", encoding, call, w.Body)
		}
	}
	if _, w := metered(m, echo, "/v1/models/big:generateContent", "{}"); w.Body.String() != "/v1/models/small:generateContent{}" {
		t.Error(w.Body)
	}
}

// Scripted is set from outside this package, which the scripted model imports.
var Scripted http.Handler

// FuzzStream checks that a reply reads the same however it is split, and stays within its bounds.
func FuzzStream(f *testing.F) {
	for _, path := range []string{chatPath, "/v1/responses", "/v1/messages", "/models/m:streamGenerateContent?alt=sse",
		"/model/m/converse-stream", "/model/m/invoke-with-response-stream"} {
		f.Add(post(Scripted, path, `{"stream":true,"stream_options":{"include_usage":true},"tools":[{"name":"bash"}]}`).Body.Bytes(), uint16(99))
	}
	f.Fuzz(func(t *testing.T, stream []byte, cut uint16) {
		for _, api := range []API{Chat, Responses, Messages, Gemini, Converse} {
			var calls [2]Call
			for i, at := range []int{0, min(int(cut), len(stream))} {
				reader := &replyReader{Endpoint: Endpoint{API: api}}
				kind := "text/event-stream"
				if bytes.HasPrefix(stream, []byte{0}) {
					kind = wire.FramesType
				}
				w := reader.begin(http.Header{"Content-Type": {kind}})
				_, _ = w.Write(stream[:at])
				_, _ = w.Write(stream[at:])
				reader.end(&calls[i])
			}
			if !reflect.DeepEqual(calls[0], calls[1]) || len(calls[0].Text) > maxContent || calls[0].Tokens.prompt() < 0 {
				t.Fatalf("%s: %+v", api, calls)
			}
		}
	})
}
