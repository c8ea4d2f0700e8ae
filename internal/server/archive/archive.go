// Package archive unpacks a caller's tar, tar.gz or zip file into a folder, within limits and never beyond that folder.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Limits bound what an archive unpacks to.
type Limits struct {
	Bytes   int64
	Entries int
}

// DefaultLimits suit a project.
func DefaultLimits() Limits { return Limits{Bytes: 1 << 30, Entries: 100_000} }

// Unpack fills an empty folder. It tells the format by the content. After an error, which is a
// refusal if the archive is at fault, the caller removes the folder.
func Unpack(packed io.Reader, dir string, limits Limits) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	to := &folder{root: root, limits: limits, kinds: map[string]fs.FileMode{".": fs.ModeDir}}
	in := bufio.NewReader(packed)
	start, err := in.Peek(4)
	switch {
	case len(start) == 0 && errors.Is(err, io.EOF):
		err = errors.New("it is empty")
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("PK\x05\x06")):
		err = to.unzip(in, dir)
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		var inflated *gzip.Reader
		if inflated, err = gzip.NewReader(in); err == nil {
			err = to.untar(inflated)
		}
	case err == nil || errors.Is(err, io.EOF):
		err = to.untar(in)
	}
	if _, ofDisk := errors.AsType[*fs.PathError](err); refusal.Internal.Is(err) && !ofDisk {
		return refusal.Invalid.Errorf("the archive can't be read (%v); send a whole tar, tar.gz or zip file", err)
	}
	return err
}

// bounded fails past the most that an archive within the limits can take, headers and padding included.
func (f *folder) bounded(in io.Reader) io.Reader {
	const perEntry = 4 << 10
	return &boundedReader{in, f.limits.Bytes + int64(f.limits.Entries+16)*perEntry, f.tooLarge()}
}

type boundedReader struct {
	in   io.Reader
	left int64
	past error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.in.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, b.past
	}
	return n, err
}

func (f *folder) tooLarge() error {
	return refusal.TooLarge.Errorf("the archive unpacks to more than %s or %d entries; "+
		"leave out what can be built or fetched", textfile.Size(f.limits.Bytes), f.limits.Entries)
}

func (f *folder) untar(in io.Reader) error {
	in = f.bounded(in)
	for entries := tar.NewReader(in); ; {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, in) // gzip's checksum comes last
			return err
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader: // git archive writes one
		case header.Typeflag == tar.TypeLink:
			err = f.addCopy(header.Name, header.Linkname)
		default:
			mode := header.FileInfo().Mode()
			err = f.add(entry{header.Name, mode, header.Size, header.ModTime, header.Linkname, entries})
		}
		if err != nil {
			return err
		}
	}
}

// unzip keeps the archive in a file with no name, since a zip file is read from its end.
func (f *folder) unzip(in io.Reader, dir string) error {
	spool, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	size, err := io.Copy(struct{ io.Writer }{spool}, f.bounded(in))
	if err != nil {
		return err
	}
	// The list of entries is held in memory.
	const perEntry = 512
	listing := &boundedReaderAt{spool, int64(f.limits.Entries)*perEntry + 1<<20, f.tooLarge()}
	packed, err := zip.NewReader(listing, size)
	if err != nil {
		return err
	}
	listing.left = 1 << 62
	for _, file := range packed.File {
		if err := f.addZipped(file); err != nil {
			return err
		}
	}
	return nil
}

type boundedReaderAt struct {
	in   io.ReaderAt
	left int64
	past error
}

func (b *boundedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if b.left -= int64(len(p)); b.left < 0 {
		return 0, b.past
	}
	return b.in.ReadAt(p, offset)
}

func (f *folder) addZipped(file *zip.File) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	// Some tools on Windows separate folders with backslashes.
	name := bytes.ReplaceAll([]byte(file.Name), []byte(`\`), []byte("/"))
	e := entry{string(name), file.Mode(), int64(min(file.UncompressedSize64, 1<<61)), file.Modified, "", content}
	if bytes.HasSuffix(name, []byte("/")) {
		e.mode |= fs.ModeDir
	} else if e.mode&fs.ModeSymlink != 0 {
		target, failure := io.ReadAll(io.LimitReader(content, maxPath+1))
		e.target, e.size, err = string(target), 0, failure
	}
	return cmp.Or(err, f.add(e))
}
