package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/sandbox"
)

func newDiscard() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:               "discard [NAME...]",
		Aliases:           []string{"rm"},
		Short:             "Remove a sandbox with its staged changes, home and journal",
		Long:              "Remove a sandbox with its staged changes, home, snapshots and journal. It asks\nfirst if the sandbox is running or has unapplied work. The project is not touched.",
		Example:           "  sandpit discard\n  sandpit discard dev --yes",
		GroupID:           groupReview,
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			for i := range max(len(args), 1) {
				s, err := findSandbox(args[i:])
				if err == nil {
					err = checkOwnProject(s)
				}
				if err != nil {
					return err
				}
				if !yes {
					if err := confirmDiscard(cmd, s); err != nil {
						return err
					}
				}
				if err := s.Discard(); err != nil {
					return err
				}
				note(cmd, "discarded "+s.Name)
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "don't ask")
	return cmd
}

func confirmDiscard(cmd *cobra.Command, s *sandbox.Sandbox) error {
	var atStake string
	if summary, unapplied, _ := s.Changes(); unapplied {
		atStake = fmt.Sprintf("%s has unapplied work (%s)", s.Name, cmp.Or(summary, "which can't be read"))
	} else if s.HoldsWork() {
		atStake = s.Name + " has snapshots or other work"
	} else if s.IsLive() {
		atStake = s.Name + " is running"
	} else {
		return nil
	}
	switch yes, err := confirm(cmd, atStake+". Discard it?"); {
	case yes:
		return nil
	case errors.Is(err, errCannotAsk):
		return fmt.Errorf("%s, and %w; pass --yes to discard it", atStake, err)
	}
	return exitError{exitCheckFailed, errors.New("kept " + s.Name)}
}
