package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// restoringFile holds a label while its restore is under way, so that a killed one can be finished.
const restoringFile = "restoring"

// copyOwnState copies what a snapshot covers besides the workspace: the home, and the simulators' state.
func copyOwnState(from, to string) error {
	for _, name := range []string{"home", "state"} {
		if err := workspace.RemoveAll(filepath.Join(to, name)); err != nil {
			return err
		}
		if _, err := os.Lstat(filepath.Join(from, name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := workspace.CopyTree(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

// copyStateTo is copyOwnState for a sandbox that is held.
func (s *Sandbox) copyStateTo(dir string) error {
	if err := s.SaveState(); err != nil {
		return err
	}
	return copyOwnState(s.Dir(), dir)
}

// Snapshots lists the sandbox's snapshots, oldest first.
func (s *Sandbox) Snapshots() ([]workspace.Snapshot, error) {
	staged, err := s.Workspace()
	if err != nil {
		return nil, err
	}
	return staged.Snapshots()
}

func (s *Sandbox) labels() (labels []string, err error) {
	snapshots, err := s.Snapshots()
	for _, snapshot := range snapshots {
		labels = append(labels, snapshot.Label)
	}
	return labels, err
}

// Snapshot keeps the staged changes and the home as they are now. A live sandbox is paused meanwhile.
func (s *Sandbox) Snapshot(label string) error {
	if err := CheckName(label); err != nil {
		return err
	}
	return s.Hold(func(held Held) error {
		if labels, err := s.labels(); err != nil {
			return err
		} else if slices.Contains(labels, label) {
			return fmt.Errorf("%s has a snapshot %q already; choose another label", s.Name, label)
		}
		if err := held.Journal.Append(journal.Event{Kind: journal.KindSnapshot, Summary: label}); err != nil {
			return err
		}
		// The workspace's half goes last: it is what makes the label exist.
		dir := s.path("snapshots", label)
		err := os.MkdirAll(dir, 0o700)
		if err == nil {
			err = s.copyStateTo(dir)
		}
		if err == nil {
			err = held.Workspace.Snapshot(label, held.Live)
		}
		if err != nil {
			return errors.Join(err, workspace.RemoveAll(dir))
		}
		return nil
	})
}

// Restore stops the sandbox and takes it back to a snapshot. What it did since then is lost.
func (s *Sandbox) Restore(label string) (wasLive bool, err error) {
	switch labels, err := s.labels(); {
	case err != nil:
		return false, err
	case len(labels) == 0:
		return false, fmt.Errorf("%s has no snapshots; take one with `sandpit snapshot %[1]s LABEL`", s.Name)
	case !slices.Contains(labels, label):
		return false, fmt.Errorf("%s has no snapshot %q; %s", s.Name, label, config.Suggest(label, labels))
	}
	lock, wasLive, err := s.stopAndLock()
	if err != nil {
		return wasLive, err
	}
	defer lock.Close()
	return wasLive, s.holdLocked(func(held Held) error {
		if err := held.Journal.Append(journal.Event{Kind: journal.KindRestore, Summary: label}); err != nil {
			return err
		}
		if err := held.Workspace.Restore(label); err != nil {
			return err
		}
		if err := atomicfile.Write(s.path(restoringFile), []byte(label), 0o600); err != nil {
			return err
		}
		return s.finishRestore()
	})
}

// finishRestore needs the lock.
func (s *Sandbox) finishRestore() error {
	label, err := os.ReadFile(s.path(restoringFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = copyOwnState(s.path("snapshots", string(label)), s.Dir())
	}
	if err != nil {
		return fmt.Errorf("restore the home of %s: %w", s.Name, err)
	}
	return os.Remove(s.path(restoringFile))
}

// Fork makes a stopped sandbox with the same policy, staged changes and home, and a journal of its own.
func (s *Sandbox) Fork(name string) (*Sandbox, error) {
	record := s.Record
	record.Name, record.Temporary = name, false
	fork, lock, err := s.store.reserve(record)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	event := journal.WithDetail(journal.Event{Kind: journal.KindFork, Summary: s.Name + " to " + fork.Name},
		ForkDetail{s.Name, fork.Name, s.Host.User, s.Policy.ForJournal()})
	err = s.Hold(func(held Held) error {
		if err := held.Journal.Append(event); err != nil {
			return err
		}
		if _, err := held.Workspace.Fork(fork.path("workspace"), held.Live); err != nil {
			return err
		}
		return s.copyStateTo(fork.Dir())
	})
	if err == nil {
		events := &lazyJournal{sandbox: fork}
		err = errors.Join(events.Append(event), events.close(), fork.writeNote(""), fork.save())
	}
	if err != nil {
		return nil, errors.Join(err, fork.removeLocked())
	}
	return fork, nil
}
