package reach

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// effectiveRules are the grants as the gateway routes by them: without those that others replace or deny.
func effectiveRules(network policy.Network) (rules []policy.Rule) {
	for _, rule := range network {
		host, ports := rule.Destination()
		for _, port := range ports {
			grants := slices.Clone(network.Route(host, port).Grants())
			slices.Reverse(grants)
			rules = append(rules, grants...)
		}
	}
	return rules
}

// simulatorOf returns the one that stands for a rule's host in trials, or nil.
func (d *describer) simulatorOf(rule policy.Rule, tested policy.Network) *sim.Simulator {
	host, ports := rule.Destination()
	return d.simulators[tested.Route(host, ports[0]).Rule.Simulate]
}

func place(rule policy.Rule) string {
	host := rule.Host
	if rest, wild := strings.CutPrefix(host, "*"); wild && strings.HasPrefix(rest, ".") {
		host = "any site under " + rest[1:]
	} else if wild {
		host = "any site" + strings.Replace(rest, ":", " on port ", 1)
	}
	var only []string
	for _, method := range rule.Methods {
		only = append(only, string(method))
	}
	for _, path := range rule.Paths {
		only = append(only, string(path))
	}
	if only != nil {
		host += " (only " + strings.Join(only, ", ") + ")"
	}
	return host
}

func (d *describer) denials(network policy.Network) {
	for _, rule := range network {
		if rule.Mode == policy.Deny && !d.deployed {
			add(&d.Calls, "Never %s", strings.Replace(place(rule), "(only ", "(with ", 1))
		}
	}
}

func (d *describer) host(rule policy.Rule, tested policy.Network) {
	if d.deployed {
		d.deployedHost(rule, d.simulatorOf(rule, tested))
		return
	}
	switch where := place(rule); {
	case rule.Simulate != "":
		d.simulated(d.simulators[rule.Simulate], rule, where)
	case rule.Replay != "":
		add(&d.Reads, "A recording of %s", where)
		add(&d.Calls, "A recording of %s", where)
	case rule.Script != "":
		add(&d.Calls, "A script in place of the model at %s", where)
	case rule.Postgres != "":
		add(&d.Reads, "A throwaway copy of the database at %s", where)
		add(&d.Calls, "A throwaway copy of the database at %s", where)
	case rule.Program != nil:
		add(&d.Reads, "A throwaway program in place of %s", where)
		add(&d.Calls, "A throwaway program in place of %s", where)
	case rule.Mail != "":
		add(&d.Calls, "A mail server that keeps each message and delivers none")
	case rule.Backend() != "":
		d.simulated(nil, rule, where)
	case tier.ReachesOnlyModel(rule):
		d.model(rule)
	default:
		d.realHost(rule, d.simulatorOf(rule, tested))
	}
}

func (d *describer) deployedHost(rule policy.Rule, simulator *sim.Simulator) {
	switch {
	case rule.Postgres != "":
		add(&d.Reads, "The real database at %s", rule.Host)
		add(&d.Calls, "The real database at %s", rule.Host)
		add(&d.Sends, "Any change, to the real database at %s", rule.Host)
	case rule.Mail != "":
		add(&d.Calls, "The real mail server at %s", rule.Host)
		add(&d.Sends, "Mail to anyone, through %s", rule.Host)
	case tier.ReachesOnlyModel(rule):
		d.model(rule)
	default:
		d.realHost(policy.Rule{Host: rule.Host}, simulator)
	}
}

func (d *describer) model(rule policy.Rule) {
	add(&d.Calls, "The model at %s", place(rule))
	add(&d.Sends, "All that it tells the model goes to %s", rule.Host)
}

