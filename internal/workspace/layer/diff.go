package layer

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Pair is one path in two stacks. The two may still be equal.
type Pair struct{ Old, New Entry }

// Diff is where two stacks may differ.
type Diff struct {
	// Pairs are sorted by path. Each folder that holds one of them, and differs itself, is among them.
	Pairs []Pair
	// Unread are the folders that couldn't be compared, and why.
	Unread map[string]error
}

// Compare looks only into the layers that two stacks don't share, so its cost follows the changes.
// skip, if set, names folders to stay out of.
func Compare(old, now *Stack, skip func(dir string) bool) (Diff, error) {
	d := Diff{Unread: map[string]error{}}
	var visit func(dir string) error
	visit = func(dir string) error {
		pairs, err := differing(old, now, dir)
		if errors.Is(err, fs.ErrPermission) && dir != "." {
			d.Unread[dir] = err
			return nil
		} else if err != nil {
			return err
		}
		for _, p := range pairs {
			if len(p.New.Path) > tree.MaxPath {
				d.Unread[dir] = tree.ErrTooDeep
				continue
			}
			if p.mayDiffer() {
				d.Pairs = append(d.Pairs, p)
			}
			if (p.Old.Kind == tree.Dir || p.New.Kind == tree.Dir) && (skip == nil || !skip(p.New.Path)) {
				if err := visit(p.New.Path); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := visit(".")
	slices.SortFunc(d.Pairs, byPath)
	return d, err
}

func byPath(a, b Pair) int { return strings.Compare(a.New.Path, b.New.Path) }

func (p Pair) mayDiffer() bool {
	if p.Old.Kind == tree.Dir && p.New.Kind == tree.Dir {
		return p.Old.Perm != p.New.Perm
	}
	return !p.Old.SameFile(p.New)
}

// differing returns the entries of a folder that some layer has which isn't common to the bottom of both stacks.
func differing(old, now *Stack, dir string) (pairs []Pair, _ error) {
	a, err := old.holders(dir)
	b, otherErr := now.holders(dir)
	if err := errors.Join(err, otherErr); err != nil {
		return nil, err
	}
	var shared bool
	for len(a) > 0 && len(b) > 0 && a[len(a)-1].Path(".") == b[len(b)-1].Path(".") {
		a, b, shared = a[:len(a)-1], b[:len(b)-1], true
	}
	before, err := merged(a, dir)
	after, otherErr := merged(b, dir)
	if err := errors.Join(err, otherErr); err != nil {
		return nil, err
	}
	either := maps.Clone(before)
	maps.Copy(either, after)
	side := func(s *Stack, own map[string]Entry, name string) (Entry, error) {
		if e, ok := own[name]; ok {
			return e, nil
		} else if shared {
			return s.Find(either[name].Path)
		}
		return Entry{Path: either[name].Path}, nil
	}
	for name := range either {
		was, err := side(old, before, name)
		is, otherErr := side(now, after, name)
		if err := errors.Join(err, otherErr); err != nil {
			return nil, err
		}
		pairs = append(pairs, Pair{was, is})
	}
	return pairs, nil
}

// CompareAt is Compare where it is known which paths may differ. It adds the folders around them.
func CompareAt(old, now *Stack, names []string) (d Diff, _ error) {
	all := tree.Set{}
	for _, name := range names {
		for ; name != "." && !all[name]; name = path.Dir(name) {
			all[name] = true
		}
	}
	for name := range all {
		was, err := old.Find(name)
		is, otherErr := now.Find(name)
		if err := errors.Join(err, otherErr); err != nil {
			return d, err
		}
		if p := (Pair{was, is}); p.mayDiffer() {
			d.Pairs = append(d.Pairs, p)
		}
	}
	slices.SortFunc(d.Pairs, byPath)
	return d, nil
}

// Paths lists the pairs' paths.
func (d Diff) Paths() (names []string) {
	for _, p := range d.Pairs {
		names = append(names, p.New.Path)
	}
	return names
}

// Files returns what turns the old stack into the new one. With share, they are hard links.
func (d Diff) Files(share bool) (files []File) {
	for _, p := range d.Pairs {
		file := FileOf(p.New)
		file.Share = share
		files = append(files, file)
	}
	return files
}
