package signin

import (
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// How many wrong passwords are heard in one window.
const (
	attemptWindow                   = 15 * time.Minute
	attemptsForOne, attemptsFromOne = 10, 100
	// mostTallies bounds the memory. Hashing is too slow for honest use to come near it.
	mostTallies = 100_000
)

// attempts counts tries at passwords, by person and by network address.
type attempts struct {
	mutex   sync.Mutex
	tallies map[[sha256.Size]byte]*tally
	swept   time.Time
}

type tally struct {
	count int
	since time.Time
}

// count notes a try before it is judged, so that many at once gain nothing. A right one is forgiven.
func (a *attempts) count(person, address string) (forgive func(), err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if time.Since(a.swept) > time.Minute {
		maps.DeleteFunc(a.tallies,
			func(_ [sha256.Size]byte, t *tally) bool { return time.Since(t.since) > attemptWindow })
		a.swept = time.Now()
	}
	tooMany := refusal.OverQuota.Errorf(
		"there have been too many wrong passwords; wait %.0f minutes, or ask an admin for a new invitation",
		attemptWindow.Minutes())
	fromOne := a.tally("from " + address)
	if fromOne.count >= attemptsFromOne {
		return nil, tooMany
	}
	forOne := a.tally("for " + person)
	if forOne.count >= attemptsForOne {
		return nil, tooMany
	}
	fromOne.count++
	forOne.count++
	return func() {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		fromOne.count--
		forOne.count = 0
	}, nil
}

func personKey(teamName, name string) string { return teamName + "/" + team.FoldName(name) }

// reset lifts a lock-out, for a person who has chosen a new password.
func (a *attempts) reset(teamName, name string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.tally("for " + personKey(teamName, name)).count = 0
}

func (a *attempts) tally(name string) *tally {
	key := sha256.Sum256([]byte(name))
	switch {
	case a.tallies[key] != nil:
		return a.tallies[key]
	case len(a.tallies) >= mostTallies:
		return &tally{count: attemptsFromOne}
	case a.tallies == nil:
		a.tallies = map[[sha256.Size]byte]*tally{}
	}
	a.tallies[key] = &tally{since: time.Now()}
	return a.tallies[key]
}
