package learn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/sim/query"
)

// guessByName gives each argument that has no meaning yet the one that its name suggests.
func (s *lister) guessByName() {
	tool := &s.best
	tool.Filters = maps.Clone(tool.Filters)
	free := keep(s.arguments, func(argument string) bool {
		_, filters := tool.Filters[argument]
		return !filters && !slices.Contains(append(tool.Paging.Arguments(), tool.Sorting.By, tool.Sorting.Direction), argument)
	})
	named, p := draft.PagingByName(keep(free, func(argument string) bool { return !slices.ContainsFunc(s.values(argument), isTime) })), &tool.Paging
	p.Limit, p.Offset, p.End = cmp.Or(p.Limit, named.Limit), cmp.Or(p.Offset, named.Offset), cmp.Or(p.End, named.End)
	p.Page, p.After = cmp.Or(p.Page, named.Page), cmp.Or(p.After, named.After)
	for _, argument := range keep(free, func(argument string) bool { return !slices.Contains(p.Arguments(), argument) }) {
		values := s.values(argument)
		words, operator := draft.OperatorByName(argument)
		switch {
		case all(values, func(v jv.Value) bool { _, ok := query.Direction(strings.Split(v.Text(), ",")[0]); return ok }):
			tool.Sorting.Direction = argument
		case naming.Has(argument, "sort order ordering orderby"):
			if tool.Sorting.By = argument; !all(values, s.namesFields) {
				tool.Sorting.Values = map[string]string{}
			}
		case s.fieldNamed(naming.Words(argument)) != "":
			filter := query.Filter{Field: s.fieldNamed(naming.Words(argument))}
			for _, value := range keep(values, func(v jv.Value) bool { return naming.Is(v.Text(), "all any") }) {
				filter = filter.WithCase(value.Text())
			}
			put(&tool.Filters, argument, filter)
		case operator != "" && s.fieldNamed(words) != "":
			put(&tool.Filters, argument, query.Filter{Field: s.fieldNamed(words) + " " + operator})
		}
	}
}

func (s *lister) namesFields(value jv.Value) bool {
	keys := query.ParseKeys(value.Text())
	return len(keys) > 0 && all(keys, func(key query.Key) bool { return slices.Contains(s.fields, key.Field) })
}

func (s *lister) fieldNamed(words []string) string {
	name := strings.Join(words, "")
	return naming.Among(s.fields, name, name+"at", name+"id", "is"+name, name+"name", naming.Plural(name)+"name", name+"title", name+"login")
}

// sortKeys lists the orders that a list may have, the likeliest first.
func (s *lister) sortKeys() (keys []string) {
	id := s.Collections[s.best.List].IDField()
	fields := keep(s.fields, func(field string) bool { return !strings.Contains(field, ".") && !naming.Has(field, "url uri") })
	rank := func(field string) int {
		return slices.Index([]bool{draft.IsBirth(field), field == id, naming.Is(field, "name title"), draft.IsTouched(field), true}, true)
	}
	slices.SortStableFunc(fields, func(a, b string) int { return rank(a) - rank(b) })
	if _, numbered := whole(jv.NewString(append(slices.Concat(each(s.listings, func(c listing) []string { return c.ids })...), "")[0])); numbered {
		fields = append([]string{id}, fields...)
	}
	for _, field := range fields {
		keys = append(keys, field, "-"+field)
	}
	return keys
}

func (s *lister) orders() (changes []func(*sim.Tool)) {
	for _, key := range append([]string{""}, s.sortKeys()...) {
		for _, newest := range []bool{false, true} {
			changes = append(changes, func(t *sim.Tool) { t.Sort, t.NewestFirst = key, newest })
		}
	}
	return changes
}

func (s *lister) sizes() (changes []func(*sim.Tool)) {
	changes = append(changes, func(t *sim.Tool) { t.Paging.FromZero = !t.Paging.FromZero }, func(t *sim.Tool) { t.Paging.Size = 0 })
	lengths := append(each(s.listings, func(c listing) int { return len(c.ids) }), 10, 20, 25, 30, 50, 100)
	slices.Sort(lengths)
	for _, n := range keep(slices.Compact(lengths), func(n int) bool { return n >= 10 && n%5 == 0 || s.isFullPage(n) }) {
		changes = append(changes,
			func(t *sim.Tool) { t.Paging.Size = n }, func(t *sim.Tool) { t.Paging.SizeIfPaged = n }, func(t *sim.Tool) { t.Paging.Max = n })
	}
	return changes
}

// isFullPage reports whether no call without a limit got more than n records, and one says that there are more.
func (s *lister) isFullPage(n int) bool {
	unlimited := keep(s.listings, func(c listing) bool { return query.Dig(c.given, s.best.Paging.Limit).Text() == "" })
	return n > 0 && all(unlimited, func(c listing) bool { return len(c.ids) <= n }) && (s.best.Paging.After+s.best.Paging.Page != "" ||
		slices.ContainsFunc(unlimited, func(c listing) bool { return len(c.ids) == n && c.total > n }))
}

// choices lists the values of the fields that have few, each as the fields of a record.
func (s *lister) choices() (choices []jv.Member) {
	records := s.records(s.best.List)
	for _, field := range keep(s.fields, func(field string) bool { return !strings.Contains(field, ".") }) {
		values := distinct(each(records, func(record jv.Value) jv.Value { return record.Get(field) }), maxChoices+1)
		isChoice := len(values) > 1 && len(values) <= maxChoices && (naming.Is(field, "state status type kind") || values[0].Kind() == jv.Bool)
		for _, value := range values {
			if isChoice || value.IsNull() && len(values) > 1 {
				choices = append(choices, jv.Field(field, value))
			}
		}
	}
	slices.SortStableFunc(choices, func(a, b jv.Member) int {
		return jv.Compare(jv.NewBool(a.Value.IsNull()), jv.NewBool(b.Value.IsNull()))
	})
	return choices
}

