package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Details are what `diff --json` and the API say of a change, beyond its content.
type Details struct {
	RenamedFrom string       `json:"renamed_from,omitempty"`
	RenamedTo   string       `json:"renamed_to,omitempty"`
	LandsAt     string       `json:"lands_at,omitempty"`
	Branch      string       `json:"branch,omitempty"`
	Flagged     string       `json:"flagged,omitempty"`
	Conflict    string       `json:"conflict,omitempty"`
	Hunks       []merge.Hunk `json:"hunks,omitempty"`
	Merges      bool         `json:"merges,omitempty"`
	Ignored     bool         `json:"ignored,omitempty"`
}

// Details describes the change.
func (c *Change) Details() Details {
	d := Details{
		RenamedFrom: c.OldPath(), LandsAt: c.LandsAt, Branch: c.Branch, Flagged: c.Flag, Merges: c.Merges,
		Ignored: c.Ignored,
	}
	if c.RenamedTo != nil {
		d.RenamedTo = c.RenamedTo.Path
	}
	if c.Conflict != nil {
		d.Conflict, d.Hunks = c.Conflict.Reason, c.Conflict.Hunks
	}
	return d
}

// OldPath is where a renamed file was, or "".
func (c *Change) OldPath() string {
	if c.RenamedFrom == nil {
		return ""
	}
	return c.RenamedFrom.Path
}

// Remarks are the details in words, and the change of mode.
func (c *Change) Remarks() (remarks []string) {
	add := func(when bool, text string) {
		if when {
			remarks = append(remarks, text)
		}
	}
	d, old, flag := c.Details(), c.source().Old, cmp.Or(c.Flag, c.source().Flag)
	add(old.Kind == c.New.Kind && old.Perm != c.New.Perm, fmt.Sprintf("mode %03o to %03o", old.Perm, c.New.Perm))
	add(old.Kind != c.New.Kind && c.New.Kind == tree.File && c.New.Perm&0o111 != 0,
		fmt.Sprintf("mode %03o", c.New.Perm))
	add(flag != "", "flagged: "+flag)
	add(d.Conflict != "", "conflict: "+d.Conflict)
	add(c.Merges, "merged with your edits")
	add(c.LandsAt != "", "goes to "+c.LandsAt+", where you moved it")
	add(c.Branch != "" && !c.Stranded(), "on "+c.Branch+", not in your files")
	add(c.Stranded(), "uncommitted on "+c.Branch+", which you haven't checked out")
	return remarks
}

// Tops returns the first part of each change's path, once.
func Tops(changes []*Change) (tops []string) {
	for _, c := range changes {
		top, _, _ := strings.Cut(c.name, "/")
		tops = append(tops, c.root.Display(top))
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}
