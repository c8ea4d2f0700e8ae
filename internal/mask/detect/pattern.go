package detect

import (
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// Patterns finds what its shape or its label gives away, in any text: e-mail and IP addresses,
// cards, IBANs, phone and social security numbers, and credentials. Spans may overlap.
func Patterns(text string) []Span {
	var spans, byLabel []Span
	for i := 0; i < len(text); i++ {
		c, span, found := text[i], Span{}, false
		switch {
		case c == '@':
			if span, found = email(text, i); found && at(text, span.Start-1) == '<' {
				byLabel = append(byLabel, displayName(text[:span.Start-1])...)
			}
		case c == ':' || c == '=':
			if span, found = ipv6(text, i); !found {
				span, found = urlPassword(text, i)
			}
			if value, ok := labelled(text, i); ok && !found {
				byLabel = append(byLabel, value)
			}
		case c == '>':
			if value, ok := tagged(text, i); ok {
				byLabel = append(byLabel, value)
			}
		case isAlnum(at(text, i-1)):
		case isDigit(c) || c == '+' || c == '(':
			span, found = number(text, i)
		case isLetter(c) || c == '-':
			if span, found = iban(text, i); !found {
				span, found = prefixedSecret(text, i)
			}
		}
		if found {
			spans, i = append(spans, span), max(i, span.End-1)
		}
	}
	return append(spans, byLabel...)
}

// Value returns the kind that the whole of a value has by its shape, or "".
func Value(value string) Kind {
	value = strings.TrimSpace(value)
	for _, span := range Patterns(value) {
		if span.Start == 0 && span.End == len(value) {
			return span.Kind
		}
	}
	return ""
}

func email(text string, sign int) (Span, bool) {
	part := func(extra string) func(rune) bool {
		return func(r rune) bool {
			return words.IsLetter(r) && !words.Unspaced(r) || unicode.IsDigit(r) || strings.ContainsRune(extra, r)
		}
	}
	start := len(strings.TrimRightFunc(text[:sign], part("._%+-'")))
	start = skip(text, start, func(c byte) bool { return c == '.' || c == '\'' || c == '-' })
	rest := text[sign+1:]
	domain := strings.TrimRight(rest[:len(rest)-len(strings.TrimLeftFunc(rest, part(".-")))], ".-")
	dot := strings.LastIndexByte(domain, '.')
	top := strings.ToLower(domain[dot+1:])
	ok := start < sign && dot > 0 && utf8.RuneCountInString(top) >= 2 && countDigits(top) == 0 &&
		!among(top, "png jpg jpeg gif svg webp js css")
	return Span{start, sign + 1 + len(domain), Email}, ok
}

// displayName finds the capitalised words that end text, as the name does in "Mia Li <mia@shop.example>".
func displayName(text string) []Span {
	text = strings.TrimRight(text, `" `)
	start := len(text)
	for range 4 {
		before := strings.TrimRight(text[:start], " ")
		word := len(strings.TrimRightFunc(before, func(r rune) bool { return words.IsLetter(r) || r == '-' }))
		if first, _ := utf8.DecodeRuneInString(before[word:]); !unicode.IsUpper(first) {
			break
		}
		start = word
	}
	if start == len(text) {
		return nil
	}
	return []Span{{start, len(text), Name}}
}

// ReservedDomain reports whether no mailbox can exist at this domain (RFC 2606).
func ReservedDomain(domain string) bool {
	domain = "." + strings.ToLower(domain)
	for _, ending := range []string{".example", ".test", ".invalid", ".localhost", ".example.com", ".example.net",
		".example.org"} {
		if strings.HasSuffix(domain, ending) {
			return true
		}
	}
	return false
}

func ipv6(text string, colon int) (Span, bool) {
	isHex := func(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
	start := colon
	for colon-start < 4 && isHex(at(text, start-1)) {
		start--
	}
	end := skip(text[:min(len(text), start+40)], start, func(c byte) bool { return isHex(c) || c == ':' })
	if at(text, end-1) == ':' && at(text, end-2) != ':' {
		end--
	}
	candidate := text[start:max(start, end)]
	if colon-start < 3 || strings.Count(candidate, ":") < 2 || countDigits(candidate) < 2 ||
		isAlnum(at(text, start-1)) || isAlnum(at(text, end)) {
		return Span{}, false
	}
	_, err := netip.ParseAddr(candidate)
	return Span{start, end, IP}, err == nil
}

func iban(text string, start int) (Span, bool) {
	if !isLetter(at(text, start+1)) || !isDigit(at(text, start+2)) || !isDigit(at(text, start+3)) {
		return Span{}, false
	}
	for end, length := start, 0; length <= 34; end++ {
		group := skip(text, end, isAlnum) - end
		end, length = end+group, length+group
		if length >= 15 && length <= 34 && length != 32 && IBANResidue(text[start:end]) == 1 { // 32 would be a hash
			return Span{start, end, IBAN}, true
		}
		if group != 4 || at(text, end) != ' ' {
			break
		}
	}
	return Span{}, false
}

// IBANResidue is 1 for an IBAN with the right check digits. It ignores separators.
func IBANResidue(text string) int {
	cut := min(4, len(text))
	residue := 0
	for _, c := range []byte(text[cut:] + text[:cut]) {
		if isDigit(c) {
			residue = (residue*10 + int(c-'0')) % 97
		} else if isLetter(c) {
			residue = (residue*100 + int(c|0x20-'a') + 10) % 97
		}
	}
	return residue
}

// SecretPrefix returns the length of the part of a credential that its pseudonym keeps. The list is
// part of what a pseudonym is, so it never changes; the formats of tokens are package credential's.
func SecretPrefix(text string) int {
	if text == "" || strings.IndexByte("srwgxnhAeBbT", text[0]) < 0 {
		return 0
	}
	scheme := schemeLength(text)
	for _, prefix := range [...]string{
		"sk_live_", "sk_test_", "rk_live_", "whsec_", "sk-ant-", "sk-proj-", "sk-", "ghp_", "gho_", "ghs_", "ghu_",
		"github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-", "npm_", "hf_", "AKIA", "ASIA", "AIza", "eyJ",
	} {
		if at(text, scheme) == prefix[0] && strings.HasPrefix(text[scheme:], prefix) {
			return scheme + len(prefix)
		}
	}
	return scheme
}

func schemeLength(text string) int {
	for _, scheme := range [...]string{"Bearer ", "bearer ", "Basic ", "Token "} {
		if strings.HasPrefix(text, scheme) {
			return len(scheme)
		}
	}
	return 0
}

func prefixedSecret(text string, start int) (Span, bool) {
	rest := text[start:]
	if strings.HasPrefix(rest, "-----BEGIN ") {
		heading, body, _ := strings.Cut(rest[:min(len(rest), 16<<10)], "\n")
		body, _, _ = strings.Cut(body, "-----END")
		start += len(heading) + 1
		return Span{start, start + len(body), Secret},
			strings.Contains(heading, "PRIVATE KEY") && len(heading) < 60 && body != ""
	}
	prefix := SecretPrefix(rest)
	if prefix == 0 {
		return Span{}, false
	}
	end := skip(rest, prefix, func(c byte) bool { return isAlnum(c) || strings.IndexByte("_-.+/=", c) >= 0 })
	body := strings.TrimRight(rest[prefix:end], ".")
	random := countDigits(body) > 0 || body != strings.ToLower(body)
	return Span{start + schemeLength(rest), start + prefix + len(body), Secret}, len(body) >= 16 && random
}

// urlPassword finds the password in scheme://user:password@host.
func urlPassword(text string, colon int) (Span, bool) {
	if !strings.HasPrefix(text[colon:], "://") {
		return Span{}, false
	}
	start := colon + 3
	end := skip(text, start, func(c byte) bool { return c > ' ' && c != '/' && c != '"' })
	sign, split := strings.LastIndexByte(text[start:end], '@'), strings.IndexByte(text[start:end], ':')
	return Span{start + split + 1, start + sign, Secret}, split >= 0 && split+1 < sign
}
