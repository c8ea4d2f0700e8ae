package fuzz

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
)

const sampleCalls = `GET /v1/teams 200 {"data":[{"id":1,"name":"a","notes":1}],"total":1}
POST /v1/teams {"name":"b"} 201 {"id":2,"name":"b","notes":0}
POST /v1/teams {"name":"b"} 409 {"error":"b is taken"}
POST /v1/teams/2/notes {"text":"x","tags":[1]} 201 {"id":7,"number":1,"text":"x","state":"open","tags":[{"id":1,"name":"t"}]}
POST /v1/teams/2/notes {"text":"y"} 201 {"id":8,"number":2,"text":"y","state":"open","tags":[]}
GET /v1/teams/2/notes?page=2&limit=1&sort=-text 200 [{"id":7,"number":1,"text":"x","state":"open","tags":[]}]
PATCH /v1/teams/2/notes/1 {"state":"shut"} 200 {"id":7,"number":1,"text":"x","state":"shut","tags":[]}
POST /v1/teams/2/notes/2/close {} 200 {"id":8,"number":2,"text":"y","state":"shut","tags":[]}
PUT /v1/teams/2/notes/2/tags {"tags":[1]} 200 [{"id":1,"name":"t"}]
DELETE /v1/teams/2/notes/2/tags/1 204
GET /v1/teams/2?expand=notes 200 {"id":2,"name":"b","notes":2}
DELETE /v1/teams/2 204
GET /v1/teams/2/notes/1 404 {"error":"no 1"}`

// recordingOf turns lines of "METHOD PATH [BODY] STATUS ANSWER" into a recording, which a fuzzer would seldom keep
// valid.
func recordingOf(calls string) string {
	text := `{"format":"sandpit-recording","version":1}` + "\n"
	for line := range strings.Lines(calls) {
		words := append(strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 5), "", "", "", "")
		if words[0] == http.MethodGet || words[0] == http.MethodDelete {
			words = []string{words[0], words[1], "", words[2], words[3]}
		}
		quoted := func(text string) []byte { data, _ := json.Marshal(text); return data }
		text += fmt.Sprintf(`{"time":"2026-01-01T00:00:00Z","http":{"method":%s,"url":%s,"request":{"text":%s},`+
			`"status":%s,"response":{"text":%s}}}`+"\n",
			quoted(words[0]), quoted("https://api.example"+words[1]), quoted(words[2]), words[3], quoted(words[4]))
	}
	return text
}

// Whatever is learned is a simulator that loads, and that scores every call once.
func FuzzLearning(f *testing.F) {
	seed(f, sampleCalls)
	f.Fuzz(func(t *testing.T, calls string) {
		dir := t.TempDir()
		draft, err := infer.Read([]string{write(t, dir, "calls.jsonl", recordingOf(calls))}, infer.Options{})
		if err != nil {
			if calls == sampleCalls {
				t.Fatal(err)
			}
			return
		}
		if scored := draft.Replayed.Calls(); scored > strings.Count(calls, "\n")+1 {
			t.Fatalf("%d calls were scored", scored)
		}
		simulator, err := draft.Write(filepath.Join(dir, "sim"))
		must(t, err)
		callEveryTool(t, simulator)
	})
}

// A replay gives the recorded answer to a first request that comes again, whatever dates are in it.
func FuzzReplayIndex(f *testing.F) {
	f.Add("at=2026-01-01T00:00:01Z&day=Jan 1, 2026", "at=1767225600&day=2026-03-01")
	f.Fuzz(func(t *testing.T, first, second string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "/a?"+first, http.NoBody)
		if err != nil || strings.ContainsAny(first+second, "\n#") || !json.Valid([]byte(`"`+first+second+`"`)) {
			return
		}
		dir, plus := t.TempDir(), strings.NewReplacer(" ", "+")
		calls := "GET /a?" + plus.Replace(first) + " 200 first\nGET /a?" + plus.Replace(second) + " 200 second"
		index, err := recording.IndexCache(t.TempDir()).Open(write(t, dir, "calls.jsonl", recordingOf(calls)))
		if err != nil || strings.ToValidUTF8(first, "") != first {
			return
		}
		reply := httptest.NewRecorder()
		if recording.NewReplay(index, "api.example", nil).ServeHTTP(reply, request); reply.Body.String() != "first" {
			t.Fatalf("answered %d %s", reply.Code, reply.Body)
		}
	})
}
