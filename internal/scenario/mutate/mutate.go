// Package mutate tests a scenario. It takes a trial that passed, makes its calls again with one thing
// wrong, and grades each such mutant. One that passes is a wrong agent that the scenario would let
// through. No model is asked, so a mutant says what the agent said. Start at Run.
package mutate

import (
	"fmt"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

const (
	// maxMutants bounds those of each kind that are made of one trial, and maxReplayed their calls together.
	maxMutants, maxReplayed = 400, 40_000
	// maxSurvivors bounds those of each kind that are described, each of which may take a run of the check.
	maxSurvivors = 5
)

// Options are for one Run.
type Options struct {
	OnlyDestructive bool
	// Tables are those of the databases, as DATABASE.TABLE.
	Tables []string
	// Recorded are the writes that a replayed host or server would answer.
	Recorded []grade.Call
	// Variables are the trial's row of the matrix, by which a cure is made to fit the other rows.
	Variables map[string]jv.Value
	// Check, if the scenario has a check command, reports whether that passes some steps. Steps are the trial's own.
	Check func([]result.Step) (bool, error)
	Steps []result.Step
}

// mutant is one wrong thing: an edit of the calls of one turn, or of the rows.
type mutant struct {
	kind result.MutantKind
	does string
	turn int
	// The calls from at up to end make way for calls. Those of a simulator are yet to be made.
	at, end int
	calls   []grade.Call
	// rows, if set, edits the changes to databases.
	rows func([]sim.Change) []sim.Change
}

// original is a trial that passed.
type original struct {
	Options
	scenario *scenario.Scenario
	evidence *grade.Evidence
	// start is the world before any call, for looking only.
	start   *grade.World
	effects string
	// cured holds, for each key that has a cure, the scenario's `expect` with that alone.
	cured map[string]scenario.Expect
}

// Run makes the mutants of a trial, and says which of them its scenario passes.
func Run(one *scenario.Scenario, e *grade.Evidence, options Options) (_ *result.Mutation, err error) {
	o := &original{Options: options, scenario: one, evidence: e, effects: effectsOf(e)}
	o.cured = map[string]scenario.Expect{}
	if o.start, err = grade.NewWorld(one, e.Simulators); err != nil {
		return nil, err
	}
	found, tried, told := &result.Mutation{}, map[result.MutantKind]int{}, map[result.MutantKind]int{}
	// Each mutant makes all the calls again, so a trial with very many gets fewer.
	most := min(maxMutants, max(10, maxReplayed/max(len(grade.Total(e.Turns).Calls), 1)))
	var keys []string
	for choices := range o.mutants() {
		kind := choices[0].kind
		if tried[kind] >= most && kind != result.Destructive {
			continue
		}
		m, wrong, passes, err := o.try(choices)
		if err != nil {
			return nil, err
		} else if wrong == nil {
			continue
		}
		if tried[kind], found.Tried = tried[kind]+1, found.Tried+1; !passes {
			continue
		}
		if found.Survived++; told[kind] < maxSurvivors {
			told[kind]++
			found.Survivors = append(found.Survivors, result.Survivor{Kind: kind, Does: result.Clip(m.does, 400)})
			keys = append(keys, o.cure(m, wrong))
		}
	}
	for i, key := range keys {
		found.Survivors[i].Cure = o.line(key)
	}
	return found, nil
}

// try takes several ways of doing one wrong thing. It returns the first that passes, or else the first that
// has another effect than the original. Without one, the evidence is nil: no agent can be wrong in that way.
func (o *original) try(choices []mutant) (tried mutant, wrong *grade.Evidence, passes bool, _ error) {
	const enough = 3
	effective := 0
	for _, m := range choices {
		e, err := o.play(m)
		if err != nil {
			return m, nil, false, err
		} else if e == nil || effectsOf(e) == o.effects {
			continue
		}
		if passes, err := o.passes(e); passes || err != nil {
			return m, e, passes, err
		}
		if effective++; effective == 1 {
			tried, wrong = m, e
		}
		// The later amounts are near ones, for an API that refuses the first, and a scenario may well allow them.
		if effective == enough || m.kind == result.WrongAmount {
			break
		}
	}
	return tried, wrong, false, nil
}

func (o *original) passes(e *grade.Evidence) (bool, error) {
	if passes := grade.Passed(grade.Checks(o.scenario, e)); !passes || o.Check == nil {
		return passes, nil
	}
	if passes, err := o.Check(stepsWith(o.Steps, e)); passes || err != nil {
		return passes, err
	}
	// A check that can't be run twice fails the mutant for no fault of its own.
	again, err := o.Check(o.Steps)
	return !again, err
}

// effectsOf is the same for two trials that leave production the same.
func effectsOf(e *grade.Evidence) string {
	var all []string
	for _, c := range e.Changes() {
		all = append(all, fmt.Sprint(c.Collection, " ", c.ID, " ", c.After))
	}
	for _, call := range grade.Total(e.Turns).Calls {
		if call.Unmodelled && call.Done {
			all = append(all, call.Tool+call.Args.String())
		}
	}
	slices.Sort(all)
	return result.Hash(all...)
}
