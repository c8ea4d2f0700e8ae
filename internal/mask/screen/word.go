package screen

import (
	"strings"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

func (t *token) givenName() bool { return t.class.Is(words.Given) || t.usage.Is(words.GivenName) }

func (t *token) nameLike() bool {
	return t.known || t.givenName() || t.class.Is(words.Family) || t.usage.Is(words.FamilyName)
}

func (t *token) isWord() bool { return t.size > 0 && !t.digits }

// ordinary reports whether a word is in the dictionary of a language of the text.
func (p *passage) ordinary(t *token) bool {
	const listed = words.English | words.Calendar | words.People | words.Honorific | words.Company
	return t.usage.Is(p.languages|words.Term) || t.class.Is(listed) || isJargon(t.folded)
}

// word hides a word unless it is an ordinary one that doesn't stand as a name here.
func (p *passage) word(i int) {
	t := &p.tokens[i]
	switch {
	case t.digits:
	case t.unspaced || t.folded != "" && !isListedScript(t.folded):
		p.hideWord(i)
	case p.contracted(i):
		t.fate = kept
	case t.size == 1 || t.folded == "":
	case !p.ordinary(t) && !p.excused(i), p.ordinary(t) && p.standsAsName(i), p.introduces(i-1) && t.gap == " " && !p.ordinary(t):
		p.hideWord(i)
	}
}

// spelledOut hides a number or a name that someone dictates: "four one five five..." or "O-D-U-Y-A".
func (p *passage) spelledOut(i int) {
	single := func(t *token) bool { return t.size == 1 && t.isWord() && !t.unspaced || isDigitWord(t.folded) }
	last := i
	for single(p.at(last)) && single(p.at(last+1)) && len(p.at(last+1).gap) <= 2 && strings.Trim(p.at(last+1).gap, " ,-.") == "" {
		last++
	}
	for j := i; j <= last && last-i >= 3; j++ {
		p.hideWord(j)
	}
}

func isApostrophe(gap string) bool { return gap == "'" || gap == "’" }

// contracted reports whether a token is the "didn" or the "ll" of a contraction.
func (p *passage) contracted(i int) bool {
	t, next := p.at(i), p.at(i+1)
	return isApostrophe(t.gap) && i > 0 && isClitic(t.folded) ||
		isApostrophe(next.gap) && (next.folded == "t" && strings.HasSuffix(t.folded, "n") || t.folded == "qu")
}

// excused reports whether a word that no dictionary has can't be a name either.
func (p *passage) excused(i int) bool {
	t := &p.tokens[i]
	raw := p.text[t.start:t.end]
	switch {
	case t.class.Is(words.Street|words.Unit|words.Particle) && (t.size <= 3 && t.class.Is(words.Street) || !t.nameLike()):
		return true
	case t.size <= 5 && t.size > 2 && strings.HasSuffix(raw, "s") && raw[:len(raw)-1] == strings.ToUpper(raw[:len(raw)-1]): // IDs
		return true
	case t.nameLike():
		return false
	case !t.capital && isDerived(t.folded):
		return true
	case t.size == 2:
		return !t.capital || t.shouted
	case t.size <= 4 && raw[0] < unicode.MaxASCII && !strings.ContainsAny(t.folded, "aeiouy"):
		return !t.capital || t.shouted
	case t.shouted && t.size == 3:
		return p.cased || len(p.tokens) == 1 || !p.at(i-1).shouted && !p.at(i+1).shouted
	case !t.shouted && strings.ContainsFunc(raw[1:], unicode.IsUpper):
		return p.isCamelCase(raw)
	case p.languages.Is(words.InGerman | words.InDutch | words.InSwedish):
		return isCompound(t.folded, p.languages&^words.InEnglish, 4)
	}
	technical := t.gap == "/" || t.gap == "_" || t.gap == "=" || p.after(i) == "_" || strings.HasPrefix(p.after(i), "=")
	return technical && isCompound(t.folded, words.Common, 3)
}

func plainWord(folded string, among words.Usage) bool {
	usage := words.UsageOf(folded)
	named := usage.Is(words.GivenName|words.FamilyName) && (among != words.Common || !usage.Is(words.Common))
	return usage.Is(among) && !named && !words.Of(folded).Is(words.Given|words.Family)
}

func isCompound(folded string, among words.Usage, shortest int) bool {
	for cut := shortest; cut <= len(folded)-shortest && len(folded) < 40; cut++ {
		head := folded[:cut]
		if plainWord(folded[cut:], among) && (plainWord(head, among) || plainWord(strings.TrimSuffix(head, "s"), among)) {
			return true
		}
	}
	return false
}

// isCamelCase reports whether a word such as orderStatus is made of ordinary ones.
func (p *passage) isCamelCase(raw string) bool {
	start, names, parts := 0, 0, 0
	for end := 1; end <= len(raw); end++ {
		if end < len(raw) && (raw[end] < 'A' || raw[end] > 'Z' || raw[end-1] < 'a') {
			continue
		}
		part := words.Fold(raw[start:end])
		usage := words.UsageOf(part)
		if !usage.Is(words.Common|words.Everyday|words.Term) && !words.Of(part).Is(words.English) || len(part) == 1 {
			return false
		}
		if parts++; !plainWord(part, usage) && !plainWord(part, words.Common) {
			names++
		}
		start = end
	}
	return names*2 <= parts && (names == 0 || raw[0] >= 'a')
}

// standsAsName reads the neighbours of a word that may be either, such as Will, Baker or grace.
func (p *passage) standsAsName(i int) bool {
	t, before := p.at(i), p.at(i-1)
	near := len(t.gap) <= 3 && !strings.ContainsAny(t.gap, "!?:") && (!strings.Contains(t.gap, ".") || before.class.Is(words.Honorific))
	function := isFunctionWord(t.folded)
	marked := t.capital && !t.shouted
	switch {
	case t.class.Is(words.Honorific), t.class.Is(words.Calendar) && p.inDate(i):
		return false
	case near && p.introduces(i-1) && (marked || t.nameLike() || !p.cased && !t.usage.Is(words.Common)):
		return !function || marked && t.givenName()
	case near && isGreeting(before.folded) && !isAudience(t.folded):
		return marked && (!function || t.givenName()) || t.givenName() && !function
	case marked && p.after(i) == "-" && !p.at(i+1).capital && p.at(i+1).size <= 5 && p.at(i+1).isWord() && !p.at(i+1).usage.Is(words.InEnglish|words.Common):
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
	return t.class.Is(words.Honorific) && !before.digits && (t.capital || t.folded != "miss") || isIntroduction(t.folded) ||
		t.folded == "me" && strings.HasPrefix(before.folded, "call") && p.at(i+1).capital ||
		(t.folded == "is" || t.folded == "s") && (before.folded == "name" || before.folded == "surname")
}

func (p *passage) inDate(i int) bool {
	t := p.at(i)
	return !t.givenName() || p.at(i-1).digits || p.at(i+1).digits || isTimeWord(p.at(i-1).folded)
}

func (p *passage) capitalisedName(i int) bool {
	t, before, next := p.at(i), p.at(i-1), p.at(i+1)
	acts := isPersonVerb(next.folded) && next.gap == " " || next.folded == "s" && isApostrophe(next.gap) || p.at(i+2).folded == "born"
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
	titled := t.usage.Is(words.Common) && (before.capital && t.gap == " " && !p.opensSentence(i-1) || next.capital && next.gap == " ")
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
		return !label && (!determined || !t.usage.Is(words.Common|words.Everyday)) && !titled && (!isCodeWord(t.folded) || t.class.Is(words.Family)) &&
			(before.fate == hidden || !before.capital || t.gap != " " || !t.usage.Is(words.Common))
	}
	if !determined && !label && !p.inTitle(i) && !t.usage.Is(words.Common|words.Term) && !isCodeWord(t.folded) && t.class&^words.English == 0 && !isJargon(t.folded) {
		return true
	}
	// Other languages than English have no list of their everyday words, and write few with a capital.
	return !t.usage.Is(words.Common|words.Everyday|words.Term) && !t.class.Is(words.English|words.Company|words.Calendar) && !isJargon(t.folded)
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
		if stem, ok := strings.CutSuffix(folded, ending); ok && len(stem) > 4 && plainWord(stem, words.InEnglish|words.Term) {
			return true
		}
	}
	return false
}

