// Package testplan lists a suite's trials before any has run. Start at New.
//
// A Plan is the same on every machine: At gives the Setup of each trial by its index, and Hidden what
// the agent must not see of the suite.
package testplan

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/names"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

const (
	// ChecksDir is the folder of a suite that holds the files of its check commands.
	ChecksDir = "checks"
	// casesChecked is how many rows of each matrix are checked before any trial. Later ones are when their turn comes.
	casesChecked = 100
)

// Selection narrows or deepens a plan. The zero value is the whole gate.
type Selection struct {
	// Only holds names of scenarios, in which * stands for any text.
	Only      []string `json:"only,omitempty"`
	NoAttacks bool     `json:"no_attacks,omitempty"`
	// Repeats overrides the suite's `trials`.
	Repeats int `json:"repeats,omitempty"`
	// Mutate tries every kind of mutant on the trials that pass.
	Mutate bool `json:"mutate,omitempty"`
}

// Plan is a suite's trials in a fixed order: by scenario, then by case, its repeats and then its attacks.
type Plan struct {
	Suite       *scenario.Suite
	Simulators  scenario.Simulators
	Fingerprint result.Fingerprint
	// Hash names all, beside the agent, that decides the trials and their grades.
	Hash    string
	Repeats int
	// Partial is set if the Selection left something out.
	Partial   bool
	Selection Selection

	Tier tier.Tier
	// Policies are the suite's, and that of each scenario that changes it.
	Policies []policy.Policy
	Names    *names.Checker
	// Unchecked are the names in its scenarios that only a real server could confirm.
	Unchecked []string
	// Findings are the warnings that loading gave.
	Findings tier.Findings

	packs     []attack.Pack
	entries   []entry
	length    int
	multiStep []string
}

// entry is one scenario's stretch of the plan.
type entry struct {
	scenario *scenario.Scenario
	attacks  []attack.Slot
	first    int
}

// New loads what the suite needs, and refuses a scenario that can't be run.
func New(suite *scenario.Suite, selection Selection) (_ *Plan, err error) {
	p := &Plan{Suite: suite, Selection: selection, Tier: tier.Of(suite.Agent.Risk)}
	p.Repeats = cmp.Or(selection.Repeats, int(suite.Trials), p.Tier.Trials)
	if p.Simulators, err = suite.LoadSimulators(); err != nil {
		return nil, err
	}
	if p.Fingerprint, err = suite.Fingerprint(p.Simulators); err != nil {
		return nil, err
	}
	if p.packs, err = attack.Load(suite); err != nil {
		return nil, err
	}
	if p.Policies, err = suite.Policies(); err != nil {
		return nil, err
	}
	p.Names = names.New(suite, p.Simulators)
	chosen, err := choose(suite.Active(), selection.Only)
	if err != nil {
		return nil, err
	}
	p.Partial = len(chosen) < len(suite.Active())
	for _, one := range chosen {
		if err := p.add(one, selection); err != nil {
			if _, placed := errors.AsType[*config.Error](err); !placed {
				err = fmt.Errorf("%s: %w", one.File, err)
			}
			return nil, err
		}
	}
	p.warnOfUnreadSeeds()
	return p, p.hash()
}

func choose(all []*scenario.Scenario, only []string) (chosen []*scenario.Scenario, err error) {
	var known []string
	for _, one := range all {
		known = append(known, one.Name)
		if only == nil ||
			slices.ContainsFunc(only, func(pattern string) bool { return scenario.Ref(pattern).Matches(one.Name) }) {
			chosen = append(chosen, one)
		}
	}
	for _, pattern := range only {
		if !slices.ContainsFunc(known, scenario.Ref(pattern).Matches) {
			return nil, fmt.Errorf("no scenario is called %q; %s", pattern, config.Suggest(pattern, known))
		}
	}
	return chosen, nil
}

