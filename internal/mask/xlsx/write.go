package xlsx

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	mainNamespace   = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	strictNamespace = "http://purl.oclc.org/ooxml/spreadsheetml/main"
	relationships   = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	packaging       = "http://schemas.openxmlformats.org/package/2006/"
	mediaType       = "application/vnd.openxmlformats-officedocument."
	declaration     = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
)

// writer builds the archive. Its buffer keeps the first error.
type writer struct {
	*bufio.Writer
	zipped       *zip.Writer
	types, links strings.Builder
	strings      map[string]int
	order        []string
	err          error
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a builder doesn't fail
	return escaped.String()
}

func (w *writer) begin(name string) {
	w.err = errors.Join(w.err, w.Flush())
	part, err := w.zipped.Create(name)
	if w.err = errors.Join(w.err, err); err != nil {
		part = io.Discard
	}
	w.Reset(part)
}

// part begins one that the workbook refers to, by its name.
func (w *writer) part(id, name, relation, media string) {
	fmt.Fprintf(&w.types, `<Override PartName="/xl/%s" ContentType="%s%s+xml"/>`, name, mediaType, media)
	fmt.Fprintf(&w.links, `<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, relationships, relation, name)
	w.begin("xl/" + name)
}

// Write writes the workbook, the same each time.
func (b *Workbook) Write(out io.Writer) error {
	w := &writer{Writer: bufio.NewWriter(io.Discard), zipped: zip.NewWriter(out), strings: map[string]int{}}
	var sheets strings.Builder
	for i, sheet := range b.Sheets {
		w.part(fmt.Sprint("rId", i+1), fmt.Sprintf("worksheets/sheet%d.xml", i+1), "worksheet",
			"spreadsheetml.worksheet")
		w.sheet(sheet)
		fmt.Fprintf(&sheets, `<sheet name="%s" sheetId="%d" r:id="rId%[2]d"%s/>`, escape(sheet.Name), i+1,
			optional("state", sheet.state))
	}
	w.part("strings", "sharedStrings.xml", "sharedStrings", "spreadsheetml.sharedStrings")
	fmt.Fprintf(w, `%s<sst xmlns="%s">`, declaration, mainNamespace)
	for _, text := range w.order {
		fmt.Fprintf(w, `<si><t xml:space="preserve">%s</t></si>`, escape(escapeText(text)))
	}
	fmt.Fprint(w, "</sst>")
	if b.styles != nil {
		w.part("styles", "styles.xml", "styles", "spreadsheetml.styles")
		fmt.Fprintf(w, "%s", b.styles)
	}
	if b.theme != nil {
		w.part("theme", "theme/theme1.xml", "theme", "theme")
		fmt.Fprintf(w, "%s", b.theme)
	}
	w.begin("xl/workbook.xml")
	fmt.Fprintf(w, `%s<workbook xmlns="%s" xmlns:r="%s"><workbookPr date1904="%t"/>`, declaration, mainNamespace,
		relationships, b.from1904)
	fmt.Fprintf(w, `<bookViews><workbookView/></bookViews><sheets>%s</sheets>%s</workbook>`, &sheets, b.definedNames())
	const list = declaration + `<Relationships xmlns="` + packaging + `relationships">%s</Relationships>`
	w.begin("xl/_rels/workbook.xml.rels")
	fmt.Fprintf(w, list, &w.links)
	w.begin("_rels/.rels")
	fmt.Fprintf(w, list, `<Relationship Id="rId1" Type="`+relationships+`/officeDocument" Target="xl/workbook.xml"/>`)
	w.begin("[Content_Types].xml")
	fmt.Fprintf(w, `%s<Types xmlns="%scontent-types"><Default Extension="xml" ContentType="application/xml"/>`,
		declaration, packaging)
	fmt.Fprint(w, `<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>`)
	fmt.Fprintf(w, `<Override PartName="/xl/workbook.xml" ContentType="%sspreadsheetml.sheet.main+xml"/>%s</Types>`,
		mediaType, &w.types)
	return errors.Join(w.err, w.Flush(), w.zipped.Close())
}

func (b *Workbook) definedNames() (list string) {
	for _, n := range b.names {
		attributes := optional("name", n.Name) + optional("localSheetId", n.Sheet) + optional("hidden", n.Hidden)
		list += fmt.Sprintf("<definedName%s>%s</definedName>", attributes, escape(n.Formula))
	}
	if list == "" {
		return ""
	}
	return "<definedNames>" + list + "</definedNames>"
}

func optional(name, value string) string {
	if value == "" {
		return ""
	}
	return " " + name + `="` + escape(value) + `"`
}

func (w *writer) attributes(all []xml.Attr) {
	for _, a := range all {
		if a.Name.Space == "" && a.Name.Local != "xmlns" {
			fmt.Fprint(w, optional(a.Name.Local, a.Value))
		}
	}
}

func (w *writer) element(e *element) {
	if e == nil || e.XMLName.Local == "extLst" || e.XMLName.Local == "pivotSelection" {
		return
	}
	fmt.Fprint(w, "<", e.XMLName.Local)
	w.attributes(e.Attributes)
	if fmt.Fprint(w, ">"); e.XMLName.Local == "f" {
		fmt.Fprint(w, escape(e.Text))
	}
	for _, child := range e.Children {
		w.element(child)
	}
	fmt.Fprint(w, "</", e.XMLName.Local, ">")
}

func (w *writer) sheet(s *Sheet) {
	fmt.Fprintf(w, `%s<worksheet xmlns="%s">`, declaration, mainNamespace)
	for _, name := range beforeData {
		w.element(s.layout[name])
	}
	fmt.Fprint(w, "<sheetData>")
	for _, r := range s.rows {
		fmt.Fprintf(w, `<row r="%d"`, r.number)
		w.attributes(r.attributes)
		fmt.Fprint(w, ">")
		for _, c := range r.cells {
			w.cell(c, r.number)
		}
		fmt.Fprint(w, "</row>")
	}
	fmt.Fprint(w, "</sheetData>")
	for _, name := range afterData {
		w.element(s.layout[name])
	}
	fmt.Fprint(w, "</worksheet>")
}

func (w *writer) cell(c cell, row int) {
	letters := ""
	for column := c.column; column > 0; column = (column - 1) / 26 {
		letters = string(rune('A'+(column-1)%26)) + letters
	}
	storedAs, value := [...]string{flagCell: "b", errorCell: "e"}[c.kind], c.stored
	switch {
	case c.kind != textCell:
	case c.text == "":
		value = ""
	case c.formula != nil:
		storedAs, value = "str", escapeText(c.text)
	default:
		if _, seen := w.strings[c.text]; !seen {
			w.strings[c.text], w.order = len(w.order), append(w.order, c.text)
		}
		storedAs, value = "s", fmt.Sprint(w.strings[c.text])
	}
	fmt.Fprintf(w, `<c r="%s%d"%s%s>`, letters, row, optional("s", c.style), optional("t", storedAs))
	if w.element(c.formula); value != "" {
		fmt.Fprint(w, "<v>", escape(value), "</v>")
	}
	fmt.Fprint(w, "</c>")
}
