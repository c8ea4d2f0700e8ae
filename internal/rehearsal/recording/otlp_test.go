package recording

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTracesAsTheyAreReallyExported(t *testing.T) {
	item := func(pairs ...string) string {
		var attributes []string
		for i := 0; i < len(pairs); i += 2 {
			attributes = append(attributes, fmt.Sprintf(`{"key":"gen_ai.%s","value":{"stringValue":%q}}`, pairs[i],
				pairs[i+1]))
		}
		return `{"traceId":"a1","spanId":"b2","attributes":[` + strings.Join(attributes, ",") + `]}`
	}
	spans := func(item string) string { return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + item + "]}]}]}\n" }
	full := item("operation.name", "chat", "input.messages", `[{"role":"user","content":"hi"}]`,
		"output.messages", `[{"role":"assistant","parts":[{"type":"tool_call","id":"c","name":"look","arguments":{"id":1}}]}]`)
	const want = `user: hi;look {"id":1};`
	for name, c := range map[string]struct{ file, want string }{
		"exported twice": {spans(full) + spans(full), want},
		"by Tempo":       {strings.Replace(spans(full), "resourceSpans", "batches", 1), want},
		"content in logs": {`{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + full + "]}]}]}\n" +
			spans(item("operation.name", "chat")), want},
		"older attributes": {spans(item("prompt.0.role", "user", "prompt.0.content", "hi",
			"completion.0.tool_calls.0.name", "look", "completion.0.tool_calls.0.arguments", `{"id":1}`)), want},
		"as protobuf": {"\n\x20\n\x1c\n\x1a\n\x0cservice.name\x12\n\n\x07support", "export it as JSON"},
	} {
		path := filepath.Join(t.TempDir(), "trace")
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		r, err := Open(path)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: %v", name, err)
			}
			continue
		}
		var got strings.Builder
		for _, entry := range r.Entries {
			if entry.Message != nil {
				fmt.Fprintf(&got, "%s: %s;", entry.Message.Role, entry.Message.Text)
			} else {
				fmt.Fprintf(&got, "%s %s;", entry.Call.Tool, entry.Call.Arguments)
			}
		}
		if got.String() != c.want {
			t.Errorf("%s: got %s", name, &got)
		}
	}
}

// testdata/openai-events.jsonl is what @opentelemetry/instrumentation-openai 0.22 exported of three calls to a mock.
func TestMessagesInLogEvents(t *testing.T) {
	file, err := os.ReadFile("testdata/openai-events.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	const want = `system: Be brief.;user: Where is order 1001?;get_order {"id":"1001"} ` +
		`{"status":"shipped"};assistant: It has shipped.;`
	logs, spans, _ := strings.Cut(string(file), "\n")
	for name, text := range map[string]string{"both": string(file), "spans first": spans + logs, "only logs": logs} {
		r, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(name, err)
		}
		var got strings.Builder
		for _, entry := range r.Conversations()[0].Entries {
			if entry.Message != nil {
				fmt.Fprintf(&got, "%s: %s;", entry.Message.Role, entry.Message.Text)
			} else {
				fmt.Fprintf(&got, "%s %s %s;", entry.Call.Tool, entry.Call.Arguments, entry.Call.Result)
			}
		}
		if got.String() != want || len(r.Conversations()) != 2 {
			t.Errorf("%s: got %s in %d conversations", name, &got, len(r.Conversations()))
		}
	}
	if r, err := Parse([]byte(spans)); err != nil || !strings.Contains(strings.Join(r.Gaps, ""), "export its logs") {
		t.Errorf("the spans alone gave %+v, %v", r, err)
	}
}
