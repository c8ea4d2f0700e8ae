// Package mcp filters Model Context Protocol traffic by tool name, over HTTP and stdio alike. Start at Filter.
package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/strictjson"
)

// MaxMessage bounds one message in either direction.
const MaxMessage = 16 << 20

const (
	maxName        = 256
	invalidRequest = -32600 // JSON-RPC's code
)

// Message is one message from a client.
type Message struct {
	ID     json.RawMessage // nil in a notification
	Method string          // empty in a reply
	Tool   string          // set if this is a call
	params strictjson.Object
}

// Parse reads a client's message, refusing one that a server might read otherwise. With an error, the
// message has its ID if that could be read.
func Parse(raw []byte) (Message, error) {
	if bytes.HasPrefix(bytes.TrimSpace(raw), []byte("[")) {
		return Message{}, errors.New("batches aren't supported; send one MCP message at a time")
	}
	object, err := strictjson.Parse(raw)
	if err != nil {
		return Message{}, fmt.Errorf("this is not an MCP message: %w", err)
	}
	m := Message{ID: object["id"], Method: object.String("method")}
	isReply := object["method"] == nil && (object["result"] != nil || object["error"] != nil)
	if object.String("jsonrpc") != "2.0" || m.Method == "" && !isReply || len(m.ID) > maxName ||
		!object.HasOnly("jsonrpc", "id", "method", "params", "result", "error") {
		return Message{}, errors.New("this is not an MCP message")
	}
	if object["params"] != nil && string(object["params"]) != "null" {
		if m.params, err = strictjson.Parse(object["params"]); err != nil {
			return m, fmt.Errorf("the message's params can't be checked: %w", err)
		}
	}
	if m.Method == "tools/call" {
		m.Tool = m.params.String("name")
		if m.Tool == "" || len(m.Tool) > maxName || strings.ContainsFunc(m.Tool, func(c rune) bool { return c < ' ' }) {
			return m, errors.New("the call has no valid tool name")
		}
	}
	return m, nil
}

// Known reports whether the message is a call, or one that by the protocol changes nothing.
func (m Message) Known() bool {
	switch m.Method {
	case "", "initialize", "server/discover", "ping", "logging/setLevel", "completion/complete", "subscriptions/listen",
		"tools/list", "tools/call", "prompts/list", "prompts/get",
		"resources/list", "resources/templates/list", "resources/read", "resources/subscribe", "resources/unsubscribe",
		"tasks/get", "tasks/list", "tasks/result", "tasks/update", "tasks/cancel":
		return true
	}
	return m.ID == nil && strings.HasPrefix(m.Method, "notifications/")
}

// content is what a person approves of a call: its parameters, less the bookkeeping. The rest of _meta
// stays, as servers read a tenant or a user from it.
func (m Message) content() []byte {
	params := maps.Clone(m.params)
	var meta map[string]json.RawMessage
	if _, err := strictjson.Parse(params["_meta"]); err == nil && json.Unmarshal(params["_meta"], &meta) == nil {
		maps.DeleteFunc(meta, func(key string, _ json.RawMessage) bool { return isBookkeeping(key) })
		if params["_meta"] = encode(meta); len(meta) == 0 {
			delete(params, "_meta")
		}
	}
	return encode(params)
}

// isBookkeeping lists the keys of _meta that describe the client or one attempt, and don't say what to do.
func isBookkeeping(key string) bool {
	switch key {
	case "progressToken", "traceparent", "tracestate", "baggage",
		"io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/clientInfo",
		"io.modelcontextprotocol/clientCapabilities", "io.modelcontextprotocol/logLevel",
		"claudecode/toolUseId", "callId", "x-codex-turn-metadata", "vscode.requestId":
		return true
	}
	return false
}

// Refusal returns the reply that tells a client why its message went no further. A call gets a failed
// result, which a model can read, where an error might end the session.
func (m Message) Refusal(why error) []byte {
	id, text := m.ID, encode("Sandpit: "+why.Error())
	if id == nil {
		id = json.RawMessage("null")
	}
	if m.Tool != "" {
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,`+
			`"result":{"resultType":"complete","isError":true,"content":[{"type":"text","text":%s}]}}`, id, text)
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, invalidRequest, text)
}

// encode is for values made of strings and of JSON that has been parsed, which always encode.
func encode[T any](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}

// idKey spells an id as a server that decodes and encodes it again would.
func idKey(id json.RawMessage) string {
	var text string
	var number float64
	if json.Unmarshal(id, &text) == nil {
		return "text " + text
	} else if json.Unmarshal(id, &number) == nil {
		return fmt.Sprint(number)
	}
	return string(id)
}
