package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policyfile"
)

func newPolicy() *cobra.Command {
	return parentCommand("policy", "Work with "+policy.FileName, groupPolicy,
		newPolicyTrust(), newPolicyCheck(), newPolicyExplain(), newPolicySuggest(), newPolicyImport())
}

func newPolicyTrust() *cobra.Command {
	return &cobra.Command{
		Use:   "trust [FILE]",
		Short: "Let run use the project's policy, as it is now",
		Long: `A policy that is merely found in a project may come from a clone or from an
agent, so run uses it only once you have trusted it. Any change needs new trust.`,
		Example: "  sandpit policy trust",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readPolicyArg(args)
			if err != nil {
				return err
			}
			store, err := openStore()
			if err != nil {
				return err
			}
			if err := file.Trust(store.State); err != nil {
				return err
			}
			note(cmd, "trusted "+file.Path)
			return nil
		},
	}
}

// readPolicyArg reads the file that args name, or else the project's.
func readPolicyArg(args []string) (policyfile.File, error) {
	home, _ := os.UserHomeDir()
	if len(args) > 0 {
		return policyfile.Read(args[0], home)
	}
	project, err := currentProject()
	if err != nil {
		return policyfile.File{}, err
	}
	path := policyfile.Find(dirInProject(project), project)
	if path == "" {
		return policyfile.File{}, fmt.Errorf("%s has no %s; write one with `sandpit init`, or name a file", project,
			policy.FileName)
	}
	return policyfile.Read(path, home)
}
