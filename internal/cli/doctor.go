package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/isolate/doctor"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newDoctor() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this host can run sandboxes, and print the cure if not",
		Long: `Checks the kernel, its settings and the state folder, and prints the cure for
whatever is wrong. It changes no setting. Exits 1 if sandboxes can't start here;
a warning means that they start, but lack something.`,
		Example: "  sandpit doctor\n  sandpit doctor --json",
		GroupID: groupPolicy,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings := doctor.Check()
			if !hostFails(findings) {
				findings = append(findings, checkSandbox(cmd.Context()))
			}
			if !asJSON {
				printFindings(cmd.OutOrStdout(), findings)
			} else if err := printJSONList(cmd.OutOrStdout(), findings); err != nil {
				return err
			}
			if hostFails(findings) {
				return errCheckFailed
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}

func hostFails(findings []doctor.Finding) bool {
	return slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Fail })
}

func printFindings(out io.Writer, findings []doctor.Finding) {
	style := termtext.StyleFor(out)
	labels := map[doctor.Status]string{
		doctor.OK: style.Green("ok  "), doctor.Warn: style.Yellow("warn"), doctor.Fail: style.Red("fail"),
	}
	for _, f := range findings {
		fmt.Fprintf(out, "%s  %-15s  %s\n", labels[f.Status], f.ID, termtext.Line(f.Detail))
		for line := range strings.Lines(f.Cure) {
			fmt.Fprintln(out, "     ", termtext.Line(strings.TrimSuffix(line, "\n")))
		}
	}
}
