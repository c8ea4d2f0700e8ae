package drift

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
)

// freshState has no faults, which would be differences of our own making.
func freshState(simulator *sim.Simulator) *sim.State {
	state := simulator.NewState(sim.Hooks{})
	_ = state.Arrange(sim.Setup{Faults: []sim.Fault{}}) // in memory, and names nothing
	return state
}

func (r *Report) compareRecording(ctx context.Context, simulator *sim.Simulator, recorded *recording.Recording,
	host string) error {
	recorded, err := recorded.From(host)
	if err != nil {
		return err
	}
	for n, conversation := range recorded.Conversations() {
		state := freshState(simulator)
		server := serve.New(state)
		for _, entry := range conversation.Entries {
			if entry.Time.After(r.check.Recorded.Time) {
				r.check.Recorded.Time = entry.Time.UTC()
			}
			r.isOwn = r.made != nil && (entry.Call != nil || entry.HTTP != nil) && r.made[infer.EntryDigest(entry)]
			switch call, exchange := entry.Call, entry.HTTP; {
			case call != nil:
				if result := state.Call(ctx, call.Tool, call.Arguments); !call.Unanswered {
					theirs := jv.NewString(call.Result)
					if result.Blocks && !call.Content.IsNull() {
						theirs = call.Content
					}
					found := compareResult(result, theirs)
					// Only MCP says reliably whether a call failed.
					if failed := result.Outcome == sim.APIError; call.Server != "" && found == nil &&
						failed != call.IsError {
						found = append(found,
							versus("value", "(isError)", strconv.FormatBool(failed), strconv.FormatBool(call.IsError)))
					}
					r.isRefused = call.IsError
					r.count(call.Tool, fmt.Sprintf("conversation %d, %s", n+1, brief(call.Arguments)), found...)
				}
			case exchange != nil && !infer.IsMCP(exchange):
				if err := r.compareExchange(ctx, simulator, server, exchange); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func compareResult(ours sim.Result, theirs jv.Value) []Difference {
	if ours.Outcome != sim.OK && ours.Outcome != sim.APIError {
		return []Difference{{Kind: "tool", Detail: ours.Problem}}
	}
	return compareValues("", asValue(ours.Body), asValue(theirs))
}

func (r *Report) compareExchange(ctx context.Context, simulator *sim.Simulator, server *serve.Server,
	exchange *recording.Exchange) error {
	request, err := http.NewRequestWithContext(ctx, exchange.Method, exchange.URL,
		bytes.NewReader(exchange.Request.Body()))
	if err != nil {
		return err
	}
	request.Header = exchange.Request.Header
	answer, name := server.Answer(request), request.Method+" "+request.URL.Path
	if exchange.Dropped || exchange.Status == 0 || exchange.Response.Omitted != "" {
		return nil
	}
	found := compareResult(answer.Result, jv.NewString(string(exchange.Response.Body())))
	if answer.Tool != nil {
		if name = answer.Tool.Name; answer.Status != exchange.Status {
			found = slices.Insert(found, 0,
				versus("value", "(status)", strconv.Itoa(answer.Status), strconv.Itoa(exchange.Status)))
		}
	}
	r.checkVersion(simulator, exchange.Response.Header.Get(simulator.Mirrors.Header))
	r.isRefused = exchange.Status >= http.StatusBadRequest
	r.count(name, request.Method+" "+request.URL.Path, found...)
	return nil
}
