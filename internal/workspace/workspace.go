package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Mode is how the project's files reach the sandbox. Empty means Staged where that can work, and else Copy.
type Mode string

const (
	Staged   Mode = "staged"
	Copy     Mode = "copy"
	Direct   Mode = "direct"
	ReadOnly Mode = "read-only"
)

// Options are fixed when a workspace is made.
type Options struct {
	Project string `json:"project"`
	Mode    Mode   `json:"mode"`
	// Stage are more folders, which are treated as the project is.
	Stage []string `json:"stage,omitempty"`
	// Hide and Show are patterns as in .gitignore. Show lifts only the default hiding of secret files.
	Hide []string `json:"hide,omitempty"`
	Show []string `json:"show,omitempty"`
	// Replace maps a file in the project to the host file that stands in for it.
	Replace map[string]string `json:"replace,omitempty"`
	// Mounted are folders of the project that the sandbox gets straight from the host.
	Mounted []string `json:"mounted,omitempty"`
}

// Env is what a workspace is told of its surroundings each time that it is opened.
type Env struct {
	// Sandbox is the name of the one that it belongs to.
	Sandbox string
	Bases   base.Store
	User    gitconfig.User
	// Owner is whose the files are inside.
	Owner tree.Owner
	// Progress, if set, is told how a long copy is going.
	Progress func(string)
	// Warm, if set, is the folder through which the project's sandboxes pass on dependencies and build output.
	Warm string
	// Picture, if set, is the base of a new workspace. It comes from Pin.
	Picture *base.Picture
}

// Workspace is one sandbox's version of a project. Several processes may have it open: every
// method locks it and reads its state afresh.
type Workspace struct {
	Env
	dir     string
	options Options
	// unsaved is the state until the first Prepare stores it.
	unsaved *state
	// prepared is when Prepare was last called.
	prepared time.Time
}

// Create makes a workspace in dir, which must not exist. Prepare should follow at once, and stores it.
func Create(dir string, o Options, env Env) (*Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	w := &Workspace{Env: env, dir: dir}
	if err := w.create(o); err != nil {
		return nil, errors.Join(err, RemoveAll(dir))
	}
	return w, nil
}

func (w *Workspace) create(o Options) error {
	if real, err := filepath.EvalSymlinks(w.dir); err != nil {
		return err
	} else if tree.Within(real, o.Project) {
		return fmt.Errorf("the state folder lies inside the project %s; set SANDPIT_HOME to a folder outside it",
			o.Project)
	}
	s, err := newState(o)
	if err != nil {
		return err
	}
	switch o.Mode {
	case "", ReadOnly:
		dir, err := tree.Open(w.dir)
		if err != nil {
			return err
		}
		defer dir.Close()
		if why := dir.WhyNoOverlay(); why != "" {
			s.Copied = "the state folder " + why
		}
		if o.Mode == "" {
			s.Mode = map[bool]Mode{true: Staged, false: Copy}[s.Copied == ""]
		}
	case Staged, Copy, Direct:
	default:
		return fmt.Errorf("unknown workspace mode %q", o.Mode)
	}
	w.options, w.unsaved = s.Options, s
	return nil
}

func newState(o Options) (s *state, err error) {
	s = &state{Version: stateVersion, Options: o, Folders: rootsOf(o)}
	s.Replace, err = resolveReplacements(o)
	return s, err
}

// Open opens the workspace that Create made in dir. One of an earlier release is converted, unless it is running.
func Open(dir string, env Env, isRunning func() bool) (*Workspace, error) {
	w := &Workspace{Env: env, dir: dir}
	s, err := w.load()
	if errors.Is(err, errOldFormat) && isRunning() {
		return nil, fmt.Errorf("an earlier release is running %s; first run `sandpit stop %[1]s`", env.Sandbox)
	} else if errors.Is(err, errOldFormat) {
		if err = w.migrate(); err == nil {
			s, err = w.load()
		}
	}
	if err != nil {
		return nil, err
	}
	w.options = s.Options
	return w, nil
}

// Project returns the project's folder.
func (w *Workspace) Project() string { return w.options.Project }

// Mode returns the mode in use, which is never empty.
func (w *Workspace) Mode() Mode { return w.options.Mode }

func (w *Workspace) path(parts ...string) string {
	return filepath.Join(w.dir, filepath.Join(parts...))
}

// RemoveAll removes a folder that an agent may have filled with anything.
func RemoveAll(dir string) error { return tree.RemoveAll(dir) }

// DiskUse returns the bytes on disk below dir. With an error, it is the sum of what could be reached.
func DiskUse(dir string) (int64, error) { return tree.DiskUse(dir) }

// CopyTree copies a folder that an agent may have filled with anything. to is missing or empty.
func CopyTree(from, to string) error { return tree.Copier{}.Copy(from, to) }
