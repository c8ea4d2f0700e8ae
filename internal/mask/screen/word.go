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
	case p.namesStreet(i):
		p.hideWord(i)
	case !p.ordinary(t) && !p.excused(i), p.ordinary(t) && p.standsAsName(i),
		p.introduces(i-1) && t.gap == " " && !p.ordinary(t):
		p.hideWord(i)
	}
}

// spelledOut hides a number or a name that someone dictates: "four one five five..." or "O-D-U-Y-A".
func (p *passage) spelledOut(i int) {
	single := func(t *token) bool { return t.size == 1 && t.isWord() && !t.unspaced || isDigitWord(t.folded) }
	last := i
	for single(p.at(last)) && single(p.at(last+1)) && len(p.at(last+1).gap) <= 2 &&
		strings.Trim(p.at(last+1).gap, " ,-.") == "" {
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
	case t.class.Is(words.Street|words.Unit|words.Particle) &&
		(t.size <= 3 && t.class.Is(words.Street) || !t.nameLike()):
		return true
	case t.size <= 5 && t.size > 2 && strings.HasSuffix(raw, "s") &&
		raw[:len(raw)-1] == strings.ToUpper(raw[:len(raw)-1]): // IDs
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
		if plainWord(folded[cut:], among) && (plainWord(head, among) ||
			plainWord(strings.TrimSuffix(head, "s"), among)) {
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
