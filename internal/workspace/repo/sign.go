package repo

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/signer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// maxSigned is how many commits one apply signs in a repository.
const maxSigned = 5000

// Signing is the commits of a landing that the user's git would have signed.
type Signing struct {
	*Landing
	signer *signer.Signer
	// email is the user's, as a commit has it.
	email  string
	wanted map[gitfmt.ID]bool
	// Made has the commits that Sign has made.
	Made Signed
}

// Signing returns nil if there is nothing to sign. The notes say what will be signed, and what won't.
func (l *Landing) Signing() (_ *Signing, notes []string) {
	if l.Purpose != Apply || len(l.Refs) == 0 && !l.HasTables() {
		return nil, nil
	}
	settings, roots := l.hostSettings(), []string{}
	for _, root := range l.Roots {
		roots = append(roots, root.Path)
	}
	s := &Signing{Landing: l, signer: signer.For(l.User, settings, roots[0], roots), Made: Signed{}}
	if s.signer == nil {
		return nil, nil
	} else if l.HasTables() {
		return nil, []string{"the commits in " + l.Path + " stay unsigned, as its refs are in the reftable format"}
	}
	_, s.email = l.User.Identity(settings, "committer")
	if pushed := s.choose(); pushed > 0 {
		notes = append(notes,
			"leaving "+termtext.Count(pushed, "commit")+" of yours unsigned, which a remote has already")
	}
	if len(s.wanted) == 0 {
		return nil, notes
	} else if l.isSubmodule() {
		return nil, append(notes, "the commits in "+l.Path+" stay unsigned, as the repository around it names them")
	}
	return s, append(notes,
		fmt.Sprintf("%s will be signed with your %s key", termtext.Count(len(s.wanted), "commit"), s.signer.Format))
}

// hostSettings has nothing of the sandbox's. For a new repository they are the user's alone.
func (r *Repo) hostSettings() gitconfig.Config {
	dir := path.Join(r.root.Path, r.host.Path)
	if r.IsNew() {
		return r.User.Load(gitconfig.Repository{Own: dir})
	}
	found := gitconfig.Repository{Common: dir, Own: dir}
	if len(r.Checkouts) > 0 {
		found.Own = path.Join(dir, r.Checkouts[0].prefix)
	}
	return r.User.Load(found)
}

// isSubmodule reports whether a repository around this one may name its commits.
func (r *Repo) isSubmodule() bool {
	if len(r.Checkouts) > 0 && r.Checkouts[0].Dir == "." {
		return false
	} else if strings.Contains("/"+r.host.Path, "/modules/") && path.Base(r.host.Path) != ".git" {
		return true
	}
	workTree := path.Dir(r.host.Path)
	for dir := workTree; dir != "."; {
		dir = path.Dir(dir)
		around := gitdir.Dir{Files: r.root.Sandbox, Path: tree.Join(dir, ".git"), Format: r.store.Format}
		entries, _ := around.Index("")
		if slices.ContainsFunc(entries, func(e gitfmt.IndexEntry) bool { return tree.Join(dir, e.Path) == workTree }) {
			return true
		}
	}
	return false
}

// choose finds the commits that the branches gain. New ids for those that the host or a remote has would part the
// branch from there. It returns how many unsigned ones of the user's only a remote has.
func (s *Signing) choose() (pushed int) {
	var tips, fetched []gitfmt.ID
	for _, ref := range s.Refs {
		if name := ref.Name; strings.HasPrefix(name, "refs/heads/") || path.Base(name) == "HEAD" && !ref.isFetched() {
			if ref.SavedAs != "" && ref.Combined == "" {
				name = ref.SavedAs
			}
			tips = append(tips, gitfmt.ID(s.values[name]))
		}
	}
	known := append(s.knownTips(), slices.Collect(maps.Values(s.Signed))...)
	for _, name := range slices.Concat(s.host.Refs("refs/heads"), s.host.Refs("refs/remotes"),
		s.host.Refs("refs/tags")) {
		known = append(known, s.store.Peel(gitfmt.ID(s.host.Ref(name))))
	}
	for _, name := range s.sandbox.Refs("refs/remotes") {
		fetched = append(fetched, gitfmt.ID(s.sandbox.Ref(name)))
	}
	s.wanted = map[gitfmt.ID]bool{}
	for _, commit := range slices.Concat(s.store.ShareOut(tips, slices.Concat(known, fetched))...) {
		s.wanted[commit.ID] = true
	}
	// What was fetched by address has no ref. The agent's own commits may have been, from a folder of its own.
	for _, commit := range slices.Concat(s.store.ShareOut(s.lastFetched(), known)...) {
		if !s.isUsers(commit) {
			delete(s.wanted, commit.ID)
		}
	}
	for _, commit := range slices.Concat(s.store.ShareOut(tips, known)...) {
		if !s.wanted[commit.ID] && !commit.Signed && s.isUsers(commit) {
			pushed++
		}
	}
	return pushed
}

func (s *Signing) lastFetched() (ids []gitfmt.ID) {
	for _, prefix := range s.sandbox.Checkouts() {
		for _, line := range s.sandbox.Lines(prefix + "FETCH_HEAD") {
			id, _, _ := strings.Cut(line, "\t")
			ids = append(ids, gitfmt.ID(id))
		}
	}
	return ids
}

func (s *Signing) isUsers(commit gitfmt.Commit) bool {
	return strings.Contains(commit.Committer, "<"+s.email+">")
}

// Sign runs the signer, and points the landing's refs at the signed commits.
func (s *Signing) Sign() error {
	if len(s.wanted) > maxSigned {
		return fmt.Errorf("there are %d commits, and the limit is %d", len(s.wanted), maxSigned)
	}
	for id := range s.wanted {
		if _, err := s.sign(id); err != nil {
			return err
		}
	}
	for name, value := range s.values {
		if name != gitdir.Stash {
			s.values[name] = string(s.Renamed(gitfmt.ID(value)))
		}
	}
	return nil
}

// Renamed returns what lands for a commit or a tag, once Sign has run.
func (s *Signing) Renamed(id gitfmt.ID) gitfmt.ID {
	return s.store.Retag(id, func(commit gitfmt.ID) gitfmt.ID {
		if made, ok := s.Made[commit]; ok {
			return made
		}
		return commit
	})
}

func (s *Signing) sign(id gitfmt.ID) (gitfmt.ID, error) {
	if made, ok := s.Made[id]; ok {
		return made, nil
	} else if !s.wanted[id] {
		return id, nil
	}
	commit, err := s.store.Commit(id)
	commit.Parents = slices.Clone(commit.Parents)
	for i := 0; err == nil && i < len(commit.Parents); i++ {
		commit.Parents[i], err = s.sign(commit.Parents[i])
	}
	if err != nil {
		return "", err
	}
	// Only the fields that Commit has are signed, so no header that a review didn't show gets the user's name.
	signature, err := s.signer.Sign(commit.Object().Content)
	if err != nil {
		return "", err
	}
	s.Made[id] = s.store.Add(s.store.Format.WithSignature(commit.Object(), signature))
	return s.Made[id], nil
}
