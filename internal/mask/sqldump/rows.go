package sqldump

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Rows is a piece of a dump that holds rows of one table. Several goroutines may rewrite its pieces.
type Rows struct {
	Table string
	// Unnamed is set if nothing names the columns, which are then #1, #2 and so on.
	Unnamed bool

	dialect Dialect
	columns []*Column
	copied  bool // in the form of COPY, rather than of INSERT
}

// Value is a value of a row, or an element of one that is an array.
type Value struct {
	Column, Text string
	Binary       bool
}

// Error is a problem at an offset of a piece.
type Error struct {
	Offset  int
	Problem string
	// NotText is set for text in another encoding.
	NotText bool
}

func (e *Error) Error() string { return e.Problem }

// rewriter changes the rows of one piece.
type rewriter struct {
	*Rows
	text   string
	visit  func(row []Value)
	out    []byte
	copied int

	literals []*stored
	values   []Value
}

// Rewrite lets visit change the values of each row, and returns the text with those changes.
func (r *Rows) Rewrite(text string, visit func(row []Value)) ([]byte, error) {
	w := rewriter{Rows: r, text: text, visit: visit}
	read := w.inserts
	if r.copied {
		read = w.copyLines
	}
	if err := read(); err != nil {
		return nil, err
	}
	return append(w.out, text[w.copied:]...), nil
}

// columnsFor returns the columns of a row with this many values. SQLite leaves out those that it generates.
func (w *rewriter) columnsFor(count, offset int) ([]*Column, error) {
	columns := w.columns
	for w.Unnamed && len(columns) < count {
		columns = append(columns, &Column{Name: "#" + strconv.Itoa(len(columns)+1)})
	}
	if len(columns) != count {
		columns = slices.DeleteFunc(slices.Clone(columns), func(c *Column) bool { return c.generated })
	}
	if len(columns) != count {
		problem := fmt.Sprintf("a row of %s has %d values for %d columns; make the dump again", w.Table, count,
			len(w.columns))
		return nil, &Error{Offset: offset, Problem: problem}
	}
	return columns, nil
}

// row visits the literals that were gathered, and writes those that change.
func (w *rewriter) row() error {
	w.values = w.values[:0]
	slices.SortFunc(w.literals, func(a, b *stored) int { return a.start - b.start })
	for _, s := range w.literals {
		if s.notText {
			return &Error{Offset: s.start, NotText: true}
		}
		for _, part := range s.parts {
			w.values = append(w.values, Value{s.column.Name, part.text, s.binary})
		}
	}
	w.visit(w.values)
	values := w.values
	for _, s := range w.literals {
		if spelled, changed := s.with(values[:len(s.parts)]); changed && s.start >= w.copied {
			w.out, w.copied = append(append(w.out, w.text[w.copied:s.start]...), spelled...), s.end
		}
		values = values[len(s.parts):]
	}
	w.literals = w.literals[:0]
	return nil
}

func (w *rewriter) copyLines() error {
	offset := 0
	for line := range strings.Lines(w.text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		columns, err := w.columnsFor(len(cells), offset)
		if err != nil {
			return err
		}
		start := offset
		for i, cell := range cells {
			if cell != `\N` {
				w.literals = append(w.literals, readCopied(cell, start, columns[i]))
			}
			start += len(cell) + 1
		}
		if err := w.row(); err != nil {
			return err
		}
		offset += len(line)
	}
	return nil
}

// inserts reads statements that each have a header and then rows.
func (w *rewriter) inserts() error {
	l := &lexer{dialect: w.dialect, text: w.text}
	var previous token
	inRows := false
	for t := w.next(l); t.kind != end; previous, t = t, w.next(l) {
		switch {
		case t.is("(") && (previous.among("VALUES VALUE") && !inRows || inRows && previous.is(",")):
			if err := w.tuple(l, t); err != nil {
				return err
			}
			inRows = true
		case t.is(";"):
			inRows = false
		case inRows && !t.is(","):
			if err := w.tail(l, t); err != nil {
				return err
			}
			inRows = false
		}
	}
	return w.row()
}

// next returns the next token, and drops the comments before it, which belong to no column.
func (w *rewriter) next(l *lexer) token {
	t := l.scan()
	for ; t.kind == comment; t = l.scan() {
		w.literals = append(w.literals, &stored{start: t.start, end: t.start + len(strings.TrimRight(t.text, "\r\n")),
			dropped: true})
	}
	return t
}

// tail passes over ON CONFLICT and its like, which must have no values.
func (w *rewriter) tail(l *lexer, first token) error {
	for t := first; t.kind != end && !t.is(";"); t = w.next(l) {
		if t.kind == literal || t.kind == number && len(t.text) > 6 || !first.among("ON RETURNING AS") ||
			w.dialect == MySQL && t.text[0] == '"' {
			return &Error{Offset: t.start, Problem: "what follows these rows can't be masked by column; " + reload}
		}
	}
	return nil
}

// tuple reads a row, whose opening bracket has been read.
func (w *rewriter) tuple(l *lexer, opening token) error {
	row, depth := tokens{opening}, 1
	for depth > 0 {
		t := w.next(l)
		if t.kind == end || t.kind == unclosed {
			return &Error{Offset: opening.start, Problem: "a row opens and never closes; check that the dump is whole"}
		}
		row, depth = append(row, t), depth+t.nesting()
	}
	items, _ := row.list()
	columns, err := w.columnsFor(len(items), opening.start)
	if err != nil {
		return err
	}
	for i, item := range items {
		if err := w.item(item, columns[i]); err != nil {
			return err
		}
	}
	return w.row()
}

// item gathers the literals of one value, which may be an expression such as '1'::int or replace('a\n','\n',char(10)).
func (w *rewriter) item(item tokens, column *Column) error {
	if s := readWrapped(item, column); s != nil {
		w.literals = append(w.literals, s)
		return nil
	}
	hasText := slices.ContainsFunc(item, func(t token) bool { return t.kind == literal })
	for i, t := range item {
		before := item.at(i - 1)
		switch {
		case t.kind == word && before.kind == literal && !t.among(operators):
			return &Error{Offset: t.start, Problem: "a string ends where it shouldn't, so its quotes aren't those " +
				"of PostgreSQL, MySQL or SQLite; " + reload}
		case t.kind == literal && i > 1 && before.is(",") && item[0].among("to_date to_timestamp str_to_date decode"):
		case t.kind == literal || t.kind == quotedName && t.text[0] == '"' && len(item) == 1:
			w.literals = append(w.literals, readString(t, w.dialect, column, before.is("_binary")))
		case t.kind == number && !hasText:
			if before.is("-") && before.end == t.start {
				t.start, t.text = before.start, w.text[before.start:t.end]
			}
			w.literals = append(w.literals, readNumber(t, column))
		}
	}
	return nil
}

const operators = "AS AND OR AT COLLATE USING DAY MONTH YEAR HOUR MINUTE SECOND THEN ELSE END WHEN LIMIT"
