package tier

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/drift"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Drift checks what is known of how a simulator compares with production, for the tools that were called.
func (t Tier) Drift(f *Findings, simulator *sim.Simulator, called []string, now time.Time) {
	var problem string
	advice := "run `sandpit drift`"
	switch evidence, err := drift.Load(simulator); {
	case err != nil:
		problem, advice = "has drift checks that can't be read", err.Error()
	case evidence.Failure() != nil:
		problem, advice = describeFailure(*evidence.Failure())
	case t.DriftDays > 0:
		if problem = t.lacking(evidence, simulator, called, now); problem == "" {
			t.warnOfOldTraffic(f, evidence, simulator, called, now)
		}
	}
	if problem == "" {
		return
	}
	if simulator.Owner != "" {
		advice += ", or tell " + simulator.Owner
	}
	f.failIf(t.DriftDays > 0, result.CauseDrift,
		fmt.Sprintf("the simulator %s %s; %s", simulator.Name, problem, advice))
}

func describeFailure(c drift.Check) (problem, advice string) {
	total := c.Total()
	problem = fmt.Sprintf("has drifted: %d of %d calls matched production in %s, and it differs in %s", total.Matching,
		total.Calls, c.Against, some(c.Failing()))
	return problem, fmt.Sprintf("mend it, and run `sandpit drift` against %s", c.Kind.Again())
}

// lacking says what keeps the evidence from covering each tool, or "".
func (t Tier) lacking(evidence drift.Evidence, simulator *sim.Simulator, called []string, now time.Time) string {
	if evidence.Vouching(simulator, "") == nil {
		switch {
		case evidence.Version == 1:
			return "has a drift check from an earlier Sandpit, which doesn't say which tools it reached"
		case len(evidence.Checks) > 0:
			return "was compared only with the source that it was made from, which is no evidence of production"
		}
		return "was never compared with production"
	}
	var unchecked []string
	for _, tool := range append([]string{""}, called...) {
		switch c := evidence.Vouching(simulator, tool); {
		case c == nil, tool != "" && c.Hash != simulator.Hash:
			unchecked = append(unchecked, tool)
		case c.Hash != simulator.Hash:
			return "has changed since it was compared with production"
		case now.Sub(c.Time.Time).Abs() > time.Duration(t.DriftDays)*24*time.Hour:
			return fmt.Sprintf("is stale: %s was compared with production on %s, and %s risk allows %d days",
				cmp.Or(tool, "it"), scenario.DateOf(c.Time.Time), t.Risk, t.DriftDays)
		}
	}
	if unchecked != nil {
		return fmt.Sprintf("has no comparison with production for %s, which the trials called", some(unchecked))
	}
	return ""
}

// warnOfOldTraffic says where a fresh check shows only how production once was.
func (t Tier) warnOfOldTraffic(f *Findings, evidence drift.Evidence, simulator *sim.Simulator, called []string,
	now time.Time) {
	for _, tool := range called {
		c := evidence.Vouching(simulator, tool)
		if !c.Recorded.IsZero() && now.Sub(c.Recorded.Time) > time.Duration(t.DriftDays)*24*time.Hour {
			f.Warn("the simulator %s was compared with %s, whose traffic is from %s; record production again",
				simulator.Name, c.Against, scenario.DateOf(c.Recorded.Time))
		}
	}
}

func some(names []string) string { return result.Clip(strings.Join(names, ", "), 300) }
