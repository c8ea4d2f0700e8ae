package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

func newApprove() *cobra.Command {
	decision := sandbox.Decision{Approve: true}
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Let a waiting request or tool call through",
		Long: `Let through what sandpit pending shows under that ID: exactly that, and once.
If the agent has stopped waiting, its identical retry is let through.`,
		Example:           "  sandpit approve k3x9a2bq\n  sandpit approve k3x9a2bq --always",
		GroupID:           groupReview,
		Args:              needsID,
		ValidArgsFunction: completePending,
		RunE:              func(cmd *cobra.Command, args []string) error { return decide(cmd, args[0], decision) },
	}
	cmd.Flags().BoolVar(&decision.WholeKind, "always", false,
		"also approve the same method and path, or the same tool, for the rest of the run")
	return cmd
}

func newDeny() *cobra.Command {
	var decision sandbox.Decision
	cmd := &cobra.Command{
		Use:               "deny ID",
		Short:             "Refuse a waiting request or tool call",
		Example:           `  sandpit deny k3x9a2bq --reason "open a pull request instead"`,
		GroupID:           groupReview,
		Args:              needsID,
		ValidArgsFunction: completePending,
		RunE:              func(cmd *cobra.Command, args []string) error { return decide(cmd, args[0], decision) },
	}
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "tell the agent, and the journal, this `TEXT`")
	return cmd
}

func needsID(_ *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return exitError{exitBadInput, errors.New("give one ID; `sandpit pending` lists them")}
	}
	return nil
}

func decide(cmd *cobra.Command, id string, decision sandbox.Decision) error {
	list, holders, err := findPending(id)
	if len(list) == 0 {
		return err
	}
	p := list[0]
	s := holders[p.ID]
	decision.ID, decision.By = p.ID, whoDecides()
	if err := s.Decide(decision); err != nil {
		return fmt.Errorf("%s in %s: %w", p.ID, s.Name, err)
	}
	switch {
	case !decision.Approve:
		note(cmd, "denied: "+p.Kind)
	case decision.WholeKind || p.Subject == approval.Host:
		note(cmd, "approved for the rest of the run: "+p.Kind)
	case p.Held:
		note(cmd, "approved once: "+p.Kind)
	default:
		note(cmd, "approved once: "+p.Kind+"; the agent has stopped waiting, so tell it to try again")
	}
	return nil
}

// whoDecides names the account. Only that account and root can reach a sandbox's control socket.
func whoDecides() string {
	name := fmt.Sprint("uid ", os.Geteuid())
	if account, err := user.LookupId(fmt.Sprint(os.Geteuid())); err == nil {
		name = cmp.Or(account.Username, name)
	}
	if person := os.Getenv("SUDO_USER"); person != "" {
		return person + " as " + name
	}
	return name
}
