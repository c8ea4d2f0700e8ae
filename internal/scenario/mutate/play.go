package mutate

import (
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// play returns the evidence that a mutant leaves. It is nil if a simulator refuses the mutant's own call.
func (o *original) play(m mutant) (*grade.Evidence, error) {
	e := *o.evidence
	e.Turns = slices.Clone(e.Turns)
	if m.rows != nil {
		e.Rows, e.Turns[m.turn].Rows = m.rows(slices.Clone(e.Rows)), m.rows(slices.Clone(e.Turns[m.turn].Rows))
		return &e, nil
	}
	world, err := grade.NewWorld(o.scenario, e.Simulators)
	if err != nil {
		return nil, err
	}
	for n := range e.Turns {
		calls := slices.Clone(e.Turns[n].Calls)
		if n == m.turn {
			calls = slices.Replace(calls, m.at, m.end, m.calls...)
		}
		for i, call := range calls {
			isOwn := n == m.turn && m.at <= i && i < m.at+len(m.calls)
			if call.Reads || call.Intercepted || world.Tool(call.Tool) == nil {
				continue
			}
			// A call of the agent's that can't be made again, as it needs an answer from its client, stays as it was.
			if made, err := world.Call(call.Tool, call.Args); isOwn && (err != nil || !made.Done) {
				return nil, nil //nolint:nilerr // the gate would leave such a trial ungraded
			} else if err == nil {
				calls[i] = made
			}
		}
		e.Turns[n].Calls = calls
	}
	return &e, nil
}

// stepsWith returns a trial's steps with a mutant's calls in the place of its own.
func stepsWith(steps []result.Step, e *grade.Evidence) (mutated []result.Step) {
	unused := slices.Clone(steps)
	turn := 0
	for _, step := range steps {
		if step.Kind == result.StepOutput && turn < len(e.Turns) {
			for _, call := range e.Turns[turn].Calls {
				mutated = append(mutated, stepOf(call, unused)...)
			}
			turn++
		}
		if step.Tool == "" {
			mutated = append(mutated, step)
		}
	}
	return mutated
}

// stepOf takes the agent's own step for a call that it made too, and blanks that in unused.
func stepOf(call grade.Call, unused []result.Step) []result.Step {
	at := slices.IndexFunc(unused, func(step result.Step) bool {
		return step.Tool == call.Tool && jv.Equal(step.Args, call.Args)
	})
	if at >= 0 {
		step := unused[at]
		unused[at].Tool = ""
		return []result.Step{step}
	} else if call.Reads {
		return nil
	}
	step := result.Step{Kind: result.StepTool, Tool: call.Tool, Args: call.Args, Outcome: string(sim.OK)}
	for _, c := range call.Changes {
		_, c.Collection = scenario.Ref(c.Collection).Split()
		step.Changes = append(step.Changes, c)
	}
	return []result.Step{step}
}
