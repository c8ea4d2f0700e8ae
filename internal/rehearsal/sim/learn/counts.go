package learn

import (
	"maps"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// learnCounts finds the numbers that go up and down with the records that name theirs.
func (l *learner) learnCounts() {
	for _, name := range l.collectionNames() {
		records := l.records(name)
		for _, field := range keysOf(records) {
			if !all(records, func(r jv.Value) bool {
				return r.Get(field).Kind() == jv.Number || !r.Has(field)
			}) || field == l.Collections[name].IDField() {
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
		keys := keep(slices.Sorted(maps.Keys(references)), func(by string) bool {
			return references[by].To == name
		})
		for _, by := range keys {
			candidates = append(candidates, sim.Count{Of: other, By: by})
			records := l.records(other)
			for _, state := range keysOf(records) {
				values := distinct(each(records, func(r jv.Value) jv.Value { return r.Get(state) }), maxChoices+1)
				for _, value := range values {
					if len(values) <= maxChoices &&
						(value.Kind() == jv.Bool || naming.Is(state, "state status")) && len(values) > 1 {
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
	if len(words) == 0 || !naming.Has(count.Of, naming.Plural(words[len(words)-1])) ||
		len(naming.Words(field)) == 1 && field != naming.Plural(field) {
		return 0
	}
	where := count.Where.Members()
	if len(words) == 1 && where == nil || len(words) == 2 && where != nil && where[0].Value.Text() == words[0] {
		return 2
	}
	return 1
}

func (l *learner) counted(c *call, n int, count sim.Count, record jv.Value) int64 {
	return int64(len(keep(l.naming(c, n, count.Of, count.By, record), func(row query.Row) bool {
		return agrees(row.Record, count.Where.Value)
	})))
}

// countFits holds if the field always differs from the count by the same, which is 0 for a new record.
func (l *learner) countFits(name, field string, count sim.Count) bool {
	t, offsets := l.tables[name], map[string]int64{}
	var sights, misfits, moves int
	calls := spread(l.callsOf(func(c *call) bool {
		return c.tool.Collection() == name && c.tool.Delete == ""
	}), maxSamples)
	for _, c := range calls {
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
	return misfits*10 <= min(sights, 3*moves) &&
		(moves > 1 || namedFor(field, count) == 2 || moves > 0 && namedFor(field, count) > 0)
}

// withFirstCount takes out of a count what had been done before the record was first seen.
func (l *learner) withFirstCount(name, id string, record jv.Value, field string, count sim.Count) jv.Value {
	t := l.tables[name]
	for _, episode := range slices.Sorted(maps.Keys(t.lives)) {
		for _, v := range keep(t.lives[episode].versions[id], func(v version) bool { return v.by != assumed }) {
			if n, ok := v.record.Get(field).Int(); ok {
				c := l.calls[v.at]
				return record.With(field,
					jv.NewInt(n-l.counted(c, c.at+1, count, v.record)+l.counted(c, 0, count, v.record)))
			}
		}
	}
	return record
}
