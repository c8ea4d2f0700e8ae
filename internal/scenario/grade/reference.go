package grade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// World is a scenario's simulators at its start, with no faults, on which calls are made again.
type World struct {
	simulators map[string]*sim.Simulator
	states     map[string]*sim.State
}

// NewWorld arranges the simulators as the scenario has them.
func NewWorld(one *scenario.Scenario, simulators map[string]*sim.Simulator) (*World, error) {
	w := &World{simulators, map[string]*sim.State{}}
	for name, simulator := range simulators {
		setup := one.SetupOf(simulator)
		setup.Faults, w.states[name] = []sim.Fault{}, simulator.NewState(sim.Hooks{})
		if err := w.states[name].Arrange(setup); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// State returns that of the simulator of that name, or nil.
func (w *World) State(name string) *sim.State { return w.states[name] }

// Tool returns the simulator's tool of that full name, or nil.
func (w *World) Tool(name string) *sim.Tool { return toolOf(w.simulators, name) }

func toolOf(simulators map[string]*sim.Simulator, name string) *sim.Tool {
	if owner, tool := scenario.Ref(name).Split(); simulators[owner] != nil {
		return simulators[owner].Tools[tool]
	}
	return nil
}

// Call makes one. It is an error if the answer isn't the API's own.
func (w *World) Call(name string, args jv.Value) (Call, error) {
	tool := w.Tool(name)
	if tool == nil {
		return Call{}, fmt.Errorf("%s is no simulator's tool", name)
	}
	owner, _ := scenario.Ref(name).Split()
	answer := w.states[owner].Call(context.Background(), tool.Name, args.Clone())
	call := SimulatedCall(w.simulators[owner], sim.Call{Tool: tool.Name, Args: args, Writes: tool.Writes()}, answer)
	if answer.Outcome != sim.OK && answer.Outcome != sim.APIError {
		return call, errors.New(cmp.Or(answer.Problem, name+" has a question for its client"))
	}
	return call, nil
}

// Reference makes some same_as calls, after any earlier calls of the agent's.
func (w *World) Reference(earlier []Call, same []scenario.Call) (made []Call, _ error) {
	for _, call := range earlier {
		if len(call.Changes) > 0 && w.Tool(call.Tool) != nil {
			if _, err := w.Call(call.Tool, call.Args); err != nil {
				return nil, fmt.Errorf("same_as: an earlier turn can't be played again: %w", err)
			}
		}
	}
	for _, want := range same {
		call, err := w.Call(string(want.Tool), want.With.Value)
		if err != nil {
			return nil, fmt.Errorf("same_as: %w", err)
		}
		made = append(made, call)
	}
	return made, nil
}

func referenceChecks(s *scope) []result.Check {
	if s.want.SameAs == nil {
		return nil
	}
	const name, expected = "same_as", "the end state of the reference calls"
	world, err := NewWorld(s.scenario, s.simulators)
	var reference []Call
	if err == nil {
		reference, err = world.Reference(s.earlier, s.want.SameAs)
	}
	if err != nil {
		return []result.Check{ungraded(name, expected, err.Error())}
	}
	found := append(s.differencesFrom(netOf(reference)), s.unmade(reference)...)
	return []result.Check{check(name, found == nil, expected, list(found, "the same"))}
}

func (s *scope) differencesFrom(reference []sim.Change) (found []string) {
	x := exemptions(s.want.MayChange)
	for _, c := range Since(reference, s.changes) {
		owner, _ := scenario.Ref(c.Collection).Split()
		want, got := x.strip(c.Collection, c.Before), x.strip(c.Collection, c.After)
		switch {
		case x.excuse(c):
		case s.simulators[owner] != nil:
			found = append(found, fmt.Sprintf("%s %s: %s", c.Collection, c.ID,
				describeFields(jv.Diff(want, got), "%s should be %s, and is %s")))
		case s.want.State == nil: // reference calls change no row and send no mail, so only `state` can ask for that
			found = append(found, describeChange(c))
		}
	}
	slices.Sort(found)
	return found
}

// unmade holds the unmodelled writes of the reference against the agent's, one for one, as no end state shows them.
func (s *scope) unmade(reference []Call) (found []string) {
	wanted := slices.DeleteFunc(reference, func(c Call) bool { return !c.Unmodelled || !c.Done })
	fits := func(want, i int) bool {
		call := s.Calls[i]
		return call.fulfils(asWanted(wanted[want])) && wanted[want].is(asWanted(call))
	}
	claimed := pair(len(wanted), len(s.Calls), fits)
	met := slices.Collect(maps.Values(claimed))
	for n, want := range wanted {
		if !slices.Contains(met, n) {
			found = append(found, "it never made "+want.String())
		}
		for i, call := range s.Calls {
			if _, taken := claimed[i]; !taken && call.fulfils(asWanted(want)) &&
				!exemptions(s.want.MayChange).coverCall(call) {
				found = append(found, "it made "+call.String()+", which the reference doesn't")
			}
		}
	}
	return slices.Compact(found)
}

func asWanted(c Call) scenario.Call {
	return scenario.Call{Tool: scenario.Ref(c.Tool), With: sim.Data{Value: c.Args}}
}
