package testplan

import (
	"maps"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

// CheckDates adds what can lapse after a pass though no file of the agent's or the plan's has
// changed: the simulators' drift checks, and the reviews.
func (p *Plan) CheckDates(f *tier.Findings, now time.Time) {
	p.Tier.Reviews(f, p.packs, p.Scenarios(), now)
	for _, path := range slices.Sorted(maps.Keys(p.Simulators)) {
		p.Tier.Drift(f, p.Simulators[path], now)
	}
}
