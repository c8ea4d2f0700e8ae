package repo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// course is what becomes of the host's checkout.
type course int

const (
	// along means that it takes the sandbox's files, index and commits, and stays on its branch.
	along course = iota
	// follow is along, and it switches to the sandbox's branch.
	follow
	// apart means that the sandbox's commits are on another branch, and land there alone.
	apart
)

// Checkout is one work tree that the sandbox sees, with its HEAD and index.
type Checkout struct {
	// Root and Dir say where its files lie.
	Root *Root
	Dir  string
	// Stuck says why it can't land, and what to do. Unfinished means that this holds for its files too.
	Stuck      string
	Unfinished bool

	repo                *Repo
	prefix              string
	base, host, sandbox gitdir.Head
	course              course
	// finished means that the sandbox completed a merge or rebase that the host had begun.
	finished bool
	// advanced is how the base's commit was moved up to one that both sides have.
	advanced []gitfmt.FileChange
	// committed are the files that differ between the commits of the base and the sandbox, by their paths in Root.
	committed tree.Set
	index     indexChange
}

// FindCheckouts comes after Take.
func (r *Repo) FindCheckouts() {
	for _, prefix := range r.sandbox.Checkouts() {
		c := &Checkout{
			repo: r, prefix: prefix, base: r.base.Head(prefix), host: r.host.Head(prefix),
			sandbox: r.sandbox.Head(prefix),
		}
		if c.Root, c.Dir = r.locate(r.workTreeOf(prefix)); c.Root == nil {
			continue
		}
		if r.isUnknown(c.sandbox.Ref) && c.sandbox.Ref == c.host.Ref && r.Purpose != Mirror {
			c.base.ID = r.store.MergeBase(c.sandbox.ID, c.host.ID)
		}
		r.Checkouts = append(r.Checkouts, c)
	}
}

// workTreeOf returns where a checkout's files lie on the host, or "". The host's word on that comes first.
func (r *Repo) workTreeOf(prefix string) string {
	dir := path.Join(r.root.Path, r.host.Path, prefix)
	resolve := func(to string) string {
		if path.IsAbs(to) {
			return path.Clean(to)
		}
		return path.Join(dir, to)
	}
	if prefix != "" {
		for _, side := range []*gitdir.Dir{r.host, r.sandbox} {
			if lines := side.Lines(prefix + "gitdir"); len(lines) == 1 {
				return path.Dir(resolve(strings.TrimSpace(lines[0])))
			}
		}
		return ""
	}
	if to := r.owner().Config().Get("core.worktree"); to != "" && path.Base(dir) != ".git" {
		return resolve(to)
	} else if path.Base(dir) == ".git" {
		return path.Dir(dir)
	}
	return ""
}

// At is the path in Root of one of its files.
func (c *Checkout) At(name string) string { return tree.Join(c.Dir, name) }

func (c *Checkout) relative(name string) string { return strings.TrimPrefix(name, c.Dir+"/") }

func (c *Checkout) isNew() bool {
	return !c.repo.host.Files.Is(c.repo.host.At(c.prefix+"HEAD"), tree.File)
}

func (c *Checkout) stages() bool { return c.course != apart && c.index.changed }

// Branch is what the sandbox has checked out, as people call it.
func (c *Checkout) Branch() string { return shortName(c.sandbox.Ref) }

func shortName(ref string) string {
	if path.Base(ref) == "HEAD" {
		return "a detached HEAD"
	}
	return strings.TrimPrefix(ref, "refs/heads/")
}

// Standing is how a changed file relates to git.
type Standing int

const (
	// Loose lands by itself.
	Loose Standing = iota
	// Committed lands together with the repository's commits.
	Committed
	// OnBranch lands only as part of a branch that the host hasn't checked out.
	OnBranch
	// Stranded is an uncommitted change to such a branch, which has nowhere to land.
	Stranded
)

// Sort decides what becomes of the host's checkout, given the changed files that lie in this one.
func (c *Checkout) Sort(changed []string) (map[string]Standing, error) {
	c.checkOperations()
	c.compareIndex()
	c.committed = tree.Set{}
	files, _ := c.repo.store.CompareCommits(c.base.ID, c.sandbox.ID) // a commit that can't be read is held back as such
	for _, file := range files {
		c.committed[c.At(file.Path)] = true
	}
	standings, stranded := map[string]Standing{}, false
	if c.course = c.choose(); c.course == apart {
		for _, name := range changed {
			standing, err := c.standingApart(name)
			if standings[name], stranded = standing, stranded || standing == Stranded; err != nil {
				return nil, err
			}
		}
		// Uncommitted work can be nowhere but in a checkout, so that follows if the user has done nothing with it.
		if stranded = stranded || len(c.Staged()) > 0; stranded && c.maySwitch() {
			c.course = follow
		}
	}
	if c.course != apart {
		clear(standings)
		for _, name := range changed {
			if c.committed[name] {
				standings[name] = Committed
			}
		}
	}
	return standings, nil
}

