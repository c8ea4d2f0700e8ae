package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandpit-project/sandpit/internal/config"
)

// Rule is what may be done with one host.
type Rule struct {
	// Host is HOST[:PORT]. With no port it means 80 and 443, and in a deny every port.
	Host string `json:"host"`
	Mode Mode   `json:"mode,omitempty"`
	// Methods and Paths, unless nil, narrow the rule to some requests.
	Methods []Method  `json:"methods,omitzero"`
	Paths   []URLPath `json:"paths,omitzero"`
	// Tools, unless nil, makes the host an MCP server with only these tools.
	Tools *Tools `json:"tools,omitempty"`
	// MaxWrites caps the writes that the rule lets through in one sandbox's life.
	MaxWrites   Count       `json:"max_writes,omitempty"`
	Credentials Credentials `json:"credentials,omitempty"`
	// Unmetered lifts cost limits and swaps, and the inspection that they need. It is a weakening.
	Unmetered bool `json:"unmetered,omitempty"`

	// Upstream is the HOST[:PORT] to dial instead.
	Upstream string `json:"upstream,omitempty"`
	// Private lets the name resolve to a loopback or private address, or the host's own.
	Private bool `json:"private,omitempty"`
	// CA is a PEM file of the authorities that the server's certificate is checked against.
	CA Path `json:"ca,omitempty"`
	// At most one of these answers in the host's place.
	Simulate Path     `json:"simulate,omitempty"`
	Replay   Path     `json:"replay,omitempty"`
	Script   Path     `json:"script,omitempty"`
	Postgres Path     `json:"postgres,omitempty"` // the seed of a throwaway database
	Mail     Mail     `json:"mail,omitempty"`
	Program  *Program `json:"service,omitempty"`
	// Name is what that database or service is called in `diff` and in scenarios.
	Name string `json:"name,omitempty"`
}

// UnmarshalConfig takes a bare host as a rule that allows it.
func (r *Rule) UnmarshalConfig(value config.Value) error {
	if value.IsScalar() {
		return config.Decode(value, &r.Host)
	}
	type keys Rule
	return cmp.Or(config.Decode(value, (*keys)(r)), refuseBlank(value))
}

// refuseBlank refuses a key with no value, which would count as left out and so lift a restriction.
func refuseBlank(value config.Value) error {
	var entries map[string]json.RawMessage
	if err := config.Decode(value, &entries); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if text := string(entries[key]); text == "null" || text == `""` {
			return fmt.Errorf("`%s:` has no value; fill it in or remove it", key)
		}
	}
	return nil
}

// Validate implements config.Validator.
func (r *Rule) Validate() error {
	if r.Host == "" {
		return errors.New("a rule needs a host, such as example.com or db.internal:5432")
	}
	p, err := parsePattern(r.Host)
	if err != nil {
		return fmt.Errorf("host %q: %w", r.Host, err)
	}
	if addr, err := netip.ParseAddr(p.host); err == nil && r.Mode != Deny {
		if !addr.Is4() || addr.IsLoopback() || addr.IsUnspecified() || addr.IsMulticast() || addr.As4()[0] == 255 ||
			SyntheticRange().Contains(addr) {
			return fmt.Errorf(
				"%s can't be reached by address from a sandbox; use localhost, or give it a name with `host: NAME` and `upstream:`", addr)
		}
	}
	if up, err := parsePattern(r.Upstream); r.Upstream != "" && (err != nil || up.wildcard) {
		return fmt.Errorf("upstream %q: %w", r.Upstream, cmp.Or(err, errors.New("name one host, with no wildcard")))
	}
	places := 0
	for _, place := range []Path{
		Path(r.Upstream), r.Simulate, r.Replay, r.Script, r.Postgres, Path(r.Mail), r.programName(),
	} {
		if place != "" {
			places++
		}
	}
	switch {
	case places > 1:
		return errors.New("keep only one of upstream, simulate, replay, script, postgres, mail and service")
	case r.Mode == Deny && (r.hasRoute() || r.Tools != nil || r.MaxWrites != 0 || r.Credentials != "" || r.Unmetered):
		return errors.New(
			"a rule with `mode: deny` takes only host, methods and paths; put the other keys in a rule of their own")
	case r.Methods != nil && len(r.Methods) == 0, r.Paths != nil && len(r.Paths) == 0:
		return errors.New("an empty list of methods or paths matches nothing; fill it in or remove it")
	}
	return r.validateService(p)
}

