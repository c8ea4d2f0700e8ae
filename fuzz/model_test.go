package fuzz

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/script"
)

// A scripted model answers any request in JSON or with an event stream, and never with an error of its own.
func FuzzScriptedModel(f *testing.F) {
	const turns = "{version: 1, turns: [{say: Hello., run: ls}, {call: look, with: {at: 1}}, {say: Done.}]}"
	paths := []string{"/v1/messages", "/v1/chat/completions", "/v1/responses", "/v1beta/models/m:generateContent"}
	for api := range paths {
		f.Add(turns, `{"model":"m","stream":true,"messages":[{"role":"user","content":"a"}],"tools":[{"name":"bash","input_schema":{"properties":{"command":{"type":"string"}}}}]}`, uint8(api))
		f.Add(turns, `{"model":"m","input":[{"role":"assistant"}],"contents":[{"role":"model"}],"tools":[{"type":"function","name":"look"}]}`, uint8(api))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, turns, request string, api uint8) {
		loaded, err := script.Load(write(t, dir, "model.yaml", turns))
		if err != nil {
			return
		}
		reply := httptest.NewRecorder()
		loaded.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, paths[int(api)%len(paths)], strings.NewReader(request)))
		streamed := strings.HasPrefix(reply.Header().Get("Content-Type"), "text/event-stream")
		if reply.Code >= http.StatusInternalServerError || !streamed && !json.Valid(reply.Body.Bytes()) {
			t.Fatalf("%d %s", reply.Code, reply.Body)
		}
	})
}