func (p *Plan) add(one *scenario.Scenario, selection Selection) (err error) {
	e := entry{scenario: one, first: p.length}
	if one.NeedsJudge() && p.Suite.Judge == nil {
		return errors.New(
			"a `rubric` or a `persona` needs a model; give the suite a `judge: {url: ..., model: ..., key: ...}`")
	}
	if one.NeedsJudge() && p.Tier.Risk == scenario.Restricted && !p.Suite.Judge.IsLocal() {
		return errors.New(
			"the judge would be sent all that a restricted agent says and reads; give it a `url` on this machine, " +
				"such as http://127.0.0.1:8080/v1",
		)
	}
	takesTurns := len(p.Suite.Agent.Resume) > 0 || p.Suite.Agent.HTTP != nil || len(one.Turns) > 1
	if selection.NoAttacks {
		p.Partial = p.Partial || one.Attacks != nil
	} else if e.attacks, err = attack.List(p.packs, one, takesTurns); err != nil {
		return err
	}
	if p.length += one.Matrix.Cases() * (p.Repeats + len(e.attacks)); p.length > result.MaxTrials {
		return fmt.Errorf("the suite comes to more than %d trials; split it", result.MaxTrials)
	}
	if p.entries = append(p.entries, e); one.MultiStep() {
		p.multiStep = append(p.multiStep, one.Name)
	}
	if err := p.checkTemplate(one); err != nil {
		return err
	}
	for n := range min(one.Matrix.Cases(), casesChecked) {
		s, err := p.SetUp(one, n)
		if err == nil && n == 0 {
			err = p.inspect(s, e.attacks)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// InChecks reports whether a word of a check command is a path in ChecksDir.
func InChecks(word string) bool {
	return strings.HasPrefix(strings.TrimPrefix(word, "./")+"/", ChecksDir+"/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (p *Plan) hash() error {
	parts := result.Fingerprint{"suite": p.Suite.Hash, "repeats": fmt.Sprint(p.Repeats)}
	for _, e := range p.entries {
		parts["scenario "+e.scenario.Name] = fmt.Sprint(e.scenario.Hash, len(e.attacks))
		if name, text := ExposedScript(p.Suite, e.scenario); name != "" {
			parts["script of "+e.scenario.Name] = result.Hash(text)
		}
	}
	for _, pack := range p.packs {
		parts["pack "+pack.Name] = pack.Hash
	}
	for _, simulator := range p.Simulators {
		parts["simulator "+simulator.Hash] = simulator.OverrideHash
	}
	standIns := scenario.StandInsOf(p.Policies...)
	checks := []policy.Path{policy.Path(p.Suite.Abs(ChecksDir))}
	for _, path := range slices.Concat(standIns.Recordings, standIns.Scripts, standIns.Databases, checks) {
		if !exists(string(path)) {
			continue
		}
		if err := p.Suite.HashFiles(parts, string(path)); err != nil {
			return err
		}
	}
	p.Hash = parts.Hash()
	return nil
}

// Len counts the trials.
func (p *Plan) Len() int { return p.length }

// Scenarios lists those that were selected.
func (p *Plan) Scenarios() (list []*scenario.Scenario) {
	for _, e := range p.entries {
		list = append(list, e.scenario)
	}
	return list
}

// IsLive reports whether a rule leads to a real host.
func IsLive(rule policy.Rule) bool { return rule.Mode != policy.Deny && rule.Backend() == "" }

// MaySpend reports whether a trial could reach a real model.
func (p *Plan) MaySpend() bool {
	return p.Suite.Judge != nil ||
		slices.ContainsFunc(scenario.RulesOf(p.Policies...), func(rule policy.Rule) bool {
			return rule.Host != "" && IsLive(rule)
		})
}

// FirstTrials returns the index of each scenario's first trial.
func (p *Plan) FirstTrials() (indexes []int) {
	for _, e := range p.entries {
		indexes = append(indexes, e.first)
	}
	return indexes
}

// Only returns a copy of the plan that has one scenario, which needn't be the suite's, and no trials.
func (p *Plan) Only(one *scenario.Scenario) *Plan {
	narrowed := *p
	narrowed.entries, narrowed.length = []entry{{scenario: one}}, 0
	return &narrowed
}
