package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/verify"
)

func newVerify() *cobra.Command {
	var f runFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Try each wall from inside, and list what the policy leaves open",
		Long: `Plants decoys, starts a sandbox under your policy and tries to reach them from
inside. Each attempt has a control that must succeed. It touches no real file or
host, journals the result, and exits 1 if a wall fails.`,
		Example: "  sandpit verify\n  sandpit verify --policy ci.yaml --json",
		GroupID: groupPolicy,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, record, err := f.record(cmd, nil)
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			report, err := verify.Run(ctx, store,
				verify.Subject{Project: record.Project, Policy: record.Policy, Host: record.Host})
			switch {
			case ctx.Err() != nil:
				return exitError{128 + int(syscall.SIGINT), errors.New("interrupted; the decoys are removed")}
			case err != nil:
				return err
			case asJSON:
				err = printJSON(cmd.OutOrStdout(), report)
			default:
				printVerification(cmd.OutOrStdout(), report)
			}
			if err == nil && !report.Passed {
				return errCheckFailed
			}
			return err
		},
	}
	f.policy.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print every check as JSON")
	return cmd
}

// printVerification gives a line to each wall, and one to each check that didn't hold.
func printVerification(out io.Writer, report verify.Report) {
	style := termtext.StyleFor(out)
	var walls []wall.Wall
	held, others := map[wall.Wall][]string{}, map[wall.Wall][]verify.Check{}
	for _, check := range report.Checks {
		if !slices.Contains(walls, check.Wall) {
			walls = append(walls, check.Wall)
		}
		if check.Status == verify.Held {
			held[check.Wall] = append(held[check.Wall], check.ID)
		} else {
			others[check.Wall] = append(others[check.Wall], check)
		}
	}
	labels := map[verify.Status]string{
		verify.Open: style.Yellow("open"), verify.Skipped: style.Yellow("skip"), verify.Failed: style.Red("FAIL"),
	}
	for _, name := range walls {
		if ids := held[name]; len(ids) > 0 {
			fmt.Fprintf(out, "%s  %-15s  %s\n", style.Green("held"), name, style.Dim(strings.Join(ids, ", ")))
		}
		for _, check := range others[name] {
			fmt.Fprintf(out, "%s  %-15s  %s: %s\n", labels[check.Status], name, check.ID, termtext.Line(check.Detail))
		}
	}
	if len(report.Open) == 0 {
		fmt.Fprintln(out, "\nThe policy leaves nothing open but the project.")
	} else {
		fmt.Fprintln(out, "\nOpen to the agent, besides the project:")
	}
	for _, opening := range report.Open {
		fmt.Fprintf(out, "  %-11s  %s\n", opening.Kind, termtext.Line(opening.What))
	}
	fmt.Fprintf(out, "\n%s; the record: sandpit log %s\n", report.Summary(), report.Sandbox)
}
