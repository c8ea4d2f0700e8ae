package review

import (
	"io"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// ConflictHidden is a conflict that only naming the file settles.
const ConflictHidden = "the host has a hidden file of this name"

// newMerger merges the root's changes with the host's files.
func (r *root) newMerger(choices merge.Choices) *merge.Merger {
	return &merge.Merger{
		At: func(name string) (merge.Version, error) {
			e, err := r.Host.Find(name)
			return versionOf(e, nil), err
		},
		HasFolder: func(dir string) bool { return r.Host.Is(dir, tree.Dir) },
		HadFolder: func(dir string) bool {
			return r.Base.Is(dir, tree.Dir) && !r.isCache(dir) && !r.ignores.Ignored(dir, true)
		},
		HostChanges: r.hostChanges, NewContent: newInMemory, Driver: r.driver, Label: r.Display, Choices: choices,
	}
}

// hostChanges returns the files that the host has added and deleted, where it could have moved one.
func (r *root) hostChanges() (changes []merge.Change, _ error) {
	passes := func(name string, isDir bool) bool {
		return r.IsGit || path.Base(name) == ".git" || r.Hidden[name] || r.ignores.Ignored(name, isDir)
	}
	diff, err := layer.Compare(r.Base, r.Host, func(dir string) bool { return passes(dir, true) })
	for _, p := range diff.Pairs {
		if isLeaf(p.Old.Kind) != isLeaf(p.New.Kind) && p.New.Kind != tree.Special && !passes(p.New.Path, false) {
			changes = append(changes,
				merge.Change{Path: p.New.Path, Old: versionOf(p.Old, nil), New: versionOf(p.New, nil)})
		}
	}
	return changes, err
}

func (r *root) driver(name string) merge.Driver {
	_, rest, inGit := r.gitDirOf(name)
	switch {
	case r.isSecret(name), r.review.Purpose == repo.Pull && r.changes[name] != nil && r.changes[name].Ignored:
		return merge.Whole
	case inGit && gitdir.RoleOf(rest) == gitdir.Config:
		return r.mergeSettings(name)
	case inGit:
		return merge.ByLine
	}
	return r.review.Settings(&r.Root.Root).Driver(name)
}

// isSecret reports whether the host has a file there that the sandbox wouldn't be shown, and never had.
func (r *root) isSecret(name string) bool {
	return !r.Base.Is(name, tree.File) && !r.Host.Is(name, tree.Absent) && r.review.Purpose == repo.Apply &&
		(r.Hidden.Covers(name) || r.holdsSecret(name))
}

func (r *root) holdsSecret(name string) bool {
	kind, _ := credential.File(name, credential.Person, func() (io.ReadCloser, error) { return r.Host.OpenFile(name) })
	return kind != ""
}

// mergeSettings merges git's by key, so that the credentials which the sandbox never saw stay.
func (r *root) mergeSettings(name string) merge.Driver {
	source := gitconfig.Source{Dir: path.Dir(path.Join(r.Path, name)), Home: r.review.User.Home}
	return func(base, host, sandbox []byte, choose func(textdiff.Conflict) merge.Side) ([]byte, bool) {
		merged, err := source.Merge(string(base), string(host), string(sandbox),
			func(key string, host, sandbox []string) bool {
				line := func(values []string) string { return key + " = " + strings.Join(values, ", ") + "\n" }
				return choose(textdiff.Conflict{Host: line(host), Sandbox: line(sandbox)}) != merge.Sandbox
			})
		if err != nil { // git couldn't read it either
			return host, true
		}
		return []byte(merged), true
	}
}

// mergeOne merges a change, which is not the deletion of a rename.
func (r *root) mergeOne(m *merge.Merger, c *Change, change merge.Change) (merge.Result, error) {
	// The base has these in another form than the host, which says nothing about who changed them.
	if _, rest, _ := r.gitDirOf(c.name); c.Group != "" && !change.New.Exists() {
		if role := gitdir.RoleOf(rest); role == gitdir.Config || role == gitdir.Index || role == gitdir.Note {
			change.Old, _ = m.At(c.name) // the merge has the same error
		}
	}
	result, err := m.Merge(change)
	switch conflict := result.Conflict; {
	case conflict == nil:
	case r.isSecret(c.name):
		conflict.Reason, c.secret = ConflictHidden, true
	case len(conflict.Hunks) > 0 && conflict.Hunks[0].Line > 0 && r.holdsSecret(c.name):
		conflict.Hunks = nil // they would show it
	}
	return result, err
}

// assess finds which changes conflict, and which the host has already. Ignored ones wait until they are asked for.
func (r *root) assess() error {
	m := r.newMerger(merge.Choices{})
	for _, c := range r.sorted() {
		if c.Ignored || c.Branch != "" || c.RenamedTo != nil {
			continue
		}
		host, err := r.Host.Find(c.name)
		if err != nil {
			return err
		} else if c.IsFolder() {
			c.landed, c.Conflict = host.Node() == c.New, r.folderConflict(c, host)
			continue
		}
		result, err := r.mergeOne(m, c, c.forMerge())
		if err != nil {
			return err
		}
		if c.Conflict = result.Conflict; c.Conflict == nil && c.Old.Kind == tree.Dir && !r.wouldBeEmpty(c.name) {
			c.Conflict = &merge.Conflict{Path: c.Path, Reason: merge.Clashes, Fixed: true}
		}
		r.describeLanding(c, result, host)
	}
	return nil
}

func (r *root) describeLanding(c *Change, result merge.Result, host layer.Entry) {
	for _, w := range result.Writes {
		if _, merged := w.New.Content.(inMemory); merged {
			c.Merges = c.Conflict == nil && c.Flag != flagGit
		}
		if w.New.Exists() && w.Path != c.name {
			c.LandsAt = r.Display(w.Path)
		}
	}
	if c.Conflict == nil && len(result.Writes) == 0 {
		same, _ := versionOf(host, nil).Same(versionOf(c.now, &c.New)) // the merge has read both
		for _, half := range c.halves() {
			half.landed = (same || c.Flag != flagGit) && (c.New.Kind == tree.Dir) == (host.Kind == tree.Dir)
		}
	}
}

func (r *root) folderConflict(c *Change, host layer.Entry) *merge.Conflict {
	bothSetMode := c.Status() == "modified" && host.Kind == tree.Dir && host.Perm != c.New.Perm &&
		(host.Perm != c.Old.Perm || r.Unknown[c.name])
	if bothSetMode {
		return &merge.Conflict{Path: c.Path, Reason: merge.Changed}
	}
	return nil
}

// wouldBeEmpty reports whether the sandbox has deleted all that the host has in a folder.
func (r *root) wouldBeEmpty(dir string) bool {
	entries, err := r.Host.List(dir)
	for _, e := range entries {
		if c := r.changes[e.Path]; c == nil || c.New.Kind != tree.Absent ||
			e.Kind == tree.Dir && !r.wouldBeEmpty(e.Path) {
			return false
		}
	}
	return err == nil
}