// defaults tries, for each filter that isn't sent, no value and each that its field has.
func (s *lister) defaults() (changes []func(*sim.Tool)) {
	for _, argument := range slices.Sorted(maps.Keys(s.best.Filters)) {
		filter := s.best.Filters[argument]
		if !slices.Contains(s.arguments, argument) && s.undescribed[s.best.Name] {
			changes = append(changes, func(t *sim.Tool) { delete(t.Filters, argument) })
		}
		for _, choice := range append([]jv.Member{{}}, keep(s.choices(), func(m jv.Member) bool { return m.Key == filter.Field })...) {
			changes = append(changes, func(t *sim.Tool) {
				with := filter
				with.Default = choice.Value.Text()
				t.Filters[argument] = with
			})
		}
	}
	return changes
}

// standingFilters tries the filters that hold where no argument asks for them.
func (s *lister) standingFilters() (changes []func(*sim.Tool)) {
	for _, choice := range s.choices() {
		// Only this value is known to be taken, whether or not the argument is real.
		for _, argument := range append(keep(s.arguments, func(a string) bool { return naming.Has(a, naming.Bare(strings.TrimPrefix(choice.Key, "is"))) }), choice.Key) {
			if _, taken := s.best.Filters[argument]; !taken {
				word := cmp.Or(choice.Value.Text(), "none")
				changes = append(changes, func(t *sim.Tool) { put(&t.Filters, argument, query.Filter{Default: word}.WithCase(word, choice)) })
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
		related := keep(s.fields, func(field string) bool { return naming.Has(field, strings.Join(naming.Words(argument), " ")) })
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
	prose := keep(s.fields, func(field string) bool {
		return naming.Is(field, "title name subject body description text content summary email")
	})
	groups := []string{query.AnyField, strings.Join(prose, ",")}
	if slices.ContainsFunc(s.fields, func(field string) bool { return naming.Has(field, "url") }) {
		slices.Reverse(groups)
	}
	return keep(groups, func(group string) bool { return group != "" })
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
	return passed > 0 && (failed == 0 || !strings.Contains(filter.Field, " ") && naming.Has(filter.Field, naming.Bare(argument)))
}

// cases lists what one value of an argument may mean.
func (s *lister) cases(argument string, value jv.Value) (changes []func(*sim.Tool)) {
	listings := s.withValue(argument, value)
	if _, numeric := whole(value); value.Text() == "" || numeric || slices.Contains(s.best.Paging.Arguments(), argument) {
		return nil
	}
	if sorting := s.best.Sorting; sorting.By == argument {
		if !slices.ContainsFunc(listings, func(c listing) bool { return len(c.ids) > 1 }) {
			return nil // any order would fit
		}
		keys := s.sortKeys()
		related := keep(keys, func(key string) bool {
			return strings.Contains(naming.Bare(value.Text()), naming.Words(key + " x")[0][:min(5, len(naming.Words(key + " x")[0]))])
		})
		for _, key := range append(related, keys...) {
			changes = append(changes, func(t *sim.Tool) {
				for _, other := range keep(s.values(argument), func(v jv.Value) bool { return sorting.Values == nil && s.namesFields(v) }) {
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
	for _, fields := range append([][]jv.Member{nil}, each(s.choices(), func(m jv.Member) []jv.Member { return []jv.Member{m} })...) {
		named := fields == nil && (filter.Default != "" || naming.Is(value.Text(), "all any") || value.Text() == "*")
		if named || fields != nil && slices.ContainsFunc(listings, func(c listing) bool { return len(c.ids) > 0 }) && (len(listings) > 1 || naming.Has(argument+" "+value.Text(), naming.Bare(fields[0].Key))) {
			changes = append(changes, func(t *sim.Tool) { put(&t.Filters, argument, filter.WithCase(value.Text(), fields...)) })
		}
	}
	return changes
}

// learnExpand finds the arguments whose values name a field that answers then have, and returns them.
func (l *learner) learnExpand(tool *sim.Tool) (arguments []string) {
	collection := tool.Collection()
	for _, c := range l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed }) {
		for _, member := range keep(c.own().Members(), func(m jv.Member) bool { return isExpansion(m.Key) }) {
			for _, asked := range expansions(member.Value) {
				source := l.expansionSource(collection, asked[strings.LastIndexByte(asked, '.')+1:])
				if values := tool.Expand[member.Key]; source != "" {
					put(&values, asked, source)
					put(&tool.Expand, member.Key, values)
					add(&arguments, member.Key)
				}
			}
		}
	}
	return arguments
}

func isExpansion(argument string) bool {
	return naming.Is(argument, "expand embed include populate with")
}

func expansions(value jv.Value) []string {
	return strings.Split(strings.Join(each(items(value), jv.Value.Text), ","), ",")
}

// expansionSource finds the reference that a word follows, from a collection or back to it.
func (l *learner) expansionSource(collection, word string) string {
	if field := naming.Among(slices.Sorted(maps.Keys(l.Collections[collection].References)), word, word+"id"); field != "" {
		return field
	}
	references := l.Collections[word].References
	for _, field := range slices.Sorted(maps.Keys(references)) {
		if references[field].To == collection {
			return word + "." + field
		}
	}
	return ""
}
