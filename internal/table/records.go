package table

import (
	"fmt"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Error is a problem at a line of a table.
type Error struct {
	Line    int
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// QuoteAdvice follows ErrOpenQuote in a message.
const QuoteAdvice = `close it, or double a quote that is part of a value ("")`

// Record is a row as an object whose members are the headed cells, as trimmed text.
type Record struct {
	jv.Value
	Line int
}

// Records reads the rows below the heading. Blank rows and repeated headings are passed over. So is a
// row that ends early if footnotes are allowed, and otherwise it is an error.
func (l Layout) Records(text string, footnotes bool) (records []Record, err error) {
	lines := func(part string) int { return strings.Count(part, string(l.LineEnd)) }
	for i, name := range l.Columns {
		if name != "" && slices.Index(l.Columns, name) < i {
			return nil, &Error{1 + lines(text[:l.Heading]), fmt.Sprintf("two columns are headed %q; rename one", name)}
		}
	}
	var cells []Cell
	line := 1 + lines(text[:l.Body])
	for at, next := l.Body, 0; at < len(text); at, line = next, line+lines(text[at:next]) {
		if cells, next, err = l.Row(cells[:0], text, at); err != nil {
			return nil, &Error{line, err.Error() + "; " + QuoteAdvice}
		}
		for i := range cells {
			cells[i].Value = strings.TrimSpace(cells[i].Value)
		}
		blank := !slices.ContainsFunc(cells, func(c Cell) bool { return c.Value != "" })
		heading := slices.EqualFunc(cells, l.Columns, func(c Cell, name string) bool {
			return strings.EqualFold(c.Value, name)
		})
		if blank || heading || footnotes && len(cells) < len(l.Columns) {
			continue
		}
		record, problem := l.record(cells)
		if problem != "" {
			return nil, &Error{line, problem}
		}
		records = append(records, Record{record, line})
	}
	return records, nil
}

func (l Layout) record(cells []Cell) (record jv.Value, problem string) {
	members := make([]jv.Member, 0, len(l.Columns))
	for i := range max(len(cells), len(l.Columns)) {
		switch named := i < len(l.Columns) && l.Columns[i] != ""; {
		case named && i < len(cells):
			members = append(members, jv.Field(l.Columns[i],
				jv.NewString(strings.ReplaceAll(cells[i].Value, "\r\n", "\n"))))
		case named:
			return record, fmt.Sprintf("the row ends before the column %q; fill it in or remove it", l.Columns[i])
		case i < len(cells) && cells[i].Value != "":
			return record, fmt.Sprintf("cell %d has no heading; add one, or put quotes around a cell that holds %q",
				i+1, l.Separator)
		}
	}
	return jv.NewObject(members...), ""
}
