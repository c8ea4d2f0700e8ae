package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
)

// applying is one `sandpit apply`.
type applying struct {
	review.Selection
	conflicts  conflictFlags
	yes, patch bool
	branch     string

	cmd *cobra.Command
	box *sandbox.Sandbox
	// plan is the latest. Its list is printed after the hold, or a pager would keep the sandbox paused.
	plan    *review.Plan
	listing bytes.Buffer
	// picked identifies the changes that the user picked from.
	picked  string
	outcome transaction.Outcome
}

func newApply() *cobra.Command {
	var a applying
	cmd := &cobra.Command{
		Use:   "apply [NAME] [PATH...]",
		Short: "Write a sandbox's changes to the project",
		Long: `Show what will be written to the project, ask, and write it. The sandbox's
changes are merged with those that you made meanwhile. A conflict stays behind,
with exit status 1, unless you settle it. A file that something outside would run
or obey is flagged, and held back unless you name it; so are commits that change
one.`,
		Example: `  sandpit apply
  sandpit apply dev --yes src/
  sandpit apply dev --branch fix-login
  sandpit apply --accept .github/workflows/ci.yml
  sandpit apply --prefer sandbox README.md`,
		GroupID:           groupReview,
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if a.Choices, err = a.conflicts.choices(); err != nil {
				return err
			} else if cmd.Flags().Changed("branch") && a.branch == "" {
				return errors.New("--branch needs a name")
			}
			if a.box, a.Paths, err = findSandboxAndPaths(cmd, args); err != nil {
				return err
			}
			a.cmd, a.Accept = cmd, projectPaths(a.box, a.Accept)
			if err := checkOwnProject(a.box); err != nil {
				return err
			}
			return a.run()
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&a.yes, "yes", "y", false, "don't ask; this accepts no flagged file")
	flags.StringArrayVar(&a.Accept, "accept", nil, "also apply this flagged `FILE` (repeatable)")
	flags.BoolVar(&a.Ignored, "ignored", false, "also apply what .gitignore ignores")
	flags.BoolVar(&a.patch, "patch", false, "pick the hunks to apply, one by one")
	flags.StringVar(&a.branch, "branch", "", "put all of it on the branch `NAME`, and leave your files and HEAD alone")
	flags.BoolVar(&a.Suspect, "suspect", false, "apply changes that a crash of the machine may have damaged")
	flags.BoolVar(&a.Unsigned, "no-sign", false, "leave the commits unsigned, though your git signs")
	a.conflicts.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("branch", "patch")
	return cmd
}

func (a *applying) run() error {
	defer func() {
		if a.plan != nil {
			a.plan.Review.Close()
		}
	}()
	err := a.box.Hold(func(held sandbox.Held) error {
		if err := a.makePlan(held); err != nil || a.plan == nil || !a.yes || a.patch {
			return err
		}
		return a.write(held)
	})
	if err != nil || a.plan == nil {
		return err
	}
	if a.patch || !a.yes {
		return a.ask()
	}
	return cmp.Or(a.show(), a.conclude())
}

// ask has the user pick hunks, settle conflicts and agree.
func (a *applying) ask() (err error) {
	if a.patch {
		if a.picked, err = a.plan.Review.Digest(); err == nil {
			err = pickHunks(a.cmd, a.plan.Review, &a.Selection)
		}
		if err == nil {
			err = a.box.Hold(a.makePlan)
		}
	}
	for err == nil && !a.yes && askSides(a.cmd, a.plan.Conflicts, &a.Choices) {
		err = a.box.Hold(a.makePlan)
	}
	if err != nil {
		return err
	} else if err := a.show(); err != nil {
		return err
	}
	if !a.patch && !a.plan.Empty() { // whoever picked hunks has agreed to each
		switch agreed, err := confirm(a.cmd, "Apply this to "+a.box.Project+"?"); {
		case err != nil:
			return fmt.Errorf("nothing was applied, as %w; pass --yes", err)
		case !agreed:
			return exitError{exitCheckFailed, errors.New("nothing was applied")}
		}
	}
	if err := a.box.Hold(a.write); err != nil {
		return err
	}
	return a.conclude()
}

