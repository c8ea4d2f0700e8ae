package recording

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func parse(t *testing.T, text string) *Recording {
	t.Helper()
	r, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestEveryHARReplays(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Data(t, "har"), "*.har"))
	answered := 0
	for _, path := range paths {
		original, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		var native, har bytes.Buffer
		_ = original.Write(&native)
		_ = parse(t, native.String()).WriteHAR(&har)
		r, replays := parse(t, har.String()), map[string]*Replay{}
		for _, entry := range r.Entries {
			Scrubber{}.Scrub(entry)
		}
		for _, host := range r.Hosts() {
			replays[host] = NewReplay(index(t, r), host, nil)
		}
		for _, entry := range original.Entries {
			e, w := entry.HTTP, httptest.NewRecorder()
			request := httptest.NewRequest(e.Method, e.URL, bytes.NewReader(e.Request.Body()))
			request.Header.Set("Content-Type", e.Request.Header.Get("Content-Type"))
			replays[e.Host()].ServeHTTP(w, request)
			if w.Code == 200 && bytes.Equal(w.Body.Bytes(), e.Response.Body()) && w.Header().Get("Content-Encoding") == "" {
				answered++
			} else if e.Response.Omitted == "" || !strings.Contains(w.Body.String(), "lacks its reply's body") {
				t.Errorf("%s: %d %.200s", e.URL, w.Code, w.Body)
			}
		}
	}
	if answered != 18 { // five more were saved without their bodies
		t.Errorf("%d exchanges replayed", answered)
	}
}

func TestAirlineRunsPairUp(t *testing.T) {
	r, err := Open(testenv.Data(t, "airline", "runs.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	results := 0
	for _, entry := range r.Entries {
		if entry.Call != nil && !entry.Call.Unanswered {
			results++
		}
	}
	if results != 572 || len(r.Conversations()) != 100 {
		t.Errorf("%d results in %d conversations", results, len(r.Conversations()))
	}
}

func trace(spans ...[]string) string {
	var all []string
	for i, attributes := range spans {
		var pairs []string
		for _, attribute := range attributes {
			key, value, _ := strings.Cut(attribute, "=")
			pairs = append(pairs, `{"key":"gen_ai.`+key+`","value":{"stringValue":`+strconv.Quote(value)+`}}`)
		}
		all = append(all, fmt.Sprintf(`{"traceId":"t","startTimeUnixNano":"%d","attributes":[%s]}`, i+1, strings.Join(pairs, ",")))
	}
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(all, ",") + `]}]}]}`
}

func TestFormatsAgree(t *testing.T) {
	const (
		asked  = `{"role":"user","parts":[{"type":"text","content":"Hi"}]}`
		called = `{"role":"assistant","parts":[{"type":"tool_call","id":"c","name":"get","arguments":{"n":1}}]}`
	)
	for _, text := range []string{
		`{"messages":[{"role":"user","content":"Hi"},{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"get","arguments":"{\"n\":1}"}}]},{"role":"tool","tool_call_id":"c","content":"one"}]}`,
		`{"schema_version":"ATIF-v1.8","steps":[{"source":"user","message":"Hi"},{"source":"agent","tool_calls":[{"tool_call_id":"c","function_name":"get","arguments":{"n":1}}],"observation":{"results":[{"source_call_id":"c","content":"one"}]}}]}`,
		trace([]string{"operation.name=chat", "input.messages=[" + asked + "]", "output.messages=[" + called + "]"},
			[]string{"operation.name=execute_tool", "tool.name=get", "tool.call.id=c"},
			[]string{"operation.name=chat", "input.messages=[" + asked + "," + called + `,{"role":"tool","parts":[{"type":"tool_call_response","id":"c","response":"one"}]}]`}),
	} {
		r := parse(t, text)
		if len(r.Entries) != 2 || *r.Entries[0].Message != (Message{"user", "Hi"}) || r.Entries[1].Call.Arguments.String()+r.Entries[1].Call.Result != `{"n":1}one` {
			t.Errorf("%s: %+v", r.Format, r.Entries)
		}
	}
}

func TestGapsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		trace([]string{"operation.name=execute_tool", "tool.name=get"}): "gen_ai.tool.call.arguments",
		firstLine + `{"message":{"role":"us`:                            "interrupted",
	} {
		if gaps := parse(t, text).Gaps; !strings.Contains(fmt.Sprint(gaps), want) {
			t.Errorf("got %q, want %s", gaps, want)
		}
	}
}
