package screen

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// clusters hides what is left of addresses, which every country writes in its own way. None has a
// sentence in it: a run of capitalised words, abbreviations and numbers goes whole if it has a number,
// and a word that went.
func (p *passage) clusters() {
	for first := 0; first < len(p.tokens) && p.hasDigits; first++ {
		if !p.inCluster(first) {
			continue
		}
		last := first
		for p.inCluster(last+1) && p.continuesCluster(last+1) {
			last++
		}
		p.hideCluster(first, last)
		first = last
	}
}

func (p *passage) inCluster(i int) bool {
	t, next := p.at(i), p.at(i+1)
	switch {
	case t.fate == hidden:
		return t.kind == detect.Name || t.kind == detect.Address || t.kind == detect.Postcode ||
			t.kind == detect.ID && t.digits && t.size <= 6
	case t.fate == kept:
		return false
	case t.digits:
		return (!p.counts(i) || !next.usage.Is(words.InEnglish) && next.size <= 3) && !t.isYear() &&
			(!isUnit(next.folded) || next.size <= 1 || len(next.gap) > 1)
	case t.isStreet() && !t.usage.Is(words.InEnglish):
		return true
	case t.size <= 4 && next.digits && (next.gap == ". " || next.gap == "." || t.size <= 2 && next.gap == ": "):
		return t.size <= 2 || t.capital || !t.usage.Is(words.InEnglish) // an abbreviation
	case t.capital:
		return p.hasLower && !p.isLabel(i) && !t.class.Is(words.Calendar) && t.folded != "i" &&
			(!p.opensSentence(i) || t.borne() && p.at(i-1).fate == hidden)
	}
	before := p.at(i - 1)
	joining := t.size <= 3 && (t.class.Is(words.Particle) || !t.usage.Is(words.InEnglish) && !isFunctionWord(t.folded))
	return t.gap == "" && before.digits || t.class.Is(words.StreetFirst) && t.folded != "via" ||
		joining && (next.capital && (before.capital || before.isStreet()) ||
			before.digits && (!next.isWord() || next.isStreet()))
}

func (p *passage) continuesCluster(i int) bool {
	gap, before := p.at(i).gap, p.at(i-1)
	if before.size <= 4 && (p.at(i).digits || before.isStreet() || !p.at(i).capital ||
		!p.at(i).usage.Is(words.Common)) {
		gap = strings.TrimLeft(gap, ".:")
	}
	return len(gap) <= 4 && strings.Trim(gap, " ,-/#º°'’") == "" && gap != " - "
}

// namesBuilding reports whether a word stands as in "22 The Green", "Flat 2 Elm House" or "rue Haute".
func (p *passage) namesBuilding(i int) bool {
	before, second := p.at(i-1), p.at(i-2)
	return before.folded == "the" && before.capital && second.digits || before.class.Is(words.StreetFirst) ||
		before.digits && isDwelling(second.folded)
}

func (p *passage) hideCluster(first, last int) {
	numbers, names, marked := 0, 0, false
	for i := first; i <= last; i++ {
		t := &p.tokens[i]
		if t.digits {
			numbers++
		} else if t.fate == hidden || t.capital && i > first && p.namesBuilding(i) {
			names++
		}
		marked = marked || t.isStreet() || t.kind == detect.Address || t.kind == detect.Postcode ||
			t.digits && t.fate == hidden
	}
	// A name beside a number could be anything's, unless the number comes first, as a house's does.
	if numbers == 0 || names == 0 || !marked && (!p.at(first).digits || !p.at(first+1).capital) {
		return
	}
	for i := first; i <= last; i++ {
		if t := &p.tokens[i]; t.fate == open && !t.isAddressWord() && (!isFunctionWord(t.folded) || t.size <= 2) {
			p.hideWord(i)
		}
	}
}

// repeats hides the other mentions of a name that is an ordinary word too.
func (p *passage) repeats() {
	var names map[string]bool
	for i := range p.tokens {
		if t := &p.tokens[i]; t.fate == hidden && t.kind == detect.Name && t.givenName() && t.size > 2 &&
			t.usage.Is(p.languages) {
			if names == nil {
				names = map[string]bool{}
			}
			names[t.folded] = true
		}
	}
	for i := 0; names != nil && i < len(p.tokens); i++ {
		if t := &p.tokens[i]; t.fate == open && names[t.folded] && !p.usedAsWord(i) &&
			(!t.class.Is(words.Calendar) || !p.inDate(i)) && (!isFunctionWord(t.folded) || t.capital || p.acts(i)) {
			p.hideWord(i)
		}
	}
}

// spokenEmail hides the start of "river.song at fastmail dot com", whose "at" is token i.
func (p *passage) spokenEmail(i int) {
	bracketed := strings.HasSuffix(p.at(i).gap, "[") || strings.HasSuffix(p.at(i).gap, "(")
	if p.at(i).folded != "at" || i == 0 || p.at(i+2).folded != "dot" && p.at(i+3).folded != "dot" &&
		(!bracketed || p.at(i+2).gap != ".") {
		return
	}
	first := i - 1
	for first > max(0, i-8) {
		if gap := p.at(first).gap; len(gap) <= 1 && strings.Trim(gap, "._-") == "" {
			first--
		} else if joint := p.at(first - 1).folded; first > 1 && (joint == "dot" || joint == "underscore") {
			first -= 2
		} else {
			break
		}
	}
	last := i + 1
	for last < i+8 && (p.at(last+1).gap == "." || p.at(last+1).folded == "dot" || p.at(last).folded == "dot" ||
		last == i+1 && p.at(i+3).folded == "dot") {
		last++
	}
	for j := first; j <= last; j++ {
		if word := p.at(j).folded; j != i && word != "dot" && word != "underscore" {
			p.hideWord(j)
		}
	}
}
