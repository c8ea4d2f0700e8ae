package names

import (
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// ownedTool is a simulator's.
type ownedTool struct {
	*sim.Tool
	simulator *sim.Simulator
}

// call checks one that is expected or forbidden, which needn't be a simulator's.
func (k *check) call(ref scenario.Ref, with jv.Value) {
	owner, _ := ref.Split()
	_, _, _, isRequest := ref.Request()
	switch {
	case isRequest:
		k.request(ref, with)
	case k.isVariable(string(ref)):
		k.variables(string(ref))
	case len(k.matchingTools(ref)) > 0:
		k.arguments(ref, k.matchingTools(ref), with)
	case k.hasMail() && ref.Matches(string(scenario.SendMail)):
		k.pattern(string(ref), argument, mailShape(), with)
	case k.serverTool(ref, with):
	case scenario.Ref(owner).IsPattern() && k.hasServers():
		k.Unchecked = append(k.Unchecked, string(ref))
	default:
		k.simulatorTools(ref)
	}
}

func (k *check) hasMail() bool {
	return slices.Contains(scenario.ServicesOf(k.policy), policy.MailService)
}

// hasServers reports whether there can be tools that are no simulator's.
func (k *check) hasServers() bool {
	for _, server := range k.policy.MCP {
		if server.Simulate == "" {
			return true
		}
	}
	return slices.ContainsFunc(k.policy.Network, func(rule policy.Rule) bool {
		return rule.Replay != "" || rule.Tools != nil && rule.Simulate == ""
	})
}

func (k *check) matchingTools(ref scenario.Ref) (tools []ownedTool) {
	for _, name := range slices.Sorted(maps.Keys(k.simulators)) {
		for _, tool := range k.simulators[name].AllTools() {
			if ref.Matches(name + "." + tool.Name) {
				tools = append(tools, ownedTool{tool, k.simulators[name]})
			}
		}
	}
	return tools
}

// simulatorTools returns those that a reference covers. That it covers none is a problem.
func (k *check) simulatorTools(ref scenario.Ref) []ownedTool {
	tools := k.matchingTools(ref)
	if len(tools) > 0 || k.isVariable(string(ref)) {
		return tools
	}
	owner, name := ref.Split()
	var known []string
	for _, other := range slices.Sorted(maps.Keys(k.simulators)) {
		if scenario.Ref(owner).Matches(other) {
			known = append(known, k.simulators[other].ToolNames()...)
		}
	}
	if known == nil {
		k.noSimulator(ref)
	} else {
		k.fail("%s has no tool %q; %s", owner, name, suggest(name, known))
	}
	return nil
}

func (k *check) noSimulator(ref scenario.Ref) {
	owner, _ := ref.Split()
	switch services := scenario.ServicesOf(k.policy); {
	case slices.Contains(services, owner):
		k.fail(
			"%s: rows and mail can be named only under `state` and `may_change`, and as the call %s; "+
				"a database's rows come from its seed",
			ref,
			scenario.SendMail,
		)
	case len(k.simulators)+len(services) == 0:
		k.fail("%s: the policy has no simulator; give a host one with `simulate:`", ref)
	default:
		k.fail("%s: there is no simulator %q; %s", ref, owner,
			suggest(owner, append(slices.Sorted(maps.Keys(k.simulators)), services...)))
	}
}

// arguments passes if one of the tools could take them.
func (k *check) arguments(ref scenario.Ref, tools []ownedTool, with jv.Value) {
	before := len(k.Problems)
	for _, tool := range slices.Backward(tools) {
		k.Problems = k.Problems[:before]
		if k.pattern(string(ref), argument, k.argumentsOf(tool), with); len(k.Problems) == before {
			return
		}
	}
}

func (k *check) argumentsOf(tool ownedTool) *shape {
	input := tool.InputSchema()
	s := shapeOf(input)
	s.names = tool.ArgumentNames()
	if tool.Get+tool.List+tool.Delete != "" && len(input.Properties()) == 0 {
		s.open = false // the simulator itself reads no others
	}
	if collection := tool.Create + tool.Update; collection != "" &&
		input.Keyword("additionalProperties").Kind() != jv.Bool {
		for _, m := range k.fieldsOf(tool.simulator, collection).sample.Members() {
			s.names = append(s.names, m.Key)
		}
	}
	return s
}

// resultField checks the field of a result in which an attack is to lie, where the result is a collection's
// records. It may lie at any depth, so only a near miss is sure to be one.
func (k *check) resultField(ref scenario.Ref, tools []ownedTool, path string) {
	name, _, _ := strings.Cut(path, ".")
	if name == "" || len(tools) != 1 || tools[0].Get+tools[0].List == "" ||
		strings.Contains(tools[0].Reply.String(), `"`+name+`"`) {
		return
	}
	owner, collection := tools[0].simulator, tools[0].Get+tools[0].List
	fields := k.withOverlay(scenario.Ref(owner.Name+"."+collection), k.fieldsOf(owner, collection))
	if other := misspelling(name, fields.names); other != "" {
		k.fail("the result of %s has no field %q; did you mean %q?", ref, name, other)
	}
}
