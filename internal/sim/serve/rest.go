package serve

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mcpserver"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// maxFields limits the fields of a query, a form or a body's top level.
const maxFields = 2000

// Answer is a REST request's tool, which is nil if there is none, and its result.
type Answer struct {
	Tool *sim.Tool
	sim.Result
}

// Answer does what a REST request asks.
func (s *Server) Answer(r *http.Request) Answer {
	tool, inPath := s.Match(r.Method, r.URL)
	call := sim.Call{Tool: r.Method + " " + r.URL.Path, Via: "rest"}
	if tool != nil {
		var err error
		call.Tool = tool.Name
		if call.Args, err = arguments(tool, inPath, r); err != nil {
			call.Malformed = err.Error()
		}
	}
	return Answer{tool, s.state.Do(r.Context(), call)}
}

// arguments joins the query, the body and the path. Where they name the same thing, the later wins.
func arguments(tool *sim.Tool, inPath jv.Value, r *http.Request) (jv.Value, error) {
	input := tool.InputSchema()
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return jv.Value{}, fmt.Errorf("the query: %w", err)
	}
	args, err := FromForm(query)
	if err != nil {
		return jv.Value{}, err
	}
	args = input.FromText(args)
	raw, err := mcpserver.ReadBody(r)
	if err != nil {
		return jv.Value{}, err
	}
	body, typed, err := ParseBody(r.Header.Get("Content-Type"), raw)
	switch {
	case tool.Body != "" && len(raw) > 0:
		if whole := input.Property(tool.Body); err != nil || whole.Type() == "string" && body.Kind() != jv.String {
			body = jv.NewString(string(raw))
		} else if !typed {
			body = whole.FromText(body)
		}
		body = jv.NewObject(jv.Field(tool.Body, body))
	case err != nil:
		return jv.Value{}, fmt.Errorf("the body: %w", err)
	case !body.IsNull() && body.Kind() != jv.Object || body.Len() > maxFields:
		return jv.Value{}, fmt.Errorf("the body must be an object, of at most %d fields", maxFields)
	case !typed:
		body = input.FromText(body)
	}
	for _, member := range slices.Concat(body.Members(), input.FromText(inPath).Members()) {
		args.Set(member.Key, member.Value)
	}
	return args, nil
}

// ParseBody reads JSON, which is typed, or a form, which holds only strings. JSON that is labelled
// as a form, as `curl -d` sends it, is JSON.
func ParseBody(contentType string, raw []byte) (body jv.Value, typed bool, err error) {
	media, parameters, _ := mime.ParseMediaType(contentType) // without one, try JSON
	var form url.Values
	switch raw = textfile.Decode(raw); {
	case len(raw) == 0:
		return jv.Value{}, true, nil
	case media == "multipart/form-data":
		form, err = readParts(multipart.NewReader(bytes.NewReader(raw), parameters["boundary"]))
	case media == "application/x-www-form-urlencoded" && raw[0] != '{' && raw[0] != '[':
		form, err = url.ParseQuery(string(raw))
	default:
		body, err = jv.Parse(raw)
		return body, true, err
	}
	if err == nil {
		body, err = FromForm(form)
	}
	return body, false, err
}

func readParts(parts *multipart.Reader) (url.Values, error) {
	form := url.Values{}
	for range maxFields {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means a form that was cut short
			return form, nil
		}
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		form.Add(part.FormName(), string(content))
	}
	return nil, fmt.Errorf("more than %d parts", maxFields)
}

// FromForm makes an object of a query or a form. A repeated name, or one ending in [], is a list.
func FromForm(form url.Values) (jv.Value, error) {
	if len(form) > maxFields {
		return jv.Value{}, fmt.Errorf("more than %d fields", maxFields)
	}
	object := jv.NewObject()
	for _, key := range slices.Sorted(maps.Keys(form)) {
		var list jv.Value
		for _, text := range form[key] {
			list.Append(jv.NewString(text))
		}
		name, isList := strings.CutSuffix(key, "[]")
		if !isList && list.Len() == 1 {
			list = list.Index(0)
		}
		object.Set(name, list)
	}
	return object, nil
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
