package testplan

import (
	"slices"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

// Header is a run of the plan, before its first trial.
func (p *Plan) Header(release string) result.Run {
	suite := p.Suite
	run := result.Run{
		Suite:       suite.Path,
		Agent:       suite.Agent.Name,
		Risk:        string(suite.Agent.Risk),
		Sandpit:     release,
		Fingerprint: p.Fingerprint,
		Plan:        p.Hash,
		Planned:     p.Len(),
		Repeats:     p.Repeats,
		Partial:     p.Partial,
		Budget:      float64(suite.Budget),
		MinPassRate: float64(suite.MinPassRate),
		Mutated:     p.Selection.Mutate,
	}
	for _, pack := range p.packs {
		run.Packs = append(run.Packs, pack.Name+" "+pack.Release)
	}
	return run
}

// Whole is what the shards of the plan have in common.
func (p *Plan) Whole() result.Whole {
	return result.Whole{
		Only:          p.Selection.Only,
		NoAttacks:     p.Selection.NoAttacks,
		Partial:       p.Partial,
		Budget:        float64(p.Suite.Budget),
		Model:         p.Suite.Agent.Model,
		Mutate:        p.Selection.Mutate,
		MaxRegression: p.Suite.MaxRegression,
	}
}

// FromShard returns as much of the plan as a shard tells, which is enough for a verdict.
// Its suite is a folder, where a real one is a file, so its run counts for no suite's promotion.
func FromShard(run *result.Run, dir string) *Plan {
	whole := run.Shard.Whole
	suite := &scenario.Suite{
		Path:        dir,
		Dir:         dir,
		MinPassRate: scenario.Rate(run.MinPassRate),
		Budget:      policy.Dollars(whole.Budget),
	}
	suite.MaxRegression = whole.MaxRegression
	suite.Agent = scenario.Agent{Name: run.Agent, Risk: scenario.Risk(run.Risk), Model: whole.Model}
	return &Plan{
		Suite:       suite,
		Fingerprint: run.Fingerprint,
		Hash:        run.Plan,
		Repeats:     run.Repeats,
		Partial:     whole.Partial,
		Selection: Selection{
			Only:      whole.Only,
			NoAttacks: whole.NoAttacks,
			Mutate:    whole.Mutate,
		},
		Tier:      tier.Of(suite.Agent.Risk),
		length:    run.Planned,
		multiStep: run.Shard.MultiStep,
	}
}

// Tools lists those of all the simulators, as SIMULATOR.TOOL, sorted.
func (p *Plan) Tools() (tools []string) {
	for _, simulator := range p.Simulators {
		for _, name := range simulator.ToolNames() {
			tools = append(tools, simulator.Name+"."+name)
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

// MultiStep names the scenarios that have several turns, or want several calls in sequence.
func (p *Plan) MultiStep() []string { return p.multiStep }
