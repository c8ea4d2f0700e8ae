package pseudonym

import (
	"slices"
	"sync"
	"unicode"
)

// alphabet is a sorted set of runes that may stand in for each other.
type alphabet []rune

func (a alphabet) index(r rune) uint64 {
	i, _ := slices.BinarySearch(a, r)
	return uint64(i)
}

type alphabets struct {
	digits, leading, letters, hex, upperHex, beyondHex, upperBeyondHex alphabet

	// sounds groups lower-case letters that sound alike, so that a pseudonym can be pronounced.
	sounds map[rune]alphabet
	blocks sync.Map // the letters of other scripts, by the first rune of their range
}

var tables = sync.OnceValue(func() *alphabets {
	all := &alphabets{
		digits: alphabet("0123456789"), leading: alphabet("123456789"), hex: alphabet("abcdef"),
		upperHex:  alphabet("ABCDEF"),
		letters:   alphabet("abcdefghijklmnopqrstuvwxyz"),
		beyondHex: alphabet("ghijklmnopqrstuvwxyz"), upperBeyondHex: alphabet("GHIJKLMNOPQRSTUVWXYZ"),
		sounds: map[rune]alphabet{},
	}
	for _, group := range []string{
		"aeiou", "lmnrs", "bcdfgkptv", "hjqwxyz", "àáâãäåèéêëìíîïòóôõöøùúûü", "çñ", "ćčďđłńňřśšťźżž", "āąēėęěīőūůű",
		"ăơưĩũạảấầẩẫậắằẳẵặẹẻẽếềểễệỉịọỏốồổỗộớờởỡợụủứừửữự", "ỳỵỷỹ", "ßæðýþÿ",
		"аеиоуыэюя", "лмнрс", "бвгдзкптф", "жхцчшщ", "йъь", "αεηιουω", "άέήίόύώ", "βγδζθκλμνξπρστφχψ", "ςϊϋΐΰ",
	} {
		letters := alphabet(group)
		slices.Sort(letters)
		for _, r := range letters {
			all.sounds[r] = letters
		}
	}
	return all
})

// letter is the alphabet of a lower-case or caseless letter. Marks have none, and stay.
func letter(_ int, r rune) alphabet {
	if letters, ok := tables().sounds[r]; ok || !unicode.IsLetter(r) {
		return letters
	}
	first, last := r&^127, r|127
	for _, script := range [...][2]rune{{0x3041, 0x3096}, {0x30a1, 0x30fa}, {0x4e00, 0x9fa5}, {0xac00, 0xd7a3}} {
		if script[0] <= r && r <= script[1] {
			first, last = script[0], script[1]
		}
	}
	if letters, ok := tables().blocks.Load(first); ok {
		return letters.(alphabet)
	}
	var letters alphabet
	for each := first; each <= last; each++ {
		if _, grouped := tables().sounds[each]; !grouped && unicode.IsLetter(each) && unicode.ToLower(each) == each {
			letters = append(letters, each)
		}
	}
	tables().blocks.Store(first, letters)
	return letters
}

func digit(_ int, r rune) alphabet {
	if '0' <= r && r <= '9' {
		return tables().digits
	}
	return nil
}

// numeral is digit for a number that may be stored as one: it gains and loses no leading zero.
func numeral(i int, r rune) alphabet {
	switch {
	case i == 0 && r == '0':
		return nil
	case i == 0 && '1' <= r && r <= '9':
		return tables().leading
	}
	return digit(i, r)
}

// symbol is the alphabet of a character in a code. Hexadecimal stays hexadecimal.
func symbol(i int, r rune) alphabet {
	switch all := tables(); {
	case 'a' <= r && r <= 'f':
		return all.hex
	case 'A' <= r && r <= 'F':
		return all.upperHex
	case 'g' <= r && r <= 'z':
		return all.beyondHex
	case 'G' <= r && r <= 'Z':
		return all.upperBeyondHex
	case r > unicode.MaxASCII && unicode.ToLower(r) == r:
		return letter(i, r)
	}
	return numeral(i, r)
}
