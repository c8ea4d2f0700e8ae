package merge

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
)

// Side is how a conflict is settled.
type Side string

const (
	Host    Side = "host"
	Sandbox Side = "sandbox"
	// Both and Markers keep the lines of both sides, so they settle only a conflict within a text.
	// Markers also keeps a file that one side deleted.
	Both    Side = "both"
	Markers Side = "markers"
)

// What the host did to a path that the sandbox changed.
const (
	Changed = "changed on the host meanwhile"
	Added   = "added on the host meanwhile"
	Deleted = "deleted on the host meanwhile"
	Moved   = "moved on the host meanwhile"
	Clashes = "in the way of another file or folder on the host"
)

// Conflict is a path that needs a person's choice.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Hunks are the places in a text. If there are none, the choice is of the whole file, under the path as its ID.
	Hunks []Hunk `json:"hunks,omitempty"`
	// Fixed means that no choice settles it.
	Fixed bool `json:"-"`
}

// Hunk is a conflict within a text.
type Hunk struct {
	// ID is the same wherever the conflict turns up: in the file, in git's index or in a commit.
	ID string `json:"id"`
	textdiff.Conflict
}

func hunkOf(path string, c textdiff.Conflict) Hunk {
	text := strings.ReplaceAll(fmt.Sprint(path, "\x00", c.Host, "\x00", c.Sandbox), "\r\n", "\n")
	return Hunk{fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))), c}
}

// Choices settle conflicts.
type Choices struct {
	// ByID settles single ones, and Prefer the rest.
	ByID   map[string]Side
	Prefer Side
	// unmarked is set where markers must not be written.
	unmarked bool
}

// Unmarked returns the choices for git's own records. Where the file gets markers, they keep the host's lines.
func (c Choices) Unmarked() Choices {
	c.unmarked = true
	return c
}

func (c Choices) forHunk(path, id string) Side {
	side := cmp.Or(c.ByID[id], c.ByID[path], c.Prefer)
	if side == Markers && c.unmarked {
		return Host
	}
	return side
}

func (c Choices) forFile(path string) Side {
	if side := cmp.Or(c.ByID[path], c.Prefer); side == Host || side == Sandbox {
		return side
	}
	return ""
}

// Text returns the lines that settle a conflict for a side.
func (s Side) Text(c textdiff.Conflict) string {
	switch s {
	case Sandbox:
		return c.Sandbox
	case Both:
		return c.Both()
	case Markers:
		return c.Marked()
	}
	return c.Host
}

// Driver merges one file's content. It asks choose about each conflict. ok is false if the file can only be taken
// whole.
type Driver func(base, host, sandbox []byte, choose func(textdiff.Conflict) Side) (merged []byte, ok bool)

// ByLine is the usual Driver.
func ByLine(base, host, sandbox []byte, choose func(textdiff.Conflict) Side) ([]byte, bool) {
	if textdiff.IsBinary(base) || textdiff.IsBinary(host) || textdiff.IsBinary(sandbox) {
		return nil, false
	}
	return textdiff.Merge(base, host, sandbox, func(c textdiff.Conflict) string { return choose(c).Text(c) }), true
}

// Union keeps the lines of both sides.
func Union(base, host, sandbox []byte, _ func(textdiff.Conflict) Side) ([]byte, bool) {
	return ByLine(base, host, sandbox, func(textdiff.Conflict) Side { return Both })
}

// Whole never merges.
func Whole(_, _, _ []byte, _ func(textdiff.Conflict) Side) ([]byte, bool) { return nil, false }

// Join adds conflicts to a list that has each path once, and each hunk once.
func Join(list, more []Conflict) []Conflict {
	places := make(map[string]int, len(list))
	for at, c := range list {
		places[c.Path] = at
	}
	for _, c := range more {
		at, listed := places[c.Path]
		if !listed {
			places[c.Path], list = len(list), append(list, c)
			continue
		}
		known := &list[at]
		if known.Fixed = known.Fixed || c.Fixed; len(known.Hunks) == 0 || len(c.Hunks) == 0 {
			known.Hunks = nil // it must be settled whole, which settles its hunks too
			continue
		}
		for _, hunk := range c.Hunks {
			if !slices.ContainsFunc(known.Hunks, func(other Hunk) bool { return other.ID == hunk.ID }) {
				known.Hunks = append(slices.Clip(known.Hunks), hunk)
			}
		}
	}
	return list
}
