// Package tree reaches the files below one open folder without following any link, opening any
// device or blocking on any pipe, so it is safe on what an agent wrote. Start at Open.
package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// MaxPath is the longest path below a tree's top that Walk visits.
const MaxPath = 3800

// ErrTooDeep reports a path longer than MaxPath.
var ErrTooDeep = errors.New("folders are nested too deeply (the limit is a path of 3800 bytes)")

// ErrNotRegular refuses to open anything but a regular file.
var ErrNotRegular = errors.New("not a regular file")

// Kind is what lies at a path.
type Kind string

const (
	Absent   Kind = ""
	File     Kind = "file"
	Dir      Kind = "folder"
	Link     Kind = "link"
	Whiteout Kind = "whiteout" // overlayfs's mark of a deletion
	Special  Kind = "special"  // a pipe, socket or device
)

// Info describes one entry. Times are in nanoseconds.
type Info struct {
	Name            string
	Kind            Kind
	Perm            uint32 // without the setuid, setgid and sticky bits
	Size, Disk      int64
	Mtime, Ctime    int64
	Dev, Inode      uint64
	UID, GID, Links uint32
}

// Owner is a user and a group.
type Owner struct {
	UID uint32 `json:"uid"`
	GID uint32 `json:"gid"`
}

// Attributes are what a file has besides its content and mode. An ACL is among the extended ones.
type Attributes struct {
	Owner
	Extended map[string][]byte `json:"extended,omitempty"`
}

// Attributes that overlayfs sets when it is mounted with userxattr.
const (
	Opaque = "user.overlay.opaque" // on a folder that hides the layers below
	Origin = "user.overlay.origin" // on what was copied up from a layer below
)

// Tree is an open folder. Paths are relative to it and use "/"; "." is the folder itself.
type Tree struct {
	fd       int
	path     string
	forced   bool
	as       *Owner
	unlocked sync.Mutex // held while permissions are lifted
}

// OpenForced is Open for a tree whose owner gets past modes such as 000, by lifting them for one operation.
func OpenForced(dir string) (*Tree, error) {
	t, err := Open(dir)
	if err == nil {
		t.forced = true
	}
	return t, err
}

// Adopt is OpenForced for a folder that is open already. If as is set, root works there as that user.
func Adopt(fd int, dir string, as *Owner) *Tree {
	return &Tree{fd: fd, path: dir, forced: true, as: as}
}

// Path returns where name lies on the host.
func (t *Tree) Path(name string) string { return path.Join(t.path, name) }

// Missing reports whether err means that nothing is there: a link or a file on the way counts.
func Missing(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// Within reports whether name is dir or lies below it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return dir == "." || ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// Join is path.Join for a clean folder and a clean path below it.
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Is reports whether name can be seen to be of a kind.
func (t *Tree) Is(name string, kind Kind) bool {
	info, err := t.Stat(name)
	return err == nil && info.Kind == kind
}

// Names calls visit for a folder's entries, in no order, until it returns false. It is much quicker than List.
func (t *Tree) Names(name string, visit func(name string, isDir bool) bool) error {
	return t.InFolder(name, func(in Folder) error { return in.Names(visit) })
}

// List describes a folder's entries, sorted by name.
func (t *Tree) List(name string) (entries []Info, err error) {
	err = t.InFolder(name, func(in Folder) error {
		var failed error
		entries = nil
		err := in.Names(func(name string, _ bool) bool {
			if info, err := in.Stat(name); err == nil {
				entries = append(entries, info)
			} else if !Missing(err) {
				failed = err
			}
			return failed == nil
		})
		return errors.Join(err, failed)
	})
	slices.SortFunc(entries, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return entries, err
}

// Walk visits what lies below dir, parents first. visit may return fs.SkipDir for any entry.
// A folder that can't be listed is visited a second time, with the error.
func (t *Tree) Walk(dir string, visit func(name string, info Info, err error) error) error {
	entries, err := t.List(dir)
	if Missing(err) {
		return nil
	} else if err != nil {
		return visit(dir, Info{Kind: Dir}, err)
	}
	for _, info := range entries {
		name := Join(dir, info.Name)
		if len(name) > MaxPath {
			err = visit(dir, Info{Kind: Dir}, ErrTooDeep)
		} else if err = visit(name, info, nil); err == nil && info.Kind == Dir {
			err = t.Walk(name, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// ReadFile returns a regular file's content, refusing more than limit bytes.
func (t *Tree) ReadFile(name string, limit int64) ([]byte, error) {
	file, err := t.OpenFile(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is larger than %d bytes", t.Path(name), limit)
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}

// Flush puts files and their folders on disk: one by one if they are few, since a whole file system can take seconds.
func (t *Tree) Flush(names []string) error {
	const few = 200
	if len(names) > few {
		return t.SyncAll()
	}
	all := SetOf(names)
	for _, name := range names {
		all[path.Dir(name)] = true
	}
	for name := range all {
		// A link or a whiteout can't be opened, and is on disk once its folder is.
		err := t.Sync(name)
		if err != nil && !Missing(err) && !errors.Is(err, syscall.ENXIO) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// Set is a set of paths.
type Set map[string]bool

// SetOf makes a set.
func SetOf(names []string) Set {
	set := make(Set, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Covers reports whether the set holds name or a folder around it.
func (set Set) Covers(name string) bool {
	for ; len(set) > 0 && name != "." && name != "/"; name = path.Dir(name) {
		if set[name] {
			return true
		}
	}
	return false
}
