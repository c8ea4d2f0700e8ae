package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/learn"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func simNewCommand() *cobra.Command {
	var from []string
	var options infer.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "new FOLDER --from FILE...",
		Short: "Make a simulator from OpenAPI, a recording or an MCP tool list",
		Long: `Make a simulator from documents and recordings. With a simulator among the
sources, improve that one and keep its hand edits. What can't be worked out
is marked todo, and fails with an error that says what to add.`,
		Example: `  sandpit sim new sims/mail --from openapi.yaml
  sandpit sim new sims/pay --from openapi.yaml --only /v1/customers
  sandpit sim new sims/pay --from sims/pay --from traffic.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Host = strings.ToLower(options.Host)
			draft, err := infer.Read(from, options)
			if err != nil {
				return err
			}
			simulator, err := draft.Write(args[0])
			if err != nil {
				return err
			}
			if err := printSimTools(cmd.OutOrStdout(), simulator, draft.HeldOut, asJSON); err != nil {
				return err
			}
			for _, text := range append(draft.Notes, summarizeSim(draft, simulator, args[0])...) {
				note(cmd, text)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&from, "from", nil, "a `FILE` to read, or a simulator to improve (repeatable)")
	flags.StringSliceVar(&options.Only, "only", nil,
		"keep only the routes under this path, or the tools with this `PATTERN` (repeatable)")
	flags.StringVar(&options.Host, "host", "", "the `HOST` to simulate, of a recording that has several")
	flags.BoolVar(&asJSON, "json", false, "list the tools as JSON")
	_ = cmd.MarkFlagRequired("from") // the flag exists
	return cmd
}

func summarizeSim(draft *infer.Draft, simulator *sim.Simulator, dir string) (lines []string) {
	var heldOut learn.Score
	stateful, todo := 0, 0
	for name, tool := range simulator.Tools {
		if heldOut = heldOut.Plus(draft.HeldOut[name]); tool.Todo != "" {
			todo++
		} else if tool.Example == nil {
			stateful++
		}
	}
	if draft.Replayed.Calls() > 0 {
		lines = append(lines, "on the recorded calls: "+describeScore(draft.Replayed),
			"on calls held out: "+cmp.Or(describeScore(heldOut), "too few to say"))
	}
	return append(lines, fmt.Sprintf("made %s: %d with state, %d to do; try `sandpit sim serve %s`",
		termtext.Count(len(simulator.Tools), "tool"), stateful, todo, termtext.ShellWord(dir)))
}

// describeScore reads "9 of 12 right (75%), 2 loud, 1 wrong", and is empty for no calls.
func describeScore(score learn.Score) string {
	if score.Calls() == 0 {
		return ""
	}
	text := fmt.Sprintf("%d of %d right (%d%%)", score.Right, score.Calls(), 100*score.Right/score.Calls())
	for i, count := range []int{score.Incomplete, score.Loud, score.Wrong} {
		if count > 0 {
			text += fmt.Sprintf(", %d %s", count, [...]string{"incomplete", "loud", "wrong"}[i])
		}
	}
	return text
}
