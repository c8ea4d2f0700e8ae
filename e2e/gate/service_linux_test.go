package gate_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// chatService is an OpenAI-compatible endpoint that repeats the conversation, or misbehaves when told to.
const chatService = `import http.server, json, os, time
class Chat(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/ready" else 404); self.end_headers()
    def do_POST(self):
        said = [m["content"] for m in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]]
        if said[-1] == "die":
            print("out of cheese", flush=True); os._exit(3)
        if said[-1] == "hang":
            time.sleep(600)
        self.send_response(500 if said[-1] == "fail" else 200); self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "<" + "|".join(said) + ">"}}]}).encode())
http.server.HTTPServer(("127.0.0.1", 8000), Chat).serve_forever()
`

func TestServiceAgent(t *testing.T) {
	python := testenv.Program(t, "/usr/bin/python3", "python3")
	const ready = "  http: {ready: 'http://localhost:8000/ready'}"
	start := func(t *testing.T, keys, scenario string) *harness.Machine {
		d := harness.NewSuiteMachine(t)
		d.Write("chat.py", chatService)
		d.Suite(keys, "exec "+python+" chat.py", scenario)
		return d
	}
	t.Run("a chat endpoint needs no template", func(t *testing.T) {
		start(t, ready, "turns: [one, two]\nexpect: {output: {equals: '<one|<one>|two>'}}").Sandpit("test").OK()
	})
	for name, c := range map[string]struct{ keys, task, want string }{
		"answers 500":    {ready, "fail", "POST localhost:8000/v1/chat/completions answered 500"},
		"dies":           {ready, "die", "out of cheese"},
		"hangs":          {ready + "\ntimeout: 2s", "hang", "stopped at the time limit"},
		"is never ready": {"  http: {ready: 'http://localhost:8000/other', ready_within: 1s}", "hello", "wasn't ready within 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			start(t, c.keys, "task: "+c.task).FailsFor(result.CauseCrash).Says(c.want)
		})
	}
	t.Run("can't start", func(t *testing.T) {
		d := harness.NewSuiteMachine(t)
		d.Suite(ready, "echo no module named flask >&2; exit 4", "task: hello")
		d.FailsFor(result.CauseCrash).Says("the service ended with exit status 4: no module named flask")
	})
	t.Run("bad settings", func(t *testing.T) {
		d := harness.NewSuiteMachine(t)
		for keys, want := range map[string]string{
			"  http: {ready: 'http://shop.example/health'}":                           "no address inside the sandbox",
			"  http: {url: /chat}":                                                    "`ready`",
			"  http: {ready: 'http://localhost:1', url: /c, request: {text: {task}}}": "in quotes",
			"min_pass_rate: 90":                                                       "0.9 or 90%",
			"judge: {url: 'http://judge.example', model: m, key: KEY}":                "unencrypted",
		} {
			d.Suite(keys, "", "task: hello")
			d.Sandpit("test").Exits(2).Says("suite.yaml:", want)
		}
	})
}
