package files

import (
	"context"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/helper"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

const (
	// MaxBytes limits a file, and all the files of an archive.
	MaxBytes = 1 << 30
	// MaxEntries limits a listing and an archive.
	MaxEntries = 100_000

	maxEntrySize   = 64 << 10
	maxListingSize = 64 << 20
)

// Type is what stands at a path.
type Type string

const (
	File    Type = "file"
	Folder  Type = "folder"
	Link    Type = "link"
	Special Type = "special" // a pipe, socket or device
)

// Entry describes a path. A link is described itself, not followed.
type Entry struct {
	Name string `json:"name"`
	// Path is absolute.
	Path string `json:"path"`
	Type Type   `json:"type"`
	Size int64  `json:"size"`
	// Mode holds the permission bits alone.
	Mode     fs.FileMode `json:"mode"`
	Owner    string      `json:"owner"`
	Group    string      `json:"group"`
	Modified time.Time   `json:"modified"`
	Target   string      `json:"target,omitempty"`
}

// Files are one sandbox's files.
type Files struct{ start sandbox.Starter }

// In returns the files of the sandbox in which start runs commands, such as a Live's Exec.
func In(start sandbox.Starter) Files { return Files{start} }

func (f Files) begin(ctx context.Context, input io.Reader, args ...string) (*helper.Process, error) {
	for _, arg := range args {
		if arg == "" || len(arg) >= maxPath || strings.ContainsRune(arg, 0) {
			return nil, helper.Fail(syscall.EINVAL, "a path has from 1 to %d bytes, and no NUL", maxPath-1)
		}
	}
	return helper.Start(ctx, f.start, input, Mode, args...)
}

func ask[T any](ctx context.Context, f Files, limit int, input io.Reader, args ...string) (answer T, err error) {
	job, err := f.begin(ctx, input, args...)
	if err != nil {
		return answer, err
	}
	defer job.Close()
	return helper.Receive[T](job, limit)
}

// stream returns once the job has found its path, so that a refusal comes before any content.
func (f Files) stream(ctx context.Context, args ...string) (*helper.Process, Entry, error) {
	job, err := f.begin(ctx, nil, args...)
	if err != nil {
		return nil, Entry{}, err
	}
	entry, err := helper.Receive[Entry](job, maxEntrySize)
	if err != nil {
		job.Close()
		return nil, Entry{}, err
	}
	return job, entry, nil
}

// Stat describes a path.
func (f Files) Stat(ctx context.Context, path string) (Entry, error) {
	return ask[Entry](ctx, f, maxEntrySize, nil, "stat", path)
}

// List describes what is in a folder, down to depth levels, in order of path.
func (f Files) List(ctx context.Context, path string, depth int) ([]Entry, error) {
	return ask[[]Entry](ctx, f, maxListingSize, nil, "list", path, strconv.Itoa(depth))
}

// Open reads a plain file. The content ends in an error other than io.EOF unless it is whole.
// The file may change meanwhile, so the entry's size is no promise.
func (f Files) Open(ctx context.Context, path string) (io.ReadCloser, Entry, error) {
	job, entry, err := f.stream(ctx, "read", path)
	if err != nil {
		return nil, entry, err
	}
	return job, entry, nil
}

// Write makes or replaces a file, and the folders above it. The file changes all at once, and only if
// content was read to its end. A mode of 0 keeps the file's own, or is 0644.
func (f Files) Write(ctx context.Context, path string, content io.Reader, mode fs.FileMode) (Entry, error) {
	return ask[Entry](ctx, f, maxEntrySize, content, "write", path, strconv.FormatUint(uint64(mode.Perm()), 8))
}

// Mkdir makes a folder, and those above it. It fails with fs.ErrExist if there is one.
func (f Files) Mkdir(ctx context.Context, path string) (Entry, error) {
	return ask[Entry](ctx, f, maxEntrySize, nil, "mkdir", path)
}

// Move renames a path, and makes the folders above its new place.
func (f Files) Move(ctx context.Context, from, to string) (Entry, error) {
	return ask[Entry](ctx, f, maxEntrySize, nil, "move", from, to)
}

// Remove deletes a path and all below it. It fails with fs.ErrNotExist if there is none.
func (f Files) Remove(ctx context.Context, path string) error {
	_, err := ask[Entry](ctx, f, maxEntrySize, nil, "remove", path)
	return err
}

// Pack reads a folder as a tar archive, without its pipes, sockets and devices. It ends as Open's content does.
func (f Files) Pack(ctx context.Context, path string) (io.ReadCloser, error) {
	job, _, err := f.stream(ctx, "pack", path)
	if err != nil {
		return nil, err
	}
	return job, nil
}

// Unpacked counts what an archive held.
type Unpacked struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// Unpack adds a tar archive, gzipped or not, to a folder, which it makes if need be. An archive that
// is broken, holds more than maxBytes or leads outside the folder adds nothing.
func (f Files) Unpack(ctx context.Context, path string, archive io.Reader, maxBytes int64) (Unpacked, error) {
	return ask[Unpacked](ctx, f, maxEntrySize, archive, "unpack", path, strconv.FormatInt(min(maxBytes, MaxBytes), 10))
}

// Change is what happened to a path.
type Change string

const (
	Created Change = "create" // also by a move to here
	Written Change = "write"
	Removed Change = "remove"
	Renamed Change = "rename" // away from here
	Chmod   Change = "chmod"
)

// Event is one change in a watched folder.
type Event struct {
	// Name starts at that folder.
	Name   string `json:"name"`
	Change Change `json:"change"`
	// Entry is what stood there a moment later, if anything.
	Entry *Entry `json:"entry,omitempty"`
}

// Watch is a stream of changes. The caller must Close it.
type Watch struct{ job *helper.Process }

// Watch reports each change in a folder from the moment that it returns.
func (f Files) Watch(ctx context.Context, path string, recursive bool) (Watch, error) {
	job, _, err := f.stream(ctx, "watch", path, strconv.FormatBool(recursive))
	return Watch{job}, err
}

// Next waits for a change. It returns io.EOF once the folder is gone.
func (w Watch) Next() (Event, error) { return helper.Receive[Event](w.job, maxEntrySize) }

// Close ends the watch.
func (w Watch) Close() error { return w.job.Close() }

// maxPath is Linux's PATH_MAX.
const maxPath = 4096

// Mode is the first argument with which the binary runs itself inside a sandbox, to work on its files.
const Mode = "file"
