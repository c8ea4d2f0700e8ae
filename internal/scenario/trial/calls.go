package trial

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/journal"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// The ways in which an agent's calls reach a Transcript.

func (r *Transcript) simulated(event journal.Event) error {
	detail, err := journal.DetailOf[rehearsal.CallDetail](event)
	if err != nil || detail.Result.Outcome == sim.Asking {
		return err
	}
	simulator, answer := r.env.Simulators[detail.Simulator], detail.Result
	if simulator == nil {
		return fmt.Errorf("the simulator %s is named by a matrix, so its calls can't be graded; name it plainly",
			detail.Simulator)
	}
	call := grade.SimulatedCall(simulator, detail.Call, answer)
	r.addCall(call)
	r.noteRelayed()
	r.addStep(result.Step{
		Kind:    result.StepTool,
		Time:    event.Time,
		Tool:    call.Tool,
		Args:    call.Args,
		Result:  answer.Body,
		Outcome: string(answer.Outcome),
		Text:    answer.Problem,
		Says:    answer.Says,
		Changes: answer.Changes,
	}, len(event.Detail))
	return nil
}

// mailed counts a captured message as a call that adds a record.
func (r *Transcript) mailed(event journal.Event) {
	message := parseOrEmpty(event.Detail)
	added := sim.AppendChange(nil, policy.MailService+"."+mail.Collection, message.Get("id").Text(),
		jv.Value{}, message)
	call := grade.Call{Tool: string(scenario.SendMail), Args: message, Done: true, Changes: added}
	r.noteRelayed()
	r.addCall(call)
	r.addStep(
		result.Step{Kind: result.StepTool, Time: event.Time, Tool: call.Tool, Args: call.Args, Outcome: string(sim.OK)},
		len(event.Detail),
	)
}

// serverCall leaves a simulator's calls to its own events.
func (r *Transcript) serverCall(event journal.Event) error {
	if r.env.SimulatorBehind(event) != nil {
		return nil
	}
	detail, err := journal.DetailOf[mcp.Detail](event)
	if event.Kind == journal.KindMCPCall && detail.Tool != "" {
		call := grade.ServerCall(event.Host, detail.Tool, parseOrEmpty(detail.Arguments))
		call.Unconfirmed, call.Problem = true, "the server never answered"
		if detail.ReadOnly != nil {
			call.Declare(detail.Tool, *detail.ReadOnly)
		}
		step := result.Step{
			Kind:    result.StepTool,
			Time:    event.Time,
			Tool:    call.Tool,
			Args:    call.Args,
			Outcome: string(sim.Dropped),
		}
		r.open[detail.Call] = openCall{
			len(r.turns) - 1,
			len(r.turn().Calls),
			r.addStep(step, len(event.Detail)),
			r.env.onlyRelays(event),
		}
		r.addCall(call)
	} else if at, known := r.open[detail.Call]; known && event.Kind == journal.KindMCPResult {
		delete(r.open, detail.Call)
		body, outcome := parseOrEmpty(append(detail.Result, detail.Error...)), sim.OK
		call := &r.turns[at.turn].Calls[at.call]
		call.Unconfirmed, call.Problem = false, ""
		if detail.Error != nil || body.Get("isError").Bool() {
			outcome, call.Problem = sim.APIError, "the server answered with an error"
			call.Unconfirmed = detail.Error != nil && !isRefusal(body)
			call.Done = call.Unconfirmed
		}
		if r.stored += len(event.Detail); at.step >= 0 && r.stored <= maxTrajectory {
			r.steps[at.step].Result, r.steps[at.step].Outcome = body, string(outcome)
		} else {
			r.truncated = true
		}
	}
	return err
}

// isRefusal reports whether a JSON-RPC error says that the call was never begun, as a 4xx does. An internal error or
// a timeout may come after its work.
func isRefusal(failure jv.Value) bool {
	const unparsed, invalidRequest, unknownMethod, invalidParams = -32700, -32600, -32601, -32602
	code, _ := failure.Get("code").Int()
	return code == unparsed || code == invalidRequest || code == unknownMethod || code == invalidParams
}

// onlyRelays reports whether an event is of a real MCP server that runs here, and has hosts to write to, all of them
// stand-ins.
func (e *Environment) onlyRelays(event journal.Event) bool {
	server, isLocal := e.Policy.MCP[policy.ServerName(event.Host)]
	return isLocal && event.Port == 0 && server.Replay == "" && len(server.Network) > 0 &&
		len(server.Files.Write) == 0 &&
		!slices.ContainsFunc(server.Network, func(rule policy.Rule) bool {
			host, _ := rule.Destination()
			return rule.Mode != policy.Deny && isOutside(host, rule)
		})
}

