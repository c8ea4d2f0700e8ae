package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
)

// The names that records go by: of every mail rule, and of a database or a service that isn't given one.
const (
	MailService     = "mail"
	DefaultDatabase = "db"
	DefaultProgram  = "service"
)

// Mail is what becomes of the messages sent to a host.
type Mail string

// Capture keeps them as records, and delivers none.
const Capture Mail = "capture"

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mail) UnmarshalText(text []byte) (err error) {
	*m, err = config.OneOf(text, Capture)
	return err
}

// Service names the database, mailbox or program that answers in the host's place, or returns "".
func (r Rule) Service() string {
	switch {
	case r.Postgres != "":
		return cmp.Or(r.Name, DefaultDatabase)
	case r.Mail != "":
		return MailService
	case r.Program != nil:
		return cmp.Or(r.Name, DefaultProgram)
	}
	return ""
}

// TakesConnections reports whether a service gets whole connections, which the gateway doesn't read as HTTP.
func (r Rule) TakesConnections() bool { return r.Service() != "" && r.Protocol() != HTTP }

func (r Rule) needsHTTP() bool {
	return r.LimitsWrites() || r.narrowed() || r.Tools != nil || r.Credentials == IssuedOnly
}

func (r Rule) validateService(host pattern) error {
	const longestName = 64
	switch {
	case r.Name != "" && r.Postgres == "" && r.Program == nil:
		return errors.New("`name` is for a rule with `postgres:` or `service:`; remove it")
	case r.Service() == "":
		return nil
	case len(r.Name) > longestName || r.Name == MailService ||
		strings.Trim(r.Name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "":
		return fmt.Errorf("a database or a service can't be called %q; "+
			"use up to %d small letters, digits, - and _, and not %s", r.Name, longestName, MailService)
	case !r.TakesConnections():
		return nil
	case r.Program != nil && host.port == 0:
		return fmt.Errorf("give the host's port too, as in %s:%d", r.Host, r.Program.Port)
	case r.Program != nil && r.needsHTTP():
		return errors.New("read-only, ask, methods, paths, tools, max_writes and credentials work only on HTTP; " +
			"remove them, or give the service `protocol: http`")
	case strings.Contains(string(r.Postgres), "://"):
		return errors.New("`postgres:` names an SQL file, not a server; make one with pg_dump or `sandpit mask`")
	case host.port == 0 && r.Mail != "":
		return fmt.Errorf("give the mail server's port too, as in %s:587", r.Host)
	case host.port == 0:
		return fmt.Errorf("give the database's port too, as in %s:5432", r.Host)
	case r.needsHTTP():
		return errors.New(
			"read-only, ask, methods, paths, tools, max_writes and credentials work only on HTTP; remove them from a rule with `postgres:` or `mail:`")
	}
	return nil
}
