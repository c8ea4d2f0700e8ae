package serve

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mcpserver"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// Answer is a REST request's tool, which is nil if there is none, and its result.
type Answer struct {
	Tool *sim.Tool
	sim.Result
}

// Answer does what a REST request asks.
func (s *Server) Answer(r *http.Request) Answer {
	tool, call := s.Read(r)
	return Answer{tool, s.state.Do(r.Context(), call)}
}

// Read returns the tool that takes a REST request, or nil, and the call that the request makes.
func (s *Server) Read(r *http.Request) (*sim.Tool, sim.Call) {
	address := *r.URL
	address.Scheme, address.Host = cmp.Or(address.Scheme, "http"), cmp.Or(r.Host, address.Host)
	tool, inPath := s.Match(r.Method, r.URL)
	call := sim.Call{Tool: r.Method + " " + r.URL.Path, Via: "rest", URL: &address, Header: r.Header}
	if tool != nil {
		raw, err := mcpserver.ReadBody(r)
		if call.Tool, call.NoBody = tool.Name, len(raw) == 0; err == nil {
			call.Args, err = arguments(tool, inPath, r, raw)
		}
		if err != nil {
			call.Malformed = err.Error()
		}
	}
	return tool, call
}

// arguments joins the query, the headers, the body and the path. Where they name the same thing, the later wins.
func arguments(tool *sim.Tool, inPath jv.Value, r *http.Request, raw []byte) (jv.Value, error) {
	declared := tool.ArgumentNames()
	args, err := parseQuery(r.URL.RawQuery, declared)
	if err != nil {
		return jv.Value{}, fmt.Errorf("the query: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(tool.Styles)) {
		if sent := r.Header.Get(name); tool.Styles[name] == sim.InHeader && sent != "" {
			args.Set(name, jv.NewString(sent))
		} else if cookie, err := r.Cookie(name); tool.Styles[name] == sim.InCookie && err == nil {
			args.Set(name, jv.NewString(cookie.Value))
		}
	}
	body, err := readBody(tool, declared, r.Header.Get("Content-Type"), raw)
	if err != nil {
		return jv.Value{}, err
	}
	args = fromText(tool, args)
	for _, member := range slices.Concat(body.Members(), fromText(tool, inPath).Members()) {
		args.Set(member.Key, member.Value)
	}
	return args, nil
}

func fromText(tool *sim.Tool, args jv.Value) jv.Value {
	for name, style := range tool.Styles {
		if value, sent := args.Lookup(name); sent {
			args.Set(name, unstyle(style, name, value, tool.InputSchema().Property(name)))
		}
	}
	return tool.InputSchema().FromText(args)
}

// readBody returns the arguments that a request's body holds.
func readBody(tool *sim.Tool, declared []string, contentType string, raw []byte) (jv.Value, error) {
	body, typed, err := ParseBody(contentType, raw, declared...)
	switch {
	case tool.Body != "" && len(raw) > 0:
		whole := tool.InputSchema().Property(tool.Body)
		if err != nil || whole.Type() == "string" && body.Kind() != jv.String {
			body = jv.NewString(string(raw))
		} else if !typed {
			body = whole.FromText(body)
		}
		return jv.NewObject(jv.Field(tool.Body, body)), nil
	case err != nil:
		return body, fmt.Errorf("the body: %w", err)
	case !body.IsNull() && body.Kind() != jv.Object || body.Len() > maxFields:
		return body, fmt.Errorf("the body must be an object, of at most %d fields", maxFields)
	case !typed:
		return fromText(tool, body), nil
	}
	return body, nil
}

func writeResult(w http.ResponseWriter, simulator *sim.Simulator, answer Answer) {
	header, contentType := w.Header(), "application/json"
	switch answer.Outcome {
	case sim.Dropped:
		panic(http.ErrAbortHandler)
	case sim.OK:
		contentType = cmp.Or(answer.Tool.ContentType, contentType)
	case sim.APIError:
		if answer.Body.Kind() == jv.String {
			contentType = "text/plain; charset=utf-8"
		}
	default:
		header.Set(ErrorHeader, string(answer.Outcome))
	}
	maps.Copy(header, answer.Header)
	if mirrors := simulator.Mirrors; mirrors.Header != "" {
		header.Set(mirrors.Header, mirrors.Version)
	}
	if answer.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(answer.RetryAfter.Seconds()))))
	}
	var body []byte
	if !strings.Contains(contentType, "json") {
		body = []byte(answer.Text())
	} else if !answer.Body.IsNull() {
		body = answer.Body.Bytes()
	}
	if len(body) > 0 {
		header.Set("Content-Type", contentType)
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(answer.Status)
	_, _ = w.Write(body) // the client may have gone
}
