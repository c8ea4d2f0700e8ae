package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/shard"
)

// shardFlags make `test` one job of a CI matrix.
type shardFlags struct{ share, output string }

func (f *shardFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.share, "shard", "", "run only part `I/N` of the trials, for sandpit report merge")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "with --shard, write its results and journals to `FILE`")
}

func (f *shardFlags) check(cmd *cobra.Command, options *gate.Options, reports []string) (err error) {
	switch info, missing := os.Stat(f.output); {
	case !cmd.Flags().Changed("shard") && f.output != "":
		return errors.New("-o is for a shard; add --shard I/N, or choose a report with --junit, --html or --markdown")
	case !cmd.Flags().Changed("shard"):
		return nil
	case cmd.Flags().Changed("upload"):
		return errors.New("a shard has no verdict to upload; give --upload to `sandpit report merge`")
	case f.output == "-" || missing == nil && info.IsDir():
		return errors.New("-o: name a file, such as 1.shard")
	case slices.ContainsFunc(reports, func(path string) bool {
		return filepath.Clean(path) == filepath.Clean(f.output)
	}):
		return fmt.Errorf("the shard and a report would both go to %q; give each a file of its own", f.output)
	}
	if options.Share, err = result.ParseShare(f.share); err != nil {
		return fmt.Errorf("--shard: %w", err)
	}
	if full, err := filepath.Abs(f.output); err == nil && f.output != "" {
		options.Hide = append(options.Hide, full)
	}
	return nil
}

func (f *shardFlags) write(cmd *cobra.Command, run *result.Run) error {
	if run.Shard == nil {
		return nil
	} else if f.output == "" {
		note(cmd, fmt.Sprintf("shard %s is run %s; to merge it on another machine, add -o FILE", run.Shard, run.ID))
	}
	store, err := openStore()
	if err != nil {
		return err
	}
	if err := writeReport(cmd, run, f.output, func(out io.Writer) error {
		return shard.Write(out, store, run)
	}); err != nil {
		return fmt.Errorf("%w; the shard is kept, and `sandpit report merge` takes its folder, %s", err, run.Dir)
	}
	return nil
}
