package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// defaultMemory is a sandbox's share of a memory quota, unless a policy names another.
const defaultMemory = 512 << 20

// Terms are what a team's sandboxes get, at one moment.
type Terms struct {
	team.Settings
	team    *Team
	secrets map[string]string
}

// Terms reads the team's present settings and secrets.
func (t *Team) Terms() (*Terms, error) {
	stored, err := t.fleet.DB.Team(t.Name)
	if err != nil {
		return nil, err
	}
	secrets, err := t.fleet.DB.SecretValues(t.Name)
	return &Terms{stored.Settings, t, secrets}, err
}

func (terms *Terms) ownSecret(name string) (string, bool) {
	value, set := terms.secrets[name]
	return value, set
}

// Lookup is for sandbox.Options. It has the team's secrets, and those of the server's variables that the
// operator's grants name.
func (terms *Terms) Lookup(name string) (string, bool) {
	if value, set := terms.ownSecret(name); set {
		return value, true
	}
	if !terms.team.IsLocal() && !terms.Grants.TakesFromHost(policy.EnvName(name)) {
		return "", false
	}
	return os.LookupEnv(name)
}

// checkSecrets gives a team its own next step for a value that is missing.
func (terms *Terms) checkSecrets(p policy.Policy) error {
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		secret := p.Secrets[name]
		if _, set := terms.Lookup(string(name)); !set && !secret.Optional && secret.File == "" &&
			len(secret.Command) == 0 {
			return refusal.Conflict.Errorf(
				"the secret %s has no value; an admin stores one with PUT /v1/team/secrets/%[1]s", name)
		}
	}
	return nil
}

// CheckSecret refuses a value under which none of the team's sandboxes could start.
func (terms *Terms) CheckSecret(name, value string) error {
	if _, err := terms.Ceiling(); err != nil {
		return nil //nolint:nilerr // it isn't this secret's doing
	}
	with := Terms{terms.Settings, terms.team, map[string]string{}}
	maps.Copy(with.secrets, terms.secrets)
	with.secrets[name] = strings.TrimSpace(value)
	_, err := with.Ceiling()
	return err
}

// withProfiles lets the team's secrets supply a profile's key, and not its address: under the
// operator's grants, that could be any port of the host.
func (terms *Terms) withProfiles(p policy.Policy) (policy.Policy, error) {
	resolved, err := terms.team.Store.ResolvePolicy(sandbox.Record{Policy: p}, sandbox.Options{Lookup: terms.ownSecret})
	for name, value := range resolved.Env.Set {
		if _, written := p.Env.Set[name]; !written && value != "" && terms.secrets[string(name)] == value {
			return policy.Policy{}, refusal.Forbidden.Errorf(
				"the secret %s would point a profile at another host; remove it, "+
					"and put the address under `env.set` beside that profile",
				name,
			)
		}
	}
	return resolved, err
}

// Ceiling is the most that a sandbox may have, with the hosts of its profiles spelled out.
func (terms *Terms) Ceiling() (policy.Policy, error) {
	// A variable can point a profile at any host, so the team's are checked after they have been applied.
	own, err := terms.withProfiles(terms.Policy)
	if err != nil {
		return own, refusal.Invalid.Wrap(err)
	}
	ceiling, err := policy.Ceiling(terms.Grants, own)
	if err != nil {
		return ceiling, refusal.Forbidden.Wrap(err)
	}
	if terms.Grants.Profiles == nil {
		return ceiling, nil
	}
	grants, err := terms.withProfiles(terms.Grants)
	if err == nil {
		ceiling, err = policy.Ceiling(grants, own)
	}
	return ceiling, refusal.Forbidden.Wrap(err)
}

// Confine returns the policy that a caller's request gets. Its paths must be anchored, and lie in
// the folder upload, which is "" if nothing came with it. The local team gets what it asks for.
func (terms *Terms) Confine(request policy.Policy, upload string) (policy.Policy, error) {
	if terms.team.IsLocal() {
		return request, nil
	}
	if err := request.CheckPortable(upload); err != nil {
		return policy.Policy{}, refusal.Forbidden.Wrap(err)
	}
	ceiling, err := terms.Ceiling()
	if err != nil {
		return policy.Policy{}, err
	}
	p, err := ceiling.Narrow(request)
	if err != nil {
		return p, refusal.Forbidden.Wrap(err)
	}
	// Whoever makes a sandbox of this may apply the profiles once more.
	ceiling.Env = p.Env
	if again, err := terms.withProfiles(ceiling); err != nil || len(again.Network) != len(ceiling.Network) ||
		!reflect.DeepEqual(again.Secrets, ceiling.Merge(policy.Policy{}).Secrets) {
		return p, refusal.Forbidden.Errorf(
			"a variable under `env.set` would point a profile at another host; " +
				"ask an admin to set it in the team's policy",
		)
	}
	return terms.WithQuotas(p), nil
}

// WithQuotas adds the limits that a sandbox needs to count towards the team's quotas.
func (terms *Terms) WithQuotas(p policy.Policy) policy.Policy {
	p.Limits.Memory = cmp.Or(p.Limits.Memory, min(terms.Quotas.Memory, defaultMemory))
	p.Limits.Processes = min(p.Limits.Processes, terms.MostProcesses())
	if quota := terms.Quotas.Disk; quota > 0 {
		p.Limits.Disk = min(cmp.Or(p.Limits.Disk, quota), quota)
	}
	return p
}

// walls identifies what a start with this policy would be given.
func (terms *Terms) walls(p policy.Policy) [sha256.Size]byte {
	given := struct {
		Policy  policy.Policy
		Metered bool
		Secrets map[policy.EnvName]string
	}{p, terms.Quotas.Spend > 0, map[policy.EnvName]string{}}
	for name := range p.Secrets {
		given.Secrets[name] = terms.secrets[string(name)]
	}
	text, _ := json.Marshal(given) // a policy was read from JSON
	return sha256.Sum256(text)
}

func (terms *Terms) same(other *Terms) bool {
	return other != nil && reflect.DeepEqual(terms.Settings, other.Settings) && maps.Equal(terms.secrets, other.secrets)
}
