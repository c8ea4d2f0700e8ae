package draft

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// scopeByArguments gives a record a parent that its operations name in an argument, as others do in the path.
func (d *drafter) scopeByArguments(r *resource) {
	made := r.first(createRole)
	if made == nil || !made.named {
		return
	}
	for _, argument := range made.arguments(r) {
		above := d.named(argument, r)
		if above == nil || naming.Among(r.record.fields(), argument) != "" || len(r.record.fields()) == 0 {
			continue
		}
		place := above.places[0] + "/{}"
		r.scope = append(r.scope, scopeField{"_" + naming.Snake(argument), []string{place}, true})
		for _, o := range r.operations {
			if own := naming.Among(o.arguments(r), argument); own != "" {
				o.parents = append(o.parents, parent{own, place})
			}
		}
	}
}

// named returns the resource that a name such as customer_id refers to, if one that can be made is plainly meant.
func (d *drafter) named(name string, from *resource) *resource {
	words := naming.Words(name)
	if last := len(words) - 1; last > 0 && naming.Is(words[last], "id ids sid sids uuid gid") {
		words = words[:last]
	}
	candidates := slices.DeleteFunc(slices.Clone(d.byNoun[naming.Singular(strings.Join(words, "_"))]),
		func(r *resource) bool {
			outside := slices.ContainsFunc(r.scope, func(f scopeField) bool {
				return f.hidden && from.scopeAt(f.places[0]) == nil
			})
			return r == from || !r.isMade() || outside && !r.isHome() || d.isTenant(r)
		})
	if len(candidates) != 1 {
		return nil
	}
	return candidates[0]
}

// isTenant reports whether a resource is the caller's own account, under which much of the API lies.
func (d *drafter) isTenant(r *resource) bool {
	if len(r.scope) > 0 || !naming.Is(r.noun, "account org organization organisation tenant workspace subscription") {
		return false
	}
	below := 0
	for _, o := range d.operations {
		if len(o.parents) > 0 && o.parents[0].place == r.places[0]+"/{}" {
			below++
		}
	}
	return below*3 > len(d.operations)
}

// referenceTo names a record of another resource, which shares the parents that both have.
func (r *resource) referenceTo(other *resource, by string) sim.Reference {
	reference := sim.Reference{To: other.name}
	if by == other.IDField() {
		return reference
	}
	reference.By = by
	for _, theirs := range other.scope {
		for _, place := range theirs.places {
			if ours := r.scopeAt(place); ours != nil {
				put(&reference.With, ours.name, theirs.name)
			}
		}
	}
	return reference
}

// linkParents says which records a resource's parents are. One that its own place can't make needn't exist.
func (d *drafter) linkParents(r *resource) {
	for _, field := range r.scope {
		place := dropLast(field.places[0])
		above := d.byPlace[place]
		if above == nil || above == r {
			continue
		}
		by := above.IDField()
		i := slices.IndexFunc(above.operations, func(o *operation) bool { return o.place == place && o.key != "" })
		if i >= 0 {
			by = above.keyField(above.operations[i])
		} else if argument := r.argumentAt(field); argument != nil {
			by = cmp.Or(above.keyField(argument), by)
		}
		reference := r.referenceTo(above, by)
		madeThere := slices.ContainsFunc(above.operations, func(o *operation) bool {
			return (o.place == place || o.named) && (o.role == createRole || above.upserts(o))
		})
		if !madeThere || d.isTenant(above) {
			reference.Missing = sim.AllowMissing
		}
		if field.hidden {
			reference.OnDelete = sim.DeleteToo
		}
		put(&r.References, field.name, reference)
	}
}

// argumentAt returns an operation as if its key were the parent that a field holds.
func (r *resource) argumentAt(field scopeField) *operation {
	for _, o := range r.operations {
		for _, p := range o.parents {
			if p.place == field.places[0] {
				return &operation{Operation: o.Operation, input: o.input, key: p.argument}
			}
		}
	}
	return nil
}

// addCounts finds the numbers that count other records, such as comments_count and open_tickets.
func (d *drafter) addCounts(r *resource) {
	for _, field := range r.record.fields() {
		words := slices.DeleteFunc(naming.Words(field), func(word string) bool {
			return naming.Is(word, "count num total number of")
		})
		if r.record.field(field).kind() != "number" || len(words) == 0 || len(words) > 2 ||
			len(words) == 1 && words[0] == field && naming.Singular(field) == field {
			continue
		}
		for _, other := range d.byNoun[naming.Singular(words[len(words)-1])] {
			count := sim.Count{Of: other.name}
			for _, name := range slices.Sorted(maps.Keys(other.References)) {
				if other.References[name].To == r.name && other.isMade() {
					count.By = name
				}
			}
			if state := other.stateField(); len(words) == 2 && slices.Contains(other.states(), words[0]) {
				count.Where.Set(state, jv.NewString(words[0]))
			} else if len(words) == 2 {
				continue
			}
			if count.By != "" {
				put(&r.Counts, field, count)
			}
		}
	}
}
