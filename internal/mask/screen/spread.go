package screen

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// spread hides the ordinary words and short numbers that belong to a name or an address beside them.
func (p *passage) spread() {
	for i := range p.tokens {
		if p.tokens[i].isStreet() && p.tokens[i].kind != detect.Address {
			p.street(i)
		} else if t := &p.tokens[i]; t.digits && t.fate != kept && t.kind != detect.Address && t.size <= 5 {
			p.plainStreet(i)
		}
	}
	for i := range p.tokens {
		p.join(i-1, i, p.tokens[i].gap)
	}
	for i := len(p.tokens) - 1; i > 0; i-- {
		p.join(i, i-1, p.tokens[i].gap)
	}
	for _, value := range append(p.values, [2]int{0, len(p.tokens) - 1}) {
		p.shortName(value[0], value[1])
	}
	for i := range p.tokens {
		if t := &p.tokens[i]; t.digits && t.fate == open {
			p.houseNumber(i, -1)
			p.houseNumber(i, 1)
		}
		if p.tokens[i].kind == detect.Address && p.at(i-1).kind != detect.Address {
			p.startOfAddress(i)
		}
		if t := &p.tokens[i]; t.kind == detect.Address && p.at(i+1).kind != detect.Address ||
			t.shouted && t.class.Is(words.Unit) && t.size == 3 {
			p.restOfAddress(i)
		}
	}
}

// shortName hides the rest of a value of two or three words that is no phrase but a name, as "Fields, Oduya" is.
func (p *passage) shortName(first, last int) {
	if last <= first || last-first > 2 {
		return
	}
	value := p.tokens[first : last+1]
	named := func(t token) bool {
		return t.isWord() && (t.fate == hidden && t.kind == detect.Name ||
			t.fate == open && t.givenName() && !isFunctionWord(t.folded))
	}
	part := func(t token) bool {
		return t.isWord() && (t.fate == hidden || t.nameLike() || !t.usage.Is(words.Common) ||
			t.usage.Is(words.Proper) && (t.capital || t.start > value[0].start)) &&
			!isFunctionWord(t.folded) && !isGreeting(t.folded) && !isJargon(t.folded) && !t.class.Is(words.Honorific)
	}
	var parts []int
	for i, t := range value {
		if part(t) && t.fate != kept {
			parts = append(parts, first+i)
		}
	}
	if len(parts) > 1 && slices.ContainsFunc(value, named) {
		for _, i := range parts {
			p.hideWord(i)
		}
	}
}

func (t *token) isStreet() bool { return t.class.Is(words.Street) || isStreetWord(t.folded) }

func (t *token) isAddressWord() bool { return t.isStreet() || t.class.Is(words.Unit) && t.size > 2 }

var isStreetWord = words.NewSet(`wharf walk hill heights ridge creek crossing loop pike turnpike parade esplanade ` +
	`promenade cottage`)

