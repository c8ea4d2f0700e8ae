package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	tabular "github.com/sandpit-project/sandpit/internal/table"
)

// filter keeps the records whose field stands in some relation to an argument, if that was sent.
type filter struct{ argument, field, operator string }

func parseFilters(spelled map[string]string) (filters []filter, err error) {
	for argument, text := range spelled {
		parsed := filter{argument, strings.TrimSpace(text), "="}
		if i := strings.LastIndexByte(parsed.field, ' '); i >= 0 {
			parsed.operator, err = config.OneOf([]byte(parsed.field[i+1:]), "=", "!=", "<", "<=", ">", ">=", "contains")
			if err != nil {
				return nil, fmt.Errorf("filters: %s: %w", argument, err)
			}
			parsed.field = strings.TrimSpace(parsed.field[:i])
		}
		filters = append(filters, parsed)
	}
	return filters, nil
}

func (in *invocation) passesFilters(id string, record jv.Value) (bool, error) {
	for _, filter := range in.tool.filters {
		wanted, have := in.call.Args.Get(filter.argument), dig(record, filter.field)
		if wanted.IsNull() {
			continue
		}
		if filter.orders() && isNumber(wanted) && !isNumber(have) && !isBlankOrDate(have) {
			const problem = "%s of the record %q is %s, which can't be compared with %s; write it as a plain number"
			return false, fmt.Errorf(problem, filter.field, id, have, wanted)
		}
		if !filter.passes(have, wanted) {
			return false, nil
		}
	}
	return true, nil
}

func (f filter) orders() bool { return f.operator[0] == '<' || f.operator[0] == '>' }

// asNumber also reads a number that is stored as text, such as "$1,300.75".
func asNumber(value jv.Value) (jv.Value, bool) {
	if value.Kind() == jv.String {
		return tabular.Amount(value.Text())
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
	return value.Kind() != jv.String || tabular.Missing(text) || dated
}

// passes takes a list on either side to mean any of its items.
func (f filter) passes(have, wanted jv.Value) bool {
	switch {
	case f.operator == "!=":
		return !filter{operator: "="}.passes(have, wanted)
	case wanted.Kind() == jv.Array:
		return slices.ContainsFunc(wanted.Items(), func(item jv.Value) bool { return f.passes(have, item) })
	case have.Kind() == jv.Array:
		return slices.ContainsFunc(have.Items(), func(item jv.Value) bool { return f.passes(item, wanted) })
	case have.Kind() == jv.Object || have.IsNull():
		return f.operator == "=" && jv.Equal(have, wanted)
	case f.operator == "contains":
		return strings.Contains(strings.ToLower(have.Text()), strings.ToLower(wanted.Text()))
	}
	order := strings.Compare(have.Text(), wanted.Text())
	if f.orders() || have.Kind() == jv.Number {
		bound, numeric := asNumber(wanted)
		if number, ok := asNumber(have); numeric && ok {
			order = jv.Compare(number, bound)
		} else if numeric && tabular.Missing(have.Text()) {
			return false
		}
	}
	return strings.Contains(f.operator, [...]string{"<", "=", ">"}[order+1])
}
