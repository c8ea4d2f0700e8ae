package base

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// builder writes one layer, and the record of the picture that it tops.
type builder struct {
	*taker
	next *record
	name string
	// entries counts what the layer holds.
	entries int
	roots   []*rootBuilder
}

// rootBuilder is the part of that for one root.
type rootBuilder struct {
	*survey
	below *layer.Stack
	out   *layer.Writer
	top   tree.Info
	// entering are the items whose files are being written.
	entering map[string]*item
	files    []layer.File
}

func (b *builder) build() error {
	for i, root := range b.Roots {
		r := &rootBuilder{survey: newSurvey(root, b.hosts[i], b.scans[i].Index, b.Show), entering: map[string]*item{}}
		var err error
		if r.below, err = layer.Open(b.store.Dirs(b.next.Layers, i)...); err != nil {
			return err
		}
		defer r.below.Close()
		if r.out, err = layer.NewWriter(b.store.path(b.name+"/"+strconv.Itoa(i)), r.below); err != nil {
			return err
		}
		defer r.out.Close()
		b.roots = append(b.roots, r)
		if err := b.choose(r); err != nil {
			return err
		}
		if err := b.copy(r); err != nil {
			return err
		}
	}
	for _, r := range b.roots {
		if err := cmp.Or(b.restampIndexes(r), r.out.Finish()); err != nil {
			return err
		}
		b.describe(r)
	}
	return nil
}

// choose lists the files that differ from the picture below.
func (b *builder) choose(r *rootBuilder) (err error) {
	if r.top, err = r.host.Stat("."); err != nil {
		return err
	}
	newRules := b.last.rules != b.digest
	for i := range r.items {
		it := &r.items[i]
		was := it.Marks
		if it.Changed && !it.isJudged() {
			it.Marks &= markShown | markReplacement
		}
		needsSearch := it.treatment == searchIt && it.Marks&markSearched == 0
		switch {
		case it.treatment == hideIt, it.treatment == omitIt, it.Marks&markUnread != 0,
			it.treatment == searchIt && it.Marks&markSecret != 0:
			if it.Marks &^= markShown | markReplacement; was&markShown != 0 {
				r.files = append(r.files, layer.File{Path: it.path})
			}
		case it.Changed, needsSearch, was&markShown == 0, (was&markReplacement != 0) != (it.treatment == replaceIt),
			it.treatment == revertIt,
			newRules && (it.treatment == replaceIt || it.treatment == cleanIt || it.Kind == tree.Dir):
			if err := b.enter(r, it, was); err != nil {
				return err
			}
		}
	}
	for dir, folder := range r.index {
		for _, e := range folder.Gone {
			if e.Marks&markShown != 0 {
				r.files = append(r.files, layer.File{Path: tree.Join(dir, e.Name)})
			}
		}
	}
	if old, _ := r.below.Find("."); len(r.files) > 0 || old.Perm != r.top.Perm {
		r.files = append(r.files, layer.File{Path: ".", Kind: tree.Dir, Perm: r.top.Perm, Mtime: r.top.Mtime})
	}
	return nil
}

// enter adds an item's file, unless the picture below has just that.
func (b *builder) enter(r *rootBuilder, it *item, was uint8) error {
	from := layer.Entry{
		Info: tree.Info{Kind: it.Kind, Perm: it.Perm, Size: it.Size, Mtime: it.Mtime}, Path: it.path, In: r.host,
	}
	file := layer.FileOf(from)
	it.Marks = it.Marks&^markReplacement | markShown
	var err error
	switch it.treatment {
	case replaceIt:
		it.Marks |= markReplacement
		return r.placeReplacement(it.path)
	case revertIt:
		it.Marks |= markReplacement
		file.From = layer.Entry{}
		file.Content, _ = r.committed(*it) // without git's version, it is empty
		if was&markReplacement != 0 && r.holdsAlready(it, file, was) {
			return nil
		}
	case cleanIt:
		var cleaned bool
		if file.Content, cleaned, err = Clean(r.hostPath(it.path), b.Home); cleaned {
			it.Marks |= markCleaned
		}
		file.From = layer.Entry{}
	case restampIt:
		r.entering[it.path] = it // once the files that it describes are there
		return nil
	}
	if it.treatment == shareIt || it.Perm&0o004 == 0 {
		var info tree.Info
		if info, err = r.host.Stat(it.path); it.Kind == tree.File && isPrivate(info, r.top) {
			err = fs.ErrPermission
		}
		// A link would keep another's owner, and overlayfs couldn't copy that file up.
		file.Share = it.treatment == shareIt && int(info.UID) == os.Geteuid() && int(info.GID) == os.Getegid()
	}
	switch {
	case err != nil:
		r.files = append(r.files, layer.File{Path: it.path})
		return it.excuse(err)
	case was&(markShown|markReplacement) == markShown && r.holdsAlready(it, file, was):
		it.Marks |= was & (markSearched | markSecret)
		if it.Kind == tree.Dir && slices.Contains(r.Empty, it.path) {
			return r.empty(it.path)
		}
	default:
		r.entering[it.path], r.files = it, append(r.files, file)
	}
	return nil
}

