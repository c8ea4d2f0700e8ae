package learn

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// listing is one recorded call of a list, with the records that there were under its parents.
type listing struct {
	*call
	rows []query.Row
	// ids are those in the answer, and answered their rows.
	ids      []string
	answered []query.Row
	// total is the number of all matches, or -1 if the answer doesn't say.
	total int
}

// lister tries guesses about one list on its calls.
type lister struct {
	*learner
	listings []listing
	// arguments are dotted names, and fields the paths to the records' plain values.
	arguments, fields []string
	best              sim.Tool
}

func (l *learner) newLister(tool *sim.Tool) *lister {
	s, t := &lister{learner: l, best: *tool}, l.tables[tool.List]
	calls := l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed })
	for _, c := range varied(calls, min(maxSamples, maxRowsTried/(1+len(t.rows(0, math.MaxInt))))) {
		rows := keep(t.rows(c.episode, c.at+1), func(row query.Row) bool { return includesText(row.Record, c.scope()) })
		ids := each(c.shown, func(record jv.Value) string { return record.Get(t.IDField()).Text() })
		byID := map[string]query.Row{}
		for _, row := range rows {
			byID[row.ID] = row
		}
		answered := each(ids, func(id string) query.Row { return byID[id] })
		s.listings = append(s.listings, listing{c, rows, ids, answered, totalOf(c)})
		walk(c.own(), "", func(path string, value jv.Value) bool {
			if value.Kind() != jv.Object && path != "" {
				add(&s.arguments, path)
			}
			return true
		})
	}
	records := l.records(tool.List)
	for _, field := range keep(keysOf(records), func(field string) bool { return !slices.Contains(t.Hidden, field) }) {
		objects := slices.Concat(each(records, func(record jv.Value) []jv.Value {
			return record.Get(field).AsList()
		})...)
		inner := keysOf(objects)
		keys := keep(inner, func(key string) bool {
			return len(inner) < maxChoices || naming.Is(key, "id name title login slug username")
		})
		for _, key := range keys {
			s.fields = append(s.fields, field+"."+key)
		}
		if inner == nil {
			s.fields = append(s.fields, field)
		}
	}
	return s
}

// varied picks about limit calls, evenly from each set of arguments that was sent, and at least a few of each.
func varied(calls []*call, limit int) (picked []*call) {
	const atLeast = 4
	groups := map[string][]*call{}
	for _, c := range calls {
		key := fmt.Sprint(slices.Sorted(slices.Values(naming.Keys(c.given))))
		groups[key] = append(groups[key], c)
	}
	for _, group := range groups {
		picked = append(picked, spread(group, max(limit*len(group)/len(calls), atLeast))...)
	}
	slices.SortFunc(picked, func(a, b *call) int { return a.at - b.at })
	return spread(picked, maxSamples)
}

func includesText(record, fields jv.Value) bool {
	return all(fields.Members(), func(m jv.Member) bool { return record.Get(m.Key).Text() == m.Value.Text() })
}

func totalOf(c *call) (total int) {
	total = -1
	for name := range c.replyHeader() {
		if n, err := strconv.Atoi(c.replyHeader().Get(name)); err == nil && draft.HeaderByName(name) == "{total}" {
			total = n
		}
	}
	walk(c.tool.Reply.Value, "", func(path string, value jv.Value) bool {
		if n, ok := query.Dig(c.answer, path).Int(); ok && value.Text() == "{total}" && n >= int64(len(c.shown)) {
			total = int(n)
		}
		return true
	})
	return total
}

// The grades of a guess on one call. Those between give a search its way where two guesses must both be right.
const (
	wrongGrade = iota
	sameCount
	sameRecords
	rightPage
	rightGrade = rightPage + 3
)

func (c listing) grade(tool *sim.Tool) int {
	conditions, err := tool.Conditions(c.given)
	order, misordered := tool.Order(c.given)
	if err != nil || misordered != nil {
		return wrongGrade
	}
	meets := func(row query.Row) bool { meets, _ := query.Meets(row, conditions); return meets }
	if !all(c.answered, meets) {
		return wrongGrade
	}
	rows := keep(c.rows, meets)
	start, end, _ := tool.Paging.Bounds(c.given, len(rows))
	if !slices.IsSortedFunc(c.answered, order.Compare) { // which spares sorting them all
		if end-start != len(c.ids) || c.total >= 0 && c.total != len(rows) {
			return wrongGrade
		}
		if len(rows) == len(c.ids) {
			return sameRecords
		}
		return sameCount
	}
	found := query.Of(rows, order)
	if cursor := query.Dig(c.given, tool.Paging.After).Text(); tool.Paging.After != "" && cursor != "" {
		at := slices.IndexFunc(c.rows, func(row query.Row) bool { return row.ID == cursor })
		if at < 0 {
			return wrongGrade
		}
		_, size, _ := tool.Paging.Bounds(without(c.given, tool.Paging.Page), found.Len())
		if start = found.Before(c.rows[at]); start < found.Len() && found.At(start).ID == cursor {
			start++
		}
		end = min(start+size, found.Len())
	}
	var ids []string
	for i := start; i < end; i++ {
		ids = append(ids, found.At(i).ID)
	}
	switch sameTotal := c.total < 0 || c.total == found.Len(); {
	case slices.Equal(ids, c.ids) && sameTotal:
		return rightGrade
	case slices.Equal(ids, c.ids):
		return rightPage
	case len(ids) == len(c.ids) && sameTotal && all(ids, func(id string) bool { return slices.Contains(c.ids, id) }):
		return sameRecords
	case len(ids) == len(c.ids) && sameTotal:
		return sameCount
	}
	return wrongGrade
}

func (s *lister) total(tool *sim.Tool, listings []listing) (score int) {
	for _, c := range listings {
		score += c.grade(tool)
	}
	return score
}

func (s *lister) right(listings []listing) bool {
	return s.total(&s.best, listings) == rightGrade*len(listings)
}

// try keeps a change to the best guess if it does better on the listings that it bears on.
func (s *lister) try(listings []listing, changes []func(*sim.Tool)) (improved bool) {
	from, score := s.best, s.total(&s.best, listings)
	for _, change := range changes {
		if score == rightGrade*len(listings) {
			break
		}
		guess := from
		guess.Filters, guess.Sorting.Values = maps.Clone(from.Filters), maps.Clone(from.Sorting.Values)
		change(&guess)
		reach := rightGrade * len(listings) // the most that it can still come to
		for i := 0; i < len(listings) && reach > score; i++ {
			reach -= rightGrade - listings[i].grade(&guess)
		}
		if reach > score {
			s.best, score, improved = guess, reach, true
		}
	}
	return improved
}

func (s *lister) with(argument string) []listing {
	return keep(s.listings, func(c listing) bool { return !query.Dig(c.given, argument).IsNull() })
}

func (s *lister) values(argument string) []jv.Value {
	return distinct(each(s.with(argument), func(c listing) jv.Value {
		return query.Dig(c.given, argument)
	}), maxSamples)
}

func (s *lister) withValue(argument string, value jv.Value) []listing {
	return keep(s.listings, func(c listing) bool { return jv.Equal(query.Dig(c.given, argument), value) })
}
