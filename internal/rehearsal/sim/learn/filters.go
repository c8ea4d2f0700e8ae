package learn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// standingFilters tries the filters that hold where no argument asks for them.
func (s *lister) standingFilters() (changes []func(*sim.Tool)) {
	for _, choice := range s.choices() {
		// Only this value is known to be taken, whether or not the argument is real.
		field, _, embedded := strings.Cut(choice.Key, ".")
		arguments := append(keep(s.arguments, func(a string) bool {
			return naming.Has(a, naming.Bare(strings.TrimPrefix(field, "is")))
		}), choice.Key)
		for _, argument := range arguments {
			if filter, taken := s.best.Filters[argument]; !taken || embedded && filter.Default == "" {
				filter.Default = cmp.Or(choice.Value.Text(), "none")
				changes = append(changes, func(t *sim.Tool) {
					put(&t.Filters, argument, filter.WithCase(filter.Default, choice))
				})
			}
		}
	}
	return changes
}

// meanings lists what an argument may be: nothing, a filter that the answers' records all pass, or part of the paging.
func (s *lister) meanings(argument string) (changes []func(*sim.Tool)) {
	values, known := s.values(argument), s.best.Filters[argument]
	as := func(change func(*sim.Tool)) {
		changes = append(changes, func(t *sim.Tool) { forget(t, argument); change(t) })
	}
	as(func(*sim.Tool) {})
	var fields []string
	for _, operator := range []string{"", " has_all", " contains", " starts_with", " >=", " >", " <=", " <", " !="} {
		related := keep(s.fields, func(field string) bool {
			return naming.Has(field, strings.Join(naming.Words(argument), " "))
		})
		if strings.ContainsAny(operator, "<>") && !all(values, isQuantity) {
			continue
		} else if operator == " contains" {
			related = append(related, s.searched()...)
		}
		for _, field := range slices.Concat(related, s.fields) {
			add(&fields, field+operator)
		}
	}
	for _, field := range fields {
		filter := query.Filter{Field: field, Default: known.Default, Cases: known.Cases}
		if slices.ContainsFunc(values, func(v jv.Value) bool { return strings.Contains(v.Text(), ",") }) {
			filter.Split = ","
		}
		if s.passesAnswers(argument, filter) {
			as(func(t *sim.Tool) { put(&t.Filters, argument, filter) })
		}
	}
	if all(values, func(v jv.Value) bool { _, ok := whole(v); return ok }) {
		as(func(t *sim.Tool) { t.Paging.Limit = cmp.Or(t.Paging.Limit, argument) })
		as(func(t *sim.Tool) { t.Paging.Page = cmp.Or(t.Paging.Page, argument) })
		as(func(t *sim.Tool) { t.Paging.Offset = cmp.Or(t.Paging.Offset, argument) })
	}
	as(func(t *sim.Tool) { t.Paging.After = cmp.Or(t.Paging.After, argument) })
	return changes
}

func isQuantity(value jv.Value) bool {
	_, isNumber := jv.NewNumber(value.Text())
	return isNumber || isTime(value)
}

// searched lists the groups of fields that a search may look in.
func (s *lister) searched() []string {
	prose := keep(s.fields, isProse)
	groups := []string{query.AnyField, strings.Join(prose, ",")}
	if slices.ContainsFunc(s.fields, func(field string) bool { return naming.Has(field, "url") }) {
		slices.Reverse(groups)
	}
	return keep(groups, func(group string) bool { return group != "" })
}

