package sqldump

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// stored is a literal as a dump has it.
type stored struct {
	start, end int
	column     *Column
	// text is what it means, and parts are the values in that: all of it, or an array's elements.
	text  string
	parts []part
	// spell writes other text as this was written.
	spell func(text string) string

	binary, notText, dropped bool
}

type part struct {
	text       string
	start, end int
}

// IsBinary tells bytes from text that is merely stored as bytes.
func IsBinary(value string) bool {
	return !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool {
		return r < ' ' && !unicode.IsSpace(r)
	})
}

// newStored takes the literal's text, which for PostgreSQL's bytes and shapes is hexadecimal.
func newStored(start, end int, column *Column, text string, bytes bool, spell func(string) string) *stored {
	s := &stored{start: start, end: end, column: column, text: text, spell: spell}
	digits, marked := strings.CutPrefix(text, `\x`)
	if !bytes && (marked || column.Type == Geometry) {
		if raw, err := hex.DecodeString(digits); err == nil {
			s.text, bytes = string(raw), true
			s.spell = func(other string) string {
				return spell(text[:len(text)-len(digits)] + hex.EncodeToString([]byte(other)))
			}
		}
	}
	if bytes || column.Type == Bytes || column.Type == Geometry || column.Type == Opaque {
		s.binary = IsBinary(s.text)
	} else {
		s.notText = !utf8.ValidString(text)
	}
	if s.parts = []part{{s.text, 0, len(s.text)}}; column.array && !bytes && strings.HasSuffix(text, "}") {
		s.parts = elements(text)
	}
	return s
}

// elements splits one of PostgreSQL's arrays.
func elements(array string) (parts []part) {
	for at := max(0, strings.IndexByte(array, '{')); at < len(array); at++ {
		if strings.IndexByte("{}, ", array[at]) >= 0 {
			continue
		}
		start := at
		if array[at] == '"' {
			l := lexer{text: array, at: at}
			l.quoted(literal, true)
			at = l.at
			parts = append(parts, part{unescape(strings.TrimSuffix(array[start+1:at], `"`), SQLite), start, at})
		} else if at += strings.IndexAny(array[at:], ",}"); array[start:at] != "NULL" {
			parts = append(parts, part{array[start:at], start, at})
		}
	}
	return parts
}

// with spells the literal with other values, if they differ.
func (s *stored) with(values []Value) (spelled string, changed bool) {
	if s.dropped {
		return "", true
	}
	var text strings.Builder
	copied := 0
	for i, p := range s.parts {
		other := values[i].Text
		if other == p.text {
			continue
		} else if p.end-p.start < len(s.text) && (s.text[p.start] == '"' || strings.ContainsAny(other, `{},"\ `)) {
			other = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(other) + `"`
		}
		text.WriteString(s.text[copied:p.start] + other)
		copied, changed = p.end, true
	}
	if !changed {
		return "", false
	}
	return s.spell(text.String() + s.text[copied:]), true
}

// unescape reads the backslashes of a dialect. In SQLite's, as in an array, one only quotes what follows.
func unescape(text string, dialect Dialect) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	letters := map[Dialect]string{MySQL: "0\x00b\bn\nr\rt\tZ\x1a", PostgreSQL: "b\bf\fn\nr\rt\tv\v"}[dialect]
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' || i+1 == len(text) {
			out = append(out, text[i])
			continue
		}
		if r, multibyte, rest, err := strconv.UnquoteChar(text[i:], 0); err == nil && dialect == PostgreSQL &&
			strings.IndexByte("xuU0123", text[i+1]) >= 0 {
			if i = len(text) - len(rest) - 1; multibyte {
				out = utf8.AppendRune(out, r)
			} else {
				out = append(out, byte(r))
			}
			continue
		}
		i++
		if at := strings.IndexByte(letters, text[i]); at >= 0 && at%2 == 0 {
			out = append(out, letters[at+1])
		} else if dialect == MySQL && (text[i] == '%' || text[i] == '_') {
			out = append(out, '\\', text[i])
		} else {
			out = append(out, text[i])
		}
	}
	return string(out)
}

func escaper(pairs ...string) func() *strings.Replacer {
	return sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(pairs...) })
}

