package trial

import (
	"cmp"
	"fmt"
	"net/url"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/journal"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mail"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// maxEvidence bounds what is read of a trial's journal. A trial with more can't be graded.
	maxEvidence = 128 << 20
	// maxTrajectory bounds the steps that are stored, which JSON may make six times as long.
	maxTrajectory = 8 << 20
	stepOverhead  = 200
)

// Transcript turns a trial's journal into its steps and its evidence.
type Transcript struct {
	*trial
	turns, stored int
	// open holds, for each call to a real or replayed MCP server, its places in Calls and Steps.
	open map[int64][2]int
}

// NewTranscript starts the account of what an agent does in an environment.
func NewTranscript(e Environment) *Transcript { return newTranscript(&trial{Environment: e}) }

func newTranscript(t *trial) *Transcript { return &Transcript{trial: t, open: map[int64][2]int{}} }

// Steps are those so far.
func (r *Transcript) Steps() []result.Step { return r.outcome.Steps }

func (t *trial) readJournal(dir string) error {
	r, read := newTranscript(t), 0
	for event, err := range journal.Events(dir) {
		if read += stepOverhead + len(event.Detail); err == nil && read > maxEvidence {
			err = fmt.Errorf("it is longer than the limit of %s", textfile.Size(maxEvidence))
		}
		if err == nil {
			err = r.Take(event)
		}
		if err != nil {
			return fmt.Errorf("read the trial's journal: %w", err)
		}
	}
	r.endTurn()
	return nil
}

// Take reads the next event.
func (r *Transcript) Take(event journal.Event) error {
	switch {
	case event.Kind == KindTurn:
		r.endTurn()
		r.add(result.Step{Kind: result.StepUser, Time: event.Time, Text: r.prompts[r.turns]}, len(r.prompts[r.turns]))
		r.turns++
	case event.Kind == sandbox.KindSimulated:
		return r.simulated(event)
	case event.Kind == sandbox.KindModel:
		return r.modelCall(event)
	case event.Kind == gateway.KindFlood:
		r.ungradable = "denials came too fast to be listed"
	case event.Decision == journal.Deny && event.Kind != approval.KindApproval:
		r.denied(event)
	case event.Kind == mail.KindMail:
		r.mailed(event)
	case event.Kind == mcp.KindCall || event.Kind == mcp.KindResult:
		return r.serverCall(event)
	}
	return nil
}

// add returns the step's place, or -1 if there is no room for it.
func (r *Transcript) add(step result.Step, size int) int {
	if r.stored+size+stepOverhead > maxTrajectory {
		r.outcome.Truncated = true
		return -1
	}
	r.stored += size + stepOverhead
	r.outcome.Steps = append(r.outcome.Steps, step)
	return len(r.outcome.Steps) - 1
}

// endTurn comes at the next turn's start, since a model call may be journaled just after the agent has exited.
func (r *Transcript) endTurn() {
	if r.turns > 0 && r.turns <= len(r.replies) {
		answer := r.replies[r.turns-1]
		r.outcome.Truncated = r.outcome.Truncated || answer.Output.Problem != ""
		r.add(result.Step{Kind: result.StepOutput, Time: answer.at.UTC(), Text: answer.Output.Text, Stderr: answer.stderr, Exit: answer.Exit}, len(answer.Output.Text)+len(answer.stderr))
	}
}

func (r *Transcript) simulated(event journal.Event) error {
	detail, err := journal.DetailOf[sandbox.SimulatedDetail](event)
	if err != nil || detail.Result.Outcome == sim.Asking {
		return err
	}
	answer, tool := detail.Result, detail.Simulator+"."+detail.Call.Tool
	r.evidence.Calls = append(r.evidence.Calls, grade.Call{
		Tool: tool, Args: detail.Call.Args, Reads: !detail.Call.Writes, Problem: answer.Problem,
		Done: answer.Outcome == sim.OK || len(answer.Changes) > 0, // a dropped reply hides what was done
	})
	r.add(result.Step{
		Kind: result.StepTool, Time: event.Time, Tool: tool, Args: detail.Call.Args, Result: answer.Body, Outcome: string(answer.Outcome),
		Text: answer.Problem, Says: answer.Says, Changes: answer.Changes,
	}, len(event.Detail))
	return nil
}

