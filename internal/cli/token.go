package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

func newToken() *cobra.Command {
	return parentCommand("token", "Make, list and revoke the server's tokens", groupServe, newTokenCreate(),
		newTokenList(), newTokenRevoke())
}

func newTokenCreate() *cobra.Command {
	var teamName, role, person, job, expires string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "create --team NAME --role ROLE",
		Short: "Make a token, and print it once",
		Long: `Make a token for a person or a CI job. Only its hash is kept.

A reviewer reads and approves. A developer also makes sandboxes and runs things.
An admin also sets the team's policy, secrets and tokens.`,
		Example: `  sandpit token create --team payments --role admin
  sandpit token create --team payments --role developer --ci nightly --expires 30d`,
		Args: cobra.NoArgs,
		RunE: withTeams(func(cmd *cobra.Command, _ []string, db *team.DB) error {
			holder := team.Caller{Name: person + job, CI: job != ""}
			if !cmd.Flags().Changed("name") && !cmd.Flags().Changed("ci") {
				host, err := plan.CurrentHost()
				if holder.Name = host.User; err != nil || host.User == "" {
					return errors.New("say whose token this is, with --name or --ci")
				}
			}
			var life team.Period
			if err := holder.Role.UnmarshalText([]byte(role)); err != nil {
				return fmt.Errorf("--role: %w", err)
			} else if err := life.UnmarshalText([]byte(expires)); err != nil {
				return fmt.Errorf("--expires: %w", err)
			}
			token, secret, err := db.CreateToken(team.Operator(teamName), holder, life)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), team.NewToken{Token: token, Secret: secret})
			}
			note(cmd, fmt.Sprintf("token %s is for %s as %s, until %s; it is shown only now", token.ID, token.Name,
				token.Role, token.Expires.Format(time.DateOnly)))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&teamName, "team", "", "the team's `NAME`")
	flags.StringVar(&role, "role", "", "the `ROLE`: admin, developer or reviewer")
	flags.StringVar(&person, "name", "", "the `PERSON` whose token it is, if not you")
	flags.StringVar(&job, "ci", "", "the CI `JOB` whose token it is; it can't approve or sign off")
	flags.StringVar(&expires, "expires", team.DefaultTokenLife.String(), "end it after `TIME`")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("name", "ci")
	_ = errors.Join(cmd.MarkFlagRequired("team"), cmd.MarkFlagRequired("role")) // both exist
	return cmd
}

func tokensOf(db *team.DB, teamName string) (all []team.Token, err error) {
	teams, err := chosenTeams(db, teamName)
	for _, t := range teams {
		tokens, failure := db.Tokens(t.Name)
		all, err = append(all, tokens...), errors.Join(err, failure)
	}
	return all, err
}

func newTokenList() *cobra.Command {
	var teamName string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "ls", Short: "List tokens by their ids", Example: "  sandpit token ls --team payments", Args: cobra.NoArgs,
		RunE: withTeams(func(cmd *cobra.Command, _ []string, db *team.DB) error {
			tokens, err := tokensOf(db, teamName)
			if err != nil {
				return err
			} else if asJSON {
				return printJSONList(cmd.OutOrStdout(), tokens)
			}
			var rows [][]string
			for _, t := range tokens {
				holder, ends := t.Name, t.Expires.Format(time.DateOnly)
				if t.CI {
					holder += " (CI)"
				}
				if t.Revoked {
					ends = "revoked"
				} else if time.Now().After(t.Expires) {
					ends = "expired"
				}
				rows = append(rows, []string{t.ID, t.Team, holder, string(t.Role), ends})
			}
			return printTable(cmd.OutOrStdout(), []string{"ID", "TEAM", "HOLDER", "ROLE", "EXPIRES"}, rows)
		}),
	}
	cmd.Flags().StringVar(&teamName, "team", "", "only those of the team `NAME`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newTokenRevoke() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End a token at once", Example: "  sandpit token revoke 3f9c01b27a4e",
		Args: cobra.ExactArgs(1),
		RunE: withTeams(func(_ *cobra.Command, args []string, db *team.DB) error {
			tokens, err := tokensOf(db, "")
			if err != nil {
				return err
			}
			at := slices.IndexFunc(tokens, func(t team.Token) bool { return t.ID == args[0] })
			if at < 0 {
				return errors.New("no token has that id; `sandpit token ls` lists them")
			}
			return db.RevokeToken(team.Operator(tokens[at].Team), args[0])
		}),
	}
}
