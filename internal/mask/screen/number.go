package screen

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

const (
	// From this many digits, a number on its own could be a postcode, and one in groups a phone's.
	postcodeDigits = 5
	longNumber     = 7
	longestCode    = 80 // in tokens
)

// joins reports whether a gap may lie between the groups of one number.
func joins(gap string) bool {
	return gap != "" && utf8.RuneCountInString(gap) <= 3 && gap != ". " &&
		!strings.ContainsFunc(gap, func(r rune) bool {
			return !strings.ContainsRune("./()（）·−\u200b\u200c\u200d\u2060\u00ad", r) &&
				!unicode.In(r, unicode.Zs, unicode.Pd)
		})
}

// runEnd returns the last of the groups of digits that start at token i.
func (p *passage) runEnd(i int) int {
	for limit, next := i+longestCode, p.at(i+1); i < limit && next.digits && next.fate == open &&
		joins(next.gap); next = p.at(i + 1) {
		i++
	}
	return i
}

func (p *passage) digitCount(first, last int) (count int) {
	for i := first; i <= last; i++ {
		if p.tokens[i].digits {
			count += p.tokens[i].size
		}
	}
	return count
}

// hideNumber picks the kind by what a pseudonym keeps of its original, so that different numbers stay different.
func (p *passage) hideNumber(first, last int) {
	count, start := p.digitCount(first, last), p.at(first)
	dialled := count == 10 || count == 11 && (last > first || start.folded[0] == '0') ||
		count >= 8 && count <= 15 && strings.HasSuffix(start.gap, "+")
	if dialled && !strings.Contains(p.text[start.start:p.tokens[last].end], "/") {
		p.hide(first, last, detect.Phone)
		return
	}
	p.hide(first, last, detect.ID)
}

// number hides digits that are too many for a count or a year, unless they are an amount.
func (p *passage) number(i int) {
	t := &p.tokens[i]
	if !t.digits {
		return
	}
	last := p.runEnd(i)
	count := p.digitCount(i, last)
	paired := p.isDegrees(i+2) && len(p.at(i+2).gap) <= 4 || p.at(i-1).fate == hidden && p.at(i-1).digits ||
		p.isDegrees(i+3)
	switch end := p.amountEnd(i); {
	case p.isDegrees(i) && (paired || strings.HasPrefix(p.after(i+1), "°") || strings.HasPrefix(p.at(i-1).folded, "l")):
		p.hide(i, i+1, detect.Coordinate)
	case end >= last:
		p.keep(i, end)
	case p.follows(i, isOrderCue):
		p.keep(i, last)
	case last == i+1 && p.isRange(i), last > i && p.isSum(i, last):
		p.keep(i, last)
	case count >= longNumber || count == longNumber-1 && last >= i+2 && p.at(i+1).gap != ".":
		p.hideNumber(i, last)
	case t.size >= postcodeDigits && !strings.HasSuffix(t.folded, "000"), p.mayBePIN(i, last),
		(count >= 2 || p.at(i-1).class.Is(words.Unit)) && p.follows(i, isNumberCue),
		p.at(i-1).shouted && p.at(i-1).size <= 3 && t.gap == " " && p.follows(i-1, isNumberCue):
		p.hide(i, last, detect.ID)
	}
}

func (t *token) isYear() bool {
	return t.digits && t.size == 4 && "1900" <= t.folded && t.folded <= "2100"
}

// mayBePIN reports whether tokens have a group of four digits that is no year, no round number, and
// not said to count or measure anything. It could be a PIN, an extension or the end of a card.
func (p *passage) mayBePIN(first, last int) bool {
	for i := first - 1; i >= first-4 && i >= 0 && !strings.ContainsAny(p.at(i+1).gap, ".,;\n"); i-- {
		if t := p.at(i); t.isWord() && t.size > 2 && detect.About(t.folded, "") == detect.Amount {
			return false
		}
	}
	next := p.at(last + 1)
	if len(next.gap) <= 1 && (isUnit(next.folded) || isPlural(next.folded) && !next.capital) ||
		strings.ContainsAny(p.at(first).gap+p.after(last), "+*") || p.bracketedOperation(first) ||
		p.bracketedOperation(last+1) {
		return false
	}
	for i := first; i <= last; i++ {
		if t := p.at(i); t.size == 4 && !t.isYear() && !strings.HasSuffix(t.folded, "00") && t.gap != "." {
			return true
		}
	}
	return false
}