func (c *Checkout) choose() course {
	r, switched := c.repo, c.sandbox.Ref != c.base.Ref
	leftChanged := r.sandbox.Ref(c.host.Ref) != r.base.Ref(c.host.Ref) && path.Base(c.host.Ref) != "HEAD"
	switch {
	case c.isNew(), r.Purpose == Mirror && c.sandbox.Ref != c.host.Ref:
		return follow
	case c.sandbox.Ref == c.host.Ref, !switched && c.sandbox.ID == c.base.ID:
		return along
	case r.Purpose == Pull:
		why := c.whyNoPull()
		if c.Stuck = cmp.Or(c.Stuck, why); why == "" {
			return follow
		}
	// A submodule's checkout is part of the work around it, and a branch that was left behind must not move under its
	// files.
	case c.maySwitch() && (c.Dir != "." || c.finished || leftChanged || c.host.ID == ""):
		return follow
	case c.sandbox.ID == c.base.ID:
		return along
	}
	return apart
}

// whyNoPull says why the sandbox can't stay on its branch in a pull, where the host is on another.
func (c *Checkout) whyNoPull() string {
	r, own := c.repo, c.sandbox.Ref
	builtOnBase := c.host.Ref == c.base.Ref && (c.base.ID == "" || r.store.Reaches(c.sandbox.ID, c.base.ID))
	hosts, cure := gitfmt.ID(r.host.Ref(own)), ""
	moved := hosts != "" && string(hosts) != r.base.Ref(own)
	if hosts != "" {
		cure = "; check out " + c.Branch() + " too, and pull"
	}
	switch {
	case own == c.base.Ref || c.host.ID != c.base.ID && !builtOnBase:
		return fmt.Sprintf("you are on %s, and the sandbox's commits are on %s%s", shortName(c.host.Ref),
			c.Branch(), cure)
	// A pull brings the host's files, and those commits aren't in them.
	case moved && !r.store.Reaches(c.sandbox.ID, hosts) && !r.store.Reaches(c.host.ID, hosts):
		return fmt.Sprintf("you are on %s, and have moved the sandbox's branch %s%s", shortName(c.host.Ref),
			c.Branch(), cure)
	}
	return ""
}

// maySwitch reports whether the user has left both branches alone.
func (c *Checkout) maySwitch() bool {
	r, to := c.repo, c.sandbox.Ref
	_, inUse := r.checkedOutAt(to)
	return c.host == r.base.Head(c.prefix) && !inUse &&
		(r.host.Ref(to) == r.base.Ref(to) || r.host.Ref(to) == r.sandbox.Ref(to))
}

func (c *Checkout) standingApart(name string) (Standing, error) {
	inCommit, err := c.fileAt(c.sandbox.ID, name)
	if err != nil {
		return Stranded, err
	} else if inCommit.Mode == 0 && !c.committed[name] && c.index.find(c.relative(name)) == nil {
		return Loose, nil
	}
	e, err := c.Root.Sandbox.Find(name)
	if err != nil || !c.matches(e, inCommit) {
		return Stranded, err
	}
	return OnBranch, nil
}

// fileAt returns a file as a commit has it.
func (c *Checkout) fileAt(commit gitfmt.ID, name string) (gitfmt.File, error) {
	top, _ := c.repo.store.TreeOf(commit) // as in Sort
	file, err := c.repo.store.Find(top, c.relative(name))
	if file.Mode == gitfmt.ModeTree {
		file = gitfmt.File{}
	}
	return file, err
}

// checkOperations refuses a merge or rebase that is half done: only git could carry it on.
func (c *Checkout) checkOperations() {
	r := c.repo
	began, atBase := r.base.Operation(c.prefix)
	inside, atSandbox := r.sandbox.Operation(c.prefix)
	outside, atHost := r.host.Operation(c.prefix)
	c.finished = began != "" && inside == "" && atHost == atBase
	switch {
	case r.Purpose == Mirror:
		c.finished = atSandbox != atHost && inside == ""
	case inside != "" && atSandbox != atBase:
		cure := "git " + inside + " --abort"
		if inside == "bisect" {
			cure = "git bisect reset"
		}
		if c.Dir != "." || c.Root.Number != 0 {
			cure = strings.Replace(cure, "git", "git -C "+termtext.ShellWord(c.Root.Display(c.Dir)), 1)
		}
		c.Unfinished = true
		c.Stuck = fmt.Sprintf(
			"the sandbox's git is in the middle of a %s; finish it there, or end it: sandpit exec %s -- %s", inside,
			r.Sandbox, cure)
	case outside != "" && atHost != atBase && (c.sandbox != c.base || r.Purpose == Pull):
		c.Stuck = "your git is in the middle of a " + outside + "; finish that first"
	}
}

// checkedOutAt returns the work tree in which the host has a branch, and whether it has it in any.
func (r *Repo) checkedOutAt(ref string) (_ *Checkout, anywhere bool) {
	for _, prefix := range r.host.Checkouts() {
		if r.IsNew() || r.host.Head(prefix).Ref != ref || prefix == "" && r.host.Config().Bool("core.bare") {
			continue
		}
		if at := slices.IndexFunc(r.Checkouts, func(c *Checkout) bool { return c.prefix == prefix }); at >= 0 {
			return r.Checkouts[at], true
		}
		anywhere = true
	}
	return nil, anywhere
}
