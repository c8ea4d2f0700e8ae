package mcpserver

import (
	"context"
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// The revisions of MCP. From stateless on there is no initialize, and each request says who sends it.
const (
	stateless    = "2026-07-28"
	lastStateful = "2025-11-25"
)

var revisions = []string{stateless, lastStateful, "2025-06-18", "2025-03-26", "2024-11-05"}

const metaPrefix = "io.modelcontextprotocol/"

// JSON-RPC's error codes, and MCP's.
const (
	codeParse             = -32700
	codeInvalidRequest    = -32600
	codeNoMethod          = -32601
	CodeInvalidParams     = -32602
	CodeInternal          = -32603
	codeHeaderMismatch    = -32020
	codeMissingCapability = -32021
	codeUnknownRevision   = -32022
	CodeDropped           = -32000 // over HTTP, the connection is dropped
)

// Error is a failure of the protocol. A tool that merely fails says so in its result.
type Error struct {
	Code    int64
	Message string
	Data    jv.Value
	// status is the HTTP status, if it isn't 200.
	status int
}

func badRequest(code int64, message string) *Error {
	return &Error{Code: code, Message: message, status: http.StatusBadRequest}
}

func text(key, value string) jv.Member { return jv.Field(key, jv.NewString(value)) }

func object(key string, members ...jv.Member) jv.Member {
	return jv.Field(key, jv.NewObject(members...))
}

func envelope(members ...jv.Member) jv.Value {
	return jv.NewObject(append([]jv.Member{text("jsonrpc", "2.0")}, members...)...)
}

func (e *Error) reply(id jv.Value) jv.Value {
	fields := []jv.Member{jv.Field("code", jv.NewInt(e.Code)), text("message", e.Message)}
	if !e.Data.IsNull() {
		fields = append(fields, jv.Field("data", e.Data))
	}
	return envelope(jv.Field("id", id), object("error", fields...))
}

// request is one MCP message from a client.
type request struct {
	message jv.Value
	// header is nil on stdio.
	header http.Header
	// send delivers a notification or a question ahead of the reply.
	send func(jv.Value)
}

func (r request) method() string           { return r.message.Get("method").Text() }
func (r request) params() jv.Value         { return r.message.Get("params") }
func (r request) meta(key string) jv.Value { return r.params().Get("_meta").Get(metaPrefix + key) }

func (r request) isStateless() bool {
	return r.meta("protocolVersion").Text() >= stateless || r.header.Get("Mcp-Protocol-Version") >= stateless ||
		r.method() == "server/discover"
}

// handle returns the reply to a message, which is null for one that needs none, and the error in it.
func (s *Server) handle(ctx context.Context, r request) (jv.Value, *Error) {
	id := r.message.Get("id")
	switch {
	case r.method() == "" && (r.message.Has("result") || r.message.Has("error")):
		if answers, ok := s.waiting.LoadAndDelete(id.Text()); ok {
			answers.(chan jv.Value) <- r.message
		}
		return jv.Value{}, nil
	case r.method() == "" || r.message.Get("jsonrpc").Text() != "2.0":
		failure := badRequest(codeInvalidRequest, "want a JSON-RPC 2.0 message with a method")
		return failure.reply(id), failure
	case id.IsNull():
		return jv.Value{}, nil
	}
	result, failure := s.dispatch(ctx, r)
	if failure != nil {
		return failure.reply(id), failure
	}
	if r.isStateless() {
		if !result.Has("resultType") {
			result.Set("resultType", jv.NewString("complete"))
		}
		result.Set("_meta", jv.NewObject(jv.Field(metaPrefix+"serverInfo", s.identity())))
	}
	return envelope(jv.Field("id", id), jv.Field("result", result)), nil
}

func (s *Server) dispatch(ctx context.Context, r request) (jv.Value, *Error) {
	if failure := r.checkRevision(); failure != nil {
		return jv.Value{}, failure
	}
	uncached := []jv.Member{jv.Field("ttlMs", jv.NewInt(0)), text("cacheScope", "private")}
	switch method, old := r.method(), !r.isStateless(); {
	case method == "tools/call":
		return s.Call(ctx, newCall(s, r))
	case method == "tools/list" && old:
		return jv.NewObject(jv.Field("tools", s.List())), nil
	case method == "tools/list":
		return jv.NewObject(append(uncached, jv.Field("tools", s.List()))...), nil
	case method == "server/discover":
		return s.greeting(append(uncached, jv.Field("supportedVersions", jv.NewStrings(revisions...)))...), nil
	case method == "initialize" && old:
		revision := r.params().Get("protocolVersion").Text()
		if !slices.Contains(revisions[1:], revision) {
			revision = lastStateful
		}
		return s.greeting(text("protocolVersion", revision), jv.Field("serverInfo", s.identity())), nil
	case (method == "ping" || method == "logging/setLevel") && old:
		return jv.NewObject(), nil
	}
	failure := &Error{Code: codeNoMethod, Message: "method not found: " + r.method()}
	if r.isStateless() {
		failure.status = http.StatusNotFound
	}
	return jv.Value{}, failure
}

func (s *Server) identity() jv.Value {
	return jv.NewObject(text("name", s.Name), text("version", s.Version))
}

func (s *Server) greeting(members ...jv.Member) jv.Value {
	greeting := jv.NewObject(append(members, object("capabilities", object("tools"), object("logging")))...)
	if s.Instructions != "" {
		greeting.Set("instructions", jv.NewString(s.Instructions))
	}
	return greeting
}

func (r request) checkRevision() *Error {
	revision, inHeader := r.meta("protocolVersion").Text(), r.header.Get("Mcp-Protocol-Version")
	switch {
	case !r.isStateless() && revision == "":
		revision = inHeader
	case revision == "" || r.meta("clientCapabilities").Kind() != jv.Object:
		return badRequest(CodeInvalidParams, "_meta needs "+metaPrefix+"protocolVersion and clientCapabilities")
	case r.header == nil:
	case inHeader != revision:
		return badRequest(codeHeaderMismatch, "the MCP-Protocol-Version header and _meta disagree")
	case !r.isStateless():
	case strings.TrimSpace(r.header.Get("Mcp-Method")) != r.method():
		return badRequest(codeHeaderMismatch, "the Mcp-Method header and the body disagree")
	case r.method() == "tools/call" && headerText(r.header.Get("Mcp-Name")) != r.params().Get("name").Text():
		return badRequest(codeHeaderMismatch, "the Mcp-Name header and the body disagree")
	}
	if revision == "" || slices.Contains(revisions, revision) {
		return nil
	}
	failure := badRequest(codeUnknownRevision, "unsupported protocol version")
	failure.Data = jv.NewObject(jv.Field("supported", jv.NewStrings(revisions...)), text("requested", revision))
	return failure
}
