package policy

import (
	"cmp"
	"errors"
	"reflect"

	"github.com/sandpit-project/sandpit/internal/config"
)

// Program is a rule's `service`: a command that answers in the host's place, from a sandbox of its own.
type Program struct {
	Command Command `json:"command"`
	// Port is where it listens, on its own loopback.
	Port     Count    `json:"port"`
	Protocol Protocol `json:"protocol,omitempty"`
	// State prints its collections as JSON. It runs beside Command.
	State Command `json:"state,omitempty"`
	// Dir is where both start. Anchoring makes it the policy's folder if it is left out.
	Dir Path `json:"dir,omitempty"`
	// Read are host paths that it may read, besides the project.
	Read        []Path             `json:"read,omitzero"`
	Env         map[EnvName]string `json:"env,omitzero"`
	ReadyWithin Duration           `json:"ready_within,omitempty"`
}

// UnmarshalConfig implements config.Unmarshaler.
func (p *Program) UnmarshalConfig(value config.Value) error {
	if value.IsScalar() || value.IsList() {
		return errors.New("give the service a command and a port, as in {command: [redis-server], port: 6379}")
	}
	type keys Program
	return cmp.Or(config.Decode(value, (*keys)(p)), refuseBlank(value))
}

// Validate implements config.Validator.
func (p *Program) Validate() error {
	switch {
	case len(p.Command) == 0 || p.Command[0] == "":
		return errors.New("say how the service starts, as in `command: [node, server.js]`")
	case p.Port < 1 || p.Port > 65535:
		return errors.New("give the `port` on which the service listens, from 1 to 65535")
	case p.State != nil && (len(p.State) == 0 || p.State[0] == ""):
		return errors.New("`state` is a command that prints the service's records, as in [sh, state.sh]")
	}
	return nil
}

// ShowsState reports whether there is a program, and its records can be read.
func (p *Program) ShowsState() bool { return p != nil && p.State != nil }

// SameProcess reports whether two rules can be served by one run of the command, each at its port.
func (p *Program) SameProcess(other *Program) bool {
	if p == nil || other == nil {
		return p == other
	}
	a, b := *p, *other
	a.Port, a.Protocol = b.Port, b.Protocol
	return reflect.DeepEqual(a, b)
}

func (p *Program) anchor(anchor func(Path) Path) {
	p.Dir = anchor(cmp.Or(p.Dir, "."))
	for i, path := range p.Read {
		p.Read[i] = anchor(path)
	}
}

// Protocol is how the agent reaches a service. The service itself never speaks TLS.
type Protocol string

const (
	// HTTP is inspected, with or without TLS.
	HTTP Protocol = "http"
	TCP  Protocol = "tcp"
	// TLS is TCP inside TLS, which the gateway ends.
	TLS Protocol = "tls"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Protocol) UnmarshalText(text []byte) (err error) {
	*p, err = config.OneOf(text, HTTP, TCP, TLS)
	return err
}

// Protocol is that of the rule's service, or "". Unless stated, it is HTTP at ports 80 and 443 and otherwise TCP.
func (r Rule) Protocol() Protocol {
	if r.Program == nil {
		return ""
	}
	if host, _ := parsePattern(r.Host); host.port == 0 || host.port == 80 || host.port == 443 {
		return cmp.Or(r.Program.Protocol, HTTP)
	}
	return cmp.Or(r.Program.Protocol, TCP)
}
