// Package staged is what reviewers decide about a sandbox's staged changes: which wait, which were denied, and
// how a choice among them is applied. Start at Open and at Index.
package staged

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

// Changes are a sandbox's staged changes at one moment.
type Changes struct {
	*review.Review
	// Files leave out what git ignores, and have the risky ones first, then those in conflict.
	Files  []*review.Change
	Digest string
	// Direct means that the sandbox writes straight to its project, so that nothing can be decided.
	Direct bool

	box     *sandbox.Sandbox
	held    sandbox.Held
	denials denials
}

// Open holds a sandbox still while work runs, so that what is drawn or applied is what the digest stands for.
func Open(box *sandbox.Sandbox, work func(*Changes) error) error {
	return box.Hold(func(held sandbox.Held) error { return compare(box, held, work) })
}

// Peek is Open that leaves the sandbox running, which is close enough for a list. Nothing can be decided in work.
func Peek(box *sandbox.Sandbox, work func(*Changes) error) error {
	space, err := box.Workspace()
	if err != nil {
		return err
	}
	return compare(box, sandbox.Held{Workspace: space}, work)
}

func compare(box *sandbox.Sandbox, held sandbox.Held, work func(*Changes) error) error {
	found, err := held.Workspace.Review()
	if err != nil {
		return err
	}
	defer found.Close()
	c := &Changes{Review: found, Direct: held.Workspace.Mode() == workspace.Direct, box: box, held: held}
	if c.Digest, err = found.Digest(); err != nil {
		return err
	}
	if c.denials, err = readDenials(box); err != nil {
		return err
	}
	c.Files = slices.DeleteFunc(slices.Clone(found.Changes), func(file *review.Change) bool {
		return file.Ignored || file.Implied || file.RenamedTo != nil
	})
	rank := func(file *review.Change) int {
		return slices.Index([]bool{Risk(file) != "", file.Conflict != nil, true}, true)
	}
	slices.SortStableFunc(c.Files, func(a, b *review.Change) int { return rank(a) - rank(b) })
	return work(c)
}

// Empty reports whether there is nothing to show.
func (c *Changes) Empty() bool { return len(c.Files)+len(c.Repos) == 0 }

// Decision is the latest one on exactly these changes, or nil.
func (c *Changes) Decision() *sandbox.ReviewDecision { return c.box.DecisionOn(c.Review) }

// State is what a decision on the changes depends on.
func (c *Changes) State() shown.State {
	decision := "open"
	if last := c.Decision(); last != nil && last.Approved {
		decision = "approved by " + last.By
	} else if last != nil {
		decision = "denied by " + last.By
	}
	return shown.State{Content(c.Digest), shown.Value("the decision", decision)}
}

// Content is the fact that a Digest stands for.
func Content(digest string) shown.Fact { return shown.Opaque("the content of the files", digest) }

// Risk says why a change, or the other half of its rename, is applied only if accepted by name.
func Risk(file *review.Change) string {
	if file.Flag == "" && file.RenamedFrom != nil {
		return file.RenamedFrom.Flag
	}
	return file.Flag
}

// Risky returns the paths that are applied only if accepted by name, be it as files or in commits.
func (c *Changes) Risky() (paths []string) {
	for _, file := range c.Changes {
		if file.Flag != "" && !file.Ignored && !file.Implied {
			paths = append(paths, cmp.Or(file.Group, file.Path))
		}
	}
	for _, repo := range c.Repos {
		for _, carried := range repo.Carried {
			paths = append(paths, carried.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Key stands for a path in a form or an address, whatever its bytes and its place in the list.
func Key(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:12])
}
