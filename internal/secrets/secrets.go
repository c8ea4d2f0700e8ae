// Package secrets reads the real values of a policy's secrets, and keeps them out of all that enters a sandbox.
package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// A value shorter than this may be an ordinary word, so only its own variable is replaced.
const minDisguised = 8

// Set is real values, by name. They exist only in the supervisor's memory.
type Set struct {
	// Own are those that the sandbox's gateway may send.
	Own      map[string]string
	ofServer map[policy.ServerName]map[string]string
	// all has the values of the agent and of every server.
	all []string
	// disguiser puts placeholders in the place of real values. It is nil if there are none.
	disguiser *strings.Replacer
}

// Lookup finds a variable of the host's.
type Lookup func(name string) (string, bool)

// Read reads those of the MCP servers too, so that a missing one stops the start. ofAgent also has its profiles' keys.
func Read(p *plan.Plan, ofAgent, ofServers Lookup) (_ *Set, err error) {
	s := &Set{ofServer: map[policy.ServerName]map[string]string{}}
	if s.Own, err = readAll(p, p.Policy.Secrets, ofAgent); err != nil {
		return nil, err
	}
	for _, declared := range plan.DeclaredSecrets(p.Policy) {
		for name, secret := range declared {
			if err := p.CheckLinks(secret.File); err != nil {
				return nil, fmt.Errorf("secret %s: %w", name, err)
			}
		}
	}
	s.all = slices.Collect(maps.Values(s.Own))
	for name, server := range p.Policy.MCP {
		if s.ofServer[name], err = readAll(p, server.Secrets, ofServers); err != nil {
			return nil, fmt.Errorf("MCP server %s: %w", name, err)
		}
		s.all = slices.AppendSeq(s.all, maps.Values(s.ofServer[name]))
	}
	return s, nil
}

// For returns the set of a sandbox that serves the agent's. It has those of the MCP server of that name, if any.
func (s *Set) For(name policy.ServerName) *Set { return &Set{Own: s.ofServer[name], all: s.all} }

// Values are those of the agent and of every server.
func (s *Set) Values() []string { return s.all }

func readAll(p *plan.Plan, declared policy.Secrets, lookup Lookup) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if path := agentWritablePart(p, declared[name].Command); path != "" {
			return nil,
				fmt.Errorf(
					"secret %s: its command runs on the host and names %s, which an agent can change; move that out of the project and of `files.write`", name, path)
		}
		value, err := read(string(name), declared[name], lookup)
		if err == nil {
			values[string(name)] = value
		} else if !declared[name].Optional {
			return nil, fmt.Errorf("secret %s: %w, or mark the secret `optional: true`", name, err)
		}
	}
	return values, nil
}

func read(name string, secret policy.Secret, lookup Lookup) (value string, err error) {
	var text []byte
	advice := "the variable isn't set; export " + name + ", or give `file:` or `command:`"
	switch {
	case secret.File != "":
		advice = string(secret.File) + " is empty; put the value there"
		if text, err = textfile.Read(string(secret.File), keys.MaxSize); err != nil {
			return "", fmt.Errorf("%w; put the value there", err)
		}
	case len(secret.Command) > 0:
		advice = "its command printed nothing; mend that"
		if text, err = keys.Output(context.Background(), secret.Command); err != nil {
			return "", fmt.Errorf("its command failed (%w); mend that", err)
		}
	default:
		value, _ = lookup(name)
		text = []byte(value)
	}
	if value = string(bytes.TrimSpace(text)); value == "" {
		return "", errors.New(advice)
	}
	return value, nil
}

// agentWritablePart returns a file that a host command names and that an agent could have written, or "".
func agentWritablePart(p *plan.Plan, command policy.Command) string {
	writable := append([]string{p.Project}, p.WriteThrough...)
	for i, word := range command {
		if program, err := exec.LookPath(word); i == 0 && err == nil {
			word = program
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(p.Project, word)
		}
		if file, err := hostpath.Resolve(word); err == nil && !file.IsDir {
			if link := file.LinkIn(writable...); link != "" {
				return link
			} else if hostpath.WithinAny(file.Real, writable...) {
				return file.Real
			}
		}
	}
	return ""
}

// Withhold puts placeholders in the plan's environment. It also catches a real value on its way in by `env.pass`,
// under any name, or by a shell that expanded it.
func (s *Set) Withhold(p *plan.Plan, placeholders map[string]string) {
	replacements := map[string]string{}
	for _, value := range s.all {
		replacements[value] = "sandpit-withheld"
	}
	for name, value := range s.Own {
		replacements[value] = placeholders[name]
	}
	var pairs []string
	// Where one secret holds another, the longer must be found first.
	for _, value := range slices.SortedFunc(maps.Keys(replacements), func(a, b string) int { return len(b) - len(a) }) {
		if len(value) >= minDisguised {
			pairs = append(pairs, value, replacements[value])
		}
	}
	if pairs != nil {
		s.disguiser = strings.NewReplacer(pairs...)
		for name, value := range p.Env {
			p.Env[name] = s.disguiser.Replace(value)
		}
	}
	for _, declared := range plan.DeclaredSecrets(p.AgentPolicy) {
		for name := range declared {
			if _, set := p.Policy.Env.Set[name]; !set {
				delete(p.Env, string(name))
			}
		}
	}
	maps.Copy(p.Env, placeholders)
}

// Disguise returns the words with placeholders for any real value. It is for after Withhold.
func (s *Set) Disguise(words []string) []string {
	if s.disguiser == nil {
		return words
	}
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = s.disguiser.Replace(word)
	}
	return words
}
