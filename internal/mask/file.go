package mask

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

const sniffSize = 1 << 20

// format reads decoded text, and writes it to out unless that is nil.
type format func(p *pass, root *field, in io.Reader, out io.Writer) error

// textSource is a file of any format that is text.
type textSource struct {
	path   string
	root   *field
	format format
	// encoding is that of a file without a byte-order mark.
	encoding encoding.Encoding
}

// openFile tells a file's format by its content first, and by its name second.
func openFile(path string, root *field, unmarked encoding.Encoding) (source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch magic := string(firstBytes(file)); {
	case strings.HasPrefix(magic, "SQLite format 3\x00"):
		return sqliteSource{path, root}, nil
	case strings.HasPrefix(magic, "PK\x03\x04"):
		return &workbookSource{path: path, root: root}, nil
	case strings.HasPrefix(magic, "\xd0\xcf\x11\xe0"):
		return nil, errors.New("it is an old or encrypted Office file; save it as .xlsx without a password")
	case strings.HasPrefix(magic, "\x1f\x8b"):
		return nil, errors.New("it is compressed; unpack it first")
	case strings.HasPrefix(magic, "PGDMP"):
		return nil, errors.New("it is an archive of pg_dump; make a plain dump of it with `pg_restore -f dump.sql`")
	case strings.HasPrefix(magic, "%PDF"):
		return nil, errors.New("it is binary, and can't be masked; export it as CSV, JSON or text, or move it out " +
			"of the folder")
	}
	s := textSource{path: path, root: root, encoding: unmarked}
	in, _ := s.decode(file)
	raw, err := io.ReadAll(io.LimitReader(in, sniffSize))
	if err != nil {
		return nil, err
	}
	start := string(raw)
	if len(start) == sniffSize {
		start = start[:max(strings.LastIndexAny(start, "\r\n ,")+1, 0)]
	}
	s.format, err = sniffFormat(strings.ToLower(filepath.Ext(path)), start)
	return s, err
}

func firstBytes(file *os.File) []byte {
	start := make([]byte, 16)
	n, _ := file.ReadAt(start, 0) // the next read meets the same error
	return start[:n]
}

// decode returns the file's text, and the encoding that writes it back.
func (s textSource) decode(file *os.File) (io.Reader, encoding.Encoding) {
	in, form := textfile.NewReader(file, s.encoding), textfile.Marked(firstBytes(file), s.encoding)
	if form == s.encoding && form != encoding.Nop {
		return strictReader{in}, form
	}
	return in, form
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
	in, form := s.decode(file)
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
	encoded := transform.NewWriter(buffered, encoder(form))
	return errors.Join(fill(encoded), encoded.Close(), buffered.Flush(), file.Close())
}
