package workspace

import (
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Review compares the sandbox with its base. Pause a live sandbox meanwhile.
func (w *Workspace) Review() (r *review.Review, err error) {
	err = w.locked(func(s *state) error {
		if r, err = w.review(s, reviewing{}); err != nil {
			return err
		}
		if r.Notes = append(r.Notes, s.Notes...); s.interrupted() {
			r.Notes = append(r.Notes, errInterrupted.Error())
		}
		if digest := s.Branch.Digest; digest != "" && s.Branch.isIn(s.Folders) {
			if now, _ := r.WorkDigest(); now == digest { // what can't be read counts as unapplied
				r.LandedAs = s.Branch.Name
			}
		}
		return nil
	})
	return r, err
}

// isIn reports whether the branch still has the commits that landed on it.
func (b landedBranch) isIn(folders []string) bool {
	for root, tip := range b.Tips {
		if !b.reaches(folders[root], tip) {
			return false
		}
	}
	return len(b.Tips) > 0
}

func (b landedBranch) reaches(workTree string, tip gitfmt.ID) bool {
	found := gitdir.Locate(workTree)
	files, err := layer.Open(found.Common)
	if err != nil {
		return false
	}
	defer files.Close()
	dir := &gitdir.Dir{Files: files, Path: "."}
	store := &gitfmt.Store{Format: gitdir.FormatOf(found), Sources: []*gitfmt.Source{dir.Objects()}}
	defer store.Close()
	return store.Reaches(gitfmt.ID(dir.OneRef("refs/heads/"+b.Name)), tip)
}

// Summary counts what is still unapplied; in direct mode, what changed.
func (w *Workspace) Summary() (review.Summary, error) {
	// Most runs that change nothing end here.
	if s, err := w.load(); err != nil || !s.isBound() && len(s.Frozen)+len(s.Settled) == 0 &&
		slices.Equal(s.Lower, s.Base) && w.topIsEmpty(s) {
		return review.Summary{}, err
	}
	r, err := w.Review()
	if err != nil {
		return review.Summary{}, err
	}
	defer r.Close()
	return r.Summary(), nil
}

// reviewing is what a review is for, if not for an apply.
type reviewing struct {
	// onto returns the folders that play the host in a pull.
	onto func(root int) []string
	// reversed turns direct mode's changes around, so that applying them brings the checkpoint back.
	reversed bool
}

func (w *Workspace) review(s *state, how reviewing) (*review.Review, error) {
	in := review.Input{Sandbox: w.Sandbox, User: w.User, Signed: s.Signed}
	if how.onto != nil {
		in.Purpose = repo.Pull
	} else if s.Mode == Direct {
		in.Purpose = repo.Mirror
	}
	var scratches []string
	in.Scratch = func(below *layer.Stack, files []layer.File) (*tree.Tree, error) {
		dir := w.path(scratchPrefix + rand.Text())
		if scratches = append(scratches, dir); layer.Write(dir, below, files) != nil {
			return nil, errors.New("can't write to " + w.dir)
		}
		return tree.OpenForced(dir)
	}
	in.Release = func() {
		for _, dir := range scratches {
			_ = RemoveAll(dir) // a later start sweeps it up
		}
	}
	for number := range s.Folders {
		root, err := w.openRoot(s, number, how)
		if in.Roots = append(in.Roots, root); err != nil {
			for _, root := range in.Roots {
				root.Close()
			}
			return nil, err
		}
	}
	r, err := review.New(in)
	if err == nil {
		r.Suspect, r.Serial = s.suspect(), s.Serial
	}
	return r, err
}

const scratchPrefix = "scratch-"

func (w *Workspace) openRoot(s *state, number int, how reviewing) (root review.Root, err error) {
	root = review.Root{IsGit: s.isGit(number), Hidden: tree.SetOf(namesIn(number, s.Hidden)), Replaced: tree.Set{}}
	root.Number, root.Path, root.Unknown = number, s.Folders[number], tree.SetOf(namesIn(number, s.Unknown))
	for name := range maps.Keys(s.Replace) {
		for _, name := range append(base.Companions(name), name) {
			root.Replaced[name] = number == 0
		}
	}
	host := []string{root.Path}
	switch {
	case how.onto != nil:
		host = how.onto(number)
	case s.Mode == Direct:
		maps.Copy(root.Replaced, tree.SetOf(namesIn(number, s.Cleaned)))
		if !how.reversed {
			host, root.Unknown = w.baseDirs(s, number), nil
		}
	}
	open := func(dirs []string) *layer.Stack {
		stack, failed := layer.Open(dirs...)
		if err = errors.Join(err, failed); failed != nil {
			return new(layer.Stack)
		}
		return stack
	}
	inside := w.sandboxDirs(s, number)
	if how.onto == nil {
		inside = w.withoutUnused(s, inside)
	}
	root.Base, root.Host, root.Sandbox = open(w.baseDirs(s, number)), open(host), open(inside)
	if err == nil {
		root.Diff, err = w.compare(s, number, root.Base, root.Sandbox)
	}
	if how.reversed {
		root.Base, root.Sandbox = root.Sandbox, root.Base
		for i, p := range root.Diff.Pairs {
			root.Diff.Pairs[i] = layer.Pair{Old: p.New, New: p.Old}
		}
	}
	return root, err
}
