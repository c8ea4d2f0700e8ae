package learn

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// seeds returns the records that were there when the recording began, as a simulator keeps them.
func (l *learner) seeds() sim.Seeds {
	seeds := sim.Seeds{}
	for name, t := range l.tables {
		seeds[name] = nil
		for _, id := range keep(t.order, func(id string) bool { return t.unsure[id].IsNull() }) {
			record := l.stored(name, t.start[id])
			for field, count := range l.Collections[name].Counts {
				record = l.withFirstCount(name, id, record, field, count)
			}
			for _, field := range naming.Keys(record) {
				if l.restless[[2]string{name, field}] {
					record.Delete(field)
				}
			}
			seeds[name] = append(seeds[name], jv.Field(id, record))
		}
	}
	return seeds
}

// markUnseen says which records production may have had that the recording never showed.
func (l *learner) markUnseen() {
	for _, name := range l.collectionNames() {
		t := l.tables[name]
		if len(l.callsOf(func(c *call) bool { return c.tool.Collection() == name })) == 0 && !l.embeddedOnly[name] {
			continue
		}
		var unseen []sim.Data
		for _, id := range slices.Sorted(maps.Keys(t.unsure)) {
			unseen = append(unseen, data(t.unsure[id]))
		}
		for _, scope := range l.scopes(name) {
			if !l.isKnownWhole(name, scope, len(l.calls)) && (scope.Len() > 0 || len(t.order) > 0) {
				unseen = append(unseen, data(scope))
			}
		}
		unseen = append(unseen, each(distinct(l.lostUnseen(name), maxSamples+1), data)...)
		if len(unseen) > maxSamples {
			unseen = []sim.Data{data(jv.NewObject())}
		}
		l.change(name, func(c *sim.Collection) {
			if c.NeedsSeed = false; l.base == nil || len(l.baseSeeds[name]) == 0 || len(unseen) == 0 {
				c.Unseen = unseen
			}
		})
	}
}

// lostUnseen lists what a delete may have taken from a collection before any answer had shown it.
func (l *learner) lostUnseen(name string) (lost []jv.Value) {
	t := l.tables[name]
	for _, c := range l.callsOf(func(c *call) bool { return c.tool.Delete != "" && !c.failed }) {
		theirs := l.tables[c.tool.Delete]
		key := theirs.key(c)
		if c.id == "" && theirs == t && !l.wasSeen(c, t, key) && !l.isKnownWhole(name, c.scope(), c.at) {
			lost = append(lost, key)
		}
		if c.id != "" && theirs.start[c.id].IsNull() {
			continue
		}
		for _, field := range slices.Sorted(maps.Keys(l.Collections[name].References)) {
			reference := l.Collections[name].References[field]
			scope := object(field, over(theirs.key(c), c.before).Get(cmp.Or(reference.By, theirs.IDField())))
			if reference.To == c.tool.Delete && reference.OnDelete != "" &&
				!reference.Embed && !l.isKnownWhole(name, scope, c.at) {
				lost = append(lost, scope)
			}
		}
	}
	return lost
}

// wasSeen reports whether an answer showed a record before a call, even if it has gone since.
func (l *learner) wasSeen(c *call, t *table, key jv.Value) bool {
	return slices.ContainsFunc(l.calls[:c.at], func(earlier *call) bool {
		return earlier.tool != nil && l.tables[earlier.tool.Collection()] == t &&
			slices.ContainsFunc(earlier.shown, func(record jv.Value) bool { return agrees(record, key) })
	})
}

// isKnownWhole reports whether the calls before the nth leave no room for more records in a scope.
func (l *learner) isKnownWhole(name string, scope jv.Value, n int) bool {
	return l.isListedWhole(name, scope, n) || l.isNumberedWhole(name, scope)
}

// scopes lists the parents that had records of a collection at the start, or may have had, each as such a record's
// fields.
func (l *learner) scopes(name string) (scopes []jv.Value) {
	c, t := l.Collections[name], l.tables[name]
	nearest := ""
	for _, field := range c.Hidden {
		if reference := c.References[field]; l.tables[reference.To] != nil &&
			len(reference.With) >= len(c.References[nearest].With) {
			nearest = field
		}
	}
	if nearest == "" {
		return []jv.Value{jv.NewObject()}
	}
	reference := c.References[nearest]
	above := l.tables[reference.To]
	for _, id := range above.order {
		parent := above.start[id]
		scope := object(nearest, parent.Get(cmp.Or(reference.By, above.IDField())))
		for _, ours := range slices.Sorted(maps.Keys(reference.With)) {
			scope.Set(ours, parent.Get(reference.With[ours]))
		}
		known := len(keep(t.order, func(id string) bool { return includesText(t.start[id], scope) }))
		counted := false
		for field, count := range l.Collections[reference.To].Counts {
			if count.Of == name && count.Where.IsNull() {
				counted = l.withFirstCount(reference.To, id,
					parent, field, count).Get(field).Text() == strconv.Itoa(known)
			}
		}
		if !counted {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// isListedWhole reports whether some call asked for all of a scope's records, and reached their end.
func (l *learner) isListedWhole(name string, scope jv.Value, n int) bool {
	t := l.tables[name]
	return len(l.callsOf(func(c *call) bool {
		if c.at >= n || c.tool.List != name || c.failed || !includesText(scope, c.scope()) {
			return false
		}
		conditions, err := c.tool.Conditions(c.given)
		meant := append(c.tool.Paging.Arguments(), c.tool.Sorting.By, c.tool.Sorting.Direction)
		understood := all(c.own().Members(), func(m jv.Member) bool {
			_, filters := c.tool.Filters[m.Key]
			return filters || isExpansion(m.Key) || slices.ContainsFunc(slices.Concat(meant, c.tool.Ignore),
				func(name string) bool { return strings.HasPrefix(name+".", m.Key+".") })
		})
		if err != nil || conditions != nil || !understood {
			return false
		}
		known := len(keep(t.rows(c.episode, c.at+1), func(row query.Row) bool {
			return includesText(row.Record, c.scope())
		}))
		if total := totalOf(c); total >= 0 {
			return total == known
		}
		start, end, _ := c.tool.Paging.Bounds(c.given, known+1)
		return !promisesMore(c) &&
			(end-start > len(c.shown) && (len(c.shown) > 0 || start == 0) || c.tool.Paging.After != "")
	})) > 0
}

// promisesMore reports whether an answer points to a further page.
func promisesMore(c *call) (more bool) {
	at, _, _ := resultIn(c.tool.Reply.Value)
	walk(c.answer, "", func(path string, value jv.Value) bool {
		more = more || naming.Has(path, "more next") &&
			value.Text() != "" && value.Text() != "false" && value.Text() != "0"
		return path != at
	})
	return more || strings.Contains(c.replyHeader().Get("Link"), `rel="next"`)
}

// isNumberedWhole reports whether a scope's first records have every number up to that of the first new one.
func (l *learner) isNumberedWhole(name string, scope jv.Value) bool {
	t := l.tables[name]
	fields := append(slices.Sorted(maps.Keys(l.Collections[name].Serials)), l.Collections[name].IDField())
	made := l.callsOf(func(c *call) bool {
		return c.tool.Create == name && includesText(c.after, scope) && !c.after.IsNull()
	})
	known := len(keep(t.order, func(id string) bool { return includesText(t.start[id], scope) }))
	return len(made) > 0 && slices.ContainsFunc(fields, func(field string) bool {
		return made[0].after.Get(field).Text() == strconv.Itoa(known+1)
	})
}
