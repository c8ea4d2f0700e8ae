package fleet

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

const (
	leaseVersion = 1
	leasesDir    = "leases"
	projectsDir  = "projects"
	endedLease   = "lease.json"
)

// lease is what the fleet knows of a sandbox beyond its record. It is stored before the sandbox is
// made and removed after it, so that whatever a crash leaves behind can be found.
type lease struct {
	Version int               `json:"version"`
	By      string            `json:"by"`
	Agent   string            `json:"agent,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Request is narrowed anew for each start, under the team's policy of that time.
	Request policy.Policy `json:"request"`
	// Project names its folder of uploaded files, which forks share.
	Project   string    `json:"project"`
	Deadline  time.Time `json:"deadline,omitzero"`
	Discarded bool      `json:"discarded,omitempty"`
	// Live stays set after a crash, which kept that start's usage from being recorded.
	Live bool `json:"live,omitempty"`
}

func (s *Sandbox) leasePath() string { return s.team.Dir.Path(leasesDir, s.ID+".json") }

// amend changes the lease, on disk first.
func (s *Sandbox) amend(change func(*lease)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.lease
	change(&changed)
	err := atomicfile.WriteJSON(s.leasePath(), changed)
	if err == nil {
		s.lease = changed
	}
	return err
}

func (s *Sandbox) currentLease() lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lease
}

// unleased returns a sandbox that the fleet doesn't supervise, with the lease that it once had, if any.
func (t *Team) unleased(stored *sandbox.Sandbox) *Sandbox {
	s := &Sandbox{ID: stored.Name, team: t, stored: stored}
	_ = atomicfile.ReadJSON(filepath.Join(stored.Dir(), endedLease), &s.lease) // it only says who made it
	return s
}

// recoverLeases finds the sandboxes of an earlier server, and finishes what it left half done.
func (t *Team) recoverLeases() error {
	if err := errors.Join(os.MkdirAll(t.Dir.Path(leasesDir), 0o700),
		os.MkdirAll(t.Dir.Path(projectsDir), 0o700)); err != nil {
		return err
	}
	entries, err := os.ReadDir(t.Dir.Path(leasesDir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		id, isLease := strings.CutSuffix(entry.Name(), ".json")
		if !isLease {
			continue
		}
		s := &Sandbox{ID: id, team: t, leased: true}
		err := atomicfile.ReadJSON(s.leasePath(), &s.lease)
		if err == nil && s.lease.Version != leaseVersion {
			return fmt.Errorf("%s has format version %d; upgrade Sandpit", s.leasePath(), s.lease.Version)
		}
		if err != nil { // one file that a power cut emptied must not keep the server down
			t.logFailure("read the lease", id, err)
			continue
		}
		t.sandboxes[id] = s
	}
	for _, s := range t.leased() {
		t.logFailure("recover", s.ID, s.recover())
	}
	return nil
}

func (s *Sandbox) recover() (err error) {
	if s.stored, err = s.team.Store.Open(s.ID); errors.Is(err, sandbox.ErrNotFound) {
		return s.forget()
	} else if err != nil {
		return err
	}
	if s.lease.Live {
		err = errors.Join(s.recordLostUsage(), s.amend(func(l *lease) { l.Live = false }))
	}
	if s.lease.Discarded {
		err = errors.Join(err, s.removeFiles())
	}
	return err
}

// removeProject removes the uploaded files, unless a fork still lies over them.
func (s *Sandbox) removeProject() error {
	project := s.currentLease().Project
	for _, other := range s.team.leased() {
		if theirs := other.currentLease(); other != s && theirs.Project == project && !theirs.Discarded {
			return nil
		}
	}
	if err := sandbox.CheckName(project); err != nil { // or a damaged lease would take other projects with it
		return err
	}
	return workspace.RemoveAll(s.team.Dir.Path(projectsDir, project))
}

// forget is for when the store has nothing of the sandbox.
func (s *Sandbox) forget() error {
	err := s.removeProject()
	s.team.mu.Lock()
	delete(s.team.sandboxes, s.ID)
	s.team.mu.Unlock()
	return errors.Join(err, os.RemoveAll(s.leasePath()))
}
