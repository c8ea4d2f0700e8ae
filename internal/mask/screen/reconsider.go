package screen

import (
	"slices"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// Reconsider narrows names and addresses that were guessed by English rules, to which every word of
// another language is a rare one. It leaves out the ordinary words at either end.
func Reconsider(text string, guesses []detect.Span, tables Tables) []detect.Span {
	foreign := func(span detect.Span) bool {
		for token, ok := words.Next(text[:span.End], span.Start); ok; token, ok = words.Next(text[:span.End],
			token.End) {
			usage := words.UsageOf(words.Fold(text[token.Start:token.End]))
			if usage.Is(words.InAnyLanguage) && !usage.Is(words.InEnglish|words.GivenName|words.FamilyName) {
				return span.Kind == detect.Name || span.Kind == detect.Address
			}
		}
		return false
	}
	if !slices.ContainsFunc(guesses, foreign) {
		return guesses
	}
	p := read(text, nil, tables)
	p.chooseLanguages()
	plain := func(i int) bool {
		t := p.at(i)
		return t.usage.Is(p.languages&^words.InEnglish) && (!t.nameLike() || !t.capital && t.usage.Is(words.Common)) &&
			!t.isStreet() &&
			(!t.capital || p.opensSentence(i) || p.languages.Is(words.InGerman)) && !p.languages.Is(words.InVietnamese)
	}
	narrowed := guesses[:0]
	for _, span := range guesses {
		if foreign(span) {
			first, _ := slices.BinarySearchFunc(p.tokens, span.Start, func(t token, at int) int { return t.start - at })
			last := p.lastBefore(first, span.End)
			for first <= last && plain(first) {
				first++
			}
			for first <= last && plain(last) {
				last--
			}
			if first > last {
				continue
			}
			span.Start, span.End = p.tokens[first].start, p.tokens[last].end
		}
		narrowed = append(narrowed, span)
	}
	return narrowed
}
