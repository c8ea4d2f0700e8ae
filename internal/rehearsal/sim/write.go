package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

func (in *invocation) create(collection string) (jv.Value, error) {
	scope, err := in.scope(collection)
	if err != nil {
		return jv.Value{}, err
	}
	return in.insert(collection, scope)
}

// insert stores a new record, which has the fixed fields whatever else was sent.
func (in *invocation) insert(collection string, fixed jv.Value) (jv.Value, error) {
	c := in.state.sim.Collections[collection]
	fields, err := in.fields(collection, fixed)
	if err != nil {
		return jv.Value{}, err
	}
	if !fixed.IsNull() {
		fields = merge(fields, fixed)
	}
	record, id := in.identify(collection, in.withDefaults(in.cleared(fields, jv.Value{})),
		in.call.Assigned.Get(c.IDField()))
	if !in.get(collection, id).IsNull() {
		message := fmt.Sprintf("%q already exists in %s", id, collection)
		return jv.Value{}, &apiError{kind: KindConflict, field: c.IDField(), value: jv.NewString(id), message: message}
	}
	if record = in.number(collection, record); !in.call.Assigned.IsNull() {
		record = merge(record, in.call.Assigned)
	}
	return in.store(collection, id, jv.Value{}, in.completed(c, record))
}

// completed lays a record over its collection's defaults, each of which may draw on those before it.
func (in *invocation) completed(c Collection, record jv.Value) jv.Value {
	if c.Defaults.Len() == 0 {
		return record
	}
	ordered := jv.NewObject(jv.Field(c.IDField(), record.Get(c.IDField())))
	record = jv.NewObject(slices.Clone(record.Members())...)
	for _, member := range c.Defaults.Members() {
		in.known.Set("record", record)
		value := in.fill(member.Value)
		if given, has := record.Lookup(member.Key); has {
			value = merge(value, given)
		}
		record.Set(member.Key, value)
		ordered.Set(member.Key, value)
	}
	for _, member := range record.Members() {
		ordered.Set(member.Key, member.Value)
	}
	return ordered
}

func (in *invocation) update(collection string, row query.Row) (jv.Value, error) {
	c, record := in.state.sim.Collections[collection], row.Record
	in.known.Set("old", record)
	fields, err := in.fields(collection, record)
	if err != nil {
		return jv.Value{}, err
	}
	if renamed := fields.Get(c.IDField()).Text(); renamed != "" && renamed != row.ID && in.state.sim.Version > 1 {
		return jv.Value{}, unmodelled("a change of %s is not modelled; use a rule", c.IDField())
	}
	fields.Delete(c.IDField())
	switch in.tool.Merge {
	case Shallow:
		record = merge(without(record, naming.Keys(fields)...), fields)
	case Replace:
		kept := slices.Concat(c.Hidden, in.tool.Keeps, slices.Collect(maps.Values(in.tool.Within)),
			slices.Collect(maps.Keys(c.Serials)))
		record = jv.NewObject(slices.DeleteFunc(slices.Clone(record.Members()), func(member jv.Member) bool {
			return member.Key != c.IDField() && member.Key != in.tool.By && !slices.Contains(kept, member.Key)
		})...)
		record = in.completed(c, merge(record, fields))
	case Patch:
		record = withoutNulls(merge(record, fields), fields)
		for _, member := range fields.Members() {
			if member.Value.IsNull() && in.declared(member.Key).Validate(member.Value) == nil {
				record = record.With(member.Key, member.Value) // a field that may be null is shown so
			}
		}
	default:
		record = merge(record, fields)
	}
	record = in.cleared(record, fields)
	if record, err = in.changeLists(collection, record); err != nil {
		return jv.Value{}, err
	}
	return in.store(collection, row.ID, row.Record, record)
}

// withoutNulls removes the members that are null in a patch, at any depth.
func withoutNulls(value, patch jv.Value) jv.Value {
	if value.Kind() != jv.Object || patch.Kind() != jv.Object {
		return value
	}
	sent := make(map[string]jv.Value, patch.Len())
	for _, member := range patch.Members() {
		sent[member.Key] = member.Value
	}
	var kept []jv.Member
	for _, member := range value.Members() {
		if inner, has := sent[member.Key]; !has || !inner.IsNull() {
			kept = append(kept, jv.Field(member.Key, withoutNulls(member.Value, inner)))
		}
	}
	return jv.NewObject(kept...)
}

// fields is what the arguments write: those that the tool has no other use for, and then the part of
// `set` that doesn't depend on the record. An argument that `set` names goes only where that puts it.
func (in *invocation) fields(collection string, record jv.Value) (fields jv.Value, err error) {
	fields = without(jv.NewObject(slices.Clone(in.given.Members())...), in.tool.spent...)
	if in.state.sim.Version > 1 {
		for _, name := range naming.Keys(fields) {
			if naming.IsCredential(name) && in.declared(name).Node.IsNull() {
				fields.Delete(name)
			}
		}
	}
	fields = merge(fields, in.assigned(in.tool.Set.Value, false))
	whole := merge(record, fields)
	for i, member := range fields.Members() {
		if fields.Members()[i].Value, err = in.resolve(collection, member.Key, member.Value, whole); err != nil {
			return fields, err
		}
	}
	return fields, nil
}

