package postgres

import (
	"iter"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

// statement is one SQL statement of a script, or one of psql's backslash commands.
type statement struct {
	text string
	line int
	// words are its first unquoted words, in capitals, with a space after each.
	words string
	// data is the lines that follow a COPY FROM STDIN.
	data string
}

func (s statement) startsWith(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s.words, prefix+" ") })
}

var dollarTag = lazy.Regexp(`^\$([\pL_][\pL\d_]*)?\$`)

// statements splits a script where psql would. What is left open runs to the end, for the server to refuse.
func statements(script string) iter.Seq[statement] {
	return func(yield func(statement) bool) {
		for line := 1; ; {
			start := skipBlank(script)
			if start == len(script) {
				return
			}
			line, script = line+strings.Count(script[:start], "\n"), script[start:]
			s, end := cutStatement(script)
			if s.line = line; !yield(s) {
				return
			}
			line, script = line+strings.Count(script[:end], "\n"), script[end:]
		}
	}
}

func cutStatement(script string) (s statement, end int) {
	if script[0] == '\\' {
		end = lineEnd(script)
		return statement{text: strings.TrimSpace(script[:end])}, end
	}
	const keptBytes = 200
	nesting, bodies, previous, fromStdin := 0, 0, "", false
	for end < len(script) {
		token := script[end : end+tokenLength(script[end:])]
		if end += len(token); token == ";" && nesting <= 0 && bodies == 0 {
			break
		}
		switch {
		case token == "(":
			nesting++
		case token == ")":
			nesting--
		case nesting == 0 && isLetter(token[0]) && !strings.Contains(token, "'"):
			word := strings.ToUpper(token)
			if len(s.words) < keptBytes {
				s.words += word + " "
			}
			if previous == "BEGIN" && word == "ATOMIC" || bodies > 0 && word == "CASE" {
				bodies++
			} else if bodies > 0 && word == "END" {
				bodies--
			}
			fromStdin, previous = fromStdin || previous == "FROM" && word == "STDIN", word
		}
	}
	if s.text = script[:end]; fromStdin && s.startsWith("COPY") {
		end += lineEnd(script[end:])
		start := end
		for line := range strings.Lines(script[start:]) {
			if end += len(line); strings.TrimRight(line, "\r\n") == `\.` {
				break
			}
			s.data = script[start:end]
		}
	}
	return s, end
}

func skipBlank(script string) (at int) {
	for at < len(script) && (script[at] <= ' ' || strings.HasPrefix(script[at:], "--") ||
		strings.HasPrefix(script[at:], "/*")) {
		length := tokenLength(script[at:])
		if script[at] == '/' && !strings.HasSuffix(script[at:at+length], "*/") { // never closed
			break
		}
		at += length
	}
	return at
}

// tokenLength measures the word, quoted text, comment or single byte that text starts with.
func tokenLength(text string) int {
	switch c := text[0]; {
	case c == '\'' || c == '"':
		return through(text, 1, text[:1])
	case c|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return escapedLength(text)
	case c == '$':
		if tag := dollarTag().FindString(text[:min(len(text), 100)]); tag != "" {
			return through(text, len(tag), tag)
		}
	case strings.HasPrefix(text, "--"):
		return lineEnd(text)
	case strings.HasPrefix(text, "/*"):
		return commentLength(text)
	case isLetter(c):
		end := 1
		for end < len(text) && (isLetter(text[end]) || text[end] == '$' || '0' <= text[end] && text[end] <= '9') {
			end++
		}
		return end
	}
	return 1
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func lineEnd(text string) int { return through(text, 0, "\n") }

func through(text string, from int, closing string) int {
	if at := strings.Index(text[from:], closing); at >= 0 {
		return from + at + len(closing)
	}
	return len(text)
}

func escapedLength(text string) int {
	for at := 2; at < len(text); at++ {
		if text[at] == '\\' || strings.HasPrefix(text[at:], "''") {
			at++
		} else if text[at] == '\'' {
			return at + 1
		}
	}
	return len(text)
}

func commentLength(text string) int {
	for at, depth := 0, 0; at+1 < len(text); at++ {
		switch text[at : at+2] {
		case "/*":
			depth, at = depth+1, at+1
		case "*/":
			if depth, at = depth-1, at+1; depth == 0 {
				return at + 1
			}
		}
	}
	return len(text)
}
