package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

func newTeam() *cobra.Command {
	return parentCommand("team", "Add and set up the server's teams", groupServe, newTeamAdd(), newTeamList(),
		newTeamSet(), newTeamInvite(), newTeamSecret(), newTeamUsage())
}

// withTeams runs a command with the server's database, which works whether or not the server is running.
func withTeams(run func(cmd *cobra.Command, args []string, db *team.DB) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		home, err := state.Open()
		if err != nil {
			return err
		}
		db, err := team.Open(home)
		if err != nil {
			return err
		}
		return errors.Join(run(cmd, args, db), db.Close())
	}
}

// chosenTeams returns the team of that name, or all if it is "".
func chosenTeams(db *team.DB, name string) ([]team.Team, error) {
	if name == "" {
		return db.Teams()
	}
	t, err := db.Team(name)
	return []team.Team{t}, err
}

func newTeamList() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "ls", Short: "List the teams, with their quotas", Example: "  sandpit team ls --json", Args: cobra.NoArgs,
		RunE: withTeams(func(cmd *cobra.Command, _ []string, db *team.DB) error {
			teams, err := db.Teams()
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSONList(cmd.OutOrStdout(), teams)
			case len(teams) == 0:
				note(cmd, "no teams; add one with `sandpit team add NAME`")
				return nil
			}
			var rows [][]string
			for _, t := range teams {
				q := t.Quotas
				rows = append(rows, []string{
					t.Name, orNone(q.Sandboxes), orNone(q.Memory), orNone(q.Disk), orNone(q.Spend), t.Idle.String(),
					t.Retention.String(),
				})
			}
			return printTable(cmd.OutOrStdout(),
				[]string{"TEAM", "SANDBOXES", "MEMORY", "DISK", "$/MONTH", "IDLE", "RETENTION"}, rows)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each team's policy")
	return cmd
}

func orNone[T comparable](quota T) string {
	var none T
	if quota == none {
		return "-"
	}
	return fmt.Sprint(quota)
}

func newTeamSecret() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:   "secret TEAM NAME",
		Short: "Store a secret's value for a team, from standard input",
		Long:  "Store the value of a name that the team's policy lists under `secrets`.\nSandboxes get a placeholder, and the value goes only to the secret's own hosts.",
		Example: `  sandpit team secret payments SHOP_TOKEN < token.txt
  sandpit team secret payments SHOP_TOKEN --remove`,
		Args: cobra.ExactArgs(2),
		RunE: withTeams(func(cmd *cobra.Command, args []string, db *team.DB) error {
			if _, err := db.Team(args[0]); err != nil {
				return err
			} else if remove {
				return db.RemoveSecret(team.Operator(args[0]), args[1])
			}
			value, err := readSecretValue(cmd, args[1])
			if err != nil {
				return err
			}
			return db.SetSecret(team.Operator(args[0]), args[1], string(value))
		}),
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "forget it instead")
	return cmd
}

func readSecretValue(cmd *cobra.Command, name string) ([]byte, error) {
	if in := int(os.Stdin.Fd()); term.IsTerminal(in) {
		note(cmd, "type the value of "+name+", which isn't shown")
		return term.ReadPassword(in)
	}
	raw, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 4*team.MaxSecretSize))
	if err != nil {
		return nil, err
	}
	return textfile.Decode(raw), nil
}

func newTeamUsage() *cobra.Command {
	var asJSON bool
	var month string
	cmd := &cobra.Command{
		Use:     "usage [TEAM]",
		Short:   "Report what was used in a month, by team and agent",
		Long:    "Report what was used in a calendar month, in UTC. A sandbox counts once it has stopped.",
		Example: "  sandpit team usage\n  sandpit team usage payments --month 2026-11 --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: withTeams(func(cmd *cobra.Command, args []string, db *team.DB) error {
			const layout = "2006-01"
			since, err := time.Parse(layout, cmp.Or(month, time.Now().UTC().Format(layout)))
			if err != nil {
				return fmt.Errorf("--month %q: write it as in 2026-11", month)
			}
			teams, err := chosenTeams(db, append(args, "")[0])
			if err != nil {
				return err
			}
			type item struct {
				ID string `json:"id"`
				team.Usage
			}
			var items []item
			var rows [][]string
			for _, t := range teams {
				usage, err := db.Usage(t.Name, since, since.AddDate(0, 1, 0))
				if err != nil {
					return err
				}
				for _, u := range usage {
					seconds := func(s float64) string {
						return time.Duration(s * float64(time.Second)).Round(time.Second / 10).String()
					}
					items, rows = append(items, item{u.Team + "/" + u.Agent, u}), append(rows, []string{
						u.Team, orNone(u.Agent), fmt.Sprint(u.Starts), seconds(u.Seconds), seconds(u.CPUSeconds),
						fmt.Sprint(u.ModelCalls), fmt.Sprint(u.TokensIn + u.TokensOut), fmt.Sprintf("$%.2f", u.Cost),
					})
				}
			}
			if asJSON {
				return printJSONList(cmd.OutOrStdout(), items)
			}
			return printTable(cmd.OutOrStdout(),
				[]string{"TEAM", "AGENT", "STARTS", "LIVE", "CPU", "MODEL CALLS", "TOKENS", "COST"}, rows)
		}),
	}
	cmd.Flags().StringVar(&month, "month", "", "report on `YYYY-MM`, not this month")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
