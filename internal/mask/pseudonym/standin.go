package pseudonym

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// For returns the pseudonym for a value of a personal kind. Blanks and the space around a value stay.
// A value that isn't of the kind's form is replaced all the same, character by character.
func (m *Maker) For(kind detect.Kind, value string) string {
	if detect.Blank(value) {
		return value
	}
	core := strings.TrimSpace(value)
	if len(core) == len(value) {
		return m.forCore(kind, value)
	}
	start := strings.Index(value, core)
	return value[:start] + m.forCore(kind, core) + value[start+len(core):]
}

// withOwnDigits masks a value whose digits are of another script, such as ٠٥٠ or ０９０.
func (m *Maker) withOwnDigits(kind detect.Kind, value string, zero rune) string {
	move := func(text string, from, to rune) string {
		return strings.Map(func(r rune) rune {
			if from <= r && r <= from+9 {
				return r - from + to
			}
			return r
		}, text)
	}
	return move(m.forCore(kind, move(value, zero, '0')), '0', zero)
}

// roundedNumber returns where the exponent starts in what a spreadsheet made of a long number: 8.49123E+10.
func roundedNumber(value string) int {
	if at := len(value) - 4; at > 2 && value[at:at+2] == "E+" && detect.Quantity(value[:at]) {
		return at
	}
	return 0
}

func (m *Maker) forCore(kind detect.Kind, value string) string {
	for _, r := range value {
		if r > unicode.MaxASCII && unicode.IsDigit(r) {
			zero := r
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			return m.withOwnDigits(kind, value, r-(r-zero)%10)
		}
	}
	if at := roundedNumber(value); at > 0 {
		return m.characters(value[:at], numeral) + value[at:]
	}
	switch kind {
	case detect.Name:
		return m.phrase(value, words.Honorific)
	case detect.Username:
		return m.phrase(value, 0)
	case detect.Address:
		return m.phrase(value, words.Street|words.Unit)
	case detect.Email:
		return m.email(value)
	case detect.Phone:
		return m.phone(value)
	case detect.Card:
		return m.card(value)
	case detect.IBAN:
		return m.iban(value)
	case detect.NationalID:
		return m.nationalID(value)
	case detect.IP:
		return m.ip(value)
	case detect.BirthDate:
		return m.dates.get(value, func(value string) string { return m.Date(value, false) })
	case detect.Coordinate:
		if whole, fraction, ok := strings.Cut(value, "."); ok {
			return whole + "." + m.characters(fraction, digit)
		}
		return value
	case detect.UUID:
		made := []byte(m.code(value))
		if len(made) == 36 && len(value) == 36 {
			made[14], made[19] = value[14], value[19]
		}
		return string(made)
	case detect.Secret:
		prefix := detect.SecretPrefix(value)
		return value[:prefix] + m.capitals(m.characters(value[prefix:], symbol))
	}
	return m.code(value)
}

func (m *Maker) characters(text string, alphabetOf func(int, rune) alphabet) string {
	runes := []rune(text)
	m.scramble(runes, alphabetOf)
	return string(runes)
}

// code replaces letters and digits alike in either letter case.
func (m *Maker) code(text string) string {
	runes := []rune(strings.ToLower(text))
	m.scramble(runes, symbol)
	for i, r := range []rune(text) {
		if unicode.IsUpper(r) {
			runes[i] = unicode.ToUpper(runes[i])
		}
	}
	return string(runes)
}

// capitals replaces those beyond ASCII, which have no alphabet of their own.
func (m *Maker) capitals(text string) string {
	runes := []rune(text)
	var places []int
	var lower []rune
	for i, r := range runes {
		if r > unicode.MaxASCII && unicode.IsUpper(r) {
			places, lower = append(places, i), append(lower, unicode.ToLower(r))
		}
	}
	m.scramble(lower, letter)
	for i, place := range places {
		runes[place] = unicode.ToUpper(lower[i])
	}
	return string(runes)
}

// domain returns a name under .example, where no mail can go.
func (m *Maker) domain(name string) string {
	if detect.ReservedDomain(name) {
		return name
	}
	const consonants, vowels = "bcdfghjklmnprstv", "aeiou"
	var label []byte
	for sum := m.hash(strings.ToLower(name)); len(label) < 8; sum /= 80 {
		label = append(label, consonants[sum%16], vowels[sum/16%5])
	}
	return matchCase(string(label)+".example", name)
}

