package draft

import (
	"cmp"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// shape is what a source says of one value: its schema, its example, or both.
type shape struct {
	schema.Schema
	example jv.Value
}

func shapeOf(described schema.Schema, example jv.Value) shape {
	for _, other := range []jv.Value{described.Keyword("example"), described.Keyword("examples").Index(0)} {
		if example.IsNull() {
			example = other
		}
	}
	return shape{described, example}
}

func (s shape) known() bool { return !s.Node.IsNull() || !s.example.IsNull() }

func (s shape) fields() []string {
	names := s.Main().Properties()
	if len(names) > 0 {
		return names
	}
	return naming.Keys(s.example)
}

// field follows a dotted path.
func (s shape) field(path string) shape {
	if path == "" {
		return s
	}
	if first, rest, dotted := strings.Cut(path, "."); dotted && !slices.Contains(s.fields(), path) {
		return s.field(first).field(rest)
	}
	return shapeOf(s.Main().Property(path), s.example.Get(path))
}

func (s shape) item() shape {
	list, _ := s.Form("array")
	return shapeOf(list.Items(), s.example.Index(0))
}

// kind is the type that the value usually has, with integer as number, or "".
func (s shape) kind() string {
	kind := s.Type()
	shown := s.example.Kind().String()
	if kind == "" && !s.example.IsNull() && (s.Allows(shown) || len(s.Choices()) == 0) {
		return shown
	}
	for _, choice := range s.Choices() {
		kind = cmp.Or(kind, shape{Schema: choice}.kind())
	}
	if first := s.Keyword("enum").Index(0); kind == "" && !first.IsNull() {
		kind = first.Kind().String()
	}
	return strings.Replace(kind, "integer", "number", 1)
}

func (s shape) isScalar() bool { return s.kind() != "object" && s.kind() != "array" }

func (s shape) allows(kind string) bool {
	return s.kind() == kind || s.Allows(kind) || kind == "number" && s.Allows("integer")
}

func (s shape) nullable() bool {
	return s.Keyword(schema.Nullable).Bool() || s.Allows("null")
}

func (s shape) requires(field string) bool { return slices.Contains(s.Main().Required(), field) }

func (s shape) text() string { return s.Keyword("description").Text() }

// values lists the choices of a text, or of a list's items.
func (s shape) values() (values []string) {
	if s.kind() == "array" {
		s = s.item()
	}
	for _, form := range append([]schema.Schema{s.Schema}, s.Choices()...) {
		for _, value := range append(slices.Clip(form.Keyword("enum").Items()), form.Keyword("const")) {
			if value.Text() != "" && !slices.Contains(values, value.Text()) {
				values = append(values, value.Text())
			}
		}
	}
	return values
}

// quoted lists the words that the description puts in backquotes.
func (s shape) quoted() (words []string) {
	for i, part := range strings.Split(s.text(), "`") {
		if i%2 == 1 && part != "" && !strings.ContainsAny(part, " =") && !slices.Contains(words, part) {
			words = append(words, part)
		}
	}
	return words
}

// typeName is the name of the value's schema, less the words that only say how much of it is shown.
func (s shape) typeName() string {
	words := slices.DeleteFunc(naming.Words(s.Main().Name()), func(word string) bool {
		return naming.Is(word, "full minimal simple nullable summary detail details compact response get list item dto")
	})
	return naming.Singular(strings.Join(words, "_"))
}

// overlap is the share of the smaller record's fields that the other has too.
func overlap(a, b shape) float64 {
	ours, theirs, shared := a.fields(), b.fields(), 0
	for _, name := range ours {
		if slices.Contains(theirs, name) {
			shared++
		}
	}
	return float64(shared) / float64(max(min(len(ours), len(theirs)), 1))
}

func sameType(a, b shape) bool {
	if ours, theirs := a.typeName(), b.typeName(); ours != "" && theirs != "" {
		return ours == theirs
	}
	return overlap(a, b) >= 0.8
}

// IDAmong finds the field that identifies a record of some noun.
func IDAmong(fields []string, noun string) string {
	return naming.Among(fields, "id", "sid", "gid", "uuid", "guid", "uid", noun+"id", noun+"uuid")
}

// isFraming reports whether a field of an answer belongs to the exchange rather than to a record.
func isFraming(field string) bool {
	return naming.Is(field, "ok success status code message msg error errors messages warning warnings meta metadata "+
		"links included object kind jsonapi requestid responsemetadata")
}

func isWrapper(field string) bool {
	return naming.Is(field,
		"data result results item items record records value values entries objects content payload")
}

// recordIn finds the field of an answer that holds its one record, or "" for the answer itself.
func recordIn(answer shape, noun string) string {
	fields := answer.fields()
	if IDAmong(fields, noun) != "" {
		return ""
	}
	objects := slices.DeleteFunc(slices.Clone(fields), func(name string) bool {
		return answer.field(name).kind() != "object" ||
			isFraming(name) && naming.Bare(name) != naming.Bare(noun) && name != "message"
	})
	if named := naming.Among(objects, "data", noun, "result", "item", "record"); named != "" {
		return named
	}
	flagged := naming.Among(fields, "ok", "success") != ""
	if len(objects) == 1 && (flagged || !slices.ContainsFunc(fields, func(name string) bool {
		return name != objects[0] && !isFraming(name)
	})) {
		return objects[0]
	}
	return ""
}

// recordsIn finds the path in an answer that holds a list of records. It is not ok if there is none.
func recordsIn(answer shape, noun string) (path string, ok bool) {
	holdsRecords := func(list shape) bool {
		return list.kind() == "array" && (list.item().kind() == "object" || list.item().kind() == "")
	}
	if answer.kind() == "array" || IDAmong(answer.fields(), noun) != "" {
		return "", holdsRecords(answer)
	}
	var lists []string
	for _, name := range answer.fields() {
		named := naming.Bare(naming.Singular(name)) == naming.Bare(noun)
		if field := answer.field(name); holdsRecords(field) && (named || isWrapper(name)) {
			return name, true
		} else if holdsRecords(field) &&
			(!isFraming(name) || name == "messages" && !slices.Contains(answer.fields(), "errors")) {
			lists = append(lists, name)
		} else if field.kind() == "object" && (named || isWrapper(name) || naming.Is(name, "embedded")) {
			for _, inner := range field.fields() {
				if holdsRecords(field.field(inner)) && IDAmong(field.fields(), noun) == "" && !isFraming(inner) {
					lists = append(lists, name+"."+inner)
				}
			}
		}
	}
	if len(lists) != 1 {
		return "", false
	}
	return lists[0], true
}
