package sqldump

import "strings"

type tokenKind uint8

const (
	end      tokenKind = iota
	unclosed           // a string, name or comment that the text ends in
	comment
	word
	number
	literal    // '...' with any prefix, or $$...$$
	quotedName // "..." or `...`
	symbol
)

type token struct {
	kind       tokenKind
	start, end int
	text       string
}

// is reports whether the token is this keyword, in any letter case, or this symbol.
func (t token) is(text string) bool { return t.kind != literal && strings.EqualFold(t.text, text) }

func (t token) among(keywords string) bool {
	for keyword := range strings.FieldsSeq(keywords) {
		if t.is(keyword) {
			return true
		}
	}
	return false
}

// name is an identifier without its quotes.
func (t token) name() string {
	if t.kind != quotedName && t.kind != literal || len(t.text) < 2 {
		return t.text
	}
	quote := t.text[len(t.text)-1:]
	return strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote)
}

type lexer struct {
	dialect Dialect
	text    string
	at      int
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (l *lexer) peek(offset int) byte {
	if l.at+offset < len(l.text) {
		return l.text[l.at+offset]
	}
	return 0
}

// next returns the next token that is no comment.
func (l *lexer) next() token {
	for {
		if t := l.scan(); t.kind != comment {
			return t
		}
	}
}

func (l *lexer) scan() token {
	for l.at < len(l.text) && l.text[l.at] <= ' ' {
		l.at++
	}
	start := l.at
	kind := l.advance()
	return token{kind, start, l.at, l.text[start:l.at]}
}

func (l *lexer) advance() tokenKind {
	switch c := l.peek(0); {
	case l.at == len(l.text):
		return end
	case c == '\'':
		return l.quoted(literal, l.dialect == MySQL)
	case c == '"' || c == '`':
		return l.quoted(quotedName, l.dialect == MySQL && c == '"')
	case c == '[' && l.dialect == SQLite:
		return l.until(1, "]", quotedName)
	case c == '-' && l.peek(1) == '-', c == '#' && l.dialect == MySQL:
		l.until(1, "\n", comment)
		return comment
	case c == '/' && l.peek(1) == '*':
		return l.until(2, "*/", comment)
	case c == '$' && l.dialect != MySQL && l.dollarTag() != "":
		return l.until(len(l.dollarTag()), l.dollarTag(), literal)
	case isDigit(c) || c == '.' && isDigit(l.peek(1)):
		for l.at++; isWordByte(l.peek(0)) || l.peek(0) == '.' ||
			(l.peek(0) == '-' || l.peek(0) == '+') && l.text[l.at-1]|0x20 == 'e'; {
			l.at++
		}
		return number
	case l.peek(1) == '\'' && strings.IndexByte("enxb", c|0x20) >= 0:
		l.at++
		return l.quoted(literal, l.dialect == MySQL || c|0x20 == 'e')
	case isWordByte(c):
		for isWordByte(l.peek(0)) {
			l.at++
		}
		return word
	}
	l.at++
	return symbol
}

func (l *lexer) dollarTag() string {
	size := 1
	for size < 64 && isWordByte(l.peek(size)) && l.peek(size) != '$' {
		size++
	}
	if l.peek(size) != '$' || isDigit(l.peek(1)) {
		return ""
	}
	return l.text[l.at : l.at+size+1]
}

func (l *lexer) until(opening int, closing string, kind tokenKind) tokenKind {
	size := strings.Index(l.text[l.at+opening:], closing)
	if size < 0 {
		l.at = len(l.text)
		return unclosed
	}
	l.at += opening + size + len(closing)
	return kind
}

func (l *lexer) quoted(kind tokenKind, backslashes bool) tokenKind {
	quote := l.text[l.at]
	for l.at++; l.at < len(l.text); l.at++ {
		switch c := l.text[l.at]; {
		case c == '\\' && backslashes, c == quote && l.peek(1) == quote:
			l.at++
		case c == quote:
			l.at++
			return kind
		}
	}
	l.at = len(l.text)
	return unclosed
}

// tokens reads a statement's tokens, but for its comments.
func (l *lexer) tokens() (all tokens) {
	for t := l.next(); t.kind != end && t.kind != unclosed; t = l.next() {
		all = append(all, t)
	}
	return all
}

// tokens is a statement, or a part of one, being parsed.
type tokens []token

func (ts tokens) at(i int) token {
	if i >= 0 && i < len(ts) {
		return ts[i]
	}
	return token{}
}

// skip drops the keywords that the tokens start with.
func (ts tokens) skip(keywords string) tokens {
	for ts.at(0).among(keywords) {
		ts = ts[1:]
	}
	return ts
}

// find returns what follows the first of some keywords outside brackets, or nil.
func (ts tokens) find(keywords string) tokens {
	depth := 0
	for i, t := range ts {
		if depth += t.nesting(); depth == 0 && t.among(keywords) {
			return ts[i+1:]
		}
	}
	return nil
}

func (t token) nesting() int {
	if t.kind != symbol {
		return 0
	}
	return strings.Count("([", t.text) - strings.Count(")]", t.text)
}

// name reads a name, which may be qualified, as the plan spells it.
func (ts tokens) name() (name string, rest tokens) {
	if len(ts) == 0 {
		return "", nil
	}
	for name, ts = ts[0].name(), ts[1:]; ts.at(0).is(".") && len(ts) > 1; ts = ts[2:] {
		name += "." + ts[1].name()
	}
	return strings.TrimPrefix(name, "public."), ts
}

// list reads the items between the brackets that the tokens start with.
func (ts tokens) list() (items []tokens, rest tokens) {
	if !ts.at(0).is("(") {
		return nil, ts
	}
	depth, start := 0, 1
	for i, t := range ts {
		if depth += t.nesting(); depth == 0 || depth == 1 && t.is(",") {
			if i > start {
				items = append(items, ts[start:i])
			}
			start = i + 1
		}
		if depth == 0 {
			return items, ts[i+1:]
		}
	}
	return items, nil
}

// names reads a list of columns.
func (ts tokens) names() (names []string, rest tokens) {
	items, rest := ts.list()
	for _, item := range items {
		names = append(names, item[0].name())
	}
	return names, rest
}
