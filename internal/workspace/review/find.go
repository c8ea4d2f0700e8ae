package review

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// gitDirOf returns the innermost git folder around a path. The host's word on where one ends comes first.
func (r *root) gitDirOf(name string) (dir, rest string, found bool) {
	for _, side := range []*layer.Stack{r.Host, r.Base, r.Sandbox} {
		dir, rest, found = gitdir.Around(name, r.IsGit, func(dir string) bool {
			return side.Is(dir+"/HEAD", tree.File)
		})
		if !strings.Contains(rest, "modules/") {
			break
		}
	}
	return dir, rest, found
}

// isWhole reports whether a git folder is a repository in the sandbox, and could be one on the host.
func (r *root) isWhole(dir string) bool {
	onHost, _ := r.Host.Find(dir)
	goneOnHost := r.Base.Is(tree.Join(dir, "HEAD"), tree.File) && !r.Host.Is(tree.Join(dir, "HEAD"), tree.File)
	return r.Sandbox.Is(tree.Join(dir, "HEAD"), tree.File) && !isLeaf(onHost.Kind) && !goneOnHost
}

// findRepos hands each touched path of a git folder to its repository, and keeps only those that git would obey.
func (r *root) findRepos() {
	r.Diff.Pairs = slices.DeleteFunc(r.Diff.Pairs, func(p layer.Pair) bool {
		dir, rest, found := r.gitDirOf(p.New.Path)
		if !found || r.Hidden.Covers(dir) || r.repos[dir] == nil && !r.isWhole(dir) {
			return false
		}
		if r.repos[dir] == nil {
			r.repos[dir] = r.open(dir)
		}
		return rest == "" || !r.Hidden.Covers(p.New.Path) && r.repos[dir].Take(rest, p)
	})
}

func (r *root) open(dir string) *Repo {
	one := &Repo{Repo: repo.Open(&r.review.Context, &r.Root.Root, dir), root: r, dir: dir}
	r.review.opened = append(r.review.opened, one)
	return one
}

// isNested reports whether a path lies in a repository other than that at the root's top.
func (r *root) isNested(name string) bool {
	dir := path.Dir(name)
	return dir != "." && (!r.Sandbox.Is(dir+"/.git", tree.Absent) || r.isNested(dir))
}

// findChanges compares the other paths.
func (r *root) findChanges() error {
	if len(r.Diff.Pairs)+len(r.review.opened) > 0 && !r.IsGit {
		r.indirect = tree.SetOf(IndirectlyFlagged(r.Path))
	}
	var changes []*Change
	for _, p := range r.Diff.Pairs {
		name := p.New.Path
		switch {
		case r.Replaced.Covers(name) || r.review.Purpose == repo.Mirror && r.Hidden.Covers(name):
			if r.kept = append(r.kept, p.New); p.Old.Kind == tree.File && p.New.Kind != tree.Absent &&
				r.review.Purpose == repo.Apply {
				r.leave(name, "a replacement is never applied")
			}
		case p.New.Kind == tree.Special:
			r.leave(name, "pipes and sockets are left out")
		case path.Base(name) == layer.Partial && p.Old.Kind == tree.Absent && p.New.Kind != tree.Dir:
			r.leave(name, "what an interrupted pull was writing is left out")
		case r.repos[name] == nil || isLeaf(p.Old.Kind):
			changes = append(changes, &Change{
				Path: r.Display(name), Old: p.Old.Node(), New: p.New.Node(), root: r, name: name,
				old: p.Old, now: p.New,
			})
		}
	}
	err := tree.Parallel(changes, func(c *Change) error {
		if c.Old.Kind == c.New.Kind && c.Old.Size == c.New.Size {
			return c.identify()
		}
		return nil
	})
	for _, c := range changes {
		if c.Old != c.New {
			r.changes[c.name] = c
			r.classify(c)
		}
	}
	r.spareTracked()
	return errors.Join(err, r.pairRenames())
}

func (r *root) sorted() []*Change {
	return slices.SortedFunc(maps.Values(r.changes), func(a, b *Change) int { return strings.Compare(a.name, b.name) })
}

