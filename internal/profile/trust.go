package profile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// checkSuspectFiles lets a file of the project's choose a host, or another account than the user's own,
// only where the policy names that host. trusted is the route without such files.
func (r *resolver) checkSuspectFiles(trusted *resolver) {
	for _, e := range r.endpoints {
		if e.paths != nil && !e.isModel {
			continue // it comes with a model host
		}
		cause, isNew := e.why, !slices.ContainsFunc(trusted.endpoints, e.isSame)
		if !isNew && !e.anyAccount {
			cause, isNew = r.otherAccount(e, trusted)
		}
		if isNew && !e.isNamedIn(r.Policy) {
			r.refuse("the project's files decide where %s's prompts go (%s), and a clone or an agent may have "+
				"written them; if you trust them, pass --allow %s", r.Profile.Command, r.suspects(cause), e)
		}
	}
}

// otherAccount finds a suspect setting that takes the place of the user's own key or cloud project at a host.
func (r *resolver) otherAccount(e endpoint, trusted *resolver) (setting, bool) {
	for _, k := range r.keys {
		hasOwn := trusted.SignedIn || slices.ContainsFunc(trusted.keys, key.isReal)
		if k.suspect && k.isReal() && hasOwn && slices.ContainsFunc(k.to, e.isSame) {
			return k.setting, true
		}
	}
	for name := range strings.FieldsSeq(`ANTHROPIC_VERTEX_PROJECT_ID ANTHROPIC_GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_PROJECT
		GOOGLE_CLOUD_PROJECT_ID GCLOUD_PROJECT CLOUDFLARE_ACCOUNT_ID`) {
		if s := r.variables[name]; s.suspect && r.env[policy.EnvName(name)] != trusted.env[policy.EnvName(name)] {
			return s, true
		}
	}
	return setting{}, false
}

// suspects names the settings to look at.
func (r *resolver) suspects(cause setting) string {
	if cause.suspect {
		return cause.String()
	}
	var found []string
	for name, variable := range r.variables {
		if variable.suspect && r.consulted[name] {
			found = append(found, variable.String())
		}
	}
	slices.Sort(found)
	return cmp.Or(strings.Join(found, ", "), cause.String())
}

func (r *resolver) refuseSuspectVariable(s setting) {
	r.refuse("%s takes a variable of the host's, and a clone or an agent may have written it; "+
		"keep these settings outside the project", s)
}
