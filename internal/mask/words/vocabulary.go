package words

import (
	_ "embed"
	"strings"
	"sync"
)

// vocabularyText is written by scripts/make-word-lists.sh; see vocabulary.LICENSE. Unlike the other
// lists it has no say in what a pseudonym is, so it may change freely.
//
//go:embed vocabulary.txt
var vocabularyText string

// Usage is what the vocabulary says of a word.
type Usage uint32

// The usages. The bits above them are the other languages.
const (
	Common     Usage = 1 << iota // among the most frequent words of some language
	Everyday                     // less frequent, and known to any speaker of English
	Term                         // of computing, an abbreviation, or a large company
	Region                       // a country, state or large city; a space joins its words
	GivenName                    // also someone's given name
	FamilyName                   // also someone's family name
	Proper                       // also a proper noun of some kind
	InEnglish
	InGerman
	InDutch
	InSwedish
	InVietnamese

	// InAnyLanguage has the bit of each language.
	InAnyLanguage = ^(InEnglish - 1)
)

// Languages names those that have a word list, for people.
const Languages = "Dutch, English, French, German, Indonesian, Italian, Polish, Portuguese, Russian, Spanish, " +
	"Swedish, Turkish and Vietnamese"

// Is reports whether the word has any of these usages.
func (u Usage) Is(usages Usage) bool { return u&usages != 0 }

var vocabulary = sync.OnceValue(func() table[Usage] {
	sections := map[string]Usage{
		"[common]": Common, "[everyday]": Everyday, "[term]": Term, "[place]": Region, "[given]": GivenName,
		"[family]": FamilyName, "[proper]": Proper,
		"[en]": InEnglish, "[de]": InGerman, "[nl]": InDutch, "[sv]": InSwedish, "[vi]": InVietnamese,
	}
	all := make(table[Usage], 1<<19) // for some 200,000 words
	section, language := Usage(0), InVietnamese
	for word := range strings.FieldsSeq(vocabularyText) {
		if word[0] != '[' {
			all.add(strings.ReplaceAll(word, "_", " "), section)
		} else if section = sections[word]; section == 0 {
			language <<= 1
			section = language
		}
	}
	return all
})

// UsageOf looks up a folded word.
func UsageOf(folded string) Usage { return vocabulary().get(folded) }

// Set is a list of words that is indexed when it is first asked.
type Set func(word string) bool

// NewSet takes words that spaces separate. It is asked about folded ones.
func NewSet(list string) Set {
	index := sync.OnceValue(func() map[string]bool {
		all := map[string]bool{}
		for word := range strings.FieldsSeq(list) {
			all[Fold(word)] = true
		}
		return all
	})
	return func(word string) bool { return index()[word] }
}
