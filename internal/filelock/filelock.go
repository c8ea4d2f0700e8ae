// Package filelock keeps processes from working on one file or folder at once.
package filelock

import (
	"errors"
	"io/fs"
	"os"
)

// Mode is how to take a lock.
type Mode int

const (
	Exclusive Mode = iota
	Shared
	// TryExclusive and TryShared fail with ErrHeld in place of waiting.
	TryExclusive
	TryShared
)

// ErrHeld reports a lock that another has.
var ErrHeld = errors.New("another process holds it")

// Lock is held until Close, or the end of the process.
type Lock struct{ *os.File }

// Take locks a file or folder that exists.
func Take(path string, mode Mode) (Lock, error) {
	file, err := os.Open(path)
	if err != nil {
		return Lock{}, err
	}
	if err := lock(file, mode); err != nil {
		file.Close()
		return Lock{}, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return Lock{file}, nil
}

// Close gives the lock up. Closing its file would not be enough: a child being forked may hold that too.
func (l Lock) Close() error { return errors.Join(unlock(l.File), l.File.Close()) }
