// Package gitconfig reads git's configuration, and says which of it a sandbox may have. Parse reads one file,
// Load all those of a user, and Merge brings a sandbox's edits back without touching the host's credentials.
package gitconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxFile bounds one file of settings.
const MaxFile = 4 << 20

// Entry is one setting. Section and Name are in lower case.
type Entry struct {
	Section, Subsection, Name, Value string

	// start and end are its place in the text.
	start, end int
}

// Key is its whole name, such as remote.origin.url.
func (e Entry) Key() string {
	if e.Subsection == "" {
		return e.Section + "." + e.Name
	}
	return e.Section + "." + e.Subsection + "." + e.Name
}

func (e Entry) same(other Entry) bool { return e.Key() == other.Key() && e.Value == other.Value }

// Config is entries in the order in which git reads them.
type Config []Entry

// All returns the values of a key, which is in lower case but for its subsection.
func (c Config) All(key string) (values []string) {
	for _, e := range c {
		if strings.HasSuffix(key, e.Name) && e.Key() == key {
			values = append(values, e.Value)
		}
	}
	return values
}

// Get returns a key's last value, or "".
func (c Config) Get(key string) string {
	values := append([]string{""}, c.All(key)...)
	return values[len(values)-1]
}

// Bool reports whether a key is true.
func (c Config) Bool(key string) bool { return isTrue(c.Get(key)) }

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// String writes the entries as a file.
func (c Config) String() string {
	var out strings.Builder
	for i, e := range c {
		switch {
		case i > 0 && e.Section == c[i-1].Section && e.Subsection == c[i-1].Subsection:
		case e.Subsection == "":
			fmt.Fprintf(&out, "[%s]\n", e.Section)
		default:
			fmt.Fprintf(&out, "[%s \"%s\"]\n", e.Section, escape(e.Subsection, ""))
		}
		value := escape(e.Value, "\n")
		if strings.ContainsAny(value, "#;\t\r\v\f") || strings.Trim(value, " ") != value {
			value = `"` + value + `"`
		}
		fmt.Fprintf(&out, "\t%s = %s\n", e.Name, value)
	}
	return out.String()
}

func escape(text, newline string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`)
	if newline != "" {
		text = strings.ReplaceAll(text, newline, `\n`)
	}
	return text
}

var errSyntax = errors.New("it is not in git's format for settings")

// Parse reads one file. With an error, it returns the entries before the line that git would refuse.
func Parse(text string) (c Config, _ error) {
	p := parser{text: text, at: len(text) - len(strings.TrimPrefix(text, "\ufeff"))}
	var section Entry
	for p.take(isSpace); p.at < len(text); p.take(isSpace) {
		ok := true
		switch e := section; text[p.at] {
		case '#', ';':
			p.take(func(b byte) bool { return b != '\n' })
		case '[':
			section, ok = p.header()
		default:
			e.start = p.at
			if e.Name = strings.ToLower(p.take(inName)); e.Name == "" || e.Section == "" {
				return c, errSyntax
			}
			if e.Value, ok = p.value(); ok {
				e.end = p.at
				c = append(c, e)
			}
		}
		if !ok {
			return c, errSyntax
		}
	}
	return c, nil
}

type parser struct {
	text string
	at   int
}

func isSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }
func isBlank(b byte) bool { return b != '\n' && isSpace(b) }
func inName(b byte) bool  { return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '-' }

func (p *parser) take(wanted func(byte) bool) string {
	start := p.at
	for p.at < len(p.text) && wanted(p.text[p.at]) {
		p.at++
	}
	return p.text[start:p.at]
}

// next returns a newline at the end, and for CRLF.
func (p *parser) next() byte {
	if strings.HasPrefix(p.text[p.at:], "\r\n") {
		p.at++
	} else if p.at == len(p.text) {
		return '\n'
	}
	p.at++
	return p.text[p.at-1]
}

func (p *parser) header() (e Entry, ok bool) {
	p.next()
	e.Section, e.Subsection, _ = strings.Cut(strings.ToLower(p.take(func(b byte) bool {
		return inName(b) || b == '.'
	})), ".")
	if p.take(isBlank) != "" {
		var name []byte
		if p.next() != '"' {
			return e, false
		}
		for b := p.next(); b != '"'; b = p.next() {
			if b == '\\' {
				b = p.next()
			}
			if b == '\n' {
				return e, false
			}
			name = append(name, b)
		}
		e.Subsection = string(name)
	}
	return e, p.next() == ']' && e.Section != ""
}

// value reads the rest of an entry. One that has none is true.
func (p *parser) value() (string, bool) {
	p.take(isBlank)
	if b := p.next(); b != '=' {
		return "true", b == '\n'
	}
	p.take(isBlank)
	var value []byte
	for quoted, length := false, 0; ; {
		switch b := p.next(); {
		case b == '\n':
			return string(value[:length]), !quoted
		case !quoted && (b == '#' || b == ';'):
			p.take(func(b byte) bool { return b != '\n' })
		case b == '"':
			quoted, length = !quoted, len(value)
		case b == '\\':
			at := strings.IndexByte("\ntbn\\\"", p.next())
			if at < 0 {
				return "", false
			} else if at > 0 {
				value = append(value, " \t\b\n\\\""[at])
			}
			length = len(value)
		default:
			if value = append(value, b); quoted || !isBlank(b) {
				length = len(value)
			}
		}
	}
}
