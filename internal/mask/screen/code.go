package screen

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// codeEnd returns the last token of the code that starts at token i: letters and digits that touch,
// or are joined as in a UUID or a MAC address.
func (p *passage) codeEnd(i int) int {
	last := i
	for next := p.at(last + 1); next.fate == open && !next.unspaced && !p.at(i).unspaced &&
		last < i+longestCode; next = p.at(last + 1) {
		if next.gap != "" && next.gap != "-" && next.gap != "_" && (next.gap != ":" || !p.inHardwareAddress(last+1)) {
			break
		}
		last++
	}
	return last
}

func (p *passage) inHardwareAddress(i int) bool {
	at := p.tokens[i].start
	return at >= 3 && p.tokens[i].size <= 2 && p.tokens[i-1].size <= 2 &&
		strings.Count(p.text[max(0, at-15):min(len(p.text), at+14)], ":") >= 5
}

// mixed reports whether tokens first to last have letters as well as digits.
func (p *passage) mixed(first, last int) bool {
	count := p.digitCount(first, last)
	size := 0
	for i := first; i <= last; i++ {
		size += p.tokens[i].size
	}
	return count > 0 && count < size || last-first == 5 && p.tokens[last].gap == ":"
}

// code hides a mixture of letters and digits, unless it reads as 5th, v2, 24-hour or line1.
func (p *passage) code(i int) {
	last := p.codeEnd(i)
	if last == i || !p.mixed(i, last) {
		return
	}
	if p.follows(i, isOrderCue) && !p.namesSomeone(i, last) || p.isObjectID(i, last) {
		p.keep(i, last)
		return
	}
	count, touching := p.digitCount(i, last), 0
	harmless := count <= 4
	for j := i; j <= last; j++ {
		t := &p.tokens[j]
		if j > i && t.gap == "" {
			touching++
		}
		measure := p.at(j-1).digits && isUnit(t.folded)
		glued := j > i && t.gap == "" || j < last && p.at(j+1).gap == ""
		if t.isWord() && !measure {
			// A word with two digits on its end is a login as likely as not.
			login := t.size > 3 && p.at(j+1).gap == "" && p.at(j+1).size > 1 && !t.usage.Is(words.Term) &&
				!isKnownHeading(t.folded)
			harmless = harmless && (t.size <= 2 || p.ordinary(t) && !t.nameLike()) && !login &&
				(count <= 2 || !glued && t.size > 3 && !t.shouted)
		}
	}
	if next := p.at(last + 1); next.gap == " " && next.digits && next.size == 1 && p.at(i).size <= 2 &&
		p.at(i).isWord() && count <= 2 &&
		p.codeEnd(last+1) > last+1 && p.at(last+2).size <= 2 && (p.at(i).capital || !isUnit(p.at(last+2).folded)) {
		p.hide(i, p.codeEnd(last+1), detect.Postcode) // as in Britain and Canada
	} else if !harmless || touching > 2 || last-i > 5 || p.follows(i, isNumberCue) {
		p.hide(i, last, detect.ID)
	} else {
		for j := i + 1; j <= last; j++ {
			if t := &p.tokens[j]; t.isWord() && t.gap == "" && (isUnit(t.folded) || t.size > 2) {
				t.fate = kept
			}
		}
	}
}

// isObjectID reports whether a code says what it numbers, as certificate_3221322 does.
func (p *passage) isObjectID(first, last int) bool {
	for i := first; i < last; i++ {
		if t := &p.tokens[i]; t.capital || t.size < 4 || !plainWord(t.folded, words.Common) || p.at(i+1).gap != "_" {
			return false
		}
	}
	label := p.text[p.tokens[first].start:p.tokens[last-1].end]
	return p.tokens[last].digits && p.tokens[last].size <= 8 && !detect.Label(label).Personal() &&
		!detect.About(label+" number", "").Sensitive()
}

func (p *passage) namesSomeone(first, last int) bool {
	for i := first; i <= last; i++ {
		if t := &p.tokens[i]; t.size > 3 && t.nameLike() && !t.shouted {
			return true
		}
	}
	return false
}

// vouchedFor keeps an id, a code or a product's name from the user's own tables.
func (p *passage) vouchedFor(i int) {
	t := &p.tokens[i]
	if i > 0 && t.gap == "" && !t.unspaced || !t.capital && isFunctionWord(t.folded) {
		return
	}
	cued := t.digits && (p.follows(i, isOrderCue) || p.follows(i, isOrderFiller) || strings.HasSuffix(t.gap, "#") ||
		t.gap == "/")
	size := p.tables.Kept(p.text[t.start:], cued)
	last := p.lastBefore(i, t.start+size)
	switch {
	case size == 0, t.digits && (p.runEnd(last) > last || p.at(i-1).digits && joins(t.gap)):
	case last == i && t.isWord() && (t.known || t.givenName() || p.introduces(i-1)) && !t.shouted:
	case last == i && t.isWord() && p.ordinary(t): // its neighbours decide
	case t.unspaced:
		p.keepWithin(i, size)
	default:
		p.keep(i, last)
	}
}

// keepWithin keeps a name in an unspaced script, if it is all of its tokens.
func (p *passage) keepWithin(i, size int) {
	if last := p.lastBefore(i, p.tokens[i].start+size); p.tokens[last].end == p.tokens[i].start+size {
		p.keep(i, last)
	}
}
