package policytool

import (
	"cmp"
	"iter"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// maxSuggestions is more than a person would read.
const maxSuggestions = 200

// Suggest returns what to add to a run's policy so that what it denied would pass. Traced events of the
// kind unseen become grants. The agent chose every name in the result.
func Suggest(ran policy.Policy, place Place, events iter.Seq2[journal.Event, error],
	unseen journal.Kind) (Draft, error) {
	d := Draft{Omitted: []Omission{}}
	for event, err := range events {
		switch {
		case err != nil:
			return Draft{}, err
		case len(d.Policy.Network)+len(d.Policy.Files.Read)+len(d.Omitted) >= maxSuggestions:
			d.omit("the rest of the journal", "the list is at its limit")
			return d, nil
		case event.Kind == unseen:
			d.suggestPath(place, event.Summary)
		case event.Decision == journal.Deny:
			d.suggestRule(ran.Network, event)
		}
	}
	return d, nil
}

func (d *Draft) suggestRule(network policy.Network, event journal.Event) {
	port := uint16(event.Port)
	what := cmp.Or(policy.JoinHostPort(event.Host, port), event.Summary)
	rule, route := policy.Rule{Host: what}, network.Route(event.Host, port)
	if port == 0 {
		route = network.RouteName(event.Host)
	}
	address, _ := netip.ParseAddr(event.Host)
	_, badHost := policy.ParseHost(event.Host)
	switch {
	case badHost != nil || rule.Validate() != nil:
		d.omit(what, event.Reason)
	case address.IsLinkLocalUnicast() || event.Host == "metadata.google.internal":
		d.omit(what, "a cloud's metadata service hands out the machine's credentials")
	case route.Unlisted:
		d.addRule(rule)
	case event.Kind == journal.KindRequest:
		d.suggestRequest(route, rule, event)
	default:
		d.omit(what, event.Reason)
	}
}

// suggestRequest lets one kind of request pass at a listed host. If it writes, it asks first.
func (d *Draft) suggestRequest(route policy.Route, rule policy.Rule, event journal.Event) {
	detail, _ := journal.DetailOf[gateway.RequestDetail](event)
	what, _, _ := strings.Cut(detail.Method+" "+detail.URL, "?")
	var method policy.Method
	address, err := url.Parse(detail.URL)
	if err != nil || method.UnmarshalText([]byte(detail.Method)) != nil {
		d.omit(what, event.Reason)
		return
	}
	path, err := policy.ParsePath(address.EscapedPath())
	if err != nil || !path.Plain() || strings.ContainsAny(path.String(), `*?[]{}\%#`) {
		d.omit(what, "its path can't be written as a plain pattern")
		return
	}
	// A rule that named the host more closely would put its present rules out of force.
	rule.Host, rule.Credentials = route.Rule.Host, route.Rule.Credentials
	rule.Methods, rule.Paths = []policy.Method{method}, []policy.URLPath{policy.URLPath(path.String())}
	write := !policy.IsReadMethod(string(method))
	if write {
		rule.Mode = policy.Ask
	}
	governing, refusal := route.Match(string(method), path)
	if governing.Mode != policy.Deny && (refusal != "" || write && governing.Mode == policy.ReadsOnly) {
		d.addRule(rule)
	} else {
		d.omit(what, event.Reason)
	}
}

func (d *Draft) suggestPath(place Place, path string) {
	short := policy.Path(place.short(path))
	switch {
	case within(path, place.Project):
		d.omit(path, "it is in the project; if it is hidden, list it under files.show")
	case within(place.Home, path) || within(place.Project, path) || slices.ContainsFunc([]string{
		"/proc", "/sys", "/dev", "/run",
	}, func(dir string) bool { return within(path, dir) }):
	case place.overlapping(path, credentialPlaces) != "":
		d.omit(string(short), "it may hold credentials")
	case within(path, "/etc"):
		d.omit("files in /etc", "programs look for many and need few; `sandpit log --kind unseen` lists them")
	case short.Validate() == nil:
		d.Policy.Files.Read = appendNew(d.Policy.Files.Read, short)
	}
}
