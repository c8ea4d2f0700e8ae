package profile

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/secret"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// endpoint is a host that an agent must reach. The zero value is none.
type endpoint struct {
	host string
	port uint16
	// why is the setting that leads there. It is empty for the agent's usual host.
	why       setting
	plainHTTP bool
	// isArranged marks none, as the user's policy has made its own arrangements.
	isArranged bool
	isModel    bool
	// anyAccount lets through credentials that Sandpit didn't issue.
	anyAccount bool
	// keyHeader carries a key there, if no usual header does.
	keyHeader string
	methods   []policy.Method
	paths     []policy.URLPath
}

func (e endpoint) String() string { return policy.JoinHostPort(e.host, e.port) }

func (e endpoint) isSame(other endpoint) bool { return e.host == other.host && e.port == other.port }

func (e endpoint) isRehearsed(p policy.Policy) bool {
	return e.host != "" && p.Network.Route(e.host, e.port).Rule.Backend() != ""
}

// isNamedIn reports whether a policy has a rule for this very host, or keeps it from being reached at all.
func (e endpoint) isNamedIn(p policy.Policy) bool {
	route := p.Network.Route(e.host, e.port)
	return !route.Unlisted &&
		(route.Refusal != "" || route.Rule.Backend() != "" || !strings.HasPrefix(route.Rule.Host, "*"))
}

// site is a host that the agent has built in.
func (r *resolver) site(host string) endpoint {
	return endpoint{host: host, port: 443, isModel: model.IsHost(host)}
}

// cloud is a model host whose name has a part from a setting, such as a region.
func (r *resolver) cloud(pattern string, part setting) endpoint {
	host, err := policy.ParseName(strings.Replace(pattern, "*", part.value, 1))
	if err != nil || strings.Contains(part.value, ".") {
		r.refuse("%s is %.80q, which can't be a part of a host name", part, part.value)
		return endpoint{}
	}
	return endpoint{host: host, port: 443, why: part, isModel: true}
}

// at returns the model host of a base URL, or usual if that isn't set.
func (r *resolver) at(base setting, usual func() endpoint) endpoint {
	if !base.isSet() {
		return usual()
	}
	address, err := url.Parse(base.value)
	if err == nil && address.Scheme != "https" && base.inPolicy {
		return endpoint{isArranged: true}
	}
	if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.User != nil ||
		slices.ContainsFunc(strings.Split(address.RawQuery, "&"), isCredentialParameter) {
		r.refuse(
			"%s must be an https:// URL with no password or key in it, as a key goes only over TLS and in a header",
			base)
		return endpoint{}
	}
	e := endpoint{why: base, isModel: true, plainHTTP: address.Scheme == "http"}
	if e.host, e.port, err = policy.ParseAuthority(address.Host); err != nil {
		r.refuse("%s: %w", base, err)
		return endpoint{}
	}
	if e.plainHTTP {
		e.port = cmp.Or(e.port, 80)
	}
	e.port = cmp.Or(e.port, 443)
	return e
}

func isCredentialParameter(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	return secret.IsCredentialName(name)
}

// baseURL is at for a variable, which the agent gets too.
func (r *resolver) baseURL(name string, usual func() endpoint) endpoint {
	r.carry(name)
	return r.at(r.get(name), usual)
}

func fixed(e endpoint) func() endpoint { return func() endpoint { return e } }

// reach lets the agent reach hosts.
func (r *resolver) reach(endpoints ...endpoint) {
	for _, e := range endpoints {
		if e.host != "" && !slices.ContainsFunc(r.endpoints, e.isSame) {
			r.endpoints = append(r.endpoints, e)
		}
	}
}

// checkProxy refuses a proxy that only the agent's own files name, as the gateway would go around it.
func (r *resolver) checkProxy(others ...setting) {
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"} {
		others = append(others, r.get(name))
	}
	for _, s := range others {
		if s.isSet() && s.file != "" &&
			s.value != cmp.Or(r.shell("HTTPS_PROXY"), r.shell("https_proxy"), r.shell("ALL_PROXY")) {
			r.refuse("%s names a proxy, and Sandpit follows only the shell's; export it as HTTPS_PROXY", s)
		}
	}
}
