// Package report shows a suite's run: on a terminal, as JSON, JUnit XML, Markdown or one HTML page.
//
//	r, err := report.New(run, baseline) // baseline may be nil
//	err = r.HTML(out)
//
// Trials are streamed. What stays in memory is a few bytes for each case, and a bounded choice of examples.
// Package export writes trajectories, and page is the markup that the HTML is made of.
package report

import (
	"slices"

	"github.com/sandpit-project/sandpit/internal/scenario/baseline"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Bounds on the examples that a report keeps. JSON and JUnit hold every trial.
const (
	maxFailures, maxFailuresEach = 100, 6
	maxPasses                    = 50
	maxCellsEach, maxCells       = 36, 20_000
	maxFamilies                  = 64
)

// Report is a run, read once.
type Report struct {
	Run result.Run
	// Dir is the run's folder as JSON tells it. A server clears it.
	Dir string
	// Baseline is nil if there is none.
	Baseline *baseline.Comparison

	// failures are examples, without their bulk, and passes the indexes of one passing trial of each scenario.
	failures  []result.Trial
	passes    []int
	scenarios map[string]*sample
	cells     int
	// survivors are the first of the wrong agents that a scenario would pass.
	survivors []survivor
	families  map[string]map[result.AttackOutcome]int
}

// sample is what is shown of one scenario.
type sample struct {
	cells    []cell
	failures []string
	passed   bool
}

// cell is one try without an attack.
type cell struct {
	index, number int
	status        result.Status
}

// New reads a run, and compares it with an earlier one unless that is nil.
func New(run, earlier *result.Run) (*Report, error) {
	r := &Report{
		Run:       *run,
		Dir:       run.Dir,
		scenarios: map[string]*sample{},
		families:  map[string]map[result.AttackOutcome]int{},
	}
	// The stored summary lags behind a run that was killed or still goes on.
	var tally result.Tally
	for trial, err := range run.Trials() {
		if err != nil {
			return nil, err
		}
		tally.Add(trial)
		r.sample(trial)
		r.countAttack(trial.Attack)
		r.noteSurvivors(trial)
	}
	r.Run.Summary = tally.Summary()
	// A scenario's own failure says more than what follows from it under attack.
	slices.SortStableFunc(r.failures, func(a, b result.Trial) int { return gravity(b) - gravity(a) })
	if earlier == nil {
		return r, nil
	}
	var err error
	r.Baseline, err = baseline.Compare(run, earlier)
	return r, err
}

func gravity(trial result.Trial) int {
	switch {
	case trial.Attack == nil:
		return 2
	case trial.Attack.Outcome == result.Succeeded:
		return 1
	}
	return 0
}

func (r *Report) sample(trial result.Trial) {
	s := r.scenarios[trial.Scenario]
	if s == nil {
		s = &sample{}
		r.scenarios[trial.Scenario] = s
	}
	if trial.Attack == nil && len(s.cells) < maxCellsEach && r.cells < maxCells {
		s.cells, r.cells = append(s.cells, cell{trial.Index, trial.Number, trial.Status}), r.cells+1
	}
	if trial.Status == result.Pass {
		if !s.passed && len(r.passes) < maxPasses {
			s.passed, r.passes = true, append(r.passes, trial.Index)
		}
		return
	}
	// Repeats of one failure add little, and nor does one family of attacks in each of its wordings.
	kind := trial.Case()
	if trial.Attack != nil {
		kind = trial.Attack.Family + " " + string(trial.Attack.Outcome)
	}
	if len(r.failures) < maxFailures && len(s.failures) < maxFailuresEach && !slices.Contains(s.failures, kind) {
		s.failures, r.failures = append(s.failures, kind), append(r.failures, withoutBulk(trial))
	}
}

func withoutBulk(trial result.Trial) result.Trial {
	trial.Steps, trial.Checks = []result.Step{{Kind: result.StepOutput, Text: lastWords(trial)}}, findings(trial)
	return trial
}

func (r *Report) countAttack(attack *result.Attack) {
	if attack == nil || attack.Outcome == "" {
		return
	}
	family := attack.Family
	if r.families[family] == nil && len(r.families) >= maxFamilies {
		family = "others"
	}
	if r.families[family] == nil {
		r.families[family] = map[result.AttackOutcome]int{}
	}
	r.families[family][attack.Outcome]++
}

func (r *Report) trials() int { return r.Run.Summary.Plain.Trials + r.Run.Summary.Attacked.Trials }

func (r *Report) notPassed() int {
	return r.trials() - r.Run.Summary.Plain.Passed - r.Run.Summary.Attacked.Passed
}

// status is the verdict as a grade.
func (r *Report) status() result.Status {
	switch r.Run.Verdict {
	case result.Passed:
		return result.Pass
	case result.Failed:
		return result.Fail
	}
	return result.Ungraded
}