// narrowSearch keeps only the fields that the calls show a search to look in. The rest become its `maybe`.
func (s *lister) narrowSearch(argument string) {
	filter, listings := s.best.Filters[argument], s.with(argument)
	wide := cmp.Or(filter.Maybe, filter.Field)
	group, searches := strings.CutSuffix(wide, " contains")
	fields := strings.Split(group, ",")
	if group == query.AnyField {
		fields = s.fields
	}
	if !searches || len(fields) < 2 {
		return
	}
	in := func(fields []string) query.Filter {
		narrower := filter
		narrower.Field, narrower.Maybe = strings.Join(fields, ",")+" contains", wide
		return narrower
	}
	score, guess := s.total(&s.best, listings), s.best
	guess.Filters = maps.Clone(guess.Filters)
	fits := func(fields []string) bool {
		guess.Filters[argument] = in(fields)
		return len(fields) > 0 && s.total(&guess, listings) >= score
	}
	needed := keep(fields, func(field string) bool {
		return slices.ContainsFunc(listings, func(c listing) bool {
			conditions, _ := in([]string{field}).Conditions(query.Dig(c.given, argument))
			return !all(c.answered, func(row query.Row) bool {
				meets, _ := query.Meets(row, conditions)
				return !meets
			})
		})
	})
	for _, prose := range []bool{false, true} { // where either of two would do, prose is the likelier
		for _, field := range slices.Backward(keep(needed, func(field string) bool {
			return isProse(field) == prose
		})) {
			if rest := keep(needed, func(other string) bool { return other != field }); fits(rest) {
				needed = rest
			}
		}
	}
	if len(needed) < len(fields) && fits(needed) {
		s.best = guess
	}
}

func isProse(field string) bool {
	return naming.Is(field, "title name subject body description text content summary email")
}

// passesAnswers is a quick test of a filter: it lets through most answers' records, of which there are some.
func (s *lister) passesAnswers(argument string, filter query.Filter) bool {
	var passed, failed int
	for _, c := range s.with(argument) {
		conditions, _ := filter.Conditions(query.Dig(c.given, argument))
		if !all(c.shown, func(record jv.Value) bool {
			meets, _ := query.Meets(query.Row{Record: record}, conditions)
			return meets
		}) {
			failed++
		} else if len(c.shown) > 0 && conditions != nil {
			passed++
		}
	}
	return passed > 0 &&
		(failed == 0 || !strings.Contains(filter.Field, " ") && naming.Has(filter.Field, naming.Bare(argument)))
}

// cases lists what one value of an argument may mean.
func (s *lister) cases(argument string, value jv.Value) (changes []func(*sim.Tool)) {
	listings := s.withValue(argument, value)
	_, numeric := whole(value)
	if value.Text() == "" || numeric || slices.Contains(s.best.Paging.Arguments(), argument) {
		return nil
	}
	if sorting := s.best.Sorting; sorting.By == argument {
		if !slices.ContainsFunc(listings, func(c listing) bool { return len(c.ids) > 1 }) {
			return nil // any order would fit
		}
		keys := s.sortKeys()
		related := keep(keys, func(key string) bool {
			return strings.Contains(naming.Bare(value.Text()),
				naming.Words(key + " x")[0][:min(5, len(naming.Words(key + " x")[0]))])
		})
		for _, key := range append(related, keys...) {
			changes = append(changes, func(t *sim.Tool) {
				others := keep(s.values(argument), func(v jv.Value) bool {
					return sorting.Values == nil && s.namesFields(v)
				})
				for _, other := range others {
					put(&t.Sorting.Values, other.Text(), other.Text())
				}
				put(&t.Sorting.Values, value.Text(), key)
			})
		}
		return changes
	}
	filter, filters := s.best.Filters[argument]
	if strings.Contains(filter.Field, " ") || !filters && len(s.values(argument)) > maxChoices/2 {
		return nil
	}
	fieldss := append([][]jv.Member{nil}, each(s.choices(), func(m jv.Member) []jv.Member {
		return []jv.Member{m}
	})...)
	for _, fields := range fieldss {
		named := fields == nil && (filter.Default != "" || naming.Is(value.Text(), "all any") || value.Text() == "*")
		if named || fields != nil && slices.ContainsFunc(listings, func(c listing) bool {
			return len(c.ids) > 0
		}) && (len(listings) > 1 || naming.Has(argument+" "+value.Text(), naming.Bare(fields[0].Key))) {
			changes = append(changes, func(t *sim.Tool) {
				put(&t.Filters, argument, filter.WithCase(value.Text(), fields...))
			})
		}
	}
	return changes
}
