package staged

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

const denialsFile, denialsVersion = "denied.json", 1

// denials outlast the digest of a verdict: a change stays denied whatever is committed or changed beside it.
type denials struct {
	Version int `json:"version"`
	// By has who denied each change, by its key.
	By map[string]string `json:"by"`
}

func readDenials(box *sandbox.Sandbox) (denials, error) {
	d := denials{Version: denialsVersion, By: map[string]string{}}
	text, err := os.ReadFile(filepath.Join(box.Dir(), denialsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	} else if err == nil {
		err = json.Unmarshal(text, &d)
	}
	if err == nil && (d.Version != denialsVersion || d.By == nil) {
		err = fmt.Errorf("%s has format version %d; upgrade Sandpit", denialsFile, d.Version)
	}
	return d, err
}

func (d denials) write(box *sandbox.Sandbox) error {
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(box.Dir(), denialsFile), text, 0o600)
}

func fileKey(file *review.Change) string { return Key(fmt.Sprintf("%q %v", file.Path, file.New)) }

// historyKeys name commits by their subjects, as a pull rebases them.
func historyKeys(repo *review.Repo) (keys []string) {
	for _, ref := range repo.Refs {
		keys = append(keys, Key(fmt.Sprintf("%q %q %d", repo.Path, ref.Name, len(ref.Commits))))
		for _, commit := range ref.Commits {
			keys = append(keys, Key(fmt.Sprintf("%q %q %q", repo.Path, ref.Name, commit.Subject)))
		}
	}
	return append(keys, Key(repo.Path))
}

func (c *Changes) keys() (keys []string) {
	for _, file := range c.Files {
		keys = append(keys, fileKey(file))
	}
	for _, repo := range c.Repos {
		keys = append(keys, historyKeys(repo)...)
	}
	return keys
}

// DeniedBy names who denied a file as it is now, if anybody did.
func (c *Changes) DeniedBy(file *review.Change) string { return c.denials.By[fileKey(file)] }

// HistoryDenied reports whether all that changed in a repository was denied, or came of committing denied files.
func (c *Changes) HistoryDenied(repo *review.Repo) bool {
	undecided := func(key string) bool { return c.denials.By[key] == "" }
	if len(c.denials.By) == 0 {
		return false
	} else if !slices.ContainsFunc(historyKeys(repo), undecided) {
		return true
	}
	denied := map[string]bool{}
	for _, file := range c.Files {
		denied[file.Path] = c.DeniedBy(file) != ""
	}
	files, err := repo.Staged()
	for _, ref := range repo.Refs {
		commits, _ := repo.Commits(ref)
		for commit := range commits {
			files = append(files, commit.Files...)
		}
	}
	for _, file := range files {
		if !denied[filepath.Join(filepath.Dir(repo.Path), file.Path)] {
			return false
		}
	}
	return err == nil && len(files) > 0
}

// AllDenied reports whether nothing is left that a person hasn't denied.
func (c *Changes) AllDenied() bool {
	return len(c.denials.By) > 0 &&
		!slices.ContainsFunc(c.Files, func(file *review.Change) bool { return c.DeniedBy(file) == "" }) &&
		!slices.ContainsFunc(c.Repos, func(repo *review.Repo) bool { return !c.HistoryDenied(repo) })
}

// Deny records that a person refuses all the changes.
func (c *Changes) Deny(by, reason string) error {
	decision := sandbox.ReviewDecision{Digest: c.Digest, By: by, Reason: reason}
	if err := c.box.RecordDecision(c.held, decision); err != nil {
		return err
	}
	for _, key := range c.keys() {
		c.denials.By[key] = by
	}
	return c.denials.write(c.box)
}

// Approve records that a person accepts all the changes, those denied before too. It writes to no project.
func (c *Changes) Approve(by string) error {
	decision := sandbox.ReviewDecision{Digest: c.Digest, By: by, Approved: true}
	if err := c.box.RecordDecision(c.held, decision); err != nil {
		return err
	}
	clear(c.denials.By)
	return c.denials.write(c.box)
}
