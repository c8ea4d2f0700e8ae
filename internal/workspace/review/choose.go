package review

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

func (p *planner) chooseFiles() error {
	wantsIgnored, mergers := p.Review.WantsIgnored(p.Selection), map[*root]*merge.Merger{}
	for _, root := range p.Review.roots {
		mergers[root] = root.newMerger(p.Choices)
	}
	for _, c := range p.Review.Changes {
		isNamed := slices.ContainsFunc(c.halves(), func(half *Change) bool { return p.accepted[half.Path] }) ||
			p.accepted[c.Group]
		withCommits := p.wanted[c.repo] && (c.standing == repo.Committed || c.source().standing == repo.Committed)
		// Files that are named without their repository land as files, whatever git has made of them.
		alone := !p.wanted[c.repo] && (len(p.Paths) > 0 || len(p.Hunks)+len(p.Skip) > 0 && c.Branch == "")
		held := slices.DeleteFunc(c.halves(), func(half *Change) bool {
			return p.isAccepted(half.Flag, half.Path, half.Group)
		})
		switch {
		case c.Implied, c.RenamedTo != nil, p.Skip[c.Path], !p.CoversChange(c) && !isNamed && !withCommits:
		case c.Ignored && !wantsIgnored(c) && !isNamed:
			p.Plan.Ignored = append(p.Plan.Ignored, c.halves()...)
		case c.checkout != nil && c.checkout.Unfinished && !alone:
			p.wait(c, "git is in the middle of something there", true)
		case !alone && (c.Stranded() || c.source().Stranded() || (c.Branch == "") != (c.source().Branch == "")):
			p.wait(c, "it is an uncommitted change on "+cmp.Or(c.Branch, c.source().Branch)+
				", which you haven't checked out", true)
		case c.Branch != "" && !alone:
		case len(held) > 0 && (c.Conflict == nil || p.Prefer != merge.Host):
			p.Held = append(p.Held, held...)
		default:
			if err := p.mergeFile(mergers[c.root], c, len(held) > 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) wait(c *Change, why string, blocked bool) {
	delete(p.landing, c)
	p.Waiting = append(p.Waiting, Waiting{c, why, blocked})
}

// mergeFile adds a change to those that may land. One that is held can only be given up.
func (p *planner) mergeFile(m *merge.Merger, c *Change, held bool) error {
	landing := &fileLanding{settled: layer.FileOf(c.now)}
	if c.IsFolder() {
		side := cmp.Or(p.ByID[c.Path], p.Prefer)
		if landing.overruled = c.Conflict != nil && side == merge.Host; c.Conflict != nil && side != merge.Host &&
			side != merge.Sandbox {
			p.Conflicts = append(p.Conflicts, *c.Conflict)
		} else {
			p.landing[c] = landing
		}
		return nil
	}
	change := c.forMerge()
	if hunks, picked := p.Hunks[c.Path]; picked {
		old, err := change.Old.Content.Read()
		now, otherErr := change.New.Content.Read()
		if err := errors.Join(err, otherErr); err != nil {
			return err
		}
		content := textdiff.Apply(old, now, hunks)
		change.New.Content, landing.settled = newInMemory(content), layer.File{
			Path: c.name, Kind: tree.File, Perm: c.New.Perm, Content: content,
		}
	}
	// What both sides built is no reason to refuse a pull. The sandbox keeps its own, and an apply would ask.
	if m.Choices = p.Choices; p.Review.Purpose == repo.Pull && c.Ignored {
		m.Choices = merge.Choices{Prefer: merge.Sandbox}
	}
	result, err := c.root.mergeOne(m, c, change)
	landing.writes, landing.overruled = result.Writes, result.Conflict != nil
	landing.marked, landing.survives = result.Marked, result.Survives
	switch overwrites := len(result.Writes) > 0; {
	case err != nil:
		return err
	case held && overwrites:
		p.Held = append(p.Held, c)
	case result.Open(), c.secret && overwrites && !p.accepted[c.Path]:
		p.Conflicts = append(p.Conflicts, *result.Conflict)
	default:
		p.landing[c] = landing
	}
	return nil
}

// dropUntied takes out whatever can't land without something that stays behind, and reports whether there was any.
func (p *planner) dropUntied() (dropped bool) {
	isStopped := func(one *Repo) bool { return p.wanted[one] && p.repos[one] == nil }
	brokenGroups := tree.Set{}
	for _, c := range p.Review.Changes {
		lands := p.landing[cmp.Or(c.RenamedTo, c)] != nil
		if c.standing == repo.Committed && !lands && p.repos[c.repo] != nil {
			delete(p.repos, c.repo)
			p.Notes, dropped = append(p.Notes, "the commits stay behind with "+c.Path+", which they change"), true
		}
		brokenGroups[c.Group] = brokenGroups[c.Group] || c.Group != "" && !lands && !c.Implied && p.Covers(c.Path)
	}
	for _, c := range p.Review.Changes {
		switch {
		case p.landing[c] == nil:
		case slices.ContainsFunc(c.halves(), func(half *Change) bool {
			return half.standing == repo.Committed && isStopped(half.repo) || slices.ContainsFunc(half.needs, isStopped)
		}):
			p.wait(c, "it belongs with commits that stay behind", false)
			dropped = true
		case brokenGroups[c.Group]:
			p.wait(c, "the rest of "+c.Group+" stays", false)
			dropped = true
		}
	}
	return dropped
}
