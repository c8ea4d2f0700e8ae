package draft

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// guess fills in what a bound tool does with its arguments, going by names and descriptions.
func (d *drafter) guess(r *resource, o *operation) {
	if o.Collection() == "" {
		return
	}
	if o.role == actionRole && !r.guessVerb(o) {
		o.Update, o.Todo = "", fmt.Sprintf("what %q does to %s is unknown", strings.Join(o.verb, " "), r.name)
		return
	}
	if o.role == deleteRole {
		r.guessDelete(o)
	}
	if r.upserts(o) {
		o.Upsert = http.StatusCreated
		if o.Status == http.StatusCreated {
			o.Status = sim.Status(o.Statuses[1])
		}
	}
	if o.Idempotency == "" && d.Idempotent && o.HTTP.Method == http.MethodPost && o.Writes() {
		o.Idempotency = "Idempotency-Key"
	}
	arguments := slices.DeleteFunc(o.arguments(r), func(name string) bool {
		return name == o.key || o.Within[name] != "" || slices.Contains(o.Ignore, name) || d.guessGeneral(r, o, name)
	})
	switch {
	case o.List != "":
		o.NewestFirst = d.newestFirst && !oldestFirst().MatchString(o.Text)
		r.guessList(o, arguments)
		d.guessOrder(r, o)
	case o.Create != "" || o.Update != "":
		d.guessWrite(r, o, arguments)
		d.guessUnique(r, o)
		d.guessConflict(r, o)
		r.guessMerge(o, arguments)
	}
	if shown := o.record.fields(); o.showsRecord() && (o.Reply.IsNull() || o.at != "") {
		o.Omit = slices.DeleteFunc(r.record.fields(), func(name string) bool {
			return slices.Contains(shown, name) || slices.Contains(template.Mentioned(o.Reply.Value), "result."+name)
		})
	}
}

// guessGeneral handles an argument that means the same for every kind of tool, and reports whether it is one.
func (d *drafter) guessGeneral(r *resource, o *operation, name string) bool {
	argument := o.argument(r, name)
	switch {
	case strings.Contains(naming.Bare(name), "idempoten"):
		o.Idempotency = name
	case naming.IsCredential(name) && !slices.Contains(r.record.fields(), name),
		naming.Is(name, "pretty prettyprint optpretty apiversion"),
		o.Styles[name] == sim.InHeader && o.requires(r, name) && !strings.HasPrefix(naming.Bare(name), "if"):
		o.Ignore = append(o.Ignore, name)
	case naming.Is(name, "expand") && argument.kind() == "array" && !slices.Contains(r.record.fields(), name):
		put(&o.Expand, name, map[string]string{})
		for _, field := range r.record.fields() {
			if held := r.record.field(field); held.allows("object") && held.kind() == "string" && d.refer(r, field) {
				path := field
				if o.List != "" && o.at != "" {
					path = o.at + "." + field
				}
				o.Expand[name][path] = field
			}
		}
	default:
		return false
	}
	return true
}

// refer makes a field a reference if its name or its schema says to what, and reports whether it is one.
func (d *drafter) refer(r *resource, field string) bool {
	if _, known := r.References[field]; known {
		return r.References[field].To != ""
	}
	held, other := r.record.field(field), d.named(field, r)
	words := naming.Words(field)
	byID := len(words) > 1 && naming.Is(words[len(words)-1], "id ids sid uuid gid")
	if other == nil || field == r.IDField() || !byID && (!held.allows("object") || !sameType(held, other.record)) {
		return false
	}
	put(&r.References, field, r.referenceTo(other, other.IDField()))
	return true
}

// fieldFor finds the field that an argument writes, or "".
func (r *resource) fieldFor(argument string) string {
	words, fields := naming.Words(argument), r.record.fields()
	wanted := []string{argument, "is" + argument}
	if last := len(words) - 1; last > 0 && words[0] == "new" {
		wanted = append(wanted, strings.Join(words[1:], ""))
	} else if stem := strings.Join(words[:max(last, 0)], ""); last > 0 && words[last] == "id" {
		wanted = append(wanted, stem)
	} else if last > 0 && words[last] == "ids" {
		wanted = append(wanted, naming.Plural(stem))
	}
	return naming.Among(fields, wanted...)
}

func (d *drafter) guessWrite(r *resource, o *operation, arguments []string) {
	var needed jv.Value
	for _, name := range arguments {
		argument, field := o.argument(r, name), r.fieldFor(name)
		if argument.Keyword("readOnly").Bool() && !d.isSetOnce(r, o, argument, field) {
			o.Ignore = append(o.Ignore, name)
			continue
		}
		step, ok := d.convert(r, argument, name, field)
		switch {
		case len(r.record.fields()) == 0 && o.role != actionRole:
		case field != "" && ok && !r.followsList(field):
			r.write(o, name, field, step)
			held := r.record.field(field)
			for _, keyword := range []string{"pattern", "enum"} { // production can't take what the field can't hold
				limit := held.Keyword(keyword)
				if !limit.IsNull() && argument.Keyword(keyword).IsNull() && argument.values() == nil && step == "" {
					o.Covers.Set("properties",
						o.Covers.Get("properties").With(name, jv.NewObject(jv.Field(keyword, limit))))
				}
			}
			if o.Create != "" && held.kind() == "number" && r.record.requires(field) && !held.nullable() &&
				!o.requires(r, name) && field != r.IDField() &&
				statedDefault(argument).IsNull() && statedDefault(held).IsNull() {
				needed.Append(jv.NewString(name)) // production works it out, and 0 would be a guess
			}
		case field == "" &&
			(o.Create != "" && (o.requires(r, name) || r.first(getRole) == nil && r.first(listRole) == nil) ||
				argument.Keyword("writeOnly").Bool() || naming.Is(name, "password")):
			if !slices.Contains(r.Hidden, name) {
				r.Hidden = append(r.Hidden, name)
			}
		default:
			o.Unmodelled = append(o.Unmodelled, name)
		}
		o.BlankClears = o.BlankClears || slices.ContainsFunc(argument.Choices(), func(form schema.Schema) bool {
			return form.Keyword("enum").Len() == 1 && jv.Equal(form.Keyword("enum").Index(0), jv.NewString(""))
		})
	}
	if !needed.IsNull() {
		o.Covers.Set("required", needed)
	}
	for _, field := range r.record.fields() {
		if IsTouched(field) && o.Update != "" && r.isMoment(field) {
			o.Set.Set(field, clockFor(r.record.field(field)))
		}
	}
	if slices.Contains(o.ReplyHeaders, "Location") && o.Create != "" {
		if address := r.addressOf("result", o.Within); address != "" && len(o.Within) == len(r.first(getRole).Within) {
			put(&o.Headers, "Location", "{origin}"+d.Base+address)
		}
	}
}

