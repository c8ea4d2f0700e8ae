package layer

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// File is one path to write. The kind Absent deletes it.
type File struct {
	Path string
	Kind tree.Kind
	Perm uint32
	// Mtime is 0 for the present time.
	Mtime int64
	// From is what to copy. Without it, Content is the file's, or the link's target.
	From    Entry
	Content []byte
	// Share means that From never changes again, so a hard link will do.
	Share bool
}

// FileOf returns a copy of an entry, under the same path. Pipes and sockets become deletions.
func FileOf(e Entry) File {
	if e.Kind == tree.Special {
		return File{Path: e.Path}
	}
	return File{Path: e.Path, Kind: e.Kind, Perm: e.Perm, Mtime: e.Mtime, From: e}
}

// Put writes a file or a link, under a name that is free.
func (f File) Put(to *tree.Tree, name string) (err error) {
	switch {
	case f.From.In == nil && f.Kind == tree.Link:
		err = to.Symlink(string(f.Content), name)
	case f.From.In == nil:
		err = to.WriteFile(name, f.Content, f.Perm)
	case f.Share && f.Perm == f.From.Perm && f.Mtime == f.From.Mtime &&
		to.HardLink(f.From.In, f.From.Path, name) == nil:
		return nil
	default:
		err = to.CopyNode(f.From.In, f.From.Path, name, tree.Node{Kind: f.Kind, Perm: f.Perm})
	}
	if err != nil || f.Mtime == 0 {
		return err
	}
	return to.SetTime(name, f.Mtime)
}

// Writer fills a new layer.
type Writer struct {
	*tree.Tree
	below *Stack
	// folders are those made so far, each as it is to be in the end.
	folders map[string]File
}

// NewWriter makes the folder of a layer that will lie on below.
func NewWriter(dir string, below *Stack) (*Writer, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	t, err := tree.Open(dir)
	w := &Writer{Tree: t, below: below, folders: map[string]File{}}
	if err == nil {
		err = w.model(".")
	}
	return w, err
}

// model has a folder take the mode of the one that it covers.
func (w *Writer) model(dir string) error {
	e, err := w.below.Find(dir)
	if w.folders[dir] = (File{Perm: 0o755}); e.Kind == tree.Dir {
		w.folders[dir] = File{Perm: e.Perm}
	}
	return err
}

func (w *Writer) folder(dir string) error {
	if _, made := w.folders[dir]; made {
		return nil
	}
	if err := w.folder(path.Dir(dir)); err != nil {
		return err
	}
	return errors.Join(w.Mkdir(dir), w.model(dir))
}

// Add writes files, of which the later wins where two have one path. after, if set, is told how writing each went,
// and may excuse its error.
func (w *Writer) Add(files []File, after func(File, error) error) error {
	closed := tree.Set{} // what is not a folder hides all below it
	var rest []File
	for _, f := range sorted(files) {
		if closed.Covers(f.Path) {
			continue
		}
		var err error
		switch f.Kind {
		case tree.Dir:
			err = w.folder(f.Path)
			w.folders[f.Path] = f
		case tree.Absent:
			err, closed[f.Path] = w.Delete(f.Path), true
		default:
			err, closed[f.Path], rest = w.folder(path.Dir(f.Path)), true, append(rest, f)
		}
		if err != nil {
			return err
		}
	}
	return tree.Parallel(rest, func(f File) error {
		err := f.Put(w.Tree, f.Path)
		if after != nil {
			return after(f, err)
		}
		return err
	})
}

func sorted(files []File) []File {
	files = slices.Clone(files)
	slices.Reverse(files)
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path })
}

// Delete makes sure that the stack has nothing at name, where this layer has no folder.
func (w *Writer) Delete(name string) error {
	if err := w.Remove(name); err != nil || w.below.Is(name, tree.Absent) {
		return err
	}
	if err := w.folder(path.Dir(name)); err != nil {
		return err
	}
	err := w.MakeWhiteout(name)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		return w.Symlink(deleted, name)
	}
	return err
}

// Finish sets the folders' modes, which comes last and children first, since a mode may shut us out.
func (w *Writer) Finish() error {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(w.folders))) {
		if name != "." {
			if err := setFolder(w.Tree, name, w.folders[name]); err != nil {
				return err
			}
		}
	}
	return setFolder(w.Tree, ".", w.folders["."])
}

func setFolder(t *tree.Tree, name string, f File) (err error) {
	if f.Mtime != 0 {
		err = t.SetTime(name, f.Mtime)
	}
	return cmp.Or(err, t.Chmod(name, f.Perm))
}

// Write makes a layer of some files, to lie on below.
func Write(dir string, below *Stack, files []File) error {
	w, err := NewWriter(dir, below)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.Add(files, nil); err != nil {
		return err
	}
	return w.Finish()
}

// Partial is the name under which Update writes a file, until that is whole. A kill may leave one.
const Partial = ".sandpit-pull"

// Update writes files into a plain folder or a mounted overlay. Each file appears whole, and deletions come last
// unless they make room, so that a kill never leaves a moved file under neither name.
func Update(to *tree.Tree, files []File) error {
	files = sorted(files)
	inTheWay := tree.Set{}
	for _, f := range files {
		was, err := to.Stat(f.Path)
		if err != nil {
			return err
		}
		reshaped := f.Kind != tree.Absent && (was.Kind == tree.Dir) != (f.Kind == tree.Dir)
		inTheWay[f.Path] = reshaped || path.Base(f.Path) == Partial
	}
	for _, f := range slices.Backward(files) {
		if inTheWay.Covers(f.Path) {
			if err := to.Remove(f.Path); err != nil {
				return err
			}
		}
	}
	for _, f := range files {
		var err error
		switch temp := tree.Join(path.Dir(f.Path), Partial); {
		case f.Kind == tree.Dir && !to.Is(f.Path, tree.Dir):
			err = to.Mkdir(f.Path)
		case f.Kind == tree.File || f.Kind == tree.Link:
			f.Share = false
			if err = cmp.Or(to.Remove(temp), f.Put(to, temp)); err == nil {
				err = to.Rename(temp, path.Base(f.Path))
			}
		}
		if err != nil {
			return err
		}
	}
	for _, f := range slices.Backward(files) {
		var err error
		if f.Kind == tree.Dir {
			err = to.Chmod(f.Path, f.Perm)
		} else if f.Kind == tree.Absent && !inTheWay.Covers(f.Path) {
			err = to.Remove(f.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Merge makes the one layer that turns the stack below into the stack whole, of hard links into that.
func Merge(dir string, below, whole []string) error {
	old, err := Open(below...)
	if err != nil {
		return err
	}
	defer old.Close()
	now, err := Open(whole...)
	if err != nil {
		return err
	}
	defer now.Close()
	diff, err := Compare(old, now, nil)
	for name, why := range diff.Unread {
		err = errors.Join(err, &fs.PathError{Op: "merge", Path: name, Err: why})
	}
	top, missing := now.Find(".")
	if err := errors.Join(err, missing); err != nil {
		return err
	}
	return Write(dir, old, append(diff.Files(true), FileOf(top)))
}
