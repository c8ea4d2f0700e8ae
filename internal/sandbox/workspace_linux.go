package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const workspaceDir, basesDir = "workspace", "bases"

func (s *Sandbox) bases() base.Store { return base.Store(s.store.projectDir(s.Project, basesDir)) }

func (s *Sandbox) workspaceEnv() workspace.Env {
	user := jail.AgentUser()
	return workspace.Env{Sandbox: s.Name, Bases: s.bases(), User: s.Host.gitUser(), Owner: tree.Owner{UID: uint32(user.UID), GID: uint32(user.GID)}}
}

func (s *Sandbox) workspaceOptions() workspace.Options {
	files := s.Policy.Files
	options := workspace.Options{
		Project: s.Project, Mode: workspace.Mode(s.Policy.Workspace),
		Hide: append(asStrings(files.Hide), s.secretGlobs()...), Show: asStrings(files.Show), Replace: map[string]string{},
	}
	for inside, standIn := range files.Replace {
		options.Replace[string(inside)] = string(standIn)
	}
	grants, _ := s.resolveGrants(slices.Concat(files.Read, files.Write)) // the view says what is wrong with them
	for _, grant := range grants {
		if name, inside := strings.CutPrefix(grant.Real, s.Project+"/"); inside && grant.IsDir {
			options.Mounted = append(options.Mounted, name)
		}
	}
	return options
}

func (s *Sandbox) createWorkspace() (_ *workspace.Workspace, err error) {
	options, env := s.workspaceOptions(), s.workspaceEnv()
	if s.store.pins != nil {
		if env.Picture, err = s.store.pins.of(options, env); err != nil {
			return nil, err
		}
	}
	return workspace.Create(s.path(workspaceDir), options, env)
}

// Workspace opens the staged changes. To have them hold still, use Hold.
func (s *Sandbox) Workspace() (*workspace.Workspace, error) {
	if s.JournalOnly {
		return nil, fmt.Errorf("only the journal of %s is kept; see `sandpit log %[1]s`", s.Name)
	}
	return workspace.Open(s.path(workspaceDir), s.workspaceEnv(), s.IsLive)
}

// stoppedWorkspace is Workspace for the holder of the lock. It clears up after a supervisor that was killed.
func (s *Sandbox) stoppedWorkspace() (*workspace.Workspace, error) {
	staged, err := s.Workspace()
	if _, closed := os.Lstat(s.path(controlName)); err != nil || closed != nil {
		return staged, err
	}
	return staged, staged.Tidy()
}

// Pull brings the host's changes into the sandbox. One that is live is paused meanwhile.
func (s *Sandbox) Pull(choices merge.Choices, progress func(string)) (pulled workspace.Pulled, _ error) {
	err := s.Hold(func(held Held) (err error) {
		held.Workspace.Progress = progress
		if pulled, err = held.Workspace.Pull(choices, held.mounted); err != nil || pulled.Failed() {
			return err
		}
		return held.Journal.Append(journal.Event{Kind: KindPull, Summary: termtext.Count(pulled.Files, "file")})
	})
	return pulled, err
}

// openFolder gets a staged folder from the supervisor, as the agent has it.
func (c *client) openFolder(folder string) (*tree.Tree, error) {
	if err := send(c, opFolder, []byte(folder)); err != nil {
		return nil, err
	}
	_, fds, err := receive[none](c)
	if err != nil {
		return nil, err
	} else if user := jail.AgentUser(); user.StandsIn {
		return tree.Adopt(fds[0], folder, &tree.Owner{UID: uint32(user.HostUID), GID: uint32(user.HostGID)}), nil
	}
	return tree.Adopt(fds[0], folder, nil), nil
}

func (s *session) openFolder(r request) error {
	var folder []byte
	if err := json.Unmarshal(r.Body, &folder); err != nil {
		return reply(s, none{}, err)
	} else if string(folder) == s.live.Project {
		folder = []byte(s.live.ProjectInside())
	}
	fd, err := s.live.jail.Folder(string(folder))
	if err != nil {
		return reply(s, none{}, err)
	}
	defer wire.CloseAll([]int{fd})
	return reply(s, none{}, nil, fd)
}

// pins are the pictures that a store's sandboxes start from, by the options that they were taken with.
type pins struct {
	mu       sync.Mutex
	pictures map[string]*base.Picture
	holds    []io.Closer
}

// WithOneBase returns a store whose sandboxes all start from the project as the first of them found it.
// Call release when no more will be made.
func (st Store) WithOneBase() (_ Store, release func()) {
	st.pins = &pins{pictures: map[string]*base.Picture{}}
	return st, func() {
		for _, hold := range st.pins.holds {
			hold.Close()
		}
	}
}

func (p *pins) of(options workspace.Options, env workspace.Env) (*base.Picture, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	options.Mode = ""
	key := fmt.Sprintf("%#v", options)
	if p.pictures[key] == nil {
		picture, hold, err := workspace.Pin(options, env)
		if err != nil {
			return nil, err
		}
		p.pictures[key], p.holds = picture, append(p.holds, hold)
	}
	return p.pictures[key], nil
}

// RemoveUnusedBases frees the pictures that no sandbox needs, of one project or of all, and returns how much that was.
func (st Store) RemoveUnusedBases(project string) (freed int64, err error) {
	stores := []string{st.projectDir(project, basesDir)}
	if project == "" {
		stores, _ = filepath.Glob(st.State.Path("projects", "*", basesDir))
	}
	for _, store := range stores {
		size, failure := st.sweepBases(base.Store(store), true)
		freed, err = freed+size, cmp.Or(err, failure)
	}
	return freed, err
}

// sweepBases goes by folders, so that it also finds a sandbox that is still being made.
func (st Store) sweepBases(store base.Store, all bool) (int64, error) {
	return store.Sweep(all, func() (used []string, err error) {
		var visit func(dir string)
		visit = func(dir string) {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				layers, failure := workspace.PictureLayers(filepath.Join(dir, entry.Name(), workspaceDir))
				used, err = append(used, layers...), errors.Join(err, failure)
				visit(filepath.Join(dir, entry.Name(), serversDir))
			}
		}
		visit(st.State.Path("sandboxes"))
		return used, err
	})
}
