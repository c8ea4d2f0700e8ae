package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/table"
)

// A sheet's own limits, and one on its rows times the columns in use.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
	maxCells   = 100_000_000
)

// Sheet is one sheet's cells.
type Sheet struct {
	Name string

	state string
	book  *Workbook
	rows  []row
	// columns are those in use, in order.
	columns []int
	// layout holds the elements that are copied, by name.
	layout map[string]*element
}

type row struct {
	number     int
	attributes []xml.Attr
	cells      []cell
}

type cell struct {
	column int
	style  string
	kind   kind
	// text is the value as a table would have it, and stored is a number as the sheet had it.
	text, stored string
	formula      *element
	changed      bool
}

// element is XML that is copied without its text, but for a formula's.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []*element `xml:",any"`
	Text       string     `xml:",chardata"`
}

func attribute(attributes []xml.Attr, name string) string {
	if i := slices.IndexFunc(attributes, func(a xml.Attr) bool {
		return a.Name.Local == name &&
			a.Name.Space == ""
	}); i >= 0 {
		return attributes[i].Value
	}
	return ""
}

func (s *Sheet) read(content []byte, shared []string, dates []bool) error {
	s.layout = map[string]*element{}
	decoder, used := xml.NewDecoder(bytes.NewReader(content)), map[int]bool{}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		start, _ := token.(xml.StartElement)
		switch name := start.Name.Local; {
		case err != nil, name == "", name == "worksheet", name == "sheetData":
		case name == "row":
			err = s.startRow(start)
		case name == "c" && s.rows != nil:
			r := &s.rows[len(s.rows)-1]
			if err = r.readCell(decoder, start, shared, dates, s.book.from1904); err == nil &&
				r.cells[len(r.cells)-1].text != "" {
				used[r.cells[len(r.cells)-1].column] = true
			}
		case slices.Contains(beforeData, name) || slices.Contains(afterData, name):
			s.layout[name] = &element{}
			err = decoder.DecodeElement(s.layout[name], &start)
		default:
			if what := leftOut[name]; what != "" {
				s.book.leaveOut(what)
			}
			err = decoder.Skip()
		}
		if err != nil {
			return err
		}
	}
	if s.columns = slices.Sorted(maps.Keys(used)); len(s.rows)*len(s.columns) > maxCells {
		return fmt.Errorf("its rows and columns make more than the limit of %d cells; save it as CSV", maxCells)
	}
	return nil
}

var (
	beforeData = []string{"dimension", "sheetViews", "sheetFormatPr", "cols"}
	afterData  = []string{"mergeCells", "pageMargins"}
	leftOut    = map[string]string{
		"hyperlinks": "links", "dataValidations": "drop-down lists", "conditionalFormatting": "conditional formats",
		"autoFilter": "filters",
	}
)

func (s *Sheet) startRow(start xml.StartElement) error {
	before := 0
	if len(s.rows) > 0 {
		before = s.rows[len(s.rows)-1].number
	}
	number, err := strconv.Atoi(attribute(start.Attr, "r"))
	if err != nil {
		number = before + 1
	}
	if number <= before || number > maxRows {
		return fmt.Errorf("row %d is out of order; open the workbook and save it again", number)
	}
	dropped := func(a xml.Attr) bool { return a.Name.Space != "" || a.Name.Local == "r" || a.Name.Local == "spans" }
	s.rows = append(s.rows, row{number: number, attributes: slices.DeleteFunc(start.Attr, dropped)})
	return nil
}

func (r *row) readCell(decoder *xml.Decoder, start xml.StartElement, shared []string, dates []bool,
	from1904 bool) error {
	c, before := cell{style: attribute(start.Attr, "s")}, 0
	if len(r.cells) > 0 {
		before = r.cells[len(r.cells)-1].column
	}
	for _, letter := range strings.TrimRight(attribute(start.Attr, "r"), "0123456789") {
		c.column = min(c.column*26+int(letter-'A')+1, maxColumns+1)
	}
	if c.column == 0 {
		c.column = before + 1
	}
	if c.column <= before || c.column > maxColumns {
		return fmt.Errorf("the cells of row %d are out of order; open the workbook and save it again", r.number)
	}
	for {
		token, err := decoder.Token()
		if _, ended := token.(xml.EndElement); ended {
			break
		}
		switch inner, _ := token.(xml.StartElement); {
		case err != nil, inner.Name.Local == "":
		case inner.Name.Local == "f":
			c.formula = &element{}
			err = decoder.DecodeElement(c.formula, &inner)
		case inner.Name.Local == "v" || inner.Name.Local == "is":
			c.stored, err = readText(decoder)
		default:
			err = decoder.Skip()
		}
		if err != nil {
			return err
		}
	}
	style, _ := strconv.Atoi(c.style)
	err := c.interpret(attribute(start.Attr, "t"), shared, style >= 0 && style < len(dates) && dates[style], from1904)
	r.cells = append(r.cells, c)
	return err
}

// Table returns the sheet as tab-separated text, with a line for each row.
func (s *Sheet) Table() string {
	var text strings.Builder
	line, cells := 1, make([]string, len(s.columns))
	for _, r := range s.rows {
		clear(cells)
		for _, c := range r.cells {
			if i, used := slices.BinarySearch(s.columns, c.column); used && c.text != "" {
				cells[i] = table.Quote(c.text)
			}
		}
		text.WriteString(strings.Repeat("\n", r.number-line) + strings.Join(cells, "\t") + "\n")
		line = r.number + 1
	}
	if len(s.columns) == 0 {
		return ""
	}
	return text.String()
}

// SetTable takes back what Table returned, with other values.
func (s *Sheet) SetTable(text string) (err error) {
	var cells []table.Cell
	at, line := 0, 1
	for _, r := range s.rows {
		at, line = at+r.number-line, r.number+1
		if cells, at, err = (table.Dialect{Separator: '\t', LineEnd: '\n'}).Row(cells[:0], text, at); err != nil ||
			len(cells) != len(s.columns) {
			return fmt.Errorf("row %d lost its shape; save the sheet as CSV, and mask that", r.number)
		}
		for j := range r.cells {
			c := &r.cells[j]
			if i, used := slices.BinarySearch(s.columns, c.column); used && cells[i].Value != c.text {
				c.set(cells[i].Value, s.book.from1904)
			}
		}
	}
	return nil
}
