package recording

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func callMeaning(tool string, input jsonvalue.Value) jsonvalue.Value {
	return jsonvalue.NewObject(jsonvalue.Field("tool", jsonvalue.NewString(tool)),
		jsonvalue.Field("arguments", arguments(input)))
}

func isHandshake(method string) bool {
	return method == "initialize" || method == "server/discover" || method == "ping" ||
		strings.HasPrefix(method, "notifications/")
}

// serveMCP plays tool calls that came without their HTTP exchange, as a stateless MCP server of
// any revision. It reports whether it answered.
func (p *Replay) serveMCP(w http.ResponseWriter, r *http.Request, messages []jsonvalue.Value) bool {
	var tools []string
	for _, name := range p.tools {
		tools = append(tools, `{"name":`+jsonvalue.NewString(name).String()+`,"inputSchema":{"type":"object"}}`)
	}
	if tools != nil && r.Method == http.MethodGet && r.Header.Get("Accept") == "text/event-stream" {
		w.WriteHeader(http.StatusMethodNotAllowed) // the protocol's way to say that the server never speaks first
		return true
	}
	if tools == nil || len(messages) != 1 {
		return false
	}
	const server = `{"name":"sandpit-replay","version":"1"}`
	var result string
	switch params := messages[0].Get("params"); messages[0].Get("method").Text() {
	case "initialize":
		result = `"protocolVersion":` + params.Get("protocolVersion").String() +
			`,"capabilities":{"tools":{}},"serverInfo":` + server
	case "server/discover":
		result = `"supportedVersions":["2026-07-28","2025-11-25","2025-06-18","2025-03-26"],` +
			`"capabilities":{"tools":{}},` +
			`"ttlMs":0,"cacheScope":"private","_meta":{"io.modelcontextprotocol/serverInfo":` + server + `}`
	case "ping":
		result = `"_meta":{}`
	case "tools/list":
		result = `"ttlMs":0,"cacheScope":"private","tools":[` + strings.Join(tools, ",") + `]`
	case "tools/call":
		found := p.take(callMeaning(params.Get("name").Text(), params.Get("arguments")), false)
		if found == nil {
			return false
		}
		result = resultMembers(found.Call)
	default:
		notification := !messages[0].Has("id")
		if notification {
			w.WriteHeader(http.StatusAccepted)
		}
		return notification
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete",%s}}`, messages[0].Get("id"), result)
	return true
}

func resultMembers(call *ToolCall) string {
	content := call.Content.String()
	if call.Content.IsNull() {
		content = `[{"type":"text","text":` + jsonvalue.NewString(call.Result).String() + `}]`
	}
	members := fmt.Sprintf(`"content":%s,"isError":%t`, content, call.IsError)
	if !call.Structured.IsNull() {
		members += `,"structuredContent":` + call.Structured.String()
	}
	return members
}
