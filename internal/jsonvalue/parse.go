package jsonvalue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 500

// SyntaxError is a mistake in JSON text. Line and Column count from 1, Column in characters.
type SyntaxError struct {
	Line, Column int
	Reason       string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// Parse reads one JSON value, and keeps no reference to data. Of a repeated key the last value
// counts. Its error is a *SyntaxError.
func Parse(data []byte) (Value, error) { return ParseString(string(data)) }

// ParseString is Parse without a copy of the text.
func ParseString(text string) (Value, error) {
	p := parser{text: text}
	value, err := p.value(0)
	if err != nil {
		return Value{}, err
	}
	if p.peek(); p.at < len(text) {
		return Value{}, p.expected("nothing more after the value")
	}
	return value, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = Parse(data)
	return err
}

// parser gathers open containers' contents on two stacks, so that each is allocated once.
// The same tree built on jsontext's tokens takes a quarter longer on large files, and hardly less code.
type parser struct {
	text    string
	at      int
	items   []Value
	members []Member
}

func (p *parser) fail(reason string) error {
	before := p.text[:p.at]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &SyntaxError{strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1, reason}
}

func (p *parser) expected(what string) error {
	if p.at >= len(p.text) {
		return p.fail("expected " + what + ", but the JSON ends here")
	}
	found, _ := utf8.DecodeRuneInString(p.text[p.at:])
	return p.fail(fmt.Sprintf("expected %s, found %q%s", what, found, p.cure(found)))
}

// cure knows the usual ways in which a file is nearly JSON.
func (p *parser) cure(found rune) string {
	before := p.text[:p.at]
	switch {
	case found == '`':
		return "; remove the ``` lines around the text"
	case found == '/' || found == '#':
		return "; JSON has no comments, so remove it"
	case found == '\'' || found == '“':
		return `; write text in straight double quotes`
	case (found == ']' || found == '}') && strings.HasSuffix(strings.TrimSpace(before), ","):
		return "; remove the comma before it"
	case found == '{' && strings.HasSuffix(before, "}\r"):
		return "; save the file with LF or CRLF line ends, not CR"
	}
	return ""
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) value(depth int) (Value, error) {
	switch c := p.peek(); {
	case c == '"':
		text, err := p.string()
		return NewString(text), err
	case (c == '{' || c == '[') && depth == MaxDepth:
		return Value{}, p.fail(fmt.Sprintf("nested more than %d deep", MaxDepth))
	case p.take('{'):
		return p.object(depth + 1)
	case p.take('['):
		return p.array(depth + 1)
	case c == '-' || '0' <= c && c <= '9':
		end, ok := scanNumber(p.text, p.at)
		if !ok {
			return Value{}, p.fail("malformed number")
		}
		number := Value{kind: Number, text: p.text[p.at:end]}
		p.at = end
		return number, nil
	case p.word("true"):
		return NewBool(true), nil
	case p.word("false"):
		return NewBool(false), nil
	case p.word("null"):
		return Value{}, nil
	}
	return Value{}, p.expected("a JSON value")
}

func (p *parser) word(word string) bool {
	found := strings.HasPrefix(p.text[p.at:], word)
	if found {
		p.at += len(word)
	}
	return found
}

func (p *parser) array(depth int) (Value, error) {
	start := len(p.items)
	for !p.take(']') {
		if len(p.items) > start && !p.take(',') {
			return Value{}, p.expected("',' or ']'")
		}
		item, err := p.value(depth)
		if err != nil {
			return Value{}, err
		}
		p.items = append(p.items, item)
	}
	items := append([]Value(nil), p.items[start:]...)
	p.items = p.items[:start]
	return NewArray(slices.Clip(items)...), nil
}

func (p *parser) object(depth int) (Value, error) {
	start := len(p.members)
	for !p.take('}') {
		if len(p.members) > start && !p.take(',') {
			return Value{}, p.expected("',' or '}'")
		}
		if p.peek() != '"' {
			return Value{}, p.expected("a key in double quotes")
		}
		key, err := p.string()
		if err != nil {
			return Value{}, err
		}
		if !p.take(':') {
			return Value{}, p.expected("':'")
		}
		value, err := p.value(depth)
		if err != nil {
			return Value{}, err
		}
		p.members = append(p.members, Member{key, value})
	}
	members := distinct(p.members[start:])
	p.members = p.members[:start]
	return NewObject(members...), nil
}

// distinct copies members, keeping a repeated key's first place and last value.
func distinct(all []Member) []Member {
	members := make([]Member, 0, len(all))
	var positions map[string]int
	if len(all) > smallObject {
		positions = make(map[string]int, len(all))
	}
	for _, member := range all {
		i := positions[member.Key] - 1
		if positions == nil {
			i = find(members, member.Key)
		}
		if i >= 0 {
			members[i] = member
			continue
		}
		members = append(members, member)
		if positions != nil {
			positions[member.Key] = len(members)
		}
	}
	return slices.Clip(members)
}

func (p *parser) string() (string, error) {
	p.at++
	var unescaped []byte
	for start := p.at; p.at < len(p.text); {
		switch c := p.text[p.at]; {
		case c == '"':
			text := p.text[start:p.at]
			if unescaped != nil {
				text = string(append(unescaped, text...))
			}
			p.at++
			return text, nil
		case c == '\\':
			unescaped = append(unescaped, p.text[start:p.at]...)
			r, ok := p.escape()
			if !ok {
				return "", p.fail(`unknown escape in a string; write a backslash as \\`)
			}
			unescaped, start = utf8.AppendRune(unescaped, r), p.at
		case c < ' ':
			return "", p.fail(fmt.Sprintf("%q in a string must be escaped", c))
		default:
			p.at++
		}
	}
	return "", p.expected(`a closing '"'`)
}

// escape reads one escape. Half a surrogate pair is later written as U+FFFD.
func (p *parser) escape() (rune, bool) {
	if p.at+1 < len(p.text) {
		if i := strings.IndexByte(`"\/bfnrt`, p.text[p.at+1]); i >= 0 {
			p.at += 2
			return rune("\"\\/\b\f\n\r\t"[i]), true
		}
	}
	r, ok := p.codeUnit()
	if !ok {
		return 0, false
	}
	p.at += 6
	if low, ok := p.codeUnit(); ok {
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			p.at += 6
			return pair, true
		}
	}
	return r, true
}

func (p *parser) codeUnit() (rune, bool) {
	rest := p.text[p.at:]
	if len(rest) < 6 || rest[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(rest[2:6], 16, 16)
	return rune(unit), err == nil
}
