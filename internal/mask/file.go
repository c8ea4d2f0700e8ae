package mask

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	sniffSize   = 1 << 20
	maxDocument = 256 << 20 // JSON that isn't JSON Lines is held in memory
)

// format reads decoded text, and writes it to out unless that is nil.
type format func(p *pass, root *field, in io.Reader, out io.Writer) error

// textSource is a file of any format that is text.
type textSource struct {
	path   string
	root   *field
	format format
	legacy bool // Windows-1252, as older spreadsheets save
}

// openFile tells a file's format by its content first, and by its name second.
func openFile(path string, root *field) (source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := textfile.NewReader(file, encoding.Nop)
	raw, err := io.ReadAll(io.LimitReader(decoded, sniffSize))
	if err != nil {
		return nil, err
	}
	start := string(raw)
	switch {
	case strings.HasPrefix(start, "SQLite format 3\x00"):
		return sqliteSource{path, root}, nil
	case strings.HasPrefix(start, "PK\x03\x04"):
		return nil, errors.New("it is a spreadsheet or a zip archive; save each sheet as CSV, or unpack it")
	case strings.HasPrefix(start, "\x1f\x8b"):
		return nil, errors.New("it is compressed; unpack it first")
	case strings.Contains(start, "\x00") || strings.HasPrefix(start, "%PDF"):
		return nil, errors.New("it is binary, and can't be masked; export it as CSV, JSON or text, or move it out of the folder")
	}
	if len(start) == sniffSize {
		start = start[:max(strings.LastIndexAny(start, "\r\n ,")+1, 0)]
	}
	s := textSource{path: path, root: root, legacy: !utf8.ValidString(start)}
	if s.legacy {
		if err := checkWestern(start); err != nil {
			return nil, err
		}
		if start, err = charmap.Windows1252.NewDecoder().String(start); err != nil {
			return nil, err
		}
	}
	s.format, err = sniffFormat(strings.ToLower(filepath.Ext(path)), start)
	return s, err
}

func sniffFormat(extension, start string) (format, error) {
	trimmed := strings.TrimSpace(start)
	first, rest, _ := strings.Cut(trimmed, "\n")
	bracket := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")
	switch {
	case trimmed == "":
		return plainText, nil
	case bracket && isJSON(first) && rest != "", (extension == ".jsonl" || extension == ".ndjson") && !isJSON(trimmed):
		return jsonLines, nil
	case extension == ".json" || extension == ".har", bracket && isJSON(trimmed), strings.HasPrefix(trimmed, "{") && len(start) > sniffSize/2:
		return jsonDocument, nil
	case strings.Contains(start[:min(len(start), 200)], "-- PostgreSQL database dump") && (strings.Contains(start, "\nCOPY ") || !strings.Contains(start, "\nINSERT INTO ")):
		return postgresDump, nil
	case extension == ".xls" && trimmed[0] == '<':
		return nil, errors.New("it is a spreadsheet saved as a web page; save each sheet as CSV")
	case extension == ".sql" && strings.Contains(strings.ToUpper(start), "INSERT INTO"):
		return nil, errors.New("its INSERT statements can't be masked by column; load it and mask the database, or use pg_dump's default format")
	}
	layout := SniffTable(start)
	if len(layout.Columns) < 2 && isAligned(start) || extension == ".prn" {
		return nil, errors.New("it is a table whose columns are lined up with spaces; save it as CSV")
	}
	if extension == ".csv" || extension == ".tsv" || extension == ".tab" || isHeaded(layout) {
		if runsSideways(layout, start) {
			return nil, errors.New("its headings run down the first column; transpose it, so that each row is one record")
		}
		return tableFormat(layout, start[:layout.Body]), nil
	}
	return plainText, nil
}

func isJSON(text string) bool {
	_, err := jsonvalue.ParseString(text)
	return err == nil
}

func (s textSource) name() string { return s.root.group }

func (s textSource) file() string { return s.path }

func (s textSource) at(path string) source {
	s.path = path
	return s
}

func (s textSource) walk(p *pass, output string) error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	start := make([]byte, 3)
	_, _ = file.ReadAt(start, 0)
	in, form := textfile.NewReader(file, encoding.Nop), textfile.Marked(start, encoding.Nop)
	if s.legacy {
		in, form = transform.NewReader(in, charmap.Windows1252.NewDecoder()), charmap.Windows1252
		p.note(s.name() + ": not UTF-8, so read as Windows-1252")
	}
	return writeText(output, form, func(out io.Writer) error { return s.format(p, s.root, in, out) })
}

// writeText gives fill a writer to a new file, or nil if there is no path.
func writeText(path string, form encoding.Encoding, fill func(io.Writer) error) error {
	if path == "" {
		return fill(nil)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, chunkSize)
	if form == encoding.Nop {
		return errors.Join(fill(buffered), buffered.Flush(), file.Close())
	}
	encoded := transform.NewWriter(buffered, encoding.ReplaceUnsupported(form.NewEncoder()))
	return errors.Join(fill(encoded), encoded.Close(), buffered.Flush(), file.Close())
}

// plainText visits a paragraph at a time, so that an address may span lines.
func plainText(p *pass, root *field, in io.Reader, out io.Writer) error {
	f := root.child("text")
	return p.stream(in, out, wholeLines, func(c chunk, visit visitor) (text []byte, err error) {
		for paragraph := range strings.SplitAfterSeq(c.text, "\n\n") {
			record := []cell{{f, paragraph}}
			visit(record)
			text = append(text, record[0].value...)
		}
		return text, checkEncoding(c)
	})
}

func jsonLines(p *pass, root *field, in io.Reader, out io.Writer) error {
	return p.stream(in, out, wholeLines, func(c chunk, visit visitor) (text []byte, err error) {
		number := c.line
		for line := range strings.Lines(c.text) {
			if strings.TrimSpace(line) != "" {
				ended := strings.HasSuffix(line, "\n")
				if line, err = (jsonWalker{visit, p.note}).document(root, line); err != nil {
					if syntax, ok := errors.AsType[*jsonvalue.SyntaxError](err); ok {
						syntax.Line = number
					}
					return nil, fmt.Errorf("%w; mend or remove that line", err)
				}
				if ended && !strings.HasSuffix(line, "\n") {
					line += "\n"
				}
			}
			text, number = append(text, line...), number+1
		}
		return text, checkEncoding(c)
	})
}

func jsonDocument(p *pass, root *field, in io.Reader, out io.Writer) error {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(in, maxDocument+1)); err != nil {
		return err
	}
	if text.Len() > maxDocument {
		return fmt.Errorf("it is larger than the limit of %s for one JSON value; save it as JSON Lines", textfile.Size(maxDocument))
	}
	rewritten, err := jsonWalker{p.visitor(), p.note}.document(root, text.String())
	if err != nil {
		return fmt.Errorf("%w; mend the JSON", err)
	}
	if p.advanced(text.Len()); out != nil {
		_, err = io.WriteString(out, rewritten)
	}
	return errors.Join(err, p.ctx.Err())
}
