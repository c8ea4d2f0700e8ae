package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policytool"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

func newPolicySuggest() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "suggest [NAME]",
		Short: "Turn a sandbox's denials into rules",
		Long: `Print the rules that would let through what a sandbox was denied, and after
run --trace the paths that it missed. The agent chose these names: read them
before you add them to your policy. No file is changed.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := findSandbox(args)
			if err != nil {
				return err
			}
			draft, err := policytool.Suggest(s.Policy, placeOf(s.Record), journal.Events(s.Dir()), journal.KindUnseen)
			if err != nil {
				return err
			} else if asJSON {
				draft.Policy.Version = 1
				return printJSON(cmd.OutOrStdout(), draft)
			}
			text, err := policytool.Format(draft.Policy)
			fmt.Fprint(cmd.OutOrStdout(), termtext.Block(text))
			mentionOmitted(cmd, "no rule for", draft)
			if text != "" {
				note(cmd, "the agent chose these; add those that you agree with to "+policy.FileName+
					", then `sandpit policy trust`")
			} else if len(draft.Omitted) == 0 {
				note(cmd, s.Name+" was denied nothing")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func mentionOmitted(cmd *cobra.Command, heading string, draft policytool.Draft) {
	for _, omitted := range draft.Omitted {
		note(cmd, fmt.Sprintf("%s %s: %s", heading, omitted.What, omitted.Why))
	}
}

func newPolicyImport() *cobra.Command {
	var output string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Make a policy from srt's or Claude Code's settings",
		Long: `Make a policy from the settings of srt (Anthropic's sandbox runtime) or Claude
Code, or from the MCP servers of Claude Code, Codex or Gemini CLI, and list what
couldn't be carried over. Relative paths start at this project.`,
		Example: "  sandpit policy import .claude/settings.json -o sandpit.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			draft, err := importSettings(args[0])
			if err != nil {
				return err
			}
			text, err := policytool.Format(draft.Policy)
			if err == nil && output != "" {
				err = writeNewPolicy(cmd, output, text)
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd.OutOrStdout(), draft)
			case output == "":
				fmt.Fprint(cmd.OutOrStdout(), termtext.Block(text))
			}
			mentionOmitted(cmd, "not carried over:", draft)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write a new `FILE`, not standard output")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func importSettings(path string) (policytool.Draft, error) {
	_, record, err := plannedRecord(policy.Policy{})
	if err != nil {
		return policytool.Draft{}, err
	}
	text, err := textfile.Read(path, policytool.MaxImportSize)
	if err != nil {
		return policytool.Draft{}, err
	}
	draft, err := policytool.Import(text, placeOf(record))
	if err != nil {
		return draft, fmt.Errorf("import %s: %w", path, err)
	}
	return draft, nil
}

func writeNewPolicy(cmd *cobra.Command, path, text string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists; name a new file, or leave out -o and merge by hand", path)
	}
	if err := atomicfile.Write(path, []byte(text), 0o644); err != nil {
		return err
	}
	note(cmd, "wrote "+path+"; next: sandpit policy check, then sandpit policy trust")
	return nil
}
