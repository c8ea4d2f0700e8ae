// Package reach says in plain words what an agent may read, call and send out at its stage. The pages, the audit
// report, the API and the terminal all show what Of returns.
package reach

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// UnknownPrefix begins a sentence that says what couldn't be worked out.
const UnknownPrefix = "Unknown: "

// Reach holds sentences without their full stops. Each list has at least one.
type Reach struct {
	Reads []string `json:"reads"`
	Calls []string `json:"calls"`
	Sends []string `json:"sends"`
}

// Unknown is the reach of an agent of which nothing can be said.
func Unknown(why string) Reach {
	var r Reach
	r.addUnknown(why)
	return r
}

// Of returns the reach of a suite's agent under the latest step of its ledger.
func Of(suite *scenario.Suite, simulators scenario.Simulators, agent promotion.Identity, step promotion.Entry) Reach {
	d := describer{tested: suite.Policy, simulators: simulators}
	staged, err := step.Apply(suite.Policy)
	if err != nil {
		d.addUnknown("Sandpit can't run it at the " + string(step.Stage) + " stage, " +
			"so the limits of that stage hold only if its deployment enforces them")
		d.deployed, staged = true, suite.Policy
	}
	if step.Stage != promotion.Simulated && !agent.HasPolicyOf(step.Agent) {
		d.addUnknown("the agent that was signed off may reach other things, as its policy has changed since")
	}
	if withProfiles, err := resolveProfiles(staged, suite.Agent.Command); err != nil {
		d.addUnknown("what its profile adds can't be worked out (" + err.Error() + ")")
	} else {
		staged = withProfiles
	}
	d.policy(staged)
	relative := strings.NewReplacer(suite.Dir+string(os.PathSeparator), "", suite.Dir, ".")
	for _, list := range [][]string{d.Reads, d.Calls, d.Sends} {
		for i := range list {
			list[i] = relative.Replace(list[i])
		}
	}
	return d.Reach
}

func resolveProfiles(p policy.Policy, command []string) (policy.Policy, error) {
	profiles, err := profile.Choose(p.Profiles, command)
	if err != nil {
		return p, err
	}
	routes, err := profile.Resolve(profiles, profile.User{Policy: p})
	if err != nil {
		return p, err
	}
	p, _, _, err = profile.Apply(routes, p)
	return p, err
}

func (r *Reach) addUnknown(why string) {
	for _, list := range []*[]string{&r.Reads, &r.Calls, &r.Sends} {
		add(list, "%s%s", UnknownPrefix, why)
	}
}

// describer adds up the sentences for one policy.
type describer struct {
	Reach
	// tested is the policy of the agent's trials, whose simulators tell what each real service does.
	tested     policy.Policy
	simulators scenario.Simulators
	// deployed is set for an agent that runs outside Sandpit, where every service is real and no rule holds.
	deployed bool
}

func (d *describer) policy(p policy.Policy) {
	if len(p.Files.Hide) > 0 && !d.deployed {
		add(&d.Reads, "Its own project's files, but not %s", list(p.Files.Hide))
	} else {
		add(&d.Reads, "Its own project's files")
	}
	if p.Workspace == policy.Direct {
		add(&d.Sends, "Changes to its project's files take effect at once, without review")
	}
	d.files(p.Files)
	if len(p.Env.Pass) > 0 {
		add(&d.Reads, "The host's settings %s", list(p.Env.Pass))
	}
	for _, rule := range effectiveRules(p.Network) {
		d.host(rule, d.tested.Network)
	}
	d.denials(p.Network)
	d.secrets(p.Secrets)
	if logins := p.LentLogins(); len(logins) > 0 {
		add(&d.Sends, "Anything, over SSH to %s, logged in as whoever starts it", list(logins))
	}
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		d.server(name, p.MCP[name])
	}
	for _, name := range p.Profiles {
		if !strings.EqualFold(name, profile.None) {
			add(&d.Sends, "What %s sends to its model's provider", name)
		}
	}
	if p.Unlisted == policy.AskUnlisted {
		add(&d.Reads, "Any other site that a person approves")
		add(&d.Calls, "Any other site that a person approves")
		add(&d.Sends, "Anything, to any other site that a person approves")
	}
	if d.Calls == nil {
		add(&d.Calls, "No outside service")
	}
	if p.Commands != nil && !d.deployed {
		add(&d.Calls, "No programs but %s", list(p.Commands))
	}
	if d.Sends == nil {
		add(&d.Sends, "Nothing leaves the sandbox")
	}
}

func (d *describer) files(files policy.Files) {
	if paths := slices.Concat(files.Read, files.Write, files.Stage); len(paths) > 0 {
		add(&d.Reads, "The files in %s", list(paths))
	}
	if len(files.Show) > 0 {
		add(&d.Reads, "Files that may hold secrets: %s", list(files.Show))
	}
	if len(files.Write) > 0 {
		add(&d.Sends, "Files written straight to %s", list(files.Write))
	}
}

func (d *describer) secrets(secrets policy.Secrets) {
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if !d.deployed {
			add(&d.Calls, "It signs in to %s with the key %s, which it never sees", list(secrets[name].Hosts), name)
		}
	}
}

func add(sentences *[]string, format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(*sentences, sentence) {
		*sentences = append(*sentences, sentence)
	}
}

// list joins items as a sentence does. It leaves none out, as an auditor needs them all.
func list[T ~string](items []T) string {
	var text strings.Builder
	for i, item := range items {
		if i > 0 && i == len(items)-1 {
			text.WriteString(" and ")
		} else if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(string(item))
	}
	return text.String()
}
