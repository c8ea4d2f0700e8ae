package sim

import (
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// maxEmbedDepth ends records that embed each other.
const maxEmbedDepth = 3

// seeded selects among the seed's records, by conditions that can't fail.
func (s *Simulator) seeded(collection string, conditions []query.Condition, order query.Order) *query.Selection {
	selection, _ := query.NewLayer(s.indexes[collection]).Select(conditions, order)
	return selection
}

// stored is selectStored for conditions that can't fail, as those of equality can't.
func (t *transaction) stored(collection string, conditions []query.Condition, order query.Order) *query.Selection {
	selection, _ := t.selectStored(collection, conditions, order)
	return selection
}

func (t *transaction) selectStored(
	collection string, conditions []query.Condition, order query.Order,
) (*query.Selection, error) {
	var pending []query.Row
	for _, w := range t.Writes {
		if w.Collection == collection {
			pending = append(pending, query.Row{ID: w.ID, Record: w.Record})
		}
	}
	return t.state.rows(collection).Select(conditions, order, pending...)
}

// selectRows also judges by counts and embedded records, which no index holds. Its rows are as stored, unless derived.
func (t *transaction) selectRows(
	collection string, conditions []query.Condition, order query.Order,
) (_ *query.Selection, derived bool, _ error) {
	c := t.state.sim.Collections[collection]
	indexed := slices.DeleteFunc(slices.Clone(conditions), func(condition query.Condition) bool {
		return slices.ContainsFunc(condition.Fields, c.derives)
	})
	sortsDerived := slices.ContainsFunc(order.Keys, func(key query.Key) bool { return c.derives(key.Field) })
	candidates, err := t.selectStored(collection, indexed, order)
	if err != nil || len(indexed) == len(conditions) && !sortsDerived {
		return candidates, false, err
	}
	var rows []query.Row
	for i := range candidates.Len() {
		row := candidates.At(i)
		row.Record = t.derive(collection, row.Record, 0)
		if meets, err := query.Meets(row, conditions); err != nil {
			return nil, false, err
		} else if meets {
			rows = append(rows, row)
		}
	}
	return query.Of(rows, order), true, nil
}

// view is a stored record as the API shows it.
func (t *transaction) view(collection string, record jv.Value, depth int) jv.Value {
	return without(t.derive(collection, record, depth), t.state.sim.Collections[collection].Hidden...)
}

// derive works out a record's counts, and embeds the records that it names.
func (t *transaction) derive(collection string, stored jv.Value, depth int) jv.Value {
	c, record := t.state.sim.Collections[collection], stored
	for _, field := range slices.Sorted(maps.Keys(c.Counts)) {
		record = record.With(field, jv.NewInt(t.count(collection, field, stored)))
	}
	for field, reference := range c.References {
		if value, has := stored.Lookup(field); has && reference.Embed && depth < maxEmbedDepth {
			record = record.With(field, t.embed(reference, value, depth+1))
		}
	}
	return record
}

// count moves a seeded record's own number by what has changed since, as the seed may lack what it counts.
func (t *transaction) count(collection, field string, record jv.Value) int64 {
	sim := t.state.sim
	count := sim.Collections[collection].Counts[field]
	conditions := append(sim.naming(count.Of, count.By, record), query.Matching(count.Where.Value)...)
	live := int64(t.stored(count.Of, conditions, query.Order{}).Len())
	seeded := sim.seed[collection].records[record.Get(sim.idField(collection)).Text()]
	if start, stated := seeded.Get(field).Int(); stated {
		return start + live - int64(sim.seeded(count.Of, conditions, query.Order{}).Len())
	}
	return live
}

// embed leaves an object as it is, and drops an id whose record is gone.
func (t *transaction) embed(reference Reference, value jv.Value, depth int) jv.Value {
	switch value.Kind() {
	case jv.Null, jv.Object:
		return value
	case jv.Array:
		var rows []query.Row
		for i, item := range value.Items() {
			if record := t.embed(reference, item, depth); !record.IsNull() {
				rows = append(rows, query.Row{Position: i, Record: record})
			}
		}
		sorted, items := query.Of(rows, query.Order{Keys: query.ParseKeys(reference.Sort)}), jv.NewArray()
		for i := range sorted.Len() {
			items.Append(sorted.At(i).Record)
		}
		return items
	}
	record := t.get(reference.To, value.Text())
	if record.IsNull() {
		return record
	}
	record = t.view(reference.To, record, depth)
	return jv.NewObject(slices.DeleteFunc(slices.Clone(record.Members()), func(member jv.Member) bool {
		return reference.Fields != nil && !slices.Contains(reference.Fields, member.Key)
	})...)
}

func without(record jv.Value, fields ...string) jv.Value {
	for _, field := range fields {
		record.Delete(field)
	}
	return record
}

// show is a record as this call answers with it.
func (in *invocation) show(collection string, stored jv.Value) (jv.Value, error) {
	record := without(in.withDefaults(in.view(collection, stored, 0)), in.tool.Omit...)
	for _, argument := range slices.Sorted(maps.Keys(in.tool.Expand)) {
		for _, asked := range words(in.argument(argument)) {
			source, ok := in.tool.Expand[argument][asked]
			if !ok {
				return record, unmodelled("%s=%s is not modelled; add it to the tool's `expand`", argument, asked)
			}
			record = record.With(asked[strings.LastIndexByte(asked, '.')+1:], in.expanded(collection, source, stored))
		}
	}
	c := in.state.sim.Collections[collection]
	if slices.ContainsFunc(c.Unmodelled, func(field string) bool {
		placeholder, has := c.Defaults.Lookup(field)
		return !record.Has(field) || has && jv.Equal(record.Get(field), placeholder)
	}) {
		in.setHeader(UnmodelledHeader, strings.Join(c.Unmodelled, ", "))
	}
	return record, nil
}

// UnmodelledHeader names the fields that production's answer would have, and this one lacks.
const UnmodelledHeader = "Sandpit-Unmodelled"

// words reads a list, or a text with commas.
func words(value jv.Value) (found []string) {
	for _, item := range value.Items() {
		found = append(found, words(item)...)
	}
	return append(found, strings.FieldsFunc(value.Text(), func(r rune) bool { return r == ',' })...)
}

// expanded follows the record's reference FIELD, or finds the records that name it in COLLECTION.FIELD.
func (in *invocation) expanded(collection, source string, stored jv.Value) jv.Value {
	if reference, ok := in.state.sim.Collections[collection].References[source]; ok {
		if row, found := in.follow(reference, stored.Get(source), stored); found {
			return in.view(reference.To, row.Record, 1)
		}
		return jv.Value{}
	}
	other, field := cutLast(source)
	naming, items := in.stored(other, in.state.sim.naming(other, field, stored), query.Order{}), jv.NewArray()
	for i := range naming.Len() {
		items.Append(in.view(other, naming.At(i).Record, 1))
	}
	return items
}

func cutLast(path string) (before, last string) {
	at := strings.LastIndexByte(path, '.')
	return path[:max(at, 0)], path[at+1:]
}