// holdsAlready compares a file whose stamp alone may have changed.
func (r *rootBuilder) holdsAlready(it *item, file layer.File, was uint8) bool {
	old, err := r.below.Find(it.path)
	switch {
	case err != nil, old.Kind != file.Kind, old.Perm != file.Perm:
		return false
	case old.Kind == tree.Dir:
		return true
	case file.From.In == nil:
		return r.below.Text(it.path, int64(len(file.Content))) == string(file.Content) &&
			old.Size == int64(len(file.Content))
	case old.Mtime != file.Mtime, it.treatment == searchIt && was&(markSearched|markSecret) != markSearched:
		return false
	}
	same, _ := old.Equal(file.From) // if it can't be read, copying it says so
	return same
}

// empty takes out what an earlier picture had in a folder.
func (r *rootBuilder) empty(dir string) error {
	entries, err := r.below.List(dir)
	for _, e := range entries {
		r.files = append(r.files, layer.File{Path: e.Path})
	}
	return err
}

func (r *rootBuilder) placeReplacement(name string) error {
	replacement := r.Replace[name]
	from, err := layer.Open(path.Dir(replacement))
	if err != nil {
		return err
	}
	defer from.Close()
	e, err := from.Find(path.Base(replacement))
	if err != nil {
		return err
	}
	r.files = append(r.files, layer.File{Path: path.Dir(name), Kind: tree.Dir, Perm: r.permOf(path.Dir(name))})
	return r.out.Add([]layer.File{{Path: name, Kind: tree.File, Perm: 0o644, From: e}}, nil)
}

func (r *rootBuilder) permOf(dir string) uint32 {
	if dir == "." {
		return r.top.Perm
	}
	return r.index.Find(dir).Perm
}

// excuse leaves out a file that is gone or can't be read. If it changed meanwhile, the next round finds that.
func (it *item) excuse(err error) error {
	if !tree.Missing(err) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, tree.ErrNotRegular) {
		return err
	}
	it.Marks = markUnread
	return nil
}

// copy writes the files. It searches the copies, so that what was searched is what a sandbox gets.
func (b *builder) copy(r *rootBuilder) error {
	meter, err := b.startMeter(r)
	if err != nil {
		return err
	}
	defer meter.stop()
	var mu sync.Mutex
	var withdrawn []string
	err = r.out.Add(r.files, func(f layer.File, err error) error {
		it := r.entering[f.Path]
		if meter.add(it.Size); err == nil && it.treatment == searchIt {
			if it.Marks |= markSearched; r.search(*it, r.out.Tree) {
				it.Marks = markSearched | markSecret
			}
		} else if err != nil {
			err = it.excuse(err)
		}
		if it.Marks&markShown == 0 {
			mu.Lock()
			defer mu.Unlock()
			withdrawn = append(withdrawn, f.Path)
		}
		return err
	})
	for _, name := range withdrawn {
		err = cmp.Or(err, r.out.Delete(name))
	}
	b.entries, b.next.written = b.entries+len(r.files), b.next.written+meter.total
	return err
}

// describe adds a root to the record.
func (b *builder) describe(r *rootBuilder) {
	var hidden, cleaned []string
	for _, it := range r.items {
		if it.Marks&markShown == 0 && it.treatment != omitIt || it.treatment == revertIt {
			hidden = append(hidden, it.path)
		} else if it.Marks&markCleaned != 0 {
			cleaned = append(cleaned, it.path)
		}
		if it.tracked && (it.treatment == hideIt || it.treatment == replaceIt) {
			b.next.InHistory++
		}
	}
	slices.Sort(hidden)
	b.next.InPacks += r.inPacks
	b.next.Hidden, b.next.Cleaned = append(b.next.Hidden, hidden), append(b.next.Cleaned, cleaned)
	b.next.indexes = append(b.next.indexes, r.index)
	for dir := range r.workTrees {
		b.next.WorkTrees = append(b.next.WorkTrees, r.hostPath(dir))
	}
	slices.Sort(b.next.WorkTrees)
}
