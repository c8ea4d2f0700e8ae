package review

import (
	"errors"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/patch"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Change is one path in which the sandbox differs from its base.
type Change struct {
	// Path is relative to the project, or absolute outside it.
	Path     string
	Old, New tree.Node
	// RenamedFrom is set in the addition of a rename, and RenamedTo in its deletion. The two land together.
	RenamedFrom, RenamedTo *Change
	// LandsAt is the host's path for it, if the host has moved the file or its folder.
	LandsAt string
	// Flag says why the change is held back unless it is accepted by name.
	Flag string
	// Group is a name that accepts it along with others: that of a removed repository.
	Group string
	// Conflict is set if it can't be merged with what the host did meanwhile.
	Conflict *merge.Conflict
	// Merges means that the host changed the file too, without a conflict.
	Merges  bool
	Ignored bool
	// Implied marks a folder that only comes or goes with its entries.
	Implied bool
	// Branch is set if it is on a branch that the host hasn't checked out.
	Branch string

	root     *root
	name     string
	old, now layer.Entry
	// repo is the touched repository whose work tree it lies in, and standing how it relates to that.
	repo     *Repo
	checkout *repo.Checkout
	standing repo.Standing
	// needs are repositories that hold what it takes out of the files: in a stash, or on another branch.
	needs []*Repo
	// secret marks a hidden file on the host, whose content is not shown.
	secret bool
	// landed means that the host has it already, and cache that a tool would make it again.
	landed, cache bool
}

// Status is "added", "deleted" or "modified".
func (c *Change) Status() string {
	switch {
	case c.Old.Kind == tree.Absent:
		return "added"
	case c.New.Kind == tree.Absent:
		return "deleted"
	}
	return "modified"
}

// IsFolder reports whether the change is of a folder alone, which a patch can't express.
func (c *Change) IsFolder() bool { return !isLeaf(c.Old.Kind) && !isLeaf(c.New.Kind) }

func isLeaf(kind tree.Kind) bool { return kind != tree.Dir && kind != tree.Absent }

// Secret reports whether the change would replace a hidden file, which takes naming it.
func (c *Change) Secret() bool { return c.secret }

// Stranded reports whether it is an uncommitted change on Branch.
func (c *Change) Stranded() bool { return c.standing == repo.Stranded }

// BelongsTo reports whether a repository's commits can't land without it.
func (c *Change) BelongsTo(one *Repo) bool { return c.standing == repo.Committed && c.repo == one }

// source is the change whose old version this one goes on from.
func (c *Change) source() *Change {
	if c.RenamedFrom != nil {
		return c.RenamedFrom
	}
	return c
}

// halves are the change, and the other half of its rename.
func (c *Change) halves() []*Change {
	if c.RenamedTo != nil {
		return []*Change{c, c.RenamedTo}
	} else if c.RenamedFrom != nil {
		return []*Change{c, c.RenamedFrom}
	}
	return []*Change{c}
}

func (c *Change) identify() error {
	return errors.Join(c.Old.Identify(c.old.In, c.name), c.New.Identify(c.now.In, c.name))
}

// Portable reports whether `git apply` would take the change's patch.
func (c *Change) Portable() bool {
	old := c.source().Old
	sameContent := old.Digest != "" && old.Digest == c.New.Digest
	inTheWay := c.Old.Kind == tree.Dir && c.Conflict != nil
	return !c.secret && !inTheWay && c.root.Number == 0 &&
		(max(old.Size, c.New.Size) <= merge.MaxText || sameContent) &&
		patch.Takes(c.name, c.New.Kind == tree.Link) && patch.Takes(c.source().name, false)
}

// Patch returns the change as git would print it. With literal, that includes binary content.
// A rename is all in the patch of its addition.
func (c *Change) Patch(literal bool) (patch.File, error) {
	if c.RenamedTo != nil {
		return patch.File{}, nil
	}
	from := c.source()
	before, err := sideOf(from.Path, from.old)
	after, otherErr := sideOf(c.Path, c.now)
	if before.Omitted && after.Omitted && from.Old.Digest != "" && from.Old.Digest == c.New.Digest {
		before.Omitted, after.Omitted = false, false // only the mode or the name differs
	}
	format := gitfmt.SHA1
	if literal {
		format = gitdir.FormatOf(gitdir.Locate(c.root.Path))
	}
	return patch.Make(before, after, format, literal), errors.Join(err, otherErr)
}

// Contents returns what the path held in the base, and holds now. It fails for content over most bytes.
func (c *Change) Contents(most int64) (old, now []byte, err error) {
	if max(c.Old.Size, c.New.Size) > min(most, merge.MaxText) {
		return nil, nil, merge.ErrTooLarge
	}
	before, err := sideOf(c.Path, c.old)
	after, otherErr := sideOf(c.Path, c.now)
	return before.Content, after.Content, errors.Join(err, otherErr)
}

func sideOf(path string, e layer.Entry) (side patch.Side, err error) {
	switch side.Path = strings.TrimPrefix(path, "/"); e.Kind {
	case tree.Link:
		side.Mode = gitfmt.ModeLink
	case tree.File:
		side.Mode = gitfmt.FileMode(e.Perm)
	default:
		return side, nil
	}
	if side.Omitted = e.Size > merge.MaxText; !side.Omitted {
		side.Content, err = e.Read(merge.MaxText)
	}
	return side, err
}

// onDisk is content in a layer. It keeps its digest in the node that it was made from.
type onDisk struct {
	layer.Entry
	node *tree.Node
}

func (d onDisk) Size() int64 { return d.Entry.Size }

func (d onDisk) Digest() (string, error) {
	err := d.node.Identify(d.In, d.Path)
	return d.node.Digest, err
}

func (d onDisk) Read() ([]byte, error) {
	if d.Entry.Size > merge.MaxText || d.Kind == tree.Special {
		return nil, merge.ErrTooLarge
	}
	return d.Entry.Read(merge.MaxText)
}

// inMemory is a file that a merge made.
type inMemory struct{ content *[]byte }

func newInMemory(content []byte) merge.Content { return inMemory{&content} }

func (m inMemory) Size() int64             { return int64(len(*m.content)) }
func (m inMemory) Digest() (string, error) { return tree.DigestOf(*m.content), nil }
func (m inMemory) Read() ([]byte, error)   { return *m.content, nil }

func versionOf(e layer.Entry, node *tree.Node) merge.Version {
	if !isLeaf(e.Kind) {
		return merge.Version{}
	} else if node == nil {
		node = new(e.Node())
	}
	return merge.Version{Kind: e.Kind, Perm: node.Perm, Content: onDisk{e, node}}
}

// forMerge is the change as the merger takes it.
func (c *Change) forMerge() merge.Change {
	from := c.source()
	change := merge.Change{
		Path: c.name, Old: versionOf(from.old, &from.Old), New: versionOf(c.now, &c.New),
		Unknown: c.root.Unknown[c.name],
	}
	if from != c {
		change.From = from.name
	}
	return change
}
