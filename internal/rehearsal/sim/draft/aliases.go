package draft

import (
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// An alias is a place, such as /projects/{id}/tasks, that lists or makes records whose home is elsewhere. As a
// collection of its own it would answer plausibly and wrongly: what is made in one place is missing in the other.

// isHome reports whether a resource's records are found by their id alone.
func (r *resource) isHome() bool {
	return r.isMade() && slices.ContainsFunc(r.operations, func(o *operation) bool {
		return o.role == getRole && o.key != "" && len(o.parents) == 0 && r.keyField(o) == r.IDField()
	})
}

// findAliases returns the home of each, and keeps references from leading to an alias.
func (d *drafter) findAliases() map[*resource]*resource {
	homes, isParent := map[string][]*resource{}, map[string]bool{}
	for _, r := range d.resources {
		if kind := r.record.typeName(); kind != "" && r.isHome() {
			homes[kind] = append(homes[kind], r)
		}
		for _, reference := range r.References {
			isParent[reference.To] = true
		}
	}
	aliases := map[*resource]*resource{}
	for _, r := range d.resources {
		home := homes[r.record.typeName()]
		if len(home) == 1 && !r.hasItems() && len(r.scope) > 0 && !isParent[r.name] {
			aliases[r] = home[0]
			d.byNoun[r.noun] = slices.DeleteFunc(d.byNoun[r.noun], func(other *resource) bool { return other == r })
		}
	}
	return aliases
}

// dissolve hands an alias's operations to its home, or makes them todos. It reports false, and does neither, for
// a mere list that the home can't serve: that one waits for a seed.
func (d *drafter) dissolve(alias, home *resource) bool {
	field := ""
	if alias.noun == home.noun && len(alias.scope) == 1 {
		field = home.embeddedParent(alias.scope[0])
	}
	if field == "" && !alias.isMade() {
		return false
	}
	for _, o := range alias.operations {
		if o.List, o.Create, o.Within = "", "", nil; field == "" || len(o.parents) != 1 {
			o.Todo = "how its records relate to " + home.name + " is unknown"
			continue
		}
		d.bind(home, o)
		put(&o.Within, o.parents[0].argument, field)
		d.guess(home, o)
		home.throughField(o, field)
	}
	return true
}

// embeddedParent finds the field that shows the record which a path names as a parent, or "".
func (r *resource) embeddedParent(parent scopeField) string {
	noun := nounOf(parent.places[0])
	field := naming.Among(r.record.fields(), noun, naming.Plural(noun))
	reference, held := r.References[field], r.record.field(field)
	if held.kind() == "array" {
		held = held.item()
	}
	if !reference.Embed || reference.By != "" && reference.By != IDAmong(held.fields(), "") {
		return ""
	}
	return field
}

// throughField has an operation's one parent stand for an embedded field.
func (r *resource) throughField(o *operation, field string) {
	argument, step := o.parents[0].argument, ""
	if o.Within = map[string]string{argument: field}; o.Create == "" {
		return
	}
	if r.record.field(field).kind() == "array" {
		step = "|list"
	}
	o.Within = nil
	o.Set.Set(field, jv.NewString("{args."+argument+step+"}"))
}

// showParent drops a hidden parent that a caller may also set through a field, as the two could disagree.
func (r *resource) showParent() {
	if len(r.scope) != 1 || !r.scope[0].hidden || !r.isHome() {
		return
	}
	field, hidden := r.embeddedParent(r.scope[0]), r.scope[0].name
	isFoundBelow := func(o *operation) bool { return o.key != "" && o.Within != nil }
	if field == "" || slices.ContainsFunc(r.operations, isFoundBelow) {
		return
	}
	for _, o := range r.operations {
		if len(o.Within) == 1 && len(o.parents) == 1 {
			r.throughField(o, field)
		}
	}
	r.scope = nil
	delete(r.References, hidden)
}
