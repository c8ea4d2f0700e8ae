// Package cli is the command line: a file for each command, which parses, calls and prints. Start at
// Main. What all commands share is in usage.go and print.go, and tree_test.go holds them to one style.
package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Exit statuses of Sandpit's own. `run` and `exec` otherwise pass on their command's.
const (
	exitCheckFailed = 1
	exitBadInput    = 2
	exitSandpit     = 125
)

// The groups of the help page.
const (
	groupRun      = "run"
	groupReview   = "review"
	groupPolicy   = "policy"
	groupRehearse = "rehearse"
	groupServe    = "serve"
)

// commands lists them all.
func commands() []func() *cobra.Command {
	anywhere := []func() *cobra.Command{
		newAgent, newDoctor, newDrift, newExport, newImport, newInit, newMask, newPolicy, newPromote, newReport,
		newScenario, newSim, newSynth, newTeam, newToken, newVersion,
	}
	withSandboxes := []func() *cobra.Command{
		newAllow, newApply, newApprove, newAttach, newDeny, newDiff, newDiscard, newExec, newFork, newLog, newLs,
		newMCP, newOpen, newPending, newPrune, newPull, newRestore, newRun, newServe, newSnapshot, newStop, newTest,
		newUndo, newVerify,
		// Sandpit itself runs these: after a run, in a Kubernetes pod, and inside a sandbox.
		newSync, newPod, newConnect,
	}
	for _, command := range withSandboxes {
		anywhere = append(anywhere, func() *cobra.Command { return needingWalls(command()) })
	}
	return anywhere
}

// needingWalls has a command say so on a system that has none. Its help still works.
func needingWalls(cmd *cobra.Command) *cobra.Command {
	if _, err := isolate.Find(); err != nil {
		cmd.RunE = func(*cobra.Command, []string) error { return err }
		for _, child := range cmd.Commands() {
			needingWalls(child)
		}
	}
	return cmd
}

// exitError ends Sandpit with a given status. With no err, all has been said already.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

// errCheckFailed is for a command that has printed why its check failed.
var errCheckFailed = exitError{status: exitCheckFailed}

// passesStatus annotates a command that passes on another's exit status, and so fails with 125.
const passesStatus = "passes-status"

// Main runs one command line and returns the exit status.
func Main(args []string) int {
	needed := commands()
	if len(args) > 0 && args[0] == "run" { // building every command's flags would slow its start
		needed = []func() *cobra.Command{func() *cobra.Command { return needingWalls(newRun()) }}
	}
	root := newRoot(needed)
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitBadInput, err}
		if _, passes := cmd.Annotations[passesStatus]; passes {
			exit.status = exitSandpit
		}
	}
	if exit.err != nil {
		fmt.Fprintln(os.Stderr, termtext.StyleFor(os.Stderr).Red("sandpit:"), termtext.Block(exit.err.Error()))
	}
	return exit.status
}

// Root returns the whole tree of commands, from which the man pages and completions are made.
func Root() *cobra.Command { return newRoot(commands()) }

func newRoot(commands []func() *cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:   "sandpit",
		Short: "A sandbox for AI agents",
		Long: `Sandpit runs any command where its mistakes cost nothing. The command sees the
system's programs and your project, and reaches only the hosts that you list.
What it writes is staged until you apply it.`,
		Example: `  sandpit run -- make test
  sandpit diff
  sandpit apply`,
		Version:           version(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		Args:              unknownCommand,
		PersistentPreRunE: checkFlags,
		RunE:              showHelp,
	}
	root.SetVersionTemplate("sandpit {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return wrongUse(cmd, "%v", err) })
	root.SetHelpCommand(newHelp())
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Run:"},
		&cobra.Group{ID: groupReview, Title: "Review:"},
		&cobra.Group{ID: groupPolicy, Title: "Policy and proof:"},
		&cobra.Group{ID: groupRehearse, Title: "Rehearse:"},
		&cobra.Group{ID: groupServe, Title: "Serve:"},
	)
	for _, command := range commands {
		root.AddCommand(command())
	}
	rewordArgs(root)
	return root
}

// parentCommand holds subcommands. Unlike cobra's default, it fails on one that it doesn't know.
func parentCommand(use, short, group string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, GroupID: group, Args: unknownCommand, RunE: showHelp}
	parent.AddCommand(children...)
	return parent
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }
