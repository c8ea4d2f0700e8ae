package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// withSandboxAndWord runs a command whose arguments are [NAME] WORD.
func withSandboxAndWord(run func(cmd *cobra.Command, s *sandbox.Sandbox, word string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > 2 {
			return wrongUse(cmd, "give one or two arguments")
		}
		s, err := findSandbox(args[:len(args)-1])
		if err != nil {
			return err
		}
		if _, err := findSandbox(args); len(args) == 1 && err == nil {
			return wrongUse(cmd, "%s is a sandbox's name", args[0])
		}
		return run(cmd, s, args[len(args)-1])
	}
}

func newSnapshot() *cobra.Command {
	var list, asJSON bool
	take := withSandboxAndWord(func(cmd *cobra.Command, s *sandbox.Sandbox, label string) error {
		if err := s.Snapshot(label); err != nil {
			return err
		}
		note(cmd, fmt.Sprintf("to come back here: sandpit restore %s %s", s.Name, label))
		return nil
	})
	cmd := &cobra.Command{
		Use:   "snapshot [NAME] LABEL",
		Short: "Keep a sandbox's staged changes and home as they are now",
		Long: `Keep a sandbox's staged changes, home and simulator state as they are now. A
running sandbox is paused for a moment. The host's project is not part of it.`,
		Example:           "  sandpit snapshot dev before-upgrade\n  sandpit snapshot dev --list",
		GroupID:           groupRun,
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			if list || asJSON && len(args) < 2 {
				if len(args) > 1 {
					return wrongUse(cmd, "--list takes no label")
				}
				return listSnapshots(cmd, args, asJSON)
			}
			return take(cmd, args)
		},
	}
	cmd.Flags().BoolVarP(&list, "list", "l", false, "list the snapshots")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func listSnapshots(cmd *cobra.Command, args []string, asJSON bool) error {
	s, err := findSandbox(args)
	if err != nil {
		return err
	}
	snapshots, err := s.Snapshots()
	if err != nil {
		return err
	}
	if asJSON {
		return printJSONList(cmd.OutOrStdout(), snapshots)
	}
	var rows [][]string
	for _, snapshot := range snapshots {
		rows = append(rows, []string{snapshot.Label, age(time.Since(snapshot.Time))})
	}
	return printTable(cmd.OutOrStdout(), []string{"LABEL", "AGE"}, rows)
}

func newRestore() *cobra.Command {
	return &cobra.Command{
		Use:   "restore [NAME] LABEL",
		Short: "Take a sandbox back to a snapshot",
		Long: `Stop a sandbox and take it back to a snapshot. What it has done since is lost,
unless another snapshot or a fork has it. The project is not touched.`,
		Example:           "  sandpit restore dev before-upgrade",
		GroupID:           groupRun,
		ValidArgsFunction: completeSandbox,
		RunE: withSandboxAndWord(func(cmd *cobra.Command, s *sandbox.Sandbox, label string) error {
			if err := checkOwnProject(s); err != nil {
				return err
			}
			wasLive, err := s.Restore(label)
			if wasLive {
				note(cmd, "stopped "+s.Name)
			}
			if err == nil {
				note(cmd, fmt.Sprintf("%s is back at %s", s.Name, label))
			}
			return err
		}),
	}
}

func newFork() *cobra.Command {
	var f adjustFlags
	cmd := &cobra.Command{
		Use:               "fork [NAME] NEW",
		Short:             "Copy a sandbox, to try something else from here",
		Long:              "Make a new, stopped sandbox with the same policy, staged changes, home and\nsimulator state. From then on the two are apart.",
		Example:           "  sandpit fork dev other-way --allow api.example.com\n  sandpit exec other-way -- make test",
		GroupID:           groupRun,
		ValidArgsFunction: completeSandbox,
		RunE: withSandboxAndWord(func(cmd *cobra.Command, s *sandbox.Sandbox, name string) error {
			change, err := f.change(s)
			if err != nil {
				return err
			}
			fork, err := s.Fork(name)
			if err != nil {
				return err
			}
			if err := adjustSandbox(cmd, fork, change); err != nil {
				return errors.Join(err, fork.Discard())
			}
			syncInBackground(fork.Name)
			note(cmd, fmt.Sprintf("forked %s; next: sandpit exec %s -- COMMAND", s.Name, fork.Name))
			return nil
		}),
	}
	f.add(cmd)
	return cmd
}
