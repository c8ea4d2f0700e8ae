package fleet

import (
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

const (
	maxUnsynced = 4096
	// syncTimeout is how long a stopping server waits for the disk.
	syncTimeout = 5 * time.Second
)

// recordLostUsage reads from the journal what a start used before the server was killed. Its CPU time is lost.
func (s *Sandbox) recordLostUsage() error {
	var used team.Usage
	var started time.Time
	for event, err := range journal.Events(s.stored.Dir()) {
		if err != nil {
			return err
		}
		switch event.Kind {
		case journal.KindStart:
			used, started = team.Usage{Team: s.team.Name, Agent: s.lease.Agent, Starts: 1}, event.Time
		case journal.KindStop:
			used = team.Usage{}
		case journal.KindModel:
			rehearsed := s.stored.Policy.Network.RouteName(event.Host).Rule.Backend() != ""
			if call, err := journal.DetailOf[model.Call](event); err == nil && call.Cost != nil && !rehearsed {
				used.ModelCalls, used.Cost = used.ModelCalls+1, used.Cost+*call.Cost
				used.TokensIn += call.Tokens.Input + call.Tokens.CacheRead + call.Tokens.CacheWrite
				used.TokensOut += call.Tokens.Output
			}
		}
		used.Seconds = event.Time.Sub(started).Seconds()
	}
	if used.Starts == 0 {
		return nil
	}
	return s.team.fleet.DB.RecordUsage(s.lease.By, used)
}

// syncLater has a stopped sandbox's staged work put on disk. Until then it would be suspect after a power cut.
func (s *Sandbox) syncLater() {
	select {
	case s.team.fleet.unsynced <- func() {
		if staged, err := s.Stored().Workspace(); err == nil && s.running() == nil {
			_ = staged.Sync() // it may have been discarded meanwhile; otherwise it just stays suspect
		}
	}:
	default:
	}
}

// syncStopped takes one at a time, as each syncs the whole disk.
func (f *Fleet) syncStopped() {
	for sync := range f.unsynced {
		if sync == nil {
			return
		}
		sync()
	}
}

func (f *Fleet) finishSyncing() {
	reached, timeout := make(chan struct{}), time.After(syncTimeout)
	for _, last := range []func(){func() { close(reached) }, nil} {
		select {
		case f.unsynced <- last:
		case <-timeout:
			return
		}
	}
	select {
	case <-reached:
	case <-timeout:
	}
}
