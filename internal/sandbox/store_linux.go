package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/postgres"
	"github.com/sandpit-project/sandpit/internal/state"
)

const (
	recordVersion = 1
	recordFile    = "sandbox.json"
	maxNameLength = 64
)

// ErrNotFound is a name that no sandbox has.
var ErrNotFound = errors.New("no such sandbox")

// Store is the sandboxes in a state folder.
type Store struct {
	State state.Dir
	// Project, if set, is the one that names are looked up in first. It may then have a name that another project has too.
	Project string
	// parent is set in the store of one sandbox's MCP servers, which no command lists.
	parent *Sandbox
	// postgres is set by Sharing.
	postgres *postgres.Server
	// pins is set by WithOneBase.
	pins *pins
}

// Record is what a sandbox was made with. Every start raises its walls from this alone.
type Record struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Project string    `json:"project"`
	// MountAt is where the project appears inside, if not at its own path.
	MountAt string `json:"mount_at,omitempty"`
	// Command is the first one, if there was one.
	Command []string      `json:"command,omitempty"`
	Policy  policy.Policy `json:"policy"`
	Host    Host          `json:"host"`
	Agents  Agents        `json:"agents,omitzero"`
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
func (s *Sandbox) VerifyJournal() (journal.Verdict, error) {
	signer, err := s.signer()
	if err != nil {
		return journal.Verdict{}, err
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

func (st Store) folderPath(folder string) string {
	if st.parent != nil {
		return st.parent.path(serversDir, folder)
	}
	return st.State.Path("sandboxes", folder)
}

// projectMark parts a name from its project in the name of a folder. No name has it.
const projectMark = "@"

func (st Store) ownFolder(name, project string) string {
	return name + projectMark + filepath.Base(st.projectDir(project))
}

// dir is the folder of the sandbox that a name stands for.
func (st Store) dir(name string) string {
	if st.Project == "" || name == "" || strings.Contains(name, projectMark) {
		return st.folderPath(name)
	}
	for _, folder := range []string{st.ownFolder(name, st.Project), name} {
		if _, err := os.Lstat(st.folderPath(folder)); err == nil {
			return st.folderPath(folder)
		}
	}
	if others, _ := filepath.Glob(st.folderPath(name) + projectMark + "*"); len(others) > 0 {
		return others[0]
	}
	return st.folderPath(name)
}

// Open returns the sandbox of that name.
func (st Store) Open(name string) (*Sandbox, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	return st.openFolder(filepath.Base(st.dir(name)))
}

func (st Store) openFolder(folder string) (*Sandbox, error) {
	name, _, _ := strings.Cut(folder, projectMark)
	text, err := os.ReadFile(filepath.Join(st.folderPath(folder), recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %q; `sandpit ls --all` lists them", ErrNotFound, name)
	}
	s := &Sandbox{store: st, folder: folder, saved: true}
	if err == nil {
		err = json.Unmarshal(text, &s.Record)
	}
	if err == nil && s.Version != recordVersion {
		err = fmt.Errorf("it has format version %d; upgrade Sandpit", s.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("open sandbox %s in %s: %w", name, s.Dir(), err)
	}
	s.Name = name
	return s, nil
}

// List returns the sandboxes of a project, or of all if it is "", newest first.
// With an error, it still returns those that it could open.
func (st Store) List(project string) (list []*Sandbox, err error) {
	entries, err := os.ReadDir(st.dir(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, _, _ := strings.Cut(entry.Name(), projectMark); CheckName(name) != nil {
			continue
		}
		s, failure := st.openFolder(entry.Name())
		switch {
		case errors.Is(failure, ErrNotFound): // being made or removed
		case failure != nil:
			err = errors.Join(err, failure)
		case project == "" || s.Project == project:
			list = append(list, s)
		}
	}
	slices.SortFunc(list, func(a, b *Sandbox) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name)) })
	return list, err
}

// Latest returns the project's newest sandbox.
func (st Store) Latest(project string) (*Sandbox, error) {
	list, err := st.List(project)
	if len(list) > 0 {
		return list[0], nil
	}
	return nil, cmp.Or(err, fmt.Errorf("%w in %s; start one with `sandpit run -- COMMAND`", ErrNotFound, project))
}

// CheckName accepts what can name a sandbox or a snapshot.
func CheckName(name string) error {
	allowed := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("-_.", r)
	}
	if name == "" || len(name) > maxNameLength || strings.ContainsAny(name[:1], "-.") || strings.ContainsFunc(name, func(r rune) bool { return !allowed(r) }) {
		return fmt.Errorf("%q can't be a name; use up to %d letters, digits, dots, dashes and underscores, and start with a letter or digit", name, maxNameLength)
	}
	return nil
}

// reserve makes the folder of a new sandbox, and locks it. An empty name gets a made-up one.
func (st Store) reserve(record Record) (*Sandbox, *os.File, error) {
	record.Version, record.Created = recordVersion, time.Now().UTC()
	s, given := &Sandbox{Record: record, store: st}, record.Name != ""
	if err := os.MkdirAll(st.dir(""), 0o700); err != nil {
		return nil, nil, err
	}
	for attempt := 0; ; attempt++ {
		if !given {
			s.Name = makeName(attempt)
		}
		if err := CheckName(s.Name); err != nil {
			return nil, nil, err
		}
		s.folder = s.Name
		if given && st.Project != "" {
			if other, err := st.Open(s.Name); err == nil && other.Project == s.Project {
				s.folder = other.folder
			} else if err == nil {
				s.folder = st.ownFolder(s.Name, s.Project)
			}
		}
		switch err := os.Mkdir(s.Dir(), 0o700); {
		case err == nil:
			lock, err := waitForLock(s.Dir())
			return s, lock, err
		case !errors.Is(err, fs.ErrExist):
			return nil, nil, err
		case given && (attempt > 0 || !st.clearAbandoned(s.folder, 0)):
			return nil, nil, fmt.Errorf("sandbox %[1]s exists; go on in it with `sandpit exec %[1]s -- COMMAND`, or discard it first", s.Name)
		}
	}
}

func makeName(attempt int) string {
	pick := func(words string) string {
		list := strings.Fields(words)
		return list[rand.IntN(len(list))]
	}
	name := pick("amber bold brisk calm clear cool dry fair fine keen light mild neat pale plain quiet red soft still warm") + "-" +
		pick("bay beach cove crab delta dune gull heron isle kelp otter pebble reef seal shell shoal shore tern tide wave")
	if attempt > 1 {
		name += fmt.Sprint("-", rand.IntN(100*attempt*attempt))
	}
	return name
}
