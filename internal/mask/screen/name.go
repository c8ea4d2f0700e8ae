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
	case near && p.introduces(i-1) && (marked || t.borne() || !p.cased && !t.usage.Is(words.Common)):
		return !function || marked && t.givenName()
	case near && isGreeting(before.folded) && !isAudience(t.folded):
		return marked && (!function || t.givenName()) || t.givenName() && !function
	case marked && p.after(i) == "-" && !p.at(i+1).capital && p.at(i+1).size <= 5 && p.at(i+1).isWord() &&
		!p.at(i+1).usage.Is(words.InEnglish|words.Common):
		return true // Min-jun
	case marked:
		return p.capitalisedName(i)
	case p.speaks(i), t.shouted && t.nameLike() && !function && p.at(i+1).class.Is(words.Honorific):
		return true
	case function:
		return t.givenName() && !p.casedAt(i) && p.acts(i) && p.at(i+1).folded != "s"
	case !t.nameLike():
		return !p.casedAt(i) && t.borne() && !t.usage.Is(words.Common|words.Term) && !p.usedAsWord(i) &&
			!t.class.Is(words.Calendar) &&
			(isCompanion(before.folded) || p.acts(i) || !t.usage.Is(words.InEnglish))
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
	everyday := t.usage.Is(words.Common|words.Everyday) || t.class.Is(words.English|words.Calendar) ||
		t.usage.Is(p.languages&^words.InEnglish) && (p.cased || t.usage.Is(words.Common))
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
	case t.givenName() && !joined && !p.usedAsWord(i) && (isSpeech(next.folded) || isRole(p.at(i-1).folded)):
		return true
	case p.casedAt(i) && !t.shouted && !joined, isDeterminer(p.at(i-1).folded) && p.at(i-1).folded != "its",
		strings.HasPrefix(p.after(i), "="):
		return false
	case t.givenName() && next.nameLike() && !isFunctionWord(next.folded) && (joined || next.gap == " "):
		return !strings.HasPrefix(p.after(i+1), "=")
	case t.class.Is(words.VietFamily) && next.class.Is(words.Vietnamese):
		return true
	case joined:
		return false
	case p.acts(i), (t.givenName() || isCompanion(p.at(i-1).folded)) && !p.usedAsWord(i) && !isCodeWord(t.folded):
		return true
	}
	return !t.usage.Is(words.Common) && (t.known || t.class.Is(words.Family) && !p.cased)
}

// usedAsWord reports whether its neighbours make a word a verb or a thing, as in "the bill", "mark it"
// and "3 miles".
func (p *passage) usedAsWord(i int) bool {
	t, before, next := p.at(i), p.at(i-1), p.at(i+1)
	return t.gap == " " && (isDeterminer(before.folded) && before.folded != "its" || before.digits ||
		isBeforeVerb(before.folded) || isDeterminer(p.at(i-2).folded) && before.gap == " " &&
		!isRole(before.folded) && !p.acts(i-2) && !isFunctionWord(before.folded) && !isInflected(before.folded)) ||
		next.gap == " " && (next.digits || isObject(next.folded) && !isCompanion(before.folded))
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
		if phrase += " " + p.at(j).folded; isPlace(phrase) {
			last = j
		}
	}
	p.keep(i, last)
}

func isPlace(folded string) bool {
	return words.Of(folded).Is(words.Place) || words.UsageOf(folded).Is(words.Region)
}
