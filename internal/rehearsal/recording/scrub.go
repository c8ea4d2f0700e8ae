package recording

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Redacted stands where a secret was. In a replay it matches any one word.
const Redacted = "SANDPIT_REDACTED"

// Scrubber removes cookies, what is named or shaped like a credential, and given secret values. The zero
// value knows no secret values.
type Scrubber struct {
	spellings []string
	seen      *seen
}

// NewScrubber knows each secret plain, JSON-escaped, in hex and in base64 at any offset, each of
// these also with any of its characters percent-encoded or \u-escaped. It also remembers the long
// credentials that it meets, and removes them wherever they appear from then on.
func NewScrubber(secrets ...string) Scrubber {
	s := Scrubber{seen: &seen{}}
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		quoted, inHex := jsonvalue.NewString(secret).String(), hex.EncodeToString([]byte(secret))
		s.spellings = append(s.spellings, secret, quoted[1:len(quoted)-1], inHex, strings.ToUpper(inHex))
		for offset := range 3 {
			for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
				// The characters at both ends depend on the secret's neighbours.
				encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
				if from, to := (offset*8+5)/6, (offset+len(secret))*8/6; to-from >= 4 {
					s.spellings = append(s.spellings, encoded[from:to])
				}
			}
		}
	}
	slices.SortFunc(s.spellings, func(a, b string) int { return len(b) - len(a) })
	return s
}

// occurrences yields the start and end of each spelling of word in text.
func occurrences(text, word string) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for i := 0; i < len(text); i++ {
			if c := text[i]; c != word[0] && c != '%' && c != '\\' {
				continue
			}
			if n := spelledAt(text[i:], word); n > 0 {
				if !yield(i, i+n) {
					return
				}
				i += n - 1
			}
		}
	}
}

// spelledAt returns the length of word at the start of text, however it is escaped, or 0.
func spelledAt(text, word string) int {
	if strings.HasPrefix(text, word) {
		return len(word)
	}
	at := 0
	for i := range len(word) {
		c, rest, size := word[i], text[at:], 0
		for _, prefix := range []string{"%", "%25", `\u00`} {
			if n := len(prefix); strings.HasPrefix(rest, prefix) && len(rest) >= n+2 &&
				strings.EqualFold(rest[n:n+2], hex.EncodeToString([]byte{c})) {
				size = n + 2
			}
		}
		switch {
		case size > 0:
		case c == '/' && strings.HasPrefix(rest, `\/`):
			size = 2
		case rest != "" && (rest[0] == c || c == ' ' && rest[0] == '+'):
			size = 1
		default:
			return 0
		}
		at += size
	}
	return at
}

func (s Scrubber) text(text string) string {
	for _, word := range s.spellings {
		var out strings.Builder
		done := 0
		for from, to := range occurrences(text, word) {
			out.WriteString(text[done:from] + Redacted)
			done = to
		}
		if done > 0 {
			text = out.String() + text[done:]
		}
	}
	met, _ := s.seen.now()
	for _, word := range met {
		text = strings.ReplaceAll(text, word, Redacted)
	}
	return text
}

var userInfo = lazy.Regexp(`^(\w+://)[^/?#]*@`)

func (s Scrubber) url(address string) string {
	return s.body(userInfo().ReplaceAllString(s.text(address), "$1"))
}

// conversation cleans what was said to or by a model. That holds the code which the agent writes, so
// a replay would stage another diff if names within its strings counted.
func (s Scrubber) conversation(text string) string {
	return withoutTokens(s.seen.redactor().clean(s.text(text), 1))
}

func (s Scrubber) body(text string) string {
	return withoutTokens(s.seen.redactor().clean(s.text(text), maxLayers))
}

func (s Scrubber) payload(p *Payload, clean func(string) string) {
	s.seen.addHeaders(p.Header)
	header := http.Header{}
	for name, values := range p.Header {
		if !isCredentialHeader(name) && s.text(name) == name {
			for _, value := range values {
				header.Add(name, s.url(withoutProtocolKey(name, value)))
			}
		}
	}
	if p.Header = header; p.Binary == nil {
		p.Text = clean(s.acrossEvents(p.Text))
		return
	}
	form, body := textfile.Marked(p.Binary, encoding.Nop), string(textfile.Decode(p.Binary))
	if form == encoding.Nop && namesCredential().MatchString(body) && !isTextual(header.Get("Content-Type"), body) {
		p.Binary, p.Omitted = nil, "it is binary, and seems to hold a credential"
	} else if cleaned := s.body(body); cleaned != body {
		p.Binary, _ = form.NewEncoder().Bytes([]byte(cleaned)) // it has each character that it had
	}
}

// namesCredential is for a format such as MessagePack, whose values can't be cut out.
var namesCredential = lazy.Regexp(`(?i)passw(or)?d|passphrase|(client|api)_?secret|api_?key|(access|refresh)_?token`)

// isTextual reports whether a body that isn't UTF-8 is text in another encoding, or a form with a file in it.
func isTextual(contentType, body string) bool {
	return strings.HasPrefix(contentType, "multipart/") ||
		!strings.Contains(contentType, "pack") && !strings.Contains(contentType, "cbor") &&
			!strings.ContainsFunc(body, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) })
}

func (s Scrubber) value(v jsonvalue.Value) jsonvalue.Value {
	text := s.body(v.String())
	clean, err := jsonvalue.ParseString(text)
	if err != nil {
		return jsonvalue.NewString(text) // the secret was a number
	}
	return clean
}

// Scrub cleans an entry in place.
func (s Scrubber) Scrub(entry Entry) { s.scrubAll([]Entry{entry}) }

// Scrub cleans a whole recording in place, also of a credential's appearances before the one that names it.
func (r *Recording) Scrub() { NewScrubber().scrubAll(r.Entries) }

func (s Scrubber) scrubAll(entries []Entry) {
	for range 2 {
		_, before := s.seen.now()
		for _, entry := range entries {
			s.entry(entry)
		}
		if _, after := s.seen.now(); after == before {
			return
		}
	}
}

func (s Scrubber) entry(entry Entry) {
	if e := entry.HTTP; e != nil {
		if e.URL = s.url(e.URL); !validURL(e.URL) {
			e.URL = "https://" + Redacted + "/"
		}
		clean := s.body
		if address, _ := url.Parse(e.URL); model.APIOf(address.Path) != "" {
			clean = s.conversation
		}
		s.payload(&e.Request, clean)
		s.payload(&e.Response, clean)
	}
	if c := entry.Call; c != nil {
		c.Tool, c.Result = s.text(c.Tool), s.body(c.Result)
		c.Arguments, c.Structured, c.Content = s.value(c.Arguments), s.value(c.Structured), s.value(c.Content)
	}
	if m := entry.Message; m != nil {
		m.Text = s.body(m.Text)
	}
}

func validURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != ""
}
