package recording

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sse"
)

// rpcMessages returns the JSON-RPC messages in a value, which may be a batch.
func rpcMessages(body jsonvalue.Value) []jsonvalue.Value {
	if body.Has("jsonrpc") {
		return []jsonvalue.Value{body}
	}
	if body.Index(0).Has("jsonrpc") {
		return body.Items()
	}
	return nil
}

// rpcIn returns the JSON-RPC messages in a body that is JSON or an event stream.
func rpcIn(p Payload) (messages []jsonvalue.Value) {
	if !strings.Contains(p.Text, `"jsonrpc"`) {
		return nil
	}
	if !sse.IsStream(p.Header.Get("Content-Type")) {
		body, _ := jsonvalue.ParseString(p.Text) // what isn't JSON has no messages
		return rpcMessages(body)
	}
	for _, event := range sse.Split(p.Body()) {
		body, _ := jsonvalue.Parse(event.Data())
		messages = append(messages, rpcMessages(body)...)
	}
	return messages
}

// callIn returns the MCP tool call that an exchange is, or nil.
func callIn(e *Exchange) *ToolCall {
	requests := rpcIn(e.Request)
	if len(requests) != 1 || requests[0].Get("method").Text() != "tools/call" {
		return nil
	}
	var reply jsonvalue.Value
	for _, message := range rpcIn(e.Response) {
		if !message.Has("method") && jsonvalue.Equal(message.Get("id"), requests[0].Get("id")) {
			reply = message
		}
	}
	return mcpCall(e.Host(), requests[0], reply)
}

func mcpCall(server string, request, reply jsonvalue.Value) *ToolCall {
	params, result := request.Get("params"), reply.Get("result")
	call := &ToolCall{
		Server: server, Tool: params.Get("name").Text(), Arguments: arguments(params.Get("arguments")),
		Structured: result.Get("structuredContent"), IsError: result.Get("isError").Bool(),
	}
	content := result.Get("content")
	switch {
	case reply.Has("error"):
		call.Result, call.IsError = reply.Get("error").Get("message").Text(), true
	case result.IsNull():
		call.Unanswered = true
	case content.Len() == 1 && content.Index(0).Get("type").Text() == "text":
		call.Result = plainText(content)
	default:
		call.Content = content
		if content.Len() > 0 {
			call.Result = plainText(content)
		}
	}
	return call
}

// withIDs gives a recorded reply the ids of the requests that it now answers. Parts whose id
// stays keep their bytes.
func withIDs(reply Payload, recorded, sent []jsonvalue.Value) []byte {
	ids := map[string]jsonvalue.Value{}
	for i := range min(len(recorded), len(sent)) {
		if was, is := recorded[i].Get("id"), sent[i].Get("id"); !jsonvalue.Equal(was, is) {
			ids[was.String()] = is
		}
	}
	if len(ids) == 0 || reply.Binary != nil {
		return reply.Body()
	}
	rewrite := func(text []byte) (_ []byte, changed bool) {
		body, _ := jsonvalue.Parse(text) // what isn't JSON has no messages
		for _, message := range rpcMessages(body) {
			if id, ok := ids[message.Get("id").String()]; ok && !message.Has("method") {
				message.Set("id", id)
				changed = true
			}
		}
		if changed {
			text = body.Bytes()
		}
		return text, changed
	}
	if !sse.IsStream(reply.Header.Get("Content-Type")) {
		body, _ := rewrite(reply.Body())
		return body
	}
	var out []byte
	for _, event := range sse.Split(reply.Body()) {
		if data, changed := rewrite(event.Data()); changed {
			event = event.WithData(data)
		}
		out = append(out, event...)
	}
	return out
}
