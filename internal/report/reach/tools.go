package reach

import (
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/report/plain"
)

// toolUse is what a rule lets an agent do with a service.
type toolUse struct {
	// deeds word its simulator's tools after "to", those that write first.
	deeds  []string
	writes writes
}

// useOf takes a nil simulator for a service whose tools are unknown.
func useOf(simulator *sim.Simulator, rule policy.Rule) (use toolUse) {
	if rule.Tools == nil {
		use.writes = writesUnder(rule)
	} else {
		use.writes = min(writesUnder(rule), unknownToolWrites(simulator, rule.Tools))
	}
	if simulator == nil {
		return use
	}
	var reading []string
	for _, tool := range simulator.AllTools() {
		mode, deed := modeOf(tool, rule), plain.Deed(tool.Name, jv.Value{})
		if mode == policy.Deny {
			continue
		}
		allowed := free
		if mode == policy.Ask {
			allowed, deed = approved, deed+" (with approval)"
		}
		if tool.Writes() {
			use.deeds, use.writes = append(use.deeds, deed), max(use.writes, allowed)
		} else {
			reading = append(reading, deed)
		}
	}
	use.deeds = append(use.deeds, reading...)
	return use
}

// modeOf decides as the gateway does: over HTTP by the method, and over MCP taking every call for a write.
func modeOf(tool *sim.Tool, rule policy.Rule) policy.Mode {
	mode, method := rule.Tools.Mode(tool.Name), tool.HTTP.Method
	if rule.Tools != nil || method == "" {
		method = "POST"
	}
	switch {
	case mode == policy.Deny, rule.Methods != nil && !slices.Contains(rule.Methods, policy.Method(method)):
		return policy.Deny
	case policy.IsReadMethod(method):
		return mode
	case rule.Mode == policy.ReadsOnly:
		return policy.Deny
	case rule.Mode == policy.Ask:
		return policy.Ask
	}
	return mode
}

// unknownToolWrites takes any tool that a list admits, and the simulator lacks, for one that writes.
func unknownToolWrites(simulator *sim.Simulator, tools *policy.Tools) writes {
	unknown := func(name policy.ToolPattern) bool { return simulator == nil || simulator.Tools[string(name)] == nil }
	switch {
	case slices.ContainsFunc(tools.Allow, unknown), tools.Allow == nil && tools.Ask == nil && len(tools.Deny) > 0:
		return free
	case slices.ContainsFunc(tools.Ask, unknown):
		return approved
	}
	return refused
}

// server words an MCP server on stdio. The agent reaches what that reaches only through its tools.
func (d *describer) server(name policy.ServerName, server policy.Server) {
	simulator := d.simulators[d.tested.MCP[name].Simulate]
	rule := policy.Rule{Host: string(name), Tools: server.Tools}
	switch {
	case d.deployed:
		rule.Tools = nil
	case server.Simulate != "":
		d.simulated(simulator, rule, string(name))
		return
	case server.Replay != "":
		add(&d.Reads, "A recording of %s", name)
		add(&d.Calls, "A recording of %s", name)
		return
	}
	use := useOf(simulator, rule)
	if simulator == nil {
		add(&d.Reads, "Whatever the real tools of %s answer", name)
		add(&d.Calls, "The real tools of %s%s", name, toolLimits(rule.Tools))
	} else if use.deeds != nil {
		add(&d.Reads, "The real records of %s", records(simulator))
		add(&d.Calls, "The real tools of %s, to %s", name, list(use.deeds))
	} else {
		return
	}
	var beyond []string
	for _, rule := range effectiveRules(server.Network) {
		if rule.Backend() != "" && !d.deployed {
			d.host(rule, d.tested.MCP[name].Network)
		} else if !slices.Contains(beyond, place(rule)) {
			beyond = append(beyond, place(rule))
		}
	}
	where := "the tools of " + string(name)
	if beyond != nil {
		where += ", which reach " + list(beyond)
	}
	if beyond != nil || simulator != nil || d.deployed {
		add(&d.Sends, "%s", use.writes.sentence(where, 0))
	}
	d.files(server.Files)
	d.secrets(server.Secrets)
}

func toolLimits(tools *policy.Tools) string {
	if tools == nil {
		return ""
	}
	var parts []string
	for i, patterns := range [][]policy.ToolPattern{tools.Allow, tools.Ask, tools.Deny} {
		if len(patterns) > 0 {
			parts = append(parts, []string{"freely ", "with approval ", "never "}[i]+list(patterns))
		}
	}
	if parts == nil {
		return ": none of its tools"
	}
	return ": " + strings.Join(parts, "; ")
}
