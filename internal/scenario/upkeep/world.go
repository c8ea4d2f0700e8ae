package upkeep

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
)

// world is a suite's simulators, on which a recorded conversation is played again.
type world struct {
	policy policy.Policy
	byPath scenario.Simulators
	// all are sorted by name.
	all []*sim.Simulator
}

// call is a recorded use of a simulator's tool.
type call struct {
	simulator    *sim.Simulator
	tool         *sim.Tool
	args, result jv.Value
	failed       bool
}

func (c call) ref() scenario.Ref { return scenario.Ref(c.simulator.Name + "." + c.tool.Name) }

func newWorld(p policy.Policy, simulators scenario.Simulators) world {
	byName := func(a, b *sim.Simulator) int { return cmp.Compare(a.Name, b.Name) }
	return world{p, simulators, slices.SortedFunc(maps.Values(simulators.In(p)), byName)}
}

func routeOf(p policy.Policy, exchange *recording.Exchange) policy.Route {
	address, err := url.Parse(exchange.URL)
	if err != nil {
		return policy.Route{Refusal: err.Error()}
	}
	host, port, _ := policy.ParseAuthority(address.Host)
	return p.Network.Route(host, cmp.Or(port, 443))
}

// sort tells apart what the user said, the calls that a simulator takes, and other traffic.
func (w world) sort(ctx context.Context,
	entries []recording.Entry) (turns []string, calls []call, others []recording.Entry) {
	for _, entry := range entries {
		var c call
		switch {
		case entry.Message != nil:
			if entry.Message.Role == "user" {
				turns = append(turns, entry.Message.Text)
			}
			continue
		case entry.Call != nil:
			c = w.fromCall(entry.Call)
		case entry.HTTP != nil && w.byPath[routeOf(w.policy, entry.HTTP).Rule.Simulate] != nil:
			if c = w.fromHTTP(ctx, entry.HTTP); c.tool == nil {
				continue // replaying the host for this would take the simulator's place
			}
		case entry.HTTP == nil:
			continue
		}
		if c.tool != nil {
			calls = append(calls, c)
		} else if entry.Call == nil || w.serving(entry.Call.Server) == nil {
			others = append(others, entry)
		}
	}
	return turns, calls, others
}

// serving finds the simulator that has a name, or that stands for an MCP server or a host of that name.
func (w world) serving(name string) *sim.Simulator {
	return cmp.Or(w.byPath.In(w.policy)[name], w.byPath[w.policy.MCP[policy.ServerName(name)].Simulate],
		w.byPath[w.policy.Network.RouteName(name).Rule.Simulate])
}

func (w world) fromCall(recorded *recording.ToolCall) call {
	for _, simulator := range w.all {
		if recorded.Server != "" && w.serving(recorded.Server) != simulator {
			continue
		}
		for _, tool := range simulator.AllTools() {
			// Agents and exports put a server's name in front.
			if recorded.Tool == tool.Name || strings.HasSuffix(recorded.Tool, "__"+tool.Name) {
				return call{simulator, tool, recorded.Arguments, recorded.ResultValue(), recorded.IsError}
			}
		}
	}
	return call{}
}

// fromHTTP lets the simulator's own server read the request, on a state that refuses to act on it.
func (w world) fromHTTP(ctx context.Context, exchange *recording.Exchange) call {
	request, err := http.NewRequestWithContext(ctx, exchange.Method, exchange.URL,
		bytes.NewReader(exchange.Request.Body()))
	if err != nil || infer.IsMCP(exchange) {
		return call{}
	}
	request.Header = exchange.Request.Header
	c := call{
		simulator: w.byPath[routeOf(w.policy, exchange).Rule.Simulate],
		failed:    exchange.Status >= http.StatusBadRequest,
	}
	c.tool = serve.New(c.simulator.NewState(sim.Hooks{After: func(read sim.Call, _ sim.Result) error {
		c.args = read.Args
		return errors.ErrUnsupported
	}})).Answer(request).Tool
	c.result, _ = jv.Parse(exchange.Response.Body()) // what isn't JSON is no record
	return c
}

