package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
)

func newUndo() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "undo [NAME]",
		Short: "Take back a sandbox's latest apply",
		Long: `Take back a sandbox's latest apply, whose changes become unapplied again. With
workspace: direct, go back to the checkpoint. A file that you changed afterwards
is left alone and named, with exit status 1.`,
		Example:           "  sandpit undo\n  sandpit undo dev",
		Args:              cobra.MaximumNArgs(1),
		GroupID:           groupReview,
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := findSandbox(args)
			if err == nil {
				err = checkOwnProject(s)
			}
			if err != nil {
				return err
			}
			if !yes {
				if err := confirmDirectUndo(cmd, s); err != nil {
					return err
				}
			}
			var outcome transaction.Outcome
			err = s.Hold(func(held sandbox.Held) (err error) {
				if held.Live && held.Workspace.Mode() == workspace.Direct {
					return fmt.Errorf("%s is still writing to the project; first run `sandpit stop %[1]s`", s.Name)
				}
				outcome, err = held.Workspace.Undo(held.Announce(journal.KindUndo, ""))
				return err
			})
			if errors.Is(err, workspace.ErrNothingToUndo) {
				return exitError{exitCheckFailed, fmt.Errorf("%s has %w", s.Name, err)}
			} else if err != nil {
				return err
			}
			if outcome.Blocked() {
				return exitError{exitCheckFailed,
					fmt.Errorf("nothing was undone, as you have moved or checked out %s since; "+
						"take that back first, or use git revert", listSome(outcome.Refused, 3))}
			}
			return tellOutcome(cmd, "restored", outcome)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "with workspace: direct, don't ask")
	return cmd
}

// confirmDirectUndo asks at a terminal, since the user's own edits may go too. After a kill, it insists on an answer.
func confirmDirectUndo(cmd *cobra.Command, s *sandbox.Sandbox) error {
	staged, err := s.Workspace()
	if err != nil || staged.Mode() != workspace.Direct || s.IsLive() {
		return err
	}
	killed, err := staged.EndUnknown()
	if err != nil {
		return err
	}
	atStake := "this also reverts what you edited while " + s.Name + " ran"
	if killed {
		atStake = s.Name + " was killed, so this also reverts what you edited since it started"
	}
	switch agreed, err := confirm(cmd, atStake+". Undo?"); {
	case agreed, err != nil && !killed:
		return nil
	case err != nil:
		return fmt.Errorf("%s; read `sandpit diff %s`, then pass --yes", atStake, s.Name)
	}
	return exitError{exitCheckFailed, errors.New("nothing was undone")}
}
