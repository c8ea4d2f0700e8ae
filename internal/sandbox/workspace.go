package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/control"
	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
	"github.com/sandpit-project/sandpit/internal/workspace/warm"
)

const workspaceDir, basesDir, warmDir = "workspace", "bases", "warm"

func (s *Sandbox) bases() base.Store { return base.Store(s.store.projectDir(s.Project, basesDir)) }

func (s *Sandbox) workspaceEnv() workspace.Env {
	user := isolate.AgentUser()
	env := workspace.Env{Sandbox: s.Name, Bases: s.bases(), User: s.Host.GitUser()}
	if env.Owner = (tree.Owner{UID: uint32(user.UID), GID: uint32(user.GID)}); s.SharedCache {
		env.Warm = s.store.projectDir(s.Project, warmDir)
	}
	return env
}

// keepWarm also frees what the kept output replaces.
func (l *Live) keepWarm() error {
	kept, err := l.workspace.KeepWarm(l.Temporary)
	if kept {
		_, err = l.store.sweepBases(l.bases(), false)
	}
	return err
}

func (s *Sandbox) createWorkspace() (_ *workspace.Workspace, err error) {
	options, env := s.request().WorkspaceOptions(), s.workspaceEnv()
	if s.store.pins != nil {
		if env.Picture, err = s.store.pins.Of(options, env); err != nil {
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
	if _, closed := os.Lstat(s.path(control.SocketName)); err != nil || closed != nil {
		return staged, err
	}
	return staged, staged.Tidy()
}

func (s *Sandbox) resumeWorkspace() (*workspace.Workspace, error) {
	if err := s.finishRestore(); err != nil {
		return nil, err
	}
	return s.stoppedWorkspace()
}

// Outside returns where the agent has left files in its home, and so beside the project. No apply takes those.
func (s *Sandbox) Outside() []string {
	return workspace.Outside(s.path("home"), hostpath.Real(s.Host.Home), s.Project)
}

// Pull brings the host's changes into the sandbox. One that is live is paused meanwhile.
func (s *Sandbox) Pull(choices merge.Choices, progress func(string)) (pulled workspace.Pulled, _ error) {
	err := s.Hold(func(held Held) (err error) {
		held.Workspace.Progress = progress
		if pulled, err = held.Workspace.Pull(choices, held.mounted); err != nil || pulled.Failed() {
			return err
		}
		return held.Journal.Append(journal.Event{Kind: journal.KindPull, Summary: termtext.Count(pulled.Files, "file")})
	})
	return pulled, err
}

// mountedBy gets staged folders from a supervisor, as the agent has them.
func mountedBy(supervisor *control.Client) workspace.Mounted {
	return func(folder string) (*tree.Tree, error) {
		if err := control.Send(supervisor, opFolder, []byte(folder)); err != nil {
			return nil, err
		}
		_, fds, err := control.Receive[control.None](supervisor)
		if err != nil {
			return nil, err
		} else if user := isolate.AgentUser(); user.ForRoot {
			return tree.Adopt(fds[0], folder, &tree.Owner{UID: uint32(user.HostUID), GID: uint32(user.HostGID)}), nil
		}
		return tree.Adopt(fds[0], folder, nil), nil
	}
}

func (s *session) openFolder(folder []byte, _ []int) error {
	if string(folder) == s.live.Project {
		folder = []byte(s.live.ProjectInside())
	}
	fd, err := s.live.walls.OpenFolder(string(folder))
	if err != nil {
		return s.Fail(err)
	}
	defer ipc.CloseAll(fd)
	return control.Reply(s.Session, control.None{}, fd)
}

// WithOneBase returns a store whose sandboxes all start from the project as the first of them found it.
// Call release when no more will be made.
func (st Store) WithOneBase() (_ Store, release func()) {
	st.pins = &workspace.Pins{}
	return st, st.pins.Release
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
		if !all {
			used = warm.Layers(filepath.Join(filepath.Dir(string(store)), warmDir))
		}
		var visit func(dir string)
		visit = func(dir string) {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				layers, failure := workspace.PictureLayers(filepath.Join(dir, entry.Name(), workspaceDir))
				used, err = append(used, layers...), errors.Join(err, failure)
				visit(filepath.Join(dir, entry.Name(), childrenDir))
			}
		}
		visit(st.State.Path("sandboxes"))
		return used, err
	})
}
