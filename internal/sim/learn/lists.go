package learn

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/sim/query"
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

// maxRowsTried bounds the records, over all of a list's calls, that one guess is tried on.
const maxRowsTried = 4000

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
		objects := slices.Concat(each(records, func(record jv.Value) []jv.Value { return items(record.Get(field)) })...)
		inner := keysOf(objects)
		for _, key := range keep(inner, func(key string) bool {
			return len(inner) < maxChoices || naming.Is(key, "id name title login slug username")
		}) {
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
		return map[bool]int{true: sameRecords, false: sameCount}[len(rows) == len(c.ids)]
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
	return distinct(each(s.with(argument), func(c listing) jv.Value { return query.Dig(c.given, argument) }), maxSamples)
}

func (s *lister) withValue(argument string, value jv.Value) []listing {
	return keep(s.listings, func(c listing) bool { return jv.Equal(query.Dig(c.given, argument), value) })
}

// maxRounds bounds the passes over a list's guesses.
const maxRounds = 4

// learnList starts from what names suggest, improves one part at a time, and keeps the parts that the calls bear out.
func (l *learner) learnList(tool *sim.Tool) {
	s := l.newLister(tool)
	if len(s.listings) == 0 {
		l.giveUp(tool, "no recorded call of it succeeded")
		return
	}
	expanding := l.learnExpand(tool)
	s.best.Expand, s.arguments = tool.Expand, keep(s.arguments, func(argument string) bool { return !slices.Contains(expanding, argument) })
	s.best.Paging.KnownUpTo = 0
	s.guessByName()
	for round, improved := 0, true; improved && round < maxRounds && !s.right(s.listings); round++ {
		improved = s.try(s.listings, s.orders())
		improved = s.try(s.listings, s.sizes()) || improved
		improved = s.try(s.listings, s.defaults()) || improved
		for _, argument := range s.arguments {
			improved = s.try(s.with(argument), s.meanings(argument)) || improved
			for _, value := range s.values(argument) {
				improved = s.try(s.withValue(argument, value), s.cases(argument, value)) || improved
			}
		}
		improved = s.try(s.listings, s.standingFilters()) || improved
	}
	for _, argument := range s.arguments {
		s.judge(argument)
	}
	s.bound()
	*tool = s.best
}

// judge takes an argument's meaning away, or one value's, unless the calls bear it out.
func (s *lister) judge(argument string) {
	tool, listings := &s.best, s.with(argument)
	plain := s.best
	forget(&plain, argument)
	filter, filters := tool.Filters[argument]
	meant := filters || slices.Contains(append(tool.Paging.Arguments(), tool.Sorting.By, tool.Sorting.Direction), argument)
	// A call that is wrong for another argument's sake says nothing of this one.
	telling := keep(listings, func(c listing) bool { return c.grade(tool) == rightGrade || s.soleSuspect(c, argument) })
	switch values := s.values(argument); {
	case !meant && s.right(listings) && (len(values) > 2 || naming.Has(argument, "page limit offset")) && len(listings) > 2:
		add(&tool.Ignore, argument)
	case !meant:
		for _, value := range values {
			if same := s.withValue(argument, value); s.right(same) && len(same) > 2 && value.Text() != "" {
				put(&tool.Filters, argument, tool.Filters[argument].WithCase(value.Text()))
			}
		}
	case s.right(telling) && len(telling) > 0:
	case argument == tool.Paging.Page && s.needs(argument, tool.Paging.Limit), argument == tool.Paging.Limit && s.needs(argument, tool.Paging.Page):
	case filters || tool.Sorting.By == argument && tool.Sorting.Values != nil:
		wrong := keep(values, func(value jv.Value) bool {
			return !s.right(keep(s.withValue(argument, value), func(c listing) bool { return s.soleSuspect(c, argument) }))
		})
		for _, value := range wrong {
			delete(tool.Sorting.Values, map[bool]string{true: value.Text()}[!filters])
			filter.Unmodelled = append(slices.Clip(filter.Unmodelled), value.Text())
		}
		if filters {
			tool.Filters[argument] = filter
		}
		if len(wrong)*3 > len(values) && len(values) > 3 || len(wrong) == len(values) || filters && len(wrong) == 0 {
			*tool = plain
		}
	case s.total(tool, telling)*10 < rightGrade*len(telling)*9 || len(telling) == 0:
		*tool = plain
	}
}

