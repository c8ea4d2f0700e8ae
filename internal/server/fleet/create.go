package fleet

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/archive"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

const (
	// Workspace is where a sandbox has its project, and where commands start.
	Workspace = "/workspace"
	// MaxTimeout bounds a deadline.
	MaxTimeout = 30 * 24 * time.Hour

	maxStored    = 10_000
	maxAgentName = 100
	maxPairs     = 256
	maxPairsSize = 128 << 10
)

// Spec describes a new sandbox. The zero value has an empty project and all that the team's policy allows.
type Spec struct {
	// Agent is the name that its usage stands under.
	Agent  string
	Labels map[string]string
	// Env is for each of its commands. Unlike a policy's `env.set`, it stays out of the journal.
	Env map[string]string
	// Policy narrows the team's.
	Policy policy.Policy
	// Timeout, unless 0, is when it is discarded.
	Timeout time.Duration
	// Archive, unless nil, holds its project.
	Archive io.Reader
}

func (spec Spec) validate() error {
	size := 0
	for _, pairs := range []map[string]string{spec.Labels, spec.Env} {
		for name, value := range pairs {
			size += len(name) + len(value)
		}
	}
	switch {
	case len(spec.Agent) > maxAgentName:
		return refusal.Invalid.Errorf("an agent's name has at most %d bytes", maxAgentName)
	case len(spec.Labels)+len(spec.Env) > maxPairs || size > maxPairsSize:
		return refusal.TooLarge.Errorf("a sandbox has at most %d labels and variables, of %d KiB in all", maxPairs,
			maxPairsSize>>10)
	}
	return cmp.Or(checkEnv(spec.Env), checkTimeout(spec.Timeout), team.CheckPolicySize(spec.Policy))
}

func checkTimeout(timeout time.Duration) error {
	if timeout < 0 || timeout > MaxTimeout {
		return refusal.Invalid.Errorf("a timeout lies between zero and %s", team.Period(MaxTimeout))
	}
	return nil
}

func deadlineIn(timeout time.Duration) time.Time {
	if timeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(timeout).UTC()
}

// reserve returns a sandbox that has only its lease. The caller has its turn.
func (t *Team) reserve(with func(id string) lease) (*Sandbox, error) {
	if len(t.leased()) >= maxStored {
		return nil, refusal.OverQuota.Errorf("a team keeps at most %d sandboxes, live or stopped; discard some",
			maxStored)
	}
	s := &Sandbox{ID: team.RandomHex(10), team: t, leased: true}
	if err := s.amend(func(l *lease) { *l = with(s.ID) }); err != nil {
		return nil, err
	}
	s.lifecycle.Lock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sandboxes[s.ID] = s
	return s, nil
}

// Create makes a sandbox and starts it.
func (t *Team) Create(by team.Caller, spec Spec) (*Sandbox, error) {
	spec.Policy.Version = 1
	if err := errors.Join(by.Need(team.Developer), spec.validate()); err != nil {
		return nil, err
	} else if t.IsLocal() {
		return nil, refusal.Conflict.Errorf(
			"the local team's sandboxes are made by `sandpit run`; for the API, add a team with `sandpit team add`")
	}
	s, err := t.reserve(func(id string) lease {
		return lease{
			Version: leaseVersion, By: by.Name, Agent: spec.Agent, Labels: spec.Labels, Env: spec.Env,
			Request: spec.Policy, Project: id,
		}
	})
	if err != nil {
		return nil, err
	}
	defer s.lifecycle.Unlock()
	_, err = s.start(func(terms *Terms, p policy.Policy, options sandbox.Options) (*sandbox.Live, error) {
		project := t.Dir.Path(projectsDir, s.ID)
		if err := makeProject(project, spec.Archive, terms); err != nil {
			return nil, err
		}
		if err := s.amend(func(l *lease) { l.Deadline = deadlineIn(spec.Timeout) }); err != nil {
			return nil, err
		}
		return t.Store.Create(
			sandbox.Record{
				Name: s.ID, Project: project, MountAt: Workspace, Policy: p, Host: t.Host,
				Agents: profile.Agents{Applied: true},
			},
			options,
		)
	})
	if err != nil {
		t.logFailure("clean up", s.ID, s.forget())
		return nil, err
	}
	return s, nil
}

func makeProject(dir string, packed io.Reader, terms *Terms) error {
	if err := os.Mkdir(dir, 0o755); err != nil || packed == nil {
		return err
	}
	left, err := terms.DiskLeft()
	if err != nil {
		return err
	}
	limits := archive.DefaultLimits()
	limits.Bytes = min(limits.Bytes, left)
	if err := archive.Unpack(quotaReader{packed, terms}, dir, limits); err != nil {
		return err
	}
	if terms.Quotas.Disk > 0 {
		terms.team.measureDisk()
	}
	return nil
}

// quotaReader keeps an upload from holding up the server's end, and several at once from each taking all that
// is left of the disk quota.
type quotaReader struct {
	io.Reader
	terms *Terms
}

func (r quotaReader) Read(p []byte) (int, error) {
	_, full := r.terms.DiskLeft()
	if err := cmp.Or(r.terms.team.fleet.checkOpen(), full); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// Fork makes a stopped sandbox with the same policy, files and deadline, and a journal of its own.
func (s *Sandbox) Fork(by team.Caller) (*Sandbox, error) {
	terms, err := s.team.Terms()
	if err != nil {
		return nil, err
	}
	if _, err := terms.DiskLeft(); err != nil {
		return nil, err
	}
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if err := s.checkManaged(); err != nil {
		return nil, err
	}
	fork, err := s.team.reserve(func(string) lease {
		copied := s.currentLease()
		copied.By, copied.Live = by.Name, false
		return copied
	})
	if err != nil {
		return nil, err
	}
	defer fork.lifecycle.Unlock()
	stored, err := s.Stored().Fork(fork.ID)
	if err != nil {
		s.team.logFailure("clean up", fork.ID, fork.forget())
		return nil, s.team.Tell(err)
	}
	fork.mu.Lock()
	defer fork.mu.Unlock()
	fork.stored = stored
	return fork, nil
}
