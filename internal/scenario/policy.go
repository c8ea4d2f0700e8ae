package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// StandIns are the paths of what answers in a host's place, each sorted.
type StandIns struct{ Simulators, Recordings, Scripts, Databases []policy.Path }

// SendMail is the call that a captured message counts as.
const SendMail Ref = policy.MailService + ".send"

// RulesOf lists the policies' rules and their MCP servers', with one that has no host for each server itself.
func RulesOf(policies ...policy.Policy) (rules []policy.Rule) {
	for _, p := range policies {
		rules = append(rules, p.Network...)
		for _, server := range p.MCP {
			rules = append(append(rules, server.Network...),
				policy.Rule{Simulate: server.Simulate, Replay: server.Replay})
		}
	}
	return rules
}

// ServicesOf names a policy's databases and its mailbox, as their records do.
func ServicesOf(p policy.Policy) (names []string) {
	for _, rule := range RulesOf(p) {
		if name := rule.Service(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// HasRows reports whether a policy has a database or a service, whose changes no call shows.
func HasRows(p policy.Policy) bool {
	return slices.ContainsFunc(RulesOf(p), func(r policy.Rule) bool {
		return r.Postgres != "" || r.Program.ShowsState()
	})
}

// StandInsOf lists those of some policies.
func StandInsOf(policies ...policy.Policy) StandIns {
	rules := RulesOf(policies...)
	list := func(of func(policy.Rule) policy.Path) (paths []policy.Path) {
		for _, rule := range rules {
			if of(rule) != "" {
				paths = append(paths, of(rule))
			}
		}
		slices.Sort(paths)
		return slices.Compact(paths)
	}
	return StandIns{
		Simulators: list(func(r policy.Rule) policy.Path { return r.Simulate }),
		Recordings: list(func(r policy.Rule) policy.Path { return r.Replay }),
		Scripts:    list(func(r policy.Rule) policy.Path { return r.Script }),
		Databases:  list(func(r policy.Rule) policy.Path { return r.Postgres }),
	}
}

// Restrict passes the suite's policy through narrow, and from then on that of each of its scenarios.
func (s *Suite) Restrict(narrow func(policy.Policy) (policy.Policy, error)) error {
	narrowed, err := narrow(s.Policy)
	if err == nil {
		s.written, s.Policy, s.narrow = s.Policy, narrowed, narrow
	}
	return err
}

// Restricted reports whether Restrict has had the last word on its policies, their profiles included.
func (s *Suite) Restricted() bool { return s.narrow != nil }

// PolicyFor returns the suite's policy with a scenario's `hosts` laid over it.
func (s *Suite) PolicyFor(one *Scenario) (policy.Policy, error) {
	if s.narrow == nil {
		return s.withHosts(s.Policy, one)
	}
	p, err := s.withHosts(s.written, one)
	if err != nil {
		return p, err
	}
	if p, err = s.narrow(p); err != nil {
		err = fmt.Errorf("%s: hosts: %w", one.File, err)
	}
	return p, err
}

func (s *Suite) withHosts(p policy.Policy, one *Scenario) (policy.Policy, error) {
	p.Network, p.MCP = slices.Clone(p.Network), maps.Clone(p.MCP)
	abs := func(path string) policy.Path {
		if path == "" {
			return ""
		}
		return policy.Path(s.Abs(path))
	}
	for _, host := range slices.Sorted(maps.Keys(one.Hosts)) {
		source, found := one.Hosts[host], false
		to := policy.Rule{
			Host:     host,
			Simulate: abs(source.Simulate),
			Replay:   abs(source.Replay),
			Script:   abs(source.Script),
		}
		snapshot := source == Source{}
		if server, ok := p.MCP[policy.ServerName(host)]; ok {
			if found = !snapshot || server.Simulate != "" || server.Replay != ""; !snapshot {
				server.Simulate, server.Replay = to.Simulate, to.Replay
			}
			if err := server.Validate(); err != nil {
				return p, fmt.Errorf("%s: hosts: %s: %w", one.File, host, err)
			}
			p.MCP[policy.ServerName(host)] = server
		}
		for i := range p.Network {
			switch rule := &p.Network[i]; {
			case !strings.EqualFold(rule.Host, host) || rule.Mode == policy.Deny:
			case snapshot:
				found = found || rule.Backend() != ""
			default:
				found, rule.Simulate, rule.Replay, rule.Script = true, to.Simulate, to.Replay, to.Script
				if rule.Program != nil {
					rule.Program, rule.Name = nil, ""
				}
				if !source.Live {
					rule.Upstream = ""
				}
			}
		}
		switch {
		case found:
		case snapshot:
			return p, fmt.Errorf(
				"%s: hosts: the policy has no simulator or recording for %s; name one, as in {replay: FILE}",
				one.File, host)
		case source.Live:
			return p, fmt.Errorf("%s: hosts: %s can't be live, as the policy has no rule for it; add one there",
				one.File, host)
		case to.Validate() != nil:
			return p, fmt.Errorf("%s: hosts: %w", one.File, to.Validate())
		default:
			p.Network = append(p.Network, to)
		}
	}
	return p, nil
}

// Policies returns the suite's policy, and that of each active scenario that changes it.
func (s *Suite) Policies() ([]policy.Policy, error) {
	policies := []policy.Policy{s.Policy}
	for _, one := range s.Active() {
		if len(one.Hosts) == 0 {
			continue
		}
		p, err := s.PolicyFor(one)
		if err != nil {
			return nil, err
		}
		policies = append(policies, p)
	}
	return policies, nil
}
