// Package naming compares the English names that APIs give to routes, arguments and fields.
package naming

import (
	"slices"
	"strings"
	"unicode"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Words divides PageSize, page_size, page-size and page[size] into the same small words.
func Words(name string) (words []string) {
	runes, start := []rune(name), -1
	end := func(i int) {
		if start >= 0 {
			words = append(words, strings.ToLower(string(runes[start:i])))
		}
		start = -1
	}
	for i, r := range runes {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			end(i)
			continue
		}
		lowerNext := i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2]) // not the s of IDs
		if start >= 0 && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || lowerNext) {
			end(i)
		}
		if start < 0 {
			start = i
		}
	}
	end(len(runes))
	return words
}

// Bare makes one word of a name, however it is divided.
func Bare(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Snake spells a name like page_size.
func Snake(name string) string { return strings.Join(Words(name), "_") }

// Among returns the first of the wanted names that names has, as names spells it.
func Among(names []string, wanted ...string) string {
	bare := make([]string, len(names))
	for i, name := range names {
		bare[i] = Bare(name)
	}
	for _, word := range wanted {
		if slices.Contains(names, word) {
			return word
		}
		if i := slices.Index(bare, Bare(word)); i >= 0 && bare[i] != "" {
			return names[i]
		}
	}
	return ""
}

// Is reports whether a name is one of some bare words, which have spaces between them.
func Is(name, words string) bool {
	bare := Bare(name)
	return bare != "" && strings.Contains(" "+words+" ", " "+bare+" ")
}

// Has reports whether one of a name's words is among these.
func Has(name, words string) bool {
	return slices.ContainsFunc(Words(name), func(word string) bool { return Is(word, words) })
}

// Singular undoes a regular plural.
func Singular(word string) string {
	for _, ending := range [][2]string{
		{"ies", "y"}, {"sses", "ss"}, {"statuses", "status"}, {"aliases", "alias"}, {"xes", "x"}, {"shes", "sh"},
		{"caches", "cache"}, {"ches", "ch"}, {"people", "person"}, {"ss", "ss"}, {"status", "status"}, {"s", ""},
	} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok {
			return stem + ending[1]
		}
	}
	return word
}

// Plural returns a word's regular plural.
func Plural(word string) string {
	word = Singular(word)
	switch end := word[max(0, len(word)-2):]; {
	case strings.HasSuffix(end, "y") && !strings.ContainsAny(end, "aeou"):
		return word[:len(word)-1] + "ies"
	case strings.HasSuffix(end, "s"), strings.HasSuffix(end, "x"), end == "ch", end == "sh":
		return word + "es"
	}
	return word + "s"
}

// Participles lists how a verb's past participle may be spelled.
func Participles(verb string) []string {
	if verb == "" {
		return nil
	}
	irregular := map[string]string{"pay": "paid", "send": "sent", "hold": "held", "hide": "hidden", "freeze": "frozen"}
	last := len(verb) - 1
	return []string{irregular[verb], verb + "d", verb + "ed", verb + verb[last:] + "ed", verb[:last] + "ied", verb}
}

// Identifier keeps the characters that a tool's name may have.
func Identifier(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}), "_")
}

// Keys names an object's members.
func Keys(object jv.Value) (names []string) {
	for _, member := range object.Members() {
		names = append(names, member.Key)
	}
	return names
}

// IsCredential reports whether an argument carries a caller's key, which a simulator doesn't check.
func IsCredential(name string) bool {
	return Is(name, "token accesstoken apikey apitoken authtoken privatetoken oauthtoken hapikey")
}
