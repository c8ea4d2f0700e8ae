// Package transaction writes to the user's files so that a kill at any moment can be finished or taken back.
// Stage puts both versions of every file on disk; then Run takes the steps, forwards or backwards.
package transaction

import (
	"fmt"
	"path"
	"path/filepath"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const logFile, logVersion = "log.json", 2

// Role is what a step writes. The numbers are stored.
type Role int

const (
	File Role = 0
	// Folder is one in a git folder.
	Folder Role = 2
	Object Role = 3
	Ref    Role = 4
	Index  Role = 6
	// Note is a log of git's. If the host has written it meanwhile, it is left alone without a word.
	Note Role = 7
	// State is a file that belongs with a ref: the list of stashes, or part of a rebase.
	State Role = 8
)

// Step changes one path. For a ref the digests are its values, and for an index those of what it stages.
type Step struct {
	Key    tree.Key      `json:"key"`
	Old    tree.Node     `json:"old,omitzero"`
	New    tree.Node     `json:"new,omitzero"`
	Role   Role          `json:"role,omitempty"`
	GitDir tree.Key      `json:"git_dir,omitempty"`
	Format gitfmt.Format `json:"format,omitempty"`
	// Group, unless 0, joins the refs of a repository with the files of their commits.
	Group int `json:"group,omitempty"`
	// Aside marks a branch that no work tree had checked out.
	Aside bool `json:"aside,omitempty"`
	// Attributes are for a file that is written where there is none to take them from.
	Attributes *tree.Attributes `json:"attributes,omitempty"`
}

// RefNode is a ref's value as a step has it.
func RefNode(value string) tree.Node {
	if value == "" {
		return tree.Node{}
	}
	return tree.Node{Kind: tree.File, Digest: value}
}

func (st *Step) reported() bool { return st.Role != Folder && st.Role != Object && st.Role != Note }

// Log is one transaction.
type Log struct {
	Version int    `json:"version"`
	Serial  int    `json:"serial"`
	Steps   []Step `json:"steps"`
	// NewRepos are the git folders that it makes.
	NewRepos []tree.Key `json:"new_repos,omitempty"`

	// dir holds the log and the files' versions, and roots are the folders that keys count from.
	dir   string
	roots []string
}

// Open reads the transaction that Stage put in dir. Version 1 has the same steps, with fewer fields.
func Open(dir string, roots []string) (*Log, error) {
	log, file := &Log{dir: dir, roots: roots}, filepath.Join(dir, logFile)
	if err := atomicfile.ReadJSON(file, log); err != nil {
		return nil, err
	}
	if log.Version < 1 || log.Version > logVersion {
		return nil, fmt.Errorf("%s has version %d; use the Sandpit that made it", file, log.Version)
	}
	return log, nil
}

func (l *Log) pathOf(k tree.Key) string {
	root, name := k.Split()
	if root > 0 {
		return path.Join(l.roots[root], name)
	}
	return name
}

// Paths lists the files and refs, for the journal.
func (l *Log) Paths() (paths []string) {
	for _, st := range l.Steps {
		if st.reported() {
			paths = append(paths, l.pathOf(st.Key))
		}
	}
	return paths
}

// open returns the roots, and after them the transaction's own folder.
func (l *Log) open() (hosts []*tree.Tree, store *tree.Tree, closeAll func(), _ error) {
	var trees []*tree.Tree
	closeAll = func() {
		for _, t := range trees {
			t.Close()
		}
	}
	for _, dir := range append([]string{l.dir}, l.roots...) {
		t, err := tree.OpenForced(dir)
		if err != nil {
			closeAll()
			return nil, nil, nil, err
		}
		trees = append(trees, t)
	}
	return trees[1:], trees[0], closeAll, nil
}

// OldName and newName are where the transaction's folder has the two versions of a step.
func OldName(step int) string { return strconv.Itoa(step) + ".old" }
func newName(step int) string { return strconv.Itoa(step) + ".new" }
