// Package review says what a sandbox changed, from its base, and plans how that lands on the host as it is now.
// It writes nothing there. Start at New, and then Review.Plan.
package review

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Root is one staged folder, and where its base and sandbox may differ.
type Root struct {
	repo.Root
	// IsGit marks the git folder of a work tree that is another root.
	IsGit bool
	Diff  layer.Diff
	// Hidden are the host's paths that the sandbox never saw, and Replaced those of which it saw another version.
	Hidden, Replaced tree.Set
}

// Close releases its three sides.
func (r Root) Close() {
	r.Base.Close()
	r.Host.Close()
	r.Sandbox.Close()
}

// Input is what a review compares.
type Input struct {
	// Roots are closed with the review.
	Roots   []Root
	Purpose repo.Purpose
	// Sandbox is its name.
	Sandbox string
	User    gitconfig.User
	Signed  repo.Signed
	// Scratch makes a layer that lasts as long as the review.
	Scratch func(below *layer.Stack, files []layer.File) (*tree.Tree, error)
	// Release is called when the review is closed.
	Release func()
}

// Review is how a sandbox differs from its base, at one moment. Close it after use.
type Review struct {
	// Changes are sorted by path.
	Changes []*Change
	Repos   []*Repo
	// Notes say what was left out, and why.
	Notes []string
	// Suspect means that the machine went down before the changes were on disk.
	Suspect bool
	// LandedAs is the branch that has all these changes, if there is one.
	LandedAs string
	// Serial is the caller's, to tell later whether the layers are still the same.
	Serial int

	repo.Context
	roots   []*root
	opened  []*Repo
	release func()
}

// root is a Root while it is being compared.
type root struct {
	Root
	review   *Review
	indirect tree.Set
	ignores  *gitdir.Ignores
	repos    map[string]*Repo
	// changes are by name. They include those that the host has already, and those that a branch has taken.
	changes map[string]*Change
	// advance brings the base up to the commits that both sides have.
	advance []layer.File
	// kept is what the sandbox has that is never applied.
	kept []layer.Entry
	// left names what is not a change, by reason.
	left   map[string][]string
	caches map[string]bool
}

// New compares.
func New(in Input) (*Review, error) {
	r := &Review{release: in.Release}
	r.Context = repo.Context{Purpose: in.Purpose, Sandbox: in.Sandbox, User: in.User, Signed: in.Signed}
	for _, given := range in.Roots {
		one := &root{
			Root: given, review: r, ignores: gitdir.NewIgnores(given.Host),
			repos: map[string]*Repo{}, changes: map[string]*Change{}, left: map[string][]string{},
			caches: map[string]bool{},
		}
		r.roots, r.Roots = append(r.roots, one), append(r.Roots, &one.Root.Root)
	}
	if err := r.compare(in.Scratch); err != nil {
		r.Close()
		return nil, fmt.Errorf("compare with the project: %w", err)
	}
	return r, nil
}

func (r *Review) compare(scratch func(*layer.Stack, []layer.File) (*tree.Tree, error)) error {
	if !slices.ContainsFunc(r.roots, func(root *root) bool { return len(root.Diff.Pairs)+len(root.Diff.Unread) > 0 }) {
		return nil
	}
	for _, root := range r.roots {
		root.findRepos()
	}
	for _, one := range r.opened {
		one.FindCheckouts()
		for _, c := range one.Checkouts {
			root := r.roots[c.Root.Number]
			root.advance = append(root.advance, c.Advance()...)
		}
	}
	for _, root := range r.roots {
		if err := errors.Join(root.layAdvance(scratch), root.findChanges()); err != nil {
			return err
		}
	}
	if err := r.compareRepos(); err != nil {
		return err
	}
	for _, root := range r.roots {
		if err := root.assess(); err != nil {
			return err
		}
		r.Changes, r.Notes = append(r.Changes, root.listed()...), append(r.Notes, root.notes()...)
	}
	return nil
}

func (r *root) layAdvance(scratch func(*layer.Stack, []layer.File) (*tree.Tree, error)) error {
	if len(r.advance) == 0 {
		return nil
	}
	top, err := scratch(r.Base, r.advance)
	if err != nil {
		return err
	}
	r.Base = r.Base.Under(top)
	names := r.Diff.Paths()
	for _, file := range r.advance {
		names = append(names, file.Path)
	}
	again, err := layer.CompareAt(r.Base, r.Sandbox, names)
	r.Diff.Pairs = again.Pairs
	return err
}

func (r *root) leave(name, reason string) { r.left[reason] = append(r.left[reason], r.Display(name)) }

func (r *root) notes() (notes []string) {
	for _, reason := range slices.Sorted(maps.Keys(r.left)) {
		notes = append(notes, reason+": "+someOf(r.left[reason], 3))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Diff.Unread)) {
		notes = append(notes, fmt.Sprintf("left out what is below %.80s: %.120v", r.Display(name), r.Diff.Unread[name]))
	}
	return notes
}

// Close releases the open folders.
func (r *Review) Close() {
	for _, one := range r.opened {
		one.Close()
	}
	for _, root := range r.roots {
		root.Close()
	}
	if r.release != nil {
		r.release()
	}
}

// Digest identifies the changes that wait to land, ignored files aside.
func (r *Review) Digest() (string, error) {
	var waiting []string
	for _, one := range r.Repos {
		for _, ref := range one.Refs {
			waiting = append(waiting, ref.Name)
		}
	}
	return r.digest(r.Changes, waiting)
}

// WorkDigest identifies all that the sandbox did, ignored files aside, however much of it the host has.
func (r *Review) WorkDigest() (string, error) {
	var changes []*Change
	for _, root := range r.roots {
		changes = append(changes, slices.DeleteFunc(root.sorted(), (*Change).IsFolder)...)
	}
	return r.digest(changes, nil)
}

func (r *Review) digest(changes []*Change, refs []string) (string, error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return c.Ignored })
	if err := tree.Parallel(changes, (*Change).identify); err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, c := range changes {
		fmt.Fprintf(sum, "%q %v %v\n", c.Path, c.Old, c.New)
	}
	for _, one := range r.opened {
		if lines := one.Identity(); len(lines) > 0 {
			fmt.Fprintf(sum, "%q %q\n", one.Path, lines)
		}
	}
	fmt.Fprintf(sum, "%q", refs)
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}
