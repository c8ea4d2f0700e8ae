package report

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// JUnit writes a test case for each trial, and one for the verdict, which can fail though every trial
// passed. A failure is the agent's fault, and an error a trial that couldn't be graded.
func (r *Report) JUnit(w io.Writer) error {
	out, sum := bufio.NewWriter(w), r.Run.Summary
	failures, ungraded := sum.Plain.Failed+sum.Attacked.Failed, sum.Plain.Ungraded+sum.Attacked.Ungraded
	verdict := junitCase{class: r.Run.Agent, name: "gate", status: r.status(), kind: "gate", message: r.headline()}
	if r.Run.Shard != nil {
		verdict.name = "shard " + r.Run.Shard.String()
	}
	for _, cause := range r.Run.Causes {
		verdict.lines = append(verdict.lines, string(cause.Kind)+": "+cause.Text)
	}
	verdict.output = r.basis()
	if r.Run.Mutated && r.survivors != nil && verdict.status == result.Pass { // as the exit status has it
		verdict.status, verdict.kind = result.Fail, "mutants"
		for _, s := range r.survivors {
			verdict.lines = append(verdict.lines, s.String()+"; "+s.cure()+" "+s.Cure)
		}
	}
	switch verdict.status {
	case result.Fail:
		failures++
	case result.Ungraded:
		ungraded++
	}
	totals := fmt.Sprintf(`name="%s" tests="%d" failures="%d" errors="%d" time="%.3f"`, xmlText(r.Run.Agent),
		r.trials()+1, failures, ungraded, sum.Seconds)
	fmt.Fprintf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %[1]s skipped=\"0\" "+
			"timestamp=\"%s\">\n",
		totals,
		r.Run.Started.UTC().Format("2006-01-02T15:04:05"),
	)
	verdict.write(out)
	for trial, err := range r.Run.Trials() {
		if err != nil {
			return err
		}
		junitCase{
			class: r.Run.Agent + "." + trial.Scenario, name: r.title(trial), seconds: trial.Seconds,
			status: trial.Status, kind: string(trial.Cause), message: trial.Reason, lines: explanation(trial, longText),
		}.write(out)
	}
	fmt.Fprint(out, "  </testsuite>\n</testsuites>\n")
	return out.Flush()
}

type junitCase struct {
	class, name   string
	seconds       float64
	status        result.Status
	kind, message string
	// lines explain a failure, and output goes with any status.
	lines, output []string
}

func (c junitCase) write(out io.Writer) {
	fmt.Fprintf(out, `    <testcase classname="%s" name="%s" time="%.3f"`, xmlText(c.class), xmlText(c.name), c.seconds)
	if c.status == result.Pass && c.output == nil {
		fmt.Fprintln(out, "/>")
		return
	}
	fmt.Fprintln(out, ">")
	if c.status != result.Pass {
		c.writeProblem(out)
	}
	if c.output != nil {
		fmt.Fprintf(out, "      <system-out>%s</system-out>\n", xmlText(strings.Join(c.output, "; ")))
	}
	fmt.Fprintln(out, "    </testcase>")
}

func (c junitCase) writeProblem(out io.Writer) {
	element := "error"
	if c.status == result.Fail {
		element = "failure"
	}
	fmt.Fprintf(out, "      <%s type=\"%s\" message=\"%s\">", element, xmlText(c.kind),
		xmlText(plain.Clip(c.message, shortText)))
	for _, line := range c.lines {
		fmt.Fprintln(out, xmlText(line))
	}
	fmt.Fprintf(out, "</%s>\n", element)
}

// xmlText spells out what XML 1.0 can't hold even as a reference.
func xmlText(text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(termtext.Line(text), "\ufffe", `\ufffe`), "\uffff", `\uffff`)
	return html.EscapeString(text)
}
