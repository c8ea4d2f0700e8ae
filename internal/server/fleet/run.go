package fleet

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// run is one start of a leased sandbox. Whoever changes it holds the sandbox's lifecycle lock.
type run struct {
	live  *sandbox.Live
	ended chan struct{} // closed once it has been accounted for
	// walls are what it was given, and terms the latest under which it would get the same.
	walls [sha256.Size]byte
	terms *Terms
	used  time.Time
	idle  <-chan struct{} // set while a command is known to run
}

func (s *Sandbox) running() *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.run
}

// start needs the lifecycle lock.
func (s *Sandbox) start(raise func(*Terms, policy.Policy, sandbox.Options) (*sandbox.Live, error)) (*run, error) {
	t, leased := s.team, s.currentLease()
	terms, err := t.Terms()
	if err != nil {
		return nil, err
	}
	p, err := terms.Confine(leased.Request, "")
	if err == nil {
		err = terms.checkSecrets(p)
	}
	if err != nil {
		return nil, err
	}
	admission, err := terms.Admit(leased.By, leased.Agent, p.Limits)
	if err != nil {
		return nil, err
	}
	var live *sandbox.Live
	if err = s.amend(func(l *lease) { l.Live = true }); err == nil {
		live, err = raise(terms, p, admission.Options)
	}
	if err != nil {
		t.logFailure("account for a start", s.ID,
			errors.Join(admission.Done(sandbox.Outcome{}), s.amend(func(l *lease) { l.Live = false })))
		return nil, t.Tell(err)
	}
	r := &run{live: live, ended: make(chan struct{}), walls: terms.walls(p), terms: terms, used: time.Now()}
	s.mu.Lock()
	s.stored, s.run = live.Sandbox, r
	s.mu.Unlock()
	go s.supervise(r, admission)
	return r, nil
}

func (s *Sandbox) supervise(r *run, admission *Admission) {
	<-r.live.Ending()
	outcome, err := r.live.Close()
	s.team.logFailure("stop", s.ID,
		errors.Join(err, admission.Done(outcome), s.amend(func(l *lease) { l.Live = false })))
	s.mu.Lock()
	s.run = nil
	s.mu.Unlock()
	if !s.currentLease().Discarded {
		s.team.noteStopped(s)
		if outcome.Changes != "" {
			s.syncLater()
		}
	}
	close(r.ended)
}

// stop needs the lifecycle lock.
func (s *Sandbox) stop() {
	if r := s.running(); r != nil {
		r.live.End()
		<-r.ended
	}
}

// Wake starts the sandbox unless it is live, and counts as a use of it.
func (s *Sandbox) Wake() (*sandbox.Live, error) {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if err := s.checkManaged(); err != nil {
		return nil, err
	}
	if r := s.running(); r != nil {
		select {
		case <-r.live.Ending():
			<-r.ended
		default:
			r.used = time.Now()
			return r.live, nil
		}
	}
	r, err := s.start(func(_ *Terms, p policy.Policy, options sandbox.Options) (*sandbox.Live, error) {
		stored := s.Stored()
		stored.Policy, stored.Host = p, s.team.Host
		return stored.Start(options)
	})
	if err != nil {
		return nil, err
	}
	return r.live, nil
}

// Exec is a sandbox.Starter, as in files.In(s.Exec). It wakes the sandbox, and adds its variables.
func (s *Sandbox) Exec(c sandbox.Command) (*isolate.Process, error) {
	if own := s.currentLease().Env; own != nil {
		env := maps.Clone(own)
		maps.Copy(env, c.Env)
		c.Env = env
	}
	for retried := false; ; retried = true {
		live, err := s.Wake()
		if err != nil {
			return nil, err
		}
		process, err := live.Exec(c)
		if _, ofHost := errors.AsType[*fs.PathError](err); ofHost {
			return nil, err
		} else if !errors.Is(err, isolate.ErrEnded) { // such as a folder or a program that isn't there
			return process, refusal.Invalid.Wrap(err)
		} else if retried {
			return nil, s.team.Tell(err)
		}
		live.End() // its init may have been killed
	}
}
