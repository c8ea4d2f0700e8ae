package policy

import (
	"cmp"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strconv"
)

// sample returns a host that the pattern covers and that no closer one does.
func (p pattern) sample() string {
	if p.wildcard {
		return "*" + p.host
	}
	return p.host
}

// narrow keeps the denials of both, and what both grant. A request that only denies keeps the ceiling's grants.
//
// Only the rules that name a host most closely count, so the patterns of both lists cut all hosts
// into parts within which neither list differs. Each part gets its own rules.
func (n Network) narrow(request Network) (Network, error) {
	wanted := request.granted()
	if request == nil || len(request) > 0 && len(wanted) == 0 {
		return slices.Concat(n, request), nil
	}
	narrow := slices.DeleteFunc(slices.Concat(n, request), func(rule Rule) bool { return rule.Mode != Deny })
	var hosts []string
	ports := map[string][]uint16{}
	for _, p := range slices.Concat(wanted, n.granted()) {
		if ports[p.sample()] == nil {
			hosts = append(hosts, p.sample())
		}
		ports[p.sample()] = union(ports[p.sample()], p.ports())
	}
	for _, host := range hosts {
		rules, err := n.narrowHost(request, host, ports[host])
		if err != nil {
			return nil, err
		}
		narrow = append(narrow, rules...)
	}
	for _, p := range wanted {
		reaches := func(network Network) bool {
			return slices.ContainsFunc(p.ports(), func(port uint16) bool {
				return network.Route(p.sample(), port).Refusal == ""
			})
		}
		if reaches(request) && !reaches(narrow) {
			return nil, beyond("the host " + JoinHostPort(p.sample(), p.port))
		}
	}
	return narrow, nil
}

func (n Network) narrowHost(request Network, host string, ports []uint16) (rules []Rule, err error) {
	byPort := map[uint16][]Rule{}
	for _, port := range ports {
		if byPort[port], err = intersect(n.Route(host, port).grants, request.Route(host, port).grants); err != nil {
			return nil, fmt.Errorf("host %s: %w", JoinHostPort(host, port), err)
		}
	}
	if reflect.DeepEqual(byPort[80], byPort[443]) {
		byPort[0], byPort[80], byPort[443] = byPort[80], nil, nil
	}
	for _, port := range append([]uint16{0}, ports...) {
		for _, rule := range slices.Backward(byPort[port]) {
			was, _ := parsePattern(rule.Host)
			if was.sample() != host || was.port != port {
				// Each rule counts its own writes.
				if rule.Backend() == "" && slices.ContainsFunc(n, func(given Rule) bool {
					return given.Host == rule.Host && given.MaxWrites != 0
				}) {
					return nil,
						fmt.Errorf(
							"the team's rule for %s has max_writes, so it can't be split; name the host as it does",
							rule.Host)
				}
				rule.Host = respell(rule.Host, host, port)
			}
			if err := rule.Validate(); err != nil {
				return nil, fmt.Errorf("host %s: %w", rule.Host, err)
			}
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// respell keeps the spelling of localhost, which says what is dialled.
func respell(was, host string, port uint16) string {
	if host == Localhost {
		host, _, _ = splitPort(was)
	}
	if port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// intersect takes and returns the rules for one host and port, the strongest first.
func intersect(given, asked []Rule) (both []Rule, err error) {
	within := func(a Rule) bool {
		g := given[0]
		return (g.Methods == nil || a.Methods != nil && len(common(a.Methods, g.Methods)) == len(a.Methods)) &&
			(g.Paths == nil || a.Paths != nil && len(common(a.Paths, g.Paths)) == len(a.Paths))
	}
	add := func(g, a Rule) {
		if g.Tools != nil && a.Tools != nil && !reflect.DeepEqual(g.Tools, a.Tools) {
			err = beyond("another list of tools")
		}
		strictness := []Mode{"", Allow, Ask, ReadsOnly}
		g.Mode = strictness[max(slices.Index(strictness, g.Mode), slices.Index(strictness, a.Mode))]
		g.Tools, g.MaxWrites = cmp.Or(g.Tools, a.Tools), least(g.MaxWrites, a.MaxWrites)
		if a.Credentials == IssuedOnly {
			g.Credentials = IssuedOnly
		}
		both = append(both, g)
	}
	switch {
	case slices.ContainsFunc(asked, func(a Rule) bool { return a.Program != nil }):
		return nil, beyond("a `service`")
	case !slices.ContainsFunc(asked, func(a Rule) bool { return a.Backend() == "" || a.Postgres != "" }): // nothing real is reached
		for _, a := range asked {
			a.Upstream, a.Private, a.CA = "", false, ""
			both = append(both, a)
		}
	case len(given) == 0:
	case len(asked) == 1 && !asked[0].narrowed():
		for _, g := range given {
			add(g, asked[0])
		}
	case slices.EqualFunc(given, asked, func(g, a Rule) bool {
		return slices.Equal(g.Methods, a.Methods) && slices.Equal(g.Paths, a.Paths)
	}):
		for i, g := range given {
			add(g, asked[i])
		}
	case len(given) == 1 && given[0].Tools == nil && given[0].MaxWrites == 0 &&
		!slices.ContainsFunc(asked, func(a Rule) bool { return !within(a) }):
		for _, a := range asked {
			g := given[0]
			g.Methods, g.Paths = a.Methods, a.Paths
			add(g, a)
		}
	default:
		err = fmt.Errorf(
			"the team's policy narrows this host in its own way; name the host alone, and add rules with `mode: deny`")
	}
	return both, err
}
