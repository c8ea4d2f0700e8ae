package screen

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// NoTables is for a value that is judged on its own.
type NoTables struct{}

// IsName implements Tables.
func (NoTables) IsName(string) bool { return false }

// Kept implements Tables.
func (NoTables) Kept(string, bool) int { return 0 }

// IsSentence tells writing from titles and lists, whose words are mostly capitalised.
func IsSentence(value string) bool {
	all, lower := 0, 0
	for word := range strings.FieldsSeq(value) {
		first, _ := utf8.DecodeRuneInString(word)
		if all++; unicode.IsLower(first) {
			lower++
		}
	}
	return all >= 4 && lower >= 3 && lower*2 >= all
}

// IsPlace reports whether a value is a country, a state or a large city.
func IsPlace(value string) bool {
	folded := words.Fold(value)
	return words.Of(folded).Is(words.Place) || words.UsageOf(folded).Is(words.Region)
}

// IsStandardCode reports whether a value is harmless even if it is the only one of its field: a word
// such as "pending", a name such as one_way or en-US, a code such as USD, or a well-known place.
func IsStandardCode(value string) bool {
	if len(value) > 40 {
		return false
	}
	p := read(value, nil, NoTables{})
	codes, names := true, strings.Contains(value, "_") && !strings.Contains(value, " ")
	for i := range p.tokens {
		t := &p.tokens[i]
		short := t.isWord() && !t.nameLike() &&
			(t.size == 2 && (!t.capital || t.shouted) || t.size == 3 && t.shouted) && len(t.folded) == t.size
		codes = codes && (isCodeWord(t.folded) && (len(p.tokens) == 1 || !t.capital || !t.nameLike()) || short)
		names = names && t.usage.Is(words.Common|words.Everyday|words.Term) && !t.givenName()
	}
	return codes && len(p.tokens) <= 3 || names || IsPlace(value)
}

// IsCode reports whether a value that its field repeats is a code. If the heading says that it is
// one, it may be an identifier that no dictionary has.
func IsCode(value string, headed bool) bool {
	p := read(value, nil, NoTables{})
	if len(value) > 60 || len(p.tokens) > 6 || strings.Contains(value, "://") || strings.Count(value, ":") > 2 ||
		detect.LooksLikeAddress(value) {
		return false
	}
	p.languages = words.InAnyLanguage
	identifier := headed && !strings.ContainsAny(value, " ,.") && (!p.cased || len(p.tokens) > 1)
	names, given := 0, false
	for i := range p.tokens {
		t := &p.tokens[i]
		abbreviation := t.size <= 2 && !t.nameLike() || t.shouted && (t.size <= 3 || t.size <= 5 && p.hasDigits)
		switch first, _ := utf8.DecodeRuneInString(t.folded); {
		case t.unspaced || !t.digits && !isListedScript(t.folded):
			return headed && len(p.tokens) == 1 && strings.ContainsRune(statusCharacters, first)
		case t.digits || abbreviation || isCodeWord(t.folded) && len(p.tokens) == 1:
		case t.class.Is(words.Given) && t.capital, !p.ordinary(t) && (t.nameLike() || !identifier):
			return false
		case t.nameLike() && (t.capital || !t.usage.Is(words.Common) || t.givenName()),
			t.usage.Is(words.Proper) && t.capital,
			t.usage&words.InAnyLanguage == words.InEnglish && !t.usage.Is(words.Common|words.Everyday) &&
				len(p.tokens) > 1:
			names, given = names+1, given || t.givenName()
		}
	}
	spaced := strings.ContainsAny(value, " .")
	return p.digitCount(0, len(p.tokens)-1) < postcodeDigits && (!given || !spaced) &&
		(names*2 <= len(p.tokens) || headed && names == 1 && !given)
}

// statusCharacters start the words for a status or a sex in Chinese, Japanese and Korean, and hardly a name.
const statusCharacters = "已待未完取正处處処进進失启禁有无無男女是否发発配支退审受対완대취처승활비남여"

