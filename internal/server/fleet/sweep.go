package fleet

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
)

const (
	sweepInterval = 500 * time.Millisecond
	// A walk of the disk takes at most this share of the time.
	walkShare = 20
	// longestPurge is the longest time between two looks for what has passed its retention.
	longestPurge = time.Hour
)

// keepSweeping enforces what comes with time, and what the operator has changed meanwhile.
func (t *Team) keepSweeping() {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	var nextWalk, purged time.Time
	for {
		select {
		case <-t.fleet.open.Done():
			return
		case <-ticker.C:
		}
		terms, err := t.Terms()
		if err != nil {
			t.logFailure("read the settings", "", err)
			continue
		}
		t.usageMeter.mu.Lock()
		t.logFailure("note the spending", "", terms.reviseBudget())
		t.usageMeter.mu.Unlock()
		full := false
		if start := time.Now(); terms.Quotas.Disk > 0 && start.After(nextWalk) {
			full = t.measureDisk() > int64(terms.Quotas.Disk)
			nextWalk = time.Now().Add(max(2*sweepInterval, walkShare*time.Since(start)))
		}
		t.sweep(terms, full)
		if retention := time.Duration(terms.Retention); !t.IsLocal() &&
			time.Since(purged) > min(retention/10, longestPurge) {
			t.purge(retention)
			purged = time.Now()
		}
	}
}

// Enforce stops the live sandboxes that the team's present policy or secrets would give other walls.
// That happens within a second in any case.
func (t *Team) Enforce() error {
	terms, err := t.Terms()
	if err == nil {
		t.sweep(terms, false)
	}
	return err
}

func (t *Team) sweep(terms *Terms, diskFull bool) {
	var ending sync.WaitGroup
	defer ending.Wait()
	for _, s := range t.leased() {
		if !s.lifecycle.TryLock() { // the next sweep will do
			continue
		}
		end := s.due(terms, diskFull)
		if end == nil {
			s.lifecycle.Unlock()
			continue
		}
		ending.Go(func() {
			defer s.lifecycle.Unlock()
			end()
		})
	}
}

// due returns what must become of the sandbox now, or nil. Both need the turn.
func (s *Sandbox) due(terms *Terms, diskFull bool) func() {
	leased, r := s.currentLease(), s.running()
	if !leased.Discarded && !leased.Deadline.IsZero() && time.Now().After(leased.Deadline) && s.Stored() != nil {
		return func() { s.team.logFailure("discard at the deadline", s.ID, s.discard()) }
	}
	var rule, why string
	switch {
	case r == nil:
		return nil
	case diskFull:
		rule, why = "quotas.disk", "stopped at the team's disk quota of "+terms.Quotas.Disk.String()
	case !r.policyUnchanged(terms, leased):
		rule, why = "policy", "stopped, since the team's policy or secrets changed"
	case r.idleFor() > time.Duration(terms.Idle):
		rule, why = "idle", "stopped, having been idle for "+terms.Idle.String()
	default:
		return nil
	}
	return func() {
		_ = r.live.Journal().Append(
			journal.Event{Kind: journal.KindLimit, Rule: rule, Summary: why}) // it may be stopping already
		s.stop()
	}
}

func (r *run) policyUnchanged(terms *Terms, leased lease) bool {
	if terms.same(r.terms) {
		return true
	}
	p, err := terms.Confine(leased.Request, "")
	if err != nil || terms.walls(p) != r.walls {
		return false
	}
	r.terms = terms
	return true
}

func (r *run) idleFor() time.Duration {
	wasBusy := r.idle != nil
	if !wasBusy {
		r.idle = r.live.Idle()
	}
	select {
	case <-r.idle:
		r.idle = nil
	default:
		wasBusy = true
	}
	if wasBusy {
		r.used = time.Now()
	}
	return time.Since(r.used)
}

// purge removes the stopped sandboxes, leased or not, whose last event is older than retention.
func (t *Team) purge(retention time.Duration) {
	t.Store.Sweep()
	all, err := t.All()
	t.logFailure("list", "", err)
	for _, s := range all {
		stored := s.Stored()
		expired := func() (bool, error) {
			info, err := os.Stat(filepath.Join(stored.Dir(), journal.FileName))
			return err == nil && time.Since(info.ModTime()) > retention, nil
		}
		if old, _ := expired(); !old || !s.lifecycle.TryLock() {
			continue
		}
		removed, err := stored.DiscardIf(expired)
		if removed && err == nil && s.leased {
			if err = s.amend(func(l *lease) { l.Discarded = true }); err == nil {
				err = s.forget()
			}
		}
		s.lifecycle.Unlock()
		t.logFailure("remove at the end of retention", s.ID, err)
	}
}
