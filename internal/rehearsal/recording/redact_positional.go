package recording

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/table"
)

// columns removes the cells under a heading such as Password, if the text is CSV or TSV.
func (r *redactor) columns(text string) string {
	heading, _, several := strings.Cut(text[:min(len(text), 4096)], "\n")
	if !several || !strings.ContainsAny(heading, ",;\t") || strings.ContainsAny(heading, "=<{") {
		return text
	}
	layout := table.Sniff(text[:min(len(text), 64<<10)], func(cell string) int {
		return int(r.named(strings.TrimSpace(cell)))
	})
	if !layout.Regular || layout.Body == layout.Heading {
		return text
	}
	var out []byte
	copied := 0
	for at := layout.Body; at < len(text); {
		cells, next, err := layout.Row(nil, text, at)
		if at = next; err != nil {
			break
		}
		for i, cell := range cells[:min(len(cells), len(layout.Columns))] {
			if name := layout.Columns[i]; strings.Count(name, " ") < 4 && r.takes(r.named(name), cell.Value) {
				out, copied = layout.Replace(out, text, copied, cell, Redacted)
			}
		}
	}
	return string(out) + text[copied:]
}

// block finds the indented lines of a YAML value that starts with | or > at an offset.
func block(text string, at int, line string) edit {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	outer := len(line) - len(strings.TrimLeft(line, " -"))
	start := min(len(text), upTo(text, at, "\n")+1)
	end := start
	for next := range strings.Lines(text[start:]) {
		if strings.TrimSpace(next) != "" && indent(next) <= outer {
			break
		}
		end += len(next)
	}
	content := strings.TrimSpace(text[start:end])
	start += indent(text[start:end])
	return edit{start: start, end: start + len(content)}
}

// argument reads what follows a space in `--password X`, and in SQL's PASSWORD 'X' and IDENTIFIED BY 'X'.
func (r *redactor) argument(text string, space int) edit {
	if space == 0 || !isNameByte(text[space-1]) {
		return edit{}
	}
	quoted := strings.HasPrefix(text[space:], " '")
	name, _ := nameBefore(text, space)
	flag := strings.HasPrefix(name, "--")
	switch {
	case quoted && (strings.EqualFold(name, "password") ||
		strings.EqualFold(text[max(0, space-len("identified by")):space], "identified by")):
		value, _ := quotedAt(text, space)
		return r.take(credential.Surely, text, value)
	case !flag || strings.HasSuffix(name, "stdin") || r.named(name) == credential.Not:
		return edit{}
	}
	value, ok := quotedAt(text, space)
	if !ok {
		value = edit{start: space + 1, end: upTo(text, space+1, " \t\r\n\"'`<\\")}
	}
	if raw := text[value.start:value.end]; isProgram(raw) || raw[0] == '-' {
		return edit{}
	}
	return r.take(r.named(name), text, value)
}

var variableArgument = lazy.Regexp(`([\w-]+)\s*:\s*\$(\w+)`)

// nameVariables makes the p of GraphQL's `password: $p` a credential's name for the rest of the body.
func (r *redactor) nameVariables(text string) {
	if !strings.Contains(text, `"variables"`) {
		return
	}
	for _, use := range variableArgument().FindAllStringSubmatch(text, -1) {
		r.names[use[2]] = max(r.named(use[2]), r.named(use[1]))
	}
}
