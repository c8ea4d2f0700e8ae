// Package words holds the word lists that masking reads, and the folding that makes spellings equal.
//
// english.txt is the lower-case words of SCOWL's small American list; see english.LICENSE. It and
// lists.txt decide which pseudonyms there are, so neither may change. The vocabulary may.
package words

import (
	_ "embed"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var (
	//go:embed lists.txt
	listsText string
	//go:embed english.txt
	englishText string
)

// Class is the set of lists that a word is in.
type Class uint16

// The lists.
const (
	English      Class = 1 << iota // an ordinary word
	Given                          // a given name
	Family                         // a family name
	Vietnamese                     // any part of a Vietnamese name
	VietFamily                     // a Vietnamese family name
	Honorific                      // Mrs, Dr
	Particle                       // van, de
	Street                         // road, rue
	StreetFirst                    // a street word that comes before the street's name
	StreetEnding                   // -strasse, -gatan
	Unit                           // suite, box, north
	Place                          // a country, state or city; a space joins its words
	People                         // a nationality or faith
	Company                        // Inc, GmbH
	Calendar                       // a month or weekday
)

// Is reports whether the word is in any of these lists.
func (c Class) Is(lists Class) bool { return c&lists != 0 }

type index struct {
	classes table[Class]
	lists   map[Class][]string
}

var load = sync.OnceValue(func() index {
	headings := map[string]Class{
		"[ordinary]": English, "[given]": Given, "[family]": Family, "[vietnamese]": Vietnamese,
		"[viet-family]": VietFamily, "[honorific]": Honorific, "[particle]": Particle, "[street]": Street,
		"[street-first]": StreetFirst, "[street-ending]": StreetEnding, "[unit]": Unit, "[place]": Place,
		"[people]": People, "[company]": Company, "[calendar]": Calendar,
	}
	all := index{make(table[Class], 1<<17), map[Class][]string{}}
	for word := range strings.FieldsSeq(englishText) {
		all.classes.add(word, English)
	}
	var list Class
	for word := range strings.FieldsSeq(listsText) {
		if class, ok := headings[word]; ok {
			list = class
			continue
		}
		word = strings.ReplaceAll(word, "_", " ")
		all.classes.add(Fold(word), list)
		all.lists[list] = append(all.lists[list], word)
	}
	return all
})

// Of returns the lists that a folded word is in.
func Of(folded string) Class { return load().classes.get(folded) }

// List returns one list in order, in lower case and with its accents.
func List(list Class) []string { return load().lists[list] }

// Fold drops letter case and accents: Nguyễn and NGUYEN both give nguyen.
func Fold(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return strings.Map(foldRune, norm.NFD.String(text))
		}
	}
	return strings.ToLower(text)
}

func foldRune(r rune) rune {
	switch r = unicode.ToLower(r); {
	case 0x300 <= r && r <= 0x36f:
		return -1
	case r == 'đ':
		return 'd'
	case r == 'ø':
		return 'o'
	case r == 'ł':
		return 'l'
	case r == 'ı':
		return 'i'
	case r == 'ς':
		return 'σ'
	}
	return r
}

// IsLetter reports whether r is a letter, or a mark that belongs to one.
func IsLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z'
	}
	return unicode.IsLetter(r) || unicode.IsMark(r)
}

// Unspaced reports whether r is of a script whose words run into each other.
func Unspaced(r rune) bool {
	return r >= 0xe00 && unicode.IsLetter(r) &&
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// Token is a run of letters or of digits, or one character of an unspaced script.
type Token struct {
	Start, End int
	Digits     bool
}

// Next returns the first token at or after a byte offset.
func Next(text string, from int) (Token, bool) {
	for i, r := range text[from:] {
		start := from + i
		if end := start; r < utf8.RuneSelf && IsLetter(r) { // most words are ASCII, and need no decoding
			for end < len(text) && (text[end]|0x20)-'a' < 26 {
				end++
			}
			if end == len(text) || text[end] < utf8.RuneSelf {
				return Token{Start: start, End: end}, true
			}
		}
		if '0' <= r && r <= '9' {
			end := start
			for end < len(text) && '0' <= text[end] && text[end] <= '9' {
				end++
			}
			return Token{start, end, true}, true
		}
		if !IsLetter(r) {
			continue
		}
		if Unspaced(r) {
			return Token{Start: start, End: start + utf8.RuneLen(r)}, true
		}
		for j, r := range text[start:] {
			if !IsLetter(r) || Unspaced(r) {
				return Token{Start: start, End: start + j}, true
			}
		}
		return Token{Start: start, End: len(text)}, true
	}
	return Token{}, false
}