// expect fills in the scenario's records, and what must come of it.
func (w world) expect(ctx context.Context, one *scenario.Scenario, calls []call) (notes []string, _ error) {
	one.Records = map[scenario.Ref]map[string]sim.Data{}
	for _, simulator := range w.all {
		own := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.simulator != simulator || c.failed })
		records := recordsRead(ctx, simulator, own)
		for collection, byID := range records {
			one.Records[scenario.Ref(simulator.Name+"."+collection)] = byID
		}
		state := simulator.NewState(sim.Hooks{})
		if err := state.Arrange(sim.Setup{Records: records, Faults: []sim.Fault{}}); err != nil {
			return nil, err
		}
		for _, c := range own {
			if slices.ContainsFunc(one.Expect.Calls.Never, func(never scenario.Call) bool {
				return never.Tool.Matches(string(c.ref()))
			}) {
				continue
			}
			if answer := state.Call(ctx, c.tool.Name, c.args); answer.Outcome != sim.OK {
				notes = append(
					notes,
					fmt.Sprintf(
						"the simulator refuses %s (%s), so nothing is expected of that call; "+
							"it may need `records` or a `clock`",
						c.ref(),
						answer.Problem,
					),
				)
			} else if !slices.ContainsFunc(one.Expect.Calls.Made, func(made scenario.Call) bool {
				return made.Tool == c.ref()
			}) {
				one.Expect.Calls.Made = append(one.Expect.Calls.Made, scenario.Call{Tool: c.ref()})
			}
		}
		if one.Expect.State == nil {
			one.Expect.State = []scenario.Change{}
		}
		for _, change := range state.Changes() {
			one.Expect.State = append(one.Expect.State,
				expected(simulator.Name, idField(simulator, change.Collection), change))
		}
	}
	if len(one.Expect.State) > 0 {
		keepUnmodelled(one, w.byPath.In(w.policy))
	} else if one.Expect.Calls.Made == nil {
		notes = append(notes, "an agent that does nothing would pass; say under `expect` what it must do")
	}
	return notes, nil
}

// keepUnmodelled drops the expected calls that the end state stands for, which leaves the agent its choice of calls.
func keepUnmodelled(one *scenario.Scenario, simulators map[string]*sim.Simulator) {
	one.Expect.Calls.Made = slices.DeleteFunc(one.Expect.Calls.Made, func(call scenario.Call) bool {
		if owner, name := call.Tool.Split(); simulators[owner] != nil {
			return simulators[owner].Tools[name].Modelled()
		}
		tool := path.Ext(string(call.Tool))
		return grade.ServerCall(strings.TrimSuffix(string(call.Tool), tool), tool, call.With.Value).Reads
	})
}

func idField(simulator *sim.Simulator, collection string) string {
	return cmp.Or(simulator.Collections[collection].ID, "id")
}

// recordsRead finds the records that the agent looked up, where they differ from what the simulator would
// have shown it at that point. One that the agent had written to by then says nothing of the start.
func recordsRead(ctx context.Context, simulator *sim.Simulator, calls []call) map[string]map[string]sim.Data {
	records, state, settled := map[string]map[string]sim.Data{}, simulator.NewState(sim.Hooks{}), map[[2]string]bool{}
	for _, c := range calls {
		collection, found := cmp.Or(c.tool.Get, c.tool.List), []jv.Value(nil)
		if collection != "" {
			found = withField(c.result, idField(simulator, collection))
		}
		for _, record := range found {
			key := record.Get(idField(simulator, collection))
			id := cmp.Or(key.Text(), key.String())
			if !settled[[2]string{collection, id}] && !jv.Equal(record, state.Record(collection, id)) {
				if records[collection] == nil {
					records[collection] = map[string]sim.Data{}
				}
				records[collection][id] = sim.Data{Value: record}
				// A record that doesn't fit is reported when they are arranged together.
				_ = state.Arrange(sim.Setup{Records: map[string]map[string]sim.Data{collection: {id: {Value: record}}}})
			}
			settled[[2]string{collection, id}] = true
		}
		for _, change := range state.Call(ctx, c.tool.Name, c.args).Changes {
			settled[[2]string{change.Collection, change.ID}] = true
		}
	}
	return records
}

// withField finds the outermost objects that have a field, inside whatever wraps them.
func withField(value jv.Value, field string) (found []jv.Value) {
	if value.Has(field) {
		return []jv.Value{value}
	}
	for _, item := range value.Items() {
		found = append(found, withField(item, field)...)
	}
	for _, member := range value.Members() {
		found = append(found, withField(member.Value, field)...)
	}
	return found
}

func expected(owner, idField string, change sim.Change) scenario.Change {
	ref, to := scenario.Ref(owner+"."+change.Collection), jv.NewObject()
	for _, member := range change.After.Members() {
		if before, had := change.Before.Lookup(member.Key); !had || !jv.Equal(before, member.Value) {
			to.Set(member.Key, member.Value)
		}
	}
	for _, member := range change.Before.Members() {
		if !change.After.Has(member.Key) {
			to.Set(member.Key, jv.Value{})
		}
	}
	switch change.Kind {
	case sim.Removed:
		return scenario.Change{Removed: ref, ID: change.ID}
	case sim.Added:
		to.Delete(idField) // which depends on the order of the calls
		return scenario.Change{Added: ref, To: sim.Data{Value: to}}
	}
	return scenario.Change{Changed: ref, ID: change.ID, To: sim.Data{Value: to}}
}
