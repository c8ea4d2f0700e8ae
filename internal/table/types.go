package table

import (
	"cmp"
	"fmt"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Type makes numbers or booleans of each column in which every cell spells one, or is missing.
// The columns that isText names stay as they are.
func (l Layout) Type(records []Record, isText func(column string) bool) error {
	if len(records) == 0 {
		return nil
	}
	var numeric []column
	var all marks
	for i, member := range records[0].Members() {
		c := column{records: records, index: i}
		if !isText(member.Key) && !c.typeBooleans() && c.survey() {
			numeric, all = append(numeric, c), marks{all.point || c.point, all.comma || c.comma}
		}
	}
	// A spreadsheet that writes decimal commas separates its cells with something else.
	usual := all.only()
	if l.Separator == ',' && !all.comma {
		usual = '.'
	}
	for _, c := range numeric {
		if err := c.typeNumbers(usual); err != nil {
			return err
		}
	}
	return nil
}

// marks are the decimal marks that cells have proved.
type marks struct{ point, comma bool }

func (m marks) only() byte {
	switch {
	case m.point == m.comma:
		return 0
	case m.point:
		return '.'
	}
	return ','
}

type column struct {
	marks
	records []Record
	index   int
}

func (c *column) cell(row int) *jv.Value { return &c.records[row].Members()[c.index].Value }

func (c *column) typeBooleans() bool {
	filled := false
	for row := range c.records {
		text := c.cell(row).Text()
		if text != "" && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return false
		}
		filled = filled || text != ""
	}
	for row := 0; filled && row < len(c.records); row++ {
		if cell := c.cell(row); cell.Text() == "" {
			*cell = jv.Value{}
		} else {
			*cell = jv.NewBool(strings.EqualFold(cell.Text(), "true"))
		}
	}
	return filled
}

// survey reports whether the column holds numbers, and notes their decimal marks.
func (c *column) survey() bool {
	filled, fractions, codes := false, false, false
	for row := range c.records {
		text := c.cell(row).Text()
		if Missing(text) {
			continue
		}
		r := read(text)
		if r.point.IsNull() && r.comma.IsNull() {
			return false
		}
		value, _ := r.with(0)
		c.marks = marks{c.point || r.mark() == '.', c.comma || r.mark() == ','}
		filled, fractions = true, fractions || strings.Contains(value.Text(), ".")
		codes = codes || strings.Contains(text, " ") || strings.Count(text, ".") > 1
	}
	// 912 345 678 and 10.100.200.250 are numbers only among others that surely are.
	return filled && (fractions || !codes)
}

func (c *column) typeNumbers(usual byte) error {
	mark := cmp.Or(c.only(), usual)
	if c.point && c.comma {
		mark = 0
	}
	for row, record := range c.records {
		cell := c.cell(row)
		r := read(cell.Text())
		value, ok := r.with(mark)
		if !ok && !Missing(cell.Text()) {
			const problem = "%s: %q could be %s or %s; write it without separators between thousands, or with one " +
				"more decimal"
			return &Error{record.Line, fmt.Sprintf(problem, record.Members()[c.index].Key, cell.Text(), r.point,
				r.comma)}
		}
		*cell = value
	}
	return nil
}
