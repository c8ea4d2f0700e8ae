package review

import (
	"iter"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
)

// maxFetched is how many commits are described of a ref that holds other people's history.
const maxFetched = 100

// Commits yields those of a ref with their files, and returns how many it leaves out. Only a fetch or a clone has any
// such.
func (one *Repo) Commits(ref repo.Ref) (commits iter.Seq[repo.Commit], leftOut int) {
	shown := ref.Commits
	if one.IsNew() || strings.HasPrefix(ref.Name, "refs/remotes/") {
		shown = shown[:min(len(shown), maxFetched)]
	}
	return func(yield func(repo.Commit) bool) {
		for _, commit := range shown {
			commit, err := one.Expand(commit)
			if err != nil {
				commit.Subject += " (its files can't be read: " + err.Error() + ")"
			}
			if !yield(commit) {
				return
			}
		}
	}, len(ref.Commits) - len(shown)
}

// Described returns a ref whose commits have their files.
func (one *Repo) Described(ref repo.Ref) repo.Ref {
	commits, leftOut := one.Commits(ref)
	ref.Commits = append(slices.Collect(commits), ref.Commits[len(ref.Commits)-leftOut:]...)
	return ref
}

// Staged returns what the sandbox has staged and not committed.
func (one *Repo) Staged() (files []repo.File, _ error) {
	for _, c := range one.Checkouts {
		described, err := one.Describe(c.Staged())
		if files = append(files, described...); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Conflicts returns those of some files and repositories, with each path once.
func Conflicts(changes []*Change, repos []*Repo) (all []merge.Conflict) {
	for _, c := range changes {
		if c.Conflict != nil {
			all = append(all, *c.Conflict)
		}
	}
	for _, one := range repos {
		all = merge.Join(all, one.Conflicts)
	}
	return all
}
