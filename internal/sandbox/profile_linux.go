package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/profile"
)

// Agents says how the agents that have a profile are set up. The zero value shares nothing with other runs.
type Agents struct {
	// Personal brings in the user's settings, and the history and sign-in that the project keeps.
	Personal    bool `json:"personal,omitempty"`
	SkipPrompts bool `json:"skip_prompts,omitempty"`
	// SignIn uses a subscription even where there is a key.
	SignIn bool `json:"sign_in,omitempty"`
	// Dir is where in the project the first command starts, if not at its top.
	Dir string `json:"dir,omitempty"`

	// Applied is set once the profiles are part of the policy, and SignedIn names those that use a subscription.
	Applied  bool          `json:"applied,omitempty"`
	Added    profile.Added `json:"added,omitzero"`
	SignedIn []string      `json:"signed_in,omitempty"`

	notes []string
}

// Routes says where the agents of a record that has no sandbox yet would send their keys.
func (st Store) Routes(record Record, lookup func(string) (string, bool)) ([]profile.Route, error) {
	chosen, err := profile.Choose(record.Policy.Profiles, record.Command)
	if err != nil {
		return nil, err
	}
	if chosen == nil && (record.Agents.SkipPrompts || record.Agents.SignIn) {
		return nil, errors.New("--skip-prompts and --sign-in need an agent's profile; name it with --profile")
	}
	user := (&Sandbox{Record: record, store: st}).user(lookup)
	user.HasSignIn = func(p profile.Profile) bool {
		_, err := os.Stat(st.keptSignIn(record.Project, p))
		return err == nil
	}
	return profile.Resolve(chosen, user)
}

func (s *Sandbox) user(lookup func(string) (string, bool)) profile.User {
	user := profile.User{
		Project: s.Project, Dir: s.Agents.Dir, Lookup: lookup, Command: s.Command,
		Policy:   s.Agents.Added.Without(s.Policy),
		Personal: s.Agents.Personal, SignIn: s.Agents.SignIn, Writable: s.mayBeWritten,
	}
	if s.Host.State == "" && s.Host.Home != "" { // a server's user is made up
		user.Home = s.Host.Home
		for _, variable := range os.Environ() {
			name, _, _ := strings.Cut(variable, "=")
			user.Names = append(user.Names, name)
		}
	}
	return user
}

// mayBeWritten reports whether an agent could change what a path leads to.
func (s *Sandbox) mayBeWritten(path string) bool {
	paths := []string{path}
	if file, err := jail.Resolve(path); err == nil {
		paths = append(paths, file.Real)
		for _, link := range file.Links {
			paths = append(paths, link.Path)
		}
	}
	return slices.ContainsFunc(s.writtenByAny(), func(dir string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return jail.Within(path, dir) })
	})
}

// withProfiles lays a record's policy over the profiles that it names, or over its command's own.
func (st Store) withProfiles(record Record, lookup func(string) (string, bool)) (Record, error) {
	agents := &record.Agents
	if agents.Applied || st.parent != nil { // an MCP server gets only what its policy lists, whatever its name
		return record, nil
	}
	routes, err := st.Routes(record, lookup)
	if err == nil {
		record.Policy, agents.Added, agents.notes, err = profile.Apply(routes, record.Policy)
	}
	record.Policy.Profiles, agents.Applied = nil, true
	for _, route := range profile.OfAgents(routes) {
		if record.Policy.Profiles = append(record.Policy.Profiles, route.Name); route.SignedIn {
			agents.SignedIn = append(agents.SignedIn, route.Name)
		}
	}
	names := record.Policy.Profiles
	if own, ok := profile.ForCommand(record.Command); ok && names != nil && !slices.Contains(names, own.Name) {
		agents.notes = append(agents.notes,
			fmt.Sprintf("%s runs without its profile, as others were named; add --profile %s", own.Command, own.Name))
	}
	return record, err
}

// openRoutes reads the user's set-up at each start, since that is where keys are. It returns a lookup that has them.
// Only a sandbox's first start fails for want of one: a later one may be for something else than the agent.
func (l *Live) openRoutes(lookup func(string) (string, bool)) (func(string) (string, bool), error) {
	profiles, err := profile.Choose(l.Policy.Profiles, nil)
	if err != nil {
		return nil, err
	}
	user := l.user(lookup)
	user.HasSignIn = func(p profile.Profile) bool { return slices.Contains(l.Agents.SignedIn, p.Name) }
	var opened profile.Keys
	l.door.routes, opened, err = profile.Open(context.Background(), profiles, user, l.Policy, l.Agents.Added)
	if err != nil && !l.saved {
		return nil, err
	} else if err != nil {
		opened.Notes = append(opened.Notes, "a key is withheld: "+err.Error())
	}
	l.Notes, l.door.renewals = slices.Concat(l.Notes, l.Agents.notes, opened.Notes), map[string]gateway.Renew{}
	for name, source := range opened.Renewals {
		l.door.renewals[name] = gateway.Renew(source)
	}
	return func(name string) (string, bool) {
		if value, supplied := opened.Values[name]; supplied {
			return value, value != ""
		}
		return lookup(name)
	}, nil
}
