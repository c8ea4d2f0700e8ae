package gitfmt

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

var errDamagedTree = errors.New("a tree is damaged or too large")

// ErrClash reports a path that would have to be a file and a folder at once.
var ErrClash = errors.New("a file and a folder have one name")

// File is what a tree holds under a name. The zero File is none.
type File struct {
	Mode uint32
	ID   ID
}

// subtree is empty for anything but a folder.
func (f File) subtree() ID {
	if f.Mode == ModeTree {
		return f.ID
	}
	return ""
}

// leaf is empty for a folder.
func (f File) leaf() File {
	if f.Mode == ModeTree {
		return File{}
	}
	return f
}

// TreeEntry is one name in a tree.
type TreeEntry struct {
	Name string
	File
}

// treeOrder sorts a folder as if its name ended in a slash.
func treeOrder(a, b TreeEntry) int {
	key := func(e TreeEntry) string {
		if e.Mode == ModeTree {
			return e.Name + "/"
		}
		return e.Name
	}
	return strings.Compare(key(a), key(b))
}

func (f Format) parseTree(content []byte) (entries []TreeEntry, _ error) {
	for len(content) > 0 {
		header, rest, _ := bytes.Cut(content, []byte{0})
		digits, name, _ := strings.Cut(string(header), " ")
		mode, err := strconv.ParseUint(digits, 8, 32)
		if err != nil || len(rest) < int(f) {
			return nil, errDamagedTree
		}
		switch kind := mode & 0o170000; kind {
		case ModeFile &^ 0o777:
			mode = uint64(FileMode(uint32(mode)))
		case ModeTree, ModeLink, ModeSubmodule:
			mode = kind
		default:
			return nil, errDamagedTree
		}
		entries, content = append(entries, TreeEntry{name, File{uint32(mode), idOf(rest[:f])}}), rest[f:]
	}
	return entries, nil
}

// tree returns a tree's entries, sorted by name.
func (s *Store) tree(id ID) ([]TreeEntry, error) {
	if known, ok := s.trees[id]; ok || id == "" {
		return known, nil
	}
	content, err := s.read(id, "tree", maxMetadata)
	if err != nil {
		return nil, err
	}
	entries, err := s.Format.parseTree(content)
	slices.SortFunc(entries, func(a, b TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	const mostKept = 2000
	if s.trees == nil || len(s.trees) > mostKept {
		s.trees = map[ID][]TreeEntry{}
	}
	if err == nil && len(content) < 1<<20 {
		s.trees[id] = entries
	}
	return entries, err
}

func find(entries []TreeEntry, name string) File {
	at, found := slices.BinarySearchFunc(entries, name, func(e TreeEntry, name string) int {
		return strings.Compare(e.Name, name)
	})
	if !found {
		return File{}
	}
	return entries[at].File
}

// Find returns what a tree holds at a path, which may be a folder.
func (s *Store) Find(tree ID, path string) (File, error) {
	found := File{ModeTree, tree}
	for name := range strings.SplitSeq(path, "/") {
		entries, err := s.tree(found.subtree())
		if err != nil {
			return File{}, err
		}
		found = find(entries, name)
	}
	return found, nil
}

// FileChange is one path in which two trees differ. Folders are not listed.
type FileChange struct {
	Path     string
	Old, New File
}

// Compare returns how two trees differ, sorted by path. The tree "" is empty.
func (s *Store) Compare(old, now ID) (changes []FileChange, err error) {
	var walk func(old, now ID, prefix string) error
	walk = func(old, now ID, prefix string) error {
		before, err := s.tree(old)
		after, otherErr := s.tree(now)
		if err := errors.Join(err, otherErr); err != nil {
			return err
		}
		const costOfReading = 2 << 10
		s.treeBytes += costOfReading + len(before) + len(after)
		gone := slices.DeleteFunc(slices.Clone(before), func(e TreeEntry) bool { return find(after, e.Name).Mode != 0 })
		for _, e := range slices.Concat(gone, after) {
			was, is := find(before, e.Name), find(after, e.Name)
			if was == is {
				continue
			}
			const costOfEntry = 256
			if s.treeBytes += len(prefix) + costOfEntry; len(prefix+e.Name) > maxPathLength ||
				s.treeBytes > maxTreeBytes {
				return errDamagedTree
			}
			if was.leaf() != is.leaf() {
				changes = append(changes, FileChange{prefix + e.Name, was.leaf(), is.leaf()})
			}
			if was.subtree() != is.subtree() {
				if err := walk(was.subtree(), is.subtree(), prefix+e.Name+"/"); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if old != now {
		err = walk(old, now, "")
	}
	slices.SortFunc(changes, func(a, b FileChange) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

// CompareCommits is Compare for the trees of two commits. The commit "" has no files.
func (s *Store) CompareCommits(old, now ID) ([]FileChange, error) {
	before, err := s.TreeOf(old)
	after, otherErr := s.TreeOf(now)
	if err := errors.Join(err, otherErr); err != nil {
		return nil, err
	}
	return s.Compare(before, after)
}

// Edit adds a tree that differs from another by some files. With ErrClash, it returns the path too.
func (s *Store) Edit(tree ID, files map[string]File) (edited ID, clash string, err error) {
	if edited, clash, err = s.edit(tree, files); edited == "" && err == nil {
		edited = s.Add(Object{Kind: "tree"})
	}
	return edited, clash, err
}

func (s *Store) edit(tree ID, files map[string]File) (_ ID, clash string, _ error) {
	entries, err := s.tree(tree)
	if err != nil {
		return "", "", err
	}
	leaves, folders, below := map[string]File{}, map[string]ID{}, map[string]map[string]File{}
	for _, e := range entries {
		leaves[e.Name], folders[e.Name] = e.leaf(), e.subtree()
	}
	for path, file := range files {
		if name, rest, deep := strings.Cut(path, "/"); !deep {
			leaves[name] = file
		} else if below[name] == nil {
			below[name] = map[string]File{rest: file}
			if _, known := leaves[name]; !known {
				leaves[name] = File{}
			}
		} else {
			below[name][rest] = file
		}
	}
	entries = nil
	for _, name := range slices.Sorted(maps.Keys(leaves)) {
		if below[name] != nil {
			if folders[name], clash, err = s.edit(folders[name], below[name]); err != nil {
				return "", name + "/" + clash, err
			}
		}
		if file := leaves[name]; file.Mode != 0 && folders[name] != "" {
			return "", name, ErrClash
		} else if file.Mode != 0 {
			entries = append(entries, TreeEntry{name, file})
		} else if folders[name] != "" {
			entries = append(entries, TreeEntry{name, File{ModeTree, folders[name]}})
		}
	}
	if len(entries) == 0 {
		return "", "", nil
	}
	var content []byte
	for _, e := range slices.SortedFunc(slices.Values(entries), treeOrder) {
		content, _ = hex.AppendDecode(fmt.Appendf(content, "%o %s\x00", e.Mode, e.Name), []byte(e.ID))
	}
	return s.Add(Object{"tree", content}), "", nil
}
