package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
)

const recordVersion, recordFile = 1, "sandbox.json"

// Record is what a sandbox was made with. Every start raises its walls from this alone.
type Record struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Project string    `json:"project"`
	// MountAt is where the project appears inside, if not at its own path.
	MountAt string `json:"mount_at,omitempty"`
	// Command is the first one, if there was one.
	Command []string       `json:"command,omitempty"`
	Policy  policy.Policy  `json:"policy"`
	Host    plan.Host      `json:"host"`
	Agents  profile.Agents `json:"agents,omitzero"`
	// Seeds replace collections of the simulator at a path.
	Seeds map[policy.Path][]string `json:"seeds,omitempty"`
	// SharedCache gives it the download and build caches of the project's other sandboxes.
	SharedCache bool `json:"shared_cache,omitempty"`
	// Temporary is discarded when it ends.
	Temporary bool `json:"temporary,omitempty"`
	// JournalOnly has given up its files, and can't be started again.
	JournalOnly bool `json:"journal_only,omitempty"`
	// From says where a journal was written, if it was received from another machine.
	From string `json:"from,omitempty"`
	// BaseSize is what it took on disk before any command ran. It is measured only under a disk limit.
	BaseSize int64 `json:"base_size,omitempty"`
}

// ProjectInside is the project's path as the agent sees it.
func (r Record) ProjectInside() string { return cmp.Or(r.MountAt, r.Project) }

// Sandbox is a stored sandbox, live or not.
type Sandbox struct {
	Record
	store Store
	// folder is its name, and if another project had that first, a mark of its own project.
	folder string
	saved  bool
}

// Dir is the sandbox's folder, which holds its journal.
func (s *Sandbox) Dir() string { return s.store.folderPath(s.folder) }

func (s *Sandbox) path(parts ...string) string {
	return filepath.Join(s.Dir(), filepath.Join(parts...))
}

func (s *Sandbox) signer() (journal.Signer, error) {
	key, err := s.store.State.Key("journal")
	return journal.Signer{Key: key, ID: s.Name + " " + s.Created.UTC().Format(time.RFC3339Nano)}, err
}

func (s *Sandbox) openJournal() (*journal.Writer, error) {
	signer, err := s.signer()
	if err != nil {
		return nil, err
	}
	// A journal that was removed must not pass for a new one.
	if _, err := os.Lstat(s.path(journal.FileName)); s.saved && errors.Is(err, fs.ErrNotExist) {
		if err := os.WriteFile(s.path(journal.FileName), []byte("\n"), 0o600); err != nil {
			return nil, err
		}
	}
	return journal.Open(s.Dir(), signer)
}

// VerifyJournal checks the journal against its signature.
func (s *Sandbox) VerifyJournal() (journal.Integrity, error) {
	signer, err := s.signer()
	if err != nil {
		return journal.Integrity{}, err
	}
	return journal.Verify(s.Dir(), signer)
}

func (s *Sandbox) save() error {
	text, err := json.Marshal(s.Record)
	if err != nil {
		return err
	}
	s.saved = true
	return atomicfile.Write(s.path(recordFile), text, 0o600)
}

// StateDir holds the state of its simulators and services. A copy of the folder is a copy of that state.
func (s *Sandbox) StateDir() string { return s.path("state") }

func (s *Sandbox) request() plan.Request {
	r := plan.Request{
		Project: s.Project, ProjectInside: s.ProjectInside(), Command: s.Command, Host: s.Host,
		Policy: s.Policy, AgentPolicy: s.Policy, State: string(s.store.State), Dir: s.Dir(), Bases: string(s.bases()),
	}
	if s.store.owner != nil {
		r.AgentPolicy = s.store.owner.policy
	}
	if s.SharedCache {
		r.Caches = s.store.cacheDir(s.Project)
	}
	return r
}
