package review

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Repo is what changed in one git folder, other than flagged files.
type Repo struct {
	*repo.Repo
	// Refs say how each would land if no conflict were settled.
	Refs    []repo.Ref
	Carried []Carried
	// Conflicts are those in its commits and index.
	Conflicts []merge.Conflict
	// Ignored marks a repository in a folder that .gitignore ignores.
	Ignored bool

	root  *root
	dir   string
	cache bool
}

// Carried is a flagged, hidden or replaced file that commits or the index change. A checkout would
// write it and a push would publish it, so they are held back unless it is accepted by name.
type Carried struct {
	Path string `json:"path"`
	Flag string `json:"flagged"`
}

func (r *Review) compareRepos() error {
	if err := r.sortIntoCheckouts(); err != nil {
		return err
	}
	slices.SortFunc(r.opened, func(a, b *Repo) int { return strings.Compare(a.Path, b.Path) })
	for _, one := range r.opened {
		one.Compare()
		if r.Notes = append(r.Notes, one.Notes...); !one.HasChanges() {
			continue
		}
		landing, err := one.Merge(merge.Choices{})
		if err != nil {
			return err
		}
		workTree := path.Dir(one.dir)
		one.Ignored = !one.root.IsGit && path.Base(one.dir) == ".git" && workTree != "." &&
			one.root.ignores.Ignored(workTree, true)
		one.Refs, one.Conflicts, one.cache = landing.Refs, landing.Conflicts, one.Ignored && one.root.isCache(workTree)
		if r.Repos = append(r.Repos, one); r.Purpose == repo.Apply {
			one.Carried = r.carriedBy(one, one.Refs)
			r.findNeeds(one)
		}
	}
	return nil
}

// sortIntoCheckouts gives each changed file to the innermost touched checkout around it.
func (r *Review) sortIntoCheckouts() error {
	type place struct {
		repo     *Repo
		checkout *repo.Checkout
	}
	places, changed := map[tree.Key]place{}, map[*repo.Checkout][]string{}
	for _, one := range r.opened {
		for _, c := range one.Checkouts {
			places[tree.KeyOf(c.Root.Number, c.Dir)] = place{one, c}
		}
	}
	for _, root := range r.roots {
		for _, c := range root.changes {
			_, _, inGit := root.gitDirOf(c.name)
			for dir := c.name; dir != "." && len(places) > 0 && c.repo == nil && !inGit && !c.Ignored &&
				!c.IsFolder(); {
				dir = path.Dir(dir)
				if at := places[tree.KeyOf(root.Number, dir)]; at.repo != nil {
					c.repo, c.checkout, changed[at.checkout] = at.repo, at.checkout,
						append(changed[at.checkout], c.name)
				}
			}
		}
	}
	for _, at := range places {
		standings, err := at.checkout.Sort(changed[at.checkout])
		if err != nil {
			return err
		}
		for name, standing := range standings {
			c := r.roots[at.checkout.Root.Number].changes[name]
			if c.standing = standing; standing == repo.OnBranch || standing == repo.Stranded {
				c.Branch = at.checkout.Branch()
			}
		}
	}
	return nil
}

// workTree is the checkout whose paths a repository's commits are read by. It is nil if the sandbox sees none.
func (one *Repo) workTree() *repo.Checkout {
	if len(one.Checkouts) == 0 {
		return nil
	}
	return one.Checkouts[0]
}

// carriedBy looks into the commits of some refs, and into the indexes.
func (r *Review) carriedBy(one *Repo, refs []repo.Ref) (carried []Carried) {
	found := map[string]string{}
	look := func(c *repo.Checkout, file gitfmt.FileChange) {
		root, name := r.roots[0], file.Path
		if c != nil {
			root, name = r.roots[c.Root.Number], c.At(file.Path)
		}
		flag := cmp.Or(flagOfPath(file.Path), root.flagOf(name))
		if root.Hidden.Covers(name) || root.Replaced[name] {
			flag = flagHidden
		}
		if flag != "" && found[root.Display(name)] == "" && (c == nil || !c.HostHolds(name, file.New)) {
			found[root.Display(name)] = flag
		}
	}
	if one.Touched(refs, func(file gitfmt.FileChange) { look(one.workTree(), file) }) != nil {
		found[one.Path] = flagUnchecked
	}
	for _, c := range one.Checkouts {
		for _, file := range c.Staged() {
			look(c, file)
		}
	}
	if one.NeedsSettings() {
		found[one.Path+"/config"] = flagFormat
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		carried = append(carried, Carried{name, found[name]})
	}
	return carried
}

// findNeeds ties files to the refs that aren't checked out. A draft of the user's that the agent stashed, or committed
// on another branch, is gone from the files: that must not land without its ref. Nor may a stash go without its files.
func (r *Review) findNeeds(one *Repo) {
	c := one.workTree()
	if c == nil {
		return
	}
	changes := r.roots[c.Root.Number].changes
	_ = one.Touched(one.Refs, func(file gitfmt.FileChange) { // what can't be read holds the repository back by itself
		if change := changes[c.At(file.Path)]; change != nil && !slices.Contains(change.needs, one) {
			change.needs = append(change.needs, one)
		}
	})
	for _, file := range one.DroppedFiles() {
		if change := changes[c.At(file.Path)]; change != nil && change.standing == repo.Loose && change.repo == one {
			change.standing = repo.Committed
		}
	}
	// Refs that can't be read may belong with any file.
	for _, change := range changes {
		if change.repo == one && one.HasTables() {
			change.standing = repo.Committed
		}
	}
	for _, change := range one.root.changes {
		if one.HasTables() && tree.Within(change.name, tree.Join(one.dir, "reftable")) {
			change.repo, change.standing, change.Group = one, repo.Committed, one.Path
		}
	}
}
