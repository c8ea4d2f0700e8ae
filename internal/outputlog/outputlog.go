// Package outputlog keeps the latest of a command's output in two files, so that endless output can't fill the disk.
package outputlog

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// MaxPart is the size of each of the two files.
const MaxPart = 32 << 20

// The older file has one of these suffixes: the first if it holds the start of the output.
const startSuffix, laterSuffix = ".1", ".2"

// Writer appends to a log.
type Writer struct {
	path       string
	file       *os.File
	size, part int64
}

// Append opens the log at path, whose files hold up to part bytes each.
func Append(path string, part int64) (*Writer, error) {
	w := &Writer{path: path, part: part}
	return w, w.open()
}

func (w *Writer) open() (err error) {
	if w.file, err = os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		w.size, err = w.file.Seek(0, io.SeekEnd)
	}
	return err
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.size > 0 && w.size+int64(len(p)) > w.part {
		if err := w.rotate(); err != nil {
			return 0, err
		}
	}
	n, err := w.file.Write(p)
	w.size += int64(n)
	return n, err
}

func (w *Writer) rotate() error {
	older := w.path + laterSuffix
	if _, err := os.Lstat(older); os.Remove(w.path+startSuffix) != nil && err != nil {
		older = w.path + startSuffix
	}
	if err := errors.Join(w.file.Close(), os.Rename(w.path, older)); err != nil {
		return err
	}
	return w.open()
}

// Close closes the log.
func (w *Writer) Close() error { return w.file.Close() }

// Reader reads a log, also while it grows.
type Reader struct {
	path    string
	file    *os.File
	dropped func()
}

// Open returns fs.ErrNotExist if there is no log. dropped is called wherever some output may be missing.
func Open(path string, dropped func()) (*Reader, error) {
	r := &Reader{path: path, dropped: dropped}
	file, err := os.Open(path + laterSuffix)
	if err == nil {
		dropped()
	}
	for _, name := range []string{path + startSuffix, path} {
		if errors.Is(err, fs.ErrNotExist) {
			file, err = os.Open(name)
		}
	}
	r.file = file
	return r, err
}

// CopyTo writes what has been added since the last call.
func (r *Reader) CopyTo(out io.Writer) error {
	// Whether the file is complete is asked first, so that nothing is added between the copy and the move.
	if r.isAt(r.path) {
		_, err := io.Copy(out, r.file)
		return err
	}
	if _, err := io.Copy(out, r.file); err != nil {
		return err
	}
	next, missed := r.path, !r.isAt(r.path+startSuffix) && !r.isAt(r.path+laterSuffix)
	if missed {
		next += laterSuffix
	}
	file, err := os.Open(next)
	if errors.Is(err, fs.ErrNotExist) { // the writer is between two files
		return nil
	} else if err != nil {
		return err
	}
	r.file.Close()
	if r.file = file; missed {
		r.dropped()
	}
	return r.CopyTo(out)
}

func (r *Reader) isAt(path string) bool {
	open, err := r.file.Stat()
	there, missing := os.Stat(path)
	return err == nil && missing == nil && os.SameFile(open, there)
}

// Close closes the log.
func (r *Reader) Close() error { return r.file.Close() }
