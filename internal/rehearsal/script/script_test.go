package script

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/model"
)

func post(h http.Handler, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return w
}

func metered(next http.Handler, path, body string) (call model.Call) {
	meter := model.Meter{Report: func(c model.Call) { call = c }}
	post(meter.Wrap(next), path, body)
	return call
}

func TestScriptInEveryFormat(t *testing.T) {
	script := &Script{Turns: []Turn{{Say: "Looking.", Run: "ls $HOME"}, {Call: "refund", With: []byte(`{"id":1234567890123456789012}`)}}}
	const tools = `[{"name":"bash"},{"name":"mcp__shop__refund"}]`
	for path, request := range map[string]string{
		"/v1/chat/completions": `"tools":[{"function":{"name":"bash"}},{"function":{"name":"refund"}}],"messages"`,
		"/v1/responses":        `"tools":` + tools + `,"input"`,
		"/v1/messages":         `"tools":` + tools + `,"messages"`,

		"/model/m/invoke":                      `"tools":` + tools + `,"messages"`,
		"/model/m/invoke-with-response-stream": `"tools":` + tools + `,"messages"`,
		"/v1/models/m:streamRawPredict":        `"tools":` + tools + `,"messages"`,
		"/model/m/converse":                    `"toolConfig":{"tools":[{"toolSpec":{"name":"bash"}},{"toolSpec":{"name":"refund"}}]},"messages"`,
		"/model/m/converse-stream":             `"toolConfig":{"tools":[{"toolSpec":{"name":"bash"}},{"toolSpec":{"name":"refund"}}]},"messages"`,

		"/v1beta/models/m:generateContent":               `"tools":[{"functionDeclarations":` + tools + `}],"contents"`,
		"/v1beta/models/m:streamGenerateContent":         `"tools":[{"functionDeclarations":` + tools + `}],"contents"`,
		"/v1beta/models/m:streamGenerateContent?alt=sse": `"tools":[{"functionDeclarations":` + tools + `}],"contents"`,
	} {
		for _, stream := range []bool{false, true} {
			for turn, want := range []string{`Looking.{"command":"ls $HOME"}`, `{"id":1234567890123456789012}`, "The script has ended."} {
				history := `{"role":"user"}` + strings.Repeat(`,{"role":"assistant"},{"role":"user"}`, turn)
				call := metered(script, path, fmt.Sprintf(`{"model":"m","stream":%t,%s:[%s]}`, stream, request, history))
				got := call.Text
				for _, c := range call.ToolCalls {
					got += c.Arguments
				}
				if got != want || call.Incomplete || call.Model != "m" || call.Cost != nil || call.Tokens.Input == 0 || call.Tokens.Output == 0 {
					t.Errorf("%s, stream %t, turn %d: %+v", path, stream, turn, call)
				}
			}
		}
	}
	side := metered(script, "/v1/models/m:generateContent", `{"generationConfig":{"responseJsonSchema":{"type":"OBJECT","required":["n"],"properties":{"n":{"type":"INTEGER"}}}}}`)
	if side.Text != `{"n":1}` {
		t.Errorf("side request: %+v", side)
	}
	if w := post(script, "/v1/chat/completions", `{"tools":[{"name":"search"}]}`); w.Code != 400 || !strings.Contains(w.Body.String(), "no shell tool") {
		t.Error(w.Body)
	}
}

func TestScriptMistakesHaveAPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.yaml")
	for turns, want := range map[string]string{"- {call: a, with: {b: 1}}": "<nil>", "- {call: a, run: b}": "model.yaml:3:3", "- sya: hi": "say"} {
		if err := os.WriteFile(path, []byte("version: 1\nturns:\n"+turns), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", turns, err)
		}
	}
}
