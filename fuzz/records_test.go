package fuzz

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/report"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const sampleHAR = `{"log":{"version":"1.2","entries":[{"startedDateTime":"2026-01-01T00:00:00Z","time":3,
"request":{"method":"POST","url":"https://a.example/pets?x=1","headers":[{"name":"Content-Type","value":"application/json"}],"postData":{"text":"{\"name\":\"Rex\"}"}},
"response":{"status":201,"headers":[],"content":{"mimeType":"application/json","encoding":"base64","text":"eyJpZCI6MX0="}}}]}}`

// samples are files as the first release wrote them.
const samples = "e2e/testdata/formats/0.1/"

// Whatever is imported is written in a form that opens, and stays the same from then on.
func FuzzRecording(f *testing.F) {
	seedFiles(f, samples+"project/recording.jsonl")
	seed(f, sampleHAR,
		`{"messages":[{"role":"user","content":"Hi"},{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"get","arguments":"{\"n\":1}"}}]},{"role":"tool","tool_call_id":"c","content":"one"}]}`,
		`[{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"get","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"one"}]}]`,
		`{"schema_version":"ATIF-v1.8","steps":[{"source":"agent","tool_calls":[{"tool_call_id":"c","function_name":"get","arguments":{"n":1}}],"observation":{"results":[{"source_call_id":"c","content":"one"}]}}]}`,
		`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"t","startTimeUnixNano":"1","attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},{"key":"gen_ai.input.messages","value":{"stringValue":"[{\"role\":\"user\",\"content\":\"hi\"}]"}}]}]}]}]}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get"}}`+"\n"+`{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		imported, err := recording.Parse([]byte(text))
		if err != nil {
			return
		}
		var first, second bytes.Buffer
		must(t, imported.Write(&first))
		opened, err := recording.Parse(first.Bytes())
		if err != nil || len(opened.Entries) != len(imported.Entries) {
			t.Fatalf("%v in\n%s", err, &first)
		}
		must(t, opened.Write(&second))
		if _, err := recording.Parse(second.Bytes()); err != nil || bytes.Count(first.Bytes(), []byte("\n")) != bytes.Count(second.Bytes(), []byte("\n")) {
			t.Fatalf("%v: \n%s became\n%s", err, &first, &second)
		}
	})
}

// Without the key, no ledger says anything but the start of what was signed.
func FuzzLedger(f *testing.F) {
	seedFiles(f, samples+"project/shop/promotions.jsonl")
	key, err := os.ReadFile(testenv.Repo(f, samples, "promotion-key.txt"))
	must(f, err)
	pinned, err := promotion.ParseKeys(string(key))
	must(f, err)
	signed, err := promotion.Open(testenv.Repo(f, samples, "project/shop/suite.yaml"), pinned)
	must(f, err)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		write(t, dir, promotion.FileName, text)
		ledger, err := promotion.Open(filepath.Join(dir, "suite.yaml"), pinned)
		if err != nil {
			return
		}
		for i, entry := range ledger.Entries {
			if i >= len(signed.Entries) || !reflect.DeepEqual(entry, signed.Entries[i]) {
				t.Fatalf("entry %d was never signed: %+v", i, entry)
			}
		}
	})
}

// A run may come from anyone's CI. Its reports are well formed, and its text stays text.
func FuzzRun(f *testing.F) {
	stored := map[string]string{}
	for _, name := range []string{result.RunFile, result.TrialsFile} {
		paths, _ := filepath.Glob(testenv.Repo(f, samples, "state/runs/*/*", name))
		text, err := os.ReadFile(paths[0])
		must(f, err)
		stored[name] = strings.ReplaceAll(string(text), "efund", `<planted>\u001b[2J`)
	}
	f.Add(stored[result.RunFile], strings.Join(strings.SplitAfter(stored[result.TrialsFile], "\n")[:2], ""))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, head, trials string) {
		write(t, dir, result.RunFile, head)
		write(t, dir, result.TrialsFile, trials)
		run, err := result.Open(dir)
		if err != nil {
			return
		}
		shown, err := report.New(run, run)
		if err != nil {
			return
		}
		var page, terminal, junit bytes.Buffer
		must(t, errors.Join(shown.HTML(&page), shown.Terminal(&terminal), shown.JUnit(&junit), shown.Markdown(io.Discard), shown.JSON(io.Discard)))
		if strings.Contains(page.String(), "<planted") || strings.Contains(terminal.String(), "\x1b") {
			t.Fatal("a run's text became markup")
		}
		must(t, xml.Unmarshal(junit.Bytes(), new(struct{})))
	})
}
