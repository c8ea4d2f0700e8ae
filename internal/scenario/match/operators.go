package match

import (
	"regexp"
	"slices"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// The operators. A new one needs a case in apply, and one in checkOperand.
const (
	Eq       = "$eq"
	Ne       = "$ne"
	Lt       = "$lt"
	Lte      = "$lte"
	Gt       = "$gt"
	Gte      = "$gte"
	In       = "$in"
	Contains = "$contains"
	Matches  = "$matches"
)

func operators() []string { return []string{Eq, Ne, Lt, Lte, Gt, Gte, In, Contains, Matches} }

// IsComparison reports whether a pattern is an object of operators.
func IsComparison(want jv.Value) bool {
	return slices.ContainsFunc(want.Members(), func(m jv.Member) bool { return slices.Contains(operators(), m.Key) })
}

func apply(operator string, operand, got jv.Value) Result {
	switch {
	case operator == Eq:
		return when(jv.Equal(operand, got))
	case got.IsNull() && operator == Ne && !operand.IsNull():
		return Maybe // it may only be misnamed
	case operator == Ne:
		return Yes - Compare(operand, got)
	case got.Kind() == jv.Array && operator == Contains:
		return best(got.Items(), func(item jv.Value) Result {
			return max(Compare(operand, item), min(contains(operand, item), Maybe))
		})
	case got.Kind() == jv.Array:
		return eachItem(got, func(item jv.Value) Result { return apply(operator, operand, item) })
	case operator == In:
		return best(operand.Items(), func(choice jv.Value) Result { return Compare(choice, got) })
	case got.IsNull():
		return No
	case got.Kind() == jv.Object:
		return Maybe
	case operator == Contains:
		return contains(operand, got)
	case operator == Matches:
		matched, _ := regexp.MatchString(operand.Text(), got.Text()) // Validate has compiled it
		return when(matched)
	}
	order, comparable := compareInOrder(got, operand)
	if !comparable {
		return Maybe
	}
	return when(order < 0 && (operator == Lt || operator == Lte) ||
		order == 0 && (operator == Lte || operator == Gte) ||
		order > 0 && (operator == Gt || operator == Gte))
}

func best(values []jv.Value, compare func(jv.Value) Result) (result Result) {
	for _, value := range values {
		result = max(result, compare(value))
	}
	return result
}

func contains(part, text jv.Value) Result {
	return when(part.Text() != "" && strings.Contains(strings.ToLower(text.Text()), strings.ToLower(part.Text())))
}

// compareInOrder orders two numbers, or two dates or times.
func compareInOrder(a, b jv.Value) (order int, comparable bool) {
	if x, ok := numberIn(a); ok {
		y, ok := numberIn(b)
		return jv.Compare(x, y), ok
	}
	var x, y sim.Time
	if x.UnmarshalText([]byte(a.Text())) != nil || y.UnmarshalText([]byte(b.Text())) != nil {
		return 0, false
	}
	if len(b.Text()) == len(time.DateOnly) { // a date stands for its whole day, in UTC
		x.Time = x.Truncate(24 * time.Hour)
	}
	return x.Compare(y.Time), true
}
