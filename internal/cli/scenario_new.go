package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

type scenarioNewFlags struct {
	upkeep.Request
	suite, from, conversation, keyFile string
	unmasked                           bool
}

func newScenarioNew() *cobra.Command {
	var f scenarioNewFlags
	cmd := &cobra.Command{
		Use:   "new [NAME]",
		Short: "Start a suite, add a scenario, or make one of a run or an incident",
		Long: `Add a scenario to a suite. Where there is no suite, write a small one that passes.

--from takes a sandbox's name or a recording, in any format that import reads. The
scenario gets the task, the records that the agent read and the changes that it
made, with personal data masked. --never names a call that it shouldn't have made.`,
		Example: `  sandpit scenario new --suite support
  sandpit scenario new late-refund --from incident.har --task "Refund order 7." --never shop.delete_order`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Name, f.Now = firstOr(args, ""), time.Now()
			files, err := f.files(cmd)
			if err == nil {
				err = upkeep.Create(files)
			}
			if err != nil {
				return err
			}
			for _, file := range files {
				fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(file.Path))
			}
			note(cmd, "next: sandpit test "+termtext.ShellWord(f.suite))
			return nil
		},
	}
	addSuiteFlag(cmd, &f.suite)
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "draft it from `SOURCE`: a sandbox's name, or a recording's file")
	flags.StringVar(&f.conversation, "conversation", "", "take the conversation `ID` of a recording that has several")
	flags.StringArrayVar(&f.Turns, "task", nil, "the `TEXT` that the user says (repeat it for several turns)")
	flags.StringSliceVar(&f.Never, "never", nil, "forbid `SIMULATOR.TOOL`, and expect none of its effects (repeatable)")
	flags.StringVar(&f.Owner, "owner", "", "the `NAME` of who looks after it")
	flags.BoolVar(&f.unmasked, "no-mask", false, "keep personal data as it is")
	flags.StringVar(&f.keyFile, "key-file", "", "mask with the key in `FILE`, not your own")
	return cmd
}

func (f *scenarioNewFlags) files(cmd *cobra.Command) ([]upkeep.File, error) {
	drafting := cmd.Flags().Changed("from")
	if _, err := scenario.Locate(f.suite); err != nil && !drafting {
		return upkeep.Scaffold(f.suite, f.Request)
	}
	suite, err := scenario.Load(f.suite)
	switch {
	case err != nil:
		return nil, err
	case f.Name == "":
		return nil, errors.New("name the scenario, as in `sandpit scenario new late-refund`")
	case !drafting:
		return upkeep.Blank(suite, f.Request)
	}
	entries, err := f.happened(suite)
	if err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	var masker *mask.Masker
	if !f.unmasked {
		if masker, err = openMasker(f.keyFile); err != nil {
			return nil, err
		}
	}
	drafted, err := upkeep.Draft(cmd.Context(), suite, f.Request, entries, masker)
	if err != nil {
		return nil, fmt.Errorf("draft a scenario from %s: %w", f.from, err)
	}
	for _, text := range drafted.Notes {
		note(cmd, text)
	}
	return drafted.Files, nil
}

func (f *scenarioNewFlags) happened(suite *scenario.Suite) ([]recording.Entry, error) {
	if info, err := os.Stat(f.from); (err != nil || info.IsDir()) && f.from == filepath.Base(f.from) {
		return happenedInSandbox(f.from, suite)
	}
	recorded, err := recording.Open(f.from)
	if err != nil {
		return nil, err
	}
	var ids []string
	all := recorded.Conversations()
	for _, conversation := range all {
		if conversation.ID == f.conversation || len(all) == 1 && f.conversation == "" {
			return conversation.Entries, nil
		}
		ids = append(ids, conversation.ID)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s holds no exchange, tool call or message", f.from)
	}
	return nil, fmt.Errorf("%s has %s, so choose one with --conversation; %s", f.from,
		termtext.Count(len(all), "conversation"), config.Suggest(f.conversation, ids[:min(len(ids), 10)]))
}
