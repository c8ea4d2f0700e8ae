package fleet

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Sandbox is one of a team's sandboxes.
type Sandbox struct {
	ID string

	team     *Team
	leased   bool
	commands commands
	// lifecycle is held to start, stop, restore, fork or discard it.
	lifecycle sync.Mutex

	mu     sync.Mutex
	stored *sandbox.Sandbox // nil while it is being made
	lease  lease
	run    *run
}

// State is how far a sandbox is in its life.
type State string

const (
	Live      State = "live"
	Stopped   State = "stopped"   // the next command starts it
	Discarded State = "discarded" // only its journal is left
)

// Info describes a sandbox.
type Info struct {
	ID      string            `json:"id"`
	State   State             `json:"state"`
	Created time.Time         `json:"created"`
	By      string            `json:"by"`
	Agent   string            `json:"agent,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Deadline is when it is discarded.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Info describes the sandbox as it is now.
func (s *Sandbox) Info() Info {
	s.mu.Lock()
	defer s.mu.Unlock()
	info := Info{
		ID: s.ID, State: Stopped, Created: s.stored.Created, By: s.lease.By, Agent: s.lease.Agent,
		Labels: s.lease.Labels, Deadline: s.lease.Deadline,
	}
	switch {
	case s.lease.Discarded || s.stored.JournalOnly:
		info.State = Discarded
	case s.run != nil || !s.leased && s.stored.IsLive():
		info.State = Live
	}
	if info.By == "" {
		info.By = s.stored.Host.User
	}
	return info
}

// Stored is for the sandbox's policy, journal, changes and snapshots. Start, stop, restore, fork and discard it here.
func (s *Sandbox) Stored() *sandbox.Sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stored == nil {
		return nil
	}
	copied := *s.stored
	return &copied
}

// checkManaged refuses a sandbox that the fleet can't start.
func (s *Sandbox) checkManaged() error {
	if s.currentLease().Discarded {
		return noSandbox()
	} else if !s.leased {
		return refusal.Conflict.Errorf("%s wasn't made through this API, which can only look at it and stop it", s.ID)
	}
	return nil
}

// SetTimeout has the sandbox discarded after so long, or with 0 only at the end of its team's retention.
func (s *Sandbox) SetTimeout(timeout time.Duration) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if err := errors.Join(checkTimeout(timeout), s.checkManaged()); err != nil {
		return err
	}
	return s.amend(func(l *lease) { l.Deadline = deadlineIn(timeout) })
}

// Stop ends the sandbox's processes. Its files stay.
func (s *Sandbox) Stop() error {
	if !s.leased {
		_, err := s.Stored().Stop()
		return s.team.Tell(err)
	}
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	s.stop()
	return nil
}

// Snapshot keeps the sandbox's files as they are now.
func (s *Sandbox) Snapshot(label string) error {
	if err := sandbox.CheckName(label); err != nil {
		return refusal.Invalid.Wrap(err)
	}
	terms, err := s.team.Terms()
	if err == nil {
		_, err = terms.DiskLeft()
	}
	if err != nil {
		return err
	}
	return s.team.Tell(s.Stored().Snapshot(label))
}

// Restore stops the sandbox and takes it back to a snapshot.
func (s *Sandbox) Restore(label string) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if err := s.checkManaged(); err != nil {
		return err
	}
	r := s.running()
	wasLive, err := s.Stored().Restore(label)
	if wasLive && r != nil {
		<-r.ended
	}
	return s.team.Tell(err)
}

// Discard stops the sandbox and removes its files. Its journal stays until the end of the team's retention.
func (s *Sandbox) Discard(by team.Caller) error {
	if err := by.Need(team.Developer); err != nil {
		return err
	}
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if err := s.checkManaged(); err != nil {
		return err
	}
	if err := s.team.fleet.DB.Audit(by, "sandbox.discard", s.ID); err != nil {
		return err
	}
	return s.discard()
}

// discard needs the lifecycle lock.
func (s *Sandbox) discard() error {
	if err := s.amend(func(l *lease) { l.Discarded, l.Env = true, nil }); err != nil {
		return err
	}
	s.commands.killAll()
	s.stop()
	s.commands.forgetAll()
	return s.removeFiles()
}

func (s *Sandbox) removeFiles() error {
	stored := s.Stored()
	err := stored.KeepJournalOnly()
	s.mu.Lock()
	s.stored = stored
	s.mu.Unlock()
	if err := errors.Join(err, s.removeProject()); err != nil {
		return err
	}
	// The lease joins the journal, so that a server needn't hold all that it has ever made.
	if err := os.Rename(s.leasePath(), filepath.Join(stored.Dir(), endedLease)); err != nil {
		return err
	}
	return s.forget()
}
