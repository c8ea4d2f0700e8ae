package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newPull() *cobra.Command {
	var conflicts conflictFlags
	cmd := &cobra.Command{
		Use:   "pull [NAME]",
		Short: "Bring your changes to the project into a sandbox",
		Long: `Bring what you changed in the project into a sandbox, merged with its own
changes. Its commits are rebased onto yours. A running sandbox is paused for a
moment. If anything conflicts and you don't settle it, nothing changes, and the
exit status is 1. A stopped sandbox pulls by itself when it starts again.`,
		Example:           "  sandpit pull\n  sandpit pull dev --markers",
		Args:              cobra.MaximumNArgs(1),
		GroupID:           groupReview,
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			choices, err := conflicts.choices()
			if err != nil {
				return err
			}
			s, err := findSandbox(args)
			if err == nil {
				err = checkOwnProject(s)
			}
			if err != nil {
				return err
			}
			progress := func(text string) { note(cmd, text) }
			pulled, err := s.Pull(choices, progress)
			for err == nil && askSides(cmd, pulled.Conflicts, &choices) {
				pulled, err = s.Pull(choices, progress)
			}
			if err != nil {
				return err
			}
			tellConflicts(cmd, pulled.Conflicts, "sandpit pull "+s.Name)
			for _, why := range pulled.Stuck {
				note(cmd, why)
			}
			if pulled.Failed() {
				return exitError{exitCheckFailed, errors.New("nothing was pulled")}
			}
			tellHidden(cmd, s, pulled.Hidden)
			note(cmd, s.Name+" is up to date, with your changes to "+termtext.Count(pulled.Files, "file"))
			for _, join := range pulled.Joins {
				note(cmd, "that merged "+join+" there")
			}
			tellMarked(cmd, pulled.Marked, pulled.Survivors, " in the sandbox")
			return nil
		},
	}
	conflicts.add(cmd)
	return cmd
}
