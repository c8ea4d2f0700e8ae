package workspace

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/stamp"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// layerPath is the folder of one root in a layer.
func (w *Workspace) layerPath(layer, root int) string {
	return w.path(fmt.Sprintf("layer-%d.%d", layer, root))
}

// dirs returns the folders of one root in layers of the workspace's own, and in a picture below them.
func (w *Workspace) dirs(own []int, picture []string, root int) (dirs []string) {
	for _, layer := range own {
		dirs = append(dirs, w.layerPath(layer, root))
	}
	return append(dirs, w.Bases.Dirs(picture, root)...)
}

func (w *Workspace) baseDirs(s *state, root int) []string { return w.dirs(s.Settled, s.Base, root) }

// belowTop is what the sandbox had before it wrote to its top layer.
func (w *Workspace) belowTop(s *state, root int) []string { return w.dirs(s.Frozen, s.Lower, root) }

// isBound reports whether the sandbox's files are a plain folder, in which stamps find the changes.
func (s *state) isBound() bool { return s.Mode == Direct || s.worksOnCopy() && s.Top != 0 }

func (w *Workspace) sandboxDirs(s *state, root int) []string {
	switch {
	case s.Mode == Direct:
		return []string{s.Folders[root]}
	case s.isBound():
		return []string{w.layerPath(s.Top, root)}
	case s.Top == 0:
		return w.belowTop(s, root)
	}
	return append([]string{w.layerPath(s.Top, root)}, w.belowTop(s, root)...)
}

// newLayer returns the number of a layer that has no folders yet.
func (w *Workspace) newLayer(s *state) (int, error) {
	layer := s.nextSerial()
	for root := range s.Folders {
		// A process that was killed may have got this far.
		if err := RemoveAll(w.layerPath(layer, root)); err != nil {
			return 0, err
		}
	}
	return layer, nil
}

// writeLayer makes a layer of some files for each root, to lie on the folders that below returns.
func (w *Workspace) writeLayer(s *state, files [][]layer.File, below func(root int) []string) (int, error) {
	number, err := w.newLayer(s)
	for root := 0; err == nil && root < len(s.Folders); root++ {
		var stack *layer.Stack
		if stack, err = layer.Open(below(root)...); err == nil {
			err = layer.Write(w.layerPath(number, root), stack, files[root])
			stack.Close()
		}
	}
	return number, err
}

func isEmpty(files [][]layer.File) bool {
	return !slices.ContainsFunc(files, func(some []layer.File) bool { return len(some) > 0 })
}

// freshTop starts an empty upper layer, whose own mode becomes that of the project inside.
func (w *Workspace) freshTop(s *state) (err error) {
	if s.Top, err = w.newLayer(s); err != nil {
		return err
	}
	for root := range s.Folders {
		info, err := os.Stat(w.belowTop(s, root)[0])
		if err != nil {
			return err
		}
		upper := w.layerPath(s.Top, root)
		if err := errors.Join(os.Mkdir(upper, 0o700), os.Chmod(upper, info.Mode().Perm())); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) topIsEmpty(s *state) bool {
	for root := 0; s.Top != 0 && root < len(s.Folders); root++ {
		if entries, err := os.ReadDir(w.layerPath(s.Top, root)); err != nil || len(entries) > 0 {
			return false
		}
	}
	return true
}

// The moments at which a bound folder's stamps are kept.
const (
	atStart = "start"
	atStop  = "stop"
)

func (w *Workspace) stampsPath(s *state, root int, moment string) string {
	return w.layerPath(s.Top, root) + "." + moment
}

// scanBound looks at a bound folder. Without earlier stamps, it waits until the new ones can be relied on.
func (w *Workspace) scanBound(s *state, root int, earlier stamp.Index) (stamp.Index, error) {
	t, err := tree.OpenForced(w.sandboxDirs(s, root)[0])
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var scanner stamp.Scanner
	if s.Mode == Direct {
		scanner = w.rules(s).Roots[root].Scanner()
	}
	if earlier == nil {
		result, err := scanner.Settled(t)
		return result.Index, err
	}
	result, err := scanner.Scan(t, earlier)
	return result.Index, err
}

func (w *Workspace) saveStamps(s *state, moment string) error {
	for root := range s.Folders {
		index, err := w.scanBound(s, root, nil)
		if err == nil {
			err = atomicfile.Write(w.stampsPath(s, root, moment), index.Append(nil), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// touchedSince returns the paths of a bound folder that may have changed since a moment, and the folders it couldn't
// read.
func (w *Workspace) touchedSince(s *state, root int, moment string) ([]string, map[string]error, error) {
	stored, err := os.ReadFile(w.stampsPath(s, root, moment))
	if err != nil {
		return nil, nil, err
	}
	earlier, _, err := stamp.Read(stored)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", w.stampsPath(s, root, moment), err)
	}
	index, err := w.scanBound(s, root, earlier)
	return index.Changed(earlier), index.Unread(), err
}

// compare finds where the sandbox's files may differ from another stack.
func (w *Workspace) compare(s *state, root int, other, sandbox *layer.Stack) (layer.Diff, error) {
	if !s.isBound() {
		return layer.Compare(other, sandbox, nil)
	}
	below, err := layer.Open(w.belowTop(s, root)...)
	if err != nil {
		return layer.Diff{}, err
	}
	defer below.Close()
	before, err := layer.Compare(other, below, nil)
	touched, unread, otherErr := w.touchedSince(s, root, atStart)
	if err := errors.Join(err, otherErr); err != nil {
		return layer.Diff{}, err
	}
	diff, err := layer.CompareAt(other, sandbox, append(touched, before.Paths()...))
	diff.Unread = unread
	return diff, err
}
