// Package cover hides the secret files of folders that a sandbox sees as they are: granted ones, toolchains, and the
// project in direct mode. It covers each with a mount. A new file has no cover, and a file that is saved by a rename
// loses its own, so the supervisor keeps looking.
package cover

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const (
	// coversInside is where init finds the covers that it mounts while the sandbox runs.
	coversInside = "/run/sandpit/covers"
	coverPeriod  = 500 * time.Millisecond
)

type liveFolder struct {
	base.Root
	writable bool
}

// Covers are those of one start of a sandbox.
type Covers struct {
	plan *plan.Plan
	show []string

	mu      sync.Mutex
	files   *workspace.Covers
	folders []liveFolder
	// spared are the files that the policy grants by name, and those that the agent may have made.
	spared tree.Set
	// covered has what lay at each path when it was last covered.
	covered map[string]tree.Info
	// looked is when the start's own look ended, which needn't be repeated at once.
	looked time.Time
	// idleSince is when the last command ended, in nanoseconds. It is 0 while one runs.
	idleSince atomic.Int64
}

// Add covers the secrets in a plan's granted folders and toolchains. The caller must Close the result, error or not.
func Add(p *plan.Plan) (*Covers, error) {
	c := &Covers{plan: p}
	for _, glob := range p.Policy.Files.Show {
		c.show = append(c.show, string(glob))
	}
	return c, errors.Join(c.hideInGrants(), c.hideInTools())
}

// Follow keeps looking in the parts of the workspace that are the host's own.
func (c *Covers) Follow(layout workspace.Layout) {
	for _, root := range layout.Roots {
		if root.Live != nil && c.files != nil {
			c.watch(liveFolder{*root.Live, true}, root.Cover)
		}
	}
}

// SetBusy says whether a command is running.
func (c *Covers) SetBusy(busy bool) {
	if busy {
		c.idleSince.Store(0)
	} else {
		c.idleSince.Store(time.Now().UnixNano())
	}
}

func (c *Covers) hideInGrants() error {
	if len(c.plan.Granted) == 0 && c.plan.Policy.Workspace != policy.Direct || !wall.Up(wall.Hiding) {
		return nil
	}
	named, err := c.plan.Grants()
	if err != nil {
		return err
	}
	c.spared, c.covered = tree.Set{}, map[string]tree.Info{}
	for _, grant := range named {
		c.spared[grant.Real] = true
	}
	dir := filepath.Join(c.plan.Dir, "covers")
	if c.files, err = workspace.NewCovers(dir); err != nil {
		return err
	}
	c.plan.AddOwn(spec.Mount{Kind: spec.Bind, Target: coversInside, Source: dir})
	for _, path := range c.plan.Granted {
		folder := liveFolder{base.Root{Path: path}, slices.Contains(c.plan.WriteThrough, path)}
		// These are mounted over it, with hiding of their own.
		for _, other := range slices.Concat([]string{c.plan.Project, c.plan.AllState()}, c.plan.Granted,
			c.plan.Staged()) {
			if name, below := strings.CutPrefix(other, path+"/"); below {
				folder.Empty = append(folder.Empty, name)
			}
		}
		if err := c.hideIn(folder); err != nil {
			return err
		}
	}
	return nil
}

// hideInTools covers the secrets that a user keeps beside programs, such as a script in ~/bin with a token in it.
func (c *Covers) hideInTools() error {
	for _, path := range c.plan.Tools {
		if base.IsInstalled(path) || !wall.Up(wall.Hiding) {
			continue
		}
		found, err := c.search(liveFolder{Root: base.Root{Path: path, IsToolchain: true}})
		if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission) {
			continue // a single program, or a folder that the agent can't list either
		} else if err != nil {
			return err
		}
		for _, name := range found.Hidden {
			if info, err := os.Lstat(filepath.Join(path, name)); err == nil && info.Mode().IsRegular() {
				c.plan.Blank(filepath.Join(path, name))
				c.plan.Hidden = append(c.plan.Hidden, filepath.Join(path, name))
			}
		}
	}
	return nil
}

