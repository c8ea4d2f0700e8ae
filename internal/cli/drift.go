package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/drift"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newDrift() *cobra.Command {
	var against, host string
	var seeds, headers []string
	var asJSON, noSave bool
	cmd := &cobra.Command{
		Use:     "drift SIM --against FILE|URL",
		Short:   "Compare a simulator with production",
		GroupID: groupRehearse,
		Long: `Compare a simulator with a recording, a newer OpenAPI document or tool list, or
the live service, which gets GET requests only. The status is 1 on drift. The
simulator's drift.json keeps the counts of each tool, for the gate to read. A
failure stands there until a check of the same kind clears it.`,
		Example: "  sandpit drift sims/shop --against incident.har",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options := drift.Options{Host: strings.ToLower(host), Header: http.Header{}}
			for _, header := range headers {
				name, value, ok := strings.Cut(header, ":")
				if !ok {
					return errors.New("a --header has no colon; write 'Name: value'")
				}
				options.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
			}
			simulator, err := sim.Load(args[0], seeds...)
			if err != nil {
				return err
			}
			report, err := drift.Compare(cmd.Context(), simulator, against, options)
			if err != nil {
				return err
			}
			if report.Own > 0 {
				note(
					cmd,
					fmt.Sprintf(
						"the simulator was made from %d of these %s, so a match there is no evidence for the gate",
						report.Own, termtext.Count(report.Calls, "call")),
				)
			}
			if !noSave {
				keepDrift(cmd, simulator, report)
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), report)
			} else {
				printDrift(cmd.OutOrStdout(), report)
			}
			if err == nil && report.Drifted {
				return errCheckFailed
			}
			return err
		},
	}
	addSeedFlag(cmd, &seeds)
	cmd.Flags().StringVar(&against, "against", "", "the `FILE` or URL that stands for production")
	cmd.Flags().StringVar(&host, "host", "", "the `HOST` to compare, of a recording that has several")
	cmd.Flags().StringArrayVar(&headers, "header", nil, "send the header `NAME:VALUE` to the live service (repeatable)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the whole report as JSON")
	cmd.Flags().BoolVar(&noSave, "no-save", false, "leave the simulator's drift.json as it is")
	_ = cmd.MarkFlagRequired("against") // the flag exists
	return cmd
}

func keepDrift(cmd *cobra.Command, simulator *sim.Simulator, report *drift.Report) {
	evidence, err := drift.Save(simulator, report.Check(simulator))
	if err != nil {
		note(cmd, "the result is not kept for the gate: "+err.Error())
	} else if old := evidence.Failure(); old != nil && !report.Drifted {
		note(cmd, fmt.Sprintf("the failure against %s still stands, for %s; to clear it, check against %s",
			old.Against, result.Clip(strings.Join(old.Failing(), ", "), 300), old.Kind.Again()))
	}
}

func printDrift(out io.Writer, report *drift.Report) {
	const differencesShown = 8
	style := termtext.StyleFor(out)
	for _, tool := range report.Tools {
		mark := style.Green("ok   ")
		if tool.Matching < tool.Calls {
			mark = style.Red("drift")
		}
		fmt.Fprintf(out, "%s %s  %d/%d\n", mark, termtext.Line(tool.ID), tool.Matching, tool.Calls)
		for i, found := range tool.Differences {
			if i == differencesShown {
				fmt.Fprintf(out, "        and %d more; --json has them all\n", len(tool.Differences)-i)
				break
			}
			line := termtext.Line(strings.TrimSpace(found.Kind+" "+found.Path) + ": " + found.Detail)
			if found.First != "" {
				line += style.Dim(
					fmt.Sprintf(" (%s; first in %s)", termtext.Count(found.Calls, "call"), termtext.Line(found.First)))
			}
			fmt.Fprintln(out, "        "+line)
		}
	}
	if len(report.Unchecked) > 0 {
		fmt.Fprintln(out, "\nNot checked:", strings.Join(report.Unchecked, ", "))
	}
	if report.Version != "" {
		fmt.Fprintln(out, "\nVersion out of step:", termtext.Line(report.Version))
	}
	fmt.Fprintf(out, "\n%d of %s match (%.1f%%)\n", report.Matching, termtext.Count(report.Calls, "call"),
		float64(report.Matching*1000/report.Calls)/10)
}
