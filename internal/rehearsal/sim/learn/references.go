package learn

import (
	"cmp"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// learnReferences finds the fields that name or embed other records.
func (l *learner) learnReferences() {
	for _, name := range l.collectionNames() {
		records := l.records(name)
		for _, field := range keysOf(records) {
			values := each(records, func(record jv.Value) jv.Value { return record.Get(field) })
			objects := keep(slices.Concat(each(values, jv.Value.AsList)...), func(item jv.Value) bool {
				return item.Kind() == jv.Object
			})
			known, has := l.Collections[name].References[field]
			switch {
			case has && known.To != "" && !known.Embed:
			case len(objects) > 0:
				l.learnEmbedded(name, field, objects)
			case !has && field != l.Collections[name].IDField():
				if other := l.collectionNamed(field); other != "" && naming.Has(field, "id ids sid uuid") {
					l.setReference(name, field,
						sim.Reference{To: other, Missing: sim.MissingTodo, OnDelete: sim.DeleteTodo})
				}
			}
		}
	}
}

func (l *learner) setReference(collection, field string, reference sim.Reference) {
	l.change(collection, func(c *sim.Collection) { put(&c.References, field, reference) })
}

// collectionNamed finds the collection that a name such as customer_id means.
func (l *learner) collectionNamed(field string) string {
	words := keep(naming.Words(field), func(word string) bool { return !naming.Is(word, "id ids sid uuid") })
	return naming.Among(l.collectionNames(), naming.Plural(strings.Join(words, "_")))
}

// learnEmbedded makes a reference of objects that are another collection's records, or that an argument picks.
func (l *learner) learnEmbedded(name, field string, objects []jv.Value) {
	fields := keysOf(objects)
	id := draft.IDAmong(fields, naming.Singular(field))
	reference := sim.Reference{To: l.homeOf(name, field, objects), Embed: true, Missing: sim.MissingTodo}
	by := l.pickedBy(name, field, fields)
	if list := naming.Plural(field); by == "" && list != field {
		by = l.pickedBy(name, list, fields) // as assignee is the first of assignees
	}
	varies := len(distinct(each(objects, func(o jv.Value) jv.Value { return o.Get(id) }), 2)) > 1
	if by == "" && (reference.To == "" || !varies || l.isParent(name, reference.To)) {
		return
	}
	if reference.To == "" {
		reference.To = naming.Identifier(naming.Plural(naming.Snake(field)))
		if _, made := l.embeddedOnly[reference.To]; l.hasCollection(reference.To) && !made {
			return
		}
		l.Collections[reference.To], l.embeddedOnly[reference.To] = sim.Collection{ID: cmp.Or(id, by)}, true
	} else if theirs := keysOf(l.records(reference.To)); len(keep(theirs, func(f string) bool {
		return f[0] != '_'
	})) > len(fields) {
		reference.Fields = fields
	}
	other := l.Collections[reference.To]
	if by != other.IDField() {
		reference.By = by
	}
	shareds := keep(other.Hidden, func(f string) bool {
		return slices.Contains(l.Collections[name].Hidden, f) && f != other.ID
	})
	for _, shared := range shareds {
		put(&reference.With, shared, shared)
	}
	l.setReference(name, field, reference)
}

// learnEmbeddedOrders sorts a list of embedded records as their own list is, or by name or id, if the answers do.
func (l *learner) learnEmbeddedOrders(name string) {
	for field, reference := range l.Collections[name].References {
		if !reference.Embed || l.tables[reference.To] == nil {
			continue
		}
		lists := each(l.records(name), func(record jv.Value) jv.Value { return record.Get(field) })
		for _, c := range l.callsOf(func(c *call) bool { return c.tool.Collection() == name && !c.failed }) {
			if _, part, _ := resultIn(c.tool.Reply.Value); part == field {
				lists = append(lists, c.answer)
			}
		}
		lists = distinct(keep(lists, func(list jv.Value) bool { return len(list.Items()) > 1 }), maxSamples)
		keys := each(l.toolsOf(reference.To), func(tool *sim.Tool) string { return tool.Sort })
		if len(lists) > 0 {
			keys = append(keys, naming.Among(naming.Keys(lists[0].Index(0)), "name", "title", "login"),
				l.Collections[reference.To].IDField())
		}
		for _, key := range keep(keys, func(key string) bool { return key != "" }) {
			order := query.Order{Keys: query.ParseKeys(key)}
			sorted := keep(lists, func(list jv.Value) bool {
				return slices.IsSortedFunc(list.Items(), func(a, b jv.Value) int {
					return order.Compare(query.Row{Record: a}, query.Row{Record: b})
				})
			})
			if len(sorted)*10 >= len(lists)*8 {
				reference.Sort = key
				l.setReference(name, field, reference)
				break
			}
		}
	}
}

func (l *learner) isParent(name, other string) bool {
	references := l.Collections[name].References
	return slices.ContainsFunc(l.Collections[name].Hidden, func(field string) bool {
		return references[field].To == other
	})
}

// homeOf finds the collection whose records some objects are.
func (l *learner) homeOf(name, field string, objects []jv.Value) string {
	fields := keysOf(objects)
	byName := cmp.Or(l.collectionNamed(field), l.collectionNamed(naming.Singular(name)+"_"+field))
	for _, other := range append([]string{byName}, l.collectionNames()...) {
		if other == "" || other == name || l.tables[other] == nil ||
			!slices.Contains(fields, l.Collections[other].IDField()) {
			continue
		}
		records := l.records(other)
		theirs := keysOf(records)
		alike := all(fields, func(f string) bool {
			kind := objects[0].Get(f).Kind()
			return slices.Contains(theirs, f) && slices.ContainsFunc(records, func(r jv.Value) bool {
				return r.Get(f).Kind() == kind || r.Get(f).IsNull() || kind == jv.Null
			})
		})
		named := other == byName
		if alike && (named || len(fields) > 3) || named && len(records) == 0 {
			return other
		}
	}
	return ""
}

// pickedBy finds the field by which writes' arguments name the objects that a field then holds.
func (l *learner) pickedBy(name, field string, fields []string) string {
	counts := map[string]int{}
	calls := l.callsOf(func(c *call) bool {
		return !c.failed && c.tool.Writes() && c.tool.Collection() == name
	})
	for _, c := range calls {
		held := c.after.Get(field).AsList()
		if _, part, _ := resultIn(c.tool.Reply.Value); part == field {
			held = c.answer.Items()
		}
		argument := naming.Among(naming.Keys(c.own()), field, field+"id",
			naming.Singular(field)+"ids", naming.Singular(field)+"id", c.tool.Body)
		for _, value := range c.own().Get(argument).AsList() {
			keys := keep(fields, func(by string) bool {
				return value.Text() != "" && holdsText(jv.NewArray(held...), by, value.Text())
			})
			for _, by := range keys {
				counts[by]++
				if naming.Is(by, "id login name") {
					counts[by]++
				}
			}
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return slices.MaxFunc(fields, func(a, b string) int { return counts[a] - counts[b] })
}