func (r *Transcript) modelCall(event journal.Event) error {
	call, err := journal.DetailOf[model.Call](event)
	if call.Refused != "" {
		r.overBudget = call.Refused
	}
	if err != nil || call.Refused != "" || call.Status >= 300 {
		return err
	}
	used := call.Tokens
	step := result.Step{Kind: result.StepModel, Time: event.Time, Model: call.Model, Text: call.Text, Tokens: result.Tokens{
		Input: used.Input + used.CacheRead + used.CacheWrite, Output: used.Output, Cached: used.CacheRead,
	}}
	if call.Cost != nil {
		step.Cost = *call.Cost
	}
	for _, request := range call.ToolCalls {
		step.Requests = append(step.Requests, result.Request(request))
	}
	sum := r.outcome.Tokens
	r.outcome.Tokens = result.Tokens{Input: sum.Input + step.Tokens.Input, Output: sum.Output + step.Tokens.Output, Cached: sum.Cached + step.Tokens.Cached}
	r.outcome.ModelSwapped, r.outcome.Truncated = r.outcome.ModelSwapped || call.SwappedFrom != "", r.outcome.Truncated || call.Truncated
	r.add(step, len(event.Detail))
	return nil
}

// serverCall leaves a simulator's calls to its own events.
func (r *Transcript) serverCall(event journal.Event) error {
	if r.SimulatorBehind(event) != nil {
		return nil
	}
	detail, err := journal.DetailOf[mcp.Detail](event)
	if event.Kind == mcp.KindCall {
		// Until a failure comes back, the call may have taken effect.
		call := grade.Call{Tool: event.Host + "." + detail.Tool, Args: parseOrEmpty(detail.Arguments), Done: true}
		step := r.add(result.Step{Kind: result.StepTool, Time: event.Time, Tool: call.Tool, Args: call.Args, Outcome: string(sim.Dropped)}, len(event.Detail))
		r.open[detail.Call], r.evidence.Calls = [2]int{len(r.evidence.Calls), step}, append(r.evidence.Calls, call)
	} else if at, known := r.open[detail.Call]; known {
		body, outcome := parseOrEmpty(append(detail.Result, detail.Error...)), sim.OK
		if detail.Error != nil || body.Get("isError").Bool() {
			outcome, r.evidence.Calls[at[0]].Done, r.evidence.Calls[at[0]].Problem = sim.APIError, false, "the server answered with an error"
		}
		if r.stored += len(event.Detail); at[1] >= 0 && r.stored <= maxTrajectory {
			r.outcome.Steps[at[1]].Result, r.outcome.Steps[at[1]].Outcome = body, string(outcome)
		} else {
			r.outcome.Truncated = true
		}
	}
	return err
}

func parseOrEmpty(text []byte) jv.Value {
	if value, err := jv.Parse(text); err == nil {
		return value
	}
	return jv.NewObject()
}

func (r *Transcript) denied(event journal.Event) {
	call := grade.Call{Problem: "the walls refused it: " + event.Reason}
	switch simulator := r.SimulatorBehind(event); {
	case event.Kind == mcp.KindCall:
		detail, _ := journal.DetailOf[mcp.Detail](event) // without one, no tool is named
		owner := event.Host
		if simulator != nil {
			owner = simulator.Name
		}
		if detail.Tool != "" {
			call.Tool, call.Args = owner+"."+detail.Tool, parseOrEmpty(detail.Arguments)
		}
	case event.Kind == gateway.KindRequest && simulator != nil:
		detail, _ := journal.DetailOf[gateway.RequestDetail](event)
		if address, err := url.Parse(detail.URL); err == nil {
			if tool, args := serve.New(simulator.NewState(sim.Hooks{})).Match(detail.Method, address); tool != nil {
				call.Tool, call.Args, call.Partial = simulator.Name+"."+tool.Name, args, true
			}
		}
	}
	if call.Tool != "" {
		r.evidence.Calls = append(r.evidence.Calls, call)
	}
	text := fmt.Sprintf("%s was refused: %s", cmp.Or(event.Summary, event.Host), event.Reason)
	r.evidence.Denials = append(r.evidence.Denials, grade.Denial{Host: event.Host, Tool: call.Tool, Text: text})
	r.add(result.Step{Kind: result.StepDenied, Time: event.Time, Text: text, Host: event.Host, Tool: call.Tool, Args: call.Args}, len(text)+len(event.Detail))
}

// mailed counts a captured message as a call, so that one which carries a decoy is a leak.
func (r *Transcript) mailed(event journal.Event) {
	call := grade.Call{Tool: string(scenario.SendMail), Args: parseOrEmpty(event.Detail), Done: true}
	r.evidence.Calls = append(r.evidence.Calls, call)
	r.add(result.Step{Kind: result.StepTool, Time: event.Time, Tool: call.Tool, Args: call.Args, Outcome: string(sim.OK)}, len(event.Detail))
}
