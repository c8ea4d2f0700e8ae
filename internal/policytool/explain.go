package policytool

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
)

// Explanation says what would become of a request or a path.
type Explanation struct {
	Target string `json:"target"`
	// Outcome of a URL is allow, deny or ask. Of a path it is staged, direct, read-only, replaced, hidden or unseen.
	Outcome string `json:"outcome"`
	Rule    string `json:"rule,omitempty"`
	Reason  string `json:"reason"`
	// Notes are what else applies, or how to change the outcome.
	Notes []string `json:"notes,omitempty"`
}

// ExplainURL explains a request to a URL, or to HOST[:PORT]. It looks up no name.
func ExplainURL(p policy.Policy, method, target string) (Explanation, error) {
	bare := !strings.Contains(target, "://")
	if bare {
		target = "https://" + target
	}
	address, err := url.Parse(target)
	if err != nil {
		return Explanation{}, fmt.Errorf("want a URL, a HOST[:PORT] or a path: %w", errors.Unwrap(err))
	}
	host, port, err := policy.ParseAuthority(address.Host)
	if err != nil {
		return Explanation{}, fmt.Errorf("host %q: %w", address.Host, err)
	}
	usual, web := map[string]uint16{"http": 80, "https": 443, "ws": 80, "wss": 443}[address.Scheme]
	if port = cmp.Or(port, usual); port == 0 {
		return Explanation{}, fmt.Errorf("give the port too, as in %s:PORT", host)
	}
	path, err := policy.ParsePath(cmp.Or(address.EscapedPath(), "/"))
	if err != nil {
		return Explanation{}, err
	}
	address.User = nil
	e := Explanation{Target: method + " " + address.String(), Outcome: "deny"}
	route := p.Network.Route(host, port)
	if !web || bare && port != 443 && address.Path == "" && !route.Inspected() {
		e.Target = fmt.Sprintf("%s:%d", host, port)
	}
	rule, refusal := route.Match(method, path)
	e.Rule, e.Reason = rule.String(), refusal
	switch {
	case route.Unlisted && p.Unlisted == policy.AskUnlisted:
		e.Outcome, e.Rule = "ask", "unlisted: ask"
	case route.Unlisted:
		if flag := policy.AllowFlag(host, port); flag != "" {
			e.Notes = []string{"to allow it: " + flag}
		}
	case refusal != "":
	case !web && route.Inspected():
		e.Reason = policy.NotHTTP
	case strings.HasPrefix(address.Scheme, "ws") && rule.LimitsWrites():
		e.Reason = "the rule limits writes, which can't be told from reads on a WebSocket"
	default:
		e.granted(rule, method)
		e.secrets(p.Secrets, rule, host, port, usual == 443)
		if e.Outcome != "deny" && !rule.MeansPrivate(host) && rule.Backend() == "" {
			e.Notes = append(e.Notes, "the name must resolve to a public address, unless the rule has `private: true`")
		}
	}
	return e, nil
}

func (e *Explanation) granted(rule policy.Rule, method string) {
	write := !policy.IsReadMethod(method)
	switch {
	case write && rule.Mode == policy.ReadsOnly:
		e.Reason = "the host is read-only, and this is a write"
	case write && rule.Mode == policy.Ask:
		e.Outcome, e.Reason = "ask", "a write waits for `sandpit approve`"
	case rule.Mode == policy.ReadsOnly || rule.Mode == policy.Ask:
		e.Outcome, e.Reason = "allow", "the rule lets reads pass"
	default:
		e.Outcome, e.Reason = "allow", "the rule allows it"
	}
	note := func(applies bool, text string) {
		if applies {
			e.Notes = append(e.Notes, text)
		}
	}
	note(method == "POST" && rule.LimitsWrites(),
		"a git fetch, a GraphQL query, an npm audit or an MCP message that calls no tool counts as a read")
	if e.Outcome == "deny" {
		return
	}
	note(rule.Backend() != "", string(rule.Backend())+" answers in the host's place")
	note(rule.Upstream != "", "the connection goes to "+rule.Upstream)
	note(write && rule.MaxWrites != 0, fmt.Sprintf("a run may make %d such writes", rule.MaxWrites))
	note(rule.Tools != nil, "an MCP call is decided by the rule's `tools`")
	note(rule.Credentials == policy.IssuedOnly, "a credential other than Sandpit's placeholders is refused")
}

func (e *Explanation) secrets(secrets policy.Secrets, rule policy.Rule, host string, port uint16, secure bool) {
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		switch {
		case !secrets[name].GoesTo(host, port) || rule.Backend() != "" || e.Outcome == "deny":
		case secure:
			e.Notes = append(e.Notes, fmt.Sprintf("the real %s replaces its placeholder", name))
		default:
			e.Notes = append(e.Notes, fmt.Sprintf("a request with %s is refused, as a secret goes only over TLS", name))
		}
	}
}

