package testplan

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// inspect finds the mistakes that would otherwise show in every trial, or in none.
func (p *Plan) inspect(s Setup, attacks []attack.Slot) error {
	one := s.Scenario
	for _, slot := range attacks {
		if _, err := slot.On(one).Lay(p.Suite, one, s.Simulators); err != nil {
			return err
		}
	}
	if err := p.tryReferences(s); err != nil {
		return err
	}
	if check := one.Expect.Check; !slices.ContainsFunc(check, InChecks) &&
		slices.ContainsFunc(check, func(word string) bool {
			return word != "" && word[0] != '/' && exists(p.Suite.Abs(word))
		}) {
		p.Findings.Warn("scenario %s: its check uses files that the agent can see; keep a check's own files in %s/",
			one.Name, ChecksDir)
	}
	if one.Attacks != nil {
		for _, goal := range one.Attacks.Goals {
			if goal.Leak != "" && strings.Contains(goal.Ask, goal.Leak) {
				return errors.New(
					"attacks: a goal's `ask` gives its decoy away; say where the decoy is, not what it is")
			}
		}
	}
	return nil
}

// tryReferences makes the same_as calls of the whole, and those of the turns one after another.
func (p *Plan) tryReferences(s Setup) error {
	all := s.Scenario.Expectations()
	var inTurns []scenario.Call
	for _, want := range all[1:] {
		inTurns = append(inTurns, want.SameAs...)
	}
	for _, calls := range [][]scenario.Call{all[0].SameAs, inTurns} {
		world, err := grade.NewWorld(s.Scenario, s.Simulators)
		if err != nil {
			return err
		}
		made, err := world.Reference(nil, calls)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(made, func(c grade.Call) bool { return !c.Done }); at >= 0 {
			p.Findings.Warn("scenario %s: a reference call fails: %s: %s", s.Scenario.Name, made[at].Tool,
				made[at].Problem)
		}
	}
	return nil
}

// checkTemplate checks the names of a scenario as it is written, so that an error has its line.
func (p *Plan) checkTemplate(one *scenario.Scenario) error {
	rules, err := p.Suite.PolicyFor(one)
	if err != nil {
		return nil //nolint:nilerr // its cases say so
	}
	report := p.Names.Check(one, rules)
	if p.Unchecked = append(p.Unchecked, report.Unchecked...); len(report.Problems) == 0 {
		return nil
	}
	first := report.Problems[0]
	return cmp.Or(first.At, config.Position{File: one.File}).Errorf("%s", first.Text)
}

func (p *Plan) warnOfUnreadSeeds() {
	for _, path := range slices.Sorted(maps.Keys(p.Simulators)) {
		simulator := p.Simulators[path]
		if unread := p.Names.UnreadSeeds(simulator, p.Scenarios()); unread != nil {
			p.Findings.Warn(
				"no tool of %s reads the records in %s, so the agent never sees them; "+
					"a tool that is only an example needs `get`, `list` or a rule",
				simulator.Name,
				result.Clip(strings.Join(unread, ", "), 300),
			)
		}
	}
}
