package workspace

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// unsyncedMarker is a link to the id of a boot.
const unsyncedMarker = "unsynced"

func (w *Workspace) markUnsynced(boot string) error {
	marked, _ := os.Readlink(w.path(unsyncedMarker))
	if boot == "" || marked == boot {
		return nil
	}
	if marked != "" {
		if err := os.Remove(w.path(unsyncedMarker)); err != nil {
			return err
		}
	}
	return os.Symlink(boot, w.path(unsyncedMarker))
}

// suspect reports whether the machine went down while layers were not yet on disk.
func (s *state) suspect() bool {
	return (s.Mode == Staged || s.Mode == Copy) && (s.Suspect || s.Unsynced != "" && s.Unsynced != base.BootID())
}

// Sync puts the layers on disk and records that. Call it once the sandbox has stopped.
// It makes no file in the workspace, so that can be removed meanwhile.
func (w *Workspace) Sync() error {
	before, err := w.load()
	if err != nil {
		return err
	}
	// This can take seconds, so it holds no lock.
	if w.hasContent(before) {
		if err := w.syncAll(); err != nil {
			return err
		}
	}
	return w.locked(func(s *state) error {
		// It may have been started again meanwhile. After a reboot, the marker is the evidence.
		if s.Starts != before.Starts || s.Unsynced != base.BootID() {
			return nil
		}
		return os.Remove(w.path(unsyncedMarker))
	})
}

func (w *Workspace) syncAll() error {
	t, err := tree.Open(w.dir)
	if err != nil {
		return err
	}
	defer t.Close()
	return t.SyncAll()
}

func (w *Workspace) flushLayer(s *state, layer int) error {
	for root := range s.Folders {
		t, err := tree.OpenForced(w.layerPath(layer, root))
		if err != nil {
			return err
		}
		defer t.Close()
		var names []string
		err = t.Walk(".", func(name string, _ tree.Info, err error) error { names = append(names, name); return err })
		if err := errors.Join(err, t.Flush(names)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) hasContent(s *state) bool {
	return s.Mode != ReadOnly && (s.Mode != Staged || len(s.Frozen)+len(s.Snapshots) > 0 || !w.topIsEmpty(s))
}

// saveDurably is save for a state that must survive a power cut.
func (w *Workspace) saveDurably(s *state) error {
	dir, err := tree.Open(w.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	const next = stateFile + ".next"
	if err := errors.Join(atomicfile.WriteJSON(w.path(next), s), dir.Sync(next)); err != nil {
		return err
	}
	return errors.Join(dir.Rename(next, stateFile), dir.Sync("."))
}

// saveAndSweep saves the state, and then removes the layers that it no longer names.
func (w *Workspace) saveAndSweep(s *state) error {
	if s.Serial <= 1 {
		return w.save(s)
	}
	var used []int
	for _, l := range s.allLayers() {
		used = slices.Concat(used, []int{l.Top}, l.Frozen, l.Settled)
	}
	if s.interrupted() {
		used = append(used, s.lastApply().Layer)
	}
	entries, err := os.ReadDir(w.dir)
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), scratchPrefix) {
			return time.Since(info.ModTime()) < 24*time.Hour // a review may be waiting for its answer
		}
		var layer int
		_, unnumbered := fmt.Sscanf(entry.Name(), "layer-%d.", &layer)
		return unnumbered != nil || slices.Contains(used, layer)
	})
	// After a power cut, the state must not name a layer that is gone.
	if len(entries) > 0 && w.hasContent(s) && err == nil {
		err = w.saveDurably(s)
	}
	if err := errors.Join(err, w.save(s)); err != nil {
		return err
	}
	for _, entry := range entries {
		err = errors.Join(err, RemoveAll(w.path(entry.Name())))
	}
	return err
}
