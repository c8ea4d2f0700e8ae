package report

import (
	"bufio"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	terminalFailures, terminalLines   = 3, 24
	terminalRows, terminalRegressions = 40, 5
	terminalChanges                   = 10
)

// Terminal writes the summary for a person. The verdict comes last, where the eye lands.
func (r *Report) Terminal(w io.Writer) error {
	t := terminal{r, bufio.NewWriter(w), termtext.StyleFor(w)}
	t.failures()
	t.survivors()
	t.scenarios()
	t.regressions()
	for _, f := range r.figures() {
		fmt.Fprintf(t.out, "%-21s %s  %s\n", f.label, t.style.Bold(fmt.Sprintf("%5s", f.value)), t.style.Dim(f.detail))
	}
	for _, warning := range first(r.Run.Warnings, terminalRows) {
		fmt.Fprintln(t.out, t.style.Yellow("warning:"), termtext.Line(warning))
	}
	t.more(len(r.Run.Warnings)-terminalRows, "warnings")
	for _, line := range r.basis() {
		fmt.Fprintln(t.out, t.style.Dim("note:"), termtext.Line(line))
	}
	fmt.Fprintf(t.out, "\n%s %s\n", t.style.Bold(t.paint(r.status(), termtext.Line(r.headline()))),
		t.style.Dim("("+termtext.Line(r.context())+")"))
	for _, cause := range r.Run.Causes {
		fmt.Fprintf(t.out, "  %s: %s\n", termtext.Line(string(cause.Kind)), termtext.Line(cause.Text))
	}
	return t.out.Flush()
}

type terminal struct {
	*Report
	out   *bufio.Writer
	style termtext.Style
}

func (t terminal) paint(status result.Status, text string) string {
	switch status {
	case result.Pass:
		return t.style.Green(text)
	case result.Fail:
		return t.style.Red(text)
	}
	return t.style.Yellow(text)
}

func (t terminal) more(count int, what string) {
	if count > 0 {
		fmt.Fprintln(t.out, t.style.Dim(fmt.Sprintf("and %d more %s", count, what)))
	}
}

func (t terminal) failures() {
	shown := first(t.Report.failures, terminalFailures)
	for _, trial := range shown {
		fmt.Fprintf(t.out, "%s %s\n", t.paint(trial.Status, plain.Status(trial.Status)+":"),
			t.style.Bold(termtext.Line(t.title(trial))))
		lines := explanation(trial, shortText)
		if len(lines) > terminalLines {
			lines = append(lines[:terminalLines-2], "…", lines[len(lines)-1])
		}
		for _, line := range lines {
			fmt.Fprintln(t.out, "  "+termtext.Line(line))
		}
		fmt.Fprintln(t.out)
	}
	if others := t.notPassed() - len(shown); others > 0 {
		t.more(others, "that didn't pass: sandpit report "+termtext.ShellWord(t.Run.ID)+" --html report.html\n")
	}
}

func (t terminal) scenarios() {
	some, others := t.someScenarios(terminalRows)
	width := 0
	for _, s := range some {
		width = max(width, utf8.RuneCountInString(termtext.Line(s.Name)))
	}
	for _, s := range some {
		status, word := standing(s)
		fmt.Fprintf(t.out, "%s  %-*s  %s", t.paint(status, fmt.Sprintf("%-10s", word)), width, termtext.Line(s.Name),
			passes(s.Plain))
		if s.Attacked.Trials > 0 {
			fmt.Fprintf(t.out, ", under attack %s", passes(s.Attacked))
		}
		fmt.Fprintln(t.out)
	}
	if some == nil && others > 0 {
		fmt.Fprintf(t.out, "%s  all %d scenarios\n", t.paint(result.Pass, plain.Status(result.Pass)), others)
	} else {
		t.more(others, "scenarios")
	}
	if len(some)+others > 0 {
		fmt.Fprintln(t.out)
	}
}
