package learn

import (
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

// walk visits a value and, while visit returns true, the members of its objects, each with its dotted path.
func walk(value jv.Value, path string, visit func(path string, value jv.Value) bool) {
	if visit(path, value) {
		for _, member := range value.Members() {
			walk(member.Value, strings.TrimPrefix(path+"."+member.Key, "."), visit)
		}
	}
}

// resultIn finds where a reply's template has the result, or one field of it.
// It is not ok for a reply that has neither.
func resultIn(reply jv.Value) (at, field string, ok bool) {
	ok = reply.IsNull()
	walk(reply, "", func(path string, value jv.Value) bool {
		if name, _ := template.Sole(value.Text()); name == "result" {
			at, field, ok = path, "", true
		} else if part, is := strings.CutPrefix(name, "result."); is && path == "" {
			field, ok = part, true
		}
		return true
	})
	return at, field, ok
}

func holds(values []jv.Value, wanted jv.Value) bool {
	return slices.ContainsFunc(values, func(value jv.Value) bool { return jv.Equal(value, wanted) })
}

func holdsText(records jv.Value, field, text string) bool {
	return slices.ContainsFunc(records.Items(), func(record jv.Value) bool { return record.Get(field).Text() == text })
}

// distinct returns up to limit different values, in order.
func distinct(values []jv.Value, limit int) (found []jv.Value) {
	for _, value := range values {
		if len(found) < limit && !holds(found, value) {
			found = append(found, value)
		}
	}
	return found
}

// keysOf lists the members that any of the objects has, in the order first met.
func keysOf(objects []jv.Value) (keys []string) {
	seen := map[string]bool{}
	for _, object := range objects {
		for _, member := range object.Members() {
			if !seen[member.Key] && len(keys) < maxFields {
				seen[member.Key], keys = true, append(keys, member.Key)
			}
		}
	}
	return keys
}

// maxFields bounds the fields and the arguments that are looked into, for objects that are really maps.
const maxFields = 300

func each[T, U any](list []T, pick func(T) U) []U {
	picked := make([]U, len(list))
	for i, item := range list {
		picked[i] = pick(item)
	}
	return picked
}

func keep[T any](list []T, wanted func(T) bool) (kept []T) {
	for _, item := range list {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}

// spread returns up to limit items, taken evenly.
func spread[T any](list []T, limit int) []T {
	if len(list) <= limit {
		return list
	}
	picked := make([]T, limit)
	for i := range picked {
		picked[i] = list[i*len(list)/limit]
	}
	return picked
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func add(list *[]string, name string) {
	if !slices.Contains(*list, name) {
		*list = append(slices.Clip(*list), name)
	}
}

// over returns base with another object's fields in the place of its own.
func over(base, fields jv.Value) jv.Value {
	base = jv.NewObject(slices.Clone(base.Members())...)
	for _, member := range fields.Members() {
		base.Set(member.Key, member.Value)
	}
	return base
}

func without(object jv.Value, fields ...string) jv.Value {
	for _, field := range fields {
		object.Delete(field)
	}
	return object
}

func object(key string, value jv.Value) jv.Value { return jv.NewObject(jv.Field(key, value)) }

func texts(list []string) jv.Value { return jv.NewArray(each(list, jv.NewString)...) }

func data(value jv.Value) sim.Data { return sim.Data{Value: value} }

func isTime(value jv.Value) bool {
	_, _, ok := timestamp.Read(value)
	return ok
}

func whole(value jv.Value) (int64, bool) {
	n, err := strconv.ParseInt(value.Text(), 10, 64)
	return n, err == nil
}

func pick(record jv.Value, fields []string) jv.Value {
	return jv.NewObject(keep(record.Members(), func(m jv.Member) bool { return slices.Contains(fields, m.Key) })...)
}
