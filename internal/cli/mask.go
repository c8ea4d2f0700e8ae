package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newMask() *cobra.Command {
	var job mask.Job
	var keyFile string
	var check, asJSON bool
	cmd := &cobra.Command{
		Use:   "mask IN -o OUT",
		Short: "Replace the personal data in a file, folder or database",
		Long: `Mask writes a copy of IN in which only what is shown to be harmless stays: flags,
amounts, row ids, dates, codes, product names and ordinary words. All else gets a
pseudonym. With one key, a value gets the same pseudonym everywhere.

IN is CSV, TSV, .xlsx, JSON, JSON Lines, text, HAR, a recording, a SQL dump, a
SQLite file, a folder of these, or a postgres:// URL. This is pseudonymization:
review the plan, which is also the place to keep more.

--check judges by the same rules. It passes the files that mask or synth wrote,
wherever they are moved, until they change.`,
		Example: `  sandpit mask customers.csv -o masked/customers.csv
  sandpit mask postgres://reader@db/shop -o shop.sql --key-file team.key
  sandpit mask --check sims/shop/data`,
		GroupID: groupRehearse,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if check == (job.Output != "") {
				return errors.New("give either -o OUT, to mask, or --check, to look only")
			}
			if keyFile != "" && !check && mask.Within(job.Output, keyFile) {
				return fmt.Errorf("write %s: it is the key file; name another output", job.Output)
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			progress := termtext.NewProgress(cmd.ErrOrStderr(), "masking")
			job.Input, job.Progress = args[0], progress.Set
			job.State, _ = state.Open() // without one, a file is known only by the receipts in its project
			do := mask.Check
			if !check {
				var err error
				if job.Key, err = maskKey(keyFile); err != nil {
					return err
				}
				do = mask.Run
			}
			report, err := do(ctx, job)
			progress.Clear()
			_, leaked := errors.AsType[*mask.LeakError](err)
			if _, unplanned := errors.AsType[*mask.NewFieldsError](err); leaked || unplanned {
				return exitError{exitCheckFailed, err}
			} else if err != nil {
				return err
			}
			return printMaskReport(cmd, job, report, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&job.Output, "output", "o", "", "write the masked copy to `OUT`")
	flags.StringVar(&keyFile, "key-file", "", "mask with the key in `FILE`, not your own")
	flags.StringVar(&job.Plan, "plan", "", "follow the plan in `FILE`, or write it if it is missing (default: "+
		"OUT.mask.yaml)")
	flags.StringVar(&job.Encoding, "encoding", "",
		"read and write text as `NAME`, such as windows-1252 (default: UTF-8)")
	flags.BoolVar(&job.UpdatePlan, "update-plan", false, "add new fields to the plan instead of stopping")
	flags.BoolVar(&check, "check", false, "only look, and exit 1 if there is personal data")
	flags.BoolVar(&asJSON, "json", false, "print the fields as JSON")
	return cmd
}

func maskKey(keyFile string) ([]byte, error) {
	if keyFile != "" {
		return mask.ReadKey(keyFile)
	}
	dir, err := state.Open()
	if err != nil {
		return nil, err
	}
	return mask.StateKey(dir)
}

func printMaskReport(cmd *cobra.Command, job mask.Job, report *mask.Report, asJSON bool) (err error) {
	personal, checking := report.Personal(), job.Output == ""
	switch out := cmd.OutOrStdout(); {
	case asJSON && checking:
		err = printJSONList(out, personal)
	case asJSON:
		err = printJSONList(out, report.Fields)
	default:
		if err = printPersonal(out, personal); !checking {
			printLeftAlone(out, report.Fields)
		}
	}
	for _, text := range report.Notes {
		note(cmd, text)
	}
	switch {
	case err != nil:
		return err
	case !checking:
		note(cmd, fmt.Sprintf("wrote %s; review the plan in %s", job.Output,
			cmp.Or(job.Plan, mask.PlanBeside(job.Output))))
	case len(personal) > 0:
		return exitError{exitCheckFailed, fmt.Errorf("personal data in %s; mask it, or mark what is made up as keep "+
			"in a plan (--plan)", termtext.Count(len(personal), "field"))}
	default:
		note(cmd, "found no personal data")
	}
	return nil
}

func printPersonal(out io.Writer, fields []mask.Field) error {
	if len(fields) == 0 {
		return nil
	}
	var rows [][]string
	for _, f := range fields {
		rows = append(rows, []string{f.Source, f.Name, string(f.Rule), strconv.FormatInt(f.Found, 10), f.Why})
	}
	return printTable(out, []string{"SOURCE", "FIELD", "RULE", "FOUND", "WHY"}, rows)
}

func printLeftAlone(out io.Writer, fields []mask.Field) {
	var sources []string
	names := map[string][]string{}
	for _, f := range fields {
		if f.Found == 0 {
			if names[f.Source] == nil {
				sources = append(sources, f.Source)
			}
			names[f.Source] = append(names[f.Source], f.Name)
		}
	}
	if len(sources) > 0 {
		fmt.Fprintln(out, "\nLeft alone:")
	}
	for _, source := range sources {
		const shown = 30
		list := names[source]
		if len(list) > shown {
			list = append(list[:shown], fmt.Sprintf("and %d more in the plan", len(list)-shown))
		}
		fmt.Fprintln(out, " ", termtext.Line(source+": "+strings.Join(list, ", ")))
	}
}
