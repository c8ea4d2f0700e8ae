package draft

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// resource is the operations that work on one kind of record.
type resource struct {
	// name is the collection's.
	name, noun string
	places     []string
	operations []*operation
	// record joins what the answers show of one, and fresh is the example of one that was just made.
	record shape
	fresh  jv.Value
	scope  []scopeField
	sim.Collection
}

// scopeField is a field that holds one of a record's parents.
type scopeField struct {
	name string
	// places are the parents in paths that it stands for.
	places []string
	hidden bool
}

func (r *resource) first(wanted role) *operation {
	if i := slices.IndexFunc(r.operations, func(o *operation) bool { return o.role == wanted }); i >= 0 {
		return r.operations[i]
	}
	return nil
}

func (r *resource) hasItems() bool {
	return slices.ContainsFunc(r.operations, func(o *operation) bool { return o.key != "" })
}

func (r *resource) isMade() bool {
	return slices.ContainsFunc(r.operations, func(o *operation) bool { return o.role == createRole || r.upserts(o) })
}

// upserts reports whether a PUT makes the record that it names.
func (r *resource) upserts(o *operation) bool {
	return o.role == updateRole && o.HTTP.Method == http.MethodPut && !o.named && len(o.Statuses) > 1 &&
		slices.Contains(o.Statuses, http.StatusCreated)
}

func (r *resource) scopeAt(place string) *scopeField {
	if i := slices.IndexFunc(r.scope, func(f scopeField) bool { return slices.Contains(f.places, place) }); i >= 0 {
		return &r.scope[i]
	}
	return nil
}

// group gathers operations by place. Actions join later, once the records are known.
func group(operations []*operation) (groups []*resource) {
	byPlace := map[string]*resource{}
	for _, o := range operations {
		if o.role == "" || o.role == actionRole {
			continue
		}
		if byPlace[o.place] == nil {
			byPlace[o.place] = &resource{places: []string{o.place}}
			groups = append(groups, byPlace[o.place])
		}
		byPlace[o.place].operations = append(byPlace[o.place].operations, o)
	}
	for _, r := range groups {
		r.describe()
		for _, p := range r.operations[0].parents {
			visible := r.fieldHolding(r.operations[0], p)
			r.scope = append(r.scope,
				scopeField{cmp.Or(visible, "_"+naming.Snake(p.argument)), []string{p.place}, visible == ""})
		}
	}
	return groups
}

// describe takes the record from the fullest answer, and its noun from there too.
func (r *resource) describe() {
	best := r.operations[0]
	rank := func(o *operation) int {
		if !o.showsRecord() {
			return 0
		}
		return 1 + len(o.record.fields()) + 500*min(len(o.at),
			1) + map[role]int{getRole: 2000, listRole: 1000, createRole: 1000}[o.role]
	}
	for _, o := range r.operations {
		if rank(o) > rank(best) {
			best = o
		}
	}
	if r.noun, r.record = cmp.Or(best.noun, "record"), best.record; !best.showsRecord() {
		r.record = shape{Schema: new(schema.Library).Schema(jv.Value{})}
	}
	for _, o := range r.operations {
		if o.role == createRole && o.showsRecord() && sameType(o.record, r.record) && r.fresh.IsNull() {
			r.fresh = o.record.example
		}
		if r.record.example.IsNull() && o.showsRecord() && sameType(o.record, r.record) {
			r.record.example = o.record.example
		}
	}
}

// fieldHolding finds the record's own field for a parent in a path, or "".
func (r *resource) fieldHolding(o *operation, p parent) string {
	if field, stated := o.Holds[p.argument]; stated {
		return field
	}
	noun := nounOf(p.place)
	wanted := []string{noun + "id", noun + "sid", p.argument, p.argument + "id", noun}
	if !naming.Has(p.argument, "id sid gid uuid "+naming.Bare(lastWord(noun))) ||
		naming.Has(p.argument, "name slug number key") {
		wanted = []string{noun + p.argument, p.argument} // the path doesn't have the parent's id
	}
	field := naming.Among(r.record.fields(), wanted...)
	if field == "" || field == IDAmong(r.record.fields(), r.noun) ||
		!r.record.field(field).isScalar() || naming.Is(field, "name key slug") {
		return ""
	}
	return field
}

