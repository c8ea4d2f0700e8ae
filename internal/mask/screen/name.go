package screen

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// standsAsName reads the neighbours of a word that may be either, such as Will, Baker or grace.
func (p *passage) standsAsName(i int) bool {
	t, before := p.at(i), p.at(i-1)
	near := len(t.gap) <= 3 && !strings.ContainsAny(t.gap, "!?:") &&
		(!strings.Contains(t.gap, ".") || before.class.Is(words.Honorific))
	function := isFunctionWord(t.folded)
	marked := t.capital && !t.shouted
	switch {
	case t.class.Is(words.Honorific), t.class.Is(words.Calendar) && p.inDate(i):
		return false
	case near && p.introduces(i-1) && (marked || t.nameLike() || !p.cased && !t.usage.Is(words.Common)):
		return !function || marked && t.givenName()
	case near && isGreeting(before.folded) && !isAudience(t.folded):
		return marked && (!function || t.givenName()) || t.givenName() && !function
	case marked && p.after(i) == "-" && !p.at(i+1).capital && p.at(i+1).size <= 5 && p.at(i+1).isWord() &&
		!p.at(i+1).usage.Is(words.InEnglish|words.Common):
		return true // Min-jun
	case marked:
		return p.capitalisedName(i)
	case function || !t.nameLike():
		return false
	}
	return p.uncapitalisedName(i)
}

// introduces reports whether a name follows token i.
func (p *passage) introduces(i int) bool {
	t, before := p.at(i), p.at(i-1)
	return t.class.Is(words.Honorific) && !before.digits && (t.capital || t.folded != "miss") ||
		isIntroduction(t.folded) ||
		t.folded == "me" && strings.HasPrefix(before.folded, "call") && p.at(i+1).capital ||
		(t.folded == "is" || t.folded == "s") && (before.folded == "name" || before.folded == "surname")
}

func (p *passage) inDate(i int) bool {
	t := p.at(i)
	return !t.givenName() || p.at(i-1).digits || p.at(i+1).digits || isTimeWord(p.at(i-1).folded)
}

func (p *passage) capitalisedName(i int) bool {
	t, before, next := p.at(i), p.at(i-1), p.at(i+1)
	acts := isPersonVerb(next.folded) && next.gap == " " || next.folded == "s" && isApostrophe(next.gap) ||
		p.at(i+2).folded == "born"
	commands := next.gap == " " && (isObject(next.folded) || next.digits) // as in "Mark the box" and "Will you"
	label := strings.HasPrefix(strings.TrimLeft(p.after(i), "*"), ":")
	if p.opensSentence(i) {
		switch {
		case isFunctionWord(t.folded):
			return t.givenName() && (acts && next.folded != "s" || next.capital && next.nameLike() && next.gap == " ")
		case t.givenName() || t.known:
			return !commands && (t.class.Is(words.Given) || t.known || acts || !isCodeWord(t.folded))
		}
		return t.nameLike() && (acts || !t.usage.Is(words.Common) && !commands) ||
			acts && t.usage.Is(words.Proper) && !t.usage.Is(words.Common) ||
			!commands && t.usage&^words.Proper == words.InEnglish && !t.class.Is(words.English) && !isJargon(t.folded)
	}
	determined := isDeterminer(before.folded) && t.gap == " "
	alone := t.gap == " " && !before.capital && !determined && !label
	titled := t.usage.Is(words.Common) && (before.capital && t.gap == " " && !p.opensSentence(i-1) ||
		next.capital && next.gap == " ")
	switch {
	case t.class.Is(words.People), isJargon(t.folded):
		return false
	case isFunctionWord(t.folded) && !t.givenName():
		return alone && t.usage.Is(words.Proper) && t.folded != "the"
	case p.languages.Is(words.InVietnamese), t.class.Is(words.Given), t.known && !label, acts && !determined:
		return true
	case t.givenName():
		return !determined
	case p.languages.Is(words.InGerman):
		return t.nameLike() && !determined
	case t.nameLike() || t.usage.Is(words.Proper) && !t.usage.Is(words.Term):
		return !label && (!determined || !t.usage.Is(words.Common|words.Everyday)) && !titled &&
			(!isCodeWord(t.folded) || t.class.Is(words.Family)) &&
			(before.fate == hidden || !before.capital || t.gap != " " || !t.usage.Is(words.Common))
	}
	if !determined && !label && !p.inTitle(i) && !t.usage.Is(words.Common|words.Term) && !isCodeWord(t.folded) &&
		t.class&^words.English == 0 && !isJargon(t.folded) {
		return true
	}
	// Other languages than English have no list of their everyday words, and write few with a capital.
	return !t.usage.Is(words.Common|words.Everyday|words.Term) &&
		!t.class.Is(words.English|words.Company|words.Calendar) && !isJargon(t.folded)
}