// isSetOnce has a create take the id for a field that shows another record. Documents mark those read-only when
// they can't be changed later.
func (d *drafter) isSetOnce(r *resource, o *operation, argument shape, field string) bool {
	id := IDAmong(argument.fields(), "")
	return o.Create != "" && id != "" && field != "" && !isActor(field) &&
		d.embed(r, argument.field(id), r.record.field(field), "", field)
}

// followsList reports whether a field repeats the first item of a list, as assignee does of assignees.
func (r *resource) followsList(field string) bool {
	list := naming.Among(r.record.fields(), naming.Plural(field))
	return list != "" && list != field && r.record.field(field).kind() == "object" &&
		r.record.field(list).kind() == "array"
}

// write has an argument set a field, with what follows from that.
func (r *resource) write(o *operation, name, field, step string) {
	if name != field || step != "" {
		o.Set.Set(field, jv.NewString("{args."+name+step+"}"))
	}
	if first := naming.Among(r.record.fields(), naming.Singular(field)); first != "" && r.followsList(first) {
		o.Set.Set(first, jv.NewString("{record."+field+".0}"))
	}
	if copied := naming.Among(r.record.fields(), field+"normalized"); copied != "" {
		o.Set.Set(copied, jv.NewString("{record."+field+"|lower}"))
	}
	if field != r.stateField() || o.Create != "" {
		return
	}
	var moments jv.Value
	for _, state := range r.states() {
		if moment := naming.Among(r.record.fields(), state+"at"); moment != "" && isFinal(state) {
			moments.Set(moment, jv.Value{})
		}
	}
	for _, state := range o.argument(r, name).values() {
		set := moments
		if moment := naming.Among(naming.Keys(moments), state+"at"); moment != "" {
			set = moments.With(moment, clockFor(r.record.field(moment)))
		}
		if !set.IsNull() {
			o.When = append(o.When, sim.When{
				Args: sim.Data{Value: jv.NewObject(jv.Field(name, jv.NewString(state)))}, Set: sim.Data{Value: set},
			})
		}
	}
}

// convert returns the template's step that makes a field's value of an argument's. It is not ok if there is none.
func (d *drafter) convert(r *resource, sent shape, name, field string) (step string, ok bool) {
	if field == "" {
		return "", false
	}
	held := r.record.field(field)
	if held.kind() == "array" && sent.kind() == "string" && strings.Contains(sent.text(), "JSON") {
		return "|json", true
	}
	about := name + " " + sent.text()
	if held.kind() == "array" && sent.allows("array") {
		if sent.Allows("string") && held.item().isScalar() {
			return "|list", true
		}
		held, sent = held.item(), sent.item()
	}
	switch have, want := sent.kind(), held.kind(); {
	case want == "object" && have != "object" && have != "" && have != "array":
		return "", d.embed(r, sent, held, about, field)
	case want == "object" && have == "object":
		return "", len(sent.fields()) == 0 || len(held.fields()) == 0 || overlap(sent, held) >= 0.5
	case have == "" || want == "" || sent.allows(want):
		d.refer(r, field)
		return "", true
	case want == "string" && (have == "number" || have == "boolean"):
		return "|text", true
	case want == "number" && have == "string":
		return "|number", true
	}
	return "", false
}

// embed has a field show the record that a caller names by one of its fields.
func (d *drafter) embed(r *resource, sent, held shape, about, field string) bool {
	if _, known := r.References[field]; known {
		return r.References[field].Embed
	}
	fields, other := held.fields(), d.named(field, r)
	hints := []string{"value"}
	for _, form := range append(sent.Choices(), sent.Schema) {
		hints = append(hints, shape{Schema: form}.quoted()...)
	}
	id := IDAmong(fields, "")
	if held.field(id).kind() == sent.kind() && !naming.Has(about, "name names login logins") {
		hints = append(hints, id)
	}
	by := naming.Among(fields, append(hints, "login", "username", "name", "slug", "key", "email")...)
	if by == "" {
		return false
	}
	reference := sim.Reference{By: by}
	if other != nil && overlap(held, other.record) >= 0.8 {
		if reference = r.referenceTo(other, by); len(fields)*2 < len(other.record.fields()) {
			reference.Fields = fields
		}
	}
	if reference.Embed = true; reference.To == "" || held.field(by).kind() == "string" && by != other.IDField() {
		reference.Missing, reference.Stub.Value = sim.AllowMissing, blank(held, 1)
	}
	put(&r.References, field, reference)
	if first := naming.Among(r.record.fields(), naming.Singular(field)); first != "" && r.followsList(first) {
		put(&r.References, first, reference)
	}
	return true
}
