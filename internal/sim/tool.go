package sim

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/sim/schema"
)

// Tool is one operation of the API.
type Tool struct {
	At          config.Position `json:"-"`
	Name        string          `json:"-"`
	Description string          `json:"description,omitempty"`
	HTTP        Route           `json:"http,omitzero"`

	// Exactly one of these says what the tool does.
	Get     string `json:"get,omitempty"`
	List    string `json:"list,omitempty"`
	Create  string `json:"create,omitempty"`
	Update  string `json:"update,omitempty"`
	Delete  string `json:"delete,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Example *Data  `json:"example,omitempty"`

	ID       string            `json:"id,omitempty"`      // the argument that names the record
	Body     string            `json:"body,omitempty"`    // the argument that takes the whole request body
	Fields   string            `json:"fields,omitempty"`  // the argument that holds the fields to write, as in {"order": {...}}
	Filters  map[string]string `json:"filters,omitempty"` // argument: "field" or "field OPERATOR"
	Sort     string            `json:"sort,omitempty"`    // "field" or "-field"
	Paging   Paging            `json:"paging,omitzero"`
	Set      Data              `json:"set,omitzero"`
	Defaults Data              `json:"defaults,omitzero"`

	Status      Status                `json:"status,omitempty"`
	ContentType string                `json:"content_type,omitempty"`
	Reply       Data                  `json:"reply,omitzero"`
	Errors      map[string]ErrorShape `json:"errors,omitempty"`
	Says        string                `json:"says,omitempty"`
	ReadOnly    *bool                 `json:"read_only,omitempty"`
	Input       Data                  `json:"input,omitzero"`
	Output      Data                  `json:"output,omitzero"`

	input, output schema.Schema
	filters       []filter
	ruleStores    bool
}

// Action returns the key that says what the tool does, such as "get", and the collection or
// function that it names.
func (t *Tool) Action() (action, subject string) {
	for _, pair := range t.actions() {
		if pair[1] != "" {
			return pair[0], pair[1]
		}
	}
	return "example", ""
}

func (t *Tool) actions() [6][2]string {
	return [6][2]string{{"get", t.Get}, {"list", t.List}, {"create", t.Create}, {"update", t.Update}, {"delete", t.Delete}, {"rule", t.Rule}}
}

// Writes reports whether the real tool changes anything. Unless its read_only key or its HTTP method
// says otherwise, a rule or an example is taken to.
func (t *Tool) Writes() bool {
	switch {
	case t.Create != "" || t.Update != "" || t.Delete != "":
		return true
	case t.ReadOnly != nil:
		return !*t.ReadOnly
	}
	return t.Get == "" && t.List == "" && t.HTTP.Method != http.MethodGet && t.HTTP.Method != http.MethodHead
}

// InputSchema is the schema of the tool's arguments, which accepts anything if there is none.
func (t *Tool) InputSchema() schema.Schema { return t.input }

// OutputSchema is the schema of the tool's answer, which accepts anything if there is none.
func (t *Tool) OutputSchema() schema.Schema { return t.output }

// Validate implements config.Validator.
func (t *Tool) Validate() error {
	var given []string
	for _, pair := range t.actions() {
		if pair[1] != "" {
			given = append(given, pair[0])
		}
	}
	if t.Example != nil {
		given = append(given, "example")
	}
	if len(given) == 0 {
		return errors.New("say what the tool does, with one of get, list, create, update, delete, rule or example")
	}
	if len(given) > 1 {
		return fmt.Errorf("the tool has both %s and %s; keep one", given[0], given[1])
	}
	return nil
}

// Route is a tool's place in the REST API, spelled "GET /orders/{id}".
type Route struct{ Method, Path string }

func (r Route) String() string { return r.Method + " " + r.Path }

// MarshalText implements encoding.TextMarshaler.
func (r Route) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Route) UnmarshalText(text []byte) error {
	method, path, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	r.Method, r.Path = strings.ToUpper(method), strings.TrimSpace(path)
	if !isName(method) || !strings.HasPrefix(r.Path, "/") || strings.Count(path, "{") != len(r.Parameters()) {
		return fmt.Errorf("want a method and a path, such as GET /orders/{id}, not %q", text)
	}
	return nil
}

// Parameters names the path's {parameters}, in order.
func (r Route) Parameters() (names []string) {
	for _, part := range strings.Split(r.Path, "{")[1:] {
		if name, _, closed := strings.Cut(part, "}"); closed {
			names = append(names, name)
		}
	}
	return names
}

// Shape is the route without its parameters' names. Routes of one shape take the same requests.
func (r Route) Shape() string {
	shape := strings.TrimSuffix(r.String(), "/")
	for _, name := range r.Parameters() {
		shape = strings.Replace(shape, "{"+name+"}", "{}", 1)
	}
	return shape
}

// idArgument is the argument that names the record: the stated one, the id field's namesake, the
// path's last parameter, or the only required argument.
func (t *Tool) idArgument(field string) string {
	inPath, required := t.HTTP.Parameters(), t.input.Required()
	switch {
	case t.ID != "":
		return t.ID
	case len(inPath) > 0 && !slices.Contains(inPath, field):
		return inPath[len(inPath)-1]
	case len(required) == 1 && !slices.Contains(t.input.Properties(), field):
		return required[0]
	}
	return field
}
