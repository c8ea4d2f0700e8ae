package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// naming returns the conditions under which a collection's reference names a record.
func (s *Simulator) naming(collection, field string, named jv.Value) []query.Condition {
	reference := s.Collections[collection].References[field]
	if reference.Embed || reference.By == "" {
		return []query.Condition{query.Is(field, named.Get(s.idField(reference.To)))}
	}
	conditions := []query.Condition{query.Is(field, query.Dig(named, reference.By))}
	for _, ours := range slices.Sorted(maps.Keys(reference.With)) {
		conditions = append(conditions, query.Is(ours, named.Get(reference.With[ours])))
	}
	return conditions
}

// named returns the conditions under which a record is the one that a value names.
func (s *Simulator) named(reference Reference, value, from jv.Value) []query.Condition {
	conditions := []query.Condition{query.Is(cmp.Or(reference.By, s.idField(reference.To)), value)}
	for _, ours := range slices.Sorted(maps.Keys(reference.With)) {
		if from.Has(ours) {
			conditions = append(conditions, query.Is(reference.With[ours], from.Get(ours)))
		}
	}
	return conditions
}

func (t *transaction) follow(reference Reference, value, from jv.Value) (_ query.Row, found bool) {
	if reference.To == "" || value.Text() == "" {
		return query.Row{}, false
	}
	selection := t.stored(reference.To, t.state.sim.named(reference, value, from), query.Order{})
	if selection.Len() == 0 {
		return query.Row{}, false
	}
	return selection.At(0), true
}

// resolve checks a caller's value for a reference, and returns what to store. Null is a value that was dropped.
func (in *invocation) resolve(collection, field string, value, record jv.Value) (jv.Value, error) {
	reference, ok := in.state.sim.Collections[collection].References[field]
	if !ok || value.IsNull() {
		return value, nil
	}
	if value.Kind() == jv.Array {
		kept := jv.NewArray()
		for _, item := range value.Items() {
			resolved, err := in.resolve(collection, field, item, record)
			if err != nil {
				return value, err
			} else if !resolved.IsNull() && !holds(kept.Items(), resolved) {
				kept.Append(resolved)
			}
		}
		return kept, nil
	}
	by, key := cmp.Or(reference.By, in.state.sim.idField(reference.To)), value
	if value.Kind() == jv.Object {
		if key = value.Get(by); key.IsNull() {
			return value, unmodelled("%s is modelled only by the %s of a record; use a rule for other forms", field, by)
		}
	}
	row, found := in.follow(reference, key, record)
	switch {
	case found && reference.Embed:
		return row.Record.Get(in.state.sim.idField(reference.To)), nil
	case found, reference.Missing == AllowMissing && !reference.Embed:
		return value, nil
	case reference.Missing == AllowMissing:
		return reference.Stub.With(by, key), nil
	}
	if err := in.checkSeen(reference.To, in.state.sim.named(reference, key, record)); err != nil {
		return value, err
	}
	switch reference.Missing {
	case DropMissing:
		return jv.Value{}, nil
	case MissingTodo:
		const problem = "%s names no record in %s, and what production does then is unknown; " +
			"set the reference's `missing`"
		return value, unmodelled(problem, field, reference.To)
	}
	message := fmt.Sprintf("%s: %q not found in %s", field, key.Text(), reference.To)
	return value, &apiError{kind: KindInvalid, field: field, value: key, message: message}
}

// scope returns the fields that a tool's `within` gives. It fails if they name a parent that doesn't exist.
func (in *invocation) scope(collection string) (fields jv.Value, _ error) {
	arguments := slices.SortedFunc(maps.Keys(in.tool.Within), func(a, b string) int {
		inPath := in.tool.HTTP.Parameters()
		return cmp.Or(slices.Index(inPath, a)-slices.Index(inPath, b), cmp.Compare(a, b))
	})
	for _, argument := range arguments {
		if value := in.argument(argument); !value.IsNull() {
			fields.Set(in.tool.Within[argument], value)
		}
	}
	for _, argument := range arguments {
		field := in.tool.Within[argument]
		reference, ok := in.state.sim.Collections[collection].References[field]
		if !ok || !fields.Has(field) {
			continue
		}
		value := fields.Get(field)
		if row, found := in.follow(reference, value, fields); found {
			in.known.Set("parent", row.Record)
			in.newParent = in.state.sim.seed[reference.To].records[row.ID].IsNull()
		} else if reference.Missing != AllowMissing {
			err := in.checkSeen(reference.To, in.state.sim.named(reference, value, fields))
			return fields, cmp.Or[error](err, notFound(reference.To, argument, value))
		}
	}
	return fields, nil
}

func notFound(collection, argument string, key jv.Value) error {
	message := fmt.Sprintf("%q not found in %s", key.Text(), collection)
	return &apiError{kind: KindNotFound, field: argument, value: key, message: message}
}

// checkSeen fails if production may have a record that meets the conditions, and that the seed lacks.
func (in *invocation) checkSeen(collection string, conditions []query.Condition) error {
	c := in.state.sim.Collections[collection]
	if c.NeedsSeed && len(in.state.sim.seed[collection].ids) == 0 && in.state.layers[collection] == nil {
		return unmodelled("no tool makes %s, and the seed has none; add them to the seed as %[1]s.json", collection)
	}
	for _, condition := range conditions {
		id := condition.Value.Text()
		if condition.Operator != "=" || condition.Fields[0] != c.IDField() || id == "" {
			continue
		}
		serial, err := strconv.ParseInt(id, 10, 64)
		if _, known := in.state.rows(collection).Row(id); known || err == nil && c.LastID > 0 && serial > c.LastID {
			return nil
		}
	}
	for _, unseen := range c.Unseen {
		judged := slices.DeleteFunc(slices.Clone(conditions), func(condition query.Condition) bool {
			return slices.ContainsFunc(condition.Fields, func(field string) bool { return !unseen.Has(field) })
		})
		supplied := !in.get(collection, unseen.Get(c.IDField()).Text()).IsNull()
		if may, _ := query.Meets(query.Row{Record: unseen.Value}, judged); may && !supplied && !in.newParent {
			const problem = "the answer may need %s that were never recorded; add them to the seed, " +
				"and remove the collection's `unseen`"
			return unmodelled(problem, collection)
		}
	}
	return nil
}
