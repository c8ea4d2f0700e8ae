package sqldump

import "strings"

// RewriteStrings passes each string of a statement that has no rows, such as a column's default or
// comment, through change. The bodies of functions aren't strings.
func RewriteStrings(dialect Dialect, statement string, change func(text string, isComment bool) string) string {
	if !strings.Contains(statement, "'") {
		return statement
	}
	var out strings.Builder
	l, done := lexer{dialect: dialect, text: statement}, 0
	all := l.tokens()
	for i, t := range all {
		if t.kind != literal || strings.IndexByte("'eEnN", t.text[0]) < 0 {
			continue
		}
		if s := readString(t, dialect, &Column{}, false); !s.binary && !strings.HasPrefix(t.text, `'\x`) {
			isComment := all.at(0).is("COMMENT") || all.at(i-1).is("COMMENT") ||
				all.at(i-1).is("=") && all.at(i-2).is("COMMENT")
			if changed := change(s.text, isComment); changed != s.text {
				out.WriteString(statement[done:t.start] + s.spell(changed))
				done = t.end
			}
		}
	}
	return out.String() + statement[done:]
}
