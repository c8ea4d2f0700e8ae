package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// wrongUse words each mistake in a command line alike: what is wrong, then what is right.
func wrongUse(cmd *cobra.Command, format string, args ...any) error {
	problem := fmt.Sprintf(format, args...)
	if !cmd.HasParent() || cmd.HasSubCommands() && cmd.Use == cmd.Name() {
		return fmt.Errorf("%s; see `%s --help`", problem, cmd.CommandPath())
	}
	return fmt.Errorf("%s\nusage: %s %s\nsee `%s --help`", problem, cmd.Parent().CommandPath(), cmd.Use,
		cmd.CommandPath())
}

// rewordArgs makes every command below parent say which argument is amiss, where cobra only counts them.
// A command that has better words returns them as an exitError.
func rewordArgs(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		rewordArgs(cmd)
		accepts := cmd.Args
		if accepts == nil {
			continue
		}
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := accepts(cmd, args)
			if _, worded := errors.AsType[exitError](err); err == nil || worded {
				return err
			}
			for n := len(args) - 1; n >= 0; n-- {
				if accepts(cmd, args[:n]) == nil {
					return wrongUse(cmd, "unexpected argument %q", args[n])
				}
			}
			return wrongUse(cmd, "an argument is missing")
		}
	}
}

// unknownCommand is the check of arguments for a command that only holds others.
func unknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	problem := fmt.Sprintf("unknown command %q", args[0])
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		problem += fmt.Sprintf(" (did you mean %s?)", strings.Join(near, " or "))
	}
	return exitError{exitBadInput, wrongUse(cmd, "%s", problem)}
}

// checkFlags does what cobra is about to, in plainer words.
func checkFlags(cmd *cobra.Command, _ []string) error {
	var missing []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil && !flag.Changed {
			missing = append(missing, "--"+flag.Name)
		}
	})
	if missing != nil {
		return wrongUse(cmd, "give %s", strings.Join(missing, " and "))
	}
	if err := cmd.ValidateFlagGroups(); err != nil { // it ends "[a b] were all set"
		names, _, _ := strings.Cut(err.Error()[strings.LastIndexByte(err.Error(), '[')+1:], "]")
		return wrongUse(cmd, "--%s don't go together", strings.ReplaceAll(names, " ", " and --"))
	}
	return nil
}

// newHelp stands in for cobra's, which exits 0 for a command that doesn't exist.
func newHelp() *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND...]", Short: "Describe a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, _ := cmd.Root().Find(args) // what it doesn't know is left over
			if err := unknownCommand(topic, rest); err != nil && topic.HasSubCommands() {
				return err
			}
			topic.InitDefaultHelpFlag()
			topic.InitDefaultVersionFlag()
			return topic.Help()
		},
	}
}
