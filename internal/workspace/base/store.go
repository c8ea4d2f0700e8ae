// Package base keeps fixed pictures of a project, on which its sandboxes work. A picture is a stack of layers that
// never change; a new one adds a layer with what differs. Secrets are left out as files enter, so each is searched
// once. Start at Store.Take.
package base

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Picture is some roots as they were at one moment.
type Picture struct {
	// Layers are the names of its layers, highest first.
	Layers []string
	// Hidden are the paths that it leaves out, and Cleaned git's files that it has without their credentials. Each has
	// a list for every root.
	Hidden, Cleaned [][]string
	// WorkTrees are the repositories in it, by their paths on the host.
	WorkTrees []string
	// InHistory counts the hidden and replaced files that git tracks.
	InHistory int
	// InPacks counts the secrets in stashes that git has packed, which can't be left out.
	InPacks int
}

// Same reports whether two pictures show the same.
func (p Picture) Same(other Picture) bool { return slices.Equal(p.Layers, other.Layers) }

// Store is the folder of one project's pictures.
type Store string

// A store has a folder for each list of roots. That holds the layers, an index beside each, and these two links.
const (
	newestLink = "newest"
	// syncedLink names a picture that is known to be on disk, and so outlasts a crash of the machine.
	syncedLink  = "synced"
	indexSuffix = ".index"
)

func (s Store) seriesOf(roots []Root) string {
	sum := sha256.New()
	for _, root := range roots {
		fmt.Fprintln(sum, strconv.Quote(root.Path))
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

func (s Store) path(name string) string { return filepath.Join(string(s), name) }

// Dirs returns the folders of one root in some layers.
func (s Store) Dirs(layers []string, root int) (dirs []string) {
	for _, name := range layers {
		dirs = append(dirs, s.path(name+"/"+strconv.Itoa(root)))
	}
	return dirs
}

// IsEmpty reports whether the store has no picture.
func (s Store) IsEmpty() bool {
	series, _ := os.ReadDir(string(s))
	return len(series) == 0
}

// Hold keeps Sweep away until the lock is closed. Take it before a picture, and keep it until that one's use is
// recorded.
func (s Store) Hold() (filelock.Lock, error) {
	lock, err := filelock.Take(string(s), filelock.Shared)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(string(s), 0o700); err == nil {
			return filelock.Take(string(s), filelock.Shared)
		}
	}
	return lock, err
}

func (s Store) point(series, link, layer string) error {
	next := s.path(fmt.Sprint(series, "/", link, ".", os.Getpid()))
	_ = os.Remove(next) // one that a killed process left
	if err := os.Symlink(filepath.Base(layer)+indexSuffix, next); err != nil {
		return err
	}
	return os.Rename(next, s.path(series+"/"+link))
}

// Sweep removes the layers that nothing uses, and returns what that frees. used is called once no picture can be taken.
// Unless all is set, the newest pictures stay for the next start. While the store is held, nothing is removed.
func (s Store) Sweep(all bool, used func() ([]string, error)) (freed int64, err error) {
	lock, err := filelock.Take(string(s), filelock.TryExclusive)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, filelock.ErrHeld) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer lock.Close()
	layers, err := used()
	if err != nil {
		return 0, err
	}
	before, _ := tree.DiskUse(string(s))
	series, err := os.ReadDir(string(s))
	for _, one := range series {
		err = errors.Join(err, s.sweepSeries(one.Name(), tree.SetOf(layers), all))
	}
	after, _ := tree.DiskUse(string(s))
	return before - after, err
}

func (s Store) sweepSeries(series string, used tree.Set, all bool) error {
	inUse := false
	for name := range used {
		inUse = inUse || filepath.Dir(name) == series
	}
	if all && !inUse {
		return tree.RemoveAll(s.path(series))
	}
	for _, link := range []string{newestLink, syncedLink} {
		layers := readRecord(s.path(series + "/" + link)).Layers
		if all && slices.ContainsFunc(layers, func(name string) bool { return !used[name] }) {
			continue
		}
		for _, name := range append(layers, series+"/"+link) {
			used[name] = true
		}
	}
	entries, err := os.ReadDir(s.path(series))
	// An index goes before its layers, or a kill could leave a picture with some of them missing.
	for _, isIndex := range []bool{true, false} {
		for _, e := range entries {
			if name := series + "/" + e.Name(); e.IsDir() != isIndex && !used[strings.TrimSuffix(name, indexSuffix)] {
				err = errors.Join(err, tree.RemoveAll(s.path(name)))
			}
		}
	}
	// If the newest went, the next start builds on one that stays.
	if _, gone := os.Stat(s.path(series + "/" + newestLink)); gone != nil && inUse {
		return errors.Join(err, s.point(series, newestLink, latest(series, used)))
	}
	return err
}

// latest relies on layers' names, which start with their time.
func latest(series string, used tree.Set) (name string) {
	for other := range used {
		if filepath.Dir(other) == series && strings.Contains(other, "-") {
			name = max(name, other)
		}
	}
	return name
}

// BootID changes when the machine starts.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})