// assigned fills the fields of a `set` that do, or don't, depend on the record. It leaves out each
// that names an argument which wasn't sent.
func (in *invocation) assigned(set jv.Value, late bool) jv.Value {
	fields := jv.NewObject()
	for _, member := range set.Members() {
		unsent := slices.ContainsFunc(in.state.sim.argumentsIn(member.Value), func(name string) bool {
			first, _, _ := strings.Cut(name, ".")
			return !in.given.Has(first) && in.argument(name).IsNull()
		})
		ofRecord := slices.ContainsFunc(template.Mentioned(member.Value), func(name string) bool {
			return strings.HasPrefix(name, "record.") || strings.HasPrefix(name, "linked.")
		})
		if !unsent && ofRecord == late {
			fields.Set(member.Key, in.fill(member.Value))
		}
	}
	return fields
}

// argumentsIn lists the names after "args." in a template. In version 1, only a lone placeholder counts.
func (s *Simulator) argumentsIn(value jv.Value) (names []string) {
	if _, sole := template.Sole(value.Text()); !sole && s.Version == 1 {
		return nil
	}
	for _, name := range template.Mentioned(value) {
		if argument, ok := strings.CutPrefix(name, "args."); ok {
			names = append(names, argument)
		}
	}
	return names
}

// cleared takes an empty text to remove an object's member, or to make a field null, if the tool says so.
func (in *invocation) cleared(record, sent jv.Value) jv.Value {
	if !in.tool.BlankClears {
		return record
	}
	if sent.IsNull() {
		sent = record
	}
	isBlank := func(value jv.Value) bool { return value.Kind() == jv.String && value.Text() == "" }
	for _, member := range sent.Members() {
		if empty := in.known.Get("old").Get(member.Key); isBlank(member.Value) && empty.Kind() == jv.Array {
			record = record.With(member.Key, jv.NewArray())
		} else if isBlank(member.Value) {
			record = record.With(member.Key, jv.Value{})
		}
		for _, inner := range member.Value.Members() {
			if isBlank(inner.Value) {
				record = record.With(member.Key, without(record.Get(member.Key), inner.Key))
			}
		}
	}
	return record
}

// changeLists does a tool's `add` and `remove`.
func (in *invocation) changeLists(collection string, record jv.Value) (jv.Value, error) {
	for i, change := range []jv.Value{in.tool.Add.Value, in.tool.Remove.Value} {
		for _, member := range in.assigned(change, false).Members() {
			sent := member.Value
			if sent.Kind() != jv.Array {
				sent = jv.NewArray(sent)
			}
			resolved, err := in.resolve(collection, member.Key, sent, record)
			if err != nil {
				return record, err
			}
			items := slices.Clone(record.Get(member.Key).Items())
			for _, item := range resolved.Items() {
				if i == 1 {
					items = slices.DeleteFunc(items, func(other jv.Value) bool { return jv.Equal(other, item) })
				} else if !holds(items, item) {
					items = append(items, item)
				}
			}
			record = record.With(member.Key, jv.NewArray(items...))
		}
	}
	return record, nil
}

// store finishes a record with the rest of `set` and with `when`, checks it, and writes it.
func (in *invocation) store(collection, id string, old, record jv.Value) (jv.Value, error) {
	in.known.Set("record", record)
	record = merge(record, in.assigned(in.tool.Set.Value, true))
	for _, when := range in.tool.When {
		if meets, _ := query.Meets(query.Row{Record: in.given}, query.Matching(when.Args.Value)); meets {
			record = merge(merge(record, in.assigned(when.Set.Value, false)), in.assigned(when.Set.Value, true))
		}
	}
	if err := in.checkUnique(collection, id, old, record); err != nil {
		return jv.Value{}, err
	}
	in.known.Set("record", record)
	in.takeIDs(collection, old, record)
	in.put(collection, id, record)
	for _, field := range slices.Sorted(maps.Keys(in.tool.Updates)) {
		reference := in.state.sim.Collections[collection].References[field]
		if named, found := in.follow(reference, record.Get(field), record); found {
			in.put(reference.To, named.ID, merge(named.Record, in.fill(in.tool.Updates[field].Value)))
		}
	}
	return in.show(collection, record)
}

func (in *invocation) checkUnique(collection, id string, old, record jv.Value) error {
	for _, group := range in.state.sim.Collections[collection].Unique {
		var conditions []query.Condition
		for _, field := range group {
			conditions = append(conditions, query.Is(field, record.Get(field)))
		}
		if len(group) == 0 || record.Get(group[0]).IsNull() || jv.Equal(old.Get(group[0]), record.Get(group[0])) {
			continue
		}
		if same := in.stored(collection, conditions, query.Order{}); same.Len() > 0 && same.At(0).ID != id {
			value := record.Get(group[0])
			message := fmt.Sprintf("%s %q is already taken in %s", group[0], value.Text(), collection)
			return &apiError{kind: KindConflict, field: group[0], value: value, message: message}
		}
	}
	return nil
}
