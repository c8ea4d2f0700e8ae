package review

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
)

// PlanBranch lands the chosen changes as a branch of the project's repository, and touches no file of the user's.
// replaces is a commit that this sandbox put on that branch before.
func (r *Review) PlanBranch(s Selection, name string, replaces gitfmt.ID) (*Plan, error) {
	p, err := r.newPlanner(s)
	if err != nil {
		return nil, err
	}
	project, checkout, err := r.projectCheckout()
	if err != nil {
		return nil, err
	} else if p.Branch = name; checkout.Unfinished {
		p.Stuck = []string{checkout.Stuck}
		return p.Plan, nil
	} else if project.UsesTables() {
		return nil, errors.New("--branch can't write refs in git's reftable format; apply to your files, or run `git refs migrate --ref-format=files`")
	}
	landing, tip, ignored, err := checkout.AsBranch(repo.Branch{Name: name, Loose: p.looseFiles(), Ignored: s.Ignored, Replaces: replaces})
	if err != nil {
		return nil, err
	}
	for _, name := range ignored {
		if c := r.roots[0].changes[name]; c != nil {
			p.Plan.Ignored = append(p.Plan.Ignored, c)
		}
	}
	repos := append([]*Repo{project}, slices.DeleteFunc(slices.Clone(r.Repos), func(one *Repo) bool { return one == project })...)
	w := newWriteSet(p)
	for _, one := range repos {
		if one != project && one.IsNew() {
			continue // its files are named as staying behind
		} else if one != project {
			landing = one.Aside()
		}
		if len(landing.Refs) > 0 && p.acceptsAll(r.carriedBy(one, landing.Refs)) && w.addRepo(one, landing, 0) != nil {
			return nil, w.failed
		}
	}
	p.Tip, p.Whole = tip, len(p.Unaccepted)+len(p.Waiting)+len(p.Held)+len(s.Paths) == 0
	return p.Plan, p.complete(w)
}

// projectCheckout opens the project's repository even if the sandbox hasn't touched it.
func (r *Review) projectCheckout() (*Repo, *repo.Checkout, error) {
	found := gitdir.Locate(r.roots[0].Path)
	for _, root := range r.roots {
		dir, err := filepath.Rel(root.Path, found.Common)
		if err != nil || !filepath.IsLocal(dir) || !root.isWhole(dir) || root.Hidden[dir] {
			continue
		}
		one := root.repos[dir]
		if one == nil {
			one = root.open(dir)
			one.FindCheckouts()
		}
		for _, c := range one.Checkouts {
			if c.Root.Number == 0 && c.Dir == "." {
				if root.repos[dir] == nil {
					_, err := c.Sort(nil)
					return one, c, err
				}
				return one, c, nil
			}
		}
	}
	return nil, nil, errors.New("--branch needs a git repository that both you and the sandbox have")
}

// looseFiles returns the chosen files that a commit of the project's can hold, and notes the others.
func (p *planner) looseFiles() (names []string) {
	wantsIgnored, project := p.Review.WantsIgnored(p.Selection), p.Review.roots[0]
	for _, c := range slices.Concat(project.sorted(), slices.DeleteFunc(slices.Clone(p.Review.Changes), func(c *Change) bool { return c.root == project })) {
		_, _, inGit := c.root.gitDirOf(c.name)
		switch {
		case c.IsFolder(), !p.CoversChange(c):
		case c.Ignored && !wantsIgnored(c):
			p.Plan.Ignored = append(p.Plan.Ignored, c)
		case inGit:
			p.Notes = append(p.Notes, "left "+c.Path+", which no branch can hold")
		case c.root != project || c.root.isNested(c.name):
			if c.standing != repo.Committed || c.repo.IsNew() {
				p.wait(c, "it lies in another repository", true)
			}
		default:
			names = append(names, c.name)
		}
	}
	return names
}
