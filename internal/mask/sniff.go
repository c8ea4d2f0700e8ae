package mask

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/sqldump"
	"github.com/sandpit-project/sandpit/internal/table"
)

// sniffFormat picks the reader for a file from its ending and its start. Text is what is left when
// nothing says that the file has columns, since masking by column keeps out more.
func sniffFormat(extension, start string) (format, error) {
	trimmed := strings.TrimSpace(start)
	first, rest, _ := strings.Cut(trimmed, "\n")
	bracket := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")
	// A dump may hold binary values, so its reader checks the encoding of the others.
	if dialect, ok := sqldump.Sniff(start, extension == ".sql" && strings.IndexByte(start, 0) < 0); ok {
		return dumpFormat(dialect, !strings.Contains(start[:min(len(start), 200)], "-- PostgreSQL database dump")), nil
	} else if err := checkText(start, 1); err != nil {
		return nil, err
	}
	switch {
	case trimmed == "":
		return plainText, nil
	case bracket && isJSON(first) && rest != "", (extension == ".jsonl" || extension == ".ndjson") && !isJSON(trimmed):
		return jsonLines, nil
	case extension == ".json" || extension == ".har", bracket && isJSON(trimmed), startsAsJSON().MatchString(trimmed):
		return jsonDocument, nil
	case trimmed[0] == '<' && (extension == ".xls" || markedUpTable().MatchString(start)):
		return nil, errors.New("it is a table saved as a web page or as XML; open it in a spreadsheet, and save it " +
			"as .xlsx or CSV")
	}
	layout := SniffTable(start)
	switch {
	case len(layout.Columns) < 2 && isAligned(start) || extension == ".prn":
		return nil, errors.New("it is a table whose columns are lined up with spaces; save it as CSV")
	case extension == ".csv" || extension == ".tsv" || extension == ".tab" || isHeaded(layout) && trimmed[0] != '<':
		return readTable(start, false)
	case extension == ".psv" || isTable(layout, start):
		return readTable(start, true)
	case isAligned(start):
		return nil, errors.New("it is a table whose columns are lined up with spaces; save it as CSV")
	}
	return plainText, nil
}

var (
	startsAsJSON  = lazy.Regexp(`\A(\[\s*)*\{\s*"[^"\n]*"\s*:|\A\[\s*\[\s*["\d]`)
	markedUpTable = lazy.Regexp(`(?is)<th[ >]|<(\w+:)?Worksheet[ >]|<table:table|` +
		`(<tr[ >][^\x00]*?<td[ >][^\x00]*?<td[ >][^\x00]*?</tr>\s*){3}`)
	rowsOfDump = lazy.Regexp(`(?im)^(COPY .+ FROM stdin.*;|(INSERT|REPLACE) (\w+ ){0,2}INTO .+VALUES\b.*)\r?$`)
	wideGap    = lazy.Regexp(`\S  +`)
)

func isJSON(text string) bool {
	_, err := jsonvalue.ParseString(text)
	return err == nil
}

// isHeaded tells a table by its headings, where the file's name doesn't.
func isHeaded(layout table.Layout) bool {
	several := personalHeadings(layout.Columns) >= 2 &&
		(layout.Regular || layout.Separator == '\t' || layout.Separator == ';')
	return layout.Body > layout.Heading && (several || layout.Regular && hasKnownHeading(layout.Columns))
}

// isTable tells one by its rows.
func isTable(layout table.Layout, start string) bool {
	headed := layout.Body > layout.Heading
	// Prose has a space after its commas and semicolons, a program ends its lines with them, and indents with tabs.
	rows, prose := 0, 0
	for at := 0; at < len(start) && rows < 50; {
		cells, next, err := layout.Row(nil, start, at)
		if at = next; err != nil {
			break
		} else if len(cells) < 2 || len(cells) != len(layout.Columns) {
			continue
		}
		padded := strings.HasPrefix(cells[1].Value, " ") && (layout.Separator == ',' || layout.Separator == ';')
		sparse := len(cells) == 2 && (strings.TrimSpace(cells[0].Value) == "" ||
			strings.TrimSpace(cells[1].Value) == "")
		if rows++; sparse || padded && slices.ContainsFunc(cells, isClause) ||
			strings.Contains(cells[0].Value, ":") && len(cells) == 2 {
			prose++
		}
	}
	lines := strings.Count(strings.TrimSpace(start), "\n") + 1
	regular := layout.Regular || headed && rows >= 2 && rows*2 > min(lines, 50) && provesHeading(layout, start) &&
		layout.Separator != ','
	return (regular || headed && personalHeadings(layout.Columns) >= 2) && rows >= 1 && prose*2 <= rows &&
		!strings.HasPrefix(strings.TrimSpace(start), "<")
}

func isClause(c table.Cell) bool {
	return screen.IsSentence(c.Value) || strings.ContainsAny(c.Value, "!?") ||
		strings.HasSuffix(strings.TrimSpace(c.Value), ".")
}

// isAligned reports whether text has headings that only runs of spaces divide, with rows lined up under them.
func isAligned(start string) bool {
	lines := strings.Split(start[:min(len(start), 4000)], "\n")
	for i, line := range lines[:min(len(lines), 20)] {
		if strings.ContainsAny(line, ":=,") {
			continue
		}
		if personalHeadings(strings.Split(strings.TrimSpace(line), "  ")) >= 2 {
			return true
		}
		gaps := wideGap().FindAllStringIndex(strings.TrimRight(line, " \r"), -1)
		linedUp := func(row string) bool {
			runes := []rune(row)
			return !slices.ContainsFunc(gaps, func(gap []int) bool {
				return gap[1] >= len(runes) || runes[gap[1]-1] != ' ' || runes[gap[1]] == ' '
			})
		}
		if len(gaps) > 0 && digitsIn(line) == 0 && !screen.IsSentence(line) && i+2 < len(lines) &&
			linedUp(lines[i+1]) && linedUp(lines[i+2]) {
			return true
		}
	}
	return false
}

// refuseRows stops at the rows of a dump in a file that didn't start as one.
func refuseRows(text string, line int) error {
	if !strings.Contains(text, "stdin") && !strings.Contains(text, "INTO ") && !strings.Contains(text, "into ") {
		return nil
	}
	if at := rowsOfDump().FindStringIndex(text); at != nil {
		const problem = "line %d: the rows of a database start here, but the file doesn't start as a dump; remove " +
			"what isn't SQL"
		return fmt.Errorf(problem, line+strings.Count(text[:at[0]], "\n"))
	}
	return nil
}
