package profile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
)

// Keys are the real values that routes supply for one start.
type Keys struct {
	// Values has an empty one for a key that must not be used.
	Values   map[string]string
	Renewals map[string]keys.Source
	Notes    []string
}

// Open is Resolve for a start of a sandbox, whose policy is p. After an error, the routes are those of a user with
// no set-up, or lack the key that couldn't be had.
func Open(ctx context.Context, profiles []Profile, user User, p policy.Policy, added Added) ([]Route, Keys, error) {
	routes, err := Resolve(profiles, user)
	if err != nil {
		routes, _ = Resolve(profiles, User{Project: user.Project}) // there is nothing to refuse
	}
	opened, failure := openKeys(ctx, routes, p, added)
	return routes, opened, cmp.Or(err, failure)
}

// openKeys gets the keys of a sandbox's policy. The set-up may have changed since that was made, so a key is withheld
// unless the policy lets it go to each host that it is now meant for. The error is for the first source that failed.
func openKeys(ctx context.Context, routes []Route, p policy.Policy, added Added) (opened Keys, failure error) {
	opened = Keys{Values: map[string]string{}, Renewals: map[string]keys.Source{}}
	for _, name := range added.Secrets {
		opened.Values[string(name)] = ""
	}
	var withheld []key
	for _, route := range routes {
		for _, k := range route.keys {
			secret, listed := p.Secrets[k.variable]
			switch {
			case secret.File != "" || secret.Command != nil || !k.isSet() && k.source == nil:
			case listed && k.goesBy(secret):
				failure = cmp.Or(failure, opened.add(ctx, k))
			case route.user.Home != "" && len(k.to) > 0 && (!listed || added.holds(k.variable, secret)):
				withheld = append(withheld, k)
			}
		}
	}
	for i, k := range withheld {
		if opened.Values[string(k.variable)] = ""; i == 0 {
			opened.Notes = append(opened.Notes, fmt.Sprintf("%s is withheld: it is now for %s, which this sandbox "+
				"wasn't made to send it to; make a new one with `sandpit run`", k.shownAs(), k.to[0]))
		}
	}
	return opened, failure
}

// holds reports whether a profile made a secret. The first release kept no list, and made them all optional.
func (a Added) holds(name policy.EnvName, secret policy.Secret) bool {
	return slices.Contains(a.Secrets, name) || a.ModelHosts == nil && secret.Optional
}

func (opened *Keys) add(ctx context.Context, k key) error {
	name := string(k.variable)
	if opened.Values[name] != "" {
		return nil
	} else if k.source == nil {
		opened.Values[name] = k.value
		return nil
	}
	values, err := k.source(ctx)
	switch {
	case err == nil:
		opened.Values[name], opened.Renewals[name] = values[name], k.source
	case k.spare:
		opened.Notes = slices.Compact(append(opened.Notes, fmt.Sprintf("left out %s: %v", k, err)))
	default:
		return fmt.Errorf("%s: %w", k, err)
	}
	return nil
}
