package review

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
)

// PlanBranch lands the chosen changes as a branch of the project's repository, and of each that is staged with it
// and has any. It touches no file of the user's. replaces are, by root, the commits that this sandbox put there before.
func (r *Review) PlanBranch(s Selection, name string, replaces map[int]gitfmt.ID) (*Plan, error) {
	p, err := r.newPlanner(s)
	if err != nil {
		return nil, err
	}
	p.Branch, p.Tips = name, map[int]gitfmt.ID{}
	tops, err := p.topCheckouts()
	if err != nil || len(p.Stuck) > 0 {
		return p.Plan, err
	}
	w, loose, branched := newWriteSet(p), p.looseFiles(tops), map[*Repo]bool{}
	for _, top := range tops {
		root := r.roots[top.Root.Number]
		landing, tip, ignored, err := top.AsBranch(
			repo.Branch{Name: name, Loose: loose[root], Ignored: s.Ignored, Replaces: replaces[root.Number]})
		if err != nil {
			return nil, err
		}
		for _, name := range ignored {
			if c := root.changes[name]; c != nil {
				p.Plan.Ignored = append(p.Plan.Ignored, c)
			}
		}
		if branched[top.repo] = true; tip != "" {
			p.Tips[root.Number] = tip
		}
		if err := w.addAccepted(top.repo, landing); err != nil {
			return nil, err
		}
	}
	for _, one := range r.Repos {
		// The files of a new one are named as staying behind.
		if !branched[one] && !one.IsNew() && w.addAccepted(one, one.Aside()) != nil {
			return nil, w.failed
		}
	}
	p.Whole = len(p.Unaccepted)+len(p.Waiting)+len(p.Held)+len(s.Paths) == 0
	return p.Plan, p.complete(w)
}

func (w *writeSet) addAccepted(one *Repo, landing *repo.Landing) error {
	if len(landing.Refs) > 0 && w.acceptsAll(w.Review.carriedBy(one, landing.Refs)) {
		return w.addRepo(one, landing, 0)
	}
	return nil
}

// topCheckout is the work tree at the top of a root.
type topCheckout struct {
	*repo.Checkout
	repo *Repo
}

// topCheckouts returns the project's, and those of the other roots. One repository can have only one such branch.
func (p *planner) topCheckouts() (tops []topCheckout, _ error) {
	for _, root := range p.Review.roots {
		top, err := p.Review.checkoutAt(root)
		switch {
		case err != nil:
			return nil, err
		case top.repo == nil && root.Number == 0:
			return nil, errors.New("--branch needs a git repository that both you and the sandbox have")
		case top.repo == nil,
			slices.ContainsFunc(tops, func(other topCheckout) bool { return other.repo.Path == top.repo.Path }):
		case top.Unfinished:
			p.Stuck = append(p.Stuck, top.Stuck)
		case top.repo.UsesTables():
			return nil, errors.New("--branch can't write refs in git's reftable format; " +
				"apply to your files, or run `git refs migrate --ref-format=files`")
		default:
			tops = append(tops, top)
		}
	}
	return tops, nil
}

// checkoutAt opens a root's repository even if the sandbox hasn't touched it.
func (r *Review) checkoutAt(workTree *root) (_ topCheckout, err error) {
	found := gitdir.Locate(workTree.Path)
	for _, root := range r.roots {
		dir, outside := filepath.Rel(root.Path, found.Common)
		if outside != nil || !filepath.IsLocal(dir) || !root.isWhole(dir) || root.Hidden[dir] {
			continue
		}
		one := root.repos[dir]
		if one == nil {
			one = root.open(dir)
			one.FindCheckouts()
		}
		for _, c := range one.Checkouts {
			if c.Root.Number == workTree.Number && c.Dir == "." && !one.IsNew() {
				if root.repos[dir] == nil {
					_, err = c.Sort(nil)
				}
				return topCheckout{c, one}, err
			}
		}
	}
	return topCheckout{}, nil
}

// looseFiles returns the chosen files that a commit of each checkout's can hold, and notes the others.
func (p *planner) looseFiles(tops []topCheckout) map[*root][]string {
	wantsIgnored, names := p.Review.WantsIgnored(p.Selection), map[*root][]string{}
	var changes []*Change
	for _, top := range tops {
		root := p.Review.roots[top.Root.Number]
		changes, names[root] = append(changes, root.sorted()...), []string{}
	}
	elsewhere := slices.DeleteFunc(slices.Clone(p.Review.Changes), func(c *Change) bool { return names[c.root] != nil })
	for _, c := range append(changes, elsewhere...) {
		_, _, inGit := c.root.gitDirOf(c.name)
		switch {
		case c.IsFolder(), !p.CoversChange(c):
		case c.Ignored && !wantsIgnored(c):
			p.Plan.Ignored = append(p.Plan.Ignored, c)
		case inGit:
			p.Notes = append(p.Notes, "left "+c.Path+", which no branch can hold")
		case names[c.root] == nil || c.root.isNested(c.name):
			if c.standing != repo.Committed || c.repo.IsNew() {
				p.wait(c, "it lies in another repository, or in none", true)
			}
		default:
			names[c.root] = append(names[c.root], c.name)
		}
	}
	return names
}
