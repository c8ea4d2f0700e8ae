package draft

import (
	"fmt"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// keyField finds the field that an operation's key is looked up in, or "".
func (r *resource) keyField(o *operation) string {
	fields, key := r.record.fields(), strings.TrimPrefix(o.key, "current_")
	if field := o.Keys[o.key]; slices.Contains(fields, field) || strings.HasPrefix(field, "_") {
		return field
	}
	id, asked := IDAmong(fields, r.noun), o.input.field(o.key)
	if len(fields) == 0 {
		return "id"
	}
	words := naming.Words(key)
	wanted := []string{key}
	if len(words) > 1 {
		wanted = append(wanted, strings.Join(words[1:], ""), words[len(words)-1])
	}
	if len(words) > 0 && naming.Is(words[len(words)-1], "id sid gid uuid") ||
		naming.Has(key, "id") && naming.Has(key, "or") {
		wanted = append(wanted, id)
	}
	scalars := slices.DeleteFunc(slices.Clone(fields), func(name string) bool {
		return !r.record.field(name).isScalar()
	})
	if field := naming.Among(scalars, wanted...); field != "" {
		return field
	}
	byName := asked.kind() == "string" && r.record.field(id).kind() == "number" && !naming.Has(asked.text(), "id")
	if id == "" || byName || naming.Is(key, "username name slug") {
		return naming.Among(scalars, "name", "login", "username", "slug", "key", "code", "handle")
	}
	return id
}

// identify chooses the id, and each operation's key. It reports false if records can't be told apart.
func (r *resource) identify() bool {
	fields := r.record.fields()
	r.ID = IDAmong(fields, r.noun)
	for _, o := range r.operations {
		if o.named && o.role != listRole && o.role != createRole {
			o.key = r.keyArgument(o)
		}
	}
	for _, o := range r.operations {
		if o.key != "" && r.ID == "" {
			if r.ID = r.keyField(o); !slices.Contains(fields, r.ID) && strings.HasPrefix(r.ID, "_") {
				r.Hidden = append(r.Hidden, r.ID)
			}
			if len(r.scope) > 0 && r.ID != "" && len(fields) > 0 { // it is unique only under its parent
				r.ID, r.Hidden = "_id", append(r.Hidden, "_id")
			}
		}
	}
	r.operations = slices.DeleteFunc(slices.Clone(r.operations), func(o *operation) bool { return !r.fits(o) })
	made, read := r.first(createRole), r.first(getRole) != nil || r.first(listRole) != nil
	if r.ID == "" && read && (made != nil && sameType(made.record, r.record) && !made.named ||
		len(r.operations) == 1) && len(fields) > 0 {
		r.ID, r.Hidden = "_id", append(r.Hidden, "_id")
	}
	return r.ID != "" && (read || made != nil && made.showsRecord() && !made.singular)
}

// keyArgument finds the argument by which an operation with no path to it names a record.
func (r *resource) keyArgument(o *operation) string {
	arguments, own := o.arguments(r), nounOf(r.places[0])
	key := naming.Among(arguments, r.noun+"id", own+"id", "id",
		r.ID, r.noun+"number", r.noun+"key", r.noun, own, r.noun+"name")
	if key == "" && r.ID == "" { // the last that is one of the record's fields, and that a new record isn't given
		for _, name := range arguments {
			made := r.first(createRole)
			if slices.Contains(r.record.fields(), name) && (made == nil || !slices.Contains(made.arguments(r), name)) {
				key = name
			}
		}
	}
	if !o.argument(r, key).isScalar() {
		return ""
	}
	return key
}

// fits reports whether an operation can be served from the resource's records.
func (r *resource) fits(o *operation) bool {
	foreign := o.showsRecord() && len(r.record.fields()) > 0 &&
		!sameType(o.record, r.record) && overlap(o.record, r.record) < 0.5
	switch o.role {
	case listRole:
		return !foreign
	case createRole:
		if o.named && !o.showsRecord() && o.noun != r.noun && len(r.record.fields()) > 0 {
			return false // it may only do something to the record that its siblings show
		}
		_, several := recordsIn(o.answer, r.noun)
		body := o.input.field(o.Body)
		return !foreign && (!several || o.showsRecord() && o.at != "") &&
			(o.Body == "" || body.kind() == "object" || body.kind() == "")
	case deleteRole:
		if made := r.first(createRole); o.named && o.noun != r.noun && (made == nil || !made.showsRecord()) {
			return false
		}
	case getRole:
		if foreign || o.answer.known() && !o.showsRecord() {
			return false
		}
	case updateRole:
		if foreign || o.Body != "" && o.input.field(o.Body).kind() == "array" {
			return false
		}
	}
	return o.key != "" && r.keyField(o) != ""
}

// idFormat follows the pattern, the format or the example of a record's id.
func (r *resource) idFormat() string {
	id := r.record.field(r.IDField())
	forms := []shape{id}
	for _, o := range r.operations {
		if o.key != "" && o.By == "" {
			forms = append(forms, o.input.field(o.key))
		}
	}
	for _, form := range forms {
		if format := idFormatOf(form); format != "" {
			return format
		}
	}
	// such APIs prefix their ids
	if kind := r.record.field("object").values(); len(kind) == 1 && id.kind() == "string" {
		words, prefix := naming.Words(kind[0]), ""
		for _, word := range words {
			prefix += word[:1]
		}
		if len(words) == 1 {
			prefix = words[0][:min(3, len(words[0]))]
		}
		return prefix + "_{n:14}"
	}
	return ""
}

func idFormatOf(id shape) string {
	if id.kind() == "number" {
		return "number"
	}
	if pattern := id.Keyword("pattern"); pattern.Text() != "" {
		spelled := new(schema.Library).Schema(jv.NewObject(jv.Field("type", jv.NewString("string")),
			jv.Field("pattern", pattern))).Sample()
		if parts := digitsAtEnd().FindStringSubmatch(spelled.Text()); parts != nil && len(parts[2]) >= 4 {
			if shown := id.example.Text(); len(shown) == len(parts[0]) && strings.HasPrefix(parts[1], "0") {
				parts[1] = shown[:len(parts[1])]
			}
			return fmt.Sprintf("%s{n:%d}", parts[1], len(parts[2]))
		}
	}
	if id.Keyword("format").Text() == "uuid" {
		return "uuid"
	}
	return IDFormat(id.example)
}

// IDFormat returns a new_id that makes ids like an example, or "".
func IDFormat(example jv.Value) string {
	text := example.Text()
	parts := prefixedID().FindStringSubmatch(text)
	switch {
	case example.Kind() == jv.Number:
		return "number"
	case len(text) == 36 && strings.Count(text, "-") == 4:
		return "uuid"
	case parts != nil && strings.ContainsAny(text, "0123456789_"):
		return fmt.Sprintf("%s{n:%d}", parts[1], min(len(parts[2]), 64))
	case len(text) >= 12 && len(text) <= 64 && naming.Bare(text) == strings.ToLower(text):
		return fmt.Sprintf("1{n:%d}", len(text)-1)
	}
	return ""
}
