package fleet

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
)

// Team is one team's sandboxes.
type Team struct {
	Name string
	// Dir is the team's own folder, which counts towards its disk quota. Store lies below it, unless the team is local.
	Dir   state.Dir
	Store sandbox.Store
	// Host is the user of the team's sandboxes.
	Host plan.Host

	fleet      *Fleet
	usageMeter usageMeter

	mu        sync.Mutex
	sandboxes map[string]*Sandbox // those with a lease
	stopped   []*Sandbox          // those that stopped last, oldest first
}

// IsLocal reports whether the team stands for the user's own sandboxes.
func (t *Team) IsLocal() bool { return t.Name == team.LocalName }

// StateOf names the folder of a team's Store, which may not exist yet.
func StateOf(home state.Dir, db *team.DB, name string) state.Dir {
	if name == team.LocalName {
		return home
	}
	return state.Dir(db.State.Path("teams", name, "state"))
}

func (f *Fleet) loadTeam(name string) (t *Team, err error) {
	t = &Team{
		Name: name, fleet: f, Host: f.operator, Store: sandbox.Store{State: f.home}, sandboxes: map[string]*Sandbox{},
	}
	if t.Dir, err = state.At(f.DB.State.Path("teams", name)); err != nil || t.IsLocal() {
		return t, err
	}
	t.Host = f.operator.Anonymous(string(f.home))
	if t.Store.State, err = state.At(string(StateOf(f.home, f.DB, name))); err != nil {
		return nil, err
	}
	return t, t.recoverLeases()
}

func (t *Team) leased() []*Sandbox {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.sandboxes))
}

func (t *Team) withLease(id string) *Sandbox {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sandboxes[id]
}

func noSandbox() error { return refusal.NotFound.Errorf("the team has no sandbox with that id") }

// Sandbox finds one that hasn't been discarded.
func (t *Team) Sandbox(id string) (*Sandbox, error) {
	s, err := t.SandboxOrJournal(id)
	if err == nil && s.Info().State == Discarded {
		return nil, noSandbox()
	}
	return s, err
}

// SandboxOrJournal also finds a discarded one, of which the journal is kept.
func (t *Team) SandboxOrJournal(id string) (*Sandbox, error) {
	s := t.withLease(id)
	if s != nil && s.Stored() != nil {
		return s, nil
	} else if s != nil || sandbox.CheckName(id) != nil {
		return nil, noSandbox()
	}
	stored, err := t.Store.Open(id)
	if errors.Is(err, sandbox.ErrNotFound) {
		return nil, noSandbox()
	} else if err != nil {
		return nil, err
	}
	return t.unleased(stored), nil
}

// Leased lists the sandboxes that were made by Create or Fork and aren't discarded, newest first.
func (t *Team) Leased() []*Sandbox {
	list := slices.DeleteFunc(t.leased(),
		func(s *Sandbox) bool { return s.Stored() == nil || s.Info().State == Discarded })
	slices.SortFunc(list, func(a, b *Sandbox) int {
		return cmp.Or(b.Stored().Created.Compare(a.Stored().Created), cmp.Compare(a.ID, b.ID))
	})
	return list
}

// All lists every sandbox in the store, discarded or not, newest first.
func (t *Team) All() ([]*Sandbox, error) {
	stored, err := t.Store.List("")
	var list []*Sandbox
	for _, one := range stored {
		if s := t.withLease(one.Name); s == nil {
			list = append(list, t.unleased(one))
		} else if s.Stored() != nil {
			list = append(list, s)
		}
	}
	return list, err
}

// Pending lists what waits for a person, oldest first: with no id all of it, with long bodies cut short, and
// else that one, whole.
func (t *Team) Pending(id string) ([]sandbox.Pending, error) {
	var err error
	list := []sandbox.Pending{}
	for _, name := range t.Store.MaybeLive() {
		if s := t.withLease(name); s != nil {
			if r := s.running(); r != nil {
				list = append(list, r.live.Waiting(id)...)
			}
		} else if stored, failure := t.Store.Open(name); failure == nil { // it may have gone meanwhile
			waiting, failure := stored.Pending(id)
			list, err = append(list, waiting...), errors.Join(err, failure)
		}
	}
	slices.SortFunc(list, func(a, b sandbox.Pending) int { return a.Since.Compare(b.Since) })
	return list, err
}

// NotWaiting is the refusal for an id under which nothing waits.
func NotWaiting() error {
	return refusal.NotFound.Errorf("nothing waits under that id; it may have been answered, or have expired")
}

// Decide answers what waits under d.ID, in by's name. It takes a person.
func (t *Team) Decide(by team.Caller, d sandbox.Decision) error {
	if err := by.NeedPerson(); err != nil {
		return err
	}
	waiting, err := t.Pending(d.ID)
	if d.ID == "" || len(waiting) == 0 {
		return cmp.Or(err, NotWaiting())
	}
	s, err := t.Sandbox(waiting[0].Sandbox)
	if err != nil {
		return err
	}
	d.By = by.Name
	// The error comes as text, over the control socket.
	if err := s.Stored().Decide(d); errors.Is(err, sandbox.ErrStopped) ||
		err != nil && strings.Contains(err.Error(), gateway.ErrNotPending.Error()) {
		return NotWaiting()
	} else if err != nil {
		return t.Tell(err)
	}
	action := "approval.deny"
	if d.Approve {
		action = "approval.approve"
	}
	return t.fleet.DB.Audit(by, action, d.ID+" in "+s.ID)
}

// Tell turns a failure of package sandbox into a refusal, without the paths of the server's folders.
func (t *Team) Tell(err error) error {
	if err == nil || !refusal.Internal.Is(err) {
		return err
	} else if errors.Is(err, sandbox.ErrNotFound) {
		return noSandbox()
	}
	return refusal.Conflict.Errorf("%s", strings.ReplaceAll(err.Error(), string(t.fleet.home), "$SANDPIT_HOME"))
}

func (t *Team) logFailure(doing, id string, err error) {
	if err != nil {
		t.fleet.log.Error(doing+" failed", "team", t.Name, "sandbox", id, "error", err)
	}
}
