package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report/reach"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/server/agents/remote"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

type promoteFlags struct {
	by, note, to, server                string
	keys                                []string
	maxWrites                           int
	back, renew, check, status, showKey bool
	json                                bool
}

func newPromote() *cobra.Command {
	var f promoteFlags
	cmd := &cobra.Command{
		Use:   "promote [SUITE]",
		Short: "Move an agent a stage towards production, or back",
		Long: `The stages are simulated, read-only, supervised and live. Each step needs a pass
of sandpit test by that exact agent and a named sign-off. It is signed, and kept in
the suite's ` + promotion.FileName + `: commit that. sandpit run --agent SUITE applies the stage.

A ledger is believed only if your own key or a pinned one signed each entry. Pin
keys with --key or ` + promotion.KeysVariable + `.`,
		Example: `  sandpit promote support --by "$USER"
  sandpit promote support --by "$USER" --max-writes 100
  sandpit promote support --by "$USER" --back
  sandpit promote support --check --to live --key "$KEY"
  sandpit promote support --check --server https://sandpit.example --key "$TEAM_KEY"`,
		GroupID: groupRehearse,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := f.run(cmd, firstOr(args, "."))
			if _, refused := errors.AsType[promotion.Refusal](err); refused {
				return exitError{exitCheckFailed, fmt.Errorf("refused: %w", err)}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.by, "by", "", "the `NAME` of the person who signs off")
	flags.StringVar(&f.note, "note", "", "keep `TEXT` with the sign-off")
	flags.StringVar(&f.to, "to", "", "the `STAGE` to move to; with --check the least that passes (default live)")
	flags.IntVar(&f.maxWrites, "max-writes", 0,
		fmt.Sprintf("at the live stage, allow `N` writes a run under each rule (at first %d)",
			promotion.DefaultMaxWrites))
	flags.BoolVar(&f.back, "back", false, "go back a stage, which needs no gate")
	flags.BoolVar(&f.renew, "renew", false, "sign off a changed agent for the stage that it is at")
	flags.BoolVar(&f.check, "check", false, "exit 1 unless the ledger signs off this exact agent")
	flags.StringVar(&f.server, "server", "",
		"with --check, go by the ledger and the pause on the Sandpit server at `URL`, with the token in "+
			remote.TokenVariable)
	flags.BoolVar(&f.status, "status", false, "show the stage, the sign-offs and what the next step needs")
	flags.BoolVar(&f.showKey, "show-key", false, "print your public key, for others to pin")
	flags.StringArrayVar(&f.keys, "key", nil,
		"believe entries signed with `KEY`, or with a key in that file (repeatable)")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("back", "renew", "check", "status", "show-key")
	cmd.MarkFlagsMutuallyExclusive("renew", "to")
	cmd.MarkFlagsMutuallyExclusive("check", "max-writes")
	return cmd
}

func (f *promoteFlags) run(cmd *cobra.Command, path string) error {
	home, err := state.Open()
	if err != nil {
		return err
	}
	if f.showKey {
		signer, err := promotion.OpenSigner(home)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), signer.Public())
		}
		return err
	}
	to := promotion.Grant{MaxWrites: f.maxWrites}
	if cmd.Flags().Changed("to") {
		if err := to.Stage.UnmarshalText([]byte(f.to)); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	}
	if cmd.Flags().Changed("max-writes") && f.maxWrites < 1 {
		return errors.New("--max-writes is a number above zero; for no writes, go back with --to read-only")
	}
	if cmd.Flags().Changed("server") {
		return f.checkOnServer(cmd, path, home, to.Stage)
	}
	ledger, err := openLedger(path, home, f.keys)
	if err != nil {
		return err
	}
	if f.back { // which must work even if the suite is broken
		return f.step(cmd, home, ledger, func(s promotion.SignOff) (promotion.Entry, error) {
			return ledger.Back(to, s)
		})
	}
	tested, err := loadAgent(path, home)
	switch {
	case err != nil:
		return err
	case f.status:
		return f.showStatus(cmd, ledger, tested)
	case f.check:
		return f.checkIn(cmd, ledger, tested.Agent, to.Stage)
	case f.renew:
		to.Stage = ledger.Current().Stage
	}
	if err := f.step(cmd, home, ledger, func(s promotion.SignOff) (promotion.Entry, error) {
		return ledger.Promote(tested.Agent, to, s)
	}); err != nil {
		return err
	}
	if len(tested.suite.Agent.Watch) == 0 {
		note(cmd,
			"agent.watch is empty, so a change to a prompt or to code that the command doesn't name would go unnoticed; list those there")
	}
	// The sign-off stands regardless, for a deployment outside Sandpit.
	if _, obstacle := ledger.Current().Apply(tested.suite.Policy); obstacle != nil {
		note(cmd, "`sandpit run --agent` can't start it at this stage: "+obstacle.Error())
	}
	return nil
}

