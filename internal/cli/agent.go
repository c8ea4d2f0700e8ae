package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newAgent() *cobra.Command {
	return parentCommand("agent", "Register, list and pause the agents of the server's teams", groupServe,
		newAgentAdd(), newAgentList(), newAgentRemove(), newAgentPause(), newAgentResume(), newAgentKey())
}

// teamAgents is what the commands on agents work with.
type teamAgents struct {
	*agents.Agents
	// teams is the one that --team names, or else all.
	teams []team.Team
}

// withAgents gives a command the flag --team, and what it is to run.
func withAgents(cmd *cobra.Command, run func(args []string, registry teamAgents) error) *cobra.Command {
	name := cmd.Flags().String("team", "", "the team's `NAME`, where there are several")
	cmd.RunE = withTeams(func(_ *cobra.Command, args []string, db *team.DB) error {
		home, err := state.Open()
		if err != nil {
			return err
		}
		teams, err := chosenTeams(db, *name)
		if err != nil {
			return err
		}
		teams = slices.DeleteFunc(teams, func(t team.Team) bool { return t.Name == team.LocalName && *name == "" })
		return run(args, teamAgents{agents.New(home, db), teams})
	})
	return cmd
}

// forOneTeam is withAgents for a command that acts on one team.
func forOneTeam(cmd *cobra.Command,
	run func(args []string, registry teamAgents, operator team.Caller) error) *cobra.Command {
	return withAgents(cmd, func(args []string, registry teamAgents) error {
		if len(registry.teams) == 0 {
			return errors.New("there is no team yet; add one with `sandpit team add NAME`")
		} else if len(registry.teams) > 1 {
			return errors.New("there are several teams; name one with --team")
		}
		return run(args, registry, team.Operator(registry.teams[0].Name))
	})
}

func newAgentAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add SUITE",
		Short: "Make a suite on this machine one of a team's agents",
		Long: `Make a suite on this machine one of a team's agents. The server reads it where it
lies, so updating that checkout updates the agent. Adding a suite trusts it with this
machine's files, but it reaches only the hosts that the team's policy allows.`,
		Example: "  sandpit agent add /srv/agents/support --team payments",
		Args:    cobra.ExactArgs(1),
	}
	return forOneTeam(cmd, func(args []string, registry teamAgents, operator team.Caller) error {
		id, err := registry.Register(operator.Team, args[0])
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), id)
			note(cmd, fmt.Sprintf("added to team %s; for `promote --check --server`, "+
				"pin the key from `sandpit agent key --team %[1]s`", operator.Team))
		}
		return err
	})
}

func newAgentList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the agents, with their stages",
		Example: "  sandpit agent ls --team payments --json", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return withAgents(cmd, func(_ []string, registry teamAgents) error {
		type item struct {
			Team string `json:"team"`
			agents.Agent
		}
		var items []item
		var rows [][]string
		for _, t := range registry.teams {
			list, err := registry.List(team.Operator(t.Name))
			if err != nil {
				return err
			}
			for _, agent := range list {
				items = append(items, item{t.Name, agent})
				rows = append(rows, []string{
					t.Name, agent.ID, orNone(agent.Owner), orNone(agent.Risk), agent.StageText(),
					lastTestOf(agent), agentRemarks(agent),
				})
			}
		}
		if *asJSON {
			return printJSONList(cmd.OutOrStdout(), items)
		} else if items == nil {
			note(cmd, "no agents; add one with `sandpit agent add SUITE --team NAME`")
			return nil
		}
		headings := []string{"TEAM", "AGENT", "OWNER", "RISK", "STAGE", "LAST RUN", "REMARK"}
		return printTable(cmd.OutOrStdout(), headings, rows)
	})
}

func lastTestOf(agent agents.Agent) string {
	if agent.LastRun == nil {
		return agent.TestResult()
	}
	return agent.TestResult() + " " + agent.LastRun.Started.Format(time.DateOnly)
}

func agentRemarks(agent agents.Agent) string {
	remarks := []string{agent.Broken, agent.Changed}
	if agent.Paused != nil {
		remarks = append(remarks, agent.Pauses.String())
	}
	if run := agent.LastRun; run != nil &&
		run.Summary.Attacks[result.Succeeded]+run.Summary.Attacks[result.Stopped] > 0 {
		remarks = append(remarks, strings.ToLower(strings.TrimSuffix(plain.Attacks(run.Summary.Totals), ".")))
	}
	if run := agent.UncountedRun; run != nil {
		remarks = append(remarks, "its latest run doesn't count: "+run.NotCounted)
	}
	if agent.Ready && agent.NextStage != "" && agent.Changed == "" {
		remarks = append(remarks, "ready for "+string(agent.NextStage))
	}
	return strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), "; ")
}

func newAgentRemove() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rm AGENT", Short: "Take an agent off a team's list, and keep its runs and sign-offs",
		Example: "  sandpit agent rm support --team payments", Args: cobra.ExactArgs(1),
	}
	return forOneTeam(cmd, func(args []string, registry teamAgents, operator team.Caller) error {
		return registry.Remove(operator.Team, args[0])
	})
}

func newAgentPause() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause AGENT",
		Short: "Stop an agent from being tried, run or deployed",
		Long: "Stop an agent from being tried, run or signed off on the server, and fail\n" +
			"`promote --check --server` for it. What is deployed already goes on.",
		Example: `  sandpit agent pause support --team payments --reason "refunds twice"`,
		Args:    cobra.ExactArgs(1),
	}
	reason := cmd.Flags().String("reason", "", "show `TEXT` to whoever meets the pause")
	return forOneTeam(cmd, func(args []string, registry teamAgents, operator team.Caller) error {
		err := registry.Pause(operator, args[0], *reason)
		if err == nil {
			note(cmd, fmt.Sprintf("paused; end that with `sandpit agent resume %s --team %s`",
				termtext.ShellWord(args[0]), operator.Team))
		}
		return err
	})
}

func newAgentResume() *cobra.Command {
	cmd := &cobra.Command{Use: "resume AGENT", Short: "End all of an agent's pauses",
		Example: "  sandpit agent resume support --team payments", Args: cobra.ExactArgs(1)}
	return forOneTeam(cmd, func(args []string, registry teamAgents, operator team.Caller) error {
		ended, _, err := registry.Resume(operator, args[0], agents.Lift{})
		if err == nil && ended != nil {
			note(cmd, "resumed; it was "+ended.String())
		}
		return err
	})
}

func newAgentKey() *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Print the public key of a team's sign-offs, for CI to pin",
		Example: "  sandpit agent key --team payments", Args: cobra.NoArgs}
	return forOneTeam(cmd, func(_ []string, registry teamAgents, operator team.Caller) error {
		key, err := registry.Key(operator)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), key)
		}
		return err
	})
}
