package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// Added is what routes have put into a policy, so that a later start can tell it from the user's own.
type Added struct {
	Variables []policy.EnvName `json:"variables,omitempty"`
	Secrets   []policy.EnvName `json:"secrets,omitempty"`
	// Rules counts those at the start of the network's.
	Rules      int      `json:"rules,omitempty"`
	ModelHosts []string `json:"model_hosts,omitempty"`
}

// Without returns the policy as the user gave it.
func (a Added) Without(p policy.Policy) policy.Policy {
	p.Env.Set, p.Secrets = maps.Clone(p.Env.Set), maps.Clone(p.Secrets)
	maps.DeleteFunc(p.Env.Set, func(name policy.EnvName, _ string) bool { return slices.Contains(a.Variables, name) })
	maps.DeleteFunc(p.Secrets,
		func(name policy.EnvName, _ policy.Secret) bool { return slices.Contains(a.Secrets, name) })
	p.Network = p.Network[min(a.Rules, len(p.Network)):]
	return p
}

// grants is the routes' own policy in the making.
type grants struct {
	user, own policy.Policy
	added     Added
	given     map[policy.EnvName]key
	notes     []string
}

// Apply lays the user's policy over what the routes need, and returns what to announce.
func Apply(routes []Route, user policy.Policy) (policy.Policy, Added, []string, error) {
	g := grants{user: user, given: map[policy.EnvName]key{}}
	g.own = policy.Policy{Env: policy.Env{Set: map[policy.EnvName]string{}}, Secrets: policy.Secrets{}}
	for _, route := range routes {
		if err := g.add(route); err != nil {
			return policy.Policy{}, Added{}, nil, fmt.Errorf("profile %s: %w", route.Name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.own.Env.Set)) {
		if _, set := user.Env.Set[name]; !set && !slices.Contains(user.Env.Pass, name) {
			g.added.Variables = append(g.added.Variables, name)
		}
	}
	g.added.Secrets, g.added.Rules = slices.Sorted(maps.Keys(g.own.Secrets)), len(g.own.Network)
	return g.own.Merge(user), g.added, g.notes, nil
}

func (g *grants) add(route Route) error {
	var allowed, placeholders, parts, notes []string
	for _, e := range route.endpoints {
		if g.allow(e, route.user.Home != "") {
			allowed = append(allowed, e.String())
		}
		if e.isModel && !slices.Contains(g.added.ModelHosts, e.host) {
			g.added.ModelHosts = append(g.added.ModelHosts, e.host)
		}
	}
	for name, value := range route.env {
		if other, set := g.own.Env.Set[name]; set && other != value && route.Name != "" {
			return fmt.Errorf("it needs another value of %s than an earlier profile; give each a sandbox of its own",
				name)
		} else if !set {
			g.own.Env.Set[name] = value
		}
	}
	for _, k := range route.keys {
		if other, set := g.given[k.variable]; set && other.isReal() && k.isReal() && other.setting != k.setting &&
			(other.value != k.value || k.source != nil) && route.Name != "" {
			return fmt.Errorf("its %s is another than an earlier profile's %s; give each a sandbox of its own", k,
				other)
		}
		if note := g.addSecret(k); note != "" {
			notes = append(notes, note)
		}
		if shown := k.shownAs(); k.isReal() && !slices.Contains(placeholders, shown) {
			placeholders = append(placeholders, shown)
		}
	}
	for _, name := range route.hide {
		g.own.Files.Hide = append(g.own.Files.Hide, policy.Glob("/"+globEscaper.Replace(name)))
	}
	if allowed != nil {
		parts = append(parts, "allows "+strings.Join(allowed, ", "))
	}
	if placeholders != nil {
		parts = append(parts, "the agent gets a placeholder for "+strings.Join(placeholders, ", "))
	}
	if route.SignedIn {
		notes = append(notes,
			route.Command+"'s sign-in is kept for this project; unlike a key, the agent can read its tokens")
	}
	if route.Name != "" {
		summary := strings.TrimSuffix("profile "+route.Name+": "+strings.Join(parts, "; "), ": ")
		g.notes = slices.Concat(g.notes, []string{summary}, route.notes, notes, route.Advice)
	}
	return nil
}

var globEscaper = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", `\`, "?")

func (k key) shownAs() string {
	if k.source == nil && k.file == "" && k.header == "" {
		return string(k.variable)
	}
	return k.String()
}

func (k key) patterns() []string {
	patterns := slices.Clone(k.hosts)
	for _, e := range k.to {
		patterns = append(patterns, e.String())
	}
	return patterns
}

// goesBy reports whether a secret may go to all of the key's hosts.
func (k key) goesBy(secret policy.Secret) bool {
	return !slices.ContainsFunc(k.to, func(e endpoint) bool { return !secret.GoesTo(e.host, e.port) })
}

func (g *grants) addSecret(k key) (note string) {
	if declared, ok := g.user.Secrets[k.variable]; ok {
		if !k.goesBy(declared) && !k.to[0].isRehearsed(g.user) {
			return fmt.Sprintf("the policy's secret %s may not go to %s; add that to its hosts", k.variable, k.to[0])
		}
		return ""
	}
	if !g.given[k.variable].isReal() {
		g.given[k.variable] = k
	}
	secret := g.own.Secrets[k.variable]
	for _, pattern := range k.patterns() {
		if !slices.Contains(secret.Hosts, pattern) {
			secret.Hosts = append(secret.Hosts, pattern)
		}
	}
	if secret.Optional = true; len(k.to) > 0 && k.header+k.to[0].keyHeader != "" {
		secret.Headers = []string{cmp.Or(k.header, k.to[0].keyHeader)}
	}
	g.own.Secrets[k.variable] = secret
	return ""
}

// allow adds a host, unless the user's policy has its own word on it. A rule for every host has
// none, unless it sends them all elsewhere.
func (g *grants) allow(e endpoint, mayBePrivate bool) (added bool) {
	route := g.user.Network.Route(e.host, e.port)
	pattern, _, _ := strings.Cut(route.Rule.Host, ":")
	if !route.Unlisted &&
		(route.Refusal != "" || pattern != "*" || route.Rule.Backend() != "" || route.Rule.Upstream != "") {
		return false
	}
	// A company's own gateway, or a cloud's private endpoint, has a private address.
	rule := policy.Rule{Host: e.String(), Methods: e.methods, Paths: e.paths, Private: mayBePrivate && e.why.name != ""}
	if !e.anyAccount {
		// Without this, an agent could upload the project to someone else's account at the same host.
		rule.Credentials = policy.IssuedOnly
	}
	at := slices.IndexFunc(g.own.Network, func(other policy.Rule) bool { return other.Host == rule.Host })
	if at < 0 {
		g.own.Network = append(g.own.Network, rule)
	} else if e.anyAccount {
		g.own.Network[at] = rule
	}
	return at < 0
}
