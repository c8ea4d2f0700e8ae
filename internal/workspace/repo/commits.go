package repo

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/patch"
)

// maxKnown bounds the host's refs that a walk starts from. Past it, a list of commits is only longer than need be.
const maxKnown = 500

// Commit is what a review shows of one.
type Commit struct {
	ID      gitfmt.ID `json:"id"`
	Subject string    `json:"subject"`
	// Body, the rest of its message, and Files are there once Expand has filled them in.
	Body  string `json:"body,omitempty"`
	Files []File `json:"files,omitempty"`
}

// File is what a commit, or the index, does to one file.
type File struct {
	Path   string `json:"path"`
	Status string `json:"status"`
	// From is its path before a rename.
	From    string `json:"renamed_from,omitempty"`
	OldMode string `json:"old_mode,omitempty"`
	NewMode string `json:"new_mode,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	Patch   string `json:"patch,omitempty"`
}

// knownTips are the commits that the host has under a name: its branches, and what it has fetched.
func (r *Repo) knownTips() []gitfmt.ID {
	tips := []gitfmt.ID{r.host.Head("").ID, r.base.Head("").ID}
	for _, c := range r.Checkouts {
		tips = append(tips, c.host.ID, c.base.ID)
	}
	names := slices.Concat(r.host.Refs("refs/heads"), r.host.Refs("refs/remotes"))
	for _, name := range names[:min(len(names), maxKnown)] {
		tips = append(tips, gitfmt.ID(r.host.Ref(name)))
	}
	return tips
}

func (r *Repo) listCommits() {
	if len(r.Refs) == 0 {
		return
	}
	known, beforeFetch := r.knownTips(), r.knownTips()
	var surviving, fetchedTips []gitfmt.ID
	var fetched []*Ref
	for _, name := range r.sandbox.Refs("refs/heads") {
		surviving = append(surviving, gitfmt.ID(r.sandbox.Ref(name)))
	}
	for i := range r.Refs {
		ref := &r.Refs[i]
		old, now := gitfmt.ID(ref.Old), r.store.Peel(gitfmt.ID(ref.New))
		had := []gitfmt.ID{old, gitfmt.ID(r.base.Ref(ref.Name))}
		switch {
		case ref.New == "":
		// What a clone or a fetch brought under several names is listed under the first.
		case ref.isFetched(), strings.HasPrefix(ref.Name, "refs/tags/"):
			fetched, fetchedTips, beforeFetch = append(fetched, ref), append(fetchedTips, now), append(beforeFetch, old)
		case ref.Name == gitdir.Stash:
			var tips []gitfmt.ID
			for _, s := range slices.Backward(r.stash.added) {
				tips = append(tips, s.id)
			}
			ref.Commits = listed(slices.Concat(r.store.ShareOut(tips, append(had, known...))...))
		case ref.Old != "" && strings.HasPrefix(ref.Name, "refs/heads/"):
			ref.Commits = listed(r.store.Beyond(now, had...)) // all that a branch of yours gains, wherever else you have it
		default:
			ref.Commits = listed(r.store.Beyond(now, append(had, known...)...))
		}
		switch isBranch := strings.HasPrefix(ref.Name, "refs/heads/") || path.Base(ref.Name) == "HEAD"; {
		case !isBranch || ref.Diverged || ref.SavedAs != "" || !r.store.Format.IsID(ref.Old):
		case ref.New == "":
			ref.Dropped = len(r.store.Beyond(old, surviving[:min(len(surviving), maxKnown)]...))
		case r.store.Format.IsID(ref.New):
			ref.Dropped = len(r.store.Beyond(old, now))
		}
	}
	for i, share := range r.store.ShareOut(fetchedTips, beforeFetch) {
		fetched[i].Commits = listed(share)
	}
}

func listed(commits []gitfmt.Commit) (list []Commit) {
	for _, commit := range commits {
		list = append(list, Commit{ID: commit.ID, Subject: commit.Subject()})
	}
	return list
}

// changedBy returns the files that a commit has in a form that none of its parents has.
func (r *Repo) changedBy(id gitfmt.ID) ([]gitfmt.FileChange, error) {
	commit, err := r.store.Commit(id)
	if err != nil {
		return nil, err
	}
	files, err := r.sinceParent(commit)
	for _, parent := range commit.Parents[min(1, len(commit.Parents)):] {
		top, _ := r.store.TreeOf(parent) // one that can't be read excuses nothing
		files = slices.DeleteFunc(files, func(file gitfmt.FileChange) bool {
			there, err := r.store.Find(top, file.Path)
			return top != "" && err == nil && there == file.New
		})
	}
	return files, err
}

// sinceParent compares a commit with its first parent. In a shallow clone the oldest has none to be had.
func (r *Repo) sinceParent(commit gitfmt.Commit) ([]gitfmt.FileChange, error) {
	var parent gitfmt.ID
	if len(commit.Parents) > 0 && r.store.Has(commit.Parents[0]) {
		parent = commit.Parents[0]
	}
	return r.store.CompareCommits(parent, commit.ID)
}

// Touched visits each file that the new commits and the index change, by its path in git. It passes over what was
// only fetched. Of a new repository it visits what each ref holds in the end. It fails if anything can't be read.
func (r *Repo) Touched(refs []Ref, visit func(gitfmt.FileChange)) (failed error) {
	seen := map[gitfmt.ID]bool{}
	each := func(files []gitfmt.FileChange, err error) {
		failed = errors.Join(failed, err)
		for _, file := range files {
			visit(file)
		}
	}
	for _, ref := range refs {
		tip := r.store.Peel(gitfmt.ID(ref.New))
		if ref.isFetched() || !r.store.Format.IsID(ref.New) || r.IsNew() && strings.HasPrefix(ref.Name, "refs/tags/") {
			continue
		} else if _, err := r.store.Commit(tip); err != nil {
			each(nil, err)
		} else if r.IsNew() {
			each(r.store.CompareCommits("", tip))
			continue
		} else if ref.checkout != nil && !ref.Diverged { // it may have gone back, or to commits that the host has elsewhere
			each(r.store.CompareCommits(ref.checkout.base.ID, tip))
		}
		for _, commit := range ref.Commits {
			if !seen[commit.ID] {
				seen[commit.ID] = true
				each(r.changedBy(commit.ID))
			}
		}
	}
	if r.HasTables() {
		each(nil, errors.New("its refs are in the reftable format"))
	}
	return failed
}

// DroppedFiles are those of the user's stashes that the sandbox dropped, having perhaps put them in its files.
func (r *Repo) DroppedFiles() (files []gitfmt.FileChange) {
	for _, s := range r.stash.dropped {
		for _, commit := range r.store.Beyond(s.id, r.knownTips()...) {
			changed, _ := r.sinceParent(commit) // what can't be read can't have been popped
			files = append(files, changed...)
		}
	}
	return files
}

// Expand adds a commit's body, and what it changes from its first parent.
func (r *Repo) Expand(c Commit) (Commit, error) {
	commit, err := r.store.Commit(c.ID)
	if err != nil {
		return c, err
	}
	c.Body = strings.TrimSpace(strings.TrimPrefix(commit.Message, c.Subject))
	files, err := r.sinceParent(commit)
	if err == nil {
		c.Files, err = r.Describe(files)
	}
	return c, err
}

// Describe finds the renames among some changes, and makes each one's patch.
func (r *Repo) Describe(files []gitfmt.FileChange) (described []File, _ error) {
	changes, err := r.renames.Join(r.changesOf(files))
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		before, err := r.sideOf(c.From, c.Path, c.Old)
		after, otherErr := r.sideOf("", c.Path, c.New)
		if err := errors.Join(err, otherErr); err != nil {
			return nil, err
		}
		made := patch.Make(before, after, r.store.Format, false)
		file := File{
			Path: c.Path, From: c.From, Status: "modified", Added: made.Added, Removed: made.Removed,
			Binary: made.Binary, Patch: made.Text,
		}
		switch {
		case c.From != "":
			file.Status = "renamed"
		case !c.Old.Exists():
			file.Status = "added"
		case !c.New.Exists():
			file.Status = "deleted"
		}
		if before.Mode != after.Mode {
			file.OldMode, file.NewMode = modeText(before.Mode), modeText(after.Mode)
		}
		described = append(described, file)
	}
	return described, nil
}

func modeText(mode uint32) string {
	if mode == 0 {
		return ""
	}
	return fmt.Sprintf("%o", mode)
}

func (r *Repo) sideOf(from, name string, v merge.Version) (side patch.Side, err error) {
	file := fileOf(v)
	if side = (patch.Side{Path: name, Mode: file.Mode}); from != "" {
		side.Path = from
	}
	if file.Mode == gitfmt.ModeSubmodule {
		side.Content = []byte("Subproject commit " + file.ID + "\n")
	} else if file.Mode != 0 {
		side.Content, err = v.Content.Read()
	}
	if side.Omitted = errors.Is(err, merge.ErrTooLarge); side.Omitted {
		return side, nil
	}
	return side, err
}
