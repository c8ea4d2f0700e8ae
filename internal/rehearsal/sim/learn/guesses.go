package learn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// guessByName gives each argument that has no meaning yet the one that its name suggests.
func (s *lister) guessByName() {
	tool := &s.best
	tool.Filters = maps.Clone(tool.Filters)
	free := keep(s.arguments, func(argument string) bool {
		_, filters := tool.Filters[argument]
		return !filters &&
			!slices.Contains(append(tool.Paging.Arguments(), tool.Sorting.By, tool.Sorting.Direction), argument)
	})
	named, p := draft.PagingByName(keep(free, func(argument string) bool {
		return !slices.ContainsFunc(s.values(argument), isTime)
	})), &tool.Paging
	p.Limit, p.Offset, p.End = cmp.Or(p.Limit, named.Limit), cmp.Or(p.Offset, named.Offset), cmp.Or(p.End, named.End)
	p.Page, p.After = cmp.Or(p.Page, named.Page), cmp.Or(p.After, named.After)
	p.Size = cmp.Or(p.Size, s.statedSize())
	arguments := keep(free, func(argument string) bool {
		return !slices.Contains(p.Arguments(), argument)
	})
	for _, argument := range arguments {
		values := s.values(argument)
		words, operator := draft.OperatorByName(argument)
		switch {
		case all(values, func(v jv.Value) bool {
			_, ok := query.Direction(strings.Split(v.Text(), ",")[0])
			return ok
		}):
			tool.Sorting.Direction = argument
		case naming.Has(argument, "sort order ordering orderby"):
			if tool.Sorting.By = argument; !all(values, s.namesFields) {
				tool.Sorting.Values = map[string]string{}
			}
		case s.fieldNamed(naming.Words(argument)) != "":
			filter := query.Filter{Field: s.fieldNamed(naming.Words(argument))}
			meansAll := func(v jv.Value) bool { return naming.Is(v.Text(), "all any") || v.Text() == "*" }
			for _, value := range keep(values, meansAll) {
				filter = filter.WithCase(value.Text())
			}
			put(&tool.Filters, argument, filter)
		case operator != "" && s.fieldNamed(words) != "":
			put(&tool.Filters, argument, query.Filter{Field: s.fieldNamed(words) + " " + operator})
		}
	}
}

// statedSize is the size of a page that every answer to a call without a limit gives, or 0.
func (s *lister) statedSize() (size int) {
	unlimited := keep(s.listings, func(c listing) bool { return !c.given.Has(s.best.Paging.Limit) })
	walk(s.best.Reply.Value, "", func(path string, value jv.Value) bool {
		if value.Text() == "{paging.size}" {
			stated := distinct(each(unlimited, func(c listing) jv.Value { return query.Dig(c.answer, path) }), 2)
			n, _ := append(stated, jv.Value{})[0].Int()
			// One that equals the number of records may be just that.
			if len(stated) == 1 && all(unlimited, func(c listing) bool { return len(c.ids) <= int(n) }) &&
				slices.ContainsFunc(unlimited, func(c listing) bool { return len(c.ids) < int(n) }) {
				size = int(n)
			}
		}
		return true
	})
	return size
}

func (s *lister) namesFields(value jv.Value) bool {
	keys := query.ParseKeys(value.Text())
	return len(keys) > 0 && all(keys, func(key query.Key) bool { return slices.Contains(s.fields, key.Field) })
}

func (s *lister) fieldNamed(words []string) string {
	name := strings.Join(words, "")
	return naming.Among(s.fields, name, name+"at", name+"id", "is"+name,
		name+"name", naming.Plural(name)+"name", name+"title", name+"login")
}

// sortKeys lists the orders that a list may have, the likeliest first.
func (s *lister) sortKeys() (keys []string) {
	id := s.Collections[s.best.List].IDField()
	fields := keep(s.fields, func(field string) bool {
		return !strings.Contains(field, ".") && !naming.Has(field, "url uri")
	})
	rank := func(field string) int {
		return slices.Index([]bool{
			draft.IsBirth(field), field == id, naming.Is(field, "name title"), draft.IsTouched(field), true,
		}, true)
	}
	slices.SortStableFunc(fields, func(a, b string) int { return rank(a) - rank(b) })
	if _, numbered := whole(jv.NewString(append(slices.Concat(each(s.listings, func(c listing) []string {
		return c.ids
	})...), "")[0])); numbered {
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
	changes = append(changes, func(t *sim.Tool) {
		t.Paging.FromZero = !t.Paging.FromZero
	}, func(t *sim.Tool) { t.Paging.Size = 0 })
	lengths := append(each(s.listings, func(c listing) int { return len(c.ids) }), 10, 20, 25, 30, 50, 100)
	slices.Sort(lengths)
	ns := keep(slices.Compact(lengths), func(n int) bool {
		return n >= 10 && n%5 == 0 || s.isFullPage(n)
	})
	for _, n := range ns {
		changes = append(changes,
			func(t *sim.Tool) {
				t.Paging.Size = n
			}, func(t *sim.Tool) { t.Paging.SizeIfPaged = n }, func(t *sim.Tool) { t.Paging.Max = n })
	}
	return changes
}

// isFullPage reports whether no call without a limit got more than n records, and one says that there are more.
func (s *lister) isFullPage(n int) bool {
	unlimited := keep(s.listings, func(c listing) bool { return query.Dig(c.given, s.best.Paging.Limit).Text() == "" })
	return n > 0 && all(unlimited, func(c listing) bool {
		return len(c.ids) <= n
	}) && (s.best.Paging.After+s.best.Paging.Page != "" ||
		slices.ContainsFunc(unlimited, func(c listing) bool { return len(c.ids) == n && c.total > n }))
}

// choices lists the values of the fields that have few, each as the fields of a record.
func (s *lister) choices() (choices []jv.Member) {
	records := s.records(s.best.List)
	for _, field := range s.fields {
		values := distinct(each(records, func(record jv.Value) jv.Value {
			return query.Dig(record, field)
		}), maxChoices+1)
		if strings.Contains(field, ".") && !all(values, func(v jv.Value) bool { return v.Kind() == jv.Bool }) {
			continue // of an embedded record, only its flags
		}
		isChoice := len(values) > 1 && len(values) <= maxChoices &&
			(naming.Is(field, "state status type kind") || values[0].Kind() == jv.Bool)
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
		values := append([]string{""}, each(keep(s.choices(), func(m jv.Member) bool {
			return m.Key == filter.Field
		}), func(m jv.Member) string { return m.Value.Text() })...)
		for _, value := range append(values, slices.Sorted(maps.Keys(filter.Cases))...) {
			changes = append(changes, func(t *sim.Tool) {
				with := filter
				with.Default = value
				t.Filters[argument] = with
			})
		}
	}
	return changes
}
