package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/synth"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newSynth() *cobra.Command {
	var options synth.Options
	var output, formatName string
	cmd := &cobra.Command{
		Use:   "synth SOURCE [-o OUT]",
		Short: "Make up records from a JSON Schema, a simulator or a sample",
		Example: `  sandpit synth customer.schema.json -n 5
  sandpit synth customers.csv -n 100000 -o many.csv
  sandpit synth sims/shop -n 500 --random-seed 7 -o big-seed`,
		GroupID: groupRehearse,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			collections, err := synth.Load(args[0], options)
			if err != nil {
				return err
			}
			extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(output), "."))
			usual := cmp.Or(extension, string(synth.JSON))
			if output == "" {
				usual = string(synth.JSONLines)
			}
			format, err := config.OneOf([]byte(cmp.Or(formatName, usual)), synth.JSON, synth.JSONLines, synth.CSV)
			switch {
			case err != nil:
				return fmt.Errorf("the output's format: %w", err)
			case len(collections) > 1 && (output == "" || extension != ""):
				return fmt.Errorf("%s has %d collections, which need a file each; name a folder with -o", args[0],
					len(collections))
			case output == "":
				return collections[0].Write(cmd.OutOrStdout(), format, func() {})
			case mask.Within(output, args[0]):
				return fmt.Errorf("write %s: it is or lies within the source, which is never changed; name another "+
					"output", output)
			}
			return writeCollections(cmd, collections, output, format, options.Count)
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&options.Count, "count", "n", 100, "make `N` records in each collection")
	flags.Uint64Var(&options.Seed, "random-seed", 1, "the same `N` makes the same records")
	flags.Float64Var(&options.Awkward, "awkward", 0.15,
		"the `SHARE` of records with gaps, long or non-Latin text, or a near duplicate")
	flags.StringVarP(&output, "output", "o", "",
		"write to `OUT`: a .json, .jsonl or .csv file, or a folder (default: JSON Lines on standard output)")
	flags.StringVar(&formatName, "format", "",
		"write `FORMAT`, json, jsonl or csv, where the output's name doesn't say")
	return cmd
}

func writeCollections(cmd *cobra.Command, collections []*synth.Collection, output string, format synth.Format,
	count int) error {
	progress, done := termtext.NewProgress(cmd.ErrOrStderr(), "making"), int64(0)
	home, _ := state.Open() // without one, a file is known only by the receipt beside it
	made := func() { done++; progress.Set(done, int64(count)*int64(len(collections))) }
	for _, c := range collections {
		path := output
		if filepath.Ext(output) == "" {
			path = filepath.Join(output, filepath.Base(c.Name)+"."+string(format))
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		err := atomicfile.Stream(path, 0o644, func(w io.Writer) error { return c.Write(w, format, made) })
		if progress.Clear(); err != nil {
			return err
		}
		if err := mask.WriteReceipts(home, path); err != nil {
			return err
		}
		note(cmd, fmt.Sprintf("wrote %s to %s", termtext.Count(count, "record"), path))
	}
	return nil
}
