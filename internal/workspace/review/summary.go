package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Summary counts what is still unapplied; in direct mode, what changed.
type Summary struct {
	Files     int `json:"files"`
	Commits   int `json:"commits"`
	Refs      int `json:"refs"`
	Flagged   int `json:"flagged"`
	Conflicts int `json:"conflicts"`
	// Ignored counts what .gitignore ignores, which is in none of the other numbers.
	Ignored int  `json:"ignored"`
	Index   bool `json:"index"`
	// Unread counts folders whose content could not be compared.
	Unread int `json:"unread,omitempty"`

	// LandedAs is the branch that has all but the ignored files.
	LandedAs string `json:"landed_as,omitempty"`
	// Work counts what would be missed: all but what a tool makes again by itself.
	Work int `json:"-"`

	// written names the flagged files that direct mode let through.
	written string
}

// Empty reports whether nothing changed.
func (s Summary) Empty() bool { return s.OnlyIgnored() && s.Ignored == 0 }

// OnlyIgnored reports whether nothing changed, ignored files aside.
func (s Summary) OnlyIgnored() bool {
	return s.Files+s.Refs+s.Flagged+s.Unread+s.Conflicts == 0 && !s.Index
}

func (s Summary) String() string {
	var parts []string
	add := func(show bool, text string) {
		if show {
			parts = append(parts, text)
		}
	}
	add(s.Files > 0, termtext.Count(s.Files, "file")+" changed")
	add(s.Commits > 0, termtext.Count(s.Commits, "commit"))
	add(s.Commits == 0 && s.Refs > 0, termtext.Count(s.Refs, "git ref")+" changed")
	add(s.Index && s.Files+s.Refs == 0, "git's index changed")
	add(s.Flagged > 0, fmt.Sprint(s.Flagged, " flagged", s.written))
	add(s.Conflicts > 0, termtext.Count(s.Conflicts, "conflict"))
	add(s.Unread > 0, termtext.Count(s.Unread, "folder")+" not compared")
	add(s.Empty(), "no changes")
	add(s.LandedAs != "", "applied as the branch "+s.LandedAs)
	add(s.Ignored > 0, termtext.Count(s.Ignored, "ignored file"))
	return strings.Join(parts, ", ")
}

// Summary counts all changes.
func (r *Review) Summary() Summary {
	s := Summarize(r.Changes, r.Repos)
	if s.LandedAs = r.LandedAs; s.LandedAs != "" {
		s.Work = Summarize(slices.DeleteFunc(slices.Clone(r.Changes), func(c *Change) bool { return !c.Ignored }),
			nil).Work
	}
	for _, root := range r.roots {
		s.Unread += len(root.Diff.Unread)
	}
	if s.Work += s.Unread; r.Purpose == repo.Mirror && s.Flagged > 0 {
		var names []string
		for _, c := range r.Changes {
			if c.Flag != "" && !c.Ignored && !c.Implied {
				names = append(names, termtext.Line(c.Path))
			}
		}
		s.written = " (" + someOf(names, 10) + ")"
	}
	return s
}

// Summarize counts some changes.
func Summarize(changes []*Change, repos []*Repo) (s Summary) {
	flagged, conflicts := tree.Set{}, tree.Set{}
	for _, c := range changes {
		if !c.Implied && !c.cache {
			s.Work++
		}
		switch {
		case c.Implied:
		case c.Ignored:
			s.Ignored++
		default:
			if s.Files++; c.Flag != "" {
				flagged[c.Path] = true
			}
			if c.Conflict != nil {
				conflicts[c.Conflict.Path] = true
			}
		}
	}
	commits := map[gitfmt.ID]bool{}
	for _, one := range repos {
		if !one.cache {
			s.Work++
		}
		if one.Ignored {
			s.Ignored++
			continue
		}
		for _, carried := range one.Carried {
			flagged[carried.Path] = true
		}
		for _, conflict := range one.Conflicts {
			conflicts[conflict.Path] = true
		}
		s.Refs, s.Index = s.Refs+len(one.Refs), s.Index || one.Index() || len(one.Refs) == 0
		for _, ref := range one.Refs {
			for _, commit := range ref.Commits {
				commits[commit.ID] = true
			}
		}
	}
	s.Commits, s.Flagged, s.Conflicts = len(commits), len(flagged), len(conflicts)
	return s
}

func someOf(names []string, most int) string {
	if len(names) > most {
		names = append(names[:most:most], "and "+termtext.Count(len(names)-most, "other"))
	}
	return strings.Join(names, ", ")
}
