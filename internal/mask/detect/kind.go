// Package detect finds personal data by rules and word lists: by a field's name (Label), by a
// whole value (Value), and inside text (Patterns, Prose).
package detect

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is a kind of data, as a plan spells it.
type Kind string

// The personal kinds, which get pseudonyms.
const (
	Name       Kind = "name"
	Username   Kind = "username" // also an id that holds a name
	Email      Kind = "email"
	Phone      Kind = "phone"
	Address    Kind = "address"
	Postcode   Kind = "postcode"
	BirthDate  Kind = "birth-date"
	Card       Kind = "card"
	IBAN       Kind = "iban"
	NationalID Kind = "national-id"
	IP         Kind = "ip"
	Secret     Kind = "secret"
	Coordinate Kind = "coordinate"
	ID         Kind = "id" // any other identifying code, such as an account number
)

// UUID is an ID whose pseudonym keeps its version, which some databases check. No plan names it.
const UUID Kind = "uuid"

// The kinds that Prose recognises so that they are not taken for names. They are left as they are.
const (
	Place        Kind = "place"
	Organization Kind = "organization"
	Date         Kind = "date"
	Age          Kind = "age"
	Title        Kind = "title"
	People       Kind = "people" // a nationality or faith
	URL          Kind = "url"
)

// PersonalKinds lists the kinds that get pseudonyms.
func PersonalKinds() []Kind {
	return []Kind{Name, Username, Email, Phone, Address, Postcode, BirthDate, Card, IBAN, NationalID, IP, Secret,
		Coordinate, ID}
}

// Personal reports whether the kind gets a pseudonym.
func (k Kind) Personal() bool { return slices.Contains(PersonalKinds(), k) }

// Span is a stretch of text, in bytes.
type Span struct {
	Start, End int
	Kind       Kind
}

// Merge sorts spans and removes overlaps. The span that starts first wins, then the longer, then
// the one listed first; what a loser covers beyond the winner stays a span.
func Merge(spans []Span) []Span {
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	merged, end := spans[:0], 0
	for _, span := range spans {
		if span.End > end {
			span.Start, end = max(span.Start, end), span.End
			merged = append(merged, span)
		}
	}
	return merged
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }

// at returns text[i], or 0 outside the text.
func at(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// skip returns the end of the run of accepted bytes that starts at i.
func skip(text string, i int, accept func(byte) bool) int {
	for i < len(text) && accept(text[i]) {
		i++
	}
	return i
}

// among reports whether word is one of the space-separated choices.
func among(word, choices string) bool {
	for start := 0; word != "" && start < len(choices); start++ {
		found := strings.Index(choices[start:], word)
		if found < 0 {
			break
		}
		start += found
		if at(choices, start-1) <= ' ' && at(choices, start+len(word)) <= ' ' && !strings.Contains(word, " ") {
			return true
		}
	}
	return false
}
