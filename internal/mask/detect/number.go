package detect

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

const (
	cardCues  = "card cards cc visa mastercard amex maestro credit debit karte carte tarjeta"
	phoneCues = "phone telephone tel mobile cell fax call called calling dial ring sms text whatsapp reach hotline telefon telefono sdt thoai goi"
	idCues    = "ssn security passport license licence taxpayer cccd cmnd cuoc cpf dni pesel bsn aadhaar"
)

// number finds an IPv4 address, or a card, phone or identity number, that starts at an offset.
func number(text string, start int) (Span, bool) {
	if before := at(text, start-1); before == '_' || (before == '.' || before == '-') && isDigit(at(text, start-2)) {
		return Span{}, false
	}
	if span, ok := ipv4(text, start); ok {
		return span, true
	}
	// The longest reading comes first: a card may be followed by its expiry, or a phone by another.
	for end := digitGroups(text, start); end-start >= 7; end = start + strings.LastIndexByte(text[start:end], ' ') {
		candidate := text[start:end]
		extended := end + extension(text[end:])
		if isAlnum(at(text, extended)) || at(text, end) == '-' && isAlnum(at(text, end+1)) ||
			!isDigit(at(text, end-1)) {
			continue
		}
		if kind := numberKind(candidate, text[max(0, start-40):start]); kind != "" {
			return Span{start, extended, kind}, true
		}
	}
	return Span{}, false
}

func ipv4(text string, start int) (Span, bool) {
	run := strings.TrimRight(text[start:skip(text, start, func(c byte) bool { return isDigit(c) || c == '.' })], ".")
	if strings.Count(run, ".") != 3 || isLetter(at(text, start+len(run))) {
		return Span{}, false
	}
	address, err := netip.ParseAddr(run)
	version := strings.HasSuffix(run, ".0.0") || cued(text[max(0, start-9):start], "version chrome firefox safari")
	return Span{start, start + len(run), IP}, err == nil && !address.IsLoopback() && !version &&
		!strings.HasPrefix(run, "255.")
}

// digitGroups returns the end of the groups of digits that start at an offset.
func digitGroups(text string, start int) (end int) {
	end = start
	for i := start; i < len(text) && i-end <= 2 && i-start < 40; i++ {
		switch c := text[i]; {
		case isDigit(c):
			end = i + 1
		case c == '+' && i-start <= 1, c == '-', c == '(', c == ')', c == '.' && isDigit(at(text, i+1)),
			c == ' ' && i > start:
		default:
			return end
		}
	}
	return end
}

func extension(rest string) int {
	for _, mark := range [...]string{"x", " x", " ext. ", " ext "} {
		if strings.HasPrefix(rest, mark) && isDigit(at(rest, len(mark))) {
			return skip(rest, len(mark), isDigit)
		}
	}
	return 0
}

func numberKind(candidate, before string) Kind {
	digits := countDigits(candidate)
	if digits < 7 || strings.Count(candidate, "(") != strings.Count(candidate, ")") {
		return ""
	}
	shape := Shape(candidate)
	plain := digits == len(candidate)
	if digits >= 12 && digits <= 19 && (plain || strings.HasPrefix(shape, "9999 9999") ||
		strings.HasPrefix(shape, "9999-9999")) && LuhnResidue(candidate) == 0 {
		if issued := '2' <= candidate[0] && candidate[0] <= '6' && digits >= 13; issued || cued(before, cardCues) {
			return Card
		}
	}
	switch {
	case shape == "999-99-9999" || shape == "999.999.999-99":
		return NationalID
	case digits > 15 || Quantity(candidate) && !plain:
		return ""
	case strings.Contains(shape[:2], "+") && digits >= 8:
		return Phone
	case cued(before, idCues):
		return NationalID
	case endsInPhoneWord(before),
		cued(before, phoneCues) && !cued(before[max(0, len(before)-12):], "order id invoice ticket"):
		return Phone
	case among(strings.ReplaceAll(strings.TrimPrefix(shape, "9-"), " ", ""), "(999)999-9999 999-999-9999 999.999.9999"):
		return Phone
	case strings.HasPrefix(strings.TrimPrefix(candidate, "("), "0") && !plain && digits >= 9 && digits <= 13:
		return Phone
	case plain && digits == 10 && candidate[0] == '0' && strings.IndexByte("35789", candidate[1]) >= 0: // a Vietnamese mobile
		return Phone
	}
	return ""
}

// Shape spells every digit as 9.
func Shape(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '9'
		}
		return r
	}, text)
}

// Quantity reports whether text is a plain or decimal number, a range of years, or starts with a date.
func Quantity(text string) bool {
	whole := skip(text, skip(text, 0, func(c byte) bool { return c == '-' || c == '+' }), isDigit)
	if c := at(text, whole); whole == len(text) && at(text, 0) != '+' ||
		(c == '.' || c == ',') && skip(text, whole+1, isDigit) == len(text) {
		return whole > 0
	}
	if whole > 4 || whole == 0 {
		return false
	}
	if end := skip(text, 5, isDigit); whole == 4 && at(text, 4) == '-' && end == 9 &&
		(len(text) == 9 || text[9] == ' ') {
		return among(text[:2], "19 20") && among(text[5:7], "19 20")
	}
	return dateLength(text) > 0
}

// dateLength is the length of the date in digits that starts text, or 0.
func dateLength(text string) int {
	var sizes [3]int
	end := -1
	for i := range sizes {
		if c := at(text, end); i > 0 && c != '-' && c != '/' && c != '.' {
			return 0
		}
		start := end + 1
		end = skip(text, start, isDigit)
		sizes[i] = end - start
	}
	short := func(size int) bool { return size == 1 || size == 2 }
	ended := end == len(text) || text[end] == ' ' || text[end] == 'T'
	if ended && short(sizes[1]) && (sizes[0] == 4 && short(sizes[2]) || short(sizes[0]) && sizes[2] == 4) {
		return end
	}
	return 0
}

// Timestamp reports whether text is only a date in digits, with or without its time of day.
func Timestamp(text string) bool {
	end := dateLength(text)
	if end == 0 || len(text) > 35 || end < len(text) && at(text, end+3) != ':' {
		return false
	}
	return skip(text, end+1, func(c byte) bool { return isDigit(c) || strings.IndexByte(":.+-Z", c) >= 0 }) >= len(text)
}

// LuhnResidue is 0 for a number with the right check digit. It ignores separators.
func LuhnResidue(text string) int {
	sum, double := 0, false
	for i := len(text) - 1; i >= 0; i-- {
		if !isDigit(text[i]) {
			continue
		}
		digit := int(text[i] - '0')
		if double {
			digit = digit*2%10 + digit/5
		}
		sum, double = sum+digit, !double
	}
	return sum % 10
}

// cued reports whether text holds one of the space-separated words.
func cued(text, cues string) bool {
	for token, ok := words.Next(text, 0); ok; token, ok = words.Next(text, token.End) {
		if !token.Digits && among(words.Fold(text[token.Start:token.End]), cues) {
			return true
		}
	}
	return false
}

// endsInPhoneWord looks for a cue in the scripts whose words run into each other.
func endsInPhoneWord(before string) bool {
	before = before[max(0, len(before)-24):]
	return slices.ContainsFunc([]string{"电话", "電話", "手机", "携帯", "전화", "โทร"}, func(cue string) bool {
		return strings.Contains(before, cue)
	})
}
