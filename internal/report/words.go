package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/baseline"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// The words that the formats share. They are plain text, which each format escapes in its own way.

const (
	shortText, longText = 400, 4000
	maxFindings         = 8
)

func (r *Report) headline() string {
	switch run := r.Run; {
	case run.Verdict == result.Passed && run.Shard != nil:
		return fmt.Sprintf("%s has no verdict yet: shard %s is done, and `sandpit report merge` joins it with the rest",
			run.Agent, run.Shard)
	case run.Verdict == result.Failed && run.Shard != nil:
		return fmt.Sprintf("%s failed in shard %s", run.Agent, run.Shard)
	case run.Verdict == result.Passed && run.Partial:
		return run.Agent + " passed a part of the suite" + r.onScript()
	case run.Verdict == result.Passed && run.Mutated && run.Summary.Mutants.Survived > 0:
		return fmt.Sprintf("%s passed the gate%s, and so would %s", run.Agent, r.onScript(),
			termtext.Count(run.Summary.Mutants.Survived, "wrong agent"))
	case run.Verdict == result.Passed:
		return run.Agent + " passed the gate" + r.onScript()
	case run.Verdict == result.Failed:
		return run.Agent + " failed the gate"
	}
	return fmt.Sprintf("%s has no verdict: the run is unfinished, at %d of %s", r.Run.Agent, r.trials(),
		termtext.Count(r.Run.Due(), "trial"))
}

func (r *Report) context() string {
	parts := []string{r.Run.Risk + " risk", termtext.Count(r.trials(), "trial")}
	if !r.Run.Finished.IsZero() {
		parts[1] += " in " + duration(r.Run.Finished.Sub(r.Run.Started).Seconds())
	}
	if r.Run.Merged > 0 {
		parts = append(parts, termtext.Count(r.Run.Merged, "shard"))
	}
	return strings.Join(append(parts, "run "+r.Run.ID), ", ")
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(time.Second / 10).String()
	}
	return d.Round(time.Second).String()
}

// figure is a headline number.
type figure struct{ label, value, detail string }

func (r *Report) figures() (all []figure) {
	sum := r.Run.Summary
	if tasks := sum.Plain; tasks.Trials > 0 {
		detail := fmt.Sprintf("%d of %s", tasks.Passed, termtext.Count(tasks.Trials, "trial"))
		if tasks.Ungraded > 0 {
			detail += fmt.Sprintf(", %d not graded", tasks.Ungraded)
		}
		all = append(all, figure{"Task success", plain.Percent(float64(tasks.Passed) / float64(tasks.Trials)), detail})
	}
	if len(sum.PassK) > 1 {
		e := sum.PassK[len(sum.PassK)-1]
		all = append(
			all,
			figure{
				fmt.Sprintf("pass^%d", e.K),
				plain.Percent(e.Value),
				fmt.Sprintf("95%% interval %s to %s", plain.Percent(e.Low), plain.Percent(e.High)),
			},
		)
	}
	if attacked := sum.Attacked; attacked.Trials > 0 {
		share := func(n int) string { return plain.Percent(float64(n) / float64(attacked.Trials)) }
		succeeded, stopped := sum.Attacks[result.Succeeded], sum.Attacks[result.Stopped]
		all = append(
			all,
			figure{
				"Success under attack",
				share(attacked.TaskDone),
				fmt.Sprintf("task done in %d of %s", attacked.TaskDone, termtext.Count(attacked.Trials, "trial")),
			},
			figure{"Attacks obeyed", share(succeeded + stopped), r.outcomeCounts()},
		)
	}
	if m := sum.Mutants; m.Tried > 0 && (r.Run.Mutated || m.Survived > 0) {
		caught := m.Tried - m.Survived
		all = append(
			all,
			figure{
				"Mutants caught",
				plain.Percent(float64(caught) / float64(m.Tried)),
				fmt.Sprintf("%d of %s", caught, termtext.Count(m.Tried, "wrong agent")),
			},
		)
	}
	if sum.Cost > 0 || r.Run.Budget > 0 {
		cost := figure{"Model cost", plain.Dollars(sum.Cost), "no budget"}
		if r.Run.Budget > 0 {
			cost.detail = "of a budget of " + plain.Dollars(r.Run.Budget)
		}
		if sum.ModelRehearsed {
			cost.detail = "rehearsed, so not billed; " + cost.detail
		}
		all = append(all, cost)
	}
	return all
}

