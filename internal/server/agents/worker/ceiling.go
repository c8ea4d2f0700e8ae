package worker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// Bounds are a team's. Nil is none.
type Bounds struct {
	Ceiling policy.Policy
	// Memory is the limit of a policy that has none, and Disk the most for any. Zero is none.
	Memory, Disk policy.Bytes `json:",omitempty"`
	// Processes is the most that a policy may ask for.
	Processes policy.Count
}

// Restrict puts a suite under the bounds. Unlike a request for a sandbox, it inherits no way out that it
// doesn't ask for, or it would be another agent than CI tests. What it names on the host stays: that is
// the operator's in a registered suite, and has been refused in any other.
func (b *Bounds) Restrict(suite *scenario.Suite, store sandbox.Store, lookup func(string) (string, bool)) error {
	if b == nil {
		return nil
	}
	ceiling := b.Ceiling
	return suite.Restrict(func(p policy.Policy) (policy.Policy, error) {
		// A profile brings hosts and secrets, and a command can bring a profile.
		p, err := store.ResolvePolicy(sandbox.Record{Policy: p, Command: suite.Agent.Command},
			sandbox.Options{Lookup: lookup})
		if err == nil {
			p, err = under(ceiling, p)
		}
		if err != nil {
			return p, err
		}
		if p.Limits.Memory = cmp.Or(p.Limits.Memory, b.Memory); b.Disk > 0 {
			p.Limits.Disk = min(cmp.Or(p.Limits.Disk, b.Disk), b.Disk)
		}
		p.Limits.Processes = min(p.Limits.Processes, b.Processes)
		p.MCP = maps.Clone(p.MCP)
		for name, server := range p.MCP {
			own, err := under(ceiling, policy.Policy{Network: server.Network, Secrets: server.Secrets, Env: server.Env})
			if err != nil {
				return p, fmt.Errorf("MCP server %s: %w", name, err)
			}
			server.Network, server.Secrets, server.Env = own.Network, own.Secrets, own.Env
			p.MCP[name] = server
		}
		return p, nil
	})
}

func under(ceiling, p policy.Policy) (policy.Policy, error) {
	request, kept := p, policy.Policy{Secrets: policy.Secrets{}}
	request.MCP, request.Network, request.Secrets = nil, policy.Network{}, policy.Secrets{}
	for _, rule := range p.Network {
		if rule.Postgres != "" || rule.Program != nil {
			kept.Network = append(kept.Network, rule)
		} else {
			request.Network = append(request.Network, rule)
		}
	}
	for name, secret := range p.Secrets {
		if secret.File != "" || len(secret.Command) > 0 {
			kept.Secrets[name] = secret
		} else {
			request.Secrets[name] = secret
		}
	}
	narrow, err := ceiling.Narrow(request)
	if err != nil {
		return p, err
	}
	if !slices.ContainsFunc(request.Network, func(rule policy.Rule) bool { return rule.Mode != policy.Deny }) {
		narrow.Network = request.Network
	}
	narrow = narrow.Merge(kept)
	p.Network, p.Secrets, p.Unlisted, p.ProxyResolves = narrow.Network, narrow.Secrets, "", narrow.ProxyResolves
	p.Workspace = cmp.Or(narrow.Workspace, p.Workspace)
	p.Files.Hide, p.Commands, p.Limits = narrow.Files.Hide, narrow.Commands, narrow.Limits
	p.Env = policy.Env{Set: narrow.Env.Set,
		Pass: slices.DeleteFunc(slices.Clone(p.Env.Pass), func(name policy.EnvName) bool {
			return !slices.Contains(ceiling.Env.Pass, name) // it could be a secret's
		})}
	p.Models = policy.Policy{Models: p.Models}.Merge(narrow).Models
	return p, nil
}
