package profile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/policy"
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
	Applied  bool     `json:"applied,omitempty"`
	Added    Added    `json:"added,omitzero"`
	SignedIn []string `json:"signed_in,omitempty"`

	// Notes are for the first start.
	Notes []string `json:"-"`
}

// Routes says where the agents of a sandbox that is yet to be made would send their keys.
func (a Agents) Routes(user User) ([]Route, error) {
	chosen, err := Choose(user.Policy.Profiles, user.Command)
	if err != nil {
		return nil, err
	}
	if chosen == nil && (a.SkipPrompts || a.SignIn) {
		return nil, errors.New("--skip-prompts and --sign-in need an agent's profile; name it with --profile")
	}
	return Resolve(chosen, a.asSetUp(user))
}

func (a Agents) asSetUp(user User) User {
	user.Dir, user.Personal, user.SignIn, user.Policy = a.Dir, a.Personal, a.SignIn, a.Added.Without(user.Policy)
	return user
}

// Apply lays the user's policy over the profiles that it names, or over the command's own, unless that has been done.
func (a *Agents) Apply(user User) (policy.Policy, error) {
	p := user.Policy
	if a.Applied {
		return p, nil
	}
	routes, err := a.Routes(user)
	if err == nil {
		p, a.Added, a.Notes, err = Apply(routes, p)
	}
	p.Profiles, a.Applied = nil, true
	for _, route := range OfAgents(routes) {
		if p.Profiles = append(p.Profiles, route.Name); route.SignedIn {
			a.SignedIn = append(a.SignedIn, route.Name)
		}
	}
	if own, ok := ForCommand(user.Command); ok && p.Profiles != nil && !slices.Contains(p.Profiles, own.Name) {
		a.Notes = append(a.Notes,
			fmt.Sprintf("%s runs without its profile, as others were named; add --profile %s", own.Command, own.Name))
	}
	return p, err
}

// Open reads the user's set-up at each start, since that is where keys are. Only a sandbox's first start fails
// for want of one: a resumed one may be for something else than the agent.
func (a Agents) Open(user User, resumed bool) ([]Route, Keys, error) {
	profiles, err := Choose(user.Policy.Profiles, nil)
	if err != nil {
		return nil, Keys{}, err
	}
	user.HasSignIn = func(p Profile) bool { return slices.Contains(a.SignedIn, p.Name) }
	routes, keys, err := Open(context.Background(), profiles, a.asSetUp(user), user.Policy, a.Added)
	if err != nil && !resumed {
		return nil, Keys{}, err
	} else if err != nil {
		keys.Notes = append(keys.Notes, "a key is withheld: "+err.Error())
	}
	keys.Notes = slices.Concat(a.Notes, keys.Notes)
	return routes, keys, nil
}

// Over returns a lookup that has these keys, and else what lookup has.
func (k Keys) Over(lookup func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		if value, supplied := k.Values[name]; supplied {
			return value, value != ""
		}
		return lookup(name)
	}
}
