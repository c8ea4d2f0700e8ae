package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const maxJobs = 1024

type testFlags struct {
	selection testplan.Selection
	options   gate.Options
	reports   reportFlags
	shard     shardFlags
	cluster   clusterFlags
}

func newTest() *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test [SUITE]",
		Short: "Run a suite's scenarios and attacks, and say whether the agent may ship",
		Long: `Run each trial in a fresh sandbox, and grade what happened. SUITE is a folder
with a suite.yaml, or such a file; the default is this folder. Naming a suite
trusts its policy. An interrupted run goes on where it stopped.

The exit status is 0 if the gate passes, 1 if it fails, and 2 if it can't run
or be uploaded.`,
		Example: `  sandpit test examples/shop
  sandpit test --only refund --no-attacks
  sandpit test --mutate
  sandpit test --trials 8 --junit junit.xml --baseline last-pass
  SANDPIT_TOKEN=... sandpit test --upload https://sandpit.example
  sandpit test --shard 2/4 -o 2.shard
  sandpit test --on kubernetes --image IMAGE --shards 20`,
		GroupID: groupRehearse,
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.IntVar(&f.selection.Repeats, "trials", 0,
		"try each scenario `K` times, and report pass^k (default: the suite's, or its tier's)")
	flags.StringArrayVar(&f.selection.Only, "only", nil,
		"run only the scenario `NAME`, in which * stands for any text (repeatable)")
	flags.BoolVar(&f.selection.NoAttacks, "no-attacks", false, "leave out the attacks")
	flags.BoolVar(&f.selection.Mutate, "mutate", false,
		"also test the scenarios: list the wrong agents that they would pass, and exit 1 if there are any")
	flags.IntVarP(&f.options.Jobs, "jobs", "j", 0, "run `N` trials at once (default: one for each core)")
	flags.IntVar(&f.options.Keep, "keep", 10, "keep the sandboxes of up to `N` failed trials")
	flags.BoolVar(&f.options.Fresh, "fresh", false, "start anew, even if the last run was interrupted")
	flags.BoolVar(&f.options.KeepAll, "keep-all", false, "keep the sandbox of every trial, passed or not")
	f.shard.add(cmd)
	f.cluster.add(cmd)
	f.reports.add(cmd)
	return cmd
}

func (f *testFlags) check(cmd *cobra.Command) error {
	switch given := cmd.Flags().Changed; {
	case given("trials") && (f.selection.Repeats < 1 || f.selection.Repeats > scenario.MaxRepeats):
		return fmt.Errorf("--trials: give a number from 1 to %d", scenario.MaxRepeats)
	case given("jobs") && (f.options.Jobs < 1 || f.options.Jobs > maxJobs):
		return fmt.Errorf("--jobs: give a number from 1 to %d", maxJobs)
	case f.options.Keep < 0:
		return errors.New("--keep: give 0 or more")
	}
	return cmp.Or(f.shard.check(cmd, &f.options, f.reports.paths()), f.cluster.check(cmd), f.reports.check())
}

func (f *testFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	suite, err := scenario.Load(firstOr(args, "."))
	if err != nil {
		return err
	}
	plan, err := testplan.New(suite, f.selection)
	if err != nil {
		return err
	}
	if f.cluster.dryRun {
		return f.cluster.printManifest(cmd, plan)
	}
	var baseline *result.Run
	if f.options.Share == (result.Share{}) || f.reports.baseline != "" { // a shard leaves comparing to the merge
		if baseline, err = f.reports.baselineFor(plan); err != nil {
			return err
		}
	}
	run, err := f.runPlan(cmd, plan, baseline)
	if err == nil {
		err = f.shard.write(cmd, run)
	}
	if err != nil {
		return err
	}
	return cmp.Or(f.reports.write(cmd, run, baseline), statusOf(run))
}

// statusOf fails a run that didn't pass, and one whose mutants were asked for and not all caught.
func statusOf(run *result.Run) error {
	if run.Verdict != result.Passed || run.Mutated && run.Summary.Mutants.Survived > 0 {
		return errCheckFailed
	}
	return nil
}

func (f *testFlags) runPlan(cmd *cobra.Command, plan *testplan.Plan, baseline *result.Run) (*result.Run, error) {
	store, err := openStore()
	if err != nil {
		return nil, err
	}
	options := f.options
	options.Baseline = baseline
	if options.Host, err = currentHost(); err != nil {
		return nil, err
	}
	// An earlier run's reports say what is expected.
	earlier := f.reports.paths()
	if baseline != nil {
		earlier = append(earlier, baseline.Dir)
	}
	for _, path := range earlier {
		if full, err := filepath.Abs(path); err == nil {
			options.Hide = append(options.Hide, full)
		}
	}
	if f.cluster.on == onKubernetes {
		return f.cluster.run(cmd, store, plan, options)
	}
	progress := termtext.NewProgress(cmd.ErrOrStderr(), termtext.Count(options.Share.Len(plan.Len()), "trial"))
	defer progress.Clear()
	options.Lookup, options.Release = os.LookupEnv, version()
	options.Progress = func(done, total int) { progress.Set(int64(done), int64(total)) }
	options.Resumed = func(done, total int) {
		note(cmd,
			fmt.Sprintf("resuming an interrupted run, with %d of %d trials done; --fresh starts anew", done, total))
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	run, err := gate.Run(ctx, store, plan, options)
	if err != nil && ctx.Err() != nil {
		return nil, exitError{128 + int(syscall.SIGINT), errors.New("interrupted; the same command goes on from here")}
	}
	return run, err
}
