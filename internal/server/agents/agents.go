package agents

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
)

// Agents is all teams' agents and runs. It is safe for concurrent use.
type Agents struct {
	home state.Dir
	db   *team.DB

	// The rest is set by Serve.
	fleet   *fleet.Fleet
	release string
	log     *slog.Logger
	open    context.Context
	close   context.CancelCauseFunc
	working sync.WaitGroup

	mu    sync.Mutex
	jobs  map[*job]bool
	locks map[[2]string]*sync.Mutex
}

// New is for the command line, beside a server or without one. It can't start or take in runs.
func New(home state.Dir, db *team.DB) *Agents {
	return &Agents{home: home, db: db, jobs: map[*job]bool{}, locks: map[[2]string]*sync.Mutex{}}
}

// Serve is for the server, whose release it is told. It clears up after a crash, and removes runs at
// the end of their retention. Close it before the fleet.
func Serve(home state.Dir, f *fleet.Fleet, release string, log *slog.Logger) *Agents {
	a := New(home, f.DB)
	a.fleet, a.release, a.log = f, release, log
	a.open, a.close = context.WithCancelCause(context.Background())
	a.eachTeam("clear up", func(t *fleet.Team, _ team.Team) error { return clearScratch(t, t.Dir.Path(scratchDir)) })
	a.working.Go(a.keepPurging)
	return a
}

var errStopping = errors.New("the server stopped")

// Close interrupts the runs that are under way, and waits for their processes.
func (a *Agents) Close() {
	a.mu.Lock()
	a.close(errStopping)
	a.mu.Unlock()
	a.working.Wait()
}

func (a *Agents) stateOf(teamName string) state.Dir { return fleet.StateOf(a.home, a.db, teamName) }

// What a team does only one of at a time. For the first two, that bounds the memory and the cores that it takes from
// the others.
const reading, uploading, signing = "read", "upload", "sign"

func (a *Agents) lock(kind, teamName string) (unlock func()) {
	a.mu.Lock()
	lock := a.locks[[2]string{kind, teamName}]
	if lock == nil {
		lock = new(sync.Mutex)
		a.locks[[2]string{kind, teamName}] = lock
	}
	a.mu.Unlock()
	lock.Lock()
	return lock.Unlock
}

// termsOf is for a caller who would make something.
func (a *Agents) termsOf(by team.Caller, role team.Role) (*fleet.Team, *fleet.Terms, error) {
	if err := by.Need(role); err != nil {
		return nil, nil, err
	}
	t, err := a.fleet.Team(by.Team)
	if err != nil {
		return nil, nil, err
	}
	terms, err := t.Terms()
	return t, terms, err
}
