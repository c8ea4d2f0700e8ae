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
		if p.tokens[i].isStreet() && p.tokens[i].fate != hidden {
			p.street(i)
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
		if t := &p.tokens[i]; t.kind == detect.Address && p.at(i+1).kind != detect.Address || t.shouted && t.class.Is(words.Unit) && t.size == 3 {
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
		return t.isWord() && (t.fate == hidden && t.kind == detect.Name || t.fate == open && t.givenName() && !isFunctionWord(t.folded))
	}
	part := func(t token) bool {
		return t.isWord() && (t.fate == hidden || t.nameLike() || !t.usage.Is(words.Common) || t.usage.Is(words.Proper) && (t.capital || t.start > value[0].start)) &&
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

var isStreetWord = words.NewSet(`wharf walk hill heights ridge creek crossing loop pike turnpike parade esplanade promenade cottage`)

// join hides token i if it is part of the same name as its hidden neighbour.
func (p *passage) join(neighbour, i int, gap string) {
	name, t := p.at(neighbour), p.at(i)
	if name.fate == hidden && t.fate == open && p.inSameCode(neighbour, i, gap) {
		p.hideWord(i)
	}
	if name.fate != hidden || t.fate != open || !name.isWord() || name.kind != detect.Name && name.kind != detect.Username {
		return
	}
	earlier := p.at(min(i, neighbour))
	tight := gap == " " || gap == "-" || gap == "\u00a0" || earlier.size == 1 && (gap == ". " || gap == "." || isApostrophe(gap) || gap == "/ ")
	beyond := p.at(2*i - neighbour)
	var part bool
	switch {
	case t.digits:
		// A number beside a rare word is a house's, unless it is a year or counts something.
		year, counts := t.size == 4 && "1900" <= t.folded && t.folded <= "2100", isUnit(p.at(i+1).folded) || i > neighbour && (name.nameLike() || !name.capital) && p.counts(i)
		if (gap == " " || gap == ". " && name.size == 1) && (name.capital || i > neighbour || t.size > 1) && !year && !counts {
			p.hide(i, i, detect.ID)
			t.kind = detect.Address
		}
	case t.folded == "and" && gap == " " && name.capital:
		if beyond.capital && !beyond.shouted && beyond.fate == open && (beyond.nameLike() || beyond.usage.Is(words.Proper)) && !isFunctionWord(beyond.folded) {
			p.hideWord(2*i - neighbour)
		}
	case t.class.Is(words.Honorific) || t.class.Is(words.Street) && !t.nameLike():
	case gap == "_" || gap == "." && t.size > 1:
		part = t.nameLike() && !isFunctionWord(t.folded) && !isJargon(t.folded)
	case gap == ", " || gap == "/":
		part = t.capital && name.capital && t.nameLike() && !isFunctionWord(t.folded) && !t.usage.Is(words.Common)
	case gap == "-" && i > neighbour && !t.capital && !t.usage.Is(words.InEnglish):
		part = true
	case !tight:
	case t.class.Is(words.Particle):
		part = beyond.fate == hidden || beyond.class.Is(words.Particle) || t.capital && !p.opensSentence(i) || t.folded == "van" || t.folded == "von"
	case t.size == 1:
		part = t.capital == name.capital && (t.folded != "i" && t.folded != "a" || strings.HasPrefix(p.after(i), ".")) &&
			(t.capital || beyond.fate == hidden || i < neighbour && !strings.Contains("urnxey", t.folded)) || i > neighbour && p.after(i) == ". " && beyond.digits
	case t.capital && !t.shouted && name.capital:
		part = t.nameLike() && !isGreeting(t.folded) && (!p.opensSentence(i) || t.givenName() || !t.usage.Is(words.Common)) ||
			!p.opensSentence(i) && !isFunctionWord(t.folded) && !t.class.Is(words.Company|words.Calendar) && p.mayBeSurname(i, neighbour)
	case t.capital == name.capital && t.shouted == name.shouted:
		uncommon := !t.usage.Is(words.Common|words.Everyday|words.Term) && !t.class.Is(words.English) && !t.usage.Is(p.languages&^words.InEnglish)
		surname := i > neighbour && name.givenName() && (t.nameLike() || t.usage.Is(words.Proper) && !t.usage.Is(words.Common))
		part = !isFunctionWord(t.folded) && !isJargon(t.folded) && (surname || t.size > 3 && uncommon || t.givenName() && i < neighbour ||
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
		return t.digits && (i < neighbour && !strings.ContainsAny(p.text[code.start:code.start+3], "年月日時时分円元個个件원년월일개") || t.size > 4)
	case gap == "":
		return !t.unspaced && code.kind != detect.BirthDate && (t.digits || !p.ordinary(t) && !isUnit(t.folded))
	case t.digits:
		return code.digits && joins(gap) && code.kind != detect.BirthDate && code.kind != detect.Coordinate && (i < neighbour || !p.counts(i))
	}
	letters := t.isWord() && t.size <= 3 && (t.shouted || t.size == 1 && t.capital && t.folded != "i" && i > neighbour) && p.hasLower
	numbered := code.kind == detect.ID || code.kind == detect.Phone || code.kind == detect.NationalID
	return gap == " " && letters && numbered && (t.size == 1 || !p.ordinary(t) || t.size == 2 && !t.class.Is(words.English)) && !isUnit(t.folded) && !isNumberCue(t.folded)
}

// counts reports whether a number has an ordinary word after it, as in "3 times".
func (p *passage) counts(i int) bool {
	next := p.at(i + 1)
	return next.gap == " " && next.fate != hidden && next.isWord() && !next.capital && !isFunctionWord(next.folded)
}

// mayBeSurname is false for the "Orchestra" in "the Exversion Orchestra", and for German's nouns.
func (p *passage) mayBeSurname(i, neighbour int) bool {
	return p.at(neighbour).nameLike() && (i > neighbour || !p.languages.Is(words.InGerman)) ||
		!p.languages.Is(words.InGerman) && !isDeterminer(p.at(min(i, neighbour)-1).folded) && (i > neighbour || p.at(i).usage.Is(words.Proper))
}

// houseNumber hides a number and the uncommon word between it and a hidden name, as in "Luite tee 87".
func (p *passage) houseNumber(i, step int) {
	between, name := p.at(i+step), p.at(i+2*step)
	tight := len(p.at(max(i, i+step)).gap) <= 2 && len(p.at(max(i+step, i+2*step)).gap) <= 2 && !strings.Contains(between.gap+p.after(i+step), "\n")
	named := name.fate == hidden && (name.kind == detect.Name || name.kind == detect.Address)
	if tight && named && between.isWord() && between.fate == open && (step < 0 || between.gap == " ") && !isFunctionWord(between.folded) && !isUnit(between.folded) &&
		(!between.usage.Is(words.Common) || between.isStreet()) && !between.class.Is(words.Calendar) && p.at(i).size <= 5 {
		if p.hideWord(i); !between.isStreet() {
			p.hideWord(i + step)
		}
		p.at(i).kind, name.kind = detect.Address, detect.Address
	}
}

// street hides the name and the number of the street whose word, such as Lane or Rue, is token i.
func (p *passage) street(i int) {
	word := p.at(i)
	inName := func(t *token) bool {
		return t.isWord() && (!isFunctionWord(t.folded) || t.class.Is(words.Particle)) && (t.capital || !p.cased || t.class.Is(words.Particle))
	}
	joining := func(j int) bool { // as in "rue des Lilas" and "Avenue d'Ouchy"
		return p.at(j).isWord() && p.at(j).size <= 5 && !p.at(j).usage.Is(words.InEnglish) && p.at(j+1).capital || p.at(j).size == 1 && isApostrophe(p.after(j))
	}
	first, last := i, i
	for first > i-3 && inName(p.at(first-1)) && p.at(first).gap == " " && (first == i || !p.opensSentence(first-1) || p.at(first-1).nameLike()) {
		first--
	}
	for word.class.Is(words.StreetFirst) && last < i+4 && (inName(p.at(last+1)) || joining(last+1)) &&
		(strings.TrimPrefix(p.at(last+1).gap, ".") == " " || isApostrophe(p.at(last+1).gap)) {
		last++
	}
	numbered := func(t *token, gap string) bool { return t.digits && t.fate != kept && (gap == " " || gap == ", ") }
	before, behind := numbered(p.at(first-1), p.at(first).gap), last > i && numbered(p.at(last+1), p.at(last+1).gap)
	ordinary := word.usage.Is(p.languages) && word.folded != "street" && word.folded != "avenue" && word.folded != "road"
	named := p.at(i-1).nameLike() || !p.at(i-1).usage.Is(words.Common) || !ordinary || word.folded == "lane"
	switch {
	case first == last:
		return
	case word.capital && !word.shouted && (before || behind || first < i && named && !p.languages.Is(words.InGerman) || !ordinary):
	case (before || behind) && (!ordinary || last > i && p.at(last).capital || !p.cased && first == i-1 && word.folded == "lane"):
	default:
		return
	}
	if before {
		first--
	}
	if behind {
		last++
	}
	for j := first; j <= last; j++ {
		if j != i {
			p.hideWord(j)
		}
		p.tokens[j].kind = detect.Address
	}
}

// restOfAddress hides the flat, town and postcode after token i.
func (p *passage) restOfAddress(i int) {
	for j := i + 1; j < i+14 && j < len(p.tokens); j++ {
		t := &p.tokens[j]
		gap := t.gap
		if before := p.at(j - 1); before.class.Is(words.Unit|words.Street) || before.isWord() && before.size <= 3 && t.digits || p.at(j-1).digits && strings.HasPrefix(gap, ".\n ") {
			gap = strings.TrimPrefix(gap, ".")
		}
		label := strings.HasPrefix(p.after(j), ":")
		switch {
		case len(gap) > 5 || strings.Trim(gap, " ,\r\n-/#()>") != "" || strings.Contains(gap, "\n\n") || label:
			return
		case t.fate == hidden || t.class.Is(words.Unit) && (t.capital || p.at(j+1).digits):
		case t.isWord() && t.size <= 3 && !t.capital && (p.after(j) == ". " && p.at(j+1).digits || p.at(j+1).capital && !t.usage.Is(words.InEnglish)):
			p.hideWord(j)
		case t.digits && t.fate == open, !p.cased && (t.class.Is(words.Place|words.People) || t.size == 2 && !p.ordinary(t)), t.capital && (!isFunctionWord(t.folded) || t.shouted) && !t.class.Is(words.Calendar):
			if !t.class.Is(words.Street) {
				p.hideWord(j)
			}
		default:
			return
		}
	}
}
