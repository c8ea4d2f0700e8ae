package repo

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
)

// Signed maps each commit that an apply has signed to the one that the host got in its place.
type Signed map[gitfmt.ID]gitfmt.ID

// maxDepth bounds the line of new commits that is searched for a signed one.
const maxDepth = 100_000

// translation shows the base's and the sandbox's history as if their commits had been signed all along: a signed one
// is the host's, and what was built on it is made again there. Every comparison then works in the host's ids.
type translation struct {
	*Repo
	to, from map[gitfmt.ID]gitfmt.ID
}

func (r *Repo) translateRefs() {
	if len(r.Signed) > 0 {
		r.translation = &translation{Repo: r, to: map[gitfmt.ID]gitfmt.ID{}, from: map[gitfmt.ID]gitfmt.ID{}}
		r.base.Translate, r.sandbox.Translate = r.translation.ref, r.translation.ref
	}
}

// ref leaves alone what a remote has, and the stashes, whose log names them too.
func (t *translation) ref(name, value string) string {
	if name == gitdir.Stash || strings.HasPrefix(name, "refs/remotes/") || !t.store.Format.IsID(value) {
		return value
	}
	id := gitfmt.ID(value)
	if _, known := t.to[id]; !known {
		t.to[id] = t.store.Retag(id, func(commit gitfmt.ID) gitfmt.ID { return t.commit(commit, 0) })
	}
	t.from[t.to[id]] = id
	return string(t.to[id])
}

func (t *translation) commit(id gitfmt.ID, depth int) gitfmt.ID {
	if to, known := t.to[id]; known {
		return to
	}
	to := id
	place, err := t.store.Locate(id)
	if err == nil && place.Source != t.store.Sources[0] && t.Signed[id] == "" && depth < maxDepth {
		commit, _ := t.store.Commit(id) // one that can't be read has no parents to follow
		parents := slices.Clone(commit.Parents)
		for i, parent := range parents {
			parents[i] = t.commit(parent, depth+1)
		}
		if !slices.Equal(parents, commit.Parents) {
			commit.Parents = parents
			to = t.store.Add(commit.Object())
		}
	}
	if t.store.Has(t.Signed[to]) { // git may have pruned it after an undo
		to = t.Signed[to]
	}
	t.to[id] = to
	return to
}

// untranslated returns a ref's value as the sandbox or the base has it.
func (r *Repo) untranslated(value string) string {
	if r.translation != nil && r.translation.from[gitfmt.ID(value)] != "" {
		return string(r.translation.from[gitfmt.ID(value)])
	}
	return value
}
