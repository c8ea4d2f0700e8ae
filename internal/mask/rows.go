package mask

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/table"
)

func hasKnownHeading(headings []string) bool {
	return slices.ContainsFunc(headings, func(h string) bool { return rateHeading(h) > 0 && len(strings.Fields(h)) <= 3 })
}

func personalHeadings(headings []string) (count int) {
	for _, heading := range headings {
		if len(strings.Fields(heading)) > 4 || rateHeading(heading) < 0 {
			continue
		}
		if kind := cmp.Or(detect.Label(heading), detect.Hint(heading)); kind.Personal() || kind == detect.MaybeName {
			count++
		}
	}
	return count
}

// isHeaded tells a table from other text, where the file's name doesn't.
func isHeaded(layout table.Layout) bool {
	several := personalHeadings(layout.Columns) >= 2 && (layout.Regular || layout.Separator == '\t' || layout.Separator == ';')
	return layout.Body > layout.Heading && (several || layout.Regular && hasKnownHeading(layout.Columns))
}

// isAligned reports whether text starts with personal headings that only runs of spaces divide.
func isAligned(start string) bool {
	for line := range strings.Lines(start[:min(len(start), 500)]) {
		if !strings.ContainsAny(line, ":=,") && personalHeadings(strings.Split(strings.TrimSpace(line), "  ")) >= 2 {
			return true
		}
	}
	return false
}

// runsSideways reports whether the first column holds the headings, as in a form.
func runsSideways(layout table.Layout, start string) bool {
	kinds, rows := map[detect.Kind]bool{}, 0
	for at := 0; at < len(start) && rows < 30; rows++ {
		cells, next, err := layout.Row(nil, start, at)
		if at = next; err != nil {
			break
		}
		kind := detect.Label(cells[0].Value)
		if len(cells) > 1 && (kind.Personal() || kind == detect.MaybeName) && rateHeading(cells[0].Value) > 0 && rateHeading(cells[1].Value) < 0 {
			kinds[kind] = true
		}
	}
	return len(kinds) >= 2 && !hasKnownHeading(layout.Columns[1:])
}

// SniffTable finds the separator and the headings from the start of a table.
func SniffTable(start string) table.Layout { return table.Sniff(start, rateHeading) }

// tableFormat reads CSV and TSV. head is the titles and the heading row.
func tableFormat(layout table.Layout, head string) format {
	headRows := 0
	for at := 0; at < len(head); headRows++ {
		_, at, _ = layout.Row(nil, head, at) // Sniff has read these rows
	}
	return func(p *pass, root *field, in io.Reader, out io.Writer) error {
		if layout.Body == 0 {
			p.note(root.group + ": no heading row was found, so columns are judged by their values alone; check the plan")
		}
		r := rows{Layout: layout, titles: root.part("titles", Text), headings: root.part("headings", Scan), heading: strings.TrimSpace(head[layout.Heading:])}
		if !hasKnownHeading(layout.Columns) { // it may be a row of data after all
			r.headings = r.titles
		}
		for _, name := range layout.Columns {
			r.columns = append(r.columns, root.child(name))
		}
		pastHead := headRows == 0
		cut := func(text string, last bool) (int, []*field) {
			switch {
			case !pastHead:
				// It is counted in rows, since masking may have changed its length.
				at, err := 0, error(nil)
				for i := 0; i < headRows && err == nil; i++ {
					_, at, err = layout.Row(nil, text, at)
				}
				if pastHead = err == nil && (last || at < len(text)); !pastHead {
					return 0, nil
				}
				return at, nil
			case last:
				return len(text), r.columns
			}
			return layout.WholeRows(text), r.columns
		}
		return p.stream(in, out, cut, func(c chunk, visit visitor) ([]byte, error) { return r.rewrite(c, visit, out != nil) })
	}
}

type rows struct {
	table.Layout
	columns          []*field
	titles, headings *field
	heading          string
}

func (r rows) rewrite(c chunk, visit visitor, writing bool) (out []byte, err error) {
	if writing {
		out = make([]byte, 0, len(c.text)+len(c.text)/4)
	}
	var cells []table.Cell
	var record []cell
	copied, afterBlank := 0, false
	for at, next := 0, 0; at < len(c.text); at = next {
		fail := func(problem string) error {
			return fmt.Errorf("line %d: %s", c.line+strings.Count(c.text[:at], "\n"), problem)
		}
		if cells, next, err = r.Row(cells[:0], c.text, at); err != nil {
			return nil, fail(err.Error() + `; close it, or double a quote that is part of a value ("")`)
		}
		filled, headings := 0, 0
		for _, each := range cells {
			if strings.TrimSpace(each.Value) != "" {
				filled++
			}
			if afterBlank && rateHeading(each.Value) > 0 {
				headings++
			}
		}
		isHeading := strings.TrimSpace(c.text[at:next]) == r.heading || c.columns == nil && next == len(c.text)
		if afterBlank = filled == 0; !isHeading && c.columns != nil && (headings >= 2 || headsPeople(c.text[at:next], cells)) {
			return nil, fail("a second table with other headings starts here; save each table as a file of its own")
		}
		record = record[:0]
		for i, each := range cells {
			f := r.titles
			switch {
			case isHeading:
				f = r.headings
			case c.columns == nil, len(cells) == 1 && len(r.columns) > 2 && !r.columns[0].label.Personal(): // a title or a footnote
			case i < len(r.columns):
				f = r.columns[i]
			case strings.TrimSpace(each.Value) != "":
				return nil, fail(fmt.Sprintf("%d cells under %d headings, so values may be in the wrong columns; put quotes around a value that holds %q", len(cells), len(r.columns), r.Separator))
			}
			record = append(record, cell{f, each.Value})
		}
		visit(record)
		for i, each := range cells {
			if writing && record[i].value != each.Value {
				out, copied = r.Replace(out, c.text, copied, each, record[i].value)
			}
		}
	}
	if writing {
		out = append(out, c.text[copied:]...)
	}
	return out, checkEncoding(c)
}

// headsPeople reports whether a row reads as the headings of a list of people.
func headsPeople(row string, cells []table.Cell) bool {
	if strings.ContainsAny(row, "0123456789@") { // which spares nearly every row of data the rest
		return false
	}
	named, others := false, 0
	for _, each := range cells {
		if len(each.Value) > 30 {
			return false
		}
		if kind := detect.Label(each.Value); kind == detect.Name || kind == detect.MaybeName {
			named = true
		} else if kind.Personal() {
			others++
		}
	}
	return named && others > 0 && (others+1)*2 > len(cells)
}