// OpenSecrets returns the secret files that the agent can read all the same, named as in the plan's Hidden.
func (c *Covers) OpenSecrets() (base.Opened, error) {
	open, err := workspace.OpenSecrets(c.plan.WorkspaceOptions())
	for _, folder := range c.folders {
		if folder.Path == c.plan.Project || folder.IsGit {
			continue
		}
		more, failure := base.Open(folder.Root, c.show)
		for _, name := range more.Files {
			open.Files = append(open.Files, filepath.Join(folder.Path, name))
		}
		for _, file := range more.Past {
			file.Path = filepath.Join(folder.Path, file.Path)
			open.Past = append(open.Past, file)
		}
		open.Notes, err = append(open.Notes, more.Notes...), errors.Join(err, failure)
	}
	return open, err
}

func (c *Covers) hideIn(folder liveFolder) error {
	found, err := c.search(folder)
	if err != nil {
		return err
	}
	byPath, err := c.files.For(folder.Path, found, c.plan.Host.Home)
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		c.plan.Cover(path, byPath[path])
	}
	for _, name := range found.Hidden {
		c.plan.Hidden = append(c.plan.Hidden, filepath.Join(folder.Path, name))
	}
	c.plan.WorkTrees = append(c.plan.WorkTrees, found.WorkTrees...)
	c.watch(folder, byPath)
	return err
}

func (c *Covers) search(folder liveFolder) (base.Findings, error) {
	found, err := base.Store(c.plan.Bases).Search(folder.Root, c.show, c.plan.Host.Home)
	if err != nil {
		return found, fmt.Errorf("look for secret files in %s: %w", folder.Path, err)
	}
	isSpared := func(name string) bool { return c.spared[filepath.Join(folder.Path, name)] }
	found.Hidden, found.Cleaned = slices.DeleteFunc(found.Hidden, isSpared), slices.DeleteFunc(found.Cleaned, isSpared)
	return found, nil
}

func (c *Covers) watch(folder liveFolder, covered map[string]string) {
	c.folders, c.looked = append(c.folders, folder), time.Now()
	c.idleSince.Store(c.looked.UnixNano())
	for path := range covered {
		c.covered[path] = tree.Info{} // which makes the first look check it
	}
}

// Close ends the looking.
func (c *Covers) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folders = nil; c.files != nil {
		c.files.Close()
	}
	return nil
}

// Mount is isolate.Instance.Cover.
type Mount func(path, source string) (done bool, err error)

// Keep refreshes the covers now and then until ending is closed, or that fails. It takes at most a twentieth of the
// time.
func (c *Covers) Keep(ending <-chan struct{}, mount Mount) error {
	for pause := coverPeriod; c.files != nil; {
		select {
		case <-ending:
			return nil
		case <-time.After(pause):
		}
		start := time.Now()
		if err := c.Refresh(mount); err != nil {
			return err
		}
		pause = max(coverPeriod, 20*time.Since(start))
	}
	return nil
}

// Refresh covers the secrets that have come, or been replaced, since the last look.
func (c *Covers) Refresh(mount Mount) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.looked) < 20*time.Millisecond {
		return nil
	}
	for _, folder := range c.folders {
		host, err := tree.Open(folder.Path)
		if tree.Missing(err) {
			continue
		} else if err != nil {
			return err
		}
		err = c.refreshIn(folder, host, mount)
		if host.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Covers) refreshIn(folder liveFolder, host *tree.Tree, mount Mount) error {
	found, err := c.search(folder)
	if err != nil {
		return err
	}
	for name := range folder.Replace {
		found.Hidden = append(found.Hidden, name)
	}
	stamps, idleSince := map[string]tree.Info{}, c.idleSince.Load()
	needsNone := func(name string) bool {
		path := filepath.Join(folder.Path, name)
		now, _ := host.Stat(name) // one that has gone gets no cover
		before, known := c.covered[path]
		// What appears where the agent can write, while it runs, is taken for its own.
		c.spared[path] = !known && folder.writable && (idleSince == 0 || now.Ctime < idleSince)
		stamps[path] = now
		return c.spared[path] || now == before
	}
	found.Hidden, found.Cleaned = slices.DeleteFunc(found.Hidden, needsNone),
		slices.DeleteFunc(found.Cleaned, needsNone)
	byPath, err := c.files.For(folder.Path, found, c.plan.Host.Home)
	if err != nil {
		return err
	}
	for path, source := range byPath {
		c.covered[path] = tree.Info{}
		if done, err := mount(path, filepath.Join(coversInside, filepath.Base(source))); err != nil {
			return err
		} else if done {
			c.covered[path] = stamps[path]
		}
	}
	return nil
}
