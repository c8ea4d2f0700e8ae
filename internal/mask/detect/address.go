package detect

import (
	"strings"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// LooksLikeAddress reports whether a value starts with a street address.
func LooksLikeAddress(value string) bool {
	if len(value) > 200 {
		return false
	}
	p := read(value, nil)
	for i := 0; i < len(p.words) && len(p.spans) == 0; i++ {
		p.address(i)
	}
	return len(p.spans) > 0 && p.spans[0].Start <= p.words[0].Start
}

// address takes the address around word i, if that is a word such as Road, Hauptstraße or Suite
// with a number near it. The town and postcode that follow belong to it.
func (p *passage) address(i int) {
	if !p.anchorsAddress(i) {
		return
	}
	first, last := i, i
	for first > i-7 && p.inAddress(first-1) && p.addressGap(first, false) {
		if p.words[first].Digits && !p.words[first-1].Digits && p.opensSentence(first-1) &&
			p.words[first-1].class.Is(words.English) {
			break
		}
		first--
	}
	for last < i+14 && p.inAddress(last+1) && p.addressGap(last+1, true) {
		last++
	}
	// What comes before the house number is someone's name or the sentence, unless the number comes last.
	for j := first; j < i; j++ {
		if p.words[j].Digits && !p.word(j+1).class.Is(words.Unit) {
			first = j
			break
		}
	}
	for last > i && !p.words[last].capital && p.words[last].class.Is(words.Particle) {
		last--
	}
	if first < last && countDigits(p.text[p.words[first].Start:p.words[last].End]) > 0 {
		p.take(first, last, Address)
	}
}

func (p *passage) anchorsAddress(i int) bool {
	w, before, next := p.word(i), p.word(i-1), p.word(i+1)
	numberNext := next.Digits && len(next.folded) <= 5 && among("_"+strings.TrimSpace(next.gap), "_ _. _#") &&
		next.gap != ""
	proper := func(w *word) bool { return w.capital || !p.cased && w.unusual() }
	switch {
	case w.Digits || w.gap == "" && i > 0:
		return false
	case w.class.Is(words.Street) && w.class.Is(words.English): // way, close, drive
		if !w.capital && p.cased && !among(w.folded, "street avenue road rue") || before.gap == "-" ||
			w.gap != " " && !w.class.Is(words.StreetFirst) {
			return false
		}
		for j := i - 1; j >= i-4 && (p.inAddress(j) || !p.cased && j == i-1) && len(p.word(j+1).gap) <= 2; j-- {
			if p.word(j).Digits && j < i-1 {
				return true
			}
		}
		return w.class.Is(words.StreetFirst) && (proper(next) || next.class.Is(words.Particle) || next.unusual()) &&
			!next.shouted && (w.capital || w.folded != "via")
	case w.class.Is(words.Street):
		return !w.class.Is(words.Vietnamese|words.VietFamily) || before.Digits || !w.capital
	case among(w.folded, "apt apartment suite box postbox psc"):
		return numberNext
	case !w.unusual() || w.named():
		return false
	}
	for _, ending := range words.List(words.StreetEnding) {
		if numberNext && strings.HasSuffix(w.folded, ending) {
			return true
		}
	}
	// "Mäkelänrinne 12, 00550 Helsinki", or unlisted words between numbers.
	postcode := p.word(i + 2)
	return numberNext && w.capital && !w.shouted &&
		(postcode.Digits && len(postcode.folded) >= 4 && postcode.gap == ", " ||
			w.gap == " " && (before.Digits || before.capital && before.gap == " " && p.word(i-2).Digits))
}

func (p *passage) inAddress(i int) bool {
	w := p.word(i)
	switch {
	case w.taken || w.folded == "i" || p.word(i+1).gap != "" && p.word(i + 1).gap[0] == ':':
		return false
	case w.Digits:
		return len(w.folded) <= 6
	case w.gap == "" && p.word(i-1).Digits: // 5th, 12b
		return true
	case w.class.Is(words.Street | words.Unit | words.Particle):
		return w.capital || !w.class.Is(words.English) || len(w.folded) == 1 || p.word(i+1).Digits ||
			!p.cased && !among(w.folded, "so no")
	}
	return w.capital || w.unusual() || !p.cased && w.class.Is(words.Place)
}

// addressGap reports whether an address goes on across the gap before word i. Line breaks and
// commas part the lines after the street, but not what comes before it.
func (p *passage) addressGap(i int, afterStreet bool) bool {
	gap, before := p.words[i].gap, p.word(i-1)
	short := before.class.Is(words.Street|words.Unit) && !before.class.Is(words.English) || before.folded == "apt" ||
		utf8.RuneCountInString(before.folded) == 1 ||
		before.Digits && p.words[i].class.Is(words.Unit)
	if short && (!afterStreet || !p.words[i].class.Is(words.English) || p.words[i].class.Is(words.Unit)) {
		gap = strings.TrimPrefix(gap, ".")
	}
	if afterStreet {
		return len(gap) <= 4 && strings.Trim(gap, " ,\r\n-/#") == "" && !strings.Contains(gap, "\n-")
	}
	return len(gap) <= 2 && strings.Trim(gap, " -/") == "" || gap == ", " && before.Digits
}
