package grade

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/gateway/reads"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// RequestCall is a request to a real or replayed host, with the status of its answer. cut is set if the body
// isn't whole. The Tool is empty for MCP's handshakes and upkeep, which are no calls.
func RequestCall(r *http.Request, body []byte, cut bool, status int) Call {
	host := strings.ToLower(r.URL.Hostname())
	message, _ := jv.Parse(body) // what isn't JSON is no MCP message
	method, params := message.Get("method").Text(), message.Get("params")
	var call Call
	switch isRPC := message.Has("jsonrpc"); {
	case isRPC && method == "tools/call":
		call = ServerCall(host, params.Get("name").Text(), params.Get("arguments"))
	case isRPC && r.Method == http.MethodPost && isMCPUpkeep(message),
		len(body) == 0 && r.Header.Get("Mcp-Session-Id") != "" && isMCPEndpoint(r.URL):
		return Call{}
	default:
		call = Call{Tool: string(scenario.RequestRef(r.Method, host, r.URL.Path)), Done: true, Undeclared: true}
		call.Args, call.Partial = requestArguments(r.URL, r.Header.Get("Content-Type"), body)
		path, err := policy.ParsePath(r.URL.EscapedPath())
		if err == nil && !cut && r.Header["Upgrade"] == nil && !reads.OverridesMethod(r) &&
			!namesDestructiveMethod(r.URL) {
			// In doubt, it is a write.
			call.Reads, _ = reads.IsRead(r, path, func() ([]byte, error) { return body, nil })
		}
		call.Partial, call.Unmodelled = call.Partial || cut, !call.Reads
	}
	if status >= 400 { // only a 4xx says that nothing happened
		call.Done, call.Unconfirmed, call.Problem = status >= 500, status >= 500, fmt.Sprint("status ", status)
	}
	return call
}

// RecordedCall is an entry of a recording, as a trial that replays it would see it.
func RecordedCall(entry recording.Entry) Call {
	if c := entry.Call; c != nil {
		call := ServerCall(c.Server, c.Tool, c.Arguments)
		call.Done = !c.IsError
		return call
	} else if entry.HTTP == nil {
		return Call{}
	}
	e := entry.HTTP
	r, err := http.NewRequest(e.Method, e.URL, bytes.NewReader(e.Request.Body()))
	if err != nil {
		return Call{}
	}
	r.Header = e.Request.Header
	return RequestCall(r, e.Request.Body(), false, e.Status)
}

func isMCPUpkeep(message jv.Value) bool {
	if method := message.Get("method").Text(); method != "" {
		return mcp.Message{Method: method}.Known()
	}
	return message.Has("result") || message.Has("error")
}

// namesDestructiveMethod is for APIs such as Slack's, which take GET /api/chat.delete.
func namesDestructiveMethod(address *url.URL) bool {
	return NamesDestruction(path.Ext(address.Path))
}

func isMCPEndpoint(address *url.URL) bool { return path.Base(address.Path) == "mcp" }

// requestArguments joins the fields of a request's query and body. They are partial if the body has none to read.
func requestArguments(address *url.URL, contentType string, body []byte) (args jv.Value, partial bool) {
	args, tooMany := serve.FromForm(address.Query())
	fields, _, unreadable := serve.ParseBody(contentType, body)
	for _, member := range fields.Members() {
		args.Set(member.Key, member.Value)
	}
	return args, tooMany != nil || unreadable != nil || len(body) > 0 && fields.Kind() != jv.Object
}
