package rehearsal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	programs "github.com/sandpit-project/sandpit/internal/rehearsal/service"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
)

// service answers in a host's place with a protocol of its own. Its records pass for a simulator's.
type service interface {
	gateway.Service
	// save brings the sandbox's state folder up to date.
	save() error
	// close is told whether the sandbox will be started again.
	close(keep bool) (SimulatorUse, error)
}

// NewPostgres returns a server for Rehearsal.Postgres. It starts nothing until a policy has `postgres:`.
func NewPostgres(dir state.Dir) *postgres.Server { return postgres.NewServer(dir.Path("postgres")) }

// serviceRules returns one rule for each service. Hosts that name the same one share it.
func serviceRules(p policy.Policy) (distinct []policy.Rule, _ error) {
	for _, rule := range rulesOf(p) {
		at := slices.IndexFunc(distinct, func(other policy.Rule) bool { return other.Service() == rule.Service() })
		if at < 0 && rule.Service() != "" {
			distinct = append(distinct, rule)
		} else if at >= 0 && !rule.Program.SameProcess(distinct[at].Program) {
			return nil, fmt.Errorf("the services at %s and %s are both called %s; give one a `name:`",
				distinct[at].Host, rule.Host, rule.Service())
		} else if at >= 0 && distinct[at].Postgres != rule.Postgres {
			return nil, fmt.Errorf("the databases at %s and %s are both called %s; give one a `name:`",
				distinct[at].Host, rule.Host, rule.Service())
		}
	}
	return distinct, nil
}

// openServices comes after the simulators are loaded.
func (r *Rehearsal) openServices() error {
	rules, err := serviceRules(r.live.Policy)
	if err != nil || len(rules) == 0 {
		return err
	}
	if err := os.MkdirAll(r.live.StateDir(), 0o700); err != nil {
		return err
	}
	for _, rule := range rules {
		name := rule.Service()
		if r.State(name) != nil {
			return fmt.Errorf("a simulator is called %s, as are the records of %s; change the simulator's `name`",
				name, rule.Host)
		}
		if rule.Program != nil {
			r.addProgram(rule)
			continue
		}
		opened, err := r.openService(rule)
		if err != nil {
			return err
		}
		r.services[name] = opened
	}
	return nil
}

func (r *Rehearsal) openService(rule policy.Rule) (service, error) {
	if rule.Mail != "" {
		return r.openMailbox()
	}
	return r.openDatabase(rule)
}

func (r *Rehearsal) service(rule policy.Rule) gateway.Service {
	if rule.Program != nil {
		return programs.Port{Service: r.programOf(rule), Number: int(rule.Program.Port), Protocol: rule.Protocol()}
	}
	return r.services[rule.Service()]
}

func (r *Rehearsal) save() (err error) {
	for _, s := range r.services {
		err = errors.Join(err, s.save())
	}
	return errors.Join(err, r.savePrograms(false))
}

func (r *Rehearsal) closeServices() (failure error) {
	// Mail comes last in the summary.
	names := slices.SortedFunc(maps.Keys(r.services), func(a, b string) int {
		rank := map[string]int{policy.MailService: 1}
		return cmp.Or(rank[a]-rank[b], cmp.Compare(a, b))
	})
	for _, name := range names {
		use, err := r.services[name].close(!r.live.Temporary)
		r.used.Simulators, failure = append(r.used.Simulators, use), errors.Join(failure, err)
	}
	if r.ownPostgres != nil {
		r.ownPostgres.Close()
	}
	return failure
}

// serviceChanges lists changed rows and captured mail. With an error, it still returns what was last saved.
func serviceChanges(s *sandbox.Sandbox) (all []Change, _ error) {
	rules, failure := serviceRules(s.Policy)
	if len(rules) > 0 {
		failure = s.SaveState()
	}
	for _, rule := range rules {
		var changes []sim.Change
		var err error
		switch {
		case rule.Mail != "":
			changes, err = mail.Changes(mailPath(s))
		case rule.Program != nil:
			if changes, err = programs.Changes(programPath(s, rule.Service()), s.IsLive()); err != nil {
				err = fmt.Errorf("the service %s: %w", rule.Service(), err)
			}
		default:
			changes, err = databaseFile(s, rule.Service()).Changes()
		}
		for _, change := range changes {
			all = append(all, Change{Simulator: rule.Service(), Change: change})
		}
		failure = errors.Join(failure, err)
	}
	return all, failure
}
