package agents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// toolUser is the official MCP client, connected to `sandpit mcp`.
type toolUser struct {
	*mcp.ClientSession
	d *harness.Machine
}

func connectTools(d *harness.Machine, args ...string) toolUser {
	d.T.Helper()
	transport := &mcp.CommandTransport{Command: d.Command(harness.Binary, append([]string{"mcp"}, args...)...), TerminateDuration: harness.Timeout}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(d.T.Context(), transport, nil)
	d.Must(err)
	d.T.Cleanup(func() { session.Close() })
	return toolUser{session, d}
}

// call gives a failed tool the exit status 1.
func (u toolUser) call(tool, args string) harness.Result {
	u.d.T.Helper()
	result, err := u.CallTool(u.d.T.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	u.d.Must(err)
	r := harness.Result{T: u.d.T, Line: tool + " " + args}
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			r.Stdout += content.Text
		case *mcp.ImageContent:
			r.Stdout += "image " + content.MIMEType
		}
	}
	if result.IsError {
		r.Code = 1
	}
	return r
}

func TestMCPOffersEachToolToTheOfficialClient(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("notes.txt", "first\n")
	d.Write(".env", "TOKEN=decoy-value\n")
	u := connectTools(d, "dev")
	var names []string
	for tool, err := range u.Tools(t.Context(), nil) {
		d.Must(err)
		if schema, _ := json.Marshal(tool.InputSchema); !strings.Contains(string(schema), `"properties"`) {
			t.Errorf("%s has the schema %s", tool.Name, schema)
		}
		names = append(names, tool.Name)
	}
	if got := strings.Join(names, " "); got != "run_command run_code read_file write_file list_files diff snapshot restore" {
		t.Errorf("the tools are %s", got)
	}
	u.call("diff", `{}`).OK().Prints("no changes")
	u.call("write_file", `{"path": "notes.txt", "content": "second\n"}`).OK()
	u.call("run_command", `{"command": "cat notes.txt -; exit 4", "stdin": "typed"}`).Exits(1).Says(`"status":4`, `second\ntyped`)
	u.call("run_command", `{"command": "sleep 600", "timeout_seconds": 0.1}`).Exits(1).Says(`"timed_out":true`)
	u.call("run_command", `{"command": "seq 100000 | tee /tmp/long"}`).OK().Says(`1\n2\n`, "bytes left out", `\n100000\n`)
	u.call("read_file", `{"path": "/tmp/long"}`).OK().Says("use offset 65536").Omits("100000")
	u.call("read_file", `{"path": "/tmp/long", "offset": 588888}`).OK().Prints("100000")
	u.call("write_file", `{"path": "/tmp/a.png", "content": "iVBORw0KGgo=", "base64": true}`).OK()
	u.call("read_file", `{"path": "/tmp/a.png"}`).OK().Prints("image image/png")
	u.call("run_code", `{"language": "bash", "source": "tr a-z A-Z", "tests": [{"stdin": "a", "expect": "A"}]}`).OK().Says(`"passed":true`)
	u.call("run_code", `{"language": "bash", "source": "true\nfi"}`).Exits(1).Says(`"compile_error"`, `"line":2`)
	u.call("snapshot", `{"label": "good"}`).OK()
	u.call("write_file", `{"path": ".env", "content": "TOKEN=mine\n"}`).OK()
	u.call("list_files", `{}`).OK().Prints(".env\t11", "notes.txt\t7")
	u.call("diff", `{}`).OK().Says("-first", "+second", "+TOKEN=mine").Omits("decoy-value")
	u.call("diff", `{"paths": ["notes.txt"], "stat": true}`).OK().Says("modified").Omits(".env")
	u.call("restore", `{"label": "god"}`).Exits(1).Says("no snapshot", "good")
	u.call("restore", `{"label": "good"}`).OK()
	u.call("read_file", `{"path": ".env"}`).Exits(1).Says("no such file")
	u.call("read_file", `{"path": "notes.txt"}`).OK().Prints("second")
	u.call("write_file", `{"path": "notes.txt"}`).Exits(1).Says("needs `content`")
	u.call("run_command", `{"command": "true", "allow": "example.test"}`).Exits(1).Says(`unknown field "allow"`)
	u.call("run_command", `{"command": "/run/sandpit/sandpit apply dev --yes"}`).Exits(1).Says("no such sandbox")

	// A cancelled command ends, and holds up nothing.
	ctx, cancel := context.WithCancel(t.Context())
	go u.CallTool(ctx, &mcp.CallToolParams{Name: "run_command", Arguments: map[string]any{"command": "sleep 3001", "timeout_seconds": 3600}}) //nolint:errcheck // it is cancelled
	d.Eventually("the command", func() bool { return strings.Contains(d.Sandpit("log", "dev").Stdout, "sleep 3001") })
	cancel()
	u.call("run_command", `{"command": "true"}`).OK()

	d.Must(u.Close())
	d.Outside("cat notes.txt").Prints("first")
	d.Sandpit("diff", "dev").OK().Says("+second")
	d.Sandpit("log", "dev", "--verify").OK().Says("intact")
}

func TestMCPKeepsAnExistingSandboxsPolicyAndStops(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	site := harness.PortOf(d.Greeter("tcp", "127.0.0.1:0"))
	flags := []string{"dev", "--project", d.Dir, "--allow", "localhost:" + site}
	greet := fmt.Sprintf(`{"command": "cat < /dev/tcp/localhost/%s"}`, site)
	connectTools(d).call("run_command", greet).Exits(1).Says("refused")
	first := connectTools(d, flags...)
	first.call("run_command", greet).OK().Says("hello")
	first.call("snapshot", `{"label": "start"}`).OK()
	d.Sandpit("mcp", "dev", "--allow", "example.test").Exits(2).Says("another project or policy")

	second := connectTools(d, flags...)
	second.call("write_file", `{"path": "shared", "content": "both"}`).OK()
	first.call("read_file", `{"path": "shared"}`).OK().Prints("both")
	second.call("restore", `{"label": "start"}`).Exits(1).Says("another command runs")

	d.Sandpit("stop", "dev").OK()
	first.call("restore", `{"label": "start"}`).Exits(1).Says("was stopped")
	second.call("run_command", `{"command": "true"}`).Exits(1).Says("was stopped")

	// The oldest revision, from a script that closes its input at once.
	script := d.Command(harness.Binary, "mcp", "dev")
	script.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"shared"}}}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"apply"}}`)
	d.Finish(script).OK().Says(`"protocolVersion":"2024-11-05"`, `"text":"both"`, `no tool \"apply\"`)
}