// join hides token i if it is part of the same name as its hidden neighbour.
func (p *passage) join(neighbour, i int, gap string) {
	name, t := p.at(neighbour), p.at(i)
	if name.fate == hidden && t.fate == open && p.inSameCode(neighbour, i, gap) {
		p.hideWord(i)
	}
	if name.fate != hidden || t.fate != open || !name.isWord() ||
		name.kind != detect.Name && name.kind != detect.Username {
		return
	}
	earlier := p.at(min(i, neighbour))
	tight := gap == " " || gap == "-" || gap == "\u00a0" ||
		earlier.size == 1 && (gap == ". " || gap == "." || isApostrophe(gap) || gap == "/ ")
	beyond := p.at(2*i - neighbour)
	var part bool
	switch {
	case t.digits:
		// A number beside a rare word is a house's, unless it is a year or counts something.
		counts := isUnit(p.at(i+1).folded) || i > neighbour && (name.nameLike() || !name.capital) && p.counts(i)
		if (gap == " " || gap == ". " && name.size == 1) && (name.capital || i > neighbour || t.size > 1) &&
			!t.isYear() && !counts {
			p.hide(i, i, detect.ID)
			t.kind = detect.Address
		}
	case t.folded == "and" && gap == " " && name.capital:
		if beyond.capital && !beyond.shouted && beyond.fate == open &&
			(beyond.nameLike() || beyond.usage.Is(words.Proper)) && !isFunctionWord(beyond.folded) {
			p.hideWord(2*i - neighbour)
		}
	case isGreeting(t.folded), t.class.Is(words.Honorific) || t.class.Is(words.Street) && !t.nameLike():
	case gap == "_" || gap == "." && t.size > 1:
		part = t.nameLike() && !isFunctionWord(t.folded) && !isJargon(t.folded) ||
			gap == "_" && i > neighbour && (name.givenName() || name.gap == "_" && p.at(i-2).givenName()) &&
				!isKnownHeading(t.folded)
	case gap == ", " || gap == "/":
		part = t.capital && name.capital && t.shouted == name.shouted && t.borne() && !isFunctionWord(t.folded) &&
			!isOpener(t.folded) && !t.class.Is(words.Calendar)
	case gap == "-" && i > neighbour && !t.capital && (!t.usage.Is(words.InEnglish) ||
		name.capital && !name.shouted && t.size <= 5 && !isInflected(t.folded)): // Ji-won, but not Oslo-based
		part = true
	case !tight:
	case t.size <= 3 && !t.capital && !t.usage.Is(words.InEnglish|words.Common) && name.capital && beyond.capital &&
		beyond.fate == hidden:
		part = true // as the "ap" or "bin" between two names
	case t.class.Is(words.Particle):
		part = beyond.fate == hidden || beyond.class.Is(words.Particle) || t.capital && !p.opensSentence(i) ||
			t.folded == "van" || t.folded == "von"
	case t.size == 1:
		part = t.capital == name.capital && (t.folded != "i" && t.folded != "a" ||
			strings.HasPrefix(p.after(i), ".") || t.folded == "a" && t.capital && name.size == 1) &&
			(t.capital || beyond.fate == hidden || i < neighbour && !strings.Contains("urnxey", t.folded)) ||
			i > neighbour && p.after(i) == ". " && beyond.digits
	case t.capital && !t.shouted && name.capital:
		part = t.nameLike() && !isGreeting(t.folded) &&
			(!p.opensSentence(i) || t.givenName() || !t.usage.Is(words.Common)) ||
			!p.opensSentence(i) && !isFunctionWord(t.folded) && !t.class.Is(words.Company|words.Calendar) &&
				p.mayBeSurname(i, neighbour)
	case t.capital == name.capital && t.shouted == name.shouted:
		uncommon := !t.usage.Is(words.Common|words.Everyday|words.Term) && !t.class.Is(words.English) &&
			!t.usage.Is(p.languages&^words.InEnglish)
		surname := i > neighbour && name.givenName() &&
			(t.borne() || t.shouted && p.hasLower)
		part = !isFunctionWord(t.folded) && !isJargon(t.folded) &&
			(surname || (t.size > 3 || t.shouted && i > neighbour) && uncommon || t.givenName() && i < neighbour ||
				t.nameLike() && !t.usage.Is(words.Common))
	}
	if part {
		p.hideWord(i)
	}
}

// inSameCode reports whether token i is the rest of a hidden code, as the letters of "AB 12 34 56 C" are.
func (p *passage) inSameCode(neighbour, i int, gap string) bool {
	code, t := p.at(neighbour), p.at(i)
	switch {
	case gap == "" && code.unspaced:
		return t.digits && (i < neighbour && !strings.ContainsAny(p.text[code.start:code.start+3],
			"年月日時时分円元個个件원년월일개") || t.size > 4)
	case gap == "":
		return !t.unspaced && code.kind != detect.BirthDate && (t.digits || !p.ordinary(t) && !isUnit(t.folded))
	case (gap == "-" || gap == "/") && t.capital && (t.shouted || t.size == 1) && t.size <= 4 && code.digits:
		return code.kind != detect.BirthDate
	case t.digits:
		return code.digits && joins(gap) && code.kind != detect.BirthDate && code.kind != detect.Coordinate &&
			(i < neighbour || !p.counts(i))
	}
	letters := t.isWord() && t.size <= 3 && (t.shouted ||
		t.size == 1 && t.capital && t.folded != "i" && i > neighbour) && p.hasLower
	numbered := code.kind == detect.ID || code.kind == detect.Phone || code.kind == detect.NationalID
	return gap == " " && letters && numbered && (t.size == 1 || !p.ordinary(t) ||
		t.size == 2 && !t.class.Is(words.English)) && !isUnit(t.folded) && !isNumberCue(t.folded)
}

// counts reports whether a number has an ordinary word after it, as in "3 times".
func (p *passage) counts(i int) bool {
	next := p.at(i + 1)
	return next.gap == " " && next.fate != hidden && next.isWord() && !next.capital && !isFunctionWord(next.folded)
}

// mayBeSurname is false for the "Orchestra" in "the Exversion Orchestra", and for German's nouns.
func (p *passage) mayBeSurname(i, neighbour int) bool {
	return p.at(neighbour).nameLike() && (i > neighbour || !p.languages.Is(words.InGerman)) ||
		!p.languages.Is(words.InGerman) && !isDeterminer(p.at(min(i, neighbour)-1).folded) &&
			(i > neighbour || p.at(i).usage.Is(words.Proper))
}
