package repo

import (
	"errors"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
)

// How commits reach a branch that the host has moved too.
const (
	Rebased  = "rebased"
	Merged   = "merged"
	Squashed = "squashed"
	// Contained commits change nothing that the host's haven't.
	Contained = "contained"
)

// maxReplayed is how many commits are rebased one by one.
const maxReplayed = 500

// combine returns a commit that has the work of both sides, and how it was made. With open conflicts it returns none.
func (c *Checkout) combine(choices merge.Choices, found *[]merge.Conflict) (tip gitfmt.ID, how string, err error) {
	store, base, host, sandbox := c.repo.store, c.base.ID, c.host.ID, c.sandbox.ID
	switch {
	case store.Reaches(host, sandbox):
		return host, "", nil
	case store.Reaches(sandbox, host) && !store.Reaches(base, host): // but not if the host has dropped commits
		return sandbox, "", nil
	}
	own := store.Beyond(sandbox, base, host)
	if len(own) == 0 {
		return host, "", nil // the sandbox only went back, which its files show
	}
	top, err := c.mergeCommits(base, host, sandbox, choices, found)
	if err != nil || len(*found) > 0 {
		return "", "", err
	}
	// A merge would bring back whatever the host has amended or rebased away.
	mayMerge := base == "" || store.Reaches(host, base)
	if !mayMerge || !c.isBuiltOn(own) {
		if tip, err := c.replay(own, top, choices); tip == host {
			return tip, Contained, err
		} else if tip != "" || err != nil {
			return tip, Rebased, err
		}
	}
	made := gitfmt.Commit{
		Tree: top, Parents: []gitfmt.ID{host, sandbox}, Time: own[0].Time, Author: own[0].Committer,
		Committer: own[0].Committer,
	}
	made.Message, how = "Merge the work of sandbox "+c.repo.Sandbox+"\n", Merged
	if !mayMerge {
		made.Parents, made.Message, how = made.Parents[:1], "Apply the work of sandbox "+c.repo.Sandbox+"\n", Squashed
		for _, commit := range slices.Backward(own) {
			made.Message += "\n" + strings.TrimSpace(commit.Message) + "\n"
		}
	}
	return store.AddCommit(made), how, nil
}

// isBuiltOn reports whether another ref has some of the commits, so that new names for them would part the two.
func (c *Checkout) isBuiltOn(own []gitfmt.Commit) bool {
	r := c.repo
	if c.Dir != "." && strings.Contains("/"+r.host.Path, "/modules/") {
		return true // the commits of the project around a submodule name them
	}
	others := []gitfmt.ID{c.base.ID, c.host.ID, gitfmt.ID(r.host.Ref(c.sandbox.Ref))}
	for _, name := range r.changedRefs() {
		if name != c.sandbox.Ref && strings.Count(name, "/") > 1 && !strings.HasPrefix(name, "worktrees/") {
			others = append(others, r.store.Peel(gitfmt.ID(r.sandbox.Ref(name))))
		}
	}
	return len(r.store.Beyond(c.sandbox.ID, others...)) < len(own)
}

// replay makes each commit again on the host's, as a rebase would. It returns "" unless that ends in the wanted tree.
func (c *Checkout) replay(own []gitfmt.Commit, want gitfmt.ID, choices merge.Choices) (gitfmt.ID, error) {
	store, tip, parent := c.repo.store, c.host.ID, c.base.ID
	for _, commit := range slices.Backward(own) {
		if len(own) > maxReplayed || !slices.Equal(commit.Parents, []gitfmt.ID{parent}) {
			return "", nil
		}
		var found []merge.Conflict
		top, err := c.mergeCommits(parent, tip, commit.ID, choices, &found)
		if err != nil || len(found) > 0 {
			return "", err
		}
		before, _ := store.TreeOf(parent)
		// A commit whose changes the host has already is dropped. One that was made empty stays.
		if onHost, _ := store.TreeOf(tip); top != onHost || commit.Tree == before {
			made := commit
			made.Tree, made.Parents = top, []gitfmt.ID{tip}
			tip = store.AddCommit(made)
		}
		parent = commit.ID
	}
	if top, _ := store.TreeOf(tip); top != want {
		return "", nil
	}
	return tip, nil
}

// mergeCommits returns the tree of host with the changes from base to sandbox.
func (c *Checkout) mergeCommits(base, host, sandbox gitfmt.ID, choices merge.Choices,
	found *[]merge.Conflict) (gitfmt.ID, error) {
	r, store := c.repo, c.repo.store
	baseTree, err := store.TreeOf(base)
	hostTree, otherErr := store.TreeOf(host)
	files, thirdErr := store.CompareCommits(base, sandbox)
	if err := errors.Join(err, otherErr, thirdErr); err != nil {
		return "", err
	}
	isFolder := func(top gitfmt.ID) func(string) bool {
		return func(dir string) bool { file, _ := store.Find(top, dir); return file.Mode == gitfmt.ModeTree }
	}
	writes, err := c.mergeAll(&merge.Merger{
		At: func(name string) (merge.Version, error) {
			file, err := store.Find(hostTree, name)
			return r.versionOf(file), err
		},
		HadFolder: isFolder(baseTree), HasFolder: isFolder(hostTree), Choices: choices,
		HostChanges: func() ([]merge.Change, error) {
			files, err := store.Compare(baseTree, hostTree)
			return r.changesOf(files), err
		},
	}, r.changesOf(files), found)
	if err != nil || len(*found) > 0 {
		return "", err
	}
	edits := map[string]gitfmt.File{}
	for _, w := range writes {
		edits[w.Path] = fileOf(w.New)
	}
	top, clash, err := store.Edit(hostTree, edits)
	if errors.Is(err, gitfmt.ErrClash) {
		*found, err = append(*found, c.clash(clash)), nil
	}
	return top, err
}
