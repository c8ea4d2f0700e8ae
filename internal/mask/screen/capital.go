package screen

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// borne reports whether any list has the word as the name of someone or something.
func (t *token) borne() bool { return t.nameLike() || t.usage.Is(words.Proper) }

// capitalisedName judges an ordinary word with a capital. Any word can be someone's name, so it is taken
// for one unless something else explains the capital.
func (p *passage) capitalisedName(i int) bool {
	t, before, next := p.at(i), p.at(i-1), p.at(i+1)
	if p.opensSentence(i) {
		return p.opensWithName(i)
	}
	determined := isDeterminer(before.folded) && t.gap == " " && before.folded != "per" &&
		(p.languages == words.InEnglish || p.languages.Is(words.InGerman))
	label := p.isLabel(i)
	switch {
	case t.class.Is(words.People), isJargon(t.folded):
		return false
	case isFunctionWord(t.folded) && !t.givenName():
		return t.gap == " " && !before.capital && !determined && !label && t.borne() && t.folded != "the"
	case p.languages.Is(words.InVietnamese), t.class.Is(words.Given), t.known && !label, p.acts(i) && !determined,
		p.speaks(i):
		return true
	case t.givenName():
		return !determined || isHousehold(next.folded)
	case p.languages.Is(words.InGerman): // whose nouns all have one
		return t.borne() && (!determined || isHousehold(before.folded)) && !label
	case t.usage.Is(p.languages&^words.InEnglish) && !label && !t.isStreet():
		return true // these languages have no titles in capitals
	case label, t.class.Is(words.Company|words.Calendar|words.Street|words.Unit) && !t.nameLike():
		return false
	case !t.usage.Is(words.Common|words.Everyday|words.Term) && !t.class.Is(words.English):
		return true
	case determined:
		return t.borne() && isHousehold(next.folded)
	case t.nameLike():
		return !isCodeWord(t.folded) || t.class.Is(words.Family)
	case isCodeWord(t.folded), isKnownHeading(t.folded), t.usage.Is(words.Term), next.digits && next.gap == " ":
		return false
	case t.borne():
		return !t.usage.Is(words.Common) || !p.inTitle(i)
	}
	return !p.inTitle(i) && !isPlural(t.folded) && !isControl(before.folded)
}

// opensWithName judges the first word of a sentence, whose capital says nothing. One that people bear
// stays only if it is used as a word there.
func (p *passage) opensWithName(i int) bool {
	t, next := p.at(i), p.at(i+1)
	spaced := next.gap == " "
	commands := spaced && (isObject(next.folded) || next.digits) // as in "Mark the box" and "Will you"
	alone := !next.isWord() || strings.Contains(next.gap, "\n") && !strings.Contains(next.gap, ":")
	switch {
	case isFunctionWord(t.folded):
		return t.givenName() && (p.acts(i) && next.folded != "s" || alone && p.after(i) != " " || p.speaks(i) ||
			spaced && next.capital && next.nameLike())
	case commands:
		return false
	case t.givenName() || t.known:
		return t.class.Is(words.Given) || t.known || p.acts(i) || !isCodeWord(t.folded)
	case isJargon(t.folded), isGreeting(t.folded):
		return false
	case p.speaks(i), p.acts(i) && (t.borne() || p.usedAsSubject(i)), p.pairedWithName(i):
		return true
	case t.borne() && t.usage.Is(p.languages&^words.InEnglish):
		return !p.isLabel(i) && (t.nameLike() || t.size > 3 || t.size == 3 && !t.usage.Is(words.Common))
	case t.borne():
		return !isCodeWord(t.folded) && !p.isLabel(i) && !t.class.Is(words.People|words.Company|words.Calendar) &&
			!isOpener(t.folded) && (t.nameLike() || t.usage.Is(words.InEnglish) && !t.usage.Is(words.Term) &&
			(!t.usage.Is(words.Common) || !spaced || isFunctionWord(next.folded) || isInflected(next.folded)))
	}
	return t.usage == words.InEnglish && !t.class.Is(words.English)
}

// acts reports whether a word is followed by what people do or have.
func (p *passage) acts(i int) bool {
	next := p.at(i + 1)
	return isPersonVerb(next.folded) && next.gap == " " || next.folded == "s" && isApostrophe(next.gap) ||
		p.at(i+2).folded == "born"
}

// usedAsSubject tells "Mercy says" from "Customer says", "Payment confirmed" and "Let's".
func (p *passage) usedAsSubject(i int) bool {
	return isSpeech(p.at(i+1).folded) && !isKnownHeading(p.at(i).folded) && !isRole(p.at(i).folded)
}

// pairedWithName reports whether a word is listed with another that has a capital, as in "Ash and Ivy".
func (p *passage) pairedWithName(i int) bool {
	other := p.at(i + 2)
	return p.at(i+1).folded == "and" && other.capital && !other.shouted && other.givenName()
}

func (p *passage) isLabel(i int) bool {
	return strings.HasPrefix(strings.TrimLeft(p.after(i), "*"), ":")
}

// speaks reports whether a word says who is talking, as it does after the time in a chat.
func (p *passage) speaks(i int) bool {
	t, before := p.at(i), p.at(i-1)
	timed := (before.digits && before.gap == ":" || before.folded == "am" || before.folded == "pm") &&
		!strings.Contains(t.gap, "\n")
	marked := strings.HasPrefix(p.after(i), ": ") || strings.HasPrefix(p.after(i), "> ") && timed
	return marked && (timed || t.givenName() && (i == 0 || strings.Contains(t.gap, "\n"))) &&
		!isCodeWord(t.folded) && !isRole(t.folded) && !isKnownHeading(t.folded) &&
		(t.borne() || t.capital && !t.shouted)
}

// inTitle reports whether a word stands among common ones with capitals, as in "Upgrade Cabin Class".
func (p *passage) inTitle(i int) bool {
	for step := -1; step <= 1; step += 2 {
		for j := i + step; p.at(j).capital && p.at(max(j, j-step)).gap == " " && j > i-4 && j < i+4; j += step {
			if t := p.at(j); t.usage.Is(words.Common) && !t.nameLike() && !isFunctionWord(t.folded) &&
				(step > 0 || !p.opensSentence(j)) {
				return true
			}
		}
	}
	return false
}

func isPlural(folded string) bool {
	stem, plural := strings.CutSuffix(folded, "s")
	return plural && plainWord(stem, words.Common|words.Everyday)
}

func isInflected(folded string) bool { return strings.HasSuffix(folded, "ed") || isPlural(folded) }
