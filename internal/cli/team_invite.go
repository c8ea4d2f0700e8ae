package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/server"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/server/web/signin"
)

func newTeamInvite() *cobra.Command {
	var roleName, serverURL string
	var revoke, asJSON bool
	cmd := &cobra.Command{
		Use:   "invite TEAM PERSON",
		Short: "Print a link by which a person joins the review pages",
		Long: `Print a link that works once, for seven days. The person chooses a password
there. To give someone a new password or role, invite them again. A new role
holds at once, and lowers those of their tokens that could do more.`,
		Example: `  sandpit team invite payments "Ann Lee"
  sandpit team invite payments Bo --role admin
  sandpit team invite payments "Ann Lee" --revoke`,
		Args: cobra.ExactArgs(2),
		RunE: withTeams(func(cmd *cobra.Command, args []string, db *team.DB) error {
			operator, name := team.Operator(args[0]), strings.TrimSpace(args[1])
			if revoke {
				member, err := signin.New(db).Find(args[0], name)
				if err != nil {
					return err
				}
				return db.RemoveMember(operator, member.Name)
			}
			var role team.Role
			if err := role.UnmarshalText([]byte(roleName)); err != nil && roleName != "" {
				return fmt.Errorf("--role: %w", err)
			}
			link, err := signin.New(db).Invite(operator, name, role)
			if err != nil {
				return err
			}
			if link.Renews {
				note(cmd, fmt.Sprintf("%s is a member already, now as %s; whoever opens this link takes over "+
					"that account", link.Name, link.Role))
			}
			address := link.Address(cmp.Or(strings.TrimSuffix(serverURL, "/"), server.LastURL(db)))
			if asJSON {
				return printJSON(cmd.OutOrStdout(), struct {
					signin.Link
					URL string `json:"url"`
				}{link, address})
			}
			note(cmd,
				fmt.Sprintf("send this link to %s; it works once, until %s", name, link.Expires.Format(time.DateOnly)))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), address)
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&roleName, "role", "",
		"the `ROLE`: reviewer, developer or admin; by default the one that they have, or reviewer")
	flags.StringVar(&serverURL, "url", "", "the server's `URL`, if not that of its latest start")
	flags.BoolVar(&revoke, "revoke", false, "remove the person instead, with their sessions and tokens")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
