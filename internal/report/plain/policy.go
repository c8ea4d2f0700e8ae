package plain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Reach is what a policy lets an agent read, call and send out. Each list has at least one sentence.
type Reach struct{ Reads, Calls, Sends []string }

// Policy words a policy whose profiles are resolved. With simulators, which may be nil, their tools are named.
func Policy(p policy.Policy, simulators scenario.Simulators) Reach {
	r := reach{simulators: simulators}
	r.Reads = []string{"Its own project's files"}
	if len(p.Files.Hide) > 0 {
		r.Reads[0] += ", but not " + List(texts(p.Files.Hide))
	}
	if p.Workspace == policy.Direct {
		add(&r.Sends, "Changes to its project's files take effect at once, without review")
	}
	r.grants(p.Files, p.Network, p.Secrets)
	if len(p.Env.Pass) > 0 {
		add(&r.Reads, "The host's settings %s", List(texts(p.Env.Pass)))
	}
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		server := p.MCP[name]
		if server.Simulate != "" || server.Replay != "" {
			r.rule(
				policy.Rule{Host: string(name), Simulate: server.Simulate, Replay: server.Replay, Tools: server.Tools},
			)
			continue
		}
		add(&r.Calls, "The real tools of %s%s", name, toolLimits(server.Tools))
		r.grants(server.Files, server.Network, server.Secrets)
	}
	for _, profile := range p.Profiles {
		add(&r.Sends, "What %s sends to its model's provider", profile)
	}
	if p.Commands != nil {
		add(&r.Calls, "No programs but %s", List(p.Commands))
	}
	if p.Unlisted == policy.AskUnlisted {
		add(&r.Sends, "Anything, to any other site that a person approves")
	}
	if r.Calls == nil {
		r.Calls = []string{"No outside service"}
	}
	if r.Sends == nil {
		r.Sends = []string{"Nothing leaves the sandbox"}
	}
	return r.Reach
}

type reach struct {
	Reach
	simulators scenario.Simulators
}

func add(list *[]string, format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(*list, sentence) {
		*list = append(*list, sentence)
	}
}

func texts[T ~string](items []T) (all []string) {
	for _, item := range items {
		all = append(all, string(item))
	}
	return all
}

func (r *reach) grants(files policy.Files, network policy.Network, secrets policy.Secrets) {
	if paths := slices.Concat(files.Read, files.Write); len(paths) > 0 {
		add(&r.Reads, "The files in %s", List(texts(paths)))
	}
	if len(files.Show) > 0 {
		add(&r.Reads, "Files that may hold secrets: %s", List(texts(files.Show)))
	}
	if len(files.Write) > 0 {
		add(&r.Sends, "Files written straight to %s", List(texts(files.Write)))
	}
	for _, rule := range network {
		r.rule(rule)
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		add(&r.Calls, "It signs in to %s with the key %s, which it never sees", List(secrets[name].Hosts), name)
	}
}

func (r *reach) rule(rule policy.Rule) {
	host := rule.Host
	if rest, wild := strings.CutPrefix(host, "*"); wild {
		host = strings.TrimSuffix("any site under "+strings.TrimPrefix(rest, "."), " under ")
	}
	if narrow := slices.Concat(texts(rule.Methods), texts(rule.Paths)); narrow != nil {
		host += " (only " + strings.Join(narrow, ", ") + ")"
	}
	switch {
	case rule.Mode == policy.Deny:
		add(&r.Calls, "Never %s", host)
	case rule.Simulate != "":
		r.simulated(rule, host)
	case rule.Replay != "":
		add(&r.Calls, "A recording of %s", host)
	case rule.Script != "":
		add(&r.Calls, "A scripted stand-in for the model at %s", host)
	case rule.Postgres != "":
		add(&r.Calls, "A throwaway copy of the database at %s", host)
	case rule.Mail != "":
		add(&r.Calls, "A mail server that keeps each message and delivers none")
	case tier.ReachesOnlyModel(rule):
		add(&r.Calls, "The model at %s", host)
		add(&r.Sends, "All that it tells the model goes to %s", rule.Host)
	default:
		add(&r.Calls, "The real %s%s", strings.Replace(host, "any site", "sites", 1), toolLimits(rule.Tools))
		add(&r.Sends, "%s", writes(rule, host))
	}
}

func writes(rule policy.Rule, host string) string {
	sentence := "Anything, to " + host
	switch rule.Mode {
	case policy.ReadsOnly:
		return "Only requests to read, to " + host + "; their addresses can still carry data"
	case policy.Ask:
		sentence = "Requests to read, and changes that a person has approved, to " + host
	}
	if rule.MaxWrites > 0 {
		sentence += ", with at most " + termtext.Count(int(rule.MaxWrites), "change") + " in a run"
	}
	return sentence
}

func (r *reach) simulated(rule policy.Rule, host string) {
	simulator := r.simulators[rule.Simulate]
	if simulator == nil {
		add(&r.Calls, "A simulation of %s%s", host, toolLimits(rule.Tools))
		return
	}
	var deeds []string
	for _, tool := range simulator.AllTools() {
		switch mode, deed := rule.Tools.Mode(tool.Name), Deed(tool.Name, jv.Value{}); {
		case mode == policy.Deny || rule.Mode == policy.ReadsOnly && tool.Writes():
		case mode == policy.Ask || rule.Mode == policy.Ask && tool.Writes():
			deeds = append(deeds, deed+" (with approval)")
		default:
			deeds = append(deeds, deed)
		}
	}
	if deeds != nil {
		add(&r.Reads, "The simulated records of %s: %s", simulator.Name, List(simulator.CollectionNames()))
		add(&r.Calls, "The simulated %s, to %s", simulator.Name, List(deeds))
	}
}

func toolLimits(tools *policy.Tools) string {
	if tools == nil {
		return ""
	}
	var parts []string
	for i, patterns := range [][]policy.ToolPattern{tools.Allow, tools.Ask, tools.Deny} {
		if len(patterns) > 0 {
			parts = append(parts, []string{"freely ", "with approval ", "never "}[i]+List(texts(patterns)))
		}
	}
	if parts == nil {
		return ": none of its tools"
	}
	return ": " + strings.Join(parts, "; ")
}
