package sandbox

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

	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/jail/wall"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// A granted folder, and the project in direct mode, is seen as it is. Its secrets are covered by mounts. A new file has
// no cover, and a file that is saved by a rename loses its own, so the supervisor keeps looking.

const (
	// coversInside is where init finds the covers that it mounts while the sandbox runs.
	coversInside = "/run/sandpit/covers"
	coverPeriod  = 500 * time.Millisecond
)

type liveFolder struct {
	base.Root
	writable bool
}

type covers struct {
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

// hideInGrants covers the secret files of granted folders.
func (l *Live) hideInGrants(v *surroundings) error {
	c := &l.covers
	if len(v.granted) == 0 && l.Policy.Workspace != "direct" || !wall.Up(wall.Hiding) {
		return nil
	}
	named, err := l.resolveGrants(slices.Concat(l.Policy.Files.Read, l.Policy.Files.Write))
	if err != nil {
		return err
	}
	c.spared, c.covered = tree.Set{}, map[string]tree.Info{}
	for _, grant := range named {
		c.spared[grant.Real] = true
	}
	if c.files, err = workspace.NewCovers(l.path("covers")); err != nil {
		return err
	}
	v.view.Add(wire.Mount{Kind: wire.Bind, Target: coversInside, Source: l.path("covers")}, l.ownFiles())
	for _, path := range v.granted {
		folder := liveFolder{base.Root{Path: path}, slices.Contains(v.writeThrough, path)}
		// These are mounted over it, with hiding of their own.
		for _, other := range append([]string{l.Project, l.allState()}, v.granted...) {
			if name, below := strings.CutPrefix(other, path+"/"); below {
				folder.Empty = append(folder.Empty, name)
			}
		}
		if err := l.hideIn(v, folder); err != nil {
			return err
		}
	}
	return nil
}

// hideInTools covers the secrets that a user keeps beside programs, such as a script in ~/bin with a token in it.
func (l *Live) hideInTools(v *surroundings) error {
	for _, path := range v.tools {
		if base.IsInstalled(path) || !wall.Up(wall.Hiding) {
			continue
		}
		found, err := l.search(liveFolder{Root: base.Root{Path: path, IsToolchain: true}})
		if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission) {
			continue // a single program, or a folder that the agent can't list either
		} else if err != nil {
			return err
		}
		for _, name := range found.Hidden {
			if info, err := os.Lstat(filepath.Join(path, name)); err == nil && info.Mode().IsRegular() {
				v.view.Add(wire.Mount{Kind: wire.Blank, Target: filepath.Join(path, name), Optional: true})
				v.hidden = append(v.hidden, filepath.Join(path, name))
			}
		}
	}
	return nil
}

// OpenSecrets returns the secret files that the agent can read all the same, named as in Hidden.
func (l *Live) OpenSecrets() (base.Opened, error) {
	open, err := workspace.OpenSecrets(l.workspaceOptions())
	for _, folder := range l.covers.folders {
		if folder.Path == l.Project || folder.IsGit {
			continue
		}
		more, failure := base.Open(folder.Root, asStrings(l.Policy.Files.Show))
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

func (l *Live) hideIn(v *surroundings, folder liveFolder) error {
	found, err := l.search(folder)
	if err != nil {
		return err
	}
	byPath, err := l.covers.files.For(folder.Path, found, l.Host.Home)
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		l.cover(v.view, path, byPath[path])
	}
	for _, name := range found.Hidden {
		v.hidden = append(v.hidden, filepath.Join(folder.Path, name))
	}
	v.workTrees = append(v.workTrees, found.WorkTrees...)
	l.covers.watch(folder, byPath)
	return err
}

func (l *Live) search(folder liveFolder) (base.Findings, error) {
	found, err := l.bases().Search(folder.Root, asStrings(l.Policy.Files.Show), l.Host.Home)
	if err != nil {
		return found, fmt.Errorf("look for secret files in %s: %w", folder.Path, err)
	}
	isSpared := func(name string) bool { return l.covers.spared[filepath.Join(folder.Path, name)] }
	found.Hidden, found.Cleaned = slices.DeleteFunc(found.Hidden, isSpared), slices.DeleteFunc(found.Cleaned, isSpared)
	return found, nil
}

// cover mounts a file of the sandbox's own over one of the host's. Git must be able to add to a log, though that is lost.
func (s *Sandbox) cover(view *jail.View, path, source string) {
	isLog := strings.Contains(path, "/logs/") && filepath.Base(source) != "file" && filepath.Base(source) != "folder"
	view.Add(wire.Mount{Kind: wire.Bind, Target: path, Source: source, Writable: isLog}, s.ownFiles())
}

func (c *covers) watch(folder liveFolder, covered map[string]string) {
	c.folders, c.looked = append(c.folders, folder), time.Now()
	c.idleSince.Store(c.looked.UnixNano())
	for path := range covered {
		c.covered[path] = tree.Info{} // which makes the first look check it
	}
}

func (c *covers) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.folders = nil
	c.files.Close()
	return nil
}

// keepCovering looks now and then, and takes at most a twentieth of the time for it.
func (l *Live) keepCovering() {
	for pause := coverPeriod; l.covers.files != nil; {
		select {
		case <-l.ending:
			return
		case <-time.After(pause):
		}
		start := time.Now()
		if err := l.coverAgain(); err != nil {
			l.noteLimit(limitHiding, "stopped, since a secret may lie open: "+err.Error())
			l.end(0)
		}
		pause = max(coverPeriod, 20*time.Since(start))
	}
}

// coverAgain covers the secrets that have come, or been replaced, since the last look.
func (l *Live) coverAgain() error {
	c := &l.covers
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
		err = l.coverAgainIn(folder, host)
		if host.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Live) coverAgainIn(folder liveFolder, host *tree.Tree) error {
	c := &l.covers
	found, err := l.search(folder)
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
	found.Hidden, found.Cleaned = slices.DeleteFunc(found.Hidden, needsNone), slices.DeleteFunc(found.Cleaned, needsNone)
	byPath, err := c.files.For(folder.Path, found, l.Host.Home)
	if err != nil {
		return err
	}
	for path, source := range byPath {
		if c.covered[path] = (tree.Info{}); !l.isEnding() {
			if done, err := l.jail.Cover(path, filepath.Join(coversInside, filepath.Base(source))); done {
				c.covered[path] = stamps[path]
			} else if err != nil && !l.isEnding() {
				return err
			}
		}
	}
	return nil
}