// makePlan first finishes an interrupted apply. In direct mode it makes none.
func (a *applying) makePlan(held sandbox.Held) error {
	if held.Workspace.Mode() == workspace.Direct {
		note(a.cmd, a.box.Name+" writes straight to the project, so there is nothing to apply")
		return nil
	}
	if resumed, was, err := held.Workspace.Resume(); err != nil {
		return err
	} else if was {
		note(a.cmd, "finished what was interrupted")
		_ = tellOutcome(a.cmd, "wrote", resumed) // what it refused is a conflict in the review
	}
	changes, err := held.Workspace.Review()
	if err != nil {
		return err
	}
	plan, err := a.planFor(held, changes)
	if err != nil {
		changes.Close()
		return err
	} else if a.plan != nil {
		a.plan.Review.Close()
	}
	a.plan = plan
	a.listing.Reset()
	return listPlan(&a.listing, termtext.StyleFor(a.cmd.OutOrStdout()), plan)
}

func (a *applying) planFor(held sandbox.Held, changes *review.Review) (plan *review.Plan, err error) {
	if a.picked != "" {
		if digest, err := changes.Digest(); digest != a.picked {
			return nil, cmp.Or(err, transaction.ErrMoved)
		}
	}
	if a.branch != "" {
		plan, err = held.Workspace.PlanBranch(changes, a.Selection, a.branch)
	} else {
		plan, err = changes.Plan(a.Selection)
	}
	if errors.Is(err, review.ErrSuspect) {
		err = exitError{exitCheckFailed, fmt.Errorf("%w; read `sandpit diff`, then pass --suspect", err)}
	}
	return plan, err
}

func (a *applying) write(held sandbox.Held) (err error) {
	if !a.plan.Empty() {
		a.outcome, err = held.Workspace.Apply(a.plan, held.Announce(journal.KindApply, a.plan.Digest))
	}
	return err
}

func (a *applying) show() error {
	_, err := a.listing.WriteTo(a.cmd.OutOrStdout())
	tellReviewNotes(a.cmd, a.plan.Review)
	tellLeftBehind(a.cmd, a.box, a.plan)
	tellOutside(a.cmd, a.box, a.box.Outside())
	return err
}

func (a *applying) conclude() error {
	if a.plan.Empty() {
		note(a.cmd, "nothing to apply")
	} else if err := tellOutcome(a.cmd, "applied", a.outcome); err != nil {
		return err
	}
	if project, _ := currentProject(); project != a.box.Project && !a.plan.Empty() {
		note(a.cmd, "that was written to "+a.box.Project)
	}
	tellMarked(a.cmd, a.plan.Marked, a.plan.Survivors, "")
	if a.plan.Failed() || len(a.plan.Marked)+len(a.plan.Survivors) > 0 {
		return errCheckFailed
	}
	return nil
}

// tellMarked names the conflicts that --markers left to be finished.
func tellMarked(cmd *cobra.Command, marked, survivors []string, where string) {
	if len(marked) > 0 {
		note(cmd, "settle the conflict markers in "+listSome(marked, 10)+where)
	}
	if len(survivors) > 0 {
		note(cmd, "kept "+listSome(survivors, 10)+where+", which one side deleted and the other changed")
	}
}

func tellOutcome(cmd *cobra.Command, verb string, outcome transaction.Outcome) error {
	text := verb + " " + termtext.Count(outcome.Files, "file")
	if outcome.Refs > 0 {
		text += " and " + termtext.Count(outcome.Refs, "git ref")
	}
	note(cmd, text)
	for _, path := range outcome.Refused {
		note(cmd, "left "+path+", which changed on the host meanwhile")
	}
	if outcome.LeftCommits {
		note(cmd, "the commits stay behind with that, until you apply again")
	}
	if len(outcome.Pruned) > 0 {
		note(cmd, "left the commits and their files, as git has since pruned what was in "+listSome(outcome.Pruned, 10))
	}
	if len(outcome.Refused)+len(outcome.Pruned) > 0 {
		return errCheckFailed
	}
	return nil
}

// conflictFlags are for each command that merges.
type conflictFlags struct {
	prefer  string
	markers bool
}

func (f *conflictFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.prefer, "prefer", "", "settle conflicts for this `SIDE`: host or sandbox")
	cmd.Flags().BoolVar(&f.markers, "markers", false, "write both sides of each conflict, between git's markers")
	cmd.MarkFlagsMutuallyExclusive("prefer", "markers")
}

func (f conflictFlags) choices() (merge.Choices, error) {
	side := merge.Side(f.prefer)
	if f.markers {
		side = merge.Markers
	} else if side != "" && side != merge.Host && side != merge.Sandbox {
		return merge.Choices{}, fmt.Errorf("--prefer takes host or sandbox, not %q", side)
	}
	return merge.Choices{Prefer: side, ByID: map[string]merge.Side{}}, nil
}
