package model

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Endpoint is what a request's path says of a call.
type Endpoint struct {
	API API
	// before, Model and after make up the path, if that names the model.
	before, Model, after string
	// deployment marks a name that the account's owner chose, which says nothing certain of the model.
	deployment bool
	// Frames marks a reply in AWS's binary event stream. Wrapped marks Code Assist, which has Gemini's
	// requests and replies inside its own.
	Frames, Wrapped bool
}

// EndpointOf reads a request's path.
func EndpointOf(sent string) (e Endpoint) {
	sent = strings.TrimRight(sent, "/")
	lower := strings.Map(asciiLower, strings.ToValidUTF8(sent, "?"))
	if len(lower) != len(sent) {
		sent = lower
	}
	ends := func(suffixes ...string) bool { return endsInAny(lower, suffixes) }
	name := func(from, to int) { e.before, e.Model, e.after = sent[:from], sent[from:to], sent[to:] }
	slash, colon, model := strings.LastIndex(lower, "/"), strings.LastIndex(lower, ":"), strings.Index(lower, "/model/")
	switch {
	case CountsTokens(lower):
	case ends(":generatecontent", ":streamgeneratecontent", ":rawpredict", ":streamrawpredict"):
		if e.API = Gemini; ends("predict") {
			e.API = Messages
		}
		if e.Wrapped = strings.HasSuffix(lower[:colon], "/v1internal"); !e.Wrapped {
			name(slash+1, colon)
			e.deployment = !strings.HasSuffix(lower[:slash+1], "/models/")
		}
		return e
	case model >= 0 && model+len("/model/") < slash &&
		ends("/invoke", "/invoke-with-response-stream", "/converse", "/converse-stream"):
		if e.API, e.Frames = Converse, ends("-stream"); strings.HasPrefix(lower[slash:], "/invoke") {
			e.API = Messages
		}
		name(model+len("/model/"), slash)
		e.deployment = strings.Contains(e.Model, ":application-inference-profile/")
		return e
	case ends("/chat/completions"):
		e.API = Chat
	case ends("/responses", "/responses/compact"):
		e.API = Responses
	case ends("/v1/messages"):
		e.API = Messages
	case ends("/embeddings"):
		e.API = embeddings
	}
	if before, rest, found := strings.Cut(lower, "/deployments/"); found && e.API != "" && strings.Contains(rest, "/") {
		from := len(before) + len("/deployments/")
		name(from, from+strings.Index(rest, "/"))
		e.deployment = true
	}
	return e
}

func asciiLower(c rune) rune {
	if c >= 'A' && c <= 'Z' {
		return c | 0x20
	}
	return c
}

func endsInAny(text string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// Requested returns the model that a call asks for.
func (e Endpoint) Requested(body jsonvalue.Value) string {
	if e.Model != "" {
		return e.Model
	}
	return body.Get("model").Text()
}

// rename has a call ask for another model.
func (e Endpoint) rename(address *url.URL, body *jsonvalue.Value, to string) {
	if e.Model != "" {
		address.Path = e.before + to + e.after
		address.RawPath = (&url.URL{Path: e.before}).EscapedPath() + url.PathEscape(to) + e.after
	}
	if e.Model == "" || body.Has("model") {
		body.Set("model", str(to))
	}
}

// Inner returns the request or reply that a wrapper holds under that key.
func (e Endpoint) Inner(body jsonvalue.Value, key string) jsonvalue.Value {
	if e.Wrapped {
		return body.Get(key)
	}
	return body
}

// APIOf names the API whose generation Endpoint path is, or returns "".
func APIOf(path string) API {
	if api := EndpointOf(path).API; api != embeddings {
		return api
	}
	return ""
}

// IsCall reports whether a request can only be a model call. It is strict, since other APIs
// have messages and responses too.
func IsCall(r *http.Request) bool {
	path := lenientPath(r.URL.Path)
	switch e := EndpointOf(path); {
	case e.API == embeddings:
		return false
	case e.API == Chat, e.API == Gemini, e.Model != "":
		return true
	case e.API == Messages:
		return r.Header["Anthropic-Version"] != nil
	case e.API == Responses:
		return strings.Contains(path, "/v1/responses") || strings.Contains(path, "/codex/responses")
	}
	return false
}

// lenientPath is the route that a forgiving server would find in a decoded path.
func lenientPath(decoded string) string {
	if end := strings.IndexAny(decoded, ";?#"); end >= 0 {
		decoded = decoded[:end]
	}
	return path.Clean(strings.ReplaceAll(decoded, `\`, "/"))
}

func isPlain(decoded string) bool {
	return decoded == "/" || lenientPath(decoded) == strings.TrimSuffix(decoded, "/") && !strings.Contains(decoded, "%")
}

// CountsTokens knows the endpoints that only count, at no cost.
func CountsTokens(path string) bool {
	return endsInAny(strings.ToLower(path), []string{
		"/count_tokens", "/count-tokens", ":counttokens", "/models/count-tokens:rawpredict", "/responses/input_tokens",
	})
}

// isFree reports whether a request to a model host can't run a model.
func isFree(r *http.Request) bool {
	if r.Method != http.MethodPost {
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions
		return reads && r.Header.Get("Upgrade") == ""
	}
	// These are what the agents ask of a subscription's account.
	method, isCodeAssist := strings.CutPrefix(r.URL.Path, "/v1internal:")
	return CountsTokens(r.URL.Path) || strings.HasPrefix(r.URL.Path, "/api/oauth/") ||
		strings.HasPrefix(r.URL.Path, "/backend-api/codex/analytics-events/") ||
		isCodeAssist && slices.Contains([]string{
			"loadCodeAssist", "onboardUser", "fetchAdminControls", "listExperiments", "retrieveUserQuota",
			"setCodeAssistGlobalUserSetting", "recordCodeAssistMetrics",
		}, method)
}

// runsModel knows, by their paths, the other ways to a model that name none in a JSON body.
func runsModel(path string) bool {
	return endsInAny(strings.ToLower(lenientPath(path)), []string{
		"/v1/realtime", "/v1/realtime/calls", "/openai/realtime", "bidigeneratecontent", ":batchgeneratecontent",
		"/messages/batches", "/audio/transcriptions", "/audio/translations", "/v1/images/edits",
		"/v1/images/variations", "/invoke-with-bidirectional-stream", "/images/generations", ":predictlongrunning",
		":embedcontent", ":batchembedcontents",
	})
}

// asksModel reports whether a JSON body has the shape of a prompt, whatever its API.
func asksModel(body jsonvalue.Value) bool {
	conversation := body.Get("messages").Kind() == jsonvalue.Array || body.Get("contents").Kind() == jsonvalue.Array ||
		body.Get("context").Has("messages") || body.Get("request").Has("contents")
	if body.Get("model").Kind() == jsonvalue.String {
		return conversation ||
			slices.ContainsFunc([]string{"prompt", "input", "inputs", "texts", "documents"}, body.Has)
	}
	return conversation && slices.ContainsFunc([]string{
		"anthropic_version", "max_tokens", "max_completion_tokens", "generationConfig", "inferenceConfig",
	}, body.Has)
}
