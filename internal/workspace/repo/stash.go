package repo

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
)

const stashLog = "logs/" + gitdir.Stash

// stash is one line of the log in which git keeps them, oldest first.
type stash struct {
	id gitfmt.ID
	// rest is who made it, when, and its message.
	rest string
}

func stashesOf(side *gitdir.Dir) (list []stash) {
	for _, line := range side.Lines(stashLog) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3); len(fields) == 3 &&
			side.Format.IsID(fields[1]) {
			list = append(list, stash{gitfmt.ID(fields[1]), fields[2]})
		}
	}
	switch top := side.Ref(gitdir.Stash); {
	case !side.Format.IsID(top):
		return nil
	case !has(list, gitfmt.ID(top)):
		return append(list, stash{gitfmt.ID(top), "unknown <unknown> 1 +0000\tstash"})
	}
	return list
}

func has(list []stash, id gitfmt.ID) bool {
	return slices.ContainsFunc(list, func(s stash) bool { return s.id == id })
}

// stashChange is the host's stashes, without those that the sandbox dropped, and with its new ones on top.
type stashChange struct {
	sandbox, merged, added, dropped []stash
}

func (r *Repo) compareStashes() (change stashChange) {
	base, host, sandbox := stashesOf(r.base), stashesOf(r.host), stashesOf(r.sandbox)
	// Git moves the ref when a stash is pushed or popped. Any other loss of one is not passed on.
	if change.sandbox = sandbox; topOf(base) == topOf(sandbox) {
		return change
	}
	for _, s := range host {
		if has(base, s.id) && !has(sandbox, s.id) && !r.isUnknown(stashLog) {
			change.dropped = append(change.dropped, s)
		} else {
			change.merged = append(change.merged, s)
		}
	}
	for _, s := range sandbox {
		if kind, _ := r.store.Kind(s.id); kind == "commit" && !has(base, s.id) && !has(host, s.id) {
			change.added, change.merged = append(change.added, s), append(change.merged, s)
		}
	}
	return change
}

func topOf(list []stash) string {
	if len(list) == 0 {
		return ""
	}
	return string(list[len(list)-1].id)
}

func (r *Repo) logOf(list []stash) (log []byte) {
	before := r.store.Format.Null()
	for _, s := range list {
		log, before = append(log, string(before)+" "+string(s.id)+" "+s.rest+"\n"...), s.id
	}
	return log
}
