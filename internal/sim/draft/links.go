package draft

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/sim/template"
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
	candidates := slices.DeleteFunc(slices.Clone(d.byNoun[naming.Singular(strings.Join(words, "_"))]), func(r *resource) bool {
		outside := slices.ContainsFunc(r.scope, func(f scopeField) bool { return f.hidden && from.scopeAt(f.places[0]) == nil })
		return r == from || !r.isMade() || outside || d.isTenant(r)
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
		if i := slices.IndexFunc(above.operations, func(o *operation) bool { return o.place == place && o.key != "" }); i >= 0 {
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
		words := slices.DeleteFunc(naming.Words(field), func(word string) bool { return naming.Is(word, "count num total number of") })
		if r.record.field(field).kind() != "number" || len(words) == 0 || len(words) > 2 || len(words) == 1 && words[0] == field && naming.Singular(field) == field {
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

// findRelations takes aside the operations on a list that a record shows, such as /tickets/{id}/tags,
// where its items have a home elsewhere or are plain values.
func (d *drafter) findRelations() {
	records, homes := map[string]shape{}, map[string][]string{}
	for _, o := range d.operations {
		if o.key != "" && o.role != actionRole && o.showsRecord() && (o.role == getRole || !records[o.place].known()) {
			records[o.place] = o.record
		} else if (o.role == listRole || o.role == createRole) && o.showsRecord() && !records[o.place].known() {
			records[o.place] = o.record
		}
		if o.role == createRole || o.role == listRole {
			homes[o.noun] = append(homes[o.noun], o.place)
		}
	}
	for _, o := range d.operations {
		whole := &operation{Operation: o.Operation}
		if o.HTTP.Method == "" {
			continue
		}
		whole.readPath()
		place := strings.TrimSuffix(whole.place, "/{}")
		above, onRecord := strings.CutSuffix(dropLast(place), "/{}")
		record, shown := records[above]
		if !onRecord || !shown {
			continue
		}
		field := naming.Among(record.fields(), naming.Plural(nounOf(place)))
		elsewhere := slices.ContainsFunc(homes[nounOf(place)], func(home string) bool { return !strings.HasPrefix(home, above+"/") })
		if list := record.field(field); field == "" || list.kind() != "array" || !elsewhere && !list.item().isScalar() {
			continue
		}
		if o.parents, o.item = whole.parents, ""; place != whole.place {
			o.item, o.parents = o.parents[len(o.parents)-1].argument, o.parents[:len(o.parents)-1]
		}
		o.takeKey()
		o.role, o.verb, d.relations[o] = "", []string{field}, nil
	}
}

// bindRelations has each such operation get or update the record that holds the list.
func (d *drafter) bindRelations() {
	for o := range d.relations {
		r, field := d.byPlace[o.place], o.verb[0]
		if r == nil || r.keyField(o) == "" || o.HTTP.Method == http.MethodGet && o.item != "" {
			delete(d.relations, o)
			continue
		}
		sent := naming.Among(o.arguments(r), field, naming.Singular(field)+"ids", naming.Singular(field), naming.Singular(field)+"id", o.Body)
		change := sim.Data{Value: jv.NewObject(jv.Field(field, jv.NewString("{args."+cmp.Or(o.item, sent)+"}")))}
		switch method := o.HTTP.Method; {
		case method == http.MethodGet:
			o.Get = r.name
		case method == http.MethodDelete && o.item == "" && sent == "":
			o.Update, o.Set.Value = r.name, jv.NewObject(jv.Field(field, jv.NewArray()))
		case o.item == "" && sent == "":
			delete(d.relations, o)
			continue
		case method == http.MethodDelete:
			o.Update, o.Remove = r.name, change
		case method == http.MethodPut && o.item == "":
			o.Update, o.Set = r.name, change
		default:
			o.Update, o.Add = r.name, change
		}
		d.relations[o] = r
		r.bindKey(o)
		switch at, lists := recordsIn(o.answer, naming.Singular(field)); {
		case o.answer.kind() == "array":
			o.Reply.Value = jv.NewString("{result." + field + "}")
		case o.showsRecord() && sameType(o.record, r.record), !o.answer.known():
			o.Reply.Value = r.reply(o)
		case lists:
			o.Reply.Value = r.envelope(o, o.answer, at, jv.NewString("{result."+field+"}"))
		default:
			o.Get, o.Update = "", ""
			delete(d.relations, o)
		}
	}
}

// guessRelation says what the list's items are, and leaves the operation's other arguments unmodelled.
func (d *drafter) guessRelation(r *resource, o *operation) {
	field, sent := o.verb[0], template.Mentioned(jv.NewArray(o.Set.Value, o.Add.Value, o.Remove.Value))
	for _, name := range o.arguments(r) {
		if slices.Contains(sent, "args."+name) {
			if _, ok := d.convert(r, o.argument(r, name), name, field); !ok && !r.References[field].Embed && !r.record.field(field).item().isScalar() {
				o.Update = ""
			}
		} else if o.Update != "" && name != o.key && o.Within[name] == "" {
			o.Unmodelled = append(o.Unmodelled, name)
		}
	}
}
