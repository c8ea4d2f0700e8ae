// Package mcpserver offers tools to MCP clients of every revision, on stdio or over HTTP. Start at Server.
//
// It speaks MCP itself. At one address, the official SDK serves either the stateless revision or tools that put
// questions to older clients, and on stdio it runs calls in any order. That SDK and the conformance suite are its
// judges in tests.
package mcpserver

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// MaxRequestSize limits a request's body, and a message on stdio.
const MaxRequestSize = 32 << 20

// Tools are what a server offers.
type Tools interface {
	// List returns the array that answers tools/list.
	List() jv.Value
	// Call returns the result of tools/call.
	Call(context.Context, *Call) (jv.Value, *Error)
}

// Server serves one set of tools.
type Server struct {
	Tools
	Name, Version, Instructions string
	// Slow tools can be cancelled on stdio, and don't hold up a ping. They ask the client nothing.
	Slow bool

	// waiting holds a channel for each question that a client has yet to answer, by id.
	waiting sync.Map
}

// Message is a notice or a question for the client.
type Message struct {
	Method string
	Params jv.Value
}

// Call is a client's call to a tool.
type Call struct {
	Tool string
	Args jv.Value
	// Answers are the client's, to the questions that this call has asked so far.
	Answers []jv.Value

	server  *Server
	request request
}

func newCall(s *Server, r request) *Call {
	// A stateless client carries its earlier answers back and forth. They are its own, so need no seal.
	earlier, _ := jv.ParseString(r.params().Get("requestState").Text())
	call := &Call{
		Tool: r.params().Get("name").Text(), Args: r.params().Get("arguments"), Answers: earlier.Items(),
		server: s, request: r,
	}
	if answer, ok := r.params().Get("inputResponses").Lookup("question"); ok {
		call.Answers = append(call.Answers, answer)
	}
	return call
}

// TextResult is a tool's result in words.
func TextResult(words string, failed bool) jv.Value {
	result := jv.NewObject(jv.Field("content", jv.NewArray(jv.NewObject(text("type", "text"), text("text", words)))))
	if failed {
		result.Set("isError", jv.NewBool(true))
	}
	return result
}

// Notify sends a notice, if the client has asked for its kind.
func (c *Call) Notify(notice Message) {
	r := c.request
	token, level := r.params().Get("_meta").Get("progressToken"), r.meta("logLevel").Text()
	wanted := !r.isStateless() || level == "debug" || level == "info"
	if notice.Method == "notifications/progress" {
		wanted, notice.Params = !token.IsNull(), notice.Params.With("progressToken", token)
	}
	if wanted {
		r.send(envelope(text("method", notice.Method), jv.Field("params", notice.Params)))
	}
}

// Ask adds the client's answer to Answers. A stateless client answers by calling again, so for one
// Ask gives the result that this call must return.
func (c *Call) Ask(ctx context.Context, question Message) (result jv.Value, failure *Error) {
	if c.request.isStateless() {
		return c.request.inputRequired(question, c.Answers)
	}
	answer, failure := c.server.ask(ctx, c.request, question)
	c.Answers = append(c.Answers, answer)
	return jv.Value{}, failure
}

func (r request) inputRequired(question Message, answers []jv.Value) (jv.Value, *Error) {
	if capability, _, _ := strings.Cut(question.Method, "/"); !r.meta("clientCapabilities").Has(capability) {
		return jv.Value{}, &Error{codeMissingCapability, "the tool needs the client's " + capability,
			jv.NewObject(object("requiredCapabilities", object(capability))), http.StatusBadRequest}
	}
	asked := object("question", text("method", question.Method), jv.Field("params", question.Params))
	return jv.NewObject(text("resultType", "input_required"), text("requestState", jv.NewArray(answers...).String()),
		object("inputRequests", asked)), nil
}

func (s *Server) ask(ctx context.Context, r request, question Message) (jv.Value, *Error) {
	id, answers := rand.Text(), make(chan jv.Value, 1)
	s.waiting.Store(id, answers)
	defer s.waiting.Delete(id)
	r.send(envelope(text("id", id), text("method", question.Method), jv.Field("params", question.Params)))
	select {
	case answer := <-answers:
		if !answer.Has("result") {
			refused := "the client refused " + question.Method
			return jv.Value{}, &Error{Code: CodeInternal, Message: refused, Data: answer.Get("error")}
		}
		return answer.Get("result"), nil
	case <-ctx.Done():
		return jv.Value{}, &Error{Code: CodeInternal, Message: "the client did not answer " + question.Method}
	}
}
