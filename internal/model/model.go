// Package model understands the traffic of OpenAI Chat and Responses, Anthropic Messages, Gemini and
// Bedrock's Converse, at their makers and in the forms that the clouds give them.
//
//   - Meter.Wrap is middleware that reports each Call with its tokens and cost, swaps models, and
//     holds to a Budget, which meters may share.
//   - IsHost knows the usual model hosts, and APIOf a request's API from its path.
package model

import (
	"net/http"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Limits: a request, a whole reply or one event, and what a Call keeps of a reply's content.
const (
	maxBody      = 64 << 20
	maxEvent     = 16 << 20
	maxContent   = 256 << 10
	maxToolCalls = 128
)

// API is a wire format.
type API string

// The APIs.
const (
	Chat      API = "openai-chat"
	Responses API = "openai-responses"
	Messages  API = "anthropic-messages"
	Gemini    API = "gemini"
	Converse  API = "bedrock-converse"
	// embeddings are metered only under a budget or a swap.
	embeddings API = "openai-embeddings"
)

// Tokens are disjoint counts: Input leaves out what was read from or written to a cache, and
// Output includes reasoning.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
	// CacheWriteHour is the part of CacheWrite that is kept for an hour, at a higher price.
	CacheWriteHour int64 `json:"cache_write_1h,omitempty"`
	// Searches are those that the provider made of the web, for which it charges by number.
	Searches int64 `json:"searches,omitempty"`
}

func (t Tokens) prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// ToolCall is a model's request for a tool. Arguments is JSON text.
type ToolCall struct {
	ID        string `json:"id,omitempty"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Call is one request to a model.
type Call struct {
	API   API    `json:"api"`
	Model string `json:"model"`
	// SwappedFrom is the model that the agent asked for, if it got another.
	SwappedFrom string `json:"swapped_from,omitempty"`
	Status      int    `json:"status"`
	Tokens      Tokens `json:"tokens"`
	// Cost is in US dollars, and nil when it is unknown.
	Cost *float64 `json:"cost"`
	// Charged is what the budget was charged: the cost or, if that is unknown, a high estimate.
	Charged float64 `json:"charged,omitempty"`
	// Rehearsed marks an answer from a script or a recording, for which nobody is billed.
	Rehearsed bool `json:"rehearsed,omitempty"`
	// Incomplete marks a reply that ended before its final token counts.
	Incomplete bool `json:"incomplete,omitempty"`
	// Refused is why the request was not sent.
	Refused   string     `json:"refused,omitempty"`
	Text      string     `json:"text,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Truncated marks that Text or ToolCalls was cut short.
	Truncated bool `json:"truncated,omitempty"`
}

// RefuseUpgrade makes a Responses client fall back from WebSocket to an event stream.
func RefuseUpgrade(w http.ResponseWriter, r *http.Request) bool {
	upgrade := APIOf(r.URL.Path) == Responses && r.Header.Get("Upgrade") != ""
	if upgrade {
		Refuse(w, Responses, http.StatusUpgradeRequired, "sandpit: use HTTP with an event stream, not WebSocket")
	}
	return upgrade
}

// Refuse answers with an error in the API's own shape, and tells its clients not to retry.
func Refuse(w http.ResponseWriter, api API, status int, message string) {
	body := jsonvalue.Fill(
		`{"error":{"message":$,"type":"invalid_request_error","param":null,"code":"sandpit_refused"}}`,
		str(message))
	switch api {
	case Messages:
		body = jsonvalue.Fill(`{"type":"error","error":{"type":"invalid_request_error","message":$}}`, str(message))
	case Gemini:
		body = jsonvalue.Fill(`{"error":{"code":$,"message":$,"status":"FAILED_PRECONDITION"}}`,
			num(int64(status)), str(message))
	}
	// Bedrock's clients look here.
	body.Set("message", str(message))
	w.Header().Set("X-Amzn-Errortype", "ValidationException")
	w.Header().Set("X-Should-Retry", "false")
	WriteJSON(w, status, body)
}

// WriteJSON answers with a status and a body.
func WriteJSON(w http.ResponseWriter, status int, body jsonvalue.Value) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body.Bytes())
}

func str(text string) jsonvalue.Value { return jsonvalue.NewString(text) }
func num(n int64) jsonvalue.Value     { return jsonvalue.NewInt(n) }
