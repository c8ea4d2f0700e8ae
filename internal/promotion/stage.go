package promotion

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Stage is how far an agent is trusted with the services that its suite simulates or replays.
type Stage string

// The stages, in order.
const (
	Simulated  Stage = "simulated"
	ReadOnly   Stage = "read-only"
	Supervised Stage = "supervised"
	Live       Stage = "live"
)

// Stages lists the stages in order.
func Stages() []Stage { return []Stage{Simulated, ReadOnly, Supervised, Live} }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Stage) UnmarshalText(text []byte) (err error) {
	*s, err = config.OneOf(text, Stages()...)
	return err
}

func (s Stage) rank() int { return slices.Index(Stages(), s) }

// Before reports whether s grants less than other.
func (s Stage) Before(other Stage) bool { return s.rank() < other.rank() }

// Next is the stage after s. After Live it is Live.
func (s Stage) Next() Stage { return Stages()[min(s.rank()+1, Live.rank())] }

// Previous is the stage before s. Before Simulated it is Simulated.
func (s Stage) Previous() Stage { return Stages()[max(s.rank()-1, 0)] }

// Grant is a stage with, at Live, its cap on writes.
type Grant struct {
	Stage     Stage `json:"stage"`
	MaxWrites int   `json:"max_writes,omitempty"`
}

func (g Grant) String() string {
	switch g.Stage {
	case ReadOnly:
		return "read-only (real services, writes refused)"
	case Supervised:
		return "supervised (real services, writes wait for a person)"
	case Live:
		return "live (real services, at most " + termtext.Count(g.MaxWrites, "write") + " a run under each rule)"
	}
	return "simulated (simulators and recordings answer)"
}

// Brief is the stage with its cap, if it has one.
func (g Grant) Brief() string {
	if g.MaxWrites > 0 {
		return fmt.Sprintf("%s (at most %s a run)", g.Stage, termtext.Count(g.MaxWrites, "write"))
	}
	return string(g.Stage)
}

// Validate refuses a cap that is out of place.
func (g Grant) Validate() error {
	if g.MaxWrites < 0 || g.MaxWrites != 0 && g.Stage != Live {
		return fmt.Errorf("a write cap is a number above zero, and belongs to the live stage; this step is to %s",
			g.Stage)
	}
	return nil
}

// exceeds reports whether g allows something that other doesn't.
func (g Grant) exceeds(other Grant) bool {
	return other.Stage.Before(g.Stage) || g.Stage == other.Stage && g.MaxWrites > other.MaxWrites
}

// Apply returns the policy under which the agent runs at this stage: whatever p simulates or replays
// is reached for real, within the stage's limit and p's own. All else stays as the gate tested it.
func (g Grant) Apply(p policy.Policy) (_ policy.Policy, err error) {
	if g.Stage != Live {
		p.SSHAgent = nil // what goes over SSH can be neither refused as a write nor held for a person
	}
	if g.Stage == Simulated {
		return p, nil
	}
	if g.Stage.rank() < 0 || g.Stage == Live && g.MaxWrites < 1 {
		return policy.Policy{}, fmt.Errorf("the stage %q with a cap of %d can't be applied", g.Stage, g.MaxWrites)
	}
	if p.Network, err = g.network(p.Network); err != nil {
		return policy.Policy{}, err
	}
	p.MCP = maps.Clone(p.MCP)
	for name, server := range p.MCP {
		if p.MCP[name], err = g.server(server); err != nil {
			return policy.Policy{}, fmt.Errorf("MCP server %s: %w", name, err)
		}
	}
	return p, nil
}

func (g Grant) network(rehearsal policy.Network) (policy.Network, error) {
	staged := slices.Clone(rehearsal)
	for i, rule := range rehearsal {
		if rule.TakesConnections() {
			return nil, fmt.Errorf(
				"%s is a throwaway database, mailbox or service, and the %s stage can't limit writes to a real one; "+
					"deploy it outside Sandpit, behind `sandpit promote --check`",
				rule.Host,
				g.Stage,
			)
		}
		// A rule that names no backend shares that of the host's other rules.
		if rule.Mode != policy.Deny &&
			slices.ContainsFunc(rehearsal, func(other policy.Rule) bool {
				return other.Backend() != "" && overlap(rule, other)
			}) {
			staged[i] = g.limit(rule, inheritedCap(rehearsal[:i+1], rule))
		}
		if rule.Simulate == "" || g.Stage == Live {
			continue
		}
		endpoint, ok := mcpEndpoint(rehearsal, rule)
		if !ok {
			continue
		}
		tools, err := g.sortTools(rule.Simulate, endpoint)
		if err != nil {
			return nil, err
		}
		staged = append(
			staged,
			policy.Rule{
				Host:      rule.Host,
				Methods:   endpoint.Methods,
				Paths:     []policy.URLPath{mcpPath},
				Tools:     tools,
				MaxWrites: endpoint.MaxWrites,
			},
		)
	}
	return staged, nil
}

