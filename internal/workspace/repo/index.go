package repo

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// index is git's, by path. A path in conflict has an entry for each side.
type index map[string][]gitfmt.IndexEntry

func indexOf(entries []gitfmt.IndexEntry) index {
	x := make(index, len(entries))
	for i, entry := range entries {
		if x[entry.Path] == nil {
			x[entry.Path] = entries[i : i+1 : i+1]
		} else {
			x[entry.Path] = append(x[entry.Path], entry)
		}
	}
	return x
}

func (x index) entries() (all []gitfmt.IndexEntry) {
	for _, name := range slices.Sorted(maps.Keys(x)) {
		all = append(all, x[name]...)
	}
	return all
}

func (x index) set(name string, file gitfmt.File) {
	if delete(x, name); file.Mode != 0 {
		x[name] = []gitfmt.IndexEntry{{Path: name, Mode: file.Mode, ID: file.ID}}
	}
}

// differing returns the paths at which two indexes stage different things, in order.
func (x index) differing(other index) (names []string) {
	for name, entries := range x {
		if !slices.EqualFunc(entries, other[name], gitfmt.IndexEntry.Same) {
			names = append(names, name)
		}
	}
	for name := range other {
		if x[name] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (x index) folders() tree.Set {
	dirs := tree.Set{}
	for name := range x {
		for dir := path.Dir(strings.TrimSuffix(name, "/")); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return dirs
}

// indexChange is what the sandbox did to an index.
type indexChange struct {
	base, host, sandbox index
	paths               []string
	// changed means that the host has yet to get it.
	changed bool
}

func (x indexChange) find(name string) *gitfmt.IndexEntry {
	if entries := x.sandbox[name]; len(entries) > 0 {
		return &entries[0]
	}
	return nil
}

func (c *Checkout) compareIndex() {
	r, name, x := c.repo, c.prefix+"index", &c.index
	if !slices.Contains(r.touched[gitdir.Index], name) && c.sandbox == c.base ||
		r.Purpose == Mirror && r.isUnknown(c.host.Ref) {
		return
	}
	var failed error
	read := func(side *gitdir.Dir) index {
		entries, err := side.Index(c.prefix)
		failed = errors.Join(failed, err)
		return indexOf(entries)
	}
	x.base, x.sandbox = read(r.base), read(r.sandbox)
	for _, change := range c.advanced {
		x.base.set(change.Path, change.New)
	}
	if r.Purpose != Mirror && (r.isUnknown(name) || r.isUnknown(c.sandbox.Ref)) {
		if c.sandbox == c.base {
			return // nothing says which commit it belongs to
		}
		files, err := r.store.CompareCommits("", c.base.ID)
		x.base, failed = index{}, errors.Join(failed, err)
		for _, file := range files {
			x.base.set(file.Path, file.New)
		}
	}
	if x.paths = x.base.differing(x.sandbox); len(x.paths) > 0 {
		x.host = read(r.host)
		x.changed = slices.ContainsFunc(x.paths, func(name string) bool {
			return !slices.EqualFunc(x.host[name], x.sandbox[name], gitfmt.IndexEntry.Same)
		})
	}
	if failed == nil {
		return
	}
	// Commits without their index would leave the user with the reverse of them staged.
	if *x = (indexChange{}); c.sandbox == c.base {
		r.leave(name, failed.Error())
	} else if c.Stuck == "" {
		c.Stuck = failed.Error() + "; `git reset` on the side that has it makes a new one"
	}
}

// Tracks says which files the sandbox's index holds, by their paths in Root.
func (c *Checkout) Tracks() func(name string) bool {
	entries, _ := c.repo.sandbox.Index(c.prefix) // one that can't be read holds none
	x := indexOf(entries)
	return func(name string) bool { return x[c.relative(name)] != nil }
}

// Staged returns what the sandbox has staged and not committed, by git's paths.
func (c *Checkout) Staged() (files []gitfmt.FileChange) {
	for _, name := range c.index.paths {
		change := gitfmt.FileChange{Path: name}
		change.Old, _ = c.fileAt(c.sandbox.ID, c.At(name)) // then it shows as new
		for _, entry := range c.index.sandbox[name] {
			if change.New = (gitfmt.File{Mode: entry.Mode, ID: entry.ID}); change.Old != change.New &&
				!entry.Intended() && entry.Mode != gitfmt.ModeTree {
				files = append(files, change)
			}
		}
		if c.index.sandbox[name] == nil && change.Old.Mode != 0 {
			files = append(files, change)
		}
	}
	return files
}

// unusual is entries that can only be taken as they are: a conflict, an announced file or a sparse folder.
type unusual struct{ entries *[]gitfmt.IndexEntry }

func (u unusual) Size() int64             { return 0 }
func (u unusual) Read() ([]byte, error)   { return nil, merge.ErrTooLarge }
func (u unusual) Digest() (string, error) { return gitfmt.IndexDigest(*u.entries), nil }

func (r *Repo) versionIn(x index, name string) merge.Version {
	entries := x[name]
	if len(entries) == 0 {
		return merge.Version{}
	} else if e := entries[0]; e.Stage == 0 && !e.Intended() && e.Mode != gitfmt.ModeTree {
		return r.versionOf(gitfmt.File{Mode: e.Mode, ID: e.ID})
	}
	return merge.Version{Kind: tree.Special, Content: unusual{&entries}}
}

func (r *Repo) changesBetween(old, now index, names []string) (changes []merge.Change) {
	for _, name := range names {
		changes = append(changes, merge.Change{Path: name, Old: r.versionIn(old, name), New: r.versionIn(now, name)})
	}
	return changes
}

// mergeIndex returns the host's index with what the sandbox staged.
func (c *Checkout) mergeIndex(choices merge.Choices, found *[]merge.Conflict) ([]gitfmt.IndexEntry, error) {
	r, x := c.repo, c.index
	had, has := x.base.folders(), x.host.folders()
	writes, err := c.mergeAll(&merge.Merger{
		At:        func(name string) (merge.Version, error) { return r.versionIn(x.host, name), nil },
		HadFolder: func(dir string) bool { return had[dir] },
		HasFolder: func(dir string) bool { return has[dir] },
		HostChanges: func() ([]merge.Change, error) {
			return r.changesBetween(x.base, x.host, x.base.differing(x.host)), nil
		},
		Choices: choices,
	}, r.changesBetween(x.base, x.sandbox, x.paths), found)
	merged := maps.Clone(x.host)
	for _, w := range writes {
		merged.set(w.Path, fileOf(w.New))
		if as, ok := w.New.Content.(unusual); ok {
			merged[w.Path] = slices.Clone(*as.entries)
			for i := range merged[w.Path] {
				merged[w.Path][i].Path = w.Path
			}
		}
	}
	for dir := range merged.folders() {
		if merged[dir] != nil {
			*found = append(*found, c.clash(dir))
		}
	}
	return c.withHostsStats(merged), err
}

// withHostsStats believes nothing that the agent says about files on disk, since that could hide a change from `git
// status`.
func (c *Checkout) withHostsStats(merged index) []gitfmt.IndexEntry {
	x, entries := c.index, merged.entries()
	written, _ := c.repo.host.Files.Find(c.repo.host.At(c.prefix + "index"))
	sparse := slices.ContainsFunc(x.host.entries(), gitfmt.IndexEntry.Skipped)
	for i := range entries {
		e := &entries[i]
		known := slices.ContainsFunc(x.host[e.Path], e.Same)
		// Git doubts an entry that is as new as its index. A newer index would end that doubt.
		if !known || e.Stat().Mtime/1e9 >= written.Mtime/1e9 {
			e.Cached, e.Assumed = [40]byte{}, e.Assumed && known
		}
		// Outside a sparse checkout, that bit only keeps a file's edits out of `git status`.
		_, changed := slices.BinarySearch(x.paths, e.Path)
		if inside := x.find(e.Path); sparse && changed && inside != nil && inside.ID == e.ID {
			e.Extended = inside.Extended
		}
	}
	return entries
}

// IndexKey names its index.
func (c *Checkout) IndexKey() tree.Key { return c.repo.key(c.prefix + "index") }
