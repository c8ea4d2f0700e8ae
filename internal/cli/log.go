package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/outputlog"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

type logFlags struct {
	asJSON, verify, follow, denied, printed bool
	kinds                                   []string
	host                                    string
}

func newLog() *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log [NAME]",
		Short: "Show what a sandbox did and was denied",
		Long: `Show a sandbox's journal. --verify checks it against its signature and says
intact, interrupted (valid, but its end is unsigned) or altered; the last exits 1.`,
		Example:           "  sandpit log --denied\n  sandpit log dev --follow --kind connect,dns\n  sandpit log --verify",
		GroupID:           groupReview,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := findSandbox(args)
			switch {
			case err != nil:
				return err
			case f.verify:
				return f.printVerdict(cmd.OutOrStdout(), s)
			case f.printed:
				return f.printOutput(cmd.OutOrStdout(), s)
			}
			return f.printEvents(cmd.OutOrStdout(), s)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.asJSON, "json", false, "print JSON Lines")
	flags.BoolVar(&f.verify, "verify", false, "check that the journal is as it was written")
	flags.BoolVarP(&f.follow, "follow", "f", false, "keep printing until the sandbox stops")
	flags.BoolVar(&f.denied, "denied", false, "only denials")
	flags.StringSliceVar(&f.kinds, "kind", nil, "only events of this `KIND` (repeatable)")
	flags.StringVar(&f.host, "host", "", "only events about this `HOST`")
	flags.BoolVar(&f.printed, "printed", false, "show what a detached command printed, not the journal")
	cmd.MarkFlagsMutuallyExclusive("verify", "printed")
	return cmd
}

func (f *logFlags) printVerdict(out io.Writer, s *sandbox.Sandbox) error {
	verdict, err := s.VerifyJournal()
	switch {
	case err != nil:
		return err
	case f.asJSON:
		err = printJSONLine(out, verdict)
	case verdict.Reason == "":
		_, err = fmt.Fprintf(out, "%s: %s\n", verdict.Status, termtext.Count(int(verdict.Events), "event"))
	default:
		_, err = fmt.Fprintf(out, "%s: %s\n", verdict.Status, verdict.Reason)
	}
	if s.From != "" && !f.asJSON && err == nil {
		_, err = fmt.Fprintf(out, "It came from %s, and was checked and signed here on arrival.\n",
			termtext.Line(s.From))
	}
	if verdict.Status == journal.Altered {
		return errCheckFailed
	}
	return err
}

func printJSONLine[T any](out io.Writer, value T) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(out, termtext.JSON(text))
	}
	return err
}

// repeat calls print once, or with --follow until the sandbox has stopped and all is printed.
func (f *logFlags) repeat(s *sandbox.Sandbox, print func() error) error {
	for {
		last := !f.follow || !s.IsLive()
		if err := print(); last || err != nil {
			if f.follow && errors.Is(err, fs.ErrNotExist) { // a temporary sandbox has gone
				return nil
			}
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (f *logFlags) printEvents(stdout io.Writer, s *sandbox.Sandbox) error {
	reader, style, out := journal.Reader{Dir: s.Dir()}, termtext.StyleFor(stdout), bufio.NewWriter(stdout)
	return f.repeat(s, func() error {
		for event, err := range reader.Events() {
			switch {
			case err != nil:
			case !f.matches(event):
			case f.asJSON:
				err = printJSONLine(out, event)
			default:
				_, err = fmt.Fprintln(out, formatEvent(event, style))
			}
			if err != nil {
				return errors.Join(err, out.Flush())
			}
		}
		return out.Flush()
	})
}

func (f *logFlags) matches(event journal.Event) bool {
	return (!f.denied || event.Decision == journal.Deny) &&
		(f.kinds == nil || slices.Contains(f.kinds, string(event.Kind))) &&
		(f.host == "" || strings.EqualFold(f.host, event.Host))
}

func formatEvent(event journal.Event, style termtext.Style) string {
	decision := termtext.Line(fmt.Sprintf("%-5s", event.Decision))
	switch event.Decision {
	case journal.Allow:
		decision = style.Green(decision)
	case journal.Deny:
		decision = style.Red(decision)
	case journal.Ask:
		decision = style.Yellow(decision)
	}
	line := fmt.Sprintf("%s  %-9s %s  %s", style.Dim(event.Time.Local().Format("Jan _2 15:04:05")),
		termtext.Line(string(event.Kind)), decision, termtext.Line(event.Summary))
	if event.Reason != "" {
		line += style.Dim("  (" + termtext.Line(event.Reason) + ")")
	}
	return line
}

func (f *logFlags) printOutput(out io.Writer, s *sandbox.Sandbox) error {
	log, err := outputlog.Open(s.OutputPath(), func() {
		fmt.Fprintf(os.Stderr, "sandpit: some output is missing here, as at most the last %s is kept\n",
			textfile.Size(2*outputlog.MaxPart))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no saved output; only the command of `run --detach` has", s.Name)
	} else if err != nil {
		return err
	}
	defer log.Close()
	if termtext.IsTerminal(out) {
		out = safeWriter{out}
	}
	return f.repeat(s, func() error { return log.CopyTo(out) })
}

type safeWriter struct{ out io.Writer }

func (w safeWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.out, termtext.Block(string(text)))
	return len(text), err
}
