package rehearsal

import (
	"errors"
	"fmt"
	"os"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// Change is a change to a record of one of a sandbox's simulators.
type Change struct {
	Simulator string `json:"simulator"`
	sim.Change
}

// Changes lists what the sandbox has done to its simulators' records. It may be live.
// With an error, it still returns those of the simulators that it could read.
func Changes(s *sandbox.Sandbox) (changes []Change, failure error) {
	changes, failure = serviceChanges(s)
	if written, _ := os.ReadDir(s.StateDir()); len(written) == 0 {
		return changes, failure
	}
	for _, from := range sourcesOf(s.Policy) {
		if from.simulate == "" {
			continue
		}
		simulator, err := sim.Load(string(from.simulate), s.Seeds[from.simulate]...)
		var state *sim.State
		if err == nil {
			state, err = simulator.ReadState(statePath(s, simulator))
		}
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("read the simulated records: %w", err))
			continue
		}
		for _, change := range state.Changes() {
			changes = append(changes, Change{Simulator: simulator.Name, Change: change})
		}
	}
	return changes, failure
}
