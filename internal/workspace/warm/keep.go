package warm

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Past these limits an output isn't kept.
const maxFiles, maxTouched = 500_000, 20_000

var errUnfit = errors.New("not worth keeping")

// Sandbox is one that has just stopped.
type Sandbox struct {
	// Own are the folders of its own layers, the top first. They lie on the layers Lower.
	Own, Lower []string
	Base       []string
	// Began is when this run did.
	Began time.Time
	// Ends means that it is about to be discarded, so that its files can be linked.
	Ends bool
}

type keeper struct {
	Store
	Sandbox
	top, files, picture *layer.Stack
}

// Keep stores the outputs that a run has built on, and reports whether there were any. The caller holds the bases.
// What can't be kept only makes the next start a cold one.
func (s Store) Keep(box Sandbox) (kept bool) {
	k := keeper{Store: s, Sandbox: box}
	picture := s.Bases.Dirs(box.Base, 0)
	for stack, dirs := range map[**layer.Stack][]string{
		&k.top: box.Own[:1], &k.files: slices.Concat(box.Own, s.Bases.Dirs(box.Lower, 0)), &k.picture: picture,
	} {
		opened, err := layer.Open(dirs...)
		if err != nil {
			return false
		}
		defer opened.Close()
		*stack = opened
	}
	diff, err := layer.Compare(k.picture, k.files, Skips(k.files))
	if err != nil || len(diff.Unread) > 0 {
		return false
	}
	for _, output := range k.outputsIn(diff) {
		if output.fitsIn(k.picture) && k.isNew(output) && k.keep(output, diff) == nil {
			kept = true
		}
	}
	return kept
}

// outputsIn takes all node_modules as one, since a workspace's packages are spread over them.
func (k keeper) outputsIn(diff layer.Diff) (outputs []Output) {
	var packages Output
	for _, pair := range diff.Pairs {
		switch name := pair.New.Path; {
		case pair.New.Kind != tree.Dir || pair.Old.Kind != tree.Absent:
		case path.Base(name) == modules:
			packages.Dirs = append(packages.Dirs, name)
		case !k.NoBuilds && k.files.Is(name+"/CACHEDIR.TAG", tree.File) &&
			k.files.Is(name+"/.rustc_info.json", tree.File):
			outputs = append(outputs, Output{Dirs: []string{name}})
		}
	}
	if packages.Dirs != nil {
		outputs = append(outputs, packages)
	}
	return outputs
}

// isNew reports whether the run wrote more than a tool does that finds nothing to do.
func (k keeper) isNew(o Output) bool {
	const tick = 20 * time.Millisecond // by which files' times lag behind the clock
	began := k.Began.Add(-tick).UnixNano()
	return slices.ContainsFunc(o.Dirs, func(dir string) bool {
		return errors.Is(k.top.Walk(dir, func(e layer.Entry) error {
			switch {
			case isToolCache(e.Path), e.Name == ".rustc_info.json", e.Name == npmReceipt:
				return fs.SkipDir
			case e.Kind != tree.Dir && e.Size > 0 && e.Mtime > began:
				return fs.ErrExist
			}
			return nil
		}), fs.ErrExist)
	})
}

func (k keeper) keep(o Output, diff layer.Diff) (err error) {
	r := record{Output: o, View: k.View, Boot: base.BootID(), Base: k.Base, From: k.Own[0], Time: time.Now().UnixNano()}
	entries, err := k.entriesOf(o)
	if err != nil {
		return err
	} else if r.Touched, err = k.touched(o, diff); err != nil {
		return err
	} else if r.Layer, err = k.Bases.NewLayer("warm"); err != nil {
		return err
	}
	if err := errors.Join(k.write(r, entries), os.MkdirAll(k.Dir, 0o700)); err != nil {
		return errors.Join(err, tree.RemoveAll(path.Dir(k.Bases.Dirs([]string{r.Layer}, 0)[0])))
	}
	return atomicfile.WriteJSON(k.recordPath(o), r)
}

