package mask

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/table"
)

// tableFormat reads CSV and TSV. head is the titles and the heading row.
func tableFormat(layout table.Layout, head string, novel bool) format {
	headRows := 0
	for at := 0; at < len(head); headRows++ {
		_, at, _ = layout.Row(nil, head, at) // Sniff has read these rows
	}
	return func(p *pass, root *field, in io.Reader, out io.Writer) error {
		if layout.Body == layout.Heading {
			p.note(root.group + ": no heading row was found, so columns are judged by their values alone; check the " +
				"plan")
		}
		r := rows{Layout: layout, titles: root.part("titles", Text), headings: root.part("headings", heading)}
		r.heading = strings.TrimSpace(head[layout.Heading:])
		for _, name := range layout.Columns {
			if novel {
				root.novelChild(name)
			}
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
		return stream(p, in, out, cut, func(c chunk[[]*field], visit visitor) ([]byte, error) {
			return r.rewrite(c, visit, out != nil)
		})
	}
}

type rows struct {
	table.Layout
	columns          []*field
	titles, headings *field
	heading          string
}

func (r rows) rewrite(c chunk[[]*field], visit visitor, writing bool) (out []byte, err error) {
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
			return nil, fail(err.Error() + "; " + table.QuoteAdvice)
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
		isHeading := strings.TrimSpace(c.text[at:next]) == r.heading ||
			c.part == nil && next == len(c.text) && r.heading != ""
		if afterBlank = filled == 0; !isHeading && c.part != nil &&
			(headings >= 2 || headsPeople(c.text[at:next], cells)) {
			return nil, fail("a second table with other headings starts here; save each table as a file of its own")
		}
		record = record[:0]
		for i, each := range cells {
			f := r.titles
			switch {
			case isHeading:
				f = r.headings
			case c.part == nil, len(cells) == 1 && len(r.columns) > 2 && !r.columns[0].label.Personal(): // a title or a footnote
			case i < len(r.columns):
				f = r.columns[i]
			case strings.TrimSpace(each.Value) != "":
				return nil, fail(fmt.Sprintf("%d cells under %d headings, so values may be in the wrong columns; "+
					"put quotes around a value that holds %q", len(cells), len(r.columns), r.Separator))
			}
			record = append(record, cell{field: f, value: each.Value})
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
	return out, checkText(c.text, c.line)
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
