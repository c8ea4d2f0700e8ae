package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/profile/home"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
)

// A project's folder in the store holds its shared caches, and a note for each sandbox that may have
// unapplied work. A note is empty until the work has been summed up. The notes spare `run` from looking into every
// sandbox.

func (st Store) projectDir(project string, parts ...string) string {
	sum := sha256.Sum256([]byte(project))
	return st.State.Path("projects", hex.EncodeToString(sum[:12]), filepath.Join(parts...))
}

func (st Store) kept(project string) home.Kept { return home.Kept(st.projectDir(project)) }

// RemoveCache empties the caches that a project's sandboxes share, and returns what that freed.
func (st Store) RemoveCache(project string) (int64, error) {
	freed, err := removeKept(st.cacheDir(project))
	if _, failure := removeKept(st.projectDir(project, warmDir)); err != nil || failure != nil {
		return freed, errors.Join(err, failure)
	}
	built, err := st.sweepBases(base.Store(st.projectDir(project, basesDir)), false)
	return freed + built, err
}

// cacheDir is the same for all worktrees of a repository.
func (st Store) cacheDir(project string) string {
	return st.projectDir(workspace.MainWorkTree(project), "cache")
}

// RemoveHistory forgets the conversations and sign-ins that a project keeps for its agents, and returns what that
// freed.
func (st Store) RemoveHistory(project string) (int64, error) {
	history, err := removeKept(st.kept(project).History())
	signIns, failure := removeKept(st.kept(project).SignIns())
	return history + signIns, errors.Join(err, failure)
}

func removeKept(dir string) (int64, error) {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	size, _ := workspace.DiskUse(dir)
	return size, workspace.RemoveAll(dir)
}

// Unapplied is earlier work that may still wait for review.
type Unapplied struct {
	Name    string
	Summary string
}

// Unapplied returns some of a project's sandboxes that have such work, and how many there are.
func (st Store) Unapplied(project string, most int) (some []Unapplied, total int) {
	dir := st.projectDir(project, "unapplied")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if len(some) < most {
			summary, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			if len(summary) == 0 {
				summary = []byte(st.summarizeAgain(entry.Name()))
			}
			if len(summary) == 0 {
				continue
			}
			some = append(some, Unapplied{entry.Name(), string(summary)})
		}
		total++
	}
	return some, total
}

// summarizeAgain brings the note of a sandbox up to date, unless it is in use.
func (st Store) summarizeAgain(name string) string {
	lock, err := tryLock(st.dir(name))
	if err != nil {
		return ""
	}
	defer lock.Close()
	s, err := st.Open(name)
	if err != nil {
		return ""
	}
	if summary, unapplied, err := s.noteChanges(); err == nil && unapplied {
		return summary
	}
	return ""
}

func (s *Sandbox) notePath() string { return s.store.projectDir(s.Project, "unapplied", s.Name) }

func (s *Sandbox) writeNote(summary string) error {
	err := os.WriteFile(s.notePath(), []byte(summary), 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(s.notePath()), 0o700); err == nil {
			err = os.WriteFile(s.notePath(), []byte(summary), 0o600)
		}
	}
	return err
}

// Changes sums up the sandbox's work, or returns "" if there is none. That work is unapplied unless
// it was written straight to the project. Work that can't be read counts as unapplied.
func (s *Sandbox) Changes() (summary string, unapplied bool, err error) {
	summary, unapplied, _, err = s.changes()
	return summary, unapplied, err
}

func (s *Sandbox) changes() (summary string, unapplied, onlyIgnored bool, err error) {
	if s.JournalOnly {
		return "", false, false, nil
	}
	staged, err := s.Workspace()
	if err != nil {
		return "", true, false, err
	}
	changes, err := staged.Summary()
	if err != nil || changes.Empty() {
		return "", err != nil, false, err
	}
	return changes.String(), staged.Mode() != workspace.Direct && (changes.LandedAs == "" || changes.Ignored > 0),
		changes.OnlyIgnored() || changes.LandedAs != "", nil
}

// noteChanges is Changes for the holder of the lock, and keeps the project's note up to date.
func (s *Sandbox) noteChanges() (summary string, unapplied bool, err error) {
	// Build output is kept, but later runs don't bring it up.
	summary, unapplied, onlyIgnored, err := s.changes()
	if unapplied && !onlyIgnored {
		return summary, true, errors.Join(err, s.writeNote(summary))
	}
	return summary, unapplied, s.forgetUnapplied()
}

func (s *Sandbox) forgetUnapplied() error {
	if s.store.owner != nil { // a note under its name is another sandbox's
		return nil
	}
	if err := os.Remove(s.notePath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