func digitPlaces(text string) []int {
	places := make([]int, 0, 20)
	for i := range len(text) {
		if '0' <= text[i] && text[i] <= '9' {
			places = append(places, i)
		}
	}
	return places
}

// phone replaces the last seven digits, so that a number agrees with and without its country code.
func (m *Maker) phone(number string) string {
	places := digitPlaces(number)
	if len(places) < 3 {
		return m.code(number)
	}
	if cut := strings.IndexAny(number[places[min(6, len(places)-1)]:], "xXeE,;/"); cut > 0 && len(places) > 7 {
		cut += places[6]
		if rest := number[cut:]; len(digitPlaces(rest)) >= 7 {
			return m.phone(number[:cut]) + rest[:1] + m.phone(rest[1:])
		}
		return m.phone(number[:cut]) + m.characters(number[cut:], digit)
	}
	from := places[max(0, len(places)-7)]
	return number[:from] + m.characters(number[from:], numeral)
}

// card keeps the two digits that tell the brand. A right check digit stays right, and a wrong one wrong.
func (m *Maker) card(number string) string {
	places := digitPlaces(number)
	if len(places) < 12 {
		return m.characters(number, numeral)
	}
	from, check := places[2], places[len(places)-1]
	body := number[:from] + m.characters(number[from:check], digit)
	return body + strconv.Itoa((10+detect.LuhnResidue(number)-detect.LuhnResidue(body+"0"))%10) + number[check+1:]
}

func (m *Maker) iban(number string) string {
	if len(number) < 15 || len(digitPlaces(number[:4])) != 2 || len(digitPlaces(number[2:4])) != 2 {
		return m.code(number)
	}
	account := m.code("-" + strings.TrimLeft(number[4:], " "))[1:]
	account = number[4:len(number)-len(account)] + account
	check := (97 + detect.IBANResidue(number) - detect.IBANResidue(number[:2]+"00"+account)) % 97
	if check < 2 {
		check += 97
	}
	return fmt.Sprintf("%s%02d%s", number[:2], check, account)
}

// nationalID keeps a number that could be a US social security number one that could be.
func (m *Maker) nationalID(id string) string {
	issuable := func(id string) bool {
		var d []byte
		for _, place := range digitPlaces(id) {
			d = append(d, id[place])
		}
		return len(d) == 9 && d[0] != '9' && string(d[:3]) != "000" && string(d[:3]) != "666" &&
			string(d[3:5]) != "00" && string(d[5:]) != "0000"
	}
	for made, want := id, issuable(id); ; {
		if made = m.code(made); issuable(made) == want {
			return made
		}
	}
}

// ip keeps a private address private, and a public one public.
func (m *Maker) ip(text string) string {
	address, err := netip.ParseAddr(text)
	if prefix, prefixErr := netip.ParsePrefix(text); prefixErr == nil && prefix.Addr() != prefix.Masked().Addr() {
		return m.ip(prefix.Addr().String()) + text[strings.IndexByte(text, '/'):]
	} else if prefixErr == nil || address.IsLoopback() || address.IsUnspecified() {
		return text
	}
	if err != nil {
		return m.code(text)
	}
	if !address.Is4() {
		return m.ipv6(address)
	}
	octets := address.As4()
	x := uint64(octets[0])<<24 | uint64(octets[1])<<16 | uint64(octets[2])<<8 | uint64(octets[3])
	public := func(a netip.Addr) bool {
		return a.IsGlobalUnicast() && !a.IsPrivate() && a.As4()[0] != 0 && a.As4()[0] < 224
	}
	size := uint64(1 << 16)
	if public(address) {
		size = 1 << 32
	}
	for {
		x = x - x%size + m.next(x%size, size, 0)
		made := netip.AddrFrom4([4]byte{byte(x >> 24), byte(x >> 16), byte(x >> 8), byte(x)})
		if public(made) == public(address) && (!m.tight || len(made.String()) <= len(text)) {
			return made.String()
		}
	}
}

func (m *Maker) ipv6(address netip.Addr) string {
	if address.Is4In6() {
		return "::ffff:" + m.ip(address.Unmap().String())
	}
	full := address.StringExpanded()
	if made, err := netip.ParseAddr(full[:5] + m.characters(full[5:], symbol)); err == nil {
		return made.String()
	}
	return m.code(full)
}
