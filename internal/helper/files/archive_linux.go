package files

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/helper"
)

// pack measures first, so that a folder which is too large is refused before any of it is sent.
func pack(top string, out io.Writer) error {
	var headers []*tar.Header
	var total int64
	top = strings.TrimSuffix(top, "/") + "/"
	err := filepath.WalkDir(top, func(path string, found fs.DirEntry, err error) error {
		if err != nil || path == top || found.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		header := &tar.Header{
			Typeflag: tar.TypeReg, Name: path[len(top):], Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(),
		}
		switch found.Type() {
		case fs.ModeDir:
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		case fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = os.Readlink(path)
		default:
			header.Size = info.Size()
		}
		if headers, total = append(headers, header), total+min(header.Size, MaxBytes+1); total > MaxBytes {
			return tooLarge(top, MaxBytes)
		} else if len(headers) > MaxEntries {
			return tooMany(top)
		}
		return err
	})
	if err == nil {
		err = sendFolder(top, out)
	}
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 32<<10)
	archive := tar.NewWriter(buffered)
	for _, header := range headers {
		if err := packOne(archive, top+header.Name, header); err != nil {
			return err
		}
	}
	return cmp.Or(archive.Close(), buffered.Flush())
}

func packOne(archive *tar.Writer, path string, header *tar.Header) error {
	if err := archive.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
		return err
	}
	file, _, err := openPlain(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = io.CopyN(archive, file, header.Size); errors.Is(err, io.EOF) {
		return helper.Fail(unix.EAGAIN, "%s shrank while it was being packed; try again", path)
	}
	return err
}

// unpacking fills a draft folder, whose content moves into place once the whole archive has passed.
type unpacking struct {
	draft    *os.Root
	maxBytes int64
	Unpacked
}

func unpack(top string, in io.Reader, maxBytes int64, out io.Writer) error {
	if err := os.MkdirAll(top, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	name, u := draftOfNew+rand.Text(), unpacking{maxBytes: maxBytes}
	if err := root.Mkdir(name, 0o700); err != nil {
		return &fs.PathError{Op: "write in", Path: top, Err: errors.Unwrap(err)}
	}
	if u.draft, err = root.OpenRoot(name); err == nil {
		err = u.extract(in)
	}
	if err == nil {
		err = merge(root, name, ".", false)
	}
	if err == nil {
		err = merge(root, name, ".", true)
	}
	if err := cmp.Or(err, root.RemoveAll(name)); err != nil {
		return err
	}
	return helper.Send(out, u.Unpacked)
}

func badArchive(err error) error {
	if _, known := errors.AsType[unix.Errno](err); known || err == nil {
		return err
	}
	return helper.Fail(unix.EINVAL, "this isn't a whole tar or tar.gz archive that stays in its folder: %v", err)
}

func (u *unpacking) extract(in io.Reader) (err error) {
	buffered := bufio.NewReader(in)
	in = buffered
	if start, err := buffered.Peek(2); len(start) == 0 && errors.Is(err, io.EOF) { // as from a tar that failed in a pipe
		return badArchive(errors.New("it is empty"))
	} else if bytes.Equal(start, []byte{0x1f, 0x8b}) {
		if in, err = gzip.NewReader(buffered); err != nil {
			return badArchive(err)
		}
	}
	const headerRoom, maxPadding = 2 << 10, 1 << 20
	for archive := tar.NewReader(io.LimitReader(in, u.maxBytes+MaxEntries*headerRoom)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) { // what follows has the checksum, and the sender's word that all was sent
			if _, err := io.CopyN(io.Discard, in, maxPadding); !errors.Is(err, io.EOF) {
				return badArchive(cmp.Or(err, errors.New("there is more after its end")))
			}
			return nil
		} else if err == nil {
			err = u.add(header, archive)
		}
		if err != nil {
			return badArchive(err)
		}
	}
}

func (u *unpacking) add(header *tar.Header, content io.Reader) error {
	name := filepath.Clean(header.Name)
	leadsOut := header.Typeflag == tar.TypeSymlink &&
		(filepath.IsAbs(header.Linkname) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), header.Linkname)))
	switch u.Entries++; {
	case u.Entries > MaxEntries:
		return tooMany("the archive")
	case header.Size > u.maxBytes-u.Bytes:
		return tooLarge("the archive's content", u.maxBytes)
	case header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case !filepath.IsLocal(name) || leadsOut:
		return helper.Fail(unix.EINVAL, "the archive's %q leads outside its folder", header.Name)
	}
	u.Bytes += header.Size
	if err := u.draft.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeDir {
		return u.draft.MkdirAll(name, 0o755)
	}
	_ = u.draft.Remove(name) // of two entries with one name, the later counts
	switch header.Typeflag {
	case tar.TypeSymlink:
		return u.draft.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return u.draft.Link(header.Linkname, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := u.draft.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode).Perm()|0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return cmp.Or(err, file.Close(), u.draft.Chtimes(name, header.ModTime, header.ModTime))
	}
	return helper.Fail(unix.EINVAL, "the archive's %q is a pipe or a device", header.Name)
}

// merge moves what is in one folder into another. Unless it is for real, it only looks for clashes.
func merge(root *os.Root, from, to string, forReal bool) error {
	entries, err := fs.ReadDir(root.FS(), from)
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		switch there, missing := root.Lstat(target); {
		case missing == nil && there.IsDir() != entry.IsDir():
			err = helper.Fail(unix.EEXIST,
				"%s is a folder in only one of the archive and the sandbox; remove it first", target)
		case missing == nil && there.IsDir():
			err = merge(root, source, target, forReal)
		case forReal:
			err = root.Rename(source, target)
		}
		if err != nil {
			break
		}
	}
	return err
}
