package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

const trashPrefix = ".discarded-"

// Discard stops the sandbox and removes it, with its staged changes, home and journal.
func (s *Sandbox) Discard() error {
	lock, wasLive, err := s.stopAndLock()
	if errors.Is(err, ErrNotFound) && wasLive { // a temporary one
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	return s.discardLocked()
}

// KeepJournalOnly removes the rest of a stopped sandbox, and all that is stored for its project unless a fork needs
// that. It is for one whose project was made for it alone.
func (s *Sandbox) KeepJournalOnly() error {
	lock, _, err := s.stopAndLock()
	if err != nil {
		return err
	}
	defer lock.Close()
	s.JournalOnly = true
	if err := s.save(); err != nil {
		return err
	}
	if err := errors.Join(workspace.RemoveAll(s.path(workspaceDir)), workspace.RemoveAll(s.path("home"))); err != nil {
		return err
	}
	if _, err := s.store.RemoveUnusedBases(s.Project); err != nil || !s.bases().IsEmpty() {
		return err
	}
	return workspace.RemoveAll(s.store.projectDir(s.Project))
}

// DiscardIf removes a sandbox that isn't live if, under its lock, unwanted agrees.
func (s *Sandbox) DiscardIf(unwanted func() (bool, error)) (bool, error) {
	lock, err := tryLock(s.Dir())
	if errors.Is(err, filelock.ErrHeld) || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer lock.Close()
	if yes, err := unwanted(); !yes || err != nil {
		return false, err
	}
	err = s.discardLocked()
	return err == nil, err
}

func (s *Sandbox) discardLocked() error {
	if err := s.checkSettled(); err != nil {
		return fmt.Errorf("kept %s: %w", s.Name, err)
	}
	if limits := s.Policy.Limits; limits.Memory > 0 || limits.CPUs > 0 || limits.Processes > 0 {
		sweepHost() // its supervisor may have been killed
	}
	return s.removeLocked()
}

// checkSettled passes a workspace that can't be read, which is of no help to its project.
func (s *Sandbox) checkSettled() error {
	if staged, _ := s.Workspace(); staged != nil {
		return staged.CheckSettled()
	}
	return nil
}

func (s *Sandbox) removeLocked() error {
	return errors.Join(s.forgetUnapplied(), s.RemoveMirror(), s.store.removeDir(s.folder))
}

func (st Store) trashPath() string { return st.folderPath(trashPrefix + rand.Text()) }

// removeDir renames first, so that a kill leaves no half of a sandbox under its name.
func (st Store) removeDir(name string) error {
	trash := st.trashPath()
	if err := os.Rename(st.folderPath(name), trash); err != nil {
		return err
	}
	return workspace.RemoveAll(trash)
}

// clearAbandoned removes a folder that a kill left half made or half removed, and reports whether it did.
func (st Store) clearAbandoned(name string, minAge time.Duration) bool {
	lock, err := tryLock(st.folderPath(name))
	if err != nil {
		return false
	}
	defer lock.Close()
	if !strings.HasPrefix(name, trashPrefix) {
		info, err := lock.Stat()
		if _, missing := os.Lstat(filepath.Join(st.folderPath(name), recordFile)); err != nil ||
			time.Since(info.ModTime()) < minAge || !errors.Is(missing, fs.ErrNotExist) {
			return false
		}
	}
	return st.removeDir(name) == nil
}

// Sweep clears what killed commands left behind.
func (st Store) Sweep() {
	entries, _ := os.ReadDir(st.dir(""))
	for _, entry := range entries {
		st.clearAbandoned(entry.Name(), time.Minute)
	}
	sweepHost()
}

func sweepHost() {
	if backend, err := isolate.Find(); err == nil {
		backend.Sweep()
	}
}

// DiskUse is what the sandbox takes on disk.
func (s *Sandbox) DiskUse() int64 {
	size, _ := workspace.DiskUse(s.Dir()) // a live one changes under the walk
	return size
}

// HoldsWork reports whether discarding the sandbox would lose anything that no tool makes again:
// staged changes, files left outside the project, or a snapshot. What can't be read counts as work.
func (s *Sandbox) HoldsWork() bool {
	if !s.JournalOnly {
		staged, err := s.Workspace()
		if err != nil {
			return true
		}
		if changes, err := staged.Summary(); err != nil || changes.Work > 0 && staged.Mode() != workspace.Direct {
			return true
		}
	}
	snapshots, _ := s.Snapshots()
	return len(s.Outside())+len(snapshots) > 0 || s.checkSettled() != nil
}