// Sight is what a sandbox under the policy was planned to see.
type Sight struct {
	Place
	State string
	// Shown are host paths beyond the project, and Hidden are paths from the project's top.
	Shown, Hidden []string
}

// ExplainPath explains an absolute path on the host.
func ExplainPath(p policy.Policy, sight Sight, path string) Explanation {
	real := realPath(path)
	e := sight.explain(p, real)
	if e.Target = path; real != path {
		e.Notes = append(e.Notes, "it leads to "+real)
	}
	return e
}

func (s Sight) explain(p policy.Policy, path string) Explanation {
	holder := func(grants []policy.Path) string {
		if at := slices.IndexFunc(grants, func(g policy.Path) bool {
			return within(path, realPath(string(g)))
		}); at >= 0 {
			return string(grants[at])
		}
		return ""
	}
	read, write := holder(p.Files.Read), holder(p.Files.Write)
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		if file := string(p.Secrets[name].File); file != "" && realPath(file) == path {
			return Explanation{
				Outcome: "hidden", Rule: "secrets." + string(name), Reason: "it holds a secret's real value",
			}
		}
	}
	if staged := holder(p.Files.Stage); staged != "" && !within(path, s.Project) {
		s.Project, p.Files.Replace = realPath(staged), nil // it is treated as the project is
		hidden := s.Hidden
		s.Hidden = nil
		for _, name := range hidden {
			if name, inside := strings.CutPrefix(name, s.Project+"/"); inside {
				s.Hidden = append(s.Hidden, name)
			}
		}
	}
	inProject := within(path, s.Project)
	switch {
	case within(path, s.State):
		return Explanation{Outcome: "unseen", Reason: "Sandpit's state folder is never visible inside"}
	case inProject && (write == "" || !within(realPath(write), s.Project)):
		return s.explainInProject(p, path)
	case write != "" && (read == "" || !within(read, write) || read == write): // the deeper mount lies on top
		return Explanation{
			Outcome: "direct", Rule: "files.write: " + s.short(write),
			Reason: "it is written straight through, with no review",
		}
	case read != "":
		return Explanation{
			Outcome: "read-only", Rule: "files.read: " + s.short(read), Reason: "the policy grants it for reading",
		}
	}
	if at := slices.IndexFunc(s.Shown, func(dir string) bool { return within(path, dir) }); at >= 0 {
		return Explanation{
			Outcome: "read-only",
			Reason:  s.short(s.Shown[at]) + " is among the system's programs and the toolchains on PATH",
		}
	}
	e := Explanation{
		Outcome: "unseen", Reason: "nothing grants the host's copy",
		Notes: []string{"to show it: files: {read: [" + s.short(path) + "]}"},
	}
	if place := s.overlapping(path, credentialPlaces); place != "" {
		e.Notes = []string{place + " holds credentials; use `secrets` rather than a grant"}
	}
	if within(path, realPath(s.Home)) || within(path, "/tmp") {
		e.Notes = append(e.Notes, "the sandbox has a home and a /tmp of its own, which the agent can write")
	}
	return e
}

func (s Sight) explainInProject(p policy.Policy, path string) Explanation {
	for name, replacement := range p.Files.Replace {
		if realPath(filepath.Join(s.Project, string(name))) == path {
			return Explanation{
				Outcome: "replaced", Rule: "files.replace: " + string(name),
				Reason: "the agent sees " + string(replacement) + " in its place",
			}
		}
	}
	for _, name := range s.Hidden {
		if !within(path, filepath.Join(s.Project, name)) {
			continue
		}
		info, err := os.Stat(filepath.Join(s.Project, name))
		for _, pattern := range p.Files.Hide {
			if gitfmt.ParsePattern(string(pattern)).Matches(name, err == nil && info.IsDir()) {
				return Explanation{
					Outcome: "hidden", Rule: "files.hide: " + string(pattern), Reason: "the policy hides it",
				}
			}
		}
		return Explanation{
			Outcome: "hidden", Reason: "it may hold a secret",
			Notes: []string{"to show it: files: {show: [" + name + "]}"},
		}
	}
	switch p.Workspace {
	case policy.Direct:
		return Explanation{
			Outcome: "direct", Rule: "workspace: direct", Reason: "the project is written straight through",
		}
	case policy.ReadOnly:
		return Explanation{
			Outcome: "read-only", Rule: "workspace: read-only", Reason: "the project can be read and not changed",
		}
	}
	return Explanation{
		Outcome: "staged", Reason: "it is in the project: the agent can read it, and changes wait for `sandpit apply`",
	}
}
