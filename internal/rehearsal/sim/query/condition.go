// Package query filters, sorts and pages records. A Filter turns an argument into Conditions, and
// an Index selects the records that meet them, at a cost that hardly grows with the seed.
package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
	"github.com/sandpit-project/sandpit/internal/table"
)

// AnyField stands for all of a record's values, in a search.
const AnyField = "*"

// Condition holds for the records in which one of Fields stands in a relation to Value.
type Condition struct {
	Fields   []string
	Operator string
	Value    jv.Value
}

// Is returns the condition that a field equals a value.
func Is(field string, value jv.Value) Condition { return Condition{[]string{field}, "=", value} }

// Matching returns a condition for each field of an object.
func Matching(fields jv.Value) (conditions []Condition) {
	for _, member := range fields.Members() {
		conditions = append(conditions, Is(member.Key, member.Value))
	}
	return conditions
}

// Dig follows a path such as items.0.price. Through a list with no index, it follows each item.
func Dig(value jv.Value, path string) jv.Value {
	if path == "" {
		return value
	}
	if member, ok := value.Lookup(path); ok {
		return member
	}
	first, rest, dotted := strings.Cut(path, ".")
	if value.Kind() != jv.Array {
		if !dotted {
			return jv.Value{}
		}
		return Dig(value.Get(first), rest)
	}
	if i, err := strconv.Atoi(first); err == nil {
		return Dig(value.Index(i), rest)
	}
	each := make([]jv.Value, value.Len())
	for i, item := range value.Items() {
		each[i] = Dig(item, path)
	}
	return jv.NewArray(each...)
}

// Meets reports whether all conditions hold for a row. It fails where a comparison would mean nothing.
func Meets(row Row, conditions []Condition) (bool, error) {
	for _, c := range conditions {
		holds := false
		for _, field := range c.Fields {
			have := Dig(row.Record, field)
			if field == AnyField {
				have = jv.NewArray(leaves(nil, row.Record)...)
			}
			if c.orders() && isNumber(c.Value) && !isNumber(have) && !isBlankOrDate(have) {
				const problem = "%s of the record %q is %s, which can't be compared with %s; write it as a plain number"
				return false, fmt.Errorf(problem, field, row.ID, have, c.Value)
			}
			holds = holds || c.passes(have, c.Value)
		}
		if !holds {
			return false, nil
		}
	}
	return true, nil
}

func leaves(found []jv.Value, value jv.Value) []jv.Value {
	for _, item := range value.Items() {
		found = leaves(found, item)
	}
	for _, member := range value.Members() {
		found = leaves(found, member.Value)
	}
	if value.Text() != "" {
		found = append(found, value)
	}
	return found
}

func (c Condition) orders() bool { return c.Operator[0] == '<' || c.Operator[0] == '>' }

// asNumber also reads a number that is stored as text, such as "$1,300.75".
func asNumber(value jv.Value) (jv.Value, bool) {
	if value.Kind() == jv.String && strings.ContainsAny(value.Text(), "0123456789") {
		return table.Amount(value.Text())
	}
	return value, value.Kind() == jv.Number
}

func isNumber(value jv.Value) bool {
	_, ok := asNumber(value)
	return ok
}

// isBlankOrDate reports whether a value that is no number may still meet one, as a date does a year.
func isBlankOrDate(value jv.Value) bool {
	text := value.Text()
	dated := len(text) >= 7 && text[4] == '-' && strings.Trim(text[:4], "0123456789") == ""
	return value.Kind() != jv.String || table.Missing(text) || dated
}

// passes takes a list on either side to mean any of its items.
func (c Condition) passes(have, wanted jv.Value) bool {
	switch {
	case c.Operator == "!=":
		return !Condition{Operator: "="}.passes(have, wanted)
	case wanted.Kind() == jv.Array && c.Operator == "has_all":
		return !slices.ContainsFunc(wanted.Items(), func(item jv.Value) bool { return !c.passes(have, item) })
	case wanted.Kind() == jv.Array:
		return slices.ContainsFunc(wanted.Items(), func(item jv.Value) bool { return c.passes(have, item) })
	case have.Kind() == jv.Array:
		return have.Len() == 0 && wanted.IsNull() ||
			slices.ContainsFunc(have.Items(), func(item jv.Value) bool { return c.passes(item, wanted) })
	case have.Kind() == jv.Object || have.IsNull() || wanted.IsNull():
		return c.Operator == "=" && jv.Equal(have, wanted)
	case c.Operator == "contains":
		return strings.Contains(strings.ToLower(have.Text()), strings.ToLower(wanted.Text()))
	case c.Operator == "any_case":
		return strings.EqualFold(have.Text(), wanted.Text())
	case c.Operator == "starts_with":
		return strings.HasPrefix(strings.ToLower(have.Text()), strings.ToLower(wanted.Text()))
	}
	order, comparable := c.compare(have, wanted)
	if c.Operator == "has_all" {
		return order == 0
	}
	return comparable && strings.Contains(c.Operator, [...]string{"<", "=", ">"}[order+1])
}

// compare takes a date with no time for the whole of that day.
func (c Condition) compare(have, wanted jv.Value) (order int, comparable bool) {
	if bound, layout, ok := timestamp.Parse(wanted.Text()); ok {
		if at, _, ok := timestamp.Read(have); ok && layout == time.DateOnly {
			return strings.Compare(at.Format(layout), wanted.Text()), true
		} else if ok {
			return at.Compare(bound), true
		}
	}
	if c.orders() || have.Kind() == jv.Number {
		bound, numeric := asNumber(wanted)
		if number, ok := asNumber(have); numeric && ok {
			return jv.Compare(number, bound), true
		} else if numeric && table.Missing(have.Text()) {
			return 0, false
		}
	}
	return strings.Compare(have.Text(), wanted.Text()), true
}
