package cluster

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// The bundle is a gzipped tar of the order and a folder. That folder stands for the client's root, so
// that every relative path leads where it did.
const (
	orderFile = "order.json"
	filesDir  = "files"
)

// Limits on the bundle, unpacked.
const (
	maxBundle = 8 << 30
	maxFiles  = 1_000_000
)

func (l *Bundle) write(ctx context.Context, order Order, c choice) error {
	text, err := json.Marshal(order)
	if err != nil {
		return err
	}
	return atomicfile.Stream(l.file(), 0o600, func(file io.Writer) error {
		zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
		archive := tar.NewWriter(zipped)
		err := archive.WriteHeader(&tar.Header{Name: orderFile, Mode: 0o600, Size: int64(len(text))})
		if err == nil {
			_, err = archive.Write(text)
		}
		if err == nil {
			err = c.walk(func(name string, entry fs.DirEntry) error {
				return cmp.Or(ctx.Err(), l.add(archive, name, entry, c))
			})
		}
		return cmp.Or(err, archive.Close(), zipped.Close())
	})
}

// add passes over sockets, pipes and devices.
func (l *Bundle) add(archive *tar.Writer, name string, entry fs.DirEntry, c choice) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: filesDir + name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(name)
		// What travels lies elsewhere in the pod, and the system's own files lie where they did.
		if target := filepath.Clean(header.Linkname); err == nil && filepath.IsAbs(target) &&
			((paths{c.project: true}).cover(target) || c.needed.cover(target)) {
			header.Linkname, err = filepath.Rel(filepath.Dir(name), target)
		}
	case 0:
		if l.Files++; !c.emptied[name] {
			header.Size = info.Size()
		}
	default:
		return nil
	}
	if l.Size += header.Size; l.Size > maxBundle || l.Files > maxFiles {
		return fmt.Errorf(
			"at %s, it comes to more than %s or %d files; narrow agent.project, or list the bulk in files.hide and put it in the image", name, textfile.Size(maxBundle), maxFiles)
	}
	if err := cmp.Or(err, archive.WriteHeader(header)); err != nil || header.Size == 0 {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.CopyN(archive, file, header.Size); err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

// unpack writes nothing outside dir.
func unpack(in io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	zipped, err := gzip.NewReader(in)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(zipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, zipped) // its checksum is at the end
			return err
		} else if err == nil {
			err = root.MkdirAll(path.Dir(header.Name), 0o755)
		}
		if err == nil {
			err = place(root, header, archive)
		}
		if err != nil {
			return err
		}
	}
}

func place(root *os.Root, header *tar.Header, content io.Reader) error {
	switch mode := header.FileInfo().Mode().Perm(); header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(header.Name, mode|0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	default:
		file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode|0o400)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
	}
}
