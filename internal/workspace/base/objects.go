package base

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// `git stash -u`, and a `git add` or a commit that was taken back, leave a secret among git's objects although no
// branch has it. Such an object is hidden while it is loose. One in a pack can't be, and Open names it.

// maxBlob is the largest object that is searched, and maxHashed the largest hidden file that is looked for among them.
const maxBlob, maxHashed = 64 << 20, 1 << 20

// looseObjects are those of one git folder.
type looseObjects map[gitfmt.ID]*item

func (s *survey) hideLooseSecrets() {
	byGitDir := map[string]looseObjects{}
	var hidden []item
	for i := range s.items {
		switch it := &s.items[i]; {
		case it.inGit && byGitDir[it.at.gitDir] == nil: // no object comes before its folder
			byGitDir[it.at.gitDir] = looseObjects{}
		case it.isObject && it.treatment == shareIt && !s.isShown(it.path):
			byGitDir[it.at.gitDir][gitfmt.ID(path.Base(path.Dir(it.path))+it.Name)] = it
		case it.treatment == hideIt && it.Kind == tree.File && it.origin == credential.Person && !it.tracked &&
			it.Size > 0 && it.Size <= maxHashed:
			hidden = append(hidden, *it)
		}
	}
	for dir, loose := range byGitDir {
		r, closeIt, err := openRepository(gitconfig.Repository{Common: s.hostPath(dir)}, s.hostPath(dir))
		if err != nil {
			continue
		}
		named := r.stashedNames()
		for id, name := range named {
			if !credential.IsSecretByName(name, originOf(name)) || s.isShown(name) {
				continue
			} else if place, _ := r.Locate(id); place.Pack != "" {
				s.inPacks++
			}
		}
		for i := 0; i < len(hidden) && len(loose) > 0; i++ {
			if content, err := s.host.ReadFile(hidden[i].path, maxHashed); err == nil {
				named[r.Dir.Format.BlobID(content)] = ".env" // whatever hid it, it is a secret
			}
		}
		for _, id := range r.withoutHistory(r.secretsAmong(loose, named), loose) {
			loose[id].treatment = hideIt
		}
		closeIt()
	}
}

// logged returns the commits that a ref has pointed to, newest first.
func (r repository) logged(ref string) (commits []gitfmt.ID) {
	for _, line := range slices.Backward(r.Lines("logs/" + ref)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			commits = append(commits, gitfmt.ID(fields[1]))
		}
	}
	return commits
}

// stashedNames returns the paths of the untracked files in stashes, which are in the third parent.
func (r repository) stashedNames() map[gitfmt.ID]string {
	names := map[gitfmt.ID]string{}
	for _, id := range r.logged(gitdir.Stash) {
		if stash, _ := r.Commit(id); len(stash.Parents) > 2 {
			files, _ := r.CompareCommits("", stash.Parents[2]) // what can't be read here can't be inside either
			for _, file := range files {
				if !credential.IsSecretByName(names[file.New.ID], credential.Person) {
					names[file.New.ID] = file.Path
				}
			}
		}
	}
	return names
}

// originOf an object with no name makes it take a known format to be a secret.
func originOf(name string) credential.Origin {
	if name == "" || slices.ContainsFunc(strings.Split(name, "/"), credential.CacheName) {
		return credential.Tool
	}
	return credential.Person
}

// secretsAmong reads each object once.
func (r repository) secretsAmong(loose looseObjects, named map[gitfmt.ID]string) (secrets []gitfmt.ID) {
	for id, it := range loose {
		name, origin := named[id], originOf(named[id])
		if it.Marks&markInHistory != 0 {
			continue
		}
		if it.Marks&markSearched == 0 || it.Marks&markSecret == 0 && credential.IsSecretByName(name, origin) {
			content, _ := r.Blob(id, maxBlob) // a tree or a commit has none
			if it.Marks |= markSearched; len(content) > 0 && credential.Content(name, origin, content) != "" {
				it.Marks |= markSecret
			}
		}
		if it.Marks&markSecret != 0 {
			secrets = append(secrets, id)
		}
	}
	return secrets
}

// tips returns what the refs and the work trees point to, but for the stashes.
func (r repository) tips() (tips []gitfmt.ID) {
	for _, prefix := range r.Checkouts() {
		tips = append(tips, r.Head(prefix).ID)
	}
	for _, ref := range r.Refs("refs") {
		if ref != gitdir.Stash {
			tips = append(tips, r.Peel(gitfmt.ID(r.Ref(ref))))
		}
	}
	slices.Sort(tips)
	return slices.DeleteFunc(slices.Compact(tips), func(id gitfmt.ID) bool { return !r.Dir.Format.IsID(string(id)) })
}

// withoutHistory leaves out the objects that git needs: those in an index, or in the history of a ref. Packing takes a
// commit's objects along, so only a loose commit can have brought in an object that is in no pack.
func (r repository) withoutHistory(secrets []gitfmt.ID, loose looseObjects) []gitfmt.ID {
	if len(secrets) == 0 || r.Files.Is("reftable", tree.Dir) {
		return nil
	}
	left := map[gitfmt.ID]bool{}
	for _, id := range secrets {
		if place, _ := r.Locate(id); place.Pack == "" {
			left[id] = true
		}
	}
	for _, prefix := range r.Checkouts() {
		entries, _ := r.Index(prefix)
		for _, e := range entries {
			delete(left, e.ID)
		}
	}
	for id := range loose {
		if len(left) == 0 {
			break
		} else if kind, _ := r.Kind(id); kind != "commit" {
			continue
		}
		for _, file := range r.changesIn(id) {
			if left[file.New.ID] && len(r.Beyond(id, r.tips()...)) == 0 {
				delete(left, file.New.ID)
				loose[file.New.ID].Marks |= markInHistory
			}
		}
	}
	return slices.Collect(maps.Keys(left))
}

// changesIn compares a commit with its first parent, or with nothing if that is missing, as in a shallow clone.
func (r repository) changesIn(id gitfmt.ID) []gitfmt.FileChange {
	var parent gitfmt.ID
	if commit, _ := r.Commit(id); len(commit.Parents) > 0 && r.Has(commit.Parents[0]) {
		parent = commit.Parents[0]
	}
	changes, _ := r.CompareCommits(parent, id) // what can't be read here can't be inside either
	return changes
}
