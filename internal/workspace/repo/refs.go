package repo

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Ref is a branch, tag, stash or HEAD that changed. An empty value means that there is none.
type Ref struct {
	Name string `json:"name"`
	// Old is the host's value, and New the sandbox's.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Commits are those that New brings, newest first.
	Commits []Commit `json:"commits,omitempty"`
	// Dropped counts the host's commits that the branch no longer reaches, or its stashes that go.
	Dropped int `json:"dropped,omitempty"`
	// Diverged means that the host's ref moved too.
	Diverged bool `json:"diverged,omitempty"`
	// Combined says how the two are joined: Rebased, Merged, Squashed or Contained.
	Combined string `json:"combined,omitempty"`
	// SavedAs is a ref of Sandpit's own that gets New. Unless the two are combined, the host's ref stays as it is.
	SavedAs string `json:"saved_as,omitempty"`

	// checkout is set if it is that one's branch, and lands with its files.
	checkout *Checkout
	// inUse means that it is saved because a work tree has it checked out.
	inUse bool
}

func (ref Ref) isFetched() bool { return strings.HasPrefix(ref.Name, "refs/remotes/") }

// Title names the ref as people do, such as "branch main".
func (ref Ref) Title() string {
	return strings.Replace(strings.Replace(ref.Name, "refs/heads/", "branch ", 1), "refs/tags/", "tag ", 1)
}

// Describe says what becomes of the ref.
func (ref Ref) Describe() string {
	target, symbolic := strings.CutPrefix(ref.New, gitfmt.Symbolic)
	text := fmt.Sprintf("now at %.7s", ref.New)
	switch {
	case ref.New == "":
		text = "deleted"
	case symbolic:
		return "now on " + strings.TrimPrefix(target, "refs/heads/")
	case len(ref.Commits) > 0:
		text = termtext.Count(len(ref.Commits), "commit")
	}
	switch {
	case ref.Dropped > 0:
		return text + "; it drops " + termtext.Count(ref.Dropped, "commit") + " of yours"
	case ref.Combined != "":
		text += map[string]string{
			Rebased: ", rebased onto yours", Merged: ", merged with yours", Squashed: ", as one commit on yours",
			Contained: ", whose changes you have committed already",
		}[ref.Combined]
		if ref.SavedAs != "" {
			text += "; the originals go to " + ref.SavedAs
		}
	case ref.inUse:
		return text + "; that is not what you have checked out there, so this goes to " + ref.SavedAs
	case ref.SavedAs != "":
		return text + "; it moved on the host too, so this goes to " + ref.SavedAs
	case ref.Diverged:
		return text + "; it moved on the host too"
	case ref.Old == "":
		return "new, " + text
	}
	return text
}

// changedRefs names those that differ between base and sandbox, but for HEADs and the stash.
func (r *Repo) changedRefs() []string {
	names := tree.SetOf(r.touched[gitdir.Ref])
	if len(r.touched[gitdir.PackedRefs]) > 0 {
		for _, packed := range []map[string]string{r.base.Packed(), r.sandbox.Packed()} {
			for name := range packed {
				names[name] = names[name] || r.base.Packed()[name] != r.sandbox.Packed()[name]
			}
		}
	}
	maps.DeleteFunc(names, func(name string, touched bool) bool {
		_, plain := gitdir.SplitCheckout(name)
		return !touched || plain == "HEAD" || name == gitdir.Stash || r.base.Ref(name) == r.sandbox.Ref(name)
	})
	return slices.Sorted(maps.Keys(names))
}

// Compare works out the refs. It comes after each checkout's Sort.
func (r *Repo) Compare() {
	changed := r.changedRefs()
	for _, c := range r.Checkouts {
		r.compareHead(c)
	}
	for _, name := range changed {
		ref := Ref{Name: name, Old: r.host.Ref(name), New: r.sandbox.Ref(name)}
		if ref.Old != ref.New && r.isSound(ref) && r.place(&ref, changed) {
			r.add(ref)
		}
	}
	if len(r.touched[gitdir.Note])+len(r.touched[gitdir.Ref])+len(r.touched[gitdir.PackedRefs]) > 0 {
		r.stash = r.compareStashes()
	}
	if s := r.stash; len(s.added)+len(s.dropped) > 0 {
		r.Refs = append(r.Refs,
			Ref{Name: gitdir.Stash, Old: r.host.Ref(gitdir.Stash), New: topOf(s.merged), Dropped: len(s.dropped)})
	}
	r.listCommits()
}

