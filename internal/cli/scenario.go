package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
	"github.com/sandpit-project/sandpit/internal/state"
)

func newScenario() *cobra.Command {
	return parentCommand("scenario", "Add, list and retire a suite's scenarios", groupRehearse, newScenarioNew(),
		newScenarioLs(), newScenarioRetire())
}

func newScenarioLs() *cobra.Command {
	var asJSON bool
	var dir string
	cmd := &cobra.Command{
		Use:     "ls [SUITE]",
		Short:   "List scenarios with their owners, and what needs attention",
		Example: "  sandpit scenario ls support",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			suite, err := scenario.Load(firstOr(args, dir))
			if err != nil {
				return err
			}
			home, err := state.Open()
			if err != nil {
				return err
			}
			runs, err := result.List(home, suite.Path)
			if err != nil {
				note(cmd, "left out a run: "+err.Error())
			}
			entries, err := upkeep.List(suite, runs, time.Now())
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSONList(cmd.OutOrStdout(), entries)
			case entries == nil:
				note(cmd, "the suite has no scenarios; add one with `sandpit scenario new NAME`")
				return nil
			}
			var rows [][]string
			for _, e := range entries {
				last := "-"
				if e.Last.Trials > 0 {
					last = fmt.Sprintf("%d/%d", e.Last.Passed, e.Last.Trials)
				}
				rows = append(rows,
					[]string{e.ID, cmp.Or(e.Owner, "-"), cmp.Or(e.ReviewBy.String(), "-"), last, upkeepNotes(e)})
			}
			return printTable(cmd.OutOrStdout(), []string{"SCENARIO", "OWNER", "REVIEW BY", "PASSED", "NOTES"}, rows)
		},
	}
	addSuiteFlag(cmd, &dir)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func addSuiteFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "suite", ".", "the suite's `FOLDER` or file")
}

func upkeepNotes(e upkeep.Entry) string {
	if e.Retired != nil {
		return "retired: " + e.Retired.Reason
	}
	var remarks []string
	if e.Overdue {
		remarks = append(remarks, "review overdue")
	}
	if e.Flaky {
		remarks = append(remarks, "flaky")
	}
	return strings.Join(append(remarks, e.Missing...), "; ")
}

func newScenarioRetire() *cobra.Command {
	var dir string
	var why scenario.Retired
	cmd := &cobra.Command{
		Use:     "retire NAME --reason TEXT",
		Short:   "Stop running a scenario, and keep the reason in its file",
		Example: `  sandpit scenario retire gift-cards --reason "The shop no longer sells them."`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			suite, err := scenario.Load(dir)
			if err != nil {
				return err
			}
			one, err := upkeep.Find(suite, args[0])
			if err != nil {
				return err
			}
			why.On = scenario.DateOf(time.Now())
			if err := upkeep.Retire(one, why); err != nil {
				return err
			}
			note(cmd, fmt.Sprintf("retired %s; to bring it back, remove `retired` from %s", one.Name, one.File))
			return nil
		},
	}
	addSuiteFlag(cmd, &dir)
	cmd.Flags().StringVar(&why.Reason, "reason", "", "why, in `TEXT` for whoever reads the file later")
	cmd.Flags().StringVar(&why.By, "by", "", "the `NAME` of who decided")
	return cmd
}

func happenedInSandbox(name string, suite *scenario.Suite) ([]recording.Entry, error) {
	s, err := findSandbox([]string{name})
	if errors.Is(err, sandbox.ErrNotFound) {
		return nil, fmt.Errorf("%q is neither a file nor a sandbox; `sandpit ls --all` lists those", name)
	} else if err != nil {
		return nil, err
	}
	return upkeep.Journaled(s.Dir(), suite.Agent)
}