// inTitle reports whether a capitalised word is a plural, or stands among common ones, as in "Upgrade Cabin Class".
func (p *passage) inTitle(i int) bool {
	for step := -1; step <= 1; step += 2 {
		for j := i + step; p.at(j).capital && p.at(max(j, j-step)).gap == " " && j > i-4 && j < i+4; j += step {
			if t := p.at(j); t.usage.Is(words.Common) && !t.nameLike() && !isDeterminer(t.folded) {
				return true
			}
		}
	}
	stem, plural := strings.CutSuffix(p.at(i).folded, "s")
	return plural && plainWord(stem, words.Common|words.Everyday)
}

// isDerived reports whether a word is an ordinary one with an ending, as "baggages" is.
func isDerived(folded string) bool {
	for _, ending := range [...]string{"s", "ly", "ing", "ed", "able", "ness"} {
		if stem, ok := strings.CutSuffix(folded, ending); ok && len(stem) > 4 &&
			plainWord(stem, words.InEnglish|words.Term) {
			return true
		}
	}
	return false
}

// uncapitalisedName judges a word that is also a name, in lower case or all in capitals.
func (p *passage) uncapitalisedName(i int) bool {
	t, next := p.at(i), p.at(i+1)
	joined := next.gap == "." || next.gap == "_" || next.gap == "-"
	everyday := t.usage.Is(words.Common|words.Everyday) || t.class.Is(words.English) ||
		t.usage.Is(p.languages&^words.InEnglish)
	switch {
	case isJargon(t.folded):
		return false
	case !everyday:
		return true
	case t.class.Is(words.Given) && isCompanion(p.at(i-1).folded) && !joined && !isObject(next.folded) &&
		(!p.cased || p.at(i-1).folded != "its"):
		return true
	case t.givenName() && t.gap != " " && p.after(i) != " " && !joined && strings.ContainsAny(t.gap, `'"-`) &&
		!isCodeWord(t.folded) && len(t.gap) > 1:
		return true // on its own, as a login is in a log
	case p.cased && !t.shouted && !joined, isDeterminer(p.at(i-1).folded) && p.at(i-1).folded != "its",
		strings.HasPrefix(p.after(i), "="):
		return false
	case t.givenName() && next.nameLike() && !isFunctionWord(next.folded) && (joined || next.gap == " "):
		return !strings.HasPrefix(p.after(i+1), "=")
	case t.class.Is(words.VietFamily) && next.class.Is(words.Vietnamese):
		return true
	}
	listed := t.class.Is(words.Given) || t.known
	return !joined && ((listed || t.givenName()) && !t.usage.Is(words.Common) ||
		t.class.Is(words.Family) && !p.cased && !t.usage.Is(words.Common) ||
		t.givenName() && (isPersonVerb(next.folded) || listed && isCompanion(p.at(i-1).folded)))
}

// place keeps a country, a state or a large city.
func (p *passage) place(i int) {
	t := &p.tokens[i]
	if t.digits || t.unspaced || p.introduces(i-1) || p.at(i-1).fate == hidden && t.gap == " " && t.nameLike() {
		return
	}
	phrase, last := t.folded, -1
	if (t.class.Is(words.Place) || t.usage.Is(words.Region)) && (!t.nameLike() || t.class.Is(words.Place) && !t.known &&
		!t.class.Is(words.Given) && t.size > 5 || isDirection(p.at(i-1).folded) && !t.known) {
		last = i
	}
	for j := i + 1; j < i+3 && t.capital && p.at(j).fate == open && p.at(j).isWord() && len(p.at(j).gap) == 1; j++ {
		if phrase += " " + p.at(j).folded; words.Of(phrase).Is(words.Place) || words.UsageOf(phrase).Is(words.Region) {
			last = j
		}
	}
	p.keep(i, last)
}
