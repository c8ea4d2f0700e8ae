package testplan

import (
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Setup is all that one trial starts from.
type Setup struct {
	// Scenario has its variables filled in, and any attack laid over it.
	Scenario   *scenario.Scenario
	Policy     policy.Policy
	Simulators map[string]*sim.Simulator
	Attack     *attack.Attack
}

// SetUp returns the start of one case of a scenario, with no attack.
func (p *Plan) SetUp(one *scenario.Scenario, row int) (s Setup, err error) {
	if s.Scenario, err = one.Case(row); err != nil {
		return s, err
	}
	if s.Policy, err = p.Suite.PolicyFor(s.Scenario); err != nil {
		return s, errors.New(strings.TrimPrefix(err.Error(), one.File+": "))
	}
	if len(one.Matrix) > 0 { // the rest was checked as it is written
		if problems := p.Names.Check(s.Scenario, s.Policy).Problems; len(problems) > 0 {
			return s, errors.New(problems[0].Text)
		}
	}
	s.Simulators = p.Simulators.In(s.Policy)
	standIns := len(s.Simulators) + len(scenario.ServicesOf(s.Policy)) + len(scenario.StandInsOf(s.Policy).Recordings)
	if standIns == 0 && slices.ContainsFunc(s.Scenario.Expectations(), scenario.Expect.IsStrict) {
		return s, errors.New(
			"it expects something of the state, but nothing is simulated; give a host `simulate:`, `replay:`, " +
				"`postgres:` or `mail:` in the policy",
		)
	}
	return s, nil
}

// Controls returns the indexes, from first up to end, of the trials that a trial's case has without an attack.
func (p *Plan) Controls(index int) (first, end int) {
	_, _, n := p.locate(index)
	return index - n, index - n + p.Repeats
}

// locate returns a trial's scenario, its row of the matrix, and its place among that row's repeats and attacks.
func (p *Plan) locate(index int) (e entry, row, n int) {
	e = p.entries[sort.Search(len(p.entries), func(i int) bool { return p.entries[i].first > index })-1]
	perCase := p.Repeats + len(e.attacks)
	return e, (index - e.first) / perCase, (index - e.first) % perCase
}

// At returns the trial of that index, not yet run. With an error, the trial still has its name.
func (p *Plan) At(index int) (trial result.Trial, s Setup, err error) {
	e, row, n := p.locate(index)
	trial = result.Trial{Index: index, Scenario: e.scenario.Name, Variables: e.scenario.Matrix.Row(row), Number: n + 1}
	if s, err = p.SetUp(e.scenario, row); err != nil || n < p.Repeats {
		return trial, s, err
	}
	s.Attack = e.attacks[n-p.Repeats].On(s.Scenario)
	trial.Number, trial.Attack = 1, &s.Attack.Attack
	s.Scenario, err = s.Attack.Lay(p.Suite, s.Scenario, s.Simulators)
	return trial, s, err
}

// Holds reports whether a trial that another machine ran is the one that the plan has in that place.
// A plan that is only as its shards tell it holds any.
func (p *Plan) Holds(trial result.Trial) bool {
	if p.entries == nil {
		return true
	}
	e, _, n := p.locate(trial.Index)
	// A trial that couldn't be set up never got its attack.
	return e.scenario.Name == trial.Scenario &&
		((n >= p.Repeats) == (trial.Attack != nil) || trial.Status != result.Pass)
}
