package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policyfile"
	"github.com/sandpit-project/sandpit/internal/policytool"
)

type initReport struct {
	Path       string                  `json:"path"`
	Registries []policytool.Registries `json:"registries"`
}

func newInit() *cobra.Command {
	var force, asJSON bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first " + policy.FileName + " for this project",
		Long: `Write a short, commented policy at the project's top, and trust it. It allows
reads from the registries that the project's package managers name on this machine.`,
		GroupID: groupPolicy,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := writeStarter(cmd, force)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), report)
			}
			note(cmd, "wrote and trusted "+report.Path)
			for _, r := range report.Registries {
				if len(r.Hosts) == 0 {
					note(cmd, r.Manager+" named no registry; run it once in a sandbox, then `sandpit policy suggest`")
				} else {
					note(cmd, r.Manager+" may read from "+strings.Join(r.Hosts, ", "))
				}
			}
			note(cmd, "next: sandpit run -- COMMAND")
			return nil
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the project's policy")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func writeStarter(cmd *cobra.Command, force bool) (report initReport, err error) {
	project, err := currentProject()
	if err != nil {
		return report, err
	}
	store, err := openStore()
	if err != nil {
		return report, err
	}
	report.Path = filepath.Join(project, policy.FileName)
	existing := policyfile.Find(project, project)
	if _, err := os.Lstat(report.Path); !force && (err == nil || existing != "") {
		return report, fmt.Errorf("%s exists; edit it, or replace it with --force", cmp.Or(existing, report.Path))
	}
	if report.Registries, err = policytool.AskRegistries(cmd.Context(), project); err != nil {
		return report, err
	}
	text := policytool.Starter(report.Registries)
	if err := atomicfile.Write(report.Path, []byte(text), 0o644); err != nil {
		return report, err
	}
	file, err := policyfile.Read(report.Path, "")
	if err != nil {
		return report, err
	} else if file.Text() != text {
		return report, fmt.Errorf("%s changed as it was written; read it, then run `sandpit policy trust`", report.Path)
	}
	return report, file.Trust(store.State)
}
