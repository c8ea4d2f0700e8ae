package learn

import (
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// maxRowsTried bounds the records, over all of a list's calls, that one guess is tried on.
const maxRowsTried = 4000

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
	s.best.Expand = tool.Expand
	s.arguments = keep(s.arguments, func(argument string) bool { return !slices.Contains(expanding, argument) })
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
		s.narrowSearch(argument)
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
	meant := filters ||
		slices.Contains(append(tool.Paging.Arguments(), tool.Sorting.By, tool.Sorting.Direction), argument)
	// A call that is wrong for another argument's sake says nothing of this one.
	telling := keep(listings, func(c listing) bool { return c.grade(tool) == rightGrade || s.soleSuspect(c, argument) })
	switch values := s.values(argument); {
	case !meant && s.right(listings) && (len(values) > 2 || naming.Has(argument, "page limit offset")) &&
		len(listings) > 2:
		add(&tool.Ignore, argument)
	case !meant:
		for _, value := range values {
			if same := s.withValue(argument, value); s.right(same) && len(same) > 2 && value.Text() != "" {
				put(&tool.Filters, argument, tool.Filters[argument].WithCase(value.Text()))
			}
		}
	case s.right(telling) && len(telling) > 0:
	case argument == tool.Paging.Page && s.needs(argument, tool.Paging.Limit),
		argument == tool.Paging.Limit && s.needs(argument, tool.Paging.Page):
	case filters || tool.Sorting.By == argument && tool.Sorting.Values != nil:
		wrong := keep(values, func(value jv.Value) bool {
			return !s.right(keep(s.withValue(argument, value), func(c listing) bool {
				return s.soleSuspect(c, argument)
			}))
		})
		for _, value := range wrong {
			if !filters {
				delete(tool.Sorting.Values, value.Text())
			}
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
	s.best.Covers.Value = s.best.Covers.With("dependentRequired",
		s.best.Covers.Get("dependentRequired").With(argument, texts([]string{other})))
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
		return other == argument || value.IsNull() || slices.ContainsFunc(same, func(c listing) bool {
			return c.grade(&s.best) == rightGrade
		})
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
	for _, name := range []*string{
		&p.Limit, &p.Offset, &p.End, &p.Page, &p.After, &p.Before, &tool.Sorting.By, &tool.Sorting.Direction,
	} {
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
		if filter.Field == "" || strings.ContainsAny(filter.Field, "<>") ||
			strings.HasSuffix(filter.Field, "contains") {
			continue
		}
		for _, word := range []string{"all", "any", "none", "*"} {
			if filter.Cases[word] == nil && !holds(values, jv.NewString(word)) {
				add(&filter.Unmodelled, word)
			}
		}
		if tool.Filters[argument] = filter; filter.Split == "" && !slices.ContainsFunc(values, func(v jv.Value) bool {
			return strings.Contains(v.Text(), ",")
		}) {
			tool.Covers.Value = withKeyword(tool.Covers.Value, argument, "pattern", jv.NewString("^[^,]+$"))
		}
	}
}

// usualPage is the fewest records that a service which pages is taken to give unasked.
const usualPage = 20
