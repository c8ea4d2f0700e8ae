package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Narrow returns what a request may have under the ceiling p, or says where it asks for more. A key
// that the request leaves out is as in the ceiling. Of its keys that name the host, only those of
// simulators, recordings and scripts carry over, which CheckPortable confines. Neither policy is changed.
func (p Policy) Narrow(request Policy) (_ Policy, err error) {
	narrow := p.Merge(Policy{
		Version: 1,
		Files:   Files{Hide: request.Files.Hide, Show: request.Files.Show, SecretSearch: request.Files.SecretSearch},
	})
	if p.Workspace == "" || request.Workspace == ReadOnly {
		narrow.Workspace = request.Workspace
	}
	// A missing list of profiles would bring in the command's own.
	narrow.Profiles = append([]string{}, p.Profiles...)
	for _, name := range request.Profiles {
		if name != "none" && !slices.Contains(p.Profiles, name) {
			return Policy{}, beyond("the profile " + name)
		}
	}
	if narrow.Commands = common(p.Commands,
		request.Commands); len(narrow.Commands) < len(union(nil, request.Commands)) {
		return Policy{}, beyond("a program under `commands`")
	}
	narrow.Env.Set = overlay(request.Env.Set, p.Env.Set)
	if narrow.Network, err = p.Network.narrow(request.Network); err != nil {
		return Policy{}, err
	}
	// A host that the request left out would count as unlisted, and could then be approved in full.
	if request.Network != nil || request.Unlisted == DenyUnlisted {
		narrow.Unlisted = ""
	}
	if narrow.Secrets, err = p.Secrets.narrow(request.Secrets); err != nil {
		return Policy{}, err
	}
	if narrow.SSHAgent, err = narrowLogins(p.SSHAgent, request.SSHAgent); err != nil {
		return Policy{}, err
	}
	narrow.Approval.Hold, narrow.Approval.Timeout = cmp.Or(request.Approval.Hold, p.Approval.Hold),
		least(p.Approval.Timeout, request.Approval.Timeout)
	for name, server := range request.MCP {
		if server.Simulate == "" && server.Replay == "" {
			return Policy{}, beyond("the MCP server " + string(name))
		}
		narrow.MCP = overlay(narrow.MCP,
			map[ServerName]Server{name: {Simulate: server.Simulate, Replay: server.Replay, Tools: server.Tools}})
	}
	if model, found := p.Models.withholds(request.Models); found {
		return Policy{}, beyond("the model " + model)
	}
	narrow.Models.Swap = overlay(request.Models.Swap, p.Models.Swap)
	if narrow.Limits = p.Limits.least(request.Limits); narrow.Merge(
		Policy{Limits: request.Limits}).Limits != narrow.Limits {
		return Policy{}, beyond("a value under `limits`")
	}
	return narrow, nil
}

func beyond(what string) error {
	return fmt.Errorf(
		"%s is beyond the team's policy, which a request can only narrow; ask for less, or ask an admin of the team",
		what)
}

// least takes zero for no limit.
func least[T cmp.Ordered](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func (l Limits) least(other Limits) Limits {
	return Limits{
		Time: least(l.Time, other.Time), Memory: least(l.Memory, other.Memory), CPUs: least(l.CPUs, other.CPUs),
		Processes: least(l.Processes, other.Processes), Disk: least(l.Disk, other.Disk),
		Cost: least(l.Cost, other.Cost),
	}
}

// common returns what is in both lists, where a missing list holds everything.
func common[T comparable](a, b []T) []T {
	return slices.DeleteFunc(union(a, b), func(item T) bool {
		return a != nil && !slices.Contains(a, item) || b != nil && !slices.Contains(b, item)
	})
}

func (s Secrets) narrow(request Secrets) (Secrets, error) {
	if request == nil {
		return maps.Clone(s), nil
	}
	narrow := Secrets{}
	for _, name := range slices.Sorted(maps.Keys(request)) {
		asked := request[name]
		secret, given := s[name]
		if !given && asked.Optional {
			continue
		} else if !given {
			return nil, beyond("the secret " + string(name))
		}
		for _, host := range asked.Hosts {
			if p, err := parsePattern(host); err != nil || !secret.GoesTo(p.sample(), p.port) {
				return nil, beyond(fmt.Sprintf("sending the secret %s to %s", name, host))
			}
		}
		secret.Hosts, secret.Optional = asked.Hosts, secret.Optional || asked.Optional
		narrow[name] = secret
	}
	return narrow, nil
}

// withholds finds a model that the other's swaps lead to, though m's lead away from it.
func (m Models) withholds(other Models) (model string, found bool) {
	for _, to := range slices.Sorted(maps.Values(other.Swap)) {
		if cmp.Or(m.Swap[to], m.Swap["*"]) != "" && !slices.Contains(slices.Collect(maps.Values(m.Swap)), to) {
			return to, true
		}
	}
	return "", false
}
