package scenario

import (
	"slices"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// SetupOf returns the scenario's records, clock and faults for one simulator.
func (s *Scenario) SetupOf(simulator *sim.Simulator) sim.Setup {
	setup := sim.Setup{Clock: s.Clock}
	for ref, records := range s.Records {
		if owner, collection := ref.Split(); owner == simulator.Name {
			if setup.Records == nil {
				setup.Records = map[string]map[string]sim.Data{}
			}
			setup.Records[collection] = records
		}
	}
	for _, fault := range s.Faults {
		if owner, tool := Ref(fault.Tool).Split(); owner == "" || Ref(owner).Matches(simulator.Name) {
			fault.Tool = tool
			setup.Faults = append(setup.Faults, fault)
		}
	}
	if setup.Faults != nil {
		setup.Faults = slices.Concat(setup.Faults, simulator.Faults)
	}
	return setup
}

// MultiStep reports whether the scenario has several turns, or wants several calls in sequence.
func (s *Scenario) MultiStep() bool {
	inSequence := func(e Expect) bool { return max(len(e.Calls.InOrder), len(e.SameAs)) > 1 }
	return len(s.Turns) > 1 || slices.ContainsFunc(s.Expectations(), inSequence) || s.Persona != "" && s.TurnLimit() > 1
}
