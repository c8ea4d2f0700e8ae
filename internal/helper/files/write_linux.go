package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Work in progress lies beside its target under these prefixes. A watch tells from them what a move stands for.
const (
	ownPrefix   = ".sandpit-" // also of the folders that init makes for a rename
	draftPrefix = ownPrefix + "draft-"
	draftOfNew  = draftPrefix + "new-"
)

// followLinks returns where a write to path lands, which needn't exist yet.
func followLinks(path string) string {
	const maxHops = 40 // past which the kernel reports a loop
	for range maxHops {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

func write(path string, content io.Reader, mode fs.FileMode) error {
	path = followLinks(path)
	dir, prefix := filepath.Dir(path), draftPrefix
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		prefix, mode, err = draftOfNew, cmp.Or(mode, 0o644), os.MkdirAll(dir, 0o755)
	case err == nil:
		mode, err = cmp.Or(mode, info.Mode().Perm()), checkPlain(path, info)
		if denied := unix.Access(path, unix.W_OK); err == nil && denied != nil {
			err = &fs.PathError{Op: "write", Path: path, Err: denied}
		}
	}
	if err != nil {
		return err
	}
	d, err := newDraft(filepath.Join(dir, prefix+rand.Text()))
	replaceable := err == nil
	if !replaceable && info != nil { // a writable file in a folder that isn't
		d, err = newDraft(filepath.Join("/tmp", prefix+rand.Text()))
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	defer d.discard()
	if err := cmp.Or(copyBounded(d, content, path), d.Chmod(mode)); err != nil {
		return err
	}
	if replaceable {
		if err := d.replace(path); !errors.Is(err, unix.EBUSY) { // which is a file that is mounted by itself
			return err
		}
	}
	return d.copyInto(path)
}

// draft is a file on its way to its place. Where the file system can, it has no name until it is whole,
// so that not even a crash leaves it behind.
type draft struct {
	*os.File
	path  string
	named bool
}

func newDraft(path string) (*draft, error) {
	if file, err := os.OpenFile(filepath.Dir(path), os.O_RDWR|unix.O_TMPFILE, 0o600); err == nil {
		return &draft{file, path, false}, nil
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return &draft{file, path, true}, err
}

func (d *draft) replace(path string) error {
	if !d.named {
		if err := unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", d.Fd()), unix.AT_FDCWD, d.path,
			unix.AT_SYMLINK_FOLLOW); err != nil {
			return &fs.PathError{Op: "write", Path: path, Err: err}
		}
	}
	return os.Rename(d.path, path)
}

func (d *draft) copyInto(path string) error {
	file, _, err := openPlain(path, os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(d, 0, MaxBytes))
	return errors.Join(err, file.Close())
}

func (d *draft) discard() {
	d.Close()
	_ = os.Remove(d.path) // it is gone already if all went well
}

func move(from, to string) error {
	info, err := os.Lstat(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o755)
	}
	if err == nil {
		err = os.Rename(from, to)
	}
	if !errors.Is(err, unix.EXDEV) {
		return err
	}
	// The project, the home and /tmp are different mounts.
	if denied := unix.Access(filepath.Dir(from), unix.W_OK); denied != nil {
		return &fs.PathError{Op: "move", Path: from, Err: denied}
	}
	copied := filepath.Join(filepath.Dir(to), draftOfNew+rand.Text())
	defer os.RemoveAll(copied)
	if err := copyAcross(from, copied, info); err != nil {
		return err
	}
	if err := os.Rename(copied, to); err != nil {
		return err
	}
	return os.RemoveAll(from)
}

func copyAcross(from, to string, info fs.FileInfo) error {
	switch info.Mode().Type() {
	case fs.ModeDir:
		return os.CopyFS(to, os.DirFS(from))
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		return cmp.Or(err, os.Symlink(target, to))
	}
	file, _, err := openPlain(from, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return write(to, file, info.Mode().Perm())
}