// join merges the groups that reach the same records by different paths.
func join(groups []*resource) (joined []*resource) {
	weight := func(r *resource) int {
		weight := 0
		if r.hasItems() {
			weight++
		}
		if made := r.first(createRole); made != nil && (!made.named || made.showsRecord() || made.noun == r.noun) {
			weight += 2 + 2*len(r.scope)
		}
		return weight
	}
	byNoun, absorbed := map[string][]*resource{}, map[*resource]bool{}
	resources := slices.SortedStableFunc(slices.Values(groups), func(a, b *resource) int {
		return weight(b) - weight(a)
	})
	for _, r := range resources {
		absorbed[r] = slices.ContainsFunc(byNoun[r.noun], func(main *resource) bool { return main.absorb(r) })
		if !absorbed[r] {
			byNoun[r.noun] = append(byNoun[r.noun], r)
		}
	}
	return slices.DeleteFunc(groups, func(r *resource) bool { return absorbed[r] })
}

// absorb takes over another group's operations, if each of its parents is one that r's records know.
func (r *resource) absorb(other *resource) bool {
	o := other.operations[0]
	silent := len(other.record.fields()) == 0 && !o.named && !r.hasItems() && !r.isQualifiedBy(other.places[0])
	if !silent && !sameType(r.record, other.record) && (!o.named || overlap(r.record, other.record) < 0.5) {
		return false
	}
	scope := slices.Clone(r.scope)
	lacksItems := !r.hasItems() && other.hasItems() && other.first(createRole) == nil
	for i, p := range o.parents {
		visible := r.fieldHolding(o, p)
		at := slices.IndexFunc(scope, func(f scopeField) bool {
			return slices.Contains(f.places, p.place) || f.name == visible
		})
		switch {
		case at < 0 && visible != "":
			scope = append(scope, scopeField{visible, []string{p.place}, false})
			continue
		case at < 0 && lacksItems && len(o.parents) == 1 && len(scope) == 1:
			at, scope[i].name = i, other.scope[i].name // made under one name for the parent, and found under another
		case at < 0:
			return false
		}
		scope[at].places = append(slices.Clip(scope[at].places), p.place)
	}
	lacksParent := slices.ContainsFunc(scope, func(f scopeField) bool {
		return f.hidden && !slices.ContainsFunc(o.parents, func(p parent) bool {
			return slices.Contains(f.places, p.place)
		})
	})
	isVariant := !o.named && !lacksItems && r.isQualifiedBy(other.places[0])
	switch {
	case other.hasItems() && r.hasItems() && !o.named && (lacksParent || isVariant):
		return false
	case !other.hasItems() && other.first(createRole) == nil && (lacksParent || isVariant):
		return false
	case !other.hasItems() && isVariant && len(o.parents) > 0:
		return false
	}
	r.scope, r.places = scope, append(r.places, other.places...)
	for _, o := range other.operations {
		// reactions.get shows a file, and yet reactions.remove doesn't remove one.
		if !o.named || o.showsRecord() || o.noun == r.noun || slices.Contains(strings.Split(r.places[0], "/"), o.noun) {
			r.operations = append(r.operations, o)
		}
	}
	r.describe()
	return true
}

// isQualifiedBy reports whether a place has a word, such as "starred", that is neither r's nor a parent's.
func (r *resource) isQualifiedBy(place string) bool {
	words := strings.Split(place, "/")
	for i, word := range words {
		ours := slices.ContainsFunc(r.places, func(own string) bool {
			return slices.Contains(strings.Split(own, "/"), word)
		})
		if !ours && word != "{}" && (i+1 == len(words) || words[i+1] != "{}") {
			return true
		}
	}
	return false
}
