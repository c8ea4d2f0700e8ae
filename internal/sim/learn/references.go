package learn

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/sim/query"
)

// learnReferences finds the fields that name or embed other records.
func (l *learner) learnReferences() {
	for _, name := range l.collectionNames() {
		records := l.records(name)
		for _, field := range keysOf(records) {
			values := each(records, func(record jv.Value) jv.Value { return record.Get(field) })
			objects := keep(slices.Concat(each(values, items)...), func(item jv.Value) bool { return item.Kind() == jv.Object })
			known, has := l.Collections[name].References[field]
			switch {
			case has && known.To != "" && !known.Embed:
			case len(objects) > 0:
				l.learnEmbedded(name, field, objects)
			case !has && field != l.Collections[name].IDField():
				if other := l.collectionNamed(field); other != "" && naming.Has(field, "id ids sid uuid") {
					l.setReference(name, field, sim.Reference{To: other, Missing: sim.MissingTodo, OnDelete: sim.DeleteTodo})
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
	} else if theirs := keysOf(l.records(reference.To)); len(keep(theirs, func(f string) bool { return f[0] != '_' })) > len(fields) {
		reference.Fields = fields
	}
	other := l.Collections[reference.To]
	if by != other.IDField() {
		reference.By = by
	}
	for _, shared := range keep(other.Hidden, func(f string) bool { return slices.Contains(l.Collections[name].Hidden, f) && f != other.ID }) {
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
			keys = append(keys, naming.Among(naming.Keys(lists[0].Index(0)), "name", "title", "login"), l.Collections[reference.To].IDField())
		}
		for _, key := range keep(keys, func(key string) bool { return key != "" }) {
			order := query.Order{Keys: query.ParseKeys(key)}
			sorted := keep(lists, func(list jv.Value) bool {
				return slices.IsSortedFunc(list.Items(), func(a, b jv.Value) int { return order.Compare(query.Row{Record: a}, query.Row{Record: b}) })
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
	return slices.ContainsFunc(l.Collections[name].Hidden, func(field string) bool { return references[field].To == other })
}

// homeOf finds the collection whose records some objects are.
func (l *learner) homeOf(name, field string, objects []jv.Value) string {
	fields := keysOf(objects)
	for _, other := range append([]string{l.collectionNamed(field)}, l.collectionNames()...) {
		if other == "" || other == name || l.tables[other] == nil || !slices.Contains(fields, l.Collections[other].IDField()) {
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
		if named := other == l.collectionNamed(field); alike && (named || len(fields) > 3) || named && len(records) == 0 {
			return other
		}
	}
	return ""
}

// pickedBy finds the field by which writes' arguments name the objects that a field then holds.
func (l *learner) pickedBy(name, field string, fields []string) string {
	counts := map[string]int{}
	for _, c := range l.callsOf(func(c *call) bool { return !c.failed && c.tool.Writes() && c.tool.Collection() == name }) {
		held := items(c.after.Get(field))
		if _, part, _ := resultIn(c.tool.Reply.Value); part == field {
			held = c.answer.Items()
		}
		argument := naming.Among(naming.Keys(c.own()), field, field+"id", naming.Singular(field)+"ids", naming.Singular(field)+"id", c.tool.Body)
		for _, value := range items(c.own().Get(argument)) {
			for _, by := range keep(fields, func(by string) bool { return value.Text() != "" && holdsText(jv.NewArray(held...), by, value.Text()) }) {
				counts[by] += 1 + map[bool]int{true: 1}[naming.Is(by, "id login name")]
			}
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return slices.MaxFunc(fields, func(a, b string) int { return counts[a] - counts[b] })
}

// learnDeletes sees what became of the records that named one which was deleted.
func (l *learner) learnDeletes() {
	for _, name := range l.collectionNames() {
		for field, reference := range l.Collections[name].References {
			if reference.Embed || reference.OnDelete == sim.DeleteToo || reference.OnDelete == sim.Sweep || l.tables[reference.To] == nil {
				continue
			}
			if l.isNew(name) {
				reference.OnDelete = sim.DeleteTodo
			}
			for _, c := range l.callsOf(func(c *call) bool { return c.tool.Delete == reference.To && !c.failed && c.id != "" }) {
				for _, row := range l.naming(c, c.at, name, field, c.before) {
					if again := l.tables[name].version(row.ID, c.episode, math.MaxInt); again.at > c.at && !again.record.IsNull() && l.wasShownAgain(c, name, row) {
						reference.OnDelete = ""
					} else if reference.OnDelete == sim.DeleteTodo && l.wasMissed(c, name, row) {
						reference.OnDelete = sim.DeleteToo
					}
				}
			}
			if reference.OnDelete != "" && l.areOrphansSwept(name, field) {
				reference.OnDelete = sim.Sweep
			}
			l.setReference(name, field, reference)
		}
	}
}

// areOrphansSwept reports whether records that name none went with the next delete, whatever that was of.
func (l *learner) areOrphansSwept(name, field string) (swept bool) {
	for _, c := range spread(l.callsOf(func(c *call) bool { return c.tool.Delete != "" && !c.failed }), maxSamples) {
		for _, row := range l.orphans(c, name, field) {
			switch {
			case c.tool.Delete == name && c.id == row.ID, l.wasShownAgain(c, name, row):
				return false
			case l.wasMissed(c, name, row):
				swept = true
			}
		}
	}
	return swept
}

// wasShownAgain tells a record that stayed from a new one with its id.
func (l *learner) wasShownAgain(c *call, name string, row query.Row) bool {
	later := l.callsOf(func(other *call) bool {
		return other.at > c.at && other.episode == c.episode && other.tool.Collection() == name &&
			holdsText(jv.NewArray(other.shown...), l.Collections[name].IDField(), row.ID)
	})
	return len(later) > 0 && later[0].tool.Create == ""
}

// wasMissed reports whether a later call would have shown a record, had it stayed.
func (l *learner) wasMissed(c *call, name string, row query.Row) bool {
	return len(l.callsOf(func(other *call) bool {
		within := other.tool.List != "" && !other.failed && agrees(row.Record, other.scope()) && agrees(row.Record, other.own())
		return other.at > c.at && other.episode == c.episode && other.tool.Collection() == name && (within || other.failed && other.id == row.ID)
	})) > 0
}

// learnCounts finds the numbers that go up and down with the records that name theirs.
func (l *learner) learnCounts() {
	for _, name := range l.collectionNames() {
		records := l.records(name)
		for _, field := range keysOf(records) {
			if !all(records, func(r jv.Value) bool { return r.Get(field).Kind() == jv.Number || !r.Has(field) }) || field == l.Collections[name].IDField() {
				continue
			}
			candidates := l.countCandidates(name, field)
			i := slices.IndexFunc(candidates, func(count sim.Count) bool { return l.countFits(name, field, count) })
			l.change(name, func(c *sim.Collection) {
				if delete(c.Counts, field); i >= 0 {
					put(&c.Counts, field, candidates[i])
				}
			})
		}
	}
}

// countCandidates lists what a field may count, with what it is named for first.
func (l *learner) countCandidates(name, field string) (candidates []sim.Count) {
	for _, other := range l.collectionNames() {
		references := l.Collections[other].References
		for _, by := range keep(slices.Sorted(maps.Keys(references)), func(by string) bool { return references[by].To == name }) {
			candidates = append(candidates, sim.Count{Of: other, By: by})
			records := l.records(other)
			for _, state := range keysOf(records) {
				values := distinct(each(records, func(r jv.Value) jv.Value { return r.Get(state) }), maxChoices+1)
				for _, value := range values {
					if len(values) <= maxChoices && (value.Kind() == jv.Bool || naming.Is(state, "state status")) && len(values) > 1 {
						candidates = append(candidates, sim.Count{Of: other, By: by, Where: data(object(state, value))})
					}
				}
			}
		}
	}
	if known, has := l.Collections[name].Counts[field]; has {
		candidates = append([]sim.Count{known}, candidates...)
	}
	slices.SortStableFunc(candidates, func(a, b sim.Count) int { return namedFor(field, b) - namedFor(field, a) })
	return candidates
}

// maxChoices is the most values that a field has if it is one of a set.
const maxChoices = 8

// namedFor is 2 if a field's name says all of what is counted and no more, 1 if it names the records, or else 0.
func namedFor(field string, count sim.Count) int {
	words := keep(naming.Words(field), func(word string) bool { return !naming.Is(word, "count num total number of") })
	if len(words) == 0 || !naming.Has(count.Of, naming.Plural(words[len(words)-1])) || len(naming.Words(field)) == 1 && field != naming.Plural(field) {
		return 0
	}
	if where := count.Where.Members(); len(words) == 1 && where == nil || len(words) == 2 && where != nil && where[0].Value.Text() == words[0] {
		return 2
	}
	return 1
}

func (l *learner) counted(c *call, n int, count sim.Count, record jv.Value) int64 {
	return int64(len(keep(l.naming(c, n, count.Of, count.By, record), func(row query.Row) bool { return agrees(row.Record, count.Where.Value) })))
}

// countFits holds if the field always differs from the count by the same, which is 0 for a new record.
func (l *learner) countFits(name, field string, count sim.Count) bool {
	t, offsets := l.tables[name], map[string]int64{}
	var sights, misfits, moves int
	for _, c := range spread(l.callsOf(func(c *call) bool { return c.tool.Collection() == name && c.tool.Delete == "" }), maxSamples) {
		for _, record := range spread(c.shown, maxChoices) {
			value, ok := record.Get(field).Int()
			id := record.Get(t.IDField()).Text()
			live := l.counted(c, c.at+1, count, t.version(id, c.episode, c.at+1).record)
			if _, seen := offsets[id]; ok && !seen && !t.start[id].IsNull() {
				offsets[id] = value - live
			}
			if sights++; ok && (value-live != offsets[id] || offsets[id] < 0) {
				misfits++
			} else if start, _ := t.start[id].Get(field).Int(); ok && value != start {
				moves++
			}
		}
	}
	return misfits*10 <= min(sights, 3*moves) && (moves > 1 || namedFor(field, count) == 2 || moves > 0 && namedFor(field, count) > 0)
}
