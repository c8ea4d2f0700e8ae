package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/shard"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

type mergeFlags struct {
	suite   string
	reports reportFlags
}

func newMerge() *cobra.Command {
	var f mergeFlags
	cmd := &cobra.Command{
		Use:   "merge SHARD...",
		Short: "Join the shards of a run, and give the gate's verdict",
		Long: `Join what sandpit test --shard I/N made into one stored run. SHARD is a file
from its -o, a folder that holds only such files, or a shard's run id or folder.

The exit status is 0 if the gate passes, 1 if it fails, and 2 if a shard is
missing, doubled, unfinished, damaged, or of another agent, plan or release.`,
		Example: `  sandpit report merge *.shard --junit junit.xml
  sandpit report merge shards/ --suite evals && sandpit export -o trials.jsonl`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.suite, "suite", "",
		"check the shards against `SUITE`, and count the run for it (default: where they had it)")
	f.reports.add(cmd)
	return cmd
}

func (f *mergeFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.reports.check(); err != nil {
		return err
	}
	store, err := openStore()
	if err != nil {
		return err
	}
	sources, err := findShards(store, args)
	if err != nil {
		return err
	}
	shards, err := shard.Open(store, sources)
	if err != nil {
		return err
	}
	plan, err := f.plan(cmd, shards)
	if err != nil {
		return err
	}
	baseline, err := f.reports.baselineFor(plan)
	if err != nil {
		return err
	}
	run, err := mergeShards(cmd, shards, plan, baseline)
	if err != nil {
		return err
	}
	for _, source := range sources { // they tell a later trial what is expected of it
		_ = result.NoteReport(store.State, run.Suite, source)
	}
	return cmp.Or(f.reports.write(cmd, run, baseline), statusOf(run))
}

func (f *mergeFlags) plan(cmd *cobra.Command, shards *shard.Set) (*testplan.Plan, error) {
	if f.suite == "" {
		f.suite = shards.FindSuite()
	}
	if f.suite != "" {
		suite, err := scenario.Load(f.suite)
		if err != nil {
			return nil, err
		}
		return shards.PlanOf(suite)
	}
	note(cmd, "the shards' suite isn't here, so this run won't count for promotion; name it with --suite")
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return shards.PlanAsTold(here), err
}

func mergeShards(cmd *cobra.Command, shards *shard.Set, plan *testplan.Plan,
	baseline *result.Run) (*result.Run, error) {
	host, err := currentHost()
	if err != nil {
		return nil, err
	}
	progress := termtext.NewProgress(cmd.ErrOrStderr(), "merging "+termtext.Count(plan.Len(), "trial"))
	defer progress.Clear()
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	run, err := shards.Merge(
		ctx,
		plan,
		shard.Options{
			Host:     host,
			Baseline: baseline,
			Progress: func(done, total int) { progress.Set(int64(done), int64(total)) },
		},
	)
	if err != nil && ctx.Err() != nil {
		return nil, exitError{128 + int(syscall.SIGINT), errors.New("interrupted; nothing was merged")}
	}
	return run, err
}

// findShards turns each name into files and runs' folders. CI systems unpack each artifact into a folder of its own.
func findShards(store sandbox.Store, names []string) (sources []string, err error) {
	for _, name := range names {
		if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			run, err := result.Find(store.State, name)
			if err != nil {
				return nil, fmt.Errorf("%q is no file, folder or run's id", name)
			}
			name = run.Dir
		} else if err == nil && info.IsDir() {
			name += string(filepath.Separator) // so that a link to it is followed
		} else if filepath.Base(name) == result.RunFile {
			name = filepath.Dir(name)
		}
		err := filepath.WalkDir(name, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			_, noRun := os.Stat(filepath.Join(path, result.RunFile))
			hidden := path != name && strings.HasPrefix(entry.Name(), ".")
			if !hidden && (noRun == nil || !entry.IsDir()) {
				sources = append(sources, path)
			}
			if len(sources) > result.MaxShards {
				return fmt.Errorf("%s holds more than %d files; name the shards", name, result.MaxShards)
			} else if entry.IsDir() && (hidden || noRun == nil) {
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}
