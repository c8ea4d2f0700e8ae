// Package merge brings a sandbox's changes onto the host's files, three ways and by content. It is the same for
// files on disk, git's index and commits, and does no I/O of its own. Start at Merger.
package merge

import (
	"errors"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// MaxText is the largest file that is merged by line.
const MaxText = 64 << 20

// Content is that of a file or a link.
type Content interface {
	// Size is the same for equal contents. It may be 0 where finding out would cost as much as Digest.
	Size() int64
	Digest() (string, error)
	// Read fails with ErrTooLarge past MaxText.
	Read() ([]byte, error)
}

// ErrTooLarge is content that can only be taken whole.
var ErrTooLarge = errors.New("too large to merge")

// Version is what one side has at a path. A folder counts as nothing, and what has no lines is Special.
type Version struct {
	Kind    tree.Kind
	Perm    uint32
	Content Content
}

// Exists reports whether there is anything.
func (v Version) Exists() bool { return v.Kind != tree.Absent }

func (v Version) sameContent(other Version) (bool, error) {
	if v.Kind != other.Kind || !v.Exists() || v.Content.Size() != other.Content.Size() {
		return v.Kind == other.Kind && !v.Exists(), nil
	}
	a, err := v.Content.Digest()
	b, otherErr := other.Content.Digest()
	return a == b, errors.Join(err, otherErr)
}

// Same compares two versions.
func (v Version) Same(other Version) (bool, error) {
	if v.Perm != other.Perm {
		return false, nil
	}
	return v.sameContent(other)
}

// Change is one path that a side changed.
type Change struct {
	Path     string
	Old, New Version
	// From is where Old was, if the file was renamed.
	From string
	// Unknown means that nobody knows what the two sides started from, so that any difference is a conflict.
	Unknown bool
}

// Write is one path of the host's that is to change.
type Write struct {
	Path     string
	Old, New Version
	// From is the host's file that New goes on from, if it has another path.
	From string
}
