package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/mcpproxy"
)

func newConnect() *cobra.Command {
	return &cobra.Command{
		Use:   "connect SERVER",
		Short: "Inside a sandbox, speak MCP on stdio to one of the policy's servers",
		Long: `Put this command in an agent's MCP settings. The server that the policy lists
under mcp: then runs in a sandbox of its own, with its own secrets.`,
		Example: "  " + spec.SelfPath + " connect github",
		GroupID: groupRun,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := os.Lstat(spec.SelfPath); err != nil {
				return errors.New("this works inside a sandbox; put `" + spec.SelfPath +
					" connect SERVER` in the agent's MCP settings")
			}
			return mcpproxy.Connect(args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
