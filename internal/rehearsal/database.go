package rehearsal

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
)

type database struct {
	*postgres.Database
	name string
}

func databaseFile(s *sandbox.Sandbox, name string) postgres.File {
	return postgres.File{
		Path: filepath.Join(s.StateDir(), name+".sql"), Draft: filepath.Join(s.Dir(), name+".sql.draft"),
	}
}

func (r *Rehearsal) openDatabase(rule policy.Rule) (service, error) {
	if r.Postgres == nil && r.ownPostgres == nil {
		r.ownPostgres = NewPostgres(state.Dir(r.live.Plan.State))
	}
	opened, err := cmp.Or(r.Postgres, r.ownPostgres).Open(string(rule.Postgres),
		databaseFile(r.live.Sandbox, rule.Service()))
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	if r.ApproveStatement != nil {
		opened.Approve = func(statement postgres.Statement) error {
			return r.ApproveStatement(rule.Service(), statement)
		}
	}
	if _, chosen := r.live.Plan.Env["PGSSLROOTCERT"]; !chosen { // libpq looks in no list of the system's
		r.live.Plan.Env["PGSSLROOTCERT"] = plan.BundlePath
	}
	return database{opened, rule.Service()}, nil
}

func (d database) save() error { return d.failure(d.Save()) }

func (d database) close(keep bool) (SimulatorUse, error) {
	use, err := d.Close(keep)
	return SimulatorUse{
		Name: d.name, Service: journal.KindSQL, Calls: use.Statements, Changes: use.Changes,
	}, d.failure(err)
}

func (d database) failure(err error) error {
	if err != nil {
		return fmt.Errorf("save the database %s: %w", d.name, err)
	}
	return nil
}
