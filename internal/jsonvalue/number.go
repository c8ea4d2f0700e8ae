package jsonvalue

import (
	"cmp"
	"strconv"
	"strings"
)

// maxExponentDigits keeps an exponent within an int64.
const maxExponentDigits = 15

// scanNumber returns where the JSON number that starts at text[i] ends.
func scanNumber(text string, i int) (end int, ok bool) {
	skip := func(a, b byte) bool {
		if i < len(text) && (text[i] == a || text[i] == b) {
			i++
			return true
		}
		return false
	}
	digits := func() int {
		start := i
		for i < len(text) && '0' <= text[i] && text[i] <= '9' {
			i++
		}
		return i - start
	}
	skip('-', '-')
	if !skip('0', '0') && digits() == 0 {
		return i, false
	}
	if skip('.', '.') && digits() == 0 {
		return i, false
	}
	if skip('e', 'E') {
		skip('+', '-')
		n := digits()
		return i, n > 0 && n <= maxExponentDigits
	}
	return i, true
}

// decimal is sign × 0.digits × 10^point, with no zero at either end of digits. Equal numbers
// have equal decimals.
type decimal struct {
	sign   int
	digits string
	point  int64
}

func parseDecimal(text string) decimal {
	d := decimal{sign: 1}
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		d.sign, text = -1, rest
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		d.point, _ = strconv.ParseInt(text[i+1:], 10, 64) // scanNumber has checked it
		text = text[:i]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	significant := strings.TrimLeft(whole+fraction, "0")
	if significant == "" {
		return decimal{}
	}
	d.point += int64(len(significant) - len(fraction))
	d.digits = strings.TrimRight(significant, "0")
	return d
}

func (d decimal) int64() (int64, bool) {
	zeros := d.point - int64(len(d.digits))
	if zeros < 0 || d.point > 19 {
		return 0, false
	}
	prefix := "0"
	if d.sign < 0 {
		prefix = "-"
	}
	n, err := strconv.ParseInt(prefix+d.digits+strings.Repeat("0", int(zeros)), 10, 64)
	return n, err == nil
}

// Compare orders two values: numbers exactly, other scalars by their text, and values of
// different kinds by kind. Arrays and objects of one kind tie.
func Compare(a, b Value) int {
	if a.kind != Number || b.kind != Number {
		return cmp.Or(cmp.Compare(a.kind, b.kind), strings.Compare(a.text, b.text))
	}
	x, y := parseDecimal(a.text), parseDecimal(b.text)
	bySize := cmp.Or(cmp.Compare(x.point, y.point), strings.Compare(x.digits, y.digits))
	return cmp.Or(cmp.Compare(x.sign, y.sign), x.sign*bySize)
}
