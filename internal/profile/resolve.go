package profile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// Route is where one agent's keys and prompts go, by the user's set-up.
type Route struct {
	Profile
	// SignedIn is set if it uses a subscription that it signs in to inside.
	SignedIn bool
	// Advice is set if it has neither that nor a key, and says what to do.
	Advice []string
	// Subscriber is set if that is because the user's set-up chooses a subscription.
	Subscriber bool
	// System are files outside the home, by absolute path.
	System map[string]string

	user      User
	env       map[policy.EnvName]string
	endpoints []endpoint
	keys      []key
	// hide are the project's files that hold one of the keys, and files what the home needs beside the settings.
	hide    []string
	files   map[string][]byte
	notes   []string
	leftOut []string
	// dir is the user's own folder of settings.
	dir       string
	configure func(*home)
}

// resolver is a route in the making. It keeps the first refusal and goes on,
// so that a profile reads from top to bottom.
type resolver struct {
	User
	Route
	// variables are those that the agent's files lay over the shell's.
	variables map[string]setting
	// Of those, the ones that are neither consulted nor seenInside are left out.
	consulted, seenInside map[string]bool
	// wary skips the files that a clone or an agent may have written. readSuspect is set if one was read.
	wary, readSuspect bool
	broken            []string
	err               error
}

func (r *resolver) refuse(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// unsupported refuses the variables, if they are set, that choose a way to a model which can't be kept outside.
func (r *resolver) unsupported(instead string, names ...string) {
	for _, name := range names {
		if s := r.get(name); s.isSet() && !s.inPolicy {
			r.refuse("%s can't be honoured in a sandbox; %s", s, instead)
		}
	}
}

func (r *resolver) unreadable(f source, why error) {
	r.broken = append(r.broken, fmt.Sprintf("%s can't be read (%v)", f.shown, why))
}

// Resolve reads the user's set-up for each profile. It runs and reaches nothing.
func Resolve(profiles []Profile, user User) (routes []Route, _ error) {
	user.Dir = cmp.Or(user.Dir, user.Project)
	for _, p := range profiles {
		route, err := p.route(user)
		if err != nil {
			return nil, fmt.Errorf("profile %s: %w", p.Name, err)
		}
		routes = append(routes, route)
	}
	if _, declared := user.Policy.Secrets[awsSecret]; declared && user.Home != "" {
		r := Profile{resolve: resolveAWSSecret}.run(user, false)
		if r.err != nil {
			return nil, fmt.Errorf("secret %s: %w", awsSecret, r.err)
		}
		routes = append(routes, r.Route)
	}
	return routes, nil
}

// OfAgents leaves out the route that is only for a policy's own AWS secret.
func OfAgents(routes []Route) []Route {
	return slices.DeleteFunc(slices.Clone(routes), func(route Route) bool { return route.Name == "" })
}

func (p Profile) run(user User, wary bool) *resolver {
	r := &resolver{User: user, wary: wary, variables: map[string]setting{}}
	r.consulted, r.seenInside = map[string]bool{}, map[string]bool{}
	r.Route = Route{Profile: p, user: user, env: map[policy.EnvName]string{}, files: map[string][]byte{}}
	r.configure = p.resolve(r)
	return r
}

func (p Profile) route(user User) (Route, error) {
	r := p.run(user, false)
	blank := p.run(User{Policy: user.Policy, Project: user.Project, Dir: user.Dir}, false)
	if rehearsed, elsewhere := blank.rehearsedHost(), r.unlistedHost(); rehearsed != nil && r.rehearsedHost() == nil {
		switch {
		case !user.Personal && (r.err != nil || elsewhere != nil):
			return blank.Route, blank.err // a suite must run alike on every machine
		case r.err == nil && elsewhere != nil:
			r.refuse("the policy rehearses %s, but %s sends %s to the real %s; give that host a rule, or pass --fresh",
				rehearsed, elsewhere.why, p.Command, elsewhere)
		}
	}
	if r.broken != nil && slices.ContainsFunc(r.keys, key.isReal) && r.rehearsedHost() == nil {
		r.refuse("%s, and it may say where %s's key goes; mend it", r.broken[0], p.Command)
	}
	r.notes = append(r.notes, r.broken...)
	if r.readSuspect && r.err == nil {
		r.checkSuspectFiles(p.run(user, true))
	}
	for name, variable := range r.variables {
		if !r.consulted[name] && !r.seenInside[name] {
			r.leftOut = append(r.leftOut, variable.String())
		}
	}
	return r.Route, r.err
}

func (r *resolver) rehearsedHost() *endpoint {
	return r.findModelHost(func(e endpoint) bool { return e.isRehearsed(r.Policy) })
}

func (r *resolver) unlistedHost() *endpoint {
	return r.findModelHost(func(e endpoint) bool { return e.why.name != "" && !e.isNamedIn(r.Policy) })
}

func (r *resolver) findModelHost(wanted func(endpoint) bool) *endpoint {
	if at := slices.IndexFunc(r.endpoints, func(e endpoint) bool { return e.isModel && wanted(e) }); at >= 0 {
		return &r.endpoints[at]
	}
	return nil
}

// set gives the agent a variable.
func (r *resolver) set(name, value string) { r.env[policy.EnvName(name)] = value }

// carry gives the agent those of the user's variables that are set. They must hold no secret.
func (r *resolver) carry(names ...string) {
	for _, name := range names {
		if s := r.get(name); s.isSet() && !s.inPolicy {
			r.set(name, s.value)
		}
	}
}

// signsIn decides between a key and a subscription, and reports whether the caller must add no key. chosen is the
// setting by which the user prefers a subscription, if any. A rehearsed host needs neither.
func (r *resolver) signsIn(usual string, hasKey bool, chosen setting, to endpoint, hosts ...string) bool {
	if !r.SignIn && (hasKey && !chosen.isSet() || to.isArranged || to.isRehearsed(r.Policy)) {
		return false
	}
	r.SignedIn = r.SignIn || r.Personal && r.HasSignIn != nil && r.HasSignIn(r.Profile)
	switch {
	case r.SignedIn:
		for _, host := range hosts {
			e := r.site(host)
			e.anyAccount = true
			r.reach(e)
		}
		return true
	case chosen.isSet():
		r.Subscriber = true
		r.Advice = []string{
			fmt.Sprintf("%s uses a subscription (%s), and your sign-in stays outside the sandbox", r.Profile.Command,
				chosen),
			r.signInAdvice,
		}
		return true
	}
	r.Advice = []string{
		fmt.Sprintf("%s has no key: set %s, which stays outside the sandbox", r.Profile.Command, usual),
		"with a subscription: " + r.signInAdvice,
	}
	return false
}
