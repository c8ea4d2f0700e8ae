package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// ErrNotFound is a name that no sandbox has.
var ErrNotFound = errors.New("no such sandbox")

// Store is the sandboxes in a state folder.
type Store struct {
	State state.Dir
	// Project, if set, is the one that names are looked up in first. It may then have a name that another project has
	// too.
	Project string
	// owner is set in the store of one sandbox's children, which no command lists.
	owner *owner
	// pins is set by WithOneBase.
	pins *workspace.Pins
}

// owner is what children's sandboxes take from the agent's: where they lie, and its policy.
type owner struct {
	dir    string
	policy policy.Policy
}

func (st Store) folderPath(folder string) string {
	if st.owner != nil {
		return filepath.Join(st.owner.dir, folder)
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
	slices.SortFunc(list, func(a, b *Sandbox) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name))
	})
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

// reserve makes the folder of a new sandbox, and locks it. An empty name gets a made-up one.
func (st Store) reserve(record Record) (_ *Sandbox, none filelock.Lock, _ error) {
	record.Version, record.Created = recordVersion, time.Now().UTC()
	s, given := &Sandbox{Record: record, store: st}, record.Name != ""
	if err := os.MkdirAll(st.dir(""), 0o700); err != nil {
		return nil, none, err
	}
	for attempt := 0; ; attempt++ {
		if !given {
			s.Name = makeName(attempt)
		}
		if err := CheckName(s.Name); err != nil {
			return nil, none, err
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
			lock, err := lockDir(s.Dir(), filelock.Exclusive)
			return s, lock, err
		case !errors.Is(err, fs.ErrExist):
			return nil, none, err
		case given && (attempt > 0 || !st.clearAbandoned(s.folder, 0)):
			return nil, none, fmt.Errorf(
				"sandbox %[1]s exists; go on in it with `sandpit exec %[1]s -- COMMAND`, or discard it first", s.Name)
		}
	}
}
