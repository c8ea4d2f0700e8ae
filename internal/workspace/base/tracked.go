package base

import (
	"bytes"
	"io"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// A file that git tracks is shown, since its history is. That doesn't hold for a secret that was typed into it since.

// maxCompared is the largest file that is compared with git's version.
const maxCompared = 64 << 20

// repository is a git folder on the host, opened.
type repository struct {
	*gitdir.Dir
	*gitfmt.Store
}

func openRepository(repo gitconfig.Repository, dir string) (r repository, closeIt func(), _ error) {
	files, err := layer.Open(dir)
	if err != nil {
		return r, nil, err
	}
	r.Dir = &gitdir.Dir{Files: files, Path: ".", Format: gitdir.FormatOf(repo)}
	r.Store = &gitfmt.Store{Format: r.Dir.Format, Sources: []*gitfmt.Source{r.Objects()}}
	return r, func() { r.Close(); files.Close() }, nil
}

// entriesOf returns the files whose content a repository holds. An index that can't be read holds none.
func entriesOf(repo gitconfig.Repository) map[string]gitfmt.IndexEntry {
	r, closeIt, err := openRepository(repo, repo.Own)
	if err != nil {
		return nil
	}
	defer closeIt()
	entries, _ := r.Index("")
	byPath := make(map[string]gitfmt.IndexEntry, len(entries))
	for _, e := range entries {
		if !e.Intended() {
			byPath[e.Path] = e
		}
	}
	return byPath
}

func (it item) indexEntry() (gitfmt.IndexEntry, bool) {
	entry, tracked := it.at.tracked[below(it.at.workTree, it.path)]
	return entry, tracked
}

// revertAddedSecrets finds such files. A sandbox gets them as git has them, so that they don't look deleted.
func (s *survey) revertAddedSecrets() {
	var doubted []*item
	for i := range s.items {
		it := &s.items[i]
		if !it.tracked || it.Kind != tree.File || it.treatment != copyIt {
			it.doubted = false
			continue
		}
		// The index's stamps are no proof where a filter decrypts the file, or the agent could write the index.
		// Such a file is judged each time, since a commit leaves its own stamp as it is.
		if credential.IsSecretByName(it.path, it.origin) {
			it.doubted, it.Marks = true, it.Marks&^markSearched
		}
		if it.doubted = it.doubted && !s.isShown(it.path); it.doubted {
			doubted = append(doubted, it)
		}
	}
	_ = tree.Parallel(doubted, func(it *item) error { // a file that can't be read counts as a secret
		if it.Changed || it.Marks&markSearched == 0 {
			if it.Marks = it.Marks&^markSecret | markSearched; s.addsSecret(*it) {
				it.Marks |= markSecret
			}
		}
		if it.Marks&markSecret != 0 {
			it.treatment = revertIt
		}
		return nil
	})
}

// committed returns a tracked file as the index has it.
func (s *survey) committed(it item) ([]byte, error) {
	repo := s.workTrees[it.at.workTree]
	r, closeIt, err := openRepository(repo, repo.Common)
	if err != nil {
		return nil, err
	}
	defer closeIt()
	entry, _ := it.indexEntry()
	return r.Blob(entry.ID, maxCompared)
}

// addsSecret reports whether a tracked file has a secret in the lines that git's version lacks.
func (s *survey) addsSecret(it item) bool {
	origin := max(it.origin, credential.Team)
	kind, _ := credential.File(it.path, origin, func() (io.ReadCloser, error) { return s.host.OpenFile(it.path) })
	if kind == "" {
		return false // one that can't be read can't be copied either
	}
	content, err := s.host.ReadFile(it.path, maxCompared)
	entry, _ := it.indexEntry()
	if err != nil || gitfmt.Format(len(entry.ID)/2).BlobID(content) == entry.ID {
		return err != nil
	}
	committed, _ := s.committed(it) // if it can't be read, all is new
	if bytes.HasPrefix(committed, []byte("version https://git-lfs.")) {
		return false // its content lies in the git folder
	}
	added := addedLines(committed, content)
	return len(added) > 0 && credential.Content(it.path, origin, added) != ""
}

// addedLines returns the lines of now that old lacks, with those that say what kind of key follows.
func addedLines(old, now []byte) (added []byte) {
	known := map[string]bool{"": true}
	for line := range bytes.Lines(old) {
		known[string(bytes.TrimSpace(line))] = true
	}
	var header []byte
	for line := range bytes.Lines(now) {
		if !known[string(bytes.TrimSpace(line))] {
			added, header = append(append(added, header...), line...), nil
		} else if header = nil; bytes.Contains(line, []byte("-----BEGIN")) {
			header = line
		}
	}
	return added
}