// bracketedOperation reports whether the gap before token i is the middle of "4103 - (53" or "53) / 4103".
func (p *passage) bracketedOperation(i int) bool {
	gap := p.at(i).gap
	sign := strings.Trim(gap, " ()")
	return p.at(i-1).digits && p.at(i).digits && strings.ContainsAny(gap, "()") && (sign == "-" || sign == "/")
}

// follows reports whether token i comes after a cue, as in "order 1" and "my order number is #1".
func (p *passage) follows(i int, isCue words.Set) bool {
	for j := i - 1; j >= i-4 && len(p.at(j+1).gap) <= 6 && !strings.ContainsAny(p.at(j+1).gap, ",;\n"); j-- {
		if isCue(p.at(j).folded) {
			return true
		} else if !isOrderFiller(p.at(j).folded) {
			break
		}
	}
	return false
}

// exponentEnd returns the last token of the "5e-07" in 1.5e-07, which starts at token i, or -1.
func (p *passage) exponentEnd(i int) int {
	mark, power := p.at(i+1), p.at(i+2)
	signed := power.gap == "+" || power.gap == "-" && len(p.tokens) <= 4 || power.gap == "" && p.at(i).gap == "."
	if p.at(i).digits && mark.folded == "e" && mark.gap == "" && power.digits && power.size <= 3 && signed &&
		p.codeEnd(i+2) == i+2 {
		return i + 2
	}
	return -1
}

func (p *passage) isDegrees(i int) bool {
	whole, fraction := p.at(i), p.at(i+1)
	return whole.digits && whole.size <= 3 && fraction.digits && fraction.gap == "." && fraction.size >= 3 &&
		(!p.at(i+2).digits || p.at(i+2).gap != ".") && (whole.gap != "." || !p.at(i-1).digits)
}

// isSum tells 7326 - 239 from a phone number with spaces around its dashes.
func (p *passage) isSum(first, last int) bool {
	falls := p.tokens[last].size < p.tokens[first].size
	for i := first; i <= last; i++ {
		if gap := p.tokens[i].gap; p.tokens[i].size >= longNumber ||
			i > first && gap != " - " && gap != " / " && gap != "." {
			return false
		}
	}
	return last == first+1 || falls && p.tokens[first].folded[0] != '0' ||
		strings.ContainsAny(p.tokens[first].gap+p.after(last), "+*=")
}

// isRange reports whether two numbers read as 1990-1995 or 500-1000.
func (p *passage) isRange(i int) bool {
	from, _ := strconv.Atoi(p.at(i).folded)
	to, _ := strconv.Atoi(p.at(i + 1).folded)
	return from < to && (from >= 1800 && to <= 2100 || from%50 == 0 && to%50 == 0 && from > 0)
}

// amountEnd returns the last token of the amount that starts at token i, or -1.
func (p *passage) amountEnd(i int) int {
	t, end := p.at(i), i
	priced := strings.ContainsFunc(t.gap, isCurrency) ||
		t.gap == " " && p.at(i-1).shouted && p.at(i-1).size == 3 && isUnit(p.at(i-1).folded)
	for next := p.at(end + 1); t.size <= 3 && next.digits && next.size == 3 &&
		isGroupMark(next.gap); next = p.at(end + 1) {
		end++
	}
	commas, grouped := end > i && p.at(i+1).gap == ",", end > i
	fraction := p.at(end + 1)
	decimal := fraction.digits && (fraction.gap == "." || fraction.gap == "," && fraction.size <= 2)
	if decimal {
		end++
	}
	unit := p.at(end + 1)
	priced = priced || (t.gap == " + " || t.gap == " * " || p.after(end) == " + " || p.after(end) == " * ") &&
		t.size < longNumber
	priced = priced || len(p.after(end)) <= 5 && strings.ContainsFunc(p.after(end), isCurrency) ||
		len(unit.gap) <= 1 && isUnit(unit.folded) && unit.size > 1 && !unit.class.Is(words.Street) &&
			unit.folded != "am"
	switch {
	case priced && (grouped || t.size <= 9), commas:
	case decimal && (grouped && fraction.size <= 2 ||
		!grouped && t.size < longNumber && (t.size != 3 || fraction.size != 4)):
	default:
		return -1
	}
	return end
}

func isCurrency(r rune) bool { return unicode.Is(unicode.Sc, r) || r == '%' }

func isGroupMark(gap string) bool {
	return utf8.RuneCountInString(gap) == 1 && strings.Contains(",. '\u00a0\u202f", gap)
}
