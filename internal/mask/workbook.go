package mask

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/sandpit-project/sandpit/internal/mask/xlsx"
)

// workbookSource masks each sheet of an .xlsx file as it would that sheet saved as a table.
type workbookSource struct {
	path string
	root *field
	// sheets are settled by the survey, so that the output is read as the input was.
	sheets []sheetSource
}

type sheetSource struct {
	root   *field
	format format
}

func (s *workbookSource) name() string { return s.root.group }

func (s *workbookSource) file() string { return s.path }

func (s *workbookSource) at(path string) source { return &workbookSource{path, s.root, s.sheets} }

func (s *workbookSource) walk(p *pass, output string) error {
	book, err := xlsx.Open(s.path)
	if err != nil {
		return err
	}
	visit := p.visitor()
	masker := func(f *field) func(string) string {
		return func(text string) string {
			record := []cell{{field: f, value: text}}
			visit(record)
			return record[0].value
		}
	}
	for i, sheet := range book.Sheets {
		if err := s.sheet(p, i, sheet, output != ""); err != nil {
			return fmt.Errorf("sheet %d: %w", i+1, err)
		}
	}
	book.MaskRest(masker(s.root.part("names", heading)), masker(s.root.part("formulas", Text)))
	if output == "" {
		return nil
	}
	if len(book.LeftOut) > 0 {
		p.note(s.name() + ": a masked workbook leaves out its " + strings.Join(book.LeftOut, ", ") +
			", which can't be masked")
	}
	return writeText(output, encoding.Nop, book.Write)
}

func (s *workbookSource) sheet(p *pass, i int, sheet *xlsx.Sheet, writing bool) error {
	text := sheet.Table()
	if i == len(s.sheets) {
		name := sheet.Name
		if len(s.root.all.sources) > 1 {
			name = s.root.group + "/" + name
		}
		format, err := readTable(text[:strings.LastIndexByte(text[:min(len(text), sniffSize)], '\n')+1], true)
		if err != nil {
			return err
		}
		s.sheets = append(s.sheets, sheetSource{s.root.all.group(name), format})
	}
	if text == "" {
		return nil
	}
	var masked strings.Builder
	var out io.Writer
	if writing {
		out = &masked
	}
	if err := s.sheets[i].format(p, s.sheets[i].root, strings.NewReader(text), out); err != nil || !writing {
		return err
	}
	return sheet.SetTable(masked.String())
}
