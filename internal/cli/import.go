package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

type importSummary struct {
	Format        recording.Format `json:"format"`
	Conversations int              `json:"conversations"`
	Exchanges     int              `json:"exchanges"`
	Calls         int              `json:"calls"`
	Messages      int              `json:"messages"`
	Hosts         []string         `json:"hosts"`
	Gaps          []string         `json:"gaps"`
}

func newImport() *cobra.Command {
	var output, format string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "import FILE -o OUT",
		Short:   "Make a recording of a HAR, a chat transcript or a trace",
		GroupID: groupRehearse,
		Long: `Reads HAR, OpenAI chat JSONL, ATIF, an OpenTelemetry trace (OTLP JSON) or a
recording, and writes a recording without its cookies and credentials.
An OUT that ends in .har is written as HAR.`,
		Example: `  sandpit import capture.har -o incident.jsonl
  sandpit import incident.jsonl -o incident.har`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if output == "" {
				return wrongUse(cmd, "say where to write, with -o")
			}
			summary, err := importFile(args[0], output, strings.ToLower(format))
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), summary)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Read %s: %s, %s and %s in %s. Wrote %s.\n", summary.Format,
				termtext.Count(summary.Exchanges, "HTTP exchange"), termtext.Count(summary.Calls, "tool call"),
				termtext.Count(summary.Messages, "message"), termtext.Count(summary.Conversations, "conversation"),
				termtext.Line(output))
			if len(summary.Hosts) > 0 {
				fmt.Fprintln(cmd.OutOrStdout(), "Hosts:", termtext.Line(strings.Join(summary.Hosts, ", ")))
			}
			for _, gap := range summary.Gaps {
				note(cmd, gap)
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the recording to `FILE`")
	cmd.Flags().StringVar(&format, "format", "", "write `FORMAT`, jsonl or har, whatever the file's name")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the summary as JSON")
	return cmd
}

func importFile(input, output, format string) (importSummary, error) {
	if format != "" && format != "jsonl" && format != "har" {
		return importSummary{}, fmt.Errorf("--format is jsonl or har, not %q", format)
	}
	source, _ := os.Stat(input) // Open reports it
	if target, err := os.Stat(output); err == nil && os.SameFile(source, target) {
		return importSummary{}, fmt.Errorf("%s would be overwritten; name another file with -o", input)
	}
	r, err := recording.Open(input)
	if err != nil {
		return importSummary{}, err
	}
	s := importSummary{
		Format: r.Format, Conversations: len(r.Conversations()), Hosts: append([]string{}, r.Hosts()...),
		Gaps: append([]string{}, r.Gaps...),
	}
	r.Scrub()
	for _, entry := range r.Entries {
		if entry.HTTP != nil {
			s.Exchanges++
		}
		if entry.Call != nil {
			s.Calls++
		}
		if entry.Message != nil {
			s.Messages++
		}
	}
	if len(r.Entries) == 0 {
		return s, errors.New(strings.Join(
			append([]string{input + " has no exchanges, tool calls or messages to import"}, r.Gaps...), "; "))
	}
	write, asHAR := r.Write, format == "har" || format == "" && strings.EqualFold(filepath.Ext(output), ".har")
	if asHAR {
		if write = r.WriteHAR; s.Exchanges == 0 {
			return s, fmt.Errorf("HAR holds only HTTP exchanges, and %s has none; write a .jsonl recording instead",
				input)
		}
		if others := len(r.Entries) - s.Exchanges; others > 0 {
			s.Gaps = append(s.Gaps, fmt.Sprintf("HAR holds only HTTP exchanges; other entries left out: %d", others))
		}
	}
	if err := atomicfile.Stream(output, 0o600, write); err != nil {
		return s, err
	}
	if !asHAR {
		recording.PrepareReplay(output, r)
	}
	return s, nil
}
