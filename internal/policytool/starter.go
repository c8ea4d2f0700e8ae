package policytool

import (
	"fmt"
	"slices"
	"strings"
)

// Starter returns a short, commented policy that lets a project download its packages.
func Starter(registries []Registries) string {
	var rules, variables, hosts, set []string
	for _, r := range registries {
		if len(r.Hosts) == 0 {
			rules = append(rules,
				fmt.Sprintf("  # %s named no registry: run it once, then `sandpit policy suggest`", r.Manager))
		}
		for _, host := range r.Hosts {
			if !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
				rules = append(rules, fmt.Sprintf("  - {host: %q, mode: read-only}    # %s", host, r.Manager))
			}
		}
		if r.Variable != "" && !slices.Contains(set, string(r.Variable)) {
			set = append(set, string(r.Variable))
			variables = append(variables, fmt.Sprintf("    %s: %q", r.Variable, r.URL))
		}
	}
	lines := []string{
		"# What an agent may see and reach under `sandpit run`. Anything else is denied.",
		"# After a change: `sandpit policy check`, then `sandpit policy trust`.",
		"version: 1",
		"",
		"# claude, codex, gemini and pi get their model's host and key by themselves.",
		"network:",
	}
	lines = append(append(lines, rules...),
		"  # - docs.example.com",
		"  # - {host: api.example.com, mode: ask}    # reads pass, writes wait for you",
	)
	if variables != nil {
		lines = append(lines, "",
			"# Your own registries. One on a private address also needs `private: true` in its rule.", "env:", "  set:")
		lines = append(lines, variables...)
	}
	return strings.Join(append(lines,
		"",
		"# secrets:                                # the agent gets a placeholder",
		"#   API_TOKEN: {hosts: [api.example.com]}",
		"# files:",
		"#   read: [~/datasets]",
		`#   hide: ["secrets/**"]                  # .env files and keys are hidden already`,
		"# limits: {time: 1h, cost: 5.00}",
		""), "\n")
}
