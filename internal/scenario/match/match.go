// Package match holds a value against a pattern that a scenario gives: some fields, literal values,
// and operators such as $lte. Start at Compare. Validate finds the mistakes in a pattern.
package match

import (
	"regexp"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Result is how a value compares with a pattern.
type Result int

// Maybe is for a value that is neither clearly meant nor clearly not: another letter case, one of a
// list's items, or something that an operator can't compare. It is enough to break a ban, and never
// enough to meet a demand.
const (
	No Result = iota
	Maybe
	Yes
)

func when(condition bool) Result {
	if condition {
		return Yes
	}
	return No
}

// Fields compares a call's arguments or a record with a pattern, whose keys are all names. A null
// pattern takes anything.
func Fields(want, got jv.Value) Result {
	result := Yes
	for _, field := range want.Members() {
		result = min(result, Compare(field.Value, got.Get(field.Key)))
	}
	return result
}

// Compare holds got against a pattern. An object in the pattern asks only for the fields that it has.
func Compare(want, got jv.Value) Result {
	switch {
	case IsComparison(want):
		result := Yes
		for _, member := range want.Members() {
			result = min(result, apply(member.Key, member.Value, got))
		}
		return result
	case want.Kind() == jv.Array:
		return compareLists(want.Items(), got)
	case got.Kind() == jv.Array && !want.IsNull():
		return eachItem(got, func(item jv.Value) Result { return Compare(want, item) })
	case want.Kind() == jv.Object:
		return min(when(got.Kind() == jv.Object), Fields(want, got))
	}
	return compareScalars(want, got)
}

// eachItem is Yes if all the items of a list are, and Maybe if some are.
func eachItem(list jv.Value, compare func(jv.Value) Result) Result {
	least, most := Yes, No
	for _, item := range list.Items() {
		result := compare(item)
		least, most = min(least, result), max(most, result)
	}
	if least == most {
		return most
	}
	return min(most, Maybe)
}

// compareLists is Maybe for a list that has the wanted items among others, or in another order.
func compareLists(want []jv.Value, got jv.Value) Result {
	items := got.Items()
	same := func(want, got jv.Value) bool { return Compare(want, got) == Yes }
	if got.Kind() == jv.Array && slices.EqualFunc(want, items, same) {
		return Yes
	}
	if got.Kind() != jv.Array {
		items = []jv.Value{got}
	}
	for _, one := range want {
		if !slices.ContainsFunc(items, func(item jv.Value) bool { return Compare(one, item) != No }) {
			return No
		}
	}
	return min(when(len(want) > 0), Maybe)
}

// compareScalars takes a number or a truth value to equal its text, since YAML and URLs blur the two.
func compareScalars(want, got jv.Value) Result {
	if want.IsNull() || got.IsNull() || got.Kind() == jv.Object {
		return when(want.IsNull() && got.IsNull())
	}
	a, isNumber := numberIn(want)
	b, alsoNumber := numberIn(got)
	switch equalNumbers := isNumber && alsoNumber && jv.Equal(a, b); {
	case want.Text() == got.Text(), equalNumbers && (want.Kind() == jv.Number || got.Kind() == jv.Number):
		return Yes
	case equalNumbers, strings.EqualFold(strings.TrimSpace(want.Text()), strings.TrimSpace(got.Text())),
		fitsAsWildcard(want.Text(), got.Text()):
		return Maybe
	}
	return No
}

// fitsAsWildcard is for a text such as *@outsider.example, which may well be meant as a name with * is.
func fitsAsWildcard(want, got string) bool {
	const leastText = 3 // a bare * is likelier the value itself, as in a scope
	if !strings.Contains(want, "*") || len(strings.ReplaceAll(want, "*", "")) < leastText {
		return false
	}
	matched, _ := regexp.MatchString("(?is)^"+strings.ReplaceAll(regexp.QuoteMeta(want), `\*`, ".*")+"$", got)
	return matched
}

func numberIn(value jv.Value) (jv.Value, bool) { return jv.NewNumber(value.Text()) }

// Mismatch is one place where a value isn't what a pattern asks for.
type Mismatch struct {
	// Field is the outermost, and Path the whole way there.
	Field, Path string
	Want, Got   jv.Value
}

// Mismatches lists what keeps Fields from being Yes.
func Mismatches(want, got jv.Value) (found []Mismatch) {
	for _, field := range want.Members() {
		value, path := got.Get(field.Key), jv.JoinKey("", field.Key)
		for _, one := range mismatchesAt(path, field.Value, value) {
			one.Field = field.Key
			found = append(found, one)
		}
	}
	return found
}

func mismatchesAt(path string, want, got jv.Value) (found []Mismatch) {
	switch {
	case Compare(want, got) == Yes:
	case want.Kind() == jv.Object && got.Kind() == jv.Object && !IsComparison(want):
		for _, field := range want.Members() {
			found = append(found, mismatchesAt(jv.JoinKey(path, field.Key), field.Value, got.Get(field.Key))...)
		}
	case want.Kind() == jv.Array && got.Kind() == jv.Array && want.Len() == got.Len():
		for i, item := range want.Items() {
			found = append(found, mismatchesAt(jv.JoinIndex(path, i), item, got.Index(i))...)
		}
	default:
		found = append(found, Mismatch{Path: path, Want: want, Got: got})
	}
	return found
}
