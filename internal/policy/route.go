package policy

import (
	"cmp"
	"fmt"
	"slices"
)

// Route is what the rules say of one host and port.
type Route struct {
	// Rule is the one that decides a connection which isn't inspected. Of a refusal, it is the deny, if any.
	Rule Rule
	// Refusal says why nothing may pass. It is empty if something may.
	Refusal string
	// Unlisted is set where the refusal is only for want of a rule.
	Unlisted bool

	grants []Rule // those that name the host most closely, the strongest first
	denies []Rule // narrowed by method or path
}

// Route finds the rules for a parsed host and a port. A deny beats every other rule. Of the rest, only
// those that name the host most closely count, and a later one beats an earlier one.
func (n Network) Route(host string, port uint16) Route {
	var route Route
	closest := -1
	for _, rule := range n {
		p, err := parsePattern(rule.Host)
		if err != nil {
			return Route{Rule: rule, Refusal: "the policy has a rule that can't be read"}
		}
		everyPort := rule.Mode == Deny && p.port == 0
		if !p.covers(host) || !everyPort && !slices.Contains(p.ports(), port) {
			continue
		}
		switch {
		case rule.Mode == Deny && !rule.narrowed():
			return Route{Rule: rule, Refusal: "a rule denies this host"}
		case rule.Mode == Deny:
			route.denies = append(route.denies, rule)
		case p.closeness() > closest:
			route.grants, closest = []Rule{rule}, p.closeness()
		case p.closeness() == closest:
			route.grants = append(route.grants, rule)
		}
	}
	if len(route.grants) == 0 {
		route.Unlisted, route.Refusal = true, "no rule allows this host"
		if slices.ContainsFunc(n.granted(), func(p pattern) bool { return p.covers(host) }) {
			route.Refusal = "no rule allows this port"
		}
		return route
	}
	shareRoute(route.grants)
	route.grants = byStrength(route.grants)
	route.Rule = route.grants[0]
	if route.Rule.TakesConnections() && (len(route.denies) > 0 || slices.ContainsFunc(route.grants, Rule.needsHTTP)) {
		route.Refusal = "another rule for this host can be enforced only on HTTP"
	}
	return route
}

// byStrength puts later rules first, and last of all one rule for the whole host. That one keeps the
// tools and cap of those it replaces, so that listing a host again doesn't quietly lift them.
func byStrength(rules []Rule) (ordered []Rule) {
	var whole Rule
	for _, rule := range rules {
		if rule.narrowed() {
			ordered = append(ordered, rule)
			continue
		}
		rule.Tools, rule.MaxWrites = cmp.Or(rule.Tools, whole.Tools), cmp.Or(rule.MaxWrites, whole.MaxWrites)
		whole = rule
	}
	slices.Reverse(ordered)
	if whole.Host != "" {
		ordered = append(ordered, whole)
	}
	return ordered
}

// shareRoute sends rules that don't say where to go the way of the last one that does, so that a second
// rule for a simulated host doesn't reach the real one. Credentials carry over in the same way.
func shareRoute(rules []Rule) {
	var last Rule
	for _, rule := range rules {
		last.Private, last.CA = last.Private || rule.Private, cmp.Or(rule.CA, last.CA)
		last.Credentials = cmp.Or(rule.Credentials, last.Credentials)
		if rule.Upstream != "" || rule.Backend() != "" {
			last.Upstream, last.Simulate, last.Replay, last.Script = rule.Upstream, rule.Simulate,
				rule.Replay, rule.Script
			last.Postgres, last.Mail, last.Program, last.Name = rule.Postgres, rule.Mail, rule.Program, rule.Name
		}
	}
	for i := range rules {
		rule := &rules[i]
		rule.Private, rule.CA = last.Private, cmp.Or(rule.CA, last.CA)
		rule.Credentials = cmp.Or(rule.Credentials, last.Credentials)
		if rule.Upstream == "" && rule.Backend() == "" {
			rule.Upstream, rule.Simulate, rule.Replay, rule.Script = last.Upstream, last.Simulate,
				last.Replay, last.Script
			rule.Postgres, rule.Mail, rule.Program, rule.Name = last.Postgres, last.Mail, last.Program, last.Name
		}
	}
}

// RouteName is Route for a name that is being looked up: it permits the name if any port is permitted.
func (n Network) RouteName(name string) Route {
	route := n.Route(name, 0)
	for _, p := range n.granted() {
		for _, port := range p.ports() {
			if p.covers(name) && route.Refusal != "" {
				route = n.Route(name, port)
			}
		}
	}
	return route
}

// Grants returns the rules that permit something here, the strongest first, each with where it really leads.
func (r Route) Grants() []Rule {
	if r.Refusal != "" {
		return nil
	}
	return r.grants
}

// Inspected reports whether some rule for this destination needs HTTP to be read.
func (r Route) Inspected() bool {
	return len(r.denies) > 0 || slices.ContainsFunc(r.grants, Rule.Inspects)
}

// CheckAdding refuses a rule that would quietly replace one which limits writes, tools or credentials, or
// which keeps the agent from the real host. It is for rules that are given without a look at the others.
func (n Network) CheckAdding(added Rule) error {
	host, ports := added.Destination()
	for _, port := range ports {
		after := append(slices.Clone(n), added).Route(host, port)
		for _, rule := range n.Route(host, port).grants {
			kept := func(r Rule) bool {
				return r.String() == rule.String() && r.Tools == rule.Tools && r.MaxWrites == rule.MaxWrites &&
					r.Backend() == rule.Backend() && r.Upstream == rule.Upstream && r.Credentials == rule.Credentials
			}
			if (rule.restricts() || rule.Credentials == IssuedOnly) && !slices.ContainsFunc(after.grants, kept) {
				return fmt.Errorf(
					"the rule %q covers %s already, and this would lift its limits; to do so, change that rule",
					rule, added.Host)
			}
		}
	}
	return nil
}

// NotHTTP is why traffic that can't be inspected is refused.
const NotHTTP = "the rule can be enforced only on HTTP, and this is something else"

// AllowFlag returns the flag that allows a parsed host, or "" if no rule could. Port 0 stands for 80 and 443.
func AllowFlag(host string, port uint16) string {
	rule := Rule{Host: JoinHostPort(host, port)}
	if rule.Validate() != nil {
		return ""
	}
	return "--allow " + rule.Host
}

// MeansPrivate reports whether the rule may lead a parsed host to an address that isn't public.
func (r Rule) MeansPrivate(host string) bool { return r.Private || r.Upstream != "" || IsLiteral(host) }
