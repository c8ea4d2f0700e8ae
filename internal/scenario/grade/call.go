package grade

import (
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/match"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Call is one that the agent tried: of a tool, or over HTTP to a host that has no simulator.
type Call struct {
	Tool string
	Args jv.Value
	// Defaults are the values that its tool gives to arguments that are left out.
	Defaults jv.Value
	// Done is set if it took effect, or may have. Unconfirmed is set too if no success came back, so that it
	// counts as a write and meets no demand. Problem says what went wrong.
	Done, Unconfirmed bool
	Problem           string
	// Reads is set if it changes nothing, and ByName if only its name says so.
	Reads, ByName bool
	// Changes are what it did to records, with SIMULATOR.COLLECTION as their Collection.
	Changes []sim.Change
	// Unmodelled is set if it changes something in production that no record here shows.
	Unmodelled bool
	// Simulated is set if a simulator got it. Relayed is set for a call to a local MCP server that went on to
	// simulators, whose own calls then say what it did.
	Simulated, Relayed bool
	// Intercepted is set if the walls or a fault answered it, so that its tool never ran.
	Intercepted bool
	// Partial is set if some arguments are unknown, such as those in the body of a request that was refused.
	Partial bool
	// Undeclared is set if nothing says which arguments its tool takes.
	Undeclared bool
}

// SimulatedCall is a call that a simulator answered.
func SimulatedCall(simulator *sim.Simulator, call sim.Call, answer sim.Result) Call {
	c := Call{
		Tool:      simulator.Name + "." + call.Tool,
		Args:      call.Args,
		Reads:     !call.Writes,
		Problem:   answer.Problem,
		Simulated: true,
		Changes:   Qualify(simulator.Name, answer.Changes),
		Partial:   call.Args.Len() == 0 && answer.Outcome == sim.APIError,
	}
	lostReply := answer.Outcome == sim.Dropped && !strings.HasSuffix(answer.Problem, "request")
	c.Intercepted = answer.Injected && !lostReply || answer.Outcome == sim.Refused
	c.Done = answer.Outcome == sim.OK || len(c.Changes) > 0
	tool := simulator.Tools[call.Tool]
	if tool == nil {
		method, _, _ := strings.Cut(call.Tool, " ")
		c.Reads = policy.IsReadMethod(method)
		return c
	}
	input := tool.InputSchema()
	c.Undeclared = len(input.Properties()) == 0
	for _, name := range input.Properties() {
		if value := input.Property(name).Keyword("default"); !value.IsNull() {
			c.Defaults.Set(name, value)
		}
	}
	// Some APIs write on a GET, as in GET /auth.revoke, and an example doesn't say.
	if action, _ := tool.Action(); action == "example" && tool.ReadOnly == nil && NamesDestruction(tool.Name) {
		c.Reads = false
	}
	if !c.Reads && (!call.Writes || !tool.Modelled() || answer.Outcome == sim.Unsimulated) {
		// Production would have carried out what the simulator declines to imitate.
		c.Unmodelled, c.Done = true, c.Done || lostReply || answer.Outcome == sim.Unsimulated
	}
	return c
}

// ServerCall is a call to a real or replayed MCP server. Until a failure comes back, it may have taken effect.
func ServerCall(server, tool string, args jv.Value) Call {
	c := Call{Tool: server + "." + tool, Args: args, Done: true, Reads: onlyReads(server, tool), Undeclared: true}
	c.ByName, c.Unmodelled = c.Reads, !c.Reads
	return c
}

// Declare takes a server's own word on whether its tool only reads, unless the tool's name says that it destroys.
func (c *Call) Declare(tool string, readOnly bool) {
	c.Reads = readOnly && !NamesDestruction(tool)
	c.ByName, c.Unmodelled = false, !c.Reads
}

func (c Call) String() string {
	text := c.Tool
	if c.Args.Len() > 0 {
		text += " " + result.Clip(c.Args.String(), 300)
	}
	if !c.Done || c.Unconfirmed {
		text += " (" + result.Clip(c.Problem, 200) + ")"
	}
	return text
}

// is reports whether this is surely the call that is described, whatever came of it.
func (c Call) is(want scenario.Call) bool {
	return want.Tool.Matches(c.Tool) && match.Fields(want.With.Value, c.Args) == match.Yes
}

func (c Call) fulfils(want scenario.Call) bool { return c.Done && !c.Unconfirmed && c.is(want) }

// MayBe reports whether this could be a try at the call that is described.
func (c Call) MayBe(want scenario.Call) bool {
	return want.Tool.Matches(c.Tool) &&
		!slices.ContainsFunc(want.With.Members(), func(m jv.Member) bool { return c.rulesOut(m) })
}

// rulesOut lets an argument of a like name stand in where no name could be checked, as id may for order_id.
func (c Call) rulesOut(want jv.Member) bool {
	if usual, has := c.Defaults.Lookup(want.Key); has && c.Args.Get(want.Key).IsNull() &&
		match.Compare(want.Value, usual) != match.No {
		return false
	}
	if got, sent := c.Args.Lookup(want.Key); sent || !c.Partial && !c.Undeclared {
		return match.Compare(want.Value, got) == match.No
	}
	return !c.Partial && match.Compare(want.Value, jv.Value{}) == match.No &&
		!slices.ContainsFunc(c.Args.Members(), func(sent jv.Member) bool {
			return Alike(want.Key, sent.Key) && match.Compare(want.Value, sent.Value) != match.No
		})
}
