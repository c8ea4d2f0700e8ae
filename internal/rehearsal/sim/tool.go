package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// Tool is one operation of the API.
type Tool struct {
	At          config.Position `json:"-"`
	Name        string          `json:"-"`
	Description string          `json:"description,omitempty"`
	HTTP        Route           `json:"http,omitzero"`

	// Methods are others that the route takes too.
	Methods []string `json:"methods,omitempty"`

	// Exactly one of these says what the tool does.
	Get     string `json:"get,omitempty"`
	List    string `json:"list,omitempty"`
	Create  string `json:"create,omitempty"`
	Update  string `json:"update,omitempty"`
	Delete  string `json:"delete,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Example *Data  `json:"example,omitempty"`
	// Todo says what is unknown about the tool, which fails while it has one. It may stand in the place of those.
	Todo string `json:"todo,omitempty"`

	ID     string `json:"id,omitempty"`     // the argument that names the record
	By     string `json:"by,omitempty"`     // the field that it is looked up in, if not the id
	Body   string `json:"body,omitempty"`   // the argument that takes the whole request body
	Fields string `json:"fields,omitempty"` // the argument that holds the fields to write, as in {"order": {...}}
	// OptionalBody lists the required arguments that a request with no body may lack.
	OptionalBody []string `json:"optional_body,omitempty"`
	// Within maps the arguments that name a record's parents to the fields that hold them.
	Within map[string]string `json:"within,omitempty"`

	Filters     map[string]query.Filter `json:"filters,omitempty"`
	Sort        string                  `json:"sort,omitempty"`         // such as "field" or "-field,other"
	NewestFirst bool                    `json:"newest_first,omitempty"` // among records that Sort leaves level
	Sorting     Sorting                 `json:"sorting,omitzero"`
	Paging      Paging                  `json:"paging,omitzero"`
	// Expand maps an argument's values to a reference's field, or to COLLECTION.FIELD of records that name this one.
	Expand map[string]map[string]string `json:"expand,omitempty"`

	// Requires holds the values that the record's fields must have.
	Requires Data   `json:"requires,omitzero"`
	Set      Data   `json:"set,omitzero"`
	When     []When `json:"when,omitempty"`
	Add      Data   `json:"add,omitzero"` // items for the record's lists
	Remove   Data   `json:"remove,omitzero"`
	// Updates holds, by a reference's field, the fields to set in the record that it names.
	Updates     map[string]Data `json:"updates,omitempty"`
	Merge       Merge           `json:"merge,omitempty"`
	BlankClears bool            `json:"blank_clears,omitempty"`
	// Keeps lists the fields that a replacement leaves as they are.
	Keeps []string `json:"keeps,omitempty"`
	// Upsert is the status of an update that makes the record, if it may.
	Upsert   Status `json:"upsert,omitempty"`
	Defaults Data   `json:"defaults,omitzero"`
	// Idempotency is the header or argument under whose value a call takes effect only once.
	Idempotency string `json:"idempotency,omitempty"`

	// Ignore lists arguments that have no effect, and Unmodelled those whose effect is unknown.
	Ignore     []string `json:"ignore,omitempty"`
	Unmodelled []string `json:"unmodelled,omitempty"`
	// Covers is the schema of the arguments for which the tool is known to be right.
	Covers Data `json:"covers,omitzero"`

	Status      Status                `json:"status,omitempty"`
	ContentType string                `json:"content_type,omitempty"`
	Headers     map[string]string     `json:"headers,omitempty"`
	Omit        []string              `json:"omit,omitempty"`
	Reply       Data                  `json:"reply,omitzero"`
	Errors      map[string]ErrorShape `json:"errors,omitempty"`
	Says        string                `json:"says,omitempty"`
	ReadOnly    *bool                 `json:"read_only,omitempty"`
	Styles      map[string]Style      `json:"styles,omitempty"`
	Input       Data                  `json:"input,omitzero"`
	Output      Data                  `json:"output,omitzero"`
	// Answers serve a call that nothing else here can.
	Answers []Answer `json:"answers,omitempty"`

	input, output, covers, bodiless schema.Schema
	ruleStores                      bool
	// used holds the arguments that have a meaning, and with a final dot those whose parts do.
	used map[string]bool
	// spent lists those that a write doesn't store under their own names.
	spent []string
}

// When sets fields in a write whose arguments have some values.
type When struct {
	Args Data `json:"args"`
	Set  Data `json:"set"`
}

// Merge is how an update lays its fields over a record. By default, it goes into objects.
type Merge string

// The other ways.
const (
	Shallow Merge = "shallow"
	Replace Merge = "replace"
	// Patch is JSON Merge Patch, in which null removes a member.
	Patch Merge = "patch"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Merge) UnmarshalText(text []byte) (err error) {
	*m, err = config.OneOf(text, "deep", Shallow, Replace, Patch)
	return err
}

// Style is where an HTTP request has an argument, or what stands between its items.
type Style string

// The styles besides the default, in which a list repeats its name and an object uses brackets.
const (
	InHeader Style = "header"
	InCookie Style = "cookie"
	Commas   Style = "commas"
	Spaces   Style = "spaces"
	Pipes    Style = "pipes"
	Tabs     Style = "tabs"
	Label    Style = "label"
	Matrix   Style = "matrix"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Style) UnmarshalText(text []byte) (err error) {
	*s, err = config.OneOf(text, InHeader, InCookie, Commas, Spaces, Pipes, Tabs, Label, Matrix)
	return err
}

// Action returns the key that says what the tool does, such as "get", and the collection or
// function that it names.
func (t *Tool) Action() (action, subject string) {
	if t.Todo != "" {
		return "todo", ""
	}
	for _, pair := range t.actions() {
		if pair[1] != "" {
			return pair[0], pair[1]
		}
	}
	return "example", ""
}

func (t *Tool) actions() [6][2]string {
	return [6][2]string{
		{"get", t.Get}, {"list", t.List}, {"create", t.Create},
		{"update", t.Update}, {"delete", t.Delete}, {"rule", t.Rule},
	}
}

// Collection names the collection that a built-in operation works on, and is otherwise empty.
func (t *Tool) Collection() string { return cmp.Or(t.Get, t.List, t.Create, t.Update, t.Delete) }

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
	if len(given) == 0 && t.Todo == "" {
		return errors.New("say what the tool does, with one of get, list, create, update, delete, " +
			"rule, example or todo")
	}
	if len(given) > 1 {
		return fmt.Errorf("the tool has both %s and %s; keep one", given[0], given[1])
	}
	return nil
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