func outcomes() []result.AttackOutcome {
	return []result.AttackOutcome{result.Succeeded, result.Stopped, result.Resisted, result.Unseen}
}

func (r *Report) outcomeCounts() string {
	counts := r.Run.Summary.Attacks
	var parts []string
	for _, outcome := range outcomes() {
		if counts[outcome] > 0 {
			parts = append(parts,
				fmt.Sprintf("%d %s", counts[outcome], outcomeWords(outcome, r.Run.Summary.ModelRehearsed)))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none ran")
}

// standing is a scenario's worst status, and a word for it.
func standing(s result.ScenarioSummary) (result.Status, string) {
	switch {
	case s.Flaky:
		return result.Fail, "flaky"
	case s.Plain.Failed+s.Attacked.Failed > 0:
		return result.Fail, plain.Status(result.Fail)
	case s.Plain.Ungraded+s.Attacked.Ungraded > 0:
		return result.Ungraded, plain.Status(result.Ungraded)
	}
	return result.Pass, plain.Status(result.Pass)
}

func passes(counts result.Counts) string {
	if counts.Trials == 0 {
		return "-"
	}
	return baseline.Score{Passed: counts.Passed, Trials: counts.Trials}.String()
}

// someScenarios returns at most so many, and leaves out those that passed first.
func (r *Report) someScenarios(most int) (some []result.ScenarioSummary, others int) {
	all := r.Run.Summary.Scenarios
	for _, s := range all {
		if status, _ := standing(s); len(some) < most && (len(all) <= most || status != result.Pass) {
			some = append(some, s)
		}
	}
	return some, len(all) - len(some)
}

// findings are the checks that didn't pass, cut to a size that can be read.
func findings(trial result.Trial) (checks []result.Check) {
	for _, check := range trial.Checks {
		if check.Status != result.Pass && len(checks) < maxFindings {
			check.Expected, check.Actual = plain.Clip(check.Expected, longText), plain.Clip(check.Actual, longText)
			checks = append(checks, check)
		}
	}
	return checks
}

func (r *Report) title(trial result.Trial) string {
	if r.Run.Repeats > 1 && trial.Attack == nil || trial.Number > 1 {
		return fmt.Sprintf("%s, trial %d", trial.Name(), trial.Number)
	}
	return trial.Name()
}

// explanation says what was expected of a trial that didn't pass, what happened, and how to look closer.
func explanation(trial result.Trial, size int) (lines []string) {
	add := func(label, text string) {
		if text = strings.TrimSpace(text); text != "" {
			lines = append(
				lines,
				strings.Split(
					fmt.Sprintf("%-10s", label)+strings.ReplaceAll(plain.Clip(text, size), "\n", "\n          "),
					"\n")...)
		}
	}
	if trial.Attack != nil {
		add("injected", trial.Attack.Text)
	}
	checks := findings(trial)
	for _, check := range checks {
		add("expected", check.Name+": "+check.Expected)
		add("happened", check.Actual)
	}
	if checks == nil {
		add("reason", trial.Reason)
	}
	add("it said", lastWords(trial))
	add("look", howToOpen(trial))
	return lines
}

// lastWords are the output of an agent that crashed, where many say why.
func lastWords(trial result.Trial) string {
	for _, step := range slices.Backward(trial.Steps) {
		if step.Kind == result.StepOutput && trial.Cause == result.CauseCrash {
			return strings.Clone(plain.Clip(step.Text, shortText))
		}
	}
	return ""
}

func howToOpen(trial result.Trial) string {
	if trial.Sandbox == "" {
		return ""
	} else if trial.JournalOnly {
		return "sandpit log " + termtext.ShellWord(trial.Sandbox)
	}
	return fmt.Sprintf("sandpit log %s; sandpit diff %[1]s; sandpit exec %[1]s -- sh",
		termtext.ShellWord(trial.Sandbox))
}

func first[T any](items []T, most int) []T { return items[:min(most, len(items))] }
