package draft

import (
	"fmt"
	"net/http"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

var (
	replaces = lazy.Regexp(`(?im)^\W*(?:creates? or )?(?:replace|overwrite)s?\b|(?:full|complete)\w* replace|` +
		`replaces? the (?:entire|whole)|(?:omitted|left out|not (?:provided|included|sent|specified))[^.]{0,30} ` +
		`(?:are|is|be) (?:cleared|reset|removed|set to null)`)
	preserves = lazy.Regexp(`(?i)unchanged|partial|preserved|retained|not (?:be )?(?:changed|modified)`)
	cascades  = lazy.Regexp(`(?im)(?:^|\. )\W*(?:\w+ly )?(?:delete|remove)s?\b[^.\n]*?` +
		`\b(?:and|with|including) (?:all|its|their|any)\b([^.\n]*)`)
	isTaken = lazy.Regexp(`(?i)already (?:exists|taken|in use|used|registered)|is taken|duplicate|unique`)
	clashes = lazy.Regexp(`(?i)already|overlap|unavailable|not available|in use`)
)

// guessMerge reads what an update does to the fields that a call leaves out, or makes null.
func (r *resource) guessMerge(o *operation, arguments []string) {
	if o.role != updateRole {
		return
	}
	var written []string
	for _, name := range arguments {
		field := r.fieldFor(name)
		if field == "" || slices.Contains(o.Ignore, name) || slices.Contains(o.Unmodelled, name) {
			continue
		}
		written = append(written, field)
		if o.Merge == sim.Patch && r.record.requires(field) && !r.record.field(field).nullable() {
			o.cover(name, "not", jv.NewObject(jv.Field("type", jv.NewString("null"))))
		}
	}
	if o.HTTP.Method != http.MethodPatch && replaces().MatchString(o.Text) && !preserves().MatchString(o.Text) &&
		written != nil {
		o.Merge = sim.Replace
		o.Keeps = slices.DeleteFunc(r.record.fields(), func(field string) bool {
			return slices.Contains(written, field) || field == r.IDField()
		})
		for _, field := range r.scope {
			if !slices.Contains(o.Keeps, field.name) {
				o.Keeps = append(o.Keeps, field.name)
			}
		}
	}
}

// conflict returns what an operation's description says of its 409, if it declares one.
func (o *operation) conflict() (text string, declared bool) {
	for _, failure := range o.Failures {
		if failure.Status == http.StatusConflict {
			return failure.Text, true
		}
	}
	return "", false
}

// guessConflict reads a declared 409. It may name a field that must be unique, or another record, such as a room that
// is already booked. Then a second record that names the same one is loud.
func (d *drafter) guessConflict(r *resource, o *operation) {
	text, declared := o.conflict()
	if !declared || o.role == actionRole {
		return
	}
	var fields, references, scope []string
	for _, field := range r.scope {
		scope = append(scope, field.name)
	}
	for _, name := range append(o.arguments(r), scope...) {
		field := r.fieldFor(name)
		if slices.Contains(scope, name) {
			field = name
		}
		switch other := d.resourceCalled(r.References[field].To); {
		case field == "" || field == r.IDField() || !r.record.field(field).isScalar() && other == nil:
		case other != nil && mentions(text, other.noun):
			references = append(references, field)
		case other == nil && mentions(text, name) && !slices.Contains(scope, field):
			fields = append(fields, field)
		}
	}
	unique := func(group ...string) {
		if !slices.ContainsFunc(r.Unique, func(known []string) bool { return known[0] == group[0] }) {
			r.Unique = append(r.Unique, group)
		}
	}
	switch {
	case isTaken().MatchString(text) && (len(fields) == 1 || len(fields) > 1 && naming.Has(text, "or")):
		for _, field := range fields {
			unique(slices.Concat([]string{field}, slices.Compact(slices.Sorted(slices.Values(
				append(references, scope...)))))...)
		}
	case clashes().MatchString(text) && references != nil:
		unique(slices.Compact(references)...)
		doubt := sim.ErrorShape{Todo: fmt.Sprintf("whether %q holds is unknown (a `rule` can decide it)", text)}
		for _, other := range r.operations {
			if other.role != getRole && other.role != listRole && other.role != deleteRole {
				put(&other.Errors, sim.KindConflict+" "+references[0], doubt)
			}
		}
	default:
		d.unknownConflicts = append(d.unknownConflicts, o.Name)
	}
}

// mentions reports whether a text has the words of a name, the last in either number.
func mentions(text, name string) bool {
	words, wanted := naming.Words(text), naming.Words(name)
	for i := 0; len(wanted) > 0 && i+len(wanted) <= len(words); i++ {
		if slices.EqualFunc(words[i:i+len(wanted)], wanted, func(a, b string) bool {
			return naming.Singular(a) == naming.Singular(b)
		}) {
			return true
		}
	}
	return false
}

func (d *drafter) resourceCalled(name string) *resource {
	if i := slices.IndexFunc(d.resources, func(r *resource) bool { return r.name == name }); i >= 0 {
		return d.resources[i]
	}
	return nil
}

// guessOnDelete says what becomes of a resource's records when one that they name is deleted. It is unknown unless
// they lie only below that one, or its description says. A declared conflict may mean that it can't be deleted.
func (d *drafter) guessOnDelete(r *resource) {
	for field, reference := range r.References {
		other := d.resourceCalled(reference.To)
		if other == nil {
			continue
		}
		if reference.OnDelete == "" && !reference.Embed {
			reference.OnDelete = sim.DeleteTodo
		}
		for _, o := range other.operations {
			if o.Delete == "" {
				continue
			}
			found := cascades().FindStringSubmatch(o.Text)
			text, declared := o.conflict()
			if found != nil && mentions(found[1], r.noun) && r.record.field(field).kind() != "array" &&
				!naming.Has(found[1], "not unless if are is will remain remains stay") && !mentions(text, r.noun) {
				reference.OnDelete = sim.DeleteToo
			} else if declared && (mentions(text, r.noun) || naming.Has(text, "empty")) {
				reference.OnDelete = sim.DeleteTodo
			}
		}
		r.References[field] = reference
	}
}
