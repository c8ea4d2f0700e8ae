package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/sandbox/mirror"
)

func newOpen() *cobra.Command {
	var closing, detached bool
	cmd := &cobra.Command{
		Use:   "open [NAME]",
		Short: "Give an editor a folder that follows a sandbox's files",
		Long: `Print the path of a folder that follows the sandbox's version of the project,
until you pass --close or discard the sandbox. It is a read-only copy. A file
that an editor or a build tool would obey has .txt added to its name, a link is
shown as text, and git's folder and installed dependencies are left out.`,
		Example:           "  code \"$(sandpit open dev)\"\n  sandpit open dev --close",
		GroupID:           groupReview,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := findSandbox(args)
			switch {
			case err != nil:
				return err
			case closing:
				return s.RemoveMirror()
			case !detached:
				path, err := detach(cmd)
				if err == nil {
					fmt.Fprintln(cmd.OutOrStdout(), path)
				}
				return err
			}
			err = mirror.Follow(s, func(incomplete error) error {
				if incomplete != nil {
					note(cmd, "the folder is incomplete: "+incomplete.Error())
				}
				return releaseCaller(cmd, mirror.Path(s))
			})
			if err != nil {
				return fmt.Errorf("open %s: %w", s.Name, err)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&closing, "close", false, "stop following, and remove the folder")
	cmd.Flags().BoolVar(&detached, detachedFlag, false, "")
	cmd.Flags().Lookup(detachedFlag).Hidden = true
	return cmd
}
