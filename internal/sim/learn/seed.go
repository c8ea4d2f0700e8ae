package learn

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/sim/query"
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

// withFirstCount takes out of a count what had been done before the record was first seen.
func (l *learner) withFirstCount(name, id string, record jv.Value, field string, count sim.Count) jv.Value {
	t := l.tables[name]
	for _, episode := range slices.Sorted(maps.Keys(t.lives)) {
		for _, v := range keep(t.lives[episode].versions[id], func(v version) bool { return v.by != assumed }) {
			if n, ok := v.record.Get(field).Int(); ok {
				c := l.calls[v.at]
				return record.With(field, jv.NewInt(n-l.counted(c, c.at+1, count, v.record)+l.counted(c, 0, count, v.record)))
			}
		}
	}
	return record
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
		if key := theirs.key(c); c.id == "" && theirs == t && !l.wasSeen(c, t, key) && !l.isKnownWhole(name, c.scope(), c.at) {
			lost = append(lost, key)
		}
		if c.id != "" && theirs.start[c.id].IsNull() {
			continue
		}
		for _, field := range slices.Sorted(maps.Keys(l.Collections[name].References)) {
			reference := l.Collections[name].References[field]
			scope := object(field, over(theirs.key(c), c.before).Get(cmp.Or(reference.By, theirs.IDField())))
			if reference.To == c.tool.Delete && reference.OnDelete != "" && !reference.Embed && !l.isKnownWhole(name, scope, c.at) {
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

// scopes lists the parents that had records of a collection at the start, or may have had, each as such a record's fields.
func (l *learner) scopes(name string) (scopes []jv.Value) {
	c, t := l.Collections[name], l.tables[name]
	nearest := ""
	for _, field := range c.Hidden {
		if reference := c.References[field]; l.tables[reference.To] != nil && len(reference.With) >= len(c.References[nearest].With) {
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
				counted = l.withFirstCount(reference.To, id, parent, field, count).Get(field).Text() == strconv.Itoa(known)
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
			return filters || isExpansion(m.Key) || slices.ContainsFunc(slices.Concat(meant, c.tool.Ignore), func(name string) bool { return strings.HasPrefix(name+".", m.Key+".") })
		})
		if err != nil || conditions != nil || !understood {
			return false
		}
		known := len(keep(t.rows(c.episode, c.at+1), func(row query.Row) bool { return includesText(row.Record, c.scope()) }))
		if total := totalOf(c); total >= 0 {
			return total == known
		}
		start, end, _ := c.tool.Paging.Bounds(c.given, known+1)
		return !promisesMore(c) && (end-start > len(c.shown) && (len(c.shown) > 0 || start == 0) || c.tool.Paging.After != "")
	})) > 0
}

// promisesMore reports whether an answer points to a further page.
func promisesMore(c *call) (more bool) {
	at, _, _ := resultIn(c.tool.Reply.Value)
	walk(c.answer, "", func(path string, value jv.Value) bool {
		more = more || naming.Has(path, "more next") && value.Text() != "" && value.Text() != "false" && value.Text() != "0"
		return path != at
	})
	return more || strings.Contains(c.replyHeader().Get("Link"), `rel="next"`)
}

// isNumberedWhole reports whether a scope's first records have every number up to that of the first new one.
func (l *learner) isNumberedWhole(name string, scope jv.Value) bool {
	t, fields := l.tables[name], append(slices.Sorted(maps.Keys(l.Collections[name].Serials)), l.Collections[name].IDField())
	made := l.callsOf(func(c *call) bool { return c.tool.Create == name && includesText(c.after, scope) && !c.after.IsNull() })
	known := len(keep(t.order, func(id string) bool { return includesText(t.start[id], scope) }))
	return len(made) > 0 && slices.ContainsFunc(fields, func(field string) bool { return made[0].after.Get(field).Text() == strconv.Itoa(known+1) })
}

// Limits on the answers that are kept as they were recorded.
const maxAnswers, maxAnswerSize = 50, 64 << 10

// keepAnswers gives the reads that the simulator can't work out their recorded answers, for as long as those are known to hold.
func (l *learner) keepAnswers(loud []*call) {
	groups, order := map[string][]*call{}, []string(nil)
	for _, c := range keep(loud, func(c *call) bool { return c.tool != nil && isRead(c.tool) && !l.fixed[c.tool.Name] }) {
		key := c.Tool + c.Args.String()
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], c)
	}
	for _, key := range order {
		calls := groups[key]
		first, tool := calls[0], calls[0].tool
		same := keep(calls, func(c *call) bool { return c.status == first.status && jv.Equal(c.answer, first.answer) })
		answer := sim.Answer{Body: data(first.answer)}
		if len(same) == len(calls) {
			answer.Despite = l.harmless(calls)
		}
		if first.Args.Len() > 0 {
			answer.Args = data(first.Args)
		}
		if first.status != http.StatusOK || first.failed {
			answer.Status = sim.Status(max(first.status, map[bool]int{true: http.StatusBadRequest}[first.http == nil]))
		}
		earlier := l.callsOf(func(c *call) bool {
			return c.episode == first.episode && c.at < first.at && !c.failed && !isRead(c.tool)
		})
		// The answer must be that of the start, and so can't come after a write which may have caused it.
		aside := func(c *call) bool {
			name := c.tool.Collection()
			return slices.Contains(answer.Despite, name) && c.tool.Delete == "" && (c.tool.Create != "" || name != tool.Collection())
		}
		known := slices.ContainsFunc(tool.Answers, func(a sim.Answer) bool { return jv.Equal(a.Args.Value, answer.Args.Value) })
		if all(earlier, aside) && !known &&
			len(tool.Answers) < maxAnswers && len(first.answer.Bytes()) <= maxAnswerSize {
			tool.Answers = append(slices.Clip(tool.Answers), answer)
		}
	}
}

// harmless lists the collections that were made and changed between calls which all had one answer. A record
// that wasn't found stays so whatever happens to others.
func (l *learner) harmless(calls []*call) (collections []string) {
	first, last := calls[0], calls[len(calls)-1]
	for _, name := range l.collectionNames() {
		writes := l.callsOf(func(c *call) bool {
			references := l.Collections[c.tool.Collection()].References
			updates := slices.ContainsFunc(slices.Collect(maps.Keys(c.tool.Updates)), func(field string) bool { return references[field].To == name })
			return (c.tool.Collection() == name || updates) && c.tool.Writes() && !c.failed
		})
		between := keep(writes, func(c *call) bool { return c.at > first.at && c.at < last.at && c.episode == last.episode })
		tried := all(writes, func(c *call) bool {
			return c.tool.Delete != "" || slices.ContainsFunc(between, func(other *call) bool { return other.tool.Create == c.tool.Create })
		})
		parent := slices.ContainsFunc(slices.Collect(maps.Values(l.Collections[first.tool.Collection()].References)), func(r sim.Reference) bool { return r.To == name })
		if len(between) > 0 && tried || first.status == http.StatusNotFound && name != first.tool.Collection() && !parent && first.tool.Collection() != "" {
			collections = append(collections, name)
		}
	}
	return collections
}

// isRead goes by a tool's name where nothing else says.
func isRead(tool *sim.Tool) bool {
	words := naming.Words(tool.Name)
	return !tool.Writes() || tool.HTTP.Method == "" && tool.Collection() == "" && len(words) > 0 &&
		naming.Is(words[0], "get list search find read fetch lookup calculate describe")
}