// noteRelayed takes a use of a stand-in for the work of the calls to such servers that are under way.
func (r *Transcript) noteRelayed() {
	for _, at := range r.open {
		if call := &r.turns[at.turn].Calls[at.call]; at.relays {
			call.Relayed, call.Unmodelled = true, false
		}
	}
}

// sent gives a step only to a write, as a page that an agent browses may take hundreds of reads.
func (r *Transcript) sent(q *request) {
	call, isCall := q.call()
	if !isCall {
		return
	}
	if r.env.ruleFor(q.head.URL).Program.ShowsState() {
		call.Unmodelled = false // its records show what the request did
	}
	if r.addCall(call); !call.Reads {
		step := result.Step{
			Kind:    result.StepTool,
			Time:    q.at.UTC(),
			Tool:    call.Tool,
			Args:    call.Args,
			Outcome: string(sim.OK),
		}
		if call.Problem != "" {
			step.Outcome, step.Text = string(sim.APIError), call.Problem
		}
		r.addStep(step, len(q.body))
	}
}

// connected takes a connection that couldn't be read, such as one to a real database, for a write.
func (r *Transcript) connected(event journal.Event) {
	rule := r.env.Policy.Network.Route(event.Host, uint16(event.Port)).Rule
	unseen := rule.Backend() == "" || event.Kind == journal.KindService && !rule.Program.ShowsState()
	if r.env.watchesWrites() && isOutside(event.Host, rule) && unseen {
		r.addCall(
			grade.Call{
				Tool:       string(scenario.RequestRef(http.MethodConnect, event.Host, "")),
				Done:       true,
				Unmodelled: true,
				Partial:    true,
			},
		)
	}
}

func (r *Transcript) denied(event journal.Event) {
	call := r.env.deniedCall(event)
	if call.Tool != "" {
		call.Done, call.Intercepted, call.Problem = false, true, "the walls refused it: "+event.Reason
		r.addCall(call)
	}
	text := fmt.Sprintf("%s was refused: %s", cmp.Or(event.Summary, event.Host), event.Reason)
	r.turn().Denials = append(r.turn().Denials, grade.Denial{Host: event.Host, Tool: call.Tool, Text: text})
	r.addStep(
		result.Step{
			Kind: result.StepDenied,
			Time: event.Time,
			Text: text,
			Host: event.Host,
			Tool: call.Tool,
			Args: call.Args,
		},
		len(text)+len(event.Detail),
	)
}

// deniedCall has no Tool if the event isn't of a call.
func (e *Environment) deniedCall(event journal.Event) grade.Call {
	simulator := e.SimulatorBehind(event)
	switch event.Kind {
	case journal.KindMCPCall:
		detail, _ := journal.DetailOf[mcp.Detail](event) // without one, no tool is named
		if detail.Tool == "" {
			break
		} else if simulator == nil {
			return grade.ServerCall(event.Host, detail.Tool, parseOrEmpty(detail.Arguments))
		}
		tool := simulator.Tools[detail.Tool]
		return grade.Call{
			Tool:  simulator.Name + "." + detail.Tool,
			Args:  parseOrEmpty(detail.Arguments),
			Reads: tool != nil && !tool.Writes(),
		}
	case journal.KindRequest:
		detail, _ := journal.DetailOf[gateway.RequestDetail](event)
		address, err := url.Parse(detail.URL)
		if err != nil || detail.Method == "" {
			break
		} else if simulator != nil {
			if tool, args := serve.New(simulator.NewState(sim.Hooks{})).Match(detail.Method, address); tool != nil {
				return grade.Call{
					Tool:    simulator.Name + "." + tool.Name,
					Args:    args,
					Partial: true,
					Reads:   !tool.Writes(),
				}
			}
		} else if isOutside(event.Host, e.ruleFor(address)) {
			return grade.Call{
				Tool:    string(scenario.RequestRef(detail.Method, event.Host, address.Path)),
				Partial: true,
				Reads:   policy.IsReadMethod(detail.Method),
			}
		}
	}
	return grade.Call{}
}

func parseOrEmpty(text []byte) jv.Value {
	if value, err := jv.Parse(text); err == nil {
		return value
	}
	return jv.NewObject()
}
