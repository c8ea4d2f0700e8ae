package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/mail"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/postgres"
	"github.com/sandpit-project/sandpit/internal/sim"
)

// opSave has a supervisor write its databases to the state folder.
const opSave op = "save"

// services are the databases and the mailbox that answer in hosts' places. Their records pass for a simulator's.
type services struct {
	databases map[string]*postgres.Database
	mailbox   *mail.Mailbox
	// close drops the databases at its first call.
	close func() ([]SimulatorUse, error)
}

// Sharing returns a store whose sandboxes share one PostgreSQL and each loaded seed, so that a database
// costs only a clone. Call stop when they have ended. It starts nothing until a policy has `postgres:`.
func (st Store) Sharing() (_ Store, stop func()) {
	st.postgres = postgres.NewServer(st.State.Path("postgres"))
	return st, st.postgres.Close
}

// serviceRules returns one rule for each service. Hosts that name the same one share it.
func serviceRules(p policy.Policy) (distinct []policy.Rule, _ error) {
	rules := slices.Clone(p.Network)
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		rules = append(rules, p.MCP[name].Network...)
	}
	for _, rule := range rules {
		at := slices.IndexFunc(distinct, func(other policy.Rule) bool { return other.Service() == rule.Service() })
		if at < 0 && rule.Service() != "" {
			distinct = append(distinct, rule)
		} else if at >= 0 && distinct[at].Postgres != rule.Postgres {
			return nil, fmt.Errorf("the databases at %s and %s are both called %s; give one a `name:`", distinct[at].Host, rule.Host, rule.Service())
		}
	}
	return distinct, nil
}

func (s *Sandbox) mailPath() string { return s.path(stateDir, "mail.messages") }

func (s *Sandbox) databaseFile(name string) postgres.File {
	return postgres.File{Path: s.path(stateDir, name+".sql"), Draft: s.path(name + ".sql.draft")}
}

// openServices comes after the simulators are loaded. An MCP server's sandbox uses its agent's.
func (l *Live) openServices() error {
	s := &l.door.services
	s.databases, s.close = map[string]*postgres.Database{}, sync.OnceValues(l.closeServices)
	rules, err := serviceRules(l.Policy)
	if err != nil || len(rules) == 0 || l != l.top() {
		return err
	}
	if err := os.MkdirAll(l.path(stateDir), 0o700); err != nil {
		return err
	}
	store, stop := l.store, func() {}
	if store.postgres == nil {
		store, stop = store.Sharing()
	}
	l.onRelease(func() error {
		_, _ = s.close() // a sandbox that got as far as running has reported this already
		stop()
		return nil
	})
	for _, rule := range rules {
		name := rule.Service()
		if slices.ContainsFunc(l.door.backends.simulations, func(other *simulation) bool { return other.used.Name == name }) {
			return fmt.Errorf("a simulator is called %s, as are the records of %s; change the simulator's `name`", name, rule.Host)
		}
		if rule.Mail != "" {
			if s.mailbox, err = mail.Open(l.mailPath()); err != nil {
				return fmt.Errorf("mail: %w", err)
			}
			s.mailbox.Approve = l.door.options.ApproveMail
			continue
		}
		database, err := store.postgres.Open(string(rule.Postgres), l.databaseFile(name))
		if err != nil {
			return fmt.Errorf("postgres: %w", err)
		}
		s.databases[name] = database
		if approve := l.door.options.ApproveStatement; approve != nil {
			database.Approve = func(statement postgres.Statement) error { return approve(name, statement) }
		}
		if _, chosen := l.env["PGSSLROOTCERT"]; !chosen { // libpq looks in no list of the system's
			l.env["PGSSLROOTCERT"] = caDir + "/" + bundleFile
		}
	}
	return nil
}

func (l *Live) serviceFor(rule policy.Rule) gateway.Service {
	s := &l.top().door.services
	if database := s.databases[rule.Service()]; database != nil {
		return database
	} else if rule.Mail != "" && s.mailbox != nil {
		return s.mailbox
	}
	return nil
}

func (l *Live) closeServices() (uses []SimulatorUse, failure error) {
	s := &l.door.services
	for _, name := range slices.Sorted(maps.Keys(s.databases)) {
		use, err := s.databases[name].Close(!l.Temporary)
		if uses = append(uses, SimulatorUse{Name: name, Service: postgres.KindSQL, Calls: use.Statements, Changes: use.Changes}); err != nil {
			failure = errors.Join(failure, fmt.Errorf("save the database %s: %w", name, err))
		}
	}
	if s.mailbox != nil {
		changes, err := mail.Changes(l.mailPath())
		uses, failure = append(uses, SimulatorUse{Name: policy.MailService, Service: mail.KindMail, Calls: s.mailbox.Captured(), Changes: changes}), errors.Join(failure, err)
	}
	return uses, failure
}

func (l *Live) saveDatabases(none) (_ none, failure error) {
	for name, database := range l.door.services.databases {
		if err := database.Save(); err != nil {
			failure = errors.Join(failure, fmt.Errorf("save the database %s: %w", name, err))
		}
	}
	return none{}, failure
}

// saveServices brings the state folder up to date, if the sandbox is live and has a database.
func (s *Sandbox) saveServices() error {
	rules, err := serviceRules(s.Policy)
	if err != nil || !slices.ContainsFunc(rules, func(rule policy.Rule) bool { return rule.Postgres != "" }) {
		return err
	}
	supervisor, err := s.dial()
	if err == nil {
		defer supervisor.Close()
		if _, err = call[none](supervisor, opSave, none{}); !errors.Is(err, errHungUp) { // one that ends has saved
			return err
		}
	} else if errors.Is(err, errSuspended) {
		return err
	}
	return nil
}

// copyStateTo is copyOwnState for a sandbox that is held.
func (s *Sandbox) copyStateTo(dir string) error {
	if err := s.saveServices(); err != nil {
		return err
	}
	return copyOwnState(s.Dir(), dir)
}

// serviceChanges lists changed rows and captured mail. With an error, it still returns what was last saved.
func (s *Sandbox) serviceChanges() (all []RecordChange, failure error) {
	failure = s.saveServices()
	rules, _ := serviceRules(s.Policy) // saveServices has met the same error
	for _, rule := range rules {
		var changes []sim.Change
		var err error
		if rule.Mail != "" {
			changes, err = mail.Changes(s.mailPath())
		} else {
			changes, err = s.databaseFile(rule.Service()).Changes()
		}
		for _, change := range changes {
			all = append(all, RecordChange{rule.Service(), change})
		}
		failure = errors.Join(failure, err)
	}
	return all, failure
}
