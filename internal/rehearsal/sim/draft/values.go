package draft

import (
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// maxBlankDepth ends required objects that hold each other, and maxBlankFields bounds each.
const maxBlankDepth, maxBlankFields = 3, 100

var (
	statedValue = lazy.Regexp(`(?i)(?:defaults? (?:value )?(?:to|is):?|default:) *[` + "`" + `"']?([\w-]+)`)
	digitsAtEnd = lazy.Regexp(`^(.*?)(0+)$`)
	prefixedID  = lazy.Regexp(`^([a-zA-Z]+[_-]|[A-Z]{1,4})([0-9a-zA-Z]{4,})$`)
)

// statedDefault is the default that a schema or its description states, or null.
func statedDefault(s shape) jv.Value {
	if value := s.Keyword("default"); value.Kind() == jv.String && s.isScalar() {
		return s.FromText(value) // documents often quote a number
	} else if !value.IsNull() {
		return value
	}
	found := statedValue().FindStringSubmatch(s.text())
	if found == nil || s.kind() == "string" && !slices.Contains(s.values(), found[1]) {
		return jv.Value{}
	}
	if value := s.FromText(jv.NewString(found[1])); s.isScalar() &&
		value.Kind().String() == s.kind() && s.Validate(value) == nil {
		return value
	}
	return jv.Value{}
}

// blank is the emptiest value that a schema allows.
func blank(s shape, depth int) jv.Value {
	if value := statedDefault(s); !value.IsNull() {
		return value
	}
	value := map[string]jv.Value{
		"string": jv.NewString(""), "number": jv.NewInt(0), "boolean": jv.NewBool(false),
	}[s.kind()]
	switch s.kind() {
	case "array":
		return jv.NewArray()
	case "object":
		value = jv.NewObject()
		required := s.Main().Required()
		for _, name := range required[:min(len(required), maxBlankFields)] {
			if field := s.field(name); field.nullable() || depth >= maxBlankDepth && field.kind() == "object" {
				value.Set(name, jv.Value{})
			} else {
				value.Set(name, blank(field, depth+1))
			}
		}
		return value
	}
	switch format := s.Keyword("format").Text(); {
	case strings.HasPrefix(format, "date") && s.kind() == "string":
		return clockFor(s)
	case !value.IsNull() && s.Validate(value) == nil && format != "uuid":
		return value
	}
	return s.Sample()
}

// firstValues is what a new record has where its arguments say nothing.
func (d *drafter) firstValues(r *resource) (defaults jv.Value) {
	if !r.isMade() {
		return defaults
	}
	sent := map[string]shape{}
	for _, o := range r.operations {
		for _, name := range o.arguments(r) {
			field := r.fieldFor(name)
			if field != "" && (o.role == createRole || r.upserts(o)) && !slices.Contains(o.Ignore, name) {
				sent[field] = o.argument(r, name)
			}
		}
		r.guessKey(o)
	}
	for _, field := range r.scope {
		owner := r.record.field(strings.TrimPrefix(field.name, "_"))
		if field.hidden && owner.example.Has(nameField(owner)) {
			defaults.Set(field.name, owner.example.Get(nameField(owner))) // for a route that makes it for the caller
		}
	}
	for _, name := range r.record.fields() {
		argument, given := sent[name]
		scoped := slices.ContainsFunc(r.scope, func(f scopeField) bool { return f.name == name })
		_, numbered := r.Serials[name]
		if name == r.IDField() || numbered || scoped && !given || r.record.field(name).Keyword("writeOnly").Bool() {
			continue
		}
		if value, ok := d.firstValue(r, name, argument, given); ok {
			defaults.Set(name, value)
		}
	}
	return defaults
}

// guessKey has the simulator count a key that callers don't choose, and keep one that they do from repeating.
func (r *resource) guessKey(o *operation) {
	if o.By == "" {
		return
	}
	var among []string
	for _, field := range r.scope {
		among = append(among, field.name)
	}
	chosen := slices.ContainsFunc(r.operations, func(other *operation) bool {
		return r.upserts(other) || other.role == createRole && naming.Among(other.arguments(r), o.By) != ""
	})
	group := append([]string{o.By}, among...)
	if chosen && !slices.ContainsFunc(r.Unique, func(known []string) bool { return slices.Equal(known, group) }) {
		r.Unique = append(r.Unique, group)
	} else if !chosen && r.record.field(o.By).kind() == "number" {
		put(&r.Serials, o.By, append([]string{}, among...))
		r.LastID = 1000 // so that a caller who mixes the two up finds out
	}
}

// isActor reports whether a field shows whoever made the record.
func isActor(field string) bool { return naming.Is(field, "user owner creator author createdby") }

func nameField(s shape) string {
	return naming.Among(s.fields(), "login", "username", "slug", "name")
}

// firstValue is not ok for a field that a new record lacks.
func (d *drafter) firstValue(r *resource, name string, argument shape, given bool) (_ jv.Value, ok bool) {
	field, fresh := r.record.field(name), r.fresh.Get(name)
	needed := r.record.requires(name) || field.Keyword("readOnly").Bool() ||
		slices.ContainsFunc(r.operations, func(o *operation) bool {
			return slices.Contains(template.Mentioned(o.Reply.Value), "result."+name)
		})
	if !fresh.IsNull() {
		field.example = fresh
	}
	if given && !statedDefault(argument).IsNull() && statedDefault(argument).Kind().String() == field.kind() {
		return statedDefault(argument), true
	}
	switch values := field.values(); {
	case !statedDefault(field).IsNull():
		return statedDefault(field), true
	case (IsBirth(name) || IsTouched(name)) && r.isMoment(name):
		return clockFor(field), true
	case name == r.stateField() && r.firstState(fresh).Text() == "" && !needed:
		r.Unmodelled = append(r.Unmodelled, name)
		return jv.Value{}, false
	case name == r.stateField():
		return r.firstState(fresh), true
	case len(values) == 1 && field.isScalar() && !field.nullable() && (needed || !given):
		return blank(field, 0), true
	case slices.ContainsFunc(r.operations, func(o *operation) bool { return o.By == name }) && !given:
		return jv.NewString(r.noun + "-{record." + r.IDField() + "}"), true
	case field.kind() == "boolean":
		on := naming.Is(name, "active isactive enabled isenabled") ||
			fresh.Bool() && !given && !r.isSetByAction(name) && !naming.Has(name, "default primary")
		return jv.NewBool(on), true
	case field.kind() == "array":
		return jv.NewArray(), true
	case field.kind() == "object" && len(field.fields()) == 0 &&
		field.Keyword("additionalProperties").Kind() == jv.Object:
		return jv.NewObject(), true
	case given:
		needed = needed || field.kind() == "number" && naming.Has(name, "balance")
	case d.parentID(r, name) != "":
		return jv.NewString("{parent." + d.parentID(r, name) + "}"), true
	case isActor(name) && !field.example.IsNull():
		return r.actor(name, field), true
	case field.kind() == "string" && r.address(field.example.Text()) != "":
		return jv.NewString(r.address(field.example.Text())), true
	case field.kind() == "string" && r.fromKey(field.example.Text()) != "":
		return jv.NewString(r.fromKey(field.example.Text())), true
	case field.kind() == "string" && naming.Has(name, "secret token") && !naming.Has(name, "type"),
		naming.Is(name, "nodeid etag") && field.kind() == "string":
		return jv.NewString("{record." + r.IDField() + "}_" + naming.Snake(name)), true
	case len(values) > 0 && slices.Contains(values, fresh.Text()) && !naming.Has(name, "reason error"):
		return fresh, true
	case field.example.Kind() == jv.String && (name == "object" || naming.Is(name, "type kind") && !fresh.IsNull()):
		return field.example, true
	case naming.Is(name, "resourcetype objecttype") && field.kind() == "string" && values == nil:
		return jv.NewString(r.noun), true
	case field.kind() == "number" && field.Keyword("readOnly").Bool() && r.Counts[name].Of == "" &&
		(!field.nullable() || !naming.Has(name, "id at")):
		r.Unmodelled = append(r.Unmodelled, name) // production works it out
		return blank(field, 0), r.record.requires(name)
	case field.kind() == "number" && !field.nullable() && !naming.Has(name, "id at"):
		needed = true
	}
	value := blank(field, 0)
	switch optional := !r.record.requires(name); {
	case field.nullable(), needed && optional && IDAmong(field.fields(), "") != "": // {} would pass for a record
		return jv.Value{}, true
	case needed && optional && !given && jv.Equal(value, jv.NewString("")):
		r.Unmodelled = append(r.Unmodelled, name) // production fills it in
		return value, false
	}
	return value, needed
}

// parentID returns the id field of a record's nearest parent, if a field is named for that.
func (d *drafter) parentID(r *resource, field string) string {
	if len(r.scope) == 0 {
		return ""
	}
	nearest := r.scope[len(r.scope)-1]
	above := d.byPlace[dropLast(nearest.places[0])]
	if above == nil || r.References[nearest.name].Missing != "" ||
		naming.Bare(field) != naming.Bare(above.noun+above.IDField()) {
		return ""
	}
	return above.IDField()
}

func (r *resource) isSetByAction(field string) bool {
	return slices.ContainsFunc(r.operations, func(o *operation) bool {
		return o.role == actionRole && o.Set.Has(field)
	})
}

// actor is the example's user, who stands for the caller, or for the parent of that name.
func (r *resource) actor(name string, field shape) jv.Value {
	if slices.ContainsFunc(r.scope, func(f scopeField) bool { return f.name == "_"+name }) && nameField(field) != "" {
		return field.example.With(nameField(field), jv.NewString("{record._"+name+"}"))
	}
	return field.example
}

// firstState prefers the example of a new record, and then the first state that the description names.
func (r *resource) firstState(fresh jv.Value) jv.Value {
	field, states := r.record.field(r.stateField()), r.states()
	described := slices.DeleteFunc(field.quoted(), func(word string) bool { return !slices.Contains(states, word) })
	early := naming.Among(states, "draft", "new", "created", "queued", "pending", "open", "active")
	if !slices.IsSorted(states) && len(states) > 0 && early == "" {
		early = states[0]
	}
	if slices.IsSorted(described) {
		described = nil // an alphabet says nothing
	}
	for _, state := range slices.Concat([]string{fresh.Text()},
		described, []string{early, field.example.Text()}, states) {
		if state != "" && !isFinal(state) && (field.values() == nil || slices.Contains(states, state)) {
			return jv.NewString(state)
		}
	}
	return blank(field, 0)
}
