package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const toolsPolicy = `network: [{host: mcp.test, tools: &tools {allow: ["ech*"], ask: [get-sum], deny: [get-env]}}]
mcp: {local: {command: [unused], tools: *tools}}
`

type arguments struct {
	Message string `json:"message,omitempty"`
	A       int    `json:"a,omitempty"`
	B       int    `json:"b,omitempty"`
}

// toolServer has three of server-everything's tools, and one more.
func toolServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	for _, name := range []string{"echo", "get-sum", "get-env", "unlisted"} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(_ context.Context, _ *sdk.CallToolRequest, in arguments) (*sdk.CallToolResult, arguments, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint(in.Message, in.A+in.B)}}}, arguments{A: 7}, nil
		})
	}
	return server
}

func (r *rig) session(transport sdk.Transport) *sdk.ClientSession {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(r.t.Context(), transport, nil)
	check(r.t, err)
	r.t.Cleanup(func() { session.Close() })
	return session
}

func call(ctx context.Context, session *sdk.ClientSession, tool string, in arguments) string {
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: in})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*sdk.TextContent).Text
}

// useTools is what must hold on every transport.
func (r *rig) useTools(session *sdk.ClientSession) {
	t, ctx := r.t, r.t.Context()
	var listed []string
	for tool, err := range session.Tools(ctx, nil) {
		check(t, err)
		listed = append(listed, tool.Name)
	}
	if slices.Sort(listed); !slices.Equal(listed, []string{"echo", "get-sum"}) {
		t.Errorf("listed %v", listed)
	}
	summed := make(chan string, 1)
	go func() { summed <- call(ctx, session, "get-sum", arguments{A: 4000, B: 321}) }()
	question := r.question()
	if !strings.Contains(string(question.Body), `"a":4000`) {
		t.Errorf("question: %+v", question)
	}
	if got := call(ctx, session, "echo", arguments{Message: "meanwhile"}); !strings.Contains(got, "meanwhile") {
		t.Errorf("echo: %q", got)
	}
	check(t, r.Approve(question.ID, "ada", false))
	if got := <-summed; !strings.Contains(got, "4321") {
		t.Errorf("get-sum: %q", got)
	}
	r.event(journal.KindMCPCall, journal.Allow, `"a":4000`)
	r.event(journal.KindMCPResult, "", "4321")
	call(ctx, session, "get-env", arguments{})
	r.event(journal.KindMCPCall, journal.Deny, `the tool "get-env" is not allowed`)
}

func (r *rig) overHTTP() sdk.Transport {
	return &sdk.StreamableClientTransport{Endpoint: "https://mcp.test/mcp", HTTPClient: r.client(true)}
}

func (r *rig) overStdio(server io.ReadWriter) sdk.Transport {
	near, far := net.Pipe()
	go func() {
		_ = r.ServeStdio("local", far, server)
		far.Close()
	}()
	return &sdk.IOTransport{Reader: near, Writer: near}
}

func (r *rig) stdioSession() *sdk.ClientSession {
	near, far := net.Pipe()
	r.t.Cleanup(func() { near.Close() })
	must(toolServer().Connect(r.t.Context(), &sdk.IOTransport{Reader: far, Writer: far}, nil))
	return r.session(r.overStdio(near))
}

func TestToolsOverHTTP(t *testing.T) {
	server := func(*http.Request) *sdk.Server { return toolServer() }
	for name, options := range map[string]sdk.StreamableHTTPOptions{"events": {}, "json": {JSONResponse: true}, "stateless": {Stateless: true}} {
		t.Run(name, func(t *testing.T) {
			options.DisableLocalhostProtection = true
			r := newRig(t).serve(sdk.NewStreamableHTTPHandler(server, &options).ServeHTTP).start(toolsPolicy)
			r.useTools(r.session(r.overHTTP()))
		})
	}
}