var (
	forCopy  = escaper(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\b", `\b`, "\f", `\f`, "\v", `\v`)
	forMySQL = escaper(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`, "\x1a", `\Z`, "'", `\'`, `"`, `\"`)
)

func readCopied(cell string, start int, column *Column) *stored {
	return newStored(start, start+len(cell), column, unescape(cell, PostgreSQL), false, forCopy().Replace)
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func readString(t token, dialect Dialect, column *Column, bytes bool) *stored {
	if t.text[0] == '$' {
		tag := strings.IndexByte(t.text[1:], '$') + 2
		return newStored(t.start, t.end, column, t.text[tag:len(t.text)-tag], false, quote)
	}
	opening := strings.IndexAny(t.text, `'"`)
	prefix, mark, body := t.text[:opening], t.text[opening:opening+1], t.text[opening+1:len(t.text)-1]
	// A doubled quote is read first, but not one that follows a backslash.
	escaped := func(dialect Dialect) string {
		return unescape(strings.NewReplacer(`\\`, `\\`, `\`+mark, `\`+mark, mark+mark, `\`+mark).Replace(body), dialect)
	}
	switch kind := strings.ToLower(prefix); {
	case kind == "b":
		return &stored{start: t.start, end: t.end, column: column}
	case kind == "x":
		raw, _ := hex.DecodeString(body) // what the database would refuse comes out shorter
		return newStored(t.start, t.end, column, string(raw), true, func(text string) string {
			return fmt.Sprintf("%s'%x'", prefix, text)
		})
	case dialect == MySQL:
		if strings.ContainsAny(body, `\'"`) {
			body = escaped(MySQL)
		}
		return newStored(t.start, t.end, column, body, bytes, func(text string) string {
			return prefix + "'" + forMySQL().Replace(text) + "'"
		})
	case kind == "e":
		return newStored(t.start, t.end, column, escaped(PostgreSQL), false, func(text string) string {
			return prefix + quote(forCopy().Replace(text))
		})
	}
	return newStored(t.start, t.end, column, strings.ReplaceAll(body, mark+mark, mark), false,
		func(text string) string { return prefix + quote(text) })
}

func readNumber(t token, column *Column) *stored {
	if digits, ok := strings.CutPrefix(t.text, "0x"); ok {
		raw, _ := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits) // likewise
		return newStored(t.start, t.end, column, string(raw), true, func(text string) string {
			return fmt.Sprintf("0x%X", text)
		})
	}
	return &stored{start: t.start, end: t.end, column: column, text: t.text, parts: []part{{t.text, 0, len(t.text)}},
		spell: func(text string) string {
			if _, err := strconv.ParseFloat(text, 64); err != nil {
				return quote(text)
			}
			return text
		}}
}

// readWrapped reads the calls in which SQLite writes line breaks, or returns nil:
// replace('a\nb','\n',char(10)) and unistr('a\u000ab').
func readWrapped(item tokens, column *Column) *stored {
	inner := item.skip("replace unistr (")
	if len(inner) == len(item) || !item[0].among("replace unistr") || inner.at(0).kind != literal ||
		inner[0].text[0] != '\'' {
		return nil
	}
	text := inner[0].name()
	if item[0].is("unistr") {
		text = unescape(text, PostgreSQL)
	}
	for rest := inner[1:]; len(rest.skip(")")) > 0; rest = rest[8:] {
		code, err := strconv.Atoi(rest.at(5).text)
		if err != nil || rest.at(1).kind != literal || !rest.at(3).is("char") || len(rest) < 8 {
			return nil
		}
		text = strings.ReplaceAll(text, rest[1].name(), string(rune(code)))
	}
	return newStored(item[0].start, item[len(item)-1].end, column, text, false, func(text string) string {
		const lineFeed, carriageReturn = `\012`, `\015`
		spelled := quote(strings.NewReplacer("\n", lineFeed, "\r", carriageReturn).Replace(text))
		if strings.Contains(text, `\01`) {
			return quote(text)
		}
		return fmt.Sprintf("replace(replace(%s,'%s',char(13)),'%s',char(10))", spelled, carriageReturn, lineFeed)
	})
}
