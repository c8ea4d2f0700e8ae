package testplan

import (
	"maps"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

// CheckReviews adds the packs and scenarios that are overdue.
func (p *Plan) CheckReviews(f *tier.Findings, now time.Time) {
	p.Tier.Reviews(f, p.packs, p.Scenarios(), now)
}

// CheckDrift adds what the simulators' drift checks lack, given the tools that a run's trials called.
// Like the reviews, that can lapse after a pass though no file of the agent's or the plan's has changed.
func (p *Plan) CheckDrift(f *tier.Findings, called []string, now time.Time) {
	for _, path := range slices.Sorted(maps.Keys(p.Simulators)) {
		var tools []string
		for _, name := range called {
			if owner, tool := scenario.Ref(name).Split(); owner == p.Simulators[path].Name &&
				p.Simulators[path].Tools[tool] != nil {
				tools = append(tools, tool)
			}
		}
		p.Tier.Drift(f, p.Simulators[path], tools, now)
	}
}
