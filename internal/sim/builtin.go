package sim

import (
	"cmp"
	"fmt"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// withRecord does a get, an update or a delete.
func (in *invocation) withRecord(action, collection string) (jv.Value, error) {
	id := in.call.Args.Get(in.tool.ID).Text()
	record := in.get(collection, id)
	passes, err := in.passesFilters(id, record)
	if err != nil {
		return jv.Value{}, err
	}
	if record.IsNull() || !passes {
		return jv.Value{}, &apiError{kind: kindNotFound, message: fmt.Sprintf("%q not found in %s", id, collection)}
	}
	switch action {
	case "update":
		fields := in.fields(in.tool.ID)
		fields.Delete(in.state.sim.idField(collection))
		record = merge(record, fields)
		in.put(collection, id, record)
	case "delete":
		in.put(collection, id, jv.Value{})
	}
	return in.withDefaults(record), nil
}

func (in *invocation) create(collection string) (jv.Value, error) {
	record, ok := in.add(collection, in.withDefaults(in.fields("")))
	if !ok {
		id := record.Get(in.state.sim.idField(collection)).Text()
		return jv.Value{}, &apiError{kind: kindConflict, message: fmt.Sprintf("%q already exists in %s", id, collection)}
	}
	return record, nil
}

// fields is what a create or an update writes: the arguments and then `set`. A field set to nothing
// but an argument's placeholder is that argument under another name.
func (in *invocation) fields(idArgument string) jv.Value {
	given := in.call.Args
	for _, holder := range []string{in.tool.Body, in.tool.Fields} {
		if held := given.Get(holder); holder != "" && held.Kind() == jv.Object {
			given.Delete(holder)
			given = merge(held, given)
		}
	}
	given.Delete(idArgument)
	set := jv.NewObject()
	for _, member := range in.tool.Set.Members() {
		value := in.fill(member.Value)
		if argument, renamed := renames(member.Value.Text()); renamed {
			if !given.Delete(argument) && value.IsNull() {
				continue
			}
		}
		set.Set(member.Key, value)
	}
	return merge(given, set)
}

func renames(template string) (argument string, ok bool) {
	const prefix = "{args."
	if len(template) <= len(prefix) || template[:len(prefix)] != prefix || template[len(template)-1] != '}' {
		return "", false
	}
	return template[len(prefix) : len(template)-1], true
}

func (in *invocation) withDefaults(record jv.Value) jv.Value {
	for _, member := range in.tool.Defaults.Members() {
		if !record.Has(member.Key) {
			record = record.With(member.Key, in.fill(member.Value))
		}
	}
	return record
}

func (in *invocation) list(collection string) (jv.Value, error) {
	var found []jv.Member
	for id, record := range in.all(collection) {
		if passes, err := in.passesFilters(id, record); err != nil {
			return jv.Value{}, err
		} else if passes {
			found = append(found, jv.Field(id, record))
		}
	}
	if field, direction := in.tool.Sort, 1; field != "" {
		if field[0] == '-' {
			field, direction = field[1:], -1
		}
		slices.SortStableFunc(found, func(a, b jv.Member) int { return direction * jv.Compare(dig(a.Value, field), dig(b.Value, field)) })
	}
	start, end, more, err := in.page(found)
	if err != nil {
		return jv.Value{}, err
	}
	page, next := jv.NewArray(), jv.Value{}
	for _, member := range found[start:end] {
		if page.Append(in.withDefaults(member.Value)); more {
			next = jv.NewString(member.Key)
		}
	}
	in.known.Set("total", jv.NewInt(int64(len(found))))
	in.known.Set("count", jv.NewInt(int64(end-start)))
	in.known.Set("more", jv.NewBool(more))
	in.known.Set("next", next)
	return page, nil
}

// page returns the bounds of the page asked for, and whether there is more in the same direction.
func (in *invocation) page(found []jv.Member) (start, end int, more bool, err error) {
	paging, total := in.tool.Paging, len(found)
	number := func(argument string) int {
		value, sent := in.call.Args.Lookup(argument)
		digits, _ := jv.NewNumber(value.Text())
		n, whole := digits.Int()
		if sent && !value.IsNull() && (!whole || n < 0) {
			err = &apiError{kind: kindInvalid, message: argument + " must be a whole number, 0 or more"}
		}
		return int(min(max(n, 0), int64(total+1)))
	}
	cursor := func(argument string) int {
		id := in.call.Args.Get(argument).Text()
		i := slices.IndexFunc(found, func(member jv.Member) bool { return member.Key == id })
		if id != "" && i < 0 {
			err = &apiError{kind: kindInvalid, message: fmt.Sprintf("%s: %q is not in the list", argument, id)}
		}
		return i
	}
	size, page := cmp.Or(number(paging.Limit), max(paging.Size, 0), total), number(paging.Page)
	if !paging.FromZero {
		page = max(page-1, 0)
	}
	if before := cursor(paging.Before); before >= 0 {
		return max(before-size, 0), before, before > size, err
	}
	start = min(cursor(paging.After)+1+number(paging.Offset)+page*size, total)
	end = min(start+size, total)
	return start, end, end < total, err
}
