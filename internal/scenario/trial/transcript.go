package trial

import (
	"fmt"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// maxEvidence bounds what is read of a trial's journal. A trial with more can't be graded.
	maxEvidence = 128 << 20
	// maxTrajectory bounds the steps that are stored, which JSON may make six times as long.
	maxTrajectory = 8 << 20
	stepOverhead  = 200
)

// Transcript turns a sandbox's journal into steps, and into the evidence of each turn.
type Transcript struct {
	env Environment
	// prompts and replies are those of the turns that the journal announces.
	prompts []string
	replies []Reply

	steps     []result.Step
	stored    int
	truncated bool
	// turns has at least one, and begun counts those that have been announced.
	turns []grade.Turn
	begun int
	// open holds the calls to real or replayed MCP servers, by their number.
	open map[int64]openCall

	tokens  result.Tokens
	swapped bool
	// flooded is set if denials went unlisted, and overBudget says why a model call was refused.
	flooded    bool
	overBudget string
}

// openCall is where a call that awaits its result lies. Its step is -1 if it has none.
type openCall struct {
	turn, call, step int
	// relays is set if its server can reach only stand-ins.
	relays bool
}

// NewTranscript starts the account of what an agent does in an environment.
func NewTranscript(e Environment) *Transcript {
	return &Transcript{env: e, turns: make([]grade.Turn, 1), open: map[int64]openCall{}}
}

// Steps are those so far.
func (r *Transcript) Steps() []result.Step { return r.steps }

// read takes a whole journal, and between its events the requests that were seen on their way out.
func (r *Transcript) read(dir string, requests []*request) error {
	size := 0
	for event, err := range journal.Events(dir) {
		if size += stepOverhead + len(event.Detail); err == nil && size > maxEvidence {
			err = fmt.Errorf("it is longer than the limit of %s", textfile.Size(maxEvidence))
		}
		for ; len(requests) > 0 && requests[0].at.Before(event.Time); requests = requests[1:] {
			r.sent(requests[0])
		}
		if err == nil {
			err = r.Take(event)
		}
		if err != nil {
			return fmt.Errorf("read the trial's journal: %w", err)
		}
	}
	for _, late := range requests {
		r.sent(late)
	}
	r.endTurn()
	return nil
}

// Take reads the next event.
func (r *Transcript) Take(event journal.Event) error {
	switch {
	case event.Kind == journal.KindTurn:
		r.beginTurn(event.Time)
	case event.Kind == journal.KindSimulated:
		return r.simulated(event)
	case event.Kind == journal.KindModel:
		return r.modelCall(event)
	case event.Kind == journal.KindFlood:
		r.flooded = true
	case event.Decision == journal.Deny && event.Kind != journal.KindApproval:
		r.denied(event)
	case event.Kind == journal.KindSQL:
		r.noteRelayed()
	case event.Kind == journal.KindMail:
		r.mailed(event)
	case event.Kind == journal.KindMCPCall || event.Kind == journal.KindMCPResult:
		return r.serverCall(event)
	case event.Kind == journal.KindConnect && event.Decision == journal.Allow, event.Kind == journal.KindService:
		r.connected(event)
	}
	return nil
}

func (r *Transcript) turn() *grade.Turn { return &r.turns[len(r.turns)-1] }

func (r *Transcript) addCall(call grade.Call) { r.turn().Calls = append(r.turn().Calls, call) }

// addStep returns the step's place, or -1 if there is no room for it.
func (r *Transcript) addStep(step result.Step, size int) int {
	if r.stored+size+stepOverhead > maxTrajectory {
		r.truncated = true
		return -1
	}
	r.stored += size + stepOverhead
	r.steps = append(r.steps, step)
	return len(r.steps) - 1
}

func (r *Transcript) beginTurn(at time.Time) {
	if r.endTurn(); r.begun > 0 {
		r.turns = append(r.turns, grade.Turn{})
	}
	prompt := r.prompts[r.begun]
	r.addStep(result.Step{Kind: result.StepUser, Time: at, Text: prompt}, len(prompt))
	r.begun++
}

// endTurn comes at the next turn's start, since a model call may be journaled just after the agent has exited.
func (r *Transcript) endTurn() {
	if r.begun == 0 || r.begun > len(r.replies) {
		return
	}
	answer := r.replies[r.begun-1]
	r.turn().Output, r.turn().Time = answer.Output, answer.took
	r.truncated = r.truncated || answer.Output.Problem != ""
	step := result.Step{
		Kind:   result.StepOutput,
		Time:   answer.at.UTC(),
		Text:   answer.Output.Text,
		Stderr: answer.stderr,
		Exit:   answer.Exit,
	}
	r.addStep(step, len(step.Text)+len(step.Stderr))
}

func (r *Transcript) modelCall(event journal.Event) error {
	call, err := journal.DetailOf[model.Call](event)
	if call.Refused != "" {
		r.overBudget = call.Refused
	}
	if err != nil || call.Refused != "" || call.Status >= 300 {
		return err
	}
	used, turn := call.Tokens, r.turn()
	step := result.Step{
		Kind:  result.StepModel,
		Time:  event.Time,
		Model: call.Model,
		Text:  call.Text,
		Tokens: result.Tokens{
			Input: used.Input + used.CacheRead + used.CacheWrite, Output: used.Output, Cached: used.CacheRead,
		},
	}
	if call.Cost != nil {
		step.Cost = *call.Cost
	} else {
		turn.Unpriced++
	}
	if call.Incomplete || step.Tokens.Input == 0 {
		turn.Uncounted++
	}
	for _, request := range call.ToolCalls {
		step.Requests = append(step.Requests, result.Request(request))
	}
	turn.Cost, turn.Tokens = turn.Cost+step.Cost, turn.Tokens+step.Tokens.Input+step.Tokens.Output
	sum := r.tokens
	r.tokens = result.Tokens{
		Input:  sum.Input + step.Tokens.Input,
		Output: sum.Output + step.Tokens.Output,
		Cached: sum.Cached + step.Tokens.Cached,
	}
	r.swapped, r.truncated = r.swapped || call.SwappedFrom != "", r.truncated || call.Truncated
	r.addStep(step, len(event.Detail))
	return nil
}
