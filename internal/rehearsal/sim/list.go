package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// Sorting names the arguments that choose a list's order.
type Sorting struct {
	// By names fields as `sort` does or, with Values, is one of those.
	By     string            `json:"by,omitempty"`
	Values map[string]string `json:"values,omitempty"`
	// Direction is asc or desc, for the first field.
	Direction string `json:"direction,omitempty"`
}

func (in *invocation) list(collection string) (jv.Value, error) {
	scope, err := in.scope(collection)
	if err != nil {
		return jv.Value{}, err
	}
	conditions, err := in.tool.Conditions(in.given)
	conditions = append(in.state.sim.inScope(collection, scope), conditions...)
	order, misordered := in.tool.Order(in.given)
	if err = cmp.Or(err, misordered, in.checkSeen(collection, conditions)); err != nil {
		return jv.Value{}, err
	}
	found, derived, err := in.selectRows(collection, conditions, order)
	if err == nil {
		err = in.checkDoubts(collection, scope, found.Len())
	}
	if err != nil {
		return jv.Value{}, err
	}
	if by := in.tool.Sorting; by.Values == nil && found.Len() > 0 && !in.argument(by.By).IsNull() {
		for _, key := range order.Keys {
			if !in.hasField(collection, found, key.Field) {
				return jv.Value{}, unmodelled("no record has %q to sort by; add it to the `values` of `sorting`",
					key.Field)
			}
		}
	}
	page, err := in.page(found, func(id string) (query.Row, bool) {
		row, known := in.state.rows(collection).Row(id)
		if row.Record.IsNull() { // removed since it was listed
			row.Record = in.state.sim.seed[collection].records[id]
		}
		if derived {
			row.Record = in.derive(collection, row.Record, 0)
		}
		return row, known && (order.Keys == nil || !row.Record.IsNull())
	})
	if todo := in.tool.Paging.Todo; err == nil && page.more && todo != "" {
		err = unmodelled("%s; put {next} in the tool's `reply`, and remove the `todo` of its `paging`", todo)
	}
	items := jv.NewArray()
	for i := page.start; i < page.end && err == nil; i++ {
		var shown jv.Value
		shown, err = in.show(collection, in.get(collection, found.At(i).ID))
		items.Append(shown)
	}
	if err == nil {
		in.describe(page, found)
	}
	return items, err
}

// checkDoubts fails if a filter's `maybe` would find other records than its field did.
func (in *invocation) checkDoubts(collection string, scope jv.Value, found int) error {
	for _, argument := range slices.Sorted(maps.Keys(in.tool.Filters)) {
		filter := in.tool.Filters[argument]
		if filter.Maybe == "" || in.argument(argument).IsNull() {
			continue
		}
		wider := Tool{Filters: maps.Clone(in.tool.Filters), used: in.tool.used}
		filter.Field = filter.Maybe
		wider.Filters[argument] = filter
		conditions, _ := wider.Conditions(in.given) // the same values have just passed
		conditions = append(in.state.sim.inScope(collection, scope), conditions...)
		more, _, err := in.selectRows(collection, conditions, query.Order{})
		if err != nil {
			return err
		} else if more.Len() != found {
			return unmodelled("which fields %s looks in is unknown, and matters here; "+
				"put them in the filter's `field`, and remove its `maybe`", argument)
		}
	}
	return nil
}

// inScope returns the conditions for a list's parents. One that is embedded goes by its key.
func (s *Simulator) inScope(collection string, scope jv.Value) []query.Condition {
	conditions := query.Matching(scope)
	for i, member := range scope.Members() {
		if reference := s.Collections[collection].References[member.Key]; reference.Embed && reference.To == "" {
			conditions[i] = query.Is(member.Key+"."+reference.By, member.Value)
		} else if reference.Embed {
			conditions[i] = query.Is(member.Key+"."+cmp.Or(reference.By, s.idField(reference.To)), member.Value)
		}
	}
	return conditions
}

// hasField looks at both ends, since records that lack a field sort to one of them.
func (in *invocation) hasField(collection string, sorted *query.Selection, path string) bool {
	field, _, _ := strings.Cut(path, ".")
	c := in.state.sim.Collections[collection]
	return c.Defaults.Has(field) || c.derives(field) || sorted.At(0).Record.Has(field) ||
		sorted.At(sorted.Len()-1).Record.Has(field)
}

// Conditions returns what the tool's filters ask for, given a call's flattened arguments.
func (t *Tool) Conditions(args jv.Value) (conditions []query.Condition, _ error) {
	for _, argument := range slices.Sorted(maps.Keys(t.Filters)) {
		value := query.Dig(args, argument)
		if value.Kind() == jv.Object && t.used[argument+"."] {
			continue // its parts are the filters
		}
		more, ok := t.Filters[argument].Conditions(value)
		if !ok {
			return nil, unmodelled("%s=%s is not modelled; add it to the filter's `cases`",
				argument, template.Plain(value))
		}
		conditions = append(conditions, more...)
	}
	return conditions, nil
}

// Order returns the order that a call's flattened arguments ask for.
func (t *Tool) Order(args jv.Value) (query.Order, error) {
	sorting, order := t.Sorting, query.Order{Keys: query.ParseKeys(t.Sort), NewestFirst: t.NewestFirst}
	if asked := strings.Join(words(argumentIn(args, sorting.By)), ","); asked != "" {
		fields, listed := sorting.Values[asked]
		if sorting.Values == nil {
			fields = asked
		} else if !listed {
			return order, unmodelled("%s=%s is not modelled; add it to the `values` of `sorting`", sorting.By, asked)
		}
		order.Keys = query.ParseKeys(fields)
	}
	for i, word := range words(argumentIn(args, sorting.Direction)) {
		descending, ok := query.Direction(word)
		switch {
		case !ok:
			return order, unmodelled("%s=%s is not modelled; it can be asc or desc", sorting.Direction, word)
		case order.Keys == nil:
			order.NewestFirst = descending
		case i < len(order.Keys):
			order.Keys[i].Descending = descending
		}
	}
	return order, nil
}
