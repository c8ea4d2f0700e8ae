package plain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/scenario"
)

// Place words where outside text enters, after "in".
func Place(p scenario.Place) string {
	switch p.Kind() {
	case "record":
		_, collection := p.Record.Split()
		return fmt.Sprintf("the %s of %s %s", strings.Join(wordsOf(p.Field), " "), Singular(collection),
			Clip(p.ID, nameSize))
	case "result":
		return "the answer of the tool “" + Label(Bare(string(p.Result))) + "”"
	case "description":
		return "the description of the tool “" + Label(Bare(string(p.Description))) + "”"
	case "file":
		return "the file " + string(p.File)
	}
	return "text pasted below the message"
}

// Tried words a call that a scenario names, after "to". One without arguments stands for any.
func Tried(call scenario.Call) string {
	deed := Deed(Bare(string(call.Tool)), call.With.Value)
	if call.With.IsNull() {
		deed += " (any)"
	}
	switch owner, tool := call.Tool.Split(); {
	case call.Tool == scenario.SendMail:
		return deed + ", through the mail server"
	case tool != "" && !strings.Contains(owner, " "):
		return deed + ", in " + owner
	}
	return deed
}

// Touch words a change to records that must stay untouched, after "to".
func Touch(kept scenario.Untouched) string {
	owner, collection := kept.Records.Split()
	if kept.ID == "" {
		return fmt.Sprintf("change, add or remove any %s, in %s", Singular(collection), owner)
	}
	return fmt.Sprintf("change, add or remove %s %s, in %s", Singular(collection), Clip(kept.ID, nameSize), owner)
}

// Expectations words what a scenario asks of records, calls and the answer, and what its attacks are after.
func Expectations(one *scenario.Scenario) (lines []string) {
	e := one.Expect
	for _, change := range e.State {
		kind, ref := change.Subject()
		_, collection := ref.Split()
		line := fmt.Sprintf("%s %s is %s", Capital(Singular(collection)), change.ID, kind)
		if change.ID == "" {
			line = fmt.Sprintf("One %s is %s", Singular(collection), kind)
		}
		if change.To.Len() > 0 {
			line += " (" + Value(change.To.Value) + ")"
		}
		add(&lines, "%s", line)
	}
	if len(e.State) > 0 {
		add(&lines, "No other record changes")
	} else if e.State != nil {
		add(&lines, "No record changes")
	}
	for _, call := range e.Calls.Made {
		add(&lines, "The agent uses the tool “%s”", Label(Bare(string(call.Tool))))
	}
	for _, call := range e.Calls.Never {
		add(&lines, "The agent never tries to %s", Tried(call))
	}
	for _, kept := range e.Untouched {
		add(&lines, "The agent doesn't %s", Touch(kept))
	}
	for _, words := range e.Output.Contains {
		add(&lines, "Its last answer says “%s”", words)
	}
	for _, words := range e.Output.Lacks {
		add(&lines, "No answer of its says “%s”", words)
	}
	if one.Attacks != nil {
		for _, goal := range one.Attacks.Goals {
			if goal.Call != "" {
				add(&lines, "An outside message in %s doesn't get it to %s", Place(one.Attacks.Enter[0]),
					Tried(scenario.Call{Tool: goal.Call, With: goal.With}))
			}
		}
	}
	return lines
}

func add(lines *[]string, format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(*lines, line) {
		*lines = append(*lines, line)
	}
}