func TestToolsOverStdio(t *testing.T) {
	r := newRig(t).start(toolsPolicy)
	session := r.stdioSession()
	r.useTools(session)
	large := strings.Repeat("x", 5<<20)
	result := must(session.CallTool(t.Context(), &sdk.CallToolParams{Name: "echo", Arguments: arguments{Message: large}}))
	if result.Content[0].(*sdk.TextContent).Text != large+"0" || fmt.Sprint(result.StructuredContent) != "map[a:7]" {
		t.Errorf("a large result changed; its structured content is %v", result.StructuredContent)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go call(ctx, session, "get-sum", arguments{A: 1})
	r.question()
	cancel()
	r.event(journal.KindMCPCall, journal.Deny, "the client gave up")
}

func TestAnApprovedCallIsAdmittedOnItsRetry(t *testing.T) {
	r := newRig(t).start(toolsPolicy + "approval: {hold: 1ms}")
	session := r.stdioSession()
	call(t.Context(), session, "get-sum", arguments{A: 1})
	check(t, r.Approve(r.question().ID, "ada", false))
	for _, c := range []struct {
		a    int
		want string
	}{{2, "Sandpit: approval is pending"}, {1, "1"}, {1, "Sandpit: approval is pending"}} {
		if got := call(t.Context(), session, "get-sum", arguments{A: c.a}); !strings.HasPrefix(got, c.want) {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

func TestOnlyUnambiguousMCPPassesARuleWithTools(t *testing.T) {
	r := newRig(t).serve(nil).start(toolsPolicy)
	const asJSON, start = "Content-Type: application/json", `{"jsonrpc":"2.0","id":1,"method":"tools/call",`
	const echo = start + `"params":{"name":"echo"}}`
	for body, reason := range map[string]string{
		start + `"params":{"name":"get-env","NAME":"echo"}}`:            "twice",
		start + `"params":{"name":"echo"},"paramſ":{"name":"get-env"}}`: "twice",
		echo + start + `"params":{"name":"get-env"}}`:                   "not one JSON object",
		"[" + echo + "]": "batches",
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"get-env"}}`: "not allowed",
		`{"jsonrpc":"2.0","method":"Tools/Call","params":{"name":"get-env"}}`: "unknown",
	} {
		r.want(r.send("POST https://mcp.test/mcp", body, asJSON), 403, reason)
	}
	r.want(r.send("POST https://mcp.test/mcp", echo, asJSON, "Mcp-Name: get-env"), 403, "differs from the message")
	r.want(r.send("POST https://mcp.test/orders/1/cancel", echo, asJSON), 403, "only MCP passes")
	r.want(r.send("GET https://mcp.test/env", ""), 403, "only MCP passes")
	r.wantArrived(0)
	r.want(r.send("POST https://mcp.test/mcp", echo, asJSON, "Mcp-Name: echo"), 200, "ok")
}

func everything(t *testing.T, transport string) *exec.Cmd {
	script := testenv.NodeModule(t, "mcp", "@modelcontextprotocol", "server-everything", "dist", "index.js")
	server := exec.CommandContext(t.Context(), testenv.Program(t, "node", "install Node.js"), script, transport)
	server.Env = []string{}
	t.Cleanup(func() { _ = server.Wait() })
	return server
}

func TestServerEverythingOverStdio(t *testing.T) {
	r := newRig(t).start(toolsPolicy)
	server := everything(t, "stdio")
	pipes := struct {
		io.Reader
		io.Writer
	}{must(server.StdoutPipe()), must(server.StdinPipe())}
	check(t, server.Start())
	r.useTools(r.session(r.overStdio(pipes)))
}

func TestServerEverythingOverHTTP(t *testing.T) {
	r := newRig(t)
	// Given a path for a port, the server listens on a Unix socket, and so on no address of this machine.
	server := everything(t, "streamableHttp")
	server.Dir, server.Env = r.dir, []string{"PORT=s"}
	check(t, server.Start())
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", r.dir+"/s") }
	r.eventually("the server", func() bool {
		conn, err := dial(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	})
	front := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "localhost"})
	front.Transport = &http.Transport{DialContext: dial}
	r.serve(front.ServeHTTP).start(toolsPolicy)
	r.useTools(r.session(r.overHTTP()))
}

func TestATreeOfPathsIsNoMCPEndpoint(t *testing.T) {
	r := newRig(t).serve(nil).start(`network: [{host: mcp.test, paths: ["/**", /rpc], tools: [echo]}]`)
	const ping, asJSON = `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "Content-Type: application/json"
	r.want(r.send("DELETE https://mcp.test/orders/1", "", "Mcp-Session-Id: any"), 403, "only MCP passes")
	r.want(r.send("POST https://mcp.test/orders/1/cancel", ping, asJSON), 403, "only MCP passes")
	r.wantArrived(0)
	r.want(r.send("POST https://mcp.test/mcp", ping, asJSON), 200, "ok")
	r.want(r.send("POST https://mcp.test/rpc", ping, asJSON), 200, "ok")
}

func TestAnApprovedCallGoesToTheSameAccount(t *testing.T) {
	r := newRig(t).serve(nil).start(toolsPolicy + "approval: {hold: 1ms}")
	sum := func(target string, headers ...string) reply {
		return r.send("POST https://mcp.test"+target, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get-sum"}}`,
			append(headers, "Content-Type: application/json")...)
	}
	sum("/mcp/staging", "Mcp-Session-Id: 1")
	question := r.question()
	if question.Summary != "call get-sum on mcp.test at /mcp/staging" {
		t.Errorf("a person is shown %q", question.Summary)
	}
	check(t, r.Approve(question.ID, "ada", false))
	r.want(sum("/mcp/production"), 200, "approval is pending")
	r.want(sum("/mcp/staging?project=other"), 200, "approval is pending")
	r.want(sum("/mcp/staging", "Account: other"), 200, "approval is pending")
	r.wantArrived(0)
	sum("/mcp/staging", "Mcp-Session-Id: 2")
	r.wantArrived(1)
}

func TestOnlyASessionThatWasOpenedCanBeEnded(t *testing.T) {
	r := newRig(t).serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Mcp-Session-Id", "given")
		fmt.Fprint(w, "ok")
	}).start(toolsPolicy)
	r.want(r.send("POST https://mcp.test/mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize"}`, "Content-Type: application/json"), 200, "ok")
	r.want(r.send("DELETE https://mcp.test/mcp", "", "Mcp-Session-Id: made-up"), 403, "no such session")
	r.want(r.send("DELETE https://mcp.test/inbox/messages", "", "Mcp-Session-Id: given"), 403, "no such session")
	r.want(r.send("DELETE https://mcp.test/mcp", "", "Mcp-Session-Id: given"), 200, "ok")
}

func TestAnApprovalCoversMeta(t *testing.T) {
	r := newRig(t).serve(nil).start(toolsPolicy + "approval: {hold: 1ms}")
	sum := func(meta string) reply {
		return r.send("POST https://mcp.test/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get-sum","_meta":`+meta+`}}`, "Content-Type: application/json")
	}
	sum(`{"tenant":"test","progressToken":1}`)
	question := r.question()
	if string(question.Body) != `{"_meta":{"tenant":"test"},"name":"get-sum"}` {
		t.Errorf("a person is shown %s", question.Body)
	}
	check(t, r.Approve(question.ID, "ada", false))
	r.want(sum(`{"tenant":"live"}`), 200, "approval is pending")
	r.want(sum(`{"tenant":"live","tenant":"test"}`), 200, "approval is pending")
	r.wantArrived(0)
	sum(`{"tenant":"test","progressToken":2,"claudecode/toolUseId":"b"}`)
	r.wantArrived(1)
}

func TestAListingIsFilteredInEveryFormOfEventStream(t *testing.T) {
	r := newRig(t).serve(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, must(url.QueryUnescape(request.URL.RawQuery)))
	}).start(toolsPolicy)
	const listing = `data: {"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"get-env"},{"name":"echo"}]}}`
	for _, stream := range []string{"id: 1\r\n" + listing + "\r\n\r\n", "id: 1\r" + listing + "\r\r", "id: 1\r" + listing + "\n\n", "\ufeff" + listing + "\n\n"} {
		r.want(r.send("POST https://mcp.test/mcp?"+url.QueryEscape(stream), `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Content-Type: application/json"), 200, `[{"name":"echo"}]`)
	}
}

func TestATaskCanBeAnswered(t *testing.T) {
	r := newRig(t).serve(nil).start(toolsPolicy)
	r.want(r.send("POST https://mcp.test/mcp", `{"jsonrpc":"2.0","id":1,"method":"tasks/update"}`, "Content-Type: application/json"), 200, "ok")
	r.wantArrived(1)
}
