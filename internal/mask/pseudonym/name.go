package pseudonym

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// word returns the pseudonym for one run of letters, in the same letter case and Unicode form.
func (m *Maker) word(original string) string {
	return m.words.get(original, func(original string) string {
		composed := norm.NFC.String(original)
		made := matchCase(m.lowerWord(strings.ToLower(composed)), composed)
		if composed != original {
			return norm.NFD.String(made)
		}
		return made
	})
}

func (m *Maker) lowerWord(word string) string {
	if made, ok := m.swap(word); ok && !m.tight {
		return made
	}
	// The walk passes over the words that are swapped, so that no two words get one pseudonym.
	for runes := []rune(word); ; {
		m.scramble(runes, letter)
		if _, swapped := m.swap(string(runes)); !swapped {
			return string(runes)
		}
	}
}

func matchCase(lower, model string) string {
	if model == strings.ToLower(model) {
		return lower
	}
	runes, pattern := []rune(lower), []rune(model)
	if len(pattern) > 1 && model == strings.ToUpper(model) {
		return strings.ToUpper(lower)
	}
	for i := range min(len(runes), len(pattern)) {
		if unicode.IsUpper(pattern[i]) {
			runes[i] = unicode.ToUpper(runes[i])
		}
	}
	return string(runes)
}

// phrase replaces each word and number on its own, so that "Mia", "LI, Mia" and mia_li_5207 agree.
// Words in the kept lists stay, unless nothing else would change.
func (m *Maker) phrase(text string, kept words.Class) string {
	var out strings.Builder
	out.Grow(len(text) + 16)
	end, afterNumber := 0, false
	for token, ok := words.Next(text, 0); ok; token, ok = words.Next(text, token.End) {
		out.WriteString(text[end:token.Start])
		switch part := text[token.Start:token.End]; {
		case token.Digits && len(part) <= 4:
			out.WriteString(m.words.get(part, func(part string) string { return m.characters(part, numeral) }))
		case token.Digits:
			out.WriteString(m.characters(part, numeral))
		case kept != 0 && words.Of(words.Fold(part)).Is(kept),
			kept.Is(words.Street) && afterNumber && end == token.Start:
			out.WriteString(part)
		default:
			out.WriteString(m.word(part))
		}
		end, afterNumber = token.End, token.Digits
	}
	out.WriteString(text[end:])
	if kept != 0 && out.String() == text {
		return m.phrase(text, 0)
	}
	return out.String()
}

func (m *Maker) email(address string) string {
	sign := strings.LastIndexByte(address, '@')
	if sign < 0 {
		return m.phrase(address, 0)
	} else if m.tight {
		return m.tightEmail(address, sign)
	}
	return m.phrase(address[:sign], 0) + "@" + m.domains.get(address[sign+1:], m.domain)
}

// tightEmail ends in .test where there is room. That leaves little of the domain, so the part before
// it depends on the whole address, and different addresses stay different.
func (m *Maker) tightEmail(address string, sign int) string {
	const ending = ".test"
	runes, local := []rune(strings.ToLower(address)), utf8.RuneCountInString(address[:sign])
	m.scramble(runes, func(i int, r rune) alphabet {
		if 'a' <= r && r <= 'z' {
			return tables().letters
		}
		return symbol(i, r)
	})
	if room := len(runes) - local - 1 - len(ending); room > 0 {
		label := strings.NewReplacer(".", "x", "-", "x").Replace(string(runes[local+1 : local+1+room]))
		return matchCase(string(runes[:local+1])+label+ending, address)
	}
	return matchCase(string(runes), address)
}