// String names the rule in journals and refusals.
func (r Rule) String() string {
	words := []string{r.Host}
	for _, method := range r.Methods {
		words = append(words, string(method))
	}
	for _, path := range r.Paths {
		words = append(words, string(path))
	}
	if r.Mode != "" && r.Mode != Allow {
		words = append(words, "("+string(r.Mode)+")")
	}
	return strings.Join(words, " ")
}

// Backend returns the simulator, recording, script or service that answers in the host's place, or "".
func (r Rule) Backend() Path {
	return cmp.Or(r.Simulate, r.Replay, r.Script, r.Postgres, Path(r.Mail), r.programName())
}

func (r Rule) programName() Path {
	if r.Program == nil {
		return ""
	}
	return Path("the service " + cmp.Or(r.Name, DefaultProgram))
}

// Inspects reports whether the rule can be enforced only by reading HTTP.
func (r Rule) Inspects() bool {
	return r.Mode == ReadsOnly || r.Mode == Ask || r.narrowed() || r.Tools != nil || r.MaxWrites != 0 ||
		r.Credentials == IssuedOnly || r.CA != "" || r.Backend() != ""
}

// Destination returns the rule's parsed host and the ports that it grants. A wildcard's host keeps its star.
func (r Rule) Destination() (host string, ports []uint16) {
	p, _ := parsePattern(r.Host)
	if p.wildcard {
		return "*" + p.host, p.ports()
	}
	return p.host, p.ports()
}

// Target returns what to dial for a destination that the rule covers.
func (r Rule) Target(host string, port uint16) (string, uint16) {
	if r.Upstream == "" && host != Localhost {
		return host, port
	}
	// Localhost is dialled as it was spelled, since 127.0.0.1 and ::1 may be different services.
	spelled, given, _ := splitPort(cmp.Or(r.Upstream, r.Host))
	return strings.ToLower(spelled), cmp.Or(given, port)
}

func (r Rule) narrowed() bool { return r.Methods != nil || r.Paths != nil }

func (r Rule) hasRoute() bool {
	return r.Upstream != "" || r.Private || r.CA != "" || r.Backend() != ""
}

// Mode is what a rule does with what it matches. Empty means allow: listing a host is the grant.
type Mode string

const (
	Allow     Mode = "allow"
	Deny      Mode = "deny"
	ReadsOnly Mode = "read-only"
	Ask       Mode = "ask"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mode) UnmarshalText(text []byte) (err error) {
	*m, err = config.OneOf(text, Allow, Deny, ReadsOnly, Ask)
	return err
}

// Unlisted is what becomes of a host that no rule names.
type Unlisted string

const (
	DenyUnlisted Unlisted = "deny"
	AskUnlisted  Unlisted = "ask"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *Unlisted) UnmarshalText(text []byte) (err error) {
	*u, err = config.OneOf(text, DenyUnlisted, AskUnlisted)
	return err
}

// Credentials says whose credentials a request may carry. Empty means any.
type Credentials string

const (
	AnyCredentials Credentials = "any"
	IssuedOnly     Credentials = "issued"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Credentials) UnmarshalText(text []byte) (err error) {
	*c, err = config.OneOf(text, AnyCredentials, IssuedOnly)
	return err
}

// Method is an HTTP method, in capitals.
type Method string

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Method) UnmarshalText(text []byte) (err error) {
	*m, err = config.OneOf[Method](text, "GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "QUERY",
		"PROPFIND", "PROPPATCH", "REPORT", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK")
	return err
}

// URLPath is a pattern for a request's path: * stays within a segment, and ** spans any number.
type URLPath string

// Validate implements config.Validator.
func (p URLPath) Validate() error {
	switch text := string(p); {
	case !strings.HasPrefix(text, "/"):
		return fmt.Errorf(`%q: a path starts with /, as in "/repos/acme/**"`, text)
	case strings.ContainsAny(text, "?#"):
		return fmt.Errorf("%q: queries aren't matched; remove what follows the path", text)
	case strings.Contains(text, "%"):
		return fmt.Errorf("%q: paths are matched after decoding; write the characters themselves", text)
	case strings.Contains(text, "//") || strings.Contains(text+"/", "/../") || strings.Contains(text+"/", "/./"):
		return fmt.Errorf("%q: paths are matched after normalising; remove the //, . or .. segment", text)
	case !doublestar.ValidatePattern(text):
		return fmt.Errorf("%q is not a valid pattern; check its brackets", text)
	}
	return nil
}
