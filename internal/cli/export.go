package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/report/export"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

type exportFlags struct {
	output, format, keyFile string
	statuses, scenarios     []string
	attacked, mask          bool
}

func newExport() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export [RUN]",
		Short: "Write a run's trajectories with their grades",
		Long: `Write the trials of a run of sandpit test, one JSON object a line, as ATIF or as
OpenAI chat. RUN is as for sandpit report.`,
		Example: `  sandpit export -o trials.jsonl
  sandpit export --format openai --grade pass --attacked=false --mask -o train.jsonl`,
		GroupID: groupRehearse,
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "-", "write to `FILE`")
	flags.StringVar(&f.format, "format", string(export.ATIF), "`FORMAT` is atif or openai")
	flags.StringSliceVar(&f.statuses, "grade", nil,
		"take only trials with `GRADE`: pass, fail or ungraded (repeatable; also spelled --status)")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(map[string]string{"status": "grade"}[name], name))
	})
	flags.StringArrayVar(&f.scenarios, "only", nil,
		"take only the scenario `NAME`, in which * stands for any text (repeatable)")
	flags.BoolVar(&f.attacked, "attacked", false, "take only trials under attack; with =false, only the others")
	flags.BoolVar(&f.mask, "mask", false, "replace personal data by pseudonyms")
	flags.StringVar(&f.keyFile, "key-file", "", "mask with the key in `FILE`, not your own")
	return cmd
}

func (f *exportFlags) run(cmd *cobra.Command, args []string) error {
	options := export.Options{Scenarios: f.scenarios}
	if err := options.Format.UnmarshalText([]byte(f.format)); err != nil {
		return fmt.Errorf("--format: %w", err)
	}
	for _, text := range f.statuses {
		status, err := config.OneOf([]byte(text), result.Pass, result.Fail, result.Ungraded)
		if err != nil {
			return fmt.Errorf("--grade: %w", err)
		}
		options.Statuses = append(options.Statuses, status)
	}
	if cmd.Flags().Changed("attacked") {
		options.Attacked = &f.attacked
	}
	if f.output == "" {
		return errors.New("name a file with -o, or - for standard output")
	}
	run, err := findRun(firstOr(args, ""))
	if err != nil {
		return err
	}
	if f.mask || f.keyFile != "" {
		if options.Masker, err = openMasker(f.keyFile); err != nil {
			return err
		}
		if err := learnSeeds(cmd.Context(), options.Masker, run.Suite); err != nil {
			note(cmd, "masking without the suite's seeds, so a name that is only in prose may be missed: "+err.Error())
		}
	}
	count := 0
	err = writeReport(cmd, run, f.output, func(out io.Writer) (err error) {
		if count, err = export.Write(out, run, options); err == nil && count == 0 {
			return fmt.Errorf("no trial of run %s is left by these filters; `sandpit report` shows what it has", run.ID)
		}
		return err
	})
	if err == nil {
		note(cmd, fmt.Sprintf("wrote %s of run %s", termtext.Count(count, "trajectory"), run.ID))
	}
	return err
}

func openMasker(keyFile string) (*mask.Masker, error) {
	home, err := state.Open()
	if err != nil {
		return nil, err
	}
	var key []byte
	if keyFile == "" {
		key, err = mask.StateKey(home)
	} else {
		key, err = mask.ReadKey(keyFile)
	}
	if err != nil {
		return nil, err
	}
	return mask.New(key), nil
}

func learnSeeds(ctx context.Context, masker *mask.Masker, suitePath string) error {
	suite, err := scenario.Load(suitePath)
	if err != nil {
		return err
	}
	simulators, err := suite.LoadSimulators()
	for _, simulator := range simulators {
		seeds := suite.SeedsOf(simulator.Name)
		if simulator.Seed != "" {
			seeds = append(seeds, filepath.Join(simulator.Dir, simulator.Seed))
		}
		for _, seed := range seeds {
			err = errors.Join(err, masker.Learn(ctx, seed))
		}
	}
	return err
}
