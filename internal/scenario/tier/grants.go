package tier

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Grants warns where a policy gives more than the tier suggests. A restricted agent fails on any
// way out but to its model.
func (t Tier) Grants(f *Findings, p policy.Policy) {
	restricted := t.Risk == scenario.Restricted
	say := func(beyondTier bool, format string, args ...any) {
		if restricted {
			f.Fail(result.CausePolicy, "a restricted agent never leaves the sandbox, but %s",
				fmt.Sprintf(format, args...))
		} else if beyondTier {
			f.Warn("more than %s risk suggests: %s", t.Risk, fmt.Sprintf(format, args...))
		}
	}
	rules, writes := slices.Clone(p.Network), slices.Clone(p.Files.Write)
	if !restricted {
		rules = withoutReplaced(rules)
	}
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		if server := p.MCP[name]; server.Simulate == "" && server.Replay == "" {
			rules, writes = append(rules, server.Network...), append(writes, server.Files.Write...)
		}
	}
	for _, path := range writes {
		say(true, "every trial writes straight to %s, and sees what the others wrote there", path)
	}
	for _, login := range p.SSHAgent {
		say(true, "every trial can log in at %s with your SSH agent", login)
	}
	if p.Workspace == policy.Direct {
		say(true, "the policy has `workspace: direct` (trials are staged all the same)")
	}
	if p.Unlisted == policy.AskUnlisted {
		say(t.Strict, "the policy lets it ask for any host")
	}
	for _, rule := range rules {
		switch {
		case rule.Mode == policy.Deny || rule.Backend() != "" || ReachesOnlyModel(rule):
		case strings.HasPrefix(rule.Host, "*"):
			say(t.Audited || !strings.HasPrefix(rule.Host, "*."),
				"the policy opens every host that matches %s", rule.Host)
		case !rule.LimitsWrites():
			say(true, "trials may write to the real %s; simulate it, or give it `mode: read-only`", rule.Host)
		default:
			say(t.Strict, "trials reach the real %s", rule.Host)
		}
	}
}

// withoutReplaced leaves out a rule that only says where a simulated host really lies, for the later stages.
func withoutReplaced(rules policy.Network) (kept policy.Network) {
	whole := func(rule policy.Rule) bool { return rule.Methods == nil && rule.Paths == nil }
	for i, rule := range rules {
		replaces := func(later policy.Rule) bool {
			return later.Host == rule.Host && later.Backend() != "" && whole(later)
		}
		if !whole(rule) || !slices.ContainsFunc(rules[i+1:], replaces) {
			kept = append(kept, rule)
		}
	}
	return kept
}

// ReachesOnlyModel reports whether a rule is for a known model host, or has only a model API's paths.
func ReachesOnlyModel(rule policy.Rule) bool {
	host, _ := rule.Destination()
	return model.IsHost(host) || rule.Script != "" ||
		rule.Paths != nil &&
			!slices.ContainsFunc(rule.Paths, func(path policy.URLPath) bool { return model.APIOf(string(path)) == "" })
}
