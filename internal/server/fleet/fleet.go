package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/runcode"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
)

// Fleet is all teams' sandboxes. Only one process has it open.
type Fleet struct {
	DB *team.DB
	// Languages are those in which the teams can run code.
	Languages runcode.Languages

	home     state.Dir
	operator plan.Host
	log      *slog.Logger
	lock     filelock.Lock
	open     context.Context // ends at Close
	close    context.CancelFunc
	sweeping sync.WaitGroup
	unsynced chan func()

	mu    sync.Mutex
	teams map[string]*Team
}

// Open takes over the sandboxes below the user's state folder, as an earlier server left them.
func Open(home state.Dir, db *team.DB, log *slog.Logger) (*Fleet, error) {
	operator, err := plan.CurrentHost()
	if err != nil {
		return nil, err
	}
	languages, err := runcode.Load(string(home))
	if err != nil {
		return nil, err
	}
	lock, err := filelock.Take(string(db.State), filelock.TryExclusive)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf(
			"another `sandpit serve` is using %s; stop it, or give this one a SANDPIT_HOME of its own", home)
	} else if err != nil {
		return nil, err
	}
	f := &Fleet{
		DB: db, Languages: languages, home: home, operator: operator, log: log, lock: lock, teams: map[string]*Team{},
		unsynced: make(chan func(), maxUnsynced),
	}
	f.open, f.close = context.WithCancel(context.Background())
	go f.syncStopped()
	teams, err := db.Teams()
	for _, t := range teams {
		_, failure := f.Team(t.Name)
		err = errors.Join(err, failure)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Team returns the sandboxes of a team that exists.
func (f *Fleet) Team(name string) (*Team, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t := f.teams[name]; t != nil {
		return t, nil
	}
	if _, err := f.DB.Team(name); err != nil {
		return nil, err
	}
	t, err := f.loadTeam(name)
	if err != nil {
		return nil, fmt.Errorf("open the sandboxes of team %s: %w", name, err)
	}
	f.teams[name] = t
	if f.open.Err() == nil {
		f.sweeping.Go(t.keepSweeping)
	}
	return t, nil
}

func (f *Fleet) checkOpen() error {
	if f.open.Err() != nil {
		return refusal.Unavailable.Errorf("the server is stopping; try again shortly")
	}
	return nil
}

// Close stops every sandbox, and refuses to start more. Their files stay.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.close()
	teams := slices.Collect(maps.Values(f.teams))
	f.mu.Unlock()
	f.sweeping.Wait()
	var stopping sync.WaitGroup
	for _, t := range teams {
		for _, s := range t.leased() {
			stopping.Go(func() { t.logFailure("stop", s.ID, s.Stop()) })
		}
	}
	stopping.Wait()
	f.finishSyncing()
	f.lock.Close()
}
