// Package adjust works out a new policy for a sandbox that exists, and says how it differs. It does no I/O.
package adjust

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
)

// Change is what a person asks for.
type Change struct {
	// Policy, if set, takes the place of the sandbox's own.
	Policy *policy.Policy
	// Allow adds to that.
	Allow []policy.Rule
	By    string
}

// IsEmpty reports whether nothing is asked for.
func (c Change) IsEmpty() bool { return c.Policy == nil && len(c.Allow) == 0 }

// Replace returns a policy to take the place of old, before the agents' profiles are laid under it.
// The workspace mode and the profiles stay, where it names none.
func Replace(old, now policy.Policy) (policy.Policy, error) {
	if mode := cmp.Or(old.Workspace, policy.Staged); now.Workspace != "" && now.Workspace != mode {
		return now, fmt.Errorf("it was made with `workspace: %s`, which can't change; "+
			"leave that key out, or make a new sandbox", mode)
	}
	if now.Workspace = old.Workspace; now.Profiles == nil {
		now.Profiles = old.Profiles
	}
	if now.Profiles == nil {
		now.Profiles = []string{profile.None}
	}
	return now, nil
}

// Allow adds rules to a network. It lifts no deny, and none of another rule's limits.
func Allow(network policy.Network, rules []policy.Rule) (policy.Network, error) {
	for _, rule := range rules {
		if err := network.CheckAdding(rule); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(network, func(other policy.Rule) bool { return encode(other) == encode(rule) }) {
			network = append(slices.Clone(network), rule)
		}
		host, ports := rule.Destination()
		if !slices.ContainsFunc(ports, func(port uint16) bool { return network.Route(host, port).Refusal == "" }) {
			return nil, fmt.Errorf("the rule %q denies %s, and a deny beats every other rule; change the policy",
				network.Route(host, ports[0]).Rule, rule.Host)
		}
	}
	return network, nil
}

// Differences has a line for each entry that only one of the policies has, such as `added files.read: "/data"`.
func Differences(old, now policy.Policy) (lines []string) {
	old.Version = now.Version
	before, after := entries("", encode(old.ForJournal())), entries("", encode(now.ForJournal()))
	only := func(verb string, these, others []string) {
		for _, entry := range these {
			if !slices.Contains(others, entry) {
				lines = append(lines, verb+" "+entry)
			}
		}
	}
	only("removed", before, after)
	only("added", after, before)
	if lines == nil && encode(old) != encode(now) {
		return []string{"changed the order of a list, or the path of approval.webhook"}
	}
	return lines
}

func encode[T any](value T) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a policy is stored as JSON
	return string(bytes.TrimSpace(text.Bytes()))
}

// entries flattens JSON to a line for each single value, and for each item of a list.
func entries(key, value string) (lines []string) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal([]byte(value), &object) == nil:
		if key != "" {
			key += "."
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			lines = append(lines, entries(key+name, string(object[name]))...)
		}
	case json.Unmarshal([]byte(value), &list) == nil && len(list) > 0:
		for _, item := range list {
			lines = append(lines, key+": "+string(item))
		}
	default:
		lines = []string{key + ": " + value}
	}
	return lines
}