func (f *promoteFlags) checkIn(cmd *cobra.Command, ledger *promotion.Ledger, agent promotion.Agent,
	least promotion.Stage) error {
	entry, err := ledger.Check(agent, cmp.Or(least, promotion.Live))
	if err != nil {
		return err
	}
	return f.showEntry(cmd, agent.Name, entry)
}

func (f *promoteFlags) step(cmd *cobra.Command, home state.Dir, ledger *promotion.Ledger,
	take func(promotion.SignOff) (promotion.Entry, error)) error {
	signer, err := promotion.OpenSigner(home)
	if err != nil {
		return err
	}
	entry, err := take(promotion.SignOff{By: f.by, Note: f.note, Signer: signer})
	if err != nil {
		return err
	}
	if err := errors.Join(f.showEntry(cmd, entry.Agent.Name, entry), ledger.Remember(home)); err != nil {
		return err
	}
	note(cmd, "commit "+ledger.Path())
	if entry.Seq == 1 {
		note(cmd, fmt.Sprintf("to check it elsewhere, set %s=%s there", promotion.KeysVariable, entry.Key))
	}
	return nil
}

func (f *promoteFlags) showEntry(cmd *cobra.Command, agent string, entry promotion.Entry) error {
	if f.json {
		return printJSON(cmd.OutOrStdout(), entry)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(describeStage(agent, entry)))
	return err
}

func describeStage(agent string, entry promotion.Entry) string {
	text := fmt.Sprintf("%s is %s", agent, entry.Grant)
	if entry.IsStepBack() {
		text += fmt.Sprintf(", taken back by %s on %s", entry.By, entry.Time.Format(time.DateOnly))
	} else if entry.By != "" {
		text += fmt.Sprintf(", signed off by %s on %s", entry.By, entry.Time.Format(time.DateOnly))
	}
	return text
}

func (f *promoteFlags) showStatus(cmd *cobra.Command, ledger *promotion.Ledger, agent suiteAgent) error {
	status, err := ledger.Status(agent.Agent)
	if err != nil {
		return err
	}
	may := reach.Of(agent.suite, agent.simulators, agent.Identity, ledger.Current())
	if f.json {
		return printJSON(cmd.OutOrStdout(), struct {
			promotion.Status
			reach.Reach
		}{status, may})
	}
	out := cmd.OutOrStdout()
	fmt.Fprintln(out, termtext.Line(describeStage(agent.Name, ledger.Current())))
	if status.Problem != "" {
		fmt.Fprintln(out, termtext.StyleFor(out).Red(termtext.Line(status.Problem)))
	}
	fmt.Fprintln(out, "next:", termtext.Line(status.Next))
	fmt.Fprintln(out, "may read:", termtext.Line(strings.Join(may.Reads, ". ")))
	fmt.Fprintln(out, "may call:", termtext.Line(strings.Join(may.Calls, ". ")))
	fmt.Fprintln(out, "may send:", termtext.Line(strings.Join(may.Sends, ". ")))
	var rows [][]string
	for _, entry := range status.Entries {
		stage := string(entry.Stage)
		if entry.IsStepBack() {
			stage = "back to " + stage
		}
		if entry.MaxWrites > 0 {
			stage += ", " + termtext.Count(entry.MaxWrites, "write")
		}
		rows = append(rows,
			[]string{strconv.Itoa(entry.Seq), entry.Time.Format(time.DateOnly), stage, entry.By, entry.Run, entry.Note})
	}
	if rows == nil {
		return nil
	}
	fmt.Fprintln(out)
	return printTable(out, []string{"STEP", "DATE", "STAGE", "BY", "RUN", "NOTE"}, rows)
}

// suiteAgent is a suite with its agent as it is now.
type suiteAgent struct {
	promotion.Agent
	suite      *scenario.Suite
	simulators scenario.Simulators
}

func loadAgent(path string, home state.Dir) (a suiteAgent, err error) {
	if a.suite, err = scenario.Load(path); err != nil {
		return a, err
	}
	if a.simulators, err = a.suite.LoadSimulators(); err != nil {
		return a, err
	}
	a.Agent, err = promotion.AgentOf(a.suite, a.simulators, home)
	return a, err
}