// uncapitalisedName judges a word that is also a name, in lower case or all in capitals.
func (p *passage) uncapitalisedName(i int) bool {
	t, next := p.at(i), p.at(i+1)
	joined := next.gap == "." || next.gap == "_" || next.gap == "-"
	everyday := t.usage.Is(words.Common|words.Everyday) || t.class.Is(words.English) || t.usage.Is(p.languages&^words.InEnglish)
	switch {
	case isJargon(t.folded):
		return false
	case !everyday:
		return true
	case t.class.Is(words.Given) && isCompanion(p.at(i-1).folded) && !joined && !isObject(next.folded) && (!p.cased || p.at(i-1).folded != "its"):
		return true
	case t.givenName() && t.gap != " " && p.after(i) != " " && !joined && strings.ContainsAny(t.gap, `'"-`) && !isCodeWord(t.folded) && len(t.gap) > 1:
		return true // on its own, as a login is in a log
	case p.cased && !t.shouted && !joined, isDeterminer(p.at(i-1).folded) && p.at(i-1).folded != "its", strings.HasPrefix(p.after(i), "="):
		return false
	case t.givenName() && next.nameLike() && !isFunctionWord(next.folded) && (joined || next.gap == " "):
		return !strings.HasPrefix(p.after(i+1), "=")
	case t.class.Is(words.VietFamily) && next.class.Is(words.Vietnamese):
		return true
	}
	listed := t.class.Is(words.Given) || t.known
	return !joined && ((listed || t.givenName()) && !t.usage.Is(words.Common) || t.class.Is(words.Family) && !p.cased && !t.usage.Is(words.Common) ||
		t.givenName() && (isPersonVerb(next.folded) || listed && isCompanion(p.at(i-1).folded)))
}

// place keeps a country, a state or a large city.
func (p *passage) place(i int) {
	t := &p.tokens[i]
	if t.digits || t.unspaced || p.introduces(i-1) || p.at(i-1).fate == hidden && t.gap == " " && t.nameLike() {
		return
	}
	phrase, last := t.folded, -1
	if (t.class.Is(words.Place) || t.usage.Is(words.Region)) && (!t.nameLike() || t.class.Is(words.Place) && !t.known && !t.class.Is(words.Given) && t.size > 5 || isDirection(p.at(i-1).folded) && !t.known) {
		last = i
	}
	for j := i + 1; j < i+3 && t.capital && p.at(j).fate == open && p.at(j).isWord() && len(p.at(j).gap) == 1; j++ {
		if phrase += " " + p.at(j).folded; words.Of(phrase).Is(words.Place) || words.UsageOf(phrase).Is(words.Region) {
			last = j
		}
	}
	p.keep(i, last)
}