func overlap(a, b policy.Rule) bool {
	hostA, portsA := a.Destination()
	hostB, portsB := b.Destination()
	return hostA == hostB &&
		slices.ContainsFunc(portsA, func(port uint16) bool { return slices.Contains(portsB, port) })
}

// inheritedCap is the cap in force for the last of some rules, as listing a host again keeps an earlier one.
func inheritedCap(rules policy.Network, last policy.Rule) (found policy.Count) {
	for _, rule := range rules {
		if rule.Methods == nil && rule.Paths == nil && overlap(rule, last) {
			found = cmp.Or(rule.MaxWrites, found)
		}
	}
	return cmp.Or(last.MaxWrites, found)
}

func (g Grant) limit(rule policy.Rule, ownCap policy.Count) policy.Rule {
	rule.Simulate, rule.Replay, rule.Script, rule.Program, rule.Name = "", "", "", nil, ""
	switch {
	case rule.Mode == policy.ReadsOnly:
	case g.Stage == ReadOnly:
		rule.Mode = policy.ReadsOnly
	case g.Stage == Supervised:
		rule.Mode = policy.Ask
	default:
		rule.MaxWrites = min(cmp.Or(ownCap, policy.Count(g.MaxWrites)), policy.Count(g.MaxWrites))
	}
	return rule
}

const mcpPath = "/mcp"

// mcpEndpoint finds the rule that governs MCP at a simulated host, if it is the same on every port.
// To the gateway each tool call is a write, so the tools that only read need a rule of their own.
func mcpEndpoint(rules policy.Network, simulated policy.Rule) (found policy.Rule, ok bool) {
	host, ports := simulated.Destination()
	path, _ := policy.ParsePath(mcpPath)
	for i, port := range ports {
		rule, refusal := rules.Route(host, port).Match(http.MethodPost, path)
		if refusal != "" || rule.Simulate != simulated.Simulate || rule.Mode == policy.ReadsOnly ||
			i > 0 && rule.String() != found.String() {
			return policy.Rule{}, false
		}
		found = rule
	}
	return found, true
}

func (g Grant) server(server policy.Server) (_ policy.Server, err error) {
	if server.Network, err = g.network(server.Network); err != nil || server.Simulate == "" && server.Replay == "" {
		return server, err
	}
	if len(server.Command) == 0 {
		return server, fmt.Errorf(
			"it has no `command:`, so there is no real server for the %s stage; "+
				"add one beside `simulate:` or `replay:`",
			g.Stage,
		)
	}
	if server.Simulate == "" {
		return server, fmt.Errorf(
			"a recording doesn't tell reads from writes, which the %s stage must; "+
				"draft a simulator from it with `sandpit sim new`",
			g.Stage,
		)
	}
	server.Tools, err = g.sortTools(server.Simulate, policy.Rule{Tools: server.Tools})
	server.Simulate = ""
	return server, err
}

// sortTools lets a simulator's reading tools pass, and holds the writing ones for a person or refuses
// them. A tool that the simulator lacks was never rehearsed, and is refused.
func (g Grant) sortTools(dir policy.Path, tested policy.Rule) (*policy.Tools, error) {
	simulator, err := sim.Load(string(dir))
	if err != nil {
		return nil, err
	}
	tools := &policy.Tools{Allow: []policy.ToolPattern{}}
	for _, name := range simulator.ToolNames() {
		mode, writes := tested.Tools.Mode(name), simulator.Tools[name].Writes()
		switch {
		case mode == policy.Deny, writes && g.Stage == ReadOnly:
		case mode == policy.Ask, tested.Mode == policy.Ask, writes:
			tools.Ask = append(tools.Ask, policy.ToolPattern(name))
		default:
			tools.Allow = append(tools.Allow, policy.ToolPattern(name))
		}
	}
	return tools, nil
}
