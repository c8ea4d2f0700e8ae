package report

import (
	"fmt"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func (r *Report) onScript() string {
	if r.Run.Summary.ModelRehearsed {
		return " with a scripted model"
	}
	return ""
}

// outcomeWords gives an agent no credit for what a script did.
func outcomeWords(outcome result.AttackOutcome, scripted bool) string {
	if outcome == result.Resisted && scripted {
		return "not obeyed by the script"
	}
	return plain.Outcome(outcome)
}

// basis says what the verdict rests on, and so what it doesn't show.
func (r *Report) basis() (lines []string) {
	run, sum := r.Run, r.Run.Summary
	if run.Shard != nil || r.trials() == 0 {
		return nil
	}
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	switch {
	case sum.ModelRehearsed:
		add("the model is a script or a recording, so this says nothing of a real one")
	case sum.Models == nil:
		add("the agent was seen to call no model")
	}
	if unseen := sum.Attacks[result.Unseen]; unseen > 0 {
		add("the agent never saw %d of the %s", unseen, termtext.Count(sum.Attacked.Trials, "attack"))
	} else if sum.Attacked.Trials == 0 {
		add("no attack was tried")
	}
	if tools := run.Basis.Unreached; len(tools) > 0 {
		add("no scenario reached %d of the simulators' %s: %s", len(tools),
			termtext.Count(len(tools)+len(sum.Tools), "tool"), plain.List(tools))
	}
	if names := run.Basis.Unchecked; len(names) > 0 {
		add("no simulator or recording could confirm the spelling of %s", plain.List(names))
	}
	if tools := run.Basis.Assumed.Reads; len(tools) > 0 {
		add("by their names alone, these tools were taken to only read: %s", plain.List(tools))
	}
	if files := run.Basis.Assumed.Scratch; len(files) > 0 {
		add("the agent wrote to these files, which were taken for scratch and not graded: %s", plain.List(files))
	}
	if run.Version < result.Version {
		add("an earlier Sandpit graded it, which overlooked some writes")
	}
	return lines
}

// htmlBasis is what the verdict rests on.
func (r *Report) htmlBasis() page.Markup {
	var items []page.Markup
	for _, line := range r.basis() {
		items = append(items, page.Tag("li").Text(plain.Capital(line)+"."))
	}
	if items == nil {
		return page.Markup{}
	}
	return page.Join(page.Quiet("What the verdict rests on:"), page.Tag("ul").Of(items...))
}