// IsPlainID reports whether a value has the shape of a row's id, with no name in it.
func IsPlainID(value string) bool {
	if len(value) > 128 || strings.ContainsAny(value, " @\n") || strings.Count(value, ":") >= 5 ||
		detect.Timestamp(value) {
		return false
	}
	if strings.Trim(value, "0123456789") == "" {
		return true
	}
	p := read(value, nil, NoTables{})
	p.languages = words.InEnglish
	random := p.hasDigits && strings.ContainsFunc(value, unicode.IsUpper) &&
		strings.ContainsFunc(value, unicode.IsLower)
	for i := range p.tokens {
		t, raw := &p.tokens[i], value[p.tokens[i].start:p.tokens[i].end]
		inside := i > 0 && t.gap == "" || p.at(i+1).digits && p.at(i+1).gap == "" && p.at(i+2).gap == ""
		prefix := i == 0 && p.at(1).gap != "" && p.hasDigits &&
			(t.size <= 4 || t.shouted || len(value)-t.end > 8 && p.mixed(1, len(p.tokens)-1))
		switch {
		case t.unspaced:
			return false
		case t.digits || t.size <= 3 && (p.hasDigits || t.shouted) || inside || strings.Trim(t.folded, "abcdef") == "":
		case t.shouted && t.size <= 8 && !t.class.Is(words.Given|words.Family):
		case !t.shouted && strings.ContainsFunc(raw[1:], unicode.IsUpper) && (random || i > 0):
		case t.givenName() || t.nameLike() && !t.usage.Is(words.Common) || !p.ordinary(t) && !prefix:
			return false
		}
	}
	return true
}

// NamesSomeone tells data, such as "Xochi Quibbler" or jo.miller, from the name of a field or a file,
// in which rare words are usual.
func NamesSomeone(name string) bool {
	if len(name) > 200 {
		return true
	}
	p := read(name, nil, NoTables{})
	p.languages = words.InAnyLanguage
	sure := func(t token) bool { return t.isWord() && (!p.ordinary(&t) || t.class.Is(words.Given)) }
	if !slices.ContainsFunc(p.tokens, sure) && (!strings.Contains(name, " ") || !isTitled(p.tokens)) {
		return false
	}
	rare, named, plain, uncommon := 0, 0, 0, 0
	for i := range p.tokens {
		switch t := &p.tokens[i]; {
		case t.digits || t.unspaced || t.size == 1 || !isListedScript(t.folded):
		case t.class.Is(words.Given|words.Family) && !t.usage.Is(words.InEnglish|words.Common) && t.size > 3:
			named += 2
		case t.nameLike() && !isFunctionWord(t.folded) && !isJargon(t.folded) &&
			(t.givenName() || named+rare > 0 || !p.ordinary(t)):
			named++
		case !p.ordinary(t) && t.capital && !t.shouted && t.size > 3 && !isCompound(t.folded, words.InAnyLanguage, 3):
			if before := p.at(i - 1); before.capital && before.givenName() && t.gap == " " {
				named++ // a surname, as in "Notes for Jo Oduya"
			} else {
				rare++
			}
		case t.usage&^words.Proper == words.InEnglish && !t.class.Is(words.English),
			t.usage.Is(words.Proper) && named > 0:
			uncommon++
		default:
			plain++
		}
	}
	if detect.Label(name) != "" || detect.About(name, "") != detect.NoTopic {
		return named >= 3 && len(p.tokens) > 2
	}
	return named+rare > 0 && named+rare+uncommon >= 2 && (plain == 0 || named >= 2)
}

// IsUnderstood reports whether a heading is all ordinary words, with no abbreviation that could be anything.
func IsUnderstood(heading string) bool {
	p := read(heading, nil, NoTables{})
	p.languages = words.InAnyLanguage
	return p.at(0).isWord() && !slices.ContainsFunc(p.tokens, func(t token) bool {
		spelledOut := t.size > 3 && (p.ordinary(&t) || p.isCamelCase(heading[t.start:t.end]) ||
			isCompound(t.folded, words.InAnyLanguage, 4))
		return t.isWord() && !spelledOut && !isKnownHeading(t.folded) && !isFunctionWord(t.folded) &&
			!t.class.Is(words.English)
	})
}

func isKnownHeading(word string) bool {
	return detect.Label(word) != "" || detect.About(word, "") != detect.NoTopic
}

// IsHeading reports whether a cell surely reads as the name of a column.
func IsHeading(cell string) bool {
	p := read(cell, nil, NoTables{})
	p.languages = words.InAnyLanguage
	named := slices.ContainsFunc(p.tokens, func(t token) bool { return t.capital && t.nameLike() || t.givenName() })
	plain := !slices.ContainsFunc(p.tokens, func(t token) bool { return t.isWord() && t.size > 1 && !p.ordinary(&t) })
	programmed := strings.Contains(cell, "_") ||
		len(p.tokens) == 2 && p.tokens[0].size <= 3 && p.tokens[1].digits && p.tokens[1].size <= 2
	return len(p.tokens) > 0 && p.tokens[0].isWord() &&
		(isKnownHeading(cell) || !named && (plain || programmed))
}
