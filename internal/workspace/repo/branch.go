package repo

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Aside lands the refs, and touches no checkout: a ref that one of them needs is saved under Sandpit's own name.
func (r *Repo) Aside() *Landing {
	l := r.newLanding()
	l.aside = true
	for _, ref := range r.Refs {
		_, inUse := r.checkedOutAt(ref.Name)
		if _, plain := gitdir.SplitCheckout(ref.Name); inUse || plain == "HEAD" {
			ref.SavedAs, ref.inUse, ref.Dropped, ref.checkout = r.savedAs(ref.Name), true, 0, nil
			if !r.store.Format.IsID(ref.New) || r.host.Ref(ref.SavedAs) == ref.New {
				continue
			}
		}
		if l.Refs = append(l.Refs, ref); ref.SavedAs != "" {
			l.values[ref.SavedAs] = ref.New
		} else {
			l.values[ref.Name] = ref.New
		}
	}
	return l
}

// Branch is a request to land a checkout's work as one.
type Branch struct {
	Name string
	// Loose are the changed files, by their paths in the root.
	Loose []string
	// Ignored includes those that git ignores.
	Ignored bool
	// Replaces is a commit that this sandbox put on the branch before.
	Replaces gitfmt.ID
}

// AsBranch is Aside, and puts the sandbox's commits on a branch, with its other changes as a last commit.
// It also returns the branch's commit, and the files that git ignores.
func (c *Checkout) AsBranch(b Branch) (_ *Landing, tip gitfmt.ID, ignored []string, err error) {
	r, name := c.repo, "refs/heads/"+b.Name
	if _, inUse := r.checkedOutAt(name); inUse {
		return nil, "", nil, fmt.Errorf(
			"you have %s checked out; name another branch, or leave out --branch to apply to your files", b.Name)
	} else if !gitfmt.ValidRefName(name) || b.Name == "HEAD" || b.Name[0] == '-' {
		return nil, "", nil, fmt.Errorf("%q can't be the name of a branch", b.Name)
	} else if r.clashes(name, nil) {
		return nil, "", nil, fmt.Errorf("git can't have a branch %s beside one that has part of its name; name another",
			b.Name)
	}
	l, old := r.Aside(), gitfmt.ID(r.host.Ref(name))
	if tip, ignored, err = l.commitLoose(c, b, old); err != nil {
		return nil, "", nil, err
	}
	if c.Root.Number > 0 && tip == c.base.ID && (b.Replaces == "" || old == tip) {
		return l, b.Replaces, ignored, nil // a repository beside the project gets the branch only for work of its own
	}
	if old != "" && old != b.Replaces && !r.store.Reaches(tip, old) {
		return nil, "", nil, fmt.Errorf("the branch %s exists, and has commits that the sandbox doesn't; name another",
			b.Name)
	}
	// What the new branch holds needs no other name.
	l.Refs = slices.DeleteFunc(l.Refs, func(ref Ref) bool {
		own := ref.Name == name || ref.Name == c.sandbox.Ref || ref.inUse && r.store.Reaches(tip, gitfmt.ID(ref.New))
		if own && (ref.Name != name || ref.New == "" || r.store.Reaches(tip, gitfmt.ID(ref.New))) {
			delete(l.values, ref.Name)
			delete(l.values, ref.SavedAs)
		} else if own {
			err = fmt.Errorf("the sandbox has another branch called %s; name a new one", b.Name)
		}
		return own
	})
	ref := Ref{Name: name, Old: string(old), New: string(tip)}
	ref.Commits = listed(r.store.Beyond(tip, append(r.knownTips(), old)...))
	if tip != old && (tip != c.base.ID || len(l.Refs) > 0) {
		l.Refs, l.values[name] = append([]Ref{ref}, l.Refs...), ref.New
	}
	return l, tip, ignored, err
}

