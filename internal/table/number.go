package table

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Missing reports whether a cell only says that there is no value.
func Missing(cell string) bool {
	marks := []string{"", "n/a", "#n/a", "na", "n.a.", "nan", "null", "none", "-", "--", "–", "—", `\n`}
	return len(cell) <= 4 && slices.Contains(marks, strings.ToLower(cell))
}

// groupMarks stand between thousands in any locale, as the point and the comma do in some.
const groupMarks = " '’\u00a0\u202f\u2009"

// number reads a cell whose decimal mark is known, and spells it as JSON does.
func number(cell string, decimal byte) (jv.Value, bool) {
	sign := ""
	for _, minus := range []string{"-", "−"} {
		if rest, ok := strings.CutPrefix(cell, minus); ok && sign == "" {
			sign, cell = "-", rest
		}
	}
	whole, fraction, split := strings.Cut(cell, string(decimal))
	isMark := func(r rune) bool { return r == '.' || r == ',' || strings.ContainsRune(groupMarks, r) }
	if groups := strings.FieldsFunc(whole, isMark); len(groups) > 1 {
		// India groups by two above the thousands.
		odd := func(group string) bool { return len(group) != 3 && (len(group) != 2 || decimal != '.') }
		if len(groups[0]) > 3 || len(groups[len(groups)-1]) != 3 || slices.ContainsFunc(groups[1:], odd) {
			return jv.Value{}, false
		}
		whole = strings.Join(groups, "")
	}
	if split {
		return jv.NewNumber(sign + cmp.Or(whole, "0") + "." + fraction)
	}
	return jv.NewNumber(sign + whole)
}

// readings are what a cell means with a decimal point, and with a decimal comma. Either may be null.
type readings struct{ point, comma jv.Value }

func read(cell string) (r readings) {
	if point, ok := number(cell, '.'); ok {
		r.point = point
	}
	if comma, ok := number(cell, ','); ok {
		r.comma = comma
	}
	return r
}

// mark is the decimal mark that the cell proves, or 0.
func (r readings) mark() byte {
	switch {
	case r.point.IsNull() == r.comma.IsNull():
		return 0
	case r.comma.IsNull():
		return '.'
	}
	return ','
}

// with picks a reading. The mark settles a cell such as 1,300, which without one has none.
func (r readings) with(mark byte) (jv.Value, bool) {
	switch cmp.Or(r.mark(), mark) {
	case '.':
		return r.point, !r.point.IsNull()
	case ',':
		return r.comma, !r.comma.IsNull()
	}
	return r.point, !r.point.IsNull() && r.point.Text() == r.comma.Text()
}

// Amount reads text as a number, with any currency or per cent sign, leading zeros or an accountant's
// brackets. It refuses what could mean two things, as 1,300 does.
func Amount(text string) (jv.Value, bool) {
	if plain, ok := jv.NewNumber(text); ok {
		return plain, true
	}
	var mark byte
	if strings.ContainsAny(text, "$£¥₹") {
		mark = '.'
	}
	isSign := func(r rune) bool { return unicode.Is(unicode.Sc, r) || unicode.IsSpace(r) || r == '%' || r == '+' }
	bare, sign := strings.TrimFunc(text, isSign), ""
	if inner, ok := strings.CutPrefix(bare, "("); ok && strings.HasSuffix(inner, ")") {
		bare, sign = inner[:len(inner)-1], "-"
	} else if rest, ok := strings.CutPrefix(bare, "-"); ok {
		bare, sign = rest, "-"
	}
	for bare = strings.TrimFunc(bare, isSign); len(bare) > 1 && bare[0] == '0' && unicode.IsDigit(rune(bare[1])); {
		bare = bare[1:]
	}
	return read(sign + bare).with(mark)
}