// needs reports whether an argument's meaning is right when another is sent too. If so, it is loud without that.
func (s *lister) needs(argument, other string) bool {
	both := keep(s.with(argument), func(c listing) bool { return c.given.Has(other) })
	if len(both) == 0 || !s.right(both) {
		return false
	}
	s.best.Covers.Value = s.best.Covers.With("dependentRequired", s.best.Covers.Get("dependentRequired").With(argument, texts([]string{other})))
	return true
}

// soleSuspect reports whether each of a call's other arguments is right in some call.
func (s *lister) soleSuspect(c listing, argument string) bool {
	return all(s.arguments, func(other string) bool {
		value := query.Dig(c.given, other)
		same := s.withValue(other, value)
		if _, numeric := whole(value); numeric {
			same = s.with(other)
		}
		return other == argument || value.IsNull() || slices.ContainsFunc(same, func(c listing) bool { return c.grade(&s.best) == rightGrade })
	})
}

// forget takes away an argument's meaning. A filter's default stays in force.
func forget(tool *sim.Tool, argument string) {
	tool.Filters = maps.Clone(tool.Filters)
	if filter := tool.Filters[argument]; filter.Default != "" {
		conditions, _ := filter.Conditions(jv.Value{})
		var fields []jv.Member
		for _, c := range conditions {
			fields = append(fields, jv.Field(c.Fields[0], c.Value))
		}
		tool.Filters[argument] = query.Filter{Default: filter.Default}.WithCase(filter.Default, fields...)
	} else {
		delete(tool.Filters, argument)
	}
	p := &tool.Paging
	for _, name := range []*string{&p.Limit, &p.Offset, &p.End, &p.Page, &p.After, &p.Before, &tool.Sorting.By, &tool.Sorting.Direction} {
		if *name == argument {
			*name = ""
		}
	}
	if tool.Sorting.By == "" {
		tool.Sorting.Values = nil
	}
}

// bound makes loud what the calls left open: the size of a page, and forms of a filter's value that weren't tried.
func (s *lister) bound() {
	tool, longest, signs := &s.best, 0, false
	unpaged := keep(s.listings, func(c listing) bool {
		return all(tool.Paging.Arguments(), func(argument string) bool { return query.Dig(c.given, argument).IsNull() })
	})
	for _, c := range unpaged {
		longest, signs = max(longest, len(c.ids)), signs || c.total >= 0 || !tool.Reply.IsNull()
	}
	if !s.undescribed[tool.Name] {
		return
	}
	if tool.Paging.Size == 0 && (signs && tool.Paging.Arguments() != nil || len(unpaged) == 0) {
		tool.Paging.KnownUpTo = max(longest+(10-longest%10)%10, usualPage)
	}
	if p := tool.Paging; p.Page != "" && p.Size+p.SizeIfPaged == 0 && p.Limit != "" && !strings.Contains(p.Page, ".") &&
		all(s.with(p.Page), func(c listing) bool { return c.given.Has(p.Limit) }) {
		s.needs(p.Page, p.Limit)
	}
	for _, argument := range slices.Sorted(maps.Keys(tool.Filters)) {
		filter, values := tool.Filters[argument], s.values(argument)
		if filter.Field == "" || strings.ContainsAny(filter.Field, "<>") || strings.HasSuffix(filter.Field, "contains") {
			continue
		}
		for _, word := range []string{"all", "any", "none", "*"} {
			if filter.Cases[word] == nil && !holds(values, jv.NewString(word)) {
				add(&filter.Unmodelled, word)
			}
		}
		if tool.Filters[argument] = filter; filter.Split == "" && !slices.ContainsFunc(values, func(v jv.Value) bool { return strings.Contains(v.Text(), ",") }) {
			tool.Covers.Value = withKeyword(tool.Covers.Value, argument, "pattern", jv.NewString("^[^,]+$"))
		}
	}
}

// usualPage is the fewest records that a service which pages is taken to give unasked.
const usualPage = 20
