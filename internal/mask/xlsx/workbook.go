// Package xlsx reads the sheets of a workbook as tables, and writes a new workbook from them. Only cells,
// their formats and their layout are carried over, since any other part, such as a chart's or a pivot
// table's cache, may hold a copy of the data. Start at Open.
package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

// MaxSize limits what a workbook unpacks to.
const MaxSize = 1 << 30

// Workbook is what is carried over of one.
type Workbook struct {
	Sheets []*Sheet
	// LeftOut names the sorts of things that Write drops.
	LeftOut []string

	names         []definedName
	styles, theme []byte
	from1904      bool
}

type definedName struct {
	Name    string `xml:"name,attr"`
	Sheet   string `xml:"localSheetId,attr,omitempty"`
	Hidden  string `xml:"hidden,attr,omitempty"`
	Formula string `xml:",chardata"`
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// archive reads parts by name, up to MaxSize in all.
type archive struct {
	*zip.Reader
	room int64
}

func (a *archive) read(name string) ([]byte, error) {
	i := slices.IndexFunc(a.File, func(file *zip.File) bool {
		return strings.EqualFold(strings.ReplaceAll(file.Name, `\`, "/"), name)
	})
	if i < 0 {
		return nil, fmt.Errorf("it lacks %s, so it isn't an .xlsx workbook; unpack it, or save it as .xlsx", name)
	}
	// The reader fails if a part turns out larger than it says.
	if a.room -= int64(min(a.File[i].UncompressedSize64, MaxSize+1)); a.room < 0 {
		return nil, fmt.Errorf("it unpacks to more than the limit of %s; save its sheets as CSV",
			textfile.Size(MaxSize))
	}
	part, err := a.File[i].Open()
	if err != nil {
		return nil, err
	}
	defer part.Close()
	return io.ReadAll(part)
}

func (a *archive) decode(name string, into any) error {
	content, err := a.read(name)
	if err == nil {
		if err = xml.Unmarshal(content, into); err != nil {
			err = fmt.Errorf("%s is damaged (%w); open the workbook and save it again", name, err)
		}
	}
	return err
}

// related returns the parts that a part refers to, with their full names.
func (a *archive) related(part string) ([]relationship, error) {
	var list struct {
		All []relationship `xml:"Relationship"`
	}
	folder, name := path.Split(part)
	err := a.decode(folder+"_rels/"+name+".rels", &list)
	for i, r := range list.All {
		if !strings.HasPrefix(r.Target, "/") {
			r.Target = path.Join(folder, r.Target)
		}
		list.All[i] = relationship{r.ID, path.Base(r.Type), strings.TrimPrefix(r.Target, "/")}
	}
	return list.All, err
}

// Open reads a whole workbook.
func Open(file string) (*Workbook, error) {
	zipped, err := zip.OpenReader(file)
	if err != nil {
		return nil, fmt.Errorf("it is a damaged workbook or archive (%w); export it again", err)
	}
	defer zipped.Close()
	return read(&zipped.Reader)
}

func read(zipped *zip.Reader) (*Workbook, error) {
	a, main := &archive{zipped, MaxSize}, "xl/workbook.xml"
	var book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Part  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
		Names []definedName `xml:"definedNames>definedName"`
	}
	if err := a.decode(main, &book); err != nil {
		return nil, err
	}
	parts, err := a.related(main)
	if err != nil {
		return nil, err
	}
	w := &Workbook{names: book.Names, from1904: book.Properties.From1904}
	shared, dates, err := w.readShared(a, parts)
	if err != nil {
		return nil, err
	}
	for _, listed := range book.Sheets {
		sheet := &Sheet{Name: listed.Name, state: listed.State, book: w}
		i := slices.IndexFunc(parts, func(r relationship) bool { return r.ID == listed.Part })
		if w.Sheets = append(w.Sheets, sheet); i < 0 || parts[i].Type != "worksheet" {
			continue // a chart, which becomes an empty sheet
		}
		content, err := a.read(parts[i].Target)
		if err == nil {
			err = sheet.read(content, shared, dates)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", parts[i].Target, err)
		}
	}
	if len(w.Sheets) == 0 {
		return nil, errors.New("it has no sheets")
	}
	for _, file := range zipped.File {
		for mark, what := range map[string]string{
			"omments": "comments", "/charts/": "charts", "/media/": "pictures", "/pivot": "pivot tables",
			"vbaProject": "macros",
			"/tables/":   "table styles", "/externalLinks/": "links to other files", "/embeddings/": "embedded files",
		} {
			if strings.Contains(file.Name, mark) {
				w.leaveOut(what)
			}
		}
	}
	return w, nil
}

func (w *Workbook) leaveOut(what string) {
	if at, found := slices.BinarySearch(w.LeftOut, what); !found {
		w.LeftOut = slices.Insert(w.LeftOut, at, what)
	}
}

// readShared reads what all sheets use: the strings, and for each style whether it shows a date.
func (w *Workbook) readShared(a *archive, parts []relationship) (shared []string, dates []bool, err error) {
	for _, part := range parts {
		var content []byte
		if part.Type == "sharedStrings" || part.Type == "styles" || part.Type == "theme" {
			if content, err = a.read(part.Target); err != nil {
				return nil, nil, err
			}
			content = bytes.ReplaceAll(content, []byte(strictNamespace), []byte(mainNamespace))
		}
		switch part.Type {
		case "sharedStrings":
			shared, err = readStrings(content)
		case "styles":
			w.styles = content
			dates, err = dateStyles(content)
		case "theme":
			if !bytes.Contains(content, []byte("purl.oclc.org")) && !bytes.Contains(content, []byte("r:embed")) {
				w.theme = content
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s is damaged (%w); open the workbook and save it again", part.Target, err)
		}
	}
	return shared, dates, nil
}

func readStrings(content []byte) (all []string, err error) {
	decoder := xml.NewDecoder(bytes.NewReader(content))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "si" {
			text, err := readText(decoder)
			if all = append(all, text); err != nil {
				return nil, err
			}
		}
	}
}
