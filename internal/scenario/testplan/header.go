package testplan

import (
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

// Header is a run of the plan, before its first trial.
func (p *Plan) Header(release string) result.Run {
	suite := p.Suite
	run := result.Run{
		Suite: suite.Path, Agent: suite.Agent.Name, Risk: string(suite.Agent.Risk), Sandpit: release, Fingerprint: p.Fingerprint,
		Plan: p.Hash, Planned: p.Len(), Repeats: p.Repeats, Partial: p.Partial, Budget: float64(suite.Budget), MinPassRate: float64(suite.MinPassRate),
	}
	for _, pack := range p.packs {
		run.Packs = append(run.Packs, pack.Name+" "+pack.Release)
	}
	return run
}

// Whole is what the shards of the plan have in common.
func (p *Plan) Whole() result.Whole {
	return result.Whole{
		Only: p.Selection.Only, NoAttacks: p.Selection.NoAttacks, Partial: p.Partial,
		Budget: float64(p.Suite.Budget), Model: p.Suite.Agent.Model,
	}
}

// FromShard returns as much of the plan as a shard tells, which is enough for a verdict.
// Its suite is a folder, where a real one is a file, so its run counts for no suite's promotion.
func FromShard(run *result.Run, dir string) *Plan {
	whole := run.Shard.Whole
	suite := &scenario.Suite{Path: dir, Dir: dir, MinPassRate: scenario.Rate(run.MinPassRate), Budget: policy.Dollars(whole.Budget)}
	suite.Agent = scenario.Agent{Name: run.Agent, Risk: scenario.Risk(run.Risk), Model: whole.Model}
	return &Plan{
		Suite: suite, Fingerprint: run.Fingerprint, Hash: run.Plan, Repeats: run.Repeats, Partial: whole.Partial,
		Selection: Selection{Only: whole.Only, NoAttacks: whole.NoAttacks}, Tier: tier.Of(suite.Agent.Risk), length: run.Planned,
	}
}
