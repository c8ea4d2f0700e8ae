package screen

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// houseNumber hides a number and the uncommon word between it and a hidden name, as in "Luite tee 87".
func (p *passage) houseNumber(i, step int) {
	between, name := p.at(i+step), p.at(i+2*step)
	tight := len(p.at(max(i, i+step)).gap) <= 2 && len(p.at(max(i+step, i+2*step)).gap) <= 2 &&
		!strings.Contains(between.gap+p.after(i+step), "\n")
	named := name.fate == hidden && (name.kind == detect.Name || name.kind == detect.Address)
	if tight && named && between.isWord() && between.fate == open && (step < 0 || between.gap == " ") &&
		!isFunctionWord(between.folded) && !isUnit(between.folded) &&
		(!between.usage.Is(words.Common) || between.isStreet()) && !between.class.Is(words.Calendar) &&
		p.at(i).size <= 5 {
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
		return t.isWord() && (!isFunctionWord(t.folded) || t.class.Is(words.Particle)) &&
			(t.capital || !p.cased || t.class.Is(words.Particle))
	}
	joining := func(j int) bool { // as in "rue des Lilas" and "Avenue d'Ouchy"
		return p.at(j).isWord() && p.at(j).size <= 5 && !p.at(j).usage.Is(words.InEnglish) && p.at(j+1).capital ||
			p.at(j).size == 1 && isApostrophe(p.after(j))
	}
	first, last := i, i
	for first > i-3 && inName(p.at(first-1)) && p.at(first).gap == " " &&
		(first == i || !p.opensSentence(first-1) || p.at(first-1).nameLike()) {
		first--
	}
	for word.class.Is(words.StreetFirst) && last < i+4 && (inName(p.at(last+1)) || joining(last+1)) &&
		(strings.TrimPrefix(p.at(last+1).gap, ".") == " " || isApostrophe(p.at(last+1).gap)) {
		last++
	}
	numbered := func(t *token, gap string) bool { return t.digits && t.fate != kept && (gap == " " || gap == ", ") }
	before, behind := numbered(p.at(first-1), p.at(first).gap), last > i && numbered(p.at(last+1), p.at(last+1).gap)
	ordinary := word.usage.Is(p.languages) && word.folded != "street" && word.folded != "avenue" &&
		word.folded != "road"
	named := p.at(i-1).nameLike() || !p.at(i-1).usage.Is(words.Common) || !ordinary || word.folded == "lane"
	switch {
	case first == last:
		return
	case word.capital && !word.shouted && (before || behind || first < i && named && !p.languages.Is(words.InGerman) ||
		!ordinary):
	case (before || behind) && (!ordinary || last > i && p.at(last).capital ||
		behind && !p.casedAt(i) && !word.usage.Is(words.InEnglish) ||
		!p.cased && first == i-1 && word.folded == "lane"):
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

// namesStreet reports whether a word is a street's whole name before its number, as Kerkstraat is.
func (p *passage) namesStreet(i int) bool {
	t, next := p.at(i), p.at(i+1)
	return next.digits && len(next.gap) <= 2 && t.size > 5 && !t.usage.Is(words.InEnglish) &&
		slices.ContainsFunc(words.List(words.StreetEnding), func(ending string) bool {
			return len(t.folded) > len(ending)+2 && strings.HasSuffix(t.folded, ending)
		})
}

// plainStreet hides "18 oak drive", in which only the order of the words shows an address. Its number is token i.
func (p *passage) plainStreet(i int) {
	first := i + 1
	if t := p.at(first); t.gap == "" && t.size <= 2 { // 18b, 5th
		first++
	}
	for j := first; j < first+4 && p.at(j).gap == " "; j++ {
		t := p.at(j)
		if j > first && t.isStreet() && !t.class.Is(words.Vietnamese) && t.folded != "via" && t.size > 1 {
			for k := i; k < j; k++ {
				p.hideWord(k)
				p.tokens[k].kind = detect.Address
			}
			t.kind = detect.Address
			return
		} else if !t.isWord() || isFunctionWord(t.folded) || isUnit(t.folded) ||
			detect.About(t.folded+"s", "") == detect.Amount {
			return
		}
	}
}

// startOfAddress hides the "301 east" before token i.
func (p *passage) startOfAddress(i int) {
	if isCompassPoint(p.at(i-1).folded) && p.at(i-1).gap == " " && p.at(i-2).digits && len(p.at(i).gap) <= 2 {
		p.hideWord(i - 2)
		p.hideWord(i - 1)
	}
}

// restOfAddress hides the flat, town and postcode after token i.
func (p *passage) restOfAddress(i int) {
	for j := i + 1; j < i+14 && j < len(p.tokens); j++ {
		t := &p.tokens[j]
		gap := t.gap
		if before := p.at(j - 1); before.class.Is(words.Unit|words.Street) ||
			before.isWord() && before.size <= 3 && t.digits || p.at(j-1).digits && strings.HasPrefix(gap, ".\n ") {
			gap = strings.TrimPrefix(gap, ".")
		}
		label := strings.HasPrefix(p.after(j), ":")
		switch {
		case len(gap) > 5 || strings.Trim(gap, " ,\r\n-/#()>") != "" || strings.Contains(gap, "\n\n") || label:
			return
		case t.fate == hidden || t.class.Is(words.Unit) && (t.capital || p.at(j+1).digits):
		case t.isWord() && t.size <= 3 && !t.capital &&
			(p.after(j) == ". " && p.at(j+1).digits || p.at(j+1).capital && !t.usage.Is(words.InEnglish)):
			p.hideWord(j)
		case !p.casedAt(j) && t.isWord() && p.at(j+1).gap == " " && isPlace(t.folded+" "+p.at(j+1).folded):
			p.hideWord(j)
			p.hideWord(j + 1)
		case t.digits && t.fate == open, !p.cased && (t.class.Is(words.Place|words.People) || t.size == 2 &&
			!p.ordinary(t)), t.capital && (!isFunctionWord(t.folded) || t.shouted) && !t.class.Is(words.Calendar):
			if !t.class.Is(words.Street) {
				p.hideWord(j)
			}
		default:
			return
		}
	}
}
