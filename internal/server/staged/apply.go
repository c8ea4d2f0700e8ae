package staged

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Choice is what a person picked to apply.
type Choice struct {
	// Skip has the paths of files and repositories to leave, and Accept the risky paths to take.
	Skip   tree.Set
	Accept []string
	// Hunks has the numbers, from 0, of the only hunks to take of some files.
	Hunks map[string][]int
	// AsBranch puts it all on Branch, and the project's files stay as they are.
	AsBranch bool
	Branch   string
}

// Applied is what came of a Choice.
type Applied struct {
	transaction.Outcome
	// Left says what stayed in the sandbox, and why.
	Left []string
	// Nothing means that none of it could be written.
	Nothing bool
}

// Apply records a person's approval of a choice, and writes it to the project.
func (c *Changes) Apply(by string, choice Choice) (Applied, error) {
	if _, resumed, err := c.held.Workspace.Resume(); err != nil {
		return Applied{}, err
	} else if resumed {
		return Applied{}, errors.New("an interrupted apply had to be finished first; read the changes again")
	}
	plan, err := c.plan(choice)
	if errors.Is(err, review.ErrSuspect) {
		return Applied{}, fmt.Errorf("%w; if they look right, run `sandpit apply %s --suspect`", err, c.box.Name)
	} else if err != nil {
		return Applied{}, err
	}
	applied := Applied{Left: c.leftBehind(plan, choice), Nothing: plan.Empty()}
	if applied.Nothing {
		return applied, nil
	}
	// The plan's digest, as what stays behind isn't approved.
	decision := sandbox.ReviewDecision{Digest: plan.Digest, By: by, Approved: true}
	if err := c.box.RecordDecision(c.held, decision); err != nil {
		return applied, err
	}
	applied.Outcome, err = c.held.Workspace.Apply(plan, c.held.Announce(journal.KindApply, plan.Digest))
	for _, path := range applied.Refused {
		applied.Left = append(applied.Left, path+": it changed in the project meanwhile")
	}
	if applied.LeftCommits || len(applied.Pruned) > 0 {
		applied.Left = append(applied.Left, "The commits: apply again to see why")
	}
	return applied, err
}

func (c *Changes) plan(choice Choice) (*review.Plan, error) {
	chosen := review.Selection{Accept: choice.Accept, Skip: choice.Skip, Hunks: map[string][]textdiff.Hunk{}}
	for _, file := range c.Files {
		numbers, picked := choice.Hunks[file.Path]
		if !picked {
			continue
		}
		patch, err := file.Patch(false)
		if err != nil {
			return nil, err
		}
		for n, hunk := range patch.Hunks {
			if slices.Contains(numbers, n) {
				chosen.Hunks[file.Path] = append(chosen.Hunks[file.Path], hunk)
			}
		}
		if chosen.Hunks[file.Path] == nil {
			return nil, fmt.Errorf("%s has no such part", file.Path)
		} else if len(chosen.Hunks[file.Path]) == len(patch.Hunks) {
			delete(chosen.Hunks, file.Path)
			delete(choice.Hunks, file.Path)
		}
	}
	if !choice.AsBranch {
		return c.Plan(chosen)
	} else if choice.Branch == "" {
		return nil, errors.New("the branch needs a name")
	} else if len(chosen.Skip)+len(chosen.Hunks) > 0 {
		return nil, errors.New("a branch takes all the changes; tick them all, or apply your choice to the project")
	}
	return c.held.Workspace.PlanBranch(c.Review, chosen, choice.Branch)
}

func (c *Changes) leftBehind(plan *review.Plan, choice Choice) (left []string) {
	for _, file := range c.Files {
		if choice.Skip[file.Path] {
			left = append(left, file.Path+": not ticked")
		} else if choice.Hunks[file.Path] != nil {
			left = append(left, file.Path+": the parts that weren't ticked")
		}
	}
	for _, repo := range c.Repos {
		if choice.Skip[repo.Path] {
			left = append(left, "The git history in "+repo.Path+": not ticked")
		}
	}
	for _, file := range plan.Held {
		left = append(left, cmp.Or(file.Group, file.Path)+": risky, and not ticked")
	}
	for _, carried := range plan.Unaccepted {
		left = append(left, "The commits: they change the risky "+carried.Path)
	}
	for _, conflict := range plan.Conflicts {
		left = append(left, conflict.Path+": in conflict, as it was "+conflict.Reason)
	}
	for _, waiting := range plan.Waiting {
		left = append(left, waiting.Path+": "+waiting.Why)
	}
	return slices.Compact(slices.Concat(left, plan.Stuck, plan.Notes))
}