// commitLoose returns the sandbox's commit, or one on top of it that has its other changes. That is old, if old is such
// a one.
func (l *Landing) commitLoose(c *Checkout, b Branch, old gitfmt.ID) (_ gitfmt.ID, ignored []string, _ error) {
	settings := l.Settings(c.Root)
	ignores := gitdir.NewIgnores(c.Root.Sandbox,
		gitconfig.ReadFile(settings.Get("core.excludesfile")), gitconfig.ReadFile(settings.info+"/exclude"))
	edits, names := map[string]gitfmt.File{}, tree.SetOf(b.Loose)
	for name := range c.committed {
		names[name] = true
	}
	for name := range names {
		before, err := c.fileAt(c.sandbox.ID, name)
		if before.Mode == 0 && c.index.find(c.relative(name)) == nil && !b.Ignored && ignores.Ignored(name, false) {
			ignored = append(ignored, name)
			continue
		}
		after, otherErr := l.stage(c, name, before)
		if err := errors.Join(err, otherErr); err != nil {
			return "", nil, fmt.Errorf("%w; commit that file first: sandpit exec %s -- git commit", err, l.Sandbox)
		} else if after != before && before.Mode != gitfmt.ModeSubmodule {
			edits[c.relative(name)] = after
		}
	}
	for _, staged := range c.Staged() {
		if staged.Old.Mode == gitfmt.ModeSubmodule || staged.New.Mode == gitfmt.ModeSubmodule {
			edits[staged.Path] = staged.New
		}
	}
	if len(edits) == 0 {
		return c.sandbox.ID, ignored, nil
	}
	made := gitfmt.Commit{Author: l.signature("author"), Committer: l.signature("committer"), Time: time.Now().Unix()}
	if made.Message = "Add the uncommitted changes of sandbox " + l.Sandbox + "\n"; c.sandbox.ID != "" {
		made.Parents = []gitfmt.ID{c.sandbox.ID}
	}
	top, err := l.store.TreeOf(c.sandbox.ID)
	if err != nil {
		return "", nil, err
	}
	if made.Tree, _, err = l.store.Edit(top, edits); err != nil {
		return "", nil, err
	} else if earlier, _ := l.store.Commit(old); earlier.Tree == made.Tree &&
		slices.Equal(earlier.Parents, made.Parents) {
		return old, ignored, nil
	}
	return l.store.AddCommit(made), ignored, nil
}

// stage returns a file as `git add` would have it, but without the edits that the user hadn't committed at the start.
func (l *Landing) stage(c *Checkout, name string, before gitfmt.File) (gitfmt.File, error) {
	e, err := c.Root.Sandbox.Find(name)
	if err != nil || e.Kind != tree.File && e.Kind != tree.Link {
		if entry := c.index.find(c.relative(name)); entry != nil && entry.Skipped() {
			return before, err
		}
		return gitfmt.File{}, err
	}
	stored, err := c.clean(e, before)
	if err != nil {
		if staged, ok := c.asStaged(e); ok {
			return staged, nil
		}
		return before, err
	}
	if stored.large != "" {
		l.large[stored.large] = e
	} else if !c.committed[name] && before.Mode != 0 {
		stored.content = c.withoutDraft(e, before, stored.content)
	}
	return gitfmt.File{Mode: stored.mode, ID: l.store.Add(gitfmt.Object{Kind: "blob", Content: stored.content})}, nil
}

// withoutDraft leaves content as it is if the sandbox's edits can't be told from the user's.
func (c *Checkout) withoutDraft(e layer.Entry, committed gitfmt.File, content []byte) []byte {
	original, _ := c.Root.Base.Find(e.Path)
	if original.Kind != tree.File || e.Kind != tree.File {
		return content
	}
	draft, err := c.clean(original, committed)
	stored, otherErr := c.repo.store.Blob(committed.ID, merge.MaxText)
	if clean := err == nil && otherErr == nil; clean {
		merged, ok := merge.ByLine(draft.content, stored, content, func(textdiff.Conflict) merge.Side {
			clean = false
			return ""
		})
		if ok && clean {
			return merged
		}
	}
	return content
}
