// Package layer reads, compares and writes stacks of folders as overlayfs would merge them, without mounting any.
// A plain folder is a stack of one. Start at Open.
package layer

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// deleted is the target of a link that stands for a whiteout, on a file system that can't hold one.
const deleted = "sandpit: deleted in this layer"

// Stack is some layers, highest first. It remembers which of them have each folder, so open it afresh after a change.
type Stack struct {
	layers  []*tree.Tree
	folders sync.Map // of []*tree.Tree, by path
}

// Entry is what a stack holds at a path. The zero Info means that nothing is there.
type Entry struct {
	tree.Info
	Path string
	// In is the layer that has it.
	In *tree.Tree
}

// Open opens layers, highest first.
func Open(dirs ...string) (*Stack, error) {
	s := &Stack{}
	for _, dir := range dirs {
		t, err := tree.OpenForced(dir)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.layers = append(s.layers, t)
	}
	return s, nil
}

// Of is a stack of one folder that is open already.
func Of(t *tree.Tree) *Stack { return &Stack{layers: []*tree.Tree{t}} }

// Under returns the stack with one more layer on top. Closing either stack closes what they share.
func (s *Stack) Under(top *tree.Tree) *Stack {
	return &Stack{layers: append([]*tree.Tree{top}, s.layers...)}
}

// Close releases the layers.
func (s *Stack) Close() {
	for _, t := range s.layers {
		t.Close()
	}
}

// holders returns the layers whose entries show in a folder.
func (s *Stack) holders(dir string) ([]*tree.Tree, error) {
	if dir == "." {
		return s.layers, nil
	}
	if known, ok := s.folders.Load(dir); ok {
		return known.([]*tree.Tree), nil
	}
	above, err := s.holders(path.Dir(dir))
	if err != nil {
		return nil, err
	}
	var found []*tree.Tree
	for i, t := range above {
		info, err := t.Stat(dir)
		if err != nil {
			return nil, err
		} else if info.Kind == tree.Absent {
			continue
		} else if info.Kind != tree.Dir {
			break
		}
		if found = append(found, t); i == len(above)-1 {
			break
		}
		if opaque, err := t.HasAttribute(dir, tree.Opaque); err != nil && !tree.Missing(err) {
			return nil, err
		} else if opaque {
			break
		}
	}
	s.folders.Store(dir, found)
	return found, nil
}

// entryOf reads a whiteout as the absence that it stands for.
func entryOf(t *tree.Tree, name string, info tree.Info) Entry {
	if info.Kind == tree.Link && info.Size == int64(len(deleted)) {
		if target, _ := t.Readlink(name); target == deleted {
			info.Kind = tree.Whiteout
		}
	}
	if info.Kind == tree.Whiteout {
		return Entry{Path: name}
	}
	return Entry{info, name, t}
}

// Find returns what the stack holds at a path.
func (s *Stack) Find(name string) (Entry, error) {
	layers, err := s.holders(path.Dir(name))
	for _, t := range layers {
		if info, err := t.Stat(name); err != nil {
			return Entry{Path: name}, err
		} else if info.Kind != tree.Absent {
			return entryOf(t, name, info), nil
		}
	}
	return Entry{Path: name}, err
}

// Is reports whether name can be seen to be of a kind.
func (s *Stack) Is(name string, kind tree.Kind) bool {
	e, err := s.Find(name)
	return err == nil && e.Kind == kind
}

// List returns a folder's entries, sorted by name.
func (s *Stack) List(dir string) ([]Entry, error) {
	layers, err := s.holders(dir)
	if err != nil {
		return nil, err
	}
	byName, err := merged(layers, dir)
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if byName[name].Kind != tree.Absent {
			entries = append(entries, byName[name])
		}
	}
	return entries, err
}

// merged returns the highest entry for each name, also where that is a whiteout.
func merged(layers []*tree.Tree, dir string) (map[string]Entry, error) {
	byName := map[string]Entry{}
	for _, t := range slices.Backward(layers) {
		infos, err := t.List(dir)
		if err != nil && !tree.Missing(err) {
			return nil, err
		}
		for _, info := range infos {
			byName[info.Name] = entryOf(t, tree.Join(dir, info.Name), info)
		}
	}
	return byName, nil
}

// Walk visits what lies below dir, parents first. visit may return fs.SkipDir for any entry.
func (s *Stack) Walk(dir string, visit func(Entry) error) error {
	entries, err := s.List(dir)
	for _, e := range entries {
		if len(e.Path) > tree.MaxPath {
			return tree.ErrTooDeep
		}
		if err = visit(e); err == nil && e.Kind == tree.Dir {
			err = s.Walk(e.Path, visit)
		}
		if errors.Is(err, fs.SkipDir) {
			err = nil
		} else if err != nil {
			break
		}
	}
	return err
}

// OpenFile opens a regular file.
func (s *Stack) OpenFile(name string) (*os.File, error) {
	e, err := s.Find(name)
	if err != nil {
		return nil, err
	} else if e.Kind == tree.Absent {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return e.In.OpenFile(name)
}

// Text returns a file's content, or nothing if it is missing, odd or larger than limit.
func (s *Stack) Text(name string, limit int64) string {
	e, _ := s.Find(name)
	if e.Kind != tree.File {
		return ""
	}
	text, _ := e.Read(limit)
	return string(text)
}

// Read returns a file's content or a link's target.
func (e Entry) Read(limit int64) ([]byte, error) {
	if e.Kind == tree.Link {
		target, err := e.In.Readlink(e.Path)
		return []byte(target), err
	}
	return e.In.ReadFile(e.Path, limit)
}

// Identify describes the entry, with its digest.
func (e Entry) Identify() (tree.Node, error) {
	node := e.Node()
	err := node.Identify(e.In, e.Path)
	return node, err
}

// SameFile reports whether two entries are one file, which spares comparing them.
func (e Entry) SameFile(other Entry) bool {
	return e.Kind == other.Kind && e.Inode == other.Inode && e.Dev == other.Dev
}

// Equal reports whether two entries have the same kind, mode and content.
func (e Entry) Equal(other Entry) (bool, error) {
	if e.Node() != other.Node() || e.SameFile(other) {
		return e.Node() == other.Node(), nil
	}
	a, err := e.Identify()
	b, otherErr := other.Identify()
	return a == b, errors.Join(err, otherErr)
}
