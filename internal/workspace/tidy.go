package workspace

import (
	"errors"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Init leaves these in the top layer if it is killed while it makes a folder movable. A link with the name of the
// first, and the suffix, leads to the folder whose entries it was taking.
const (
	halfMoved       = ".sandpit-rename-"
	halfMovedSuffix = ".from"
	decoy           = ".sandpit-decoy-"
)

// Stopped is called once the sandbox's last process has ended. In direct mode, what changes from then on is the user's.
func (w *Workspace) Stopped() error {
	if w.Mode() != Direct {
		return w.Tidy()
	}
	return w.locked(func(s *state) error {
		s.Running = false
		return errors.Join(w.saveStamps(s, atStop), w.save(s))
	})
}

// Tidy clears up in the top layer of a sandbox that isn't running. It takes back a rename that a kill cut short,
// and drops the copies that overlayfs made of git's packs when git merely touched them.
func (w *Workspace) Tidy() error {
	if w.Mode() != Staged {
		return nil
	}
	return w.locked(func(s *state) (err error) {
		for root := 0; root < len(s.Folders) && err == nil && !w.topIsEmpty(s); root++ {
			err = w.tidyRoot(s, root)
		}
		return err
	})
}

func (w *Workspace) tidyRoot(s *state, root int) error {
	top, err := tree.OpenForced(w.layerPath(s.Top, root))
	if err != nil {
		return err
	}
	defer top.Close()
	below, err := layer.Open(w.belowTop(s, root)...)
	if err != nil {
		return err
	}
	defer below.Close()
	var visit func(dir string, covers bool)
	visit = func(dir string, covers bool) {
		names := map[string]bool{}
		// What can't be listed is left as it is, and the review says so.
		_ = top.Names(dir, func(name string, isDir bool) bool { names[tree.Join(dir, name)] = isDir; return true })
		for name, isDir := range names {
			switch base := path.Base(name); {
			case strings.HasPrefix(base, halfMoved) && strings.HasSuffix(base, halfMovedSuffix):
				err = errors.Join(err, moveBack(top, name))
			case strings.HasPrefix(base, decoy) && isDir:
				_, _ = top.Remove(name+"/full"), top.Remove(name) // with more in it, it is the agent's
			case isDir && len(name) < tree.MaxPath:
				opaque, _ := top.HasAttribute(name, tree.Opaque)
				visit(name, covers || opaque)
			case !covers && s.isGits(root, name) && gitdir.IsConstant(dir, base):
				copied, _ := top.Stat(name)
				if original, _ := below.Find(name); original.Kind == tree.File && original.Node() == copied.Node() {
					err = errors.Join(err, top.Remove(name))
				}
			}
		}
	}
	visit(".", false)
	return err
}

// moveBack returns the entries that init had moved to the folder that they came from.
func moveBack(top *tree.Tree, marker string) error {
	temp := strings.TrimSuffix(marker, halfMovedSuffix)
	original, err := top.Readlink(marker)
	if err != nil || strings.Contains(original, "/") || original == ".." || original == "." {
		return nil //nolint:nilerr // init didn't make it
	}
	original = tree.Join(path.Dir(temp), original)
	entries, _ := top.List(temp) // it may have taken the original's place already
	for _, e := range entries {
		from, to := temp+"/"+e.Name, original+"/"+e.Name
		if top.Is(to, tree.Whiteout) {
			if e.Kind == tree.Dir {
				err = errors.Join(err, top.MakeOpaque(from))
			}
			err = errors.Join(err, top.Remove(to))
		}
		if err != nil {
			return err
		} else if top.Move(from, to) != nil {
			return nil //nolint:nilerr // the review flags what is left
		}
	}
	return errors.Join(top.Remove(temp), top.Remove(marker))
}
