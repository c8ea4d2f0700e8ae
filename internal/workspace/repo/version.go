package repo

import (
	"errors"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// blob is content that git holds.
type blob struct {
	store *gitfmt.Store
	id    gitfmt.ID
}

func (b blob) Size() int64             { return 0 }
func (b blob) Digest() (string, error) { return string(b.id), nil }

func (b blob) Read() ([]byte, error) {
	content, err := b.store.Blob(b.id, merge.MaxText)
	if errors.Is(err, gitfmt.ErrTooLarge) || errors.Is(err, gitfmt.ErrNoObject) { // a partial clone needn't have it
		err = merge.ErrTooLarge
	}
	return content, err
}

func (r *Repo) versionOf(file gitfmt.File) merge.Version {
	v := merge.Version{Kind: tree.File, Perm: file.Mode & 0o777, Content: blob{r.store, file.ID}}
	switch file.Mode {
	case 0, gitfmt.ModeTree:
		return merge.Version{}
	case gitfmt.ModeLink:
		v.Kind = tree.Link
	case gitfmt.ModeSubmodule:
		v.Kind = tree.Special
	}
	return v
}

func fileOf(v merge.Version) gitfmt.File {
	content, _ := v.Content.(blob)
	modes := map[tree.Kind]uint32{
		tree.File: gitfmt.FileMode(v.Perm), tree.Link: gitfmt.ModeLink, tree.Special: gitfmt.ModeSubmodule,
	}
	return gitfmt.File{Mode: modes[v.Kind], ID: content.id}
}

func (r *Repo) changesOf(files []gitfmt.FileChange) (changes []merge.Change) {
	for _, file := range files {
		changes = append(changes, merge.Change{Path: file.Path, Old: r.versionOf(file.Old), New: r.versionOf(file.New)})
	}
	return changes
}

// mergeAll merges changes whose paths are git's, and returns the writes. The merger lacks only what all checkouts
// share.
func (c *Checkout) mergeAll(m *merge.Merger, changes []merge.Change,
	found *[]merge.Conflict) (writes []merge.Write, err error) {
	store := c.repo.store
	m.NewContent = func(content []byte) merge.Content {
		return blob{store, store.Add(gitfmt.Object{Kind: "blob", Content: content})}
	}
	m.Driver = func(name string) merge.Driver { return c.repo.Settings(c.Root).Driver(c.At(name)) }
	m.Label = func(name string) string { return c.Root.Display(c.At(name)) }
	if changes, err = c.repo.renames.Join(changes); err != nil {
		return nil, err
	}
	for _, change := range changes {
		result, err := m.Merge(change)
		if err != nil {
			return nil, err
		} else if result.Open() {
			*found = append(*found, *result.Conflict)
		}
		writes = append(writes, result.Writes...)
	}
	return writes, nil
}

func (c *Checkout) clash(name string) merge.Conflict {
	return merge.Conflict{Path: c.Root.Display(c.At(name)), Reason: merge.Clashes, Fixed: true}
}
