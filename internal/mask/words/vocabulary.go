package words

import (
	_ "embed"
	"strings"
	"sync"
)

// vocabularyText is written by scripts/make-word-lists.sh; see vocabulary.LICENSE. Unlike the other
// lists it has no say in what a stand-in is, so it may change freely.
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

// entry holds a hash of its word, rather than the word, so that the table is small and has no pointers.
type entry struct {
	check uint32
	usage Usage
}

const slots = 1 << 18 // about one and a half for each word

// slotOf finds a word's entry, or the free one that it would take. A space and an underscore are alike.
func slotOf(table *[slots]entry, word string) (slot *entry, check uint32) {
	hash := uint64(14695981039346656037)
	for i := range len(word) {
		if c := word[i]; c == '_' {
			hash = (hash ^ ' ') * 1099511628211
		} else {
			hash = (hash ^ uint64(c)) * 1099511628211
		}
	}
	hash = (hash ^ hash>>32) * 0x94d049bb133111eb
	for at, check := hash>>46, uint32(hash>>8)|1; ; at = (at + 1) % slots {
		if table[at].check == check || table[at].check == 0 {
			return &table[at], check
		}
	}
}

var vocabulary = sync.OnceValue(func() *[slots]entry {
	sections := map[string]Usage{
		"[common]": Common, "[everyday]": Everyday, "[term]": Term, "[place]": Region, "[given]": GivenName,
		"[family]": FamilyName, "[proper]": Proper,
		"[en]": InEnglish, "[de]": InGerman, "[nl]": InDutch, "[sv]": InSwedish, "[vi]": InVietnamese,
	}
	table := new([slots]entry)
	section, language := Usage(0), InVietnamese
	for word := range strings.FieldsSeq(vocabularyText) {
		if word[0] != '[' {
			slot, check := slotOf(table, word)
			slot.check, slot.usage = check, slot.usage|section
		} else if section = sections[word]; section == 0 {
			language <<= 1
			section = language
		}
	}
	return table
})

// UsageOf looks up a folded word.
func UsageOf(folded string) Usage {
	slot, _ := slotOf(vocabulary(), folded)
	return slot.usage
}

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