func (k keeper) entriesOf(o Output) (all []layer.Entry, _ error) {
	for _, dir := range o.Dirs {
		top, err := k.files.Find(dir)
		entries := []layer.Entry{top}
		err = errors.Join(err, k.files.Walk(dir, func(e layer.Entry) error {
			if isToolCache(e.Path) || e.Kind == tree.Special {
				return fs.SkipDir
			} else if entries = append(entries, e); len(all)+len(entries) > maxFiles {
				return errUnfit
			}
			return nil
		}))
		if err != nil || o.isPackages() && !asInstalled(k.files, dir, o.Dirs, entries) {
			return nil, errUnfit
		}
		all = append(all, entries...)
	}
	return all, nil
}

// touched has the folders that were written in too: a file that came and went shows only in its folder's date.
func (k keeper) touched(o Output, diff layer.Diff) (map[string]version, error) {
	versions, skips := map[string]version{}, Skips(k.files)
	if len(diff.Pairs) > maxTouched {
		return nil, errUnfit
	}
	for _, pair := range diff.Pairs {
		if name := pair.New.Path; !skips(name) && (!o.isPackages() || isManifest(name)) {
			versions[name] = versionOf(pair.New)
		}
	}
	if o.isPackages() {
		return versions, nil
	}
	own, err := layer.Open(k.Own...)
	if err != nil {
		return nil, err
	}
	defer own.Close()
	return versions, own.Walk(".", func(e layer.Entry) error {
		if e.Kind != tree.Dir || skips(e.Path) {
			return fs.SkipDir
		}
		versions[e.Path] = versionOf(e)
		return nil
	})
}

// write links what never changes again, and copies the rest. Cargo's own hard links stay such, or it makes them anew.
func (k keeper) write(r record, entries []layer.Entry) error {
	earlier, since := k.earlierCopy(r.Output)
	defer earlier.Close()
	var files []layer.File
	var links [][2]string
	firstName, copied := map[[2]uint64]string{}, int64(0)
	for _, e := range entries {
		if inode := [2]uint64{e.Dev, e.Inode}; e.Kind == tree.File && e.Links > 1 && firstName[inode] != "" {
			links = append(links, [2]string{firstName[inode], e.Path})
			continue
		} else if e.Links > 1 {
			firstName[inode] = e.Path
		}
		file := layer.FileOf(e)
		if file.Share = k.Ends || e.In.Path(".") != k.Own[0]; !file.Share && e.Ctime < since {
			if same, _ := earlier.Find(e.Path); same.Node() == e.Node() && same.Mtime == e.Mtime {
				file.From, file.Share = same, true
			}
		}
		if files = append(files, file); !file.Share {
			copied += e.Size
		}
	}
	dirOf := func(root int) string { return k.Bases.Dirs([]string{r.Layer}, root)[0] }
	w, err := layer.NewWriter(dirOf(0), k.picture)
	if err != nil {
		return err
	}
	defer w.Close()
	if block, blocks, _ := w.Room(); blocks >= 0 && copied > block*blocks/4 {
		return errUnfit
	}
	err = w.Add(files, nil)
	for _, link := range links {
		err = errors.Join(err, w.HardLink(w.Tree, link[0], link[1]))
	}
	for root := 1; root < k.Roots; root++ {
		info, failed := os.Stat(k.Bases.Dirs(k.Base, root)[0])
		if failed != nil {
			return failed
		}
		err = errors.Join(err, os.Mkdir(dirOf(root), 0o700), os.Chmod(dirOf(root), info.Mode().Perm()))
	}
	return errors.Join(err, w.Finish())
}

// earlierCopy returns what an earlier run of this sandbox left, and when.
func (k keeper) earlierCopy(o Output) (*layer.Stack, int64) {
	var r record
	if atomicfile.ReadJSON(k.recordPath(o), &r) == nil && r.From == k.Own[0] && r.Boot == base.BootID() {
		if stack, err := layer.Open(k.Bases.Dirs([]string{r.Layer}, 0)...); err == nil {
			return stack, r.Time
		}
	}
	return new(layer.Stack), 0
}