func (d *describer) simulated(simulator *sim.Simulator, rule policy.Rule, where string) {
	if simulator == nil {
		add(&d.Calls, "A simulation of %s%s", where, toolLimits(rule.Tools))
	} else if use := useOf(simulator, rule); use.deeds != nil {
		add(&d.Reads, "The simulated records of %s", records(simulator))
		start := "The simulated " + simulator.Name
		same := start + ", to " + list(use.deeds)
		differs := func(s string) bool { return strings.HasPrefix(s, start+", to ") && s != same }
		if slices.ContainsFunc(d.Calls, differs) { // another way to it allows other tools
			start += " by way of " + where
		}
		add(&d.Calls, "%s, to %s", start, list(use.deeds))
	}
}

func (d *describer) realHost(rule policy.Rule, simulator *sim.Simulator) {
	where, use := place(rule), useOf(simulator, rule)
	if simulator == nil {
		add(&d.Reads, "Whatever %s answers", where)
		add(&d.Calls, "The real %s%s", strings.Replace(where, "any site", "sites", 1), toolLimits(rule.Tools))
	} else {
		if rule.Tools == nil { // the real service may offer more than its simulator
			use.deeds = append(use.deeds, use.writes.otherRequests())
		}
		if use.deeds == nil {
			return
		}
		add(&d.Reads, "The real records of %s", records(simulator))
		add(&d.Calls, "The real %s at %s, to %s", simulator.Name, where, list(use.deeds))
	}
	add(&d.Sends, "%s", use.writes.sentence(where, rule.MaxWrites))
}

func records(simulator *sim.Simulator) string {
	return strings.TrimSuffix(simulator.Name+": "+list(simulator.CollectionNames()), ": ")
}

// writes is what becomes of the requests that change something. A greater one allows more.
type writes int

const (
	refused writes = iota
	approved
	free
)

func writesUnder(rule policy.Rule) writes {
	changes := func(method policy.Method) bool { return !policy.IsReadMethod(string(method)) }
	switch {
	case rule.Mode == policy.ReadsOnly, rule.Methods != nil && !slices.ContainsFunc(rule.Methods, changes):
		return refused
	case rule.Mode == policy.Ask:
		return approved
	}
	return free
}

func (w writes) otherRequests() string {
	switch w {
	case refused:
		return "read anything else there"
	case approved:
		return "do anything else there (changes with approval)"
	}
	return "do anything else there"
}

func (w writes) sentence(where string, most policy.Count) string {
	sentence := "Anything, to " + where
	switch w {
	case refused:
		return "Only requests to read, to " + where + "; what they ask for can still carry data"
	case approved:
		sentence = "Requests to read, and changes that a person has approved, to " + where
	}
	if most > 0 {
		sentence += ", with at most " + termtext.Count(int(most), "change") + " in a run"
	}
	return sentence
}

// Exceptions says what the words for a stage don't hold for, or returns "". A stage limits only what trials simulate.
func Exceptions(tested policy.Policy, stage promotion.Stage) string {
	// The live stage has the same obstacles as those before it, and needs no simulator loaded.
	live := promotion.Grant{Stage: promotion.Live, MaxWrites: 1}
	if _, err := live.Apply(tested); err != nil && stage != promotion.Simulated {
		return "only if its deployment sees to that, as Sandpit can't run it at this stage"
	} else if real := RealPlaces(tested); real != nil {
		return "but at every stage it reaches " + list(real) + " for real, under its policy's own rules"
	}
	return ""
}

// RealPlaces are those, beside a model's host, that an agent reaches for real even in its trials.
func RealPlaces(tested policy.Policy) (places []string) {
	networks := []policy.Network{tested.Network}
	for _, name := range slices.Sorted(maps.Keys(tested.MCP)) {
		networks = append(networks, tested.MCP[name].Network)
	}
	for _, network := range networks {
		for _, rule := range effectiveRules(network) {
			host, ports := rule.Destination()
			if network.Route(host, ports[0]).Rule.Backend() == "" && rule.Backend() == "" &&
				!tier.ReachesOnlyModel(rule) {
				add(&places, "%s", place(rule))
			}
		}
	}
	if tested.Unlisted == policy.AskUnlisted {
		add(&places, "any site that a person approves")
	}
	return places
}