// add passes over a ref that was saved before.
func (r *Repo) add(ref Ref) {
	if ref.SavedAs == "" || r.Purpose == Pull || r.host.Ref(ref.SavedAs) != ref.New {
		r.Refs = append(r.Refs, ref)
	}
}

func (r *Repo) compareHead(c *Checkout) {
	name := c.prefix + "HEAD"
	ref := Ref{Name: name, Old: r.host.Ref(name), New: r.sandbox.Ref(name)}
	isDetached := c.sandbox.Ref == name
	switch {
	case ref.Old == ref.New, ref.New == r.base.Ref(name) && c.course != follow, !r.isSound(ref):
	case c.course == follow:
		r.add(ref)
	case c.course == along && isDetached && c.host.Ref == name:
		if ref.checkout, ref.Diverged = c, c.host.ID != c.base.ID; !ref.Diverged ||
			!r.store.Reaches(c.host.ID, c.sandbox.ID) {
			r.add(ref)
		}
	case c.course == apart && isDetached && len(r.store.Beyond(c.sandbox.ID, r.knownTips()...)) > 0:
		ref.SavedAs, ref.inUse = r.savedAs(name), true
		r.add(ref)
	}
}

func (r *Repo) isSound(ref Ref) bool {
	_, plain := gitdir.SplitCheckout(ref.Name)
	isBranch := plain == "HEAD" || strings.HasPrefix(plain, "refs/heads/")
	kind, _ := r.store.Kind(gitfmt.ID(ref.New))
	target, symbolic := strings.CutPrefix(ref.New, gitfmt.Symbolic)
	switch {
	case ref.New == "" && plain != "HEAD":
		return gitfmt.ValidRefName(plain)
	case !r.store.Format.ValidRefValue(ref.New), plain != "HEAD" && !gitfmt.ValidRefName(plain),
		symbolic && plain == "HEAD" && !strings.HasPrefix(target, "refs/heads/"),
		symbolic && plain != "HEAD" && r.sandbox.Ref(target) == "":
		r.leave(ref.Name, "it is not a valid ref")
	case strings.HasPrefix(plain, "refs/replace/"):
		r.leave(ref.Name, "it would change what git shows for another object")
	case !symbolic && (kind == "" || isBranch && kind != "commit"):
		r.leave(ref.Name, "it names an object that isn't there")
	default:
		return true
	}
	return false
}

// place decides where a ref's new value goes, and reports whether it goes anywhere.
func (r *Repo) place(ref *Ref, changed []string) bool {
	old, now := gitfmt.ID(ref.Old), gitfmt.ID(ref.New)
	base := r.base.Ref(ref.Name)
	moved := ref.Old != "" && (ref.Old != base || r.isUnknown(ref.Name))
	c, inUse := r.checkedOutAt(ref.Name)
	switch {
	case moved && r.Purpose == Mirror, moved && !r.store.Format.IsID(ref.New):
		r.leave(ref.Name, merge.Changed)
		return false
	case moved && r.store.Reaches(old, now):
		return false // the host is ahead
	case c != nil && c.course == along && c.sandbox.Ref == ref.Name && ref.New != "":
		ref.checkout, ref.Diverged = c, moved
	case inUse && (c == nil || c.course != follow) && r.Purpose != Mirror:
		if ref.inUse, ref.SavedAs = true, r.savedAs(ref.Name); !r.store.Format.IsID(ref.New) {
			r.leave(ref.Name, "you have it checked out")
			return false
		}
	case moved && r.store.Reaches(now, old) && !r.store.Reaches(gitfmt.ID(base), old) &&
		!strings.HasPrefix(ref.Name, "refs/tags/"):
	case moved && ref.isFetched():
		return false
	case moved, ref.Old == "" && r.clashes(ref.Name, changed):
		ref.Diverged, ref.SavedAs = true, r.savedAs(ref.Name)
	}
	return true
}

// clashes reports whether a new ref a would meet the host's a/b, or the other way round.
func (r *Repo) clashes(name string, changed []string) bool {
	others := r.host.Refs(name)
	for dir := path.Dir(name); strings.Count(dir, "/") > 1; dir = path.Dir(dir) {
		others = append(others, dir)
	}
	return slices.ContainsFunc(others, func(other string) bool {
		goes := slices.Contains(changed, other) && r.sandbox.Ref(other) == "" && r.host.Ref(other) == r.base.Ref(other)
		return r.host.Ref(other) != "" && !goes
	})
}
