package rehearsal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	programs "github.com/sandpit-project/sandpit/internal/rehearsal/service"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// program is a rule's `service`.
type program struct {
	*programs.Service
	name  string
	ports []int
}

func programPath(s *sandbox.Sandbox, name string) string {
	return filepath.Join(s.StateDir(), name+".changes.json")
}

func (r *Rehearsal) addProgram(first policy.Rule) {
	name := first.Service()
	path := programPath(r.live.Sandbox, name)
	p := program{Service: programs.New(name, first.Program, path), name: name}
	for _, rule := range rulesOf(r.live.Policy) {
		if rule.Service() == name {
			p.ports = append(p.ports, int(rule.Program.Port))
		}
	}
	if _, err := os.Lstat(path); err == nil {
		r.live.Plan.Notes = append(r.live.Plan.Notes,
			fmt.Sprintf("the service %s starts afresh, without what it held when this sandbox last ran", name))
	}
	r.programs = append(r.programs, p)
}

func (r *Rehearsal) programOf(rule policy.Rule) *programs.Service {
	for _, p := range r.programs {
		if p.name == rule.Service() {
			return p.Service
		}
	}
	return nil
}

func (r *Rehearsal) startPrograms() error {
	for _, p := range r.programs {
		if err := p.Start(r.live, p.ports); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rehearsal) savePrograms(final bool) (err error) {
	for _, p := range r.programs {
		err = errors.Join(err, p.Save(final))
	}
	return err
}

func (p program) use() SimulatorUse {
	calls, changes, known := p.Use()
	return SimulatorUse{
		Name: p.name, Service: journal.KindService, Calls: calls, Changes: changes, Unseen: !known,
		Collections: p.Collections(),
	}
}

// UsedPrograms names the services that have been used so far.
func (r *Rehearsal) UsedPrograms() (names []string) {
	for _, p := range r.programs {
		if calls, _, _ := p.Use(); calls > 0 {
			names = append(names, p.name)
		}
	}
	return names
}
