package review

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Selection chooses what to apply. Paths are spelled as in Change.Path.
type Selection struct {
	// Paths are files or folders; none means all. Naming a flagged or ignored file here asks for it.
	Paths []string
	// Accept names flagged files.
	Accept []string
	// Ignored includes what .gitignore ignores.
	Ignored bool
	// Choices settle conflicts. Without them those stay behind.
	merge.Choices
	// Skip are changes to leave, and Hunks the only ones to take of some others. Commits that need them stay behind
	// too.
	Skip  tree.Set
	Hunks map[string][]textdiff.Hunk
	// Suspect allows changes that may have been damaged by a crash.
	Suspect bool
	// Unsigned lands commits as they are, though the user's git signs.
	Unsigned bool
}

// Covers reports whether a path is among the chosen.
func (s Selection) Covers(name string) bool {
	return len(s.Paths) == 0 ||
		slices.ContainsFunc(s.Paths, func(chosen string) bool { return tree.Within(name, chosen) })
}

// CoversChange reports whether a change is among the chosen, or the other half of its rename is.
func (s Selection) CoversChange(c *Change) bool {
	return slices.ContainsFunc(c.halves(), func(half *Change) bool { return s.Covers(half.Path) })
}

// Narrows reports whether all or part of a change was left out on purpose.
func (s Selection) Narrows(c *Change) bool {
	c = cmp.Or(c.RenamedTo, c)
	return s.Skip[c.Path] || s.Hunks[c.Path] != nil
}

// CoversRepo reports whether a repository's commits are among the chosen.
func (s Selection) CoversRepo(one *Repo) bool {
	if s.Skip[one.Path] || one.Ignored && !s.Ignored && (len(s.Paths) == 0 || slices.Contains(s.Paths, ".")) {
		return false
	}
	return s.Covers(one.Path) || one.root.IsGit && path.IsAbs(one.Path) && slices.Contains(s.Paths, ".git")
}

// WantsIgnored reports whether an ignored change was asked for: by the flag, by name, or by the name of its ignored
// folder.
func (r *Review) WantsIgnored(s Selection) func(*Change) bool {
	named := tree.Set{}
	for _, c := range r.Changes {
		for dir := c.name; c.Ignored && len(s.Paths) > 0 && dir != "."; dir = path.Dir(dir) {
			if name := c.root.Display(dir); slices.Contains(s.Paths, name) &&
				(dir == c.name || c.root.ignores.Ignored(dir, true)) {
				named[name] = true
			}
		}
	}
	return func(c *Change) bool {
		return s.Ignored || slices.ContainsFunc(c.halves(), func(half *Change) bool { return named.Covers(half.Path) })
	}
}

// Unmatched returns an error for the first chosen path in which nothing changed.
func (r *Review) Unmatched(s Selection) error {
	for _, name := range slices.Concat(s.Paths, s.Accept) {
		one := Selection{Paths: []string{name}}
		inRepo := func(repo *Repo) bool {
			return one.CoversRepo(repo) ||
				slices.ContainsFunc(repo.Carried, func(c Carried) bool { return c.Path == name })
		}
		if name != "." && !slices.ContainsFunc(r.Changes, one.CoversChange) && !slices.ContainsFunc(r.Repos, inRepo) {
			return fmt.Errorf("no change at %s; `sandpit diff --stat` lists them", name)
		}
	}
	return nil
}
