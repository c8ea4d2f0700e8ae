package base

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// maxCommits is how much of a repository's history Open searches.
const maxCommits = 2000

// Opened are the secrets in a folder that a sandbox gets all the same.
type Opened struct {
	// Files are those that git tracks, or that show names. Past are in stashes or earlier commits.
	Files []string
	Past  []PastFile
	// Notes say what wasn't searched.
	Notes []string
}

// PastFile is a file as a commit has it.
type PastFile struct {
	Path   string
	Commit gitfmt.ID
}

// Open finds them, with no help from the store.
func Open(root Root, show []string) (open Opened, _ error) {
	host, err := tree.Open(root.Path)
	if err != nil {
		return open, err
	}
	defer host.Close()
	scan, err := root.Scanner().Scan(host, nil)
	if err != nil {
		return open, err
	}
	s := newSurvey(root, host, scan.Index, show)
	_ = tree.Parallel(s.items, func(it item) error { // one that can't be read is of no use to the agent either
		if it.Kind != tree.File || it.inGit || it.treatment != copyIt && !it.tracked || it.treatment == revertIt ||
			s.isPublished(it) {
			return nil
		}
		origin := it.origin
		if it.tracked {
			origin = max(origin, credential.Team)
		}
		kind, _ := credential.File(it.path, origin, func() (io.ReadCloser, error) { return host.OpenFile(it.path) })
		if kind != "" {
			it.Marks = markSecret
		}
		return nil
	})
	withheld := map[string]bool{}
	for _, it := range s.items {
		if it.isObject {
			withheld[s.hostPath(it.path)] = it.treatment == hideIt
		} else if it.Marks == markSecret {
			open.Files = append(open.Files, it.path)
		}
	}
	for dir := range s.workTrees {
		if err := s.searchHistory(dir, withheld, &open); err != nil {
			return open, err
		}
	}
	slices.SortFunc(open.Past, func(a, b PastFile) int { return strings.Compare(a.Path, b.Path) })
	return open, nil
}

// searchHistory adds each path that has held a secret and isn't named yet. withheld are objects, by their host paths.
func (s *survey) searchHistory(workTree string, withheld map[string]bool, open *Opened) error {
	repo := s.workTrees[workTree]
	if s.hide.Match(tree.Join(workTree, ".git"), true) {
		return nil
	}
	r, closeIt, err := openRepository(repo, repo.Common)
	if err != nil {
		return err
	}
	defer closeIt()
	queue, named := slices.Concat(r.logged(gitdir.Stash), r.tips(), r.logged("HEAD")), tree.SetOf(open.Files)
	seen := map[gitfmt.ID]bool{}
	for commits := 0; len(queue) > 0; queue = queue[1:] {
		commit, err := r.Commit(queue[0])
		if err != nil || seen[commit.ID] {
			continue
		}
		if commits++; commits > maxCommits {
			open.Notes = append(open.Notes, fmt.Sprintf("only %d commits of %s were searched for secrets", maxCommits,
				s.hostPath(workTree)))
			break
		}
		seen[commit.ID], queue = true, append(queue, commit.Parents...)
		// A store bounds all the trees that it ever reads, so each commit gets its own.
		r.Store = &gitfmt.Store{Format: r.Dir.Format, Sources: r.Sources}
		for _, file := range r.changesIn(commit.ID) {
			id, name := file.New.ID, tree.Join(workTree, file.Path)
			if id == "" || seen[id] || named[name] || withheld[repo.Common+"/objects/"+id.LoosePath()] {
				continue
			}
			content, _ := r.Blob(id, maxBlob) // a submodule has none
			if seen[id] = true; len(content) > 0 && credential.Content(name, credential.Team, content) != "" {
				named[name], open.Past = true, append(open.Past, PastFile{name, commit.ID})
			}
		}
	}
	return nil
}
