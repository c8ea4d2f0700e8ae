// Package table reads CSV and TSV as people save it, and writes it back with only the changed
// cells rewritten. encoding/csv can't: it forgets quoting, blank lines and line endings.
// Start at Sniff, or at Find if a heading is known. Layout.Records reads a whole table.
package table

import (
	"errors"
	"strings"
)

// Dialect is how one file spells its rows.
type Dialect struct {
	Separator byte
	// LineEnd is \n, with or without \r before it, or else \r alone.
	LineEnd byte
}

// Cell is one value, and where it stands in the text, without its quotes.
type Cell struct {
	Value      string
	start, end int
	quoted     bool
}

// ErrOpenQuote means that the text ends inside a quoted cell.
var ErrOpenQuote = errors.New("a quote opens and never closes")

// Row appends the cells of the row at an offset, and returns the offset of the next row.
func (d Dialect) Row(cells []Cell, text string, at int) ([]Cell, int, error) {
	for {
		cell := Cell{start: at}
		opening := at
		for opening < len(text) && text[opening] == ' ' {
			opening++
		}
		if opening < len(text) && text[opening] == '"' {
			closing := closingQuote(text, opening+1)
			if closing < 0 {
				return cells, at, ErrOpenQuote
			}
			at = d.cellEnd(text, closing)
			// `"Bo" Li` only starts with a quote, and is read as it stands.
			if cell.quoted = strings.TrimSpace(text[closing+1:at]) == ""; cell.quoted {
				cell.start, cell.end = opening+1, closing
				cell.Value = strings.ReplaceAll(text[cell.start:cell.end], `""`, `"`)
			} else if strings.IndexByte(text[opening:closing], d.LineEnd) >= 0 {
				return cells, opening, ErrOpenQuote
			}
		} else {
			at = d.cellEnd(text, at)
		}
		if !cell.quoted {
			cell.Value = strings.TrimSuffix(text[cell.start:at], "\r")
			cell.end = cell.start + len(cell.Value)
		}
		cells = append(cells, cell)
		if at == len(text) {
			return cells, at, nil
		}
		if at++; text[at-1] == d.LineEnd {
			return cells, at, nil
		}
	}
}

func (d Dialect) cellEnd(text string, at int) int {
	for at < len(text) && text[at] != d.Separator && text[at] != d.LineEnd {
		at++
	}
	return at
}

func closingQuote(text string, at int) int {
	for {
		i := strings.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i + 1; at == len(text) || text[at] != '"' {
			return at - 1
		}
		at++
	}
}

// WholeRows returns how much of text is rows that surely end within it.
func (d Dialect) WholeRows(text string) (end int) {
	text = text[:strings.LastIndexByte(text, d.LineEnd)+1]
	if !strings.Contains(text, `"`) {
		return len(text)
	}
	var cells []Cell
	for end < len(text) {
		row, next, err := d.Row(cells[:0], text, end)
		if err != nil {
			break
		}
		cells, end = row, next
	}
	return end
}

// Replace appends the text from an offset up to the cell, then value in its place, and returns the
// offset after it.
func (d Dialect) Replace(out []byte, text string, from int, cell Cell, value string) ([]byte, int) {
	out = append(out, text[from:cell.start]...)
	if cell.quoted {
		value = strings.ReplaceAll(value, `"`, `""`)
	} else if strings.IndexByte(value, d.Separator) >= 0 || strings.IndexByte(value, d.LineEnd) >= 0 {
		value = Quote(value)
	}
	return append(out, value...), cell.end
}

// Quote spells value as a quoted cell.
func Quote(value string) string { return `"` + strings.ReplaceAll(value, `"`, `""`) + `"` }