func (r *root) classify(c *Change) {
	dir, _, inGit := r.gitDirOf(c.name)
	switch {
	case inGit && r.repos[dir] == nil && (c.name != dir || c.Old.Kind == tree.Dir || c.New.Kind == tree.Dir) &&
		!r.Hidden.Covers(dir):
		c.Flag, c.Group = flagRepo, r.Display(dir)
	case c.IsFolder():
	case inGit:
		c.Flag = flagGit
	default:
		if c.Flag = r.flagOf(c.name); c.Flag == "" && c.New.Kind == tree.Link && r.leadsToFlagged(c.name) {
			c.Flag = flagIndirect
		}
	}
	c.cache = r.isCache(path.Dir(c.name)) || c.IsFolder() && r.isCache(c.name)
	// In direct mode a flagged file has reached the host, so it must not drown among the ignored.
	loud := c.Flag != "" && r.review.Purpose == repo.Mirror && !c.cache
	// The host's .gitignore files decide, so the agent can't hide a change by writing one.
	c.Ignored = !r.IsGit && !loud && r.ignores.Ignored(c.name, c.New.Kind == tree.Dir || c.IsFolder())
}

// isCache reports whether a folder is, or lies in, one that a tool fills.
func (r *root) isCache(dir string) bool {
	if dir == "." {
		return false
	}
	if _, known := r.caches[dir]; !known {
		r.caches[dir] = r.isCache(path.Dir(dir)) || credential.CacheName(path.Base(dir)) ||
			slices.ContainsFunc(credential.CacheMarks, func(mark string) bool {
				return r.Sandbox.Is(dir+"/"+mark, tree.File)
			})
	}
	return r.caches[dir]
}

// spareTracked takes the mark off ignored files that git tracks, on either side: .gitignore has no say over those.
func (r *root) spareTracked() {
	tracked := map[string]func(string) bool{}
	var trackerOf func(dir string) func(string) bool
	trackerOf = func(dir string) func(string) bool {
		switch {
		case tracked[dir] != nil:
		case dir != "." && r.Host.Is(dir+"/.git", tree.Absent):
			tracked[dir] = trackerOf(path.Dir(dir))
		default:
			onHost := gitdir.Tracked(gitdir.Locate(path.Join(r.Path, dir)))
			inside := r.review.trackedInside(r, dir)
			tracked[dir] = func(name string) bool { return onHost[strings.TrimPrefix(name, dir+"/")] || inside(name) }
		}
		return tracked[dir]
	}
	for _, c := range r.changes {
		if c.Ignored && !c.IsFolder() && trackerOf(path.Dir(c.name))(c.name) {
			c.Ignored, c.cache = false, false
		}
	}
}

// trackedInside says which files the sandbox's index holds for a work tree.
func (r *Review) trackedInside(in *root, dir string) func(name string) bool {
	for _, one := range r.opened {
		for _, c := range one.Checkouts {
			if c.Root.Number == in.Number && c.Dir == dir {
				return c.Tracks()
			}
		}
	}
	return func(string) bool { return false }
}

func (r *root) pairRenames() error {
	var candidates []merge.Change
	for _, c := range r.sorted() {
		// What a package manager installs holds copies of all sorts.
		if _, _, inGit := r.gitDirOf(c.name); !inGit &&
			(!c.cache || !c.Ignored || !strings.Contains("/"+c.name, "/node_modules/")) &&
			!r.Unknown[c.name] && r.review.Purpose != repo.Mirror &&
			(c.Old.Kind == tree.Absent || c.New.Kind == tree.Absent) {
			candidates = append(candidates, c.forMerge())
		}
	}
	renames, err := merge.Renames(candidates, func(name string) bool { return r.changes[name].Ignored })
	for now, old := range renames {
		to, from := r.changes[now], r.changes[old]
		to.RenamedFrom, from.RenamedTo = from, to
		to.Ignored, to.cache = to.Ignored && from.Ignored, to.cache && from.cache
		from.Ignored, from.cache = to.Ignored, to.cache
	}
	return err
}

// listed returns the changes that are still to land, and marks the folders that only come or go with their entries.
func (r *root) listed() (changes []*Change) {
	type tally struct{ all, listed, shown int }
	entries := map[string]tally{}
	for _, one := range r.repos {
		if entries[path.Dir(one.dir)] = (tally{all: 1}); one.HasChanges() {
			entries[path.Dir(one.dir)] = tally{1, 1, map[bool]int{false: 1}[one.Ignored]}
		}
	}
	for _, c := range slices.Backward(r.sorted()) {
		if below := entries[c.name]; c.IsFolder() && c.Status() != "modified" && below.all > 0 {
			c.Implied, c.Ignored, c.landed = true, below.shown == 0, below.listed == 0
		}
		parent := entries[path.Dir(c.name)]
		if parent.all++; !c.landed && (c.standing != repo.OnBranch || c.repo.HasChanges()) {
			if parent.listed, changes = parent.listed+1, append(changes, c); !c.Ignored {
				parent.shown++
			}
		}
		entries[path.Dir(c.name)] = parent
	}
	slices.Reverse(changes)
	return changes
}
