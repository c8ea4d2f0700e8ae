package cli

import "github.com/spf13/cobra"

func newStop() *cobra.Command {
	return &cobra.Command{
		Use:               "stop [NAME]",
		Short:             "End a running sandbox, and keep its files",
		Long:              "End a running sandbox: SIGTERM to its commands, and two seconds later SIGKILL to\neverything. Its home and staged changes stay.",
		Example:           "  sandpit stop dev",
		GroupID:           groupRun,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := findSandbox(args)
			if err != nil {
				return err
			}
			switch wasLive, err := s.Stop(); {
			case err != nil:
				return err
			case wasLive:
				note(cmd, "stopped "+s.Name)
			default:
				note(cmd, s.Name+" wasn't running")
			}
			return nil
		},
	}
}
