package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func recordName(c rehearsal.Change) string { return c.Simulator + "." + c.Collection + " " + c.ID }

// printRecords shows what became of simulated records. In a pipe each line is a comment, which git apply skips.
func (shown shownChanges) printRecords(out, destination io.Writer) {
	style, margin := termtext.StyleFor(destination), "# "
	if termtext.IsTerminal(destination) {
		margin = ""
	}
	line := func(paint func(string) string, parts ...string) {
		fmt.Fprintln(out, margin+paint(termtext.Line(strings.Join(parts, " "))))
	}
	for _, c := range shown.records {
		line(style.Bold, "simulated record", string(c.Kind)+":", recordName(c))
		switch c.Kind {
		case sim.Added:
			line(style.Green, "+", c.After.String())
		case sim.Removed:
			line(style.Red, "-", c.Before.String())
		}
		for _, field := range c.Fields {
			if field.Before != nil {
				line(style.Red, "-", field.Path+":", field.Before.String())
			}
			if field.After != nil {
				line(style.Green, "+", field.Path+":", field.After.String())
			}
		}
	}
}
