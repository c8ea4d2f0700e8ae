package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// form is one spelling of a real value. Its replacement has the same length, so lengths and offsets in a reply hold.
type form struct{ real, replacement []byte }

func formsOf(value, placeholder string) (forms []form) {
	spellings := []string{value, html.EscapeString(value)}
	query := url.QueryEscape(value)
	for _, escaped := range []string{
		query, strings.ReplaceAll(query, "+", "%20"), strings.ReplaceAll(query, "%2F", "/"), url.PathEscape(value),
	} {
		spellings = append(spellings, escaped, lowerEscapes(escaped))
	}
	for _, escapeHTML := range []bool{true, false} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(value) // a string always encodes
		inner := quoted.String()[1 : quoted.Len()-len("\"\n")]
		spellings = append(spellings, inner, strings.ReplaceAll(inner, "/", `\/`))
	}
	digits := hex.EncodeToString([]byte(value))
	spellings = append(spellings, digits, strings.ToUpper(digits))
	add := func(real, replacement string) {
		if len(real) >= minSize && !slices.ContainsFunc(forms, func(f form) bool { return string(f.real) == real }) {
			if len(replacement) != len(real) {
				replacement = strings.Repeat("x", len(real))
			}
			forms = append(forms, form{[]byte(real), []byte(replacement)})
		}
	}
	for _, spelling := range spellings {
		add(spelling, placeholder)
	}
	for offset := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			add(base64Core(encoding, offset, value), base64Core(encoding, offset, placeholder))
		}
	}
	return forms
}

// base64Core returns the characters that depend on value alone, where it starts offset bytes into a group of three.
func base64Core(encoding *base64.Encoding, offset int, value string) string {
	encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
	return encoded[(offset*8+5)/6 : (offset+len(value))*8/6]
}

func lowerEscapes(escaped string) string {
	parts := strings.Split(escaped, "%")
	for i, part := range parts[1:] {
		parts[i+1] = strings.ToLower(part[:2]) + part[2:]
	}
	return strings.Join(parts, "%")
}

// Longest returns the length of the longest spelling of any real value.
func (v Vault) Longest() (size int) {
	for _, f := range v.forms {
		size = max(size, len(f.real))
	}
	return size
}

// Scrub redacts every real value in data, in place.
func (v Vault) Scrub(data []byte) {
	for _, f := range v.forms {
		for rest := data; ; {
			at := bytes.Index(rest, f.real)
			if at < 0 {
				break
			}
			rest = rest[at+copy(rest[at:], f.replacement):]
		}
	}
}

// ScrubString is Scrub for text.
func (v Vault) ScrubString(text string) string {
	if len(v.forms) == 0 {
		return text
	}
	data := []byte(text)
	if v.Scrub(data); string(data) == text {
		return text // spares a second copy
	}
	return string(data)
}

// ScrubHeader redacts real values in a header's values, and drops a field that has one in its name.
func (v Vault) ScrubHeader(header http.Header) {
	for name, values := range header {
		for i := range values {
			values[i] = v.ScrubString(values[i])
		}
		if slices.ContainsFunc(v.entries, func(e entry) bool { return containsFold(name, e.real) }) {
			delete(header, name)
		}
	}
}

func containsFold(text, part string) bool {
	return len(text) >= utf8.RuneCountInString(part) && strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
