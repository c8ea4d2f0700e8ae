package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit-project/sandpit/internal/control"
	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// busyTimeout is how long a command waits for another that is applying, starting or stopping.
const busyTimeout = 2 * time.Minute

// endingPause is how long to leave a supervisor that is ending, before trying again.
const endingPause = 20 * time.Millisecond

// ErrLive is a sandbox that another process supervises.
var ErrLive = errors.New("it is running")

func lockDir(dir string, mode filelock.Mode) (filelock.Lock, error) {
	lock, err := filelock.Take(dir, mode)
	if err != nil {
		return lock, err
	}
	// The last holder may have discarded it, and another sandbox may have the name by now.
	held, _ := lock.Stat()
	if named, _ := os.Stat(dir); !os.SameFile(held, named) {
		lock.Close()
		return filelock.Lock{}, fmt.Errorf("lock %s: %w", dir, fs.ErrNotExist)
	}
	return lock, nil
}

func tryLock(dir string) (filelock.Lock, error) { return lockDir(dir, filelock.TryExclusive) }

// reach returns the sandbox's lock, or else a connection to the supervisor that holds it.
func (s *Sandbox) reach() (none filelock.Lock, _ *control.Client, _ error) {
	for deadline := time.Now().Add(busyTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		lock, err := tryLock(s.Dir())
		if errors.Is(err, fs.ErrNotExist) {
			return none, nil, fmt.Errorf("%w: %s was discarded", ErrNotFound, s.Name)
		} else if !errors.Is(err, filelock.ErrHeld) {
			return lock, nil, err
		}
		if supervisor, err := control.Dial(s.Dir()); err == nil {
			return none, supervisor, nil
		} else if errors.Is(err, control.ErrSuspended) {
			return none, nil, fmt.Errorf("reach sandbox %s: %w", s.Name, err)
		}
	}
	return none, nil, fmt.Errorf("another command has been using sandbox %s for %s; let it finish and try again",
		s.Name, busyTimeout)
}

// IsLive reports whether the sandbox has a supervisor.
func (s *Sandbox) IsLive() bool { return control.IsServed(s.Dir()) }

// MaybeLive names the sandboxes that are live, or whose supervisor was killed. It opens none.
func (st Store) MaybeLive() (names []string) {
	entries, _ := os.ReadDir(st.dir(""))
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(st.folderPath(entry.Name()), control.SocketName)); err == nil {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Journal takes events for a sandbox.
type Journal interface {
	journal.Recorder
	Sync() error
}

// Held is a sandbox whose files hold still.
type Held struct {
	Workspace *workspace.Workspace
	Journal   Journal
	// Live is true if the sandbox is paused, and its workspace is mounted.
	Live bool
	// mounted opens that, if so.
	mounted workspace.Mounted
}

// Hold calls work with the sandbox paused if it is live, and locked if it isn't. Ask a person nothing meanwhile.
func (s *Sandbox) Hold(work func(Held) error) error {
	lock, supervisor, err := s.reach()
	if err != nil {
		return err
	}
	if supervisor == nil {
		defer lock.Close()
		return s.holdLocked(work)
	}
	defer supervisor.Close() // which resumes it, as this process's death would
	if err := control.Do(supervisor, opPause, control.None{}); errors.Is(err, control.ErrHungUp) {
		supervisor.Close()
		time.Sleep(endingPause)
		return s.Hold(work)
	} else if err != nil {
		return err
	}
	staged, err := s.Workspace()
	if err != nil {
		return err
	}
	return work(Held{staged, remoteJournal{supervisor}, true, mountedBy(supervisor)})
}

func (s *Sandbox) holdLocked(work func(Held) error) error {
	staged, err := s.stoppedWorkspace()
	if err != nil {
		return err
	}
	events := &lazyJournal{sandbox: s}
	err = errors.Join(work(Held{Workspace: staged, Journal: events}), events.close())
	if events.mayChange {
		err = errors.Join(err, s.writeNote("")) // the next `run` looks again
	}
	return err
}

// lazyJournal leaves the journal as it is, interrupted or not, unless there is something to add.
type lazyJournal struct {
	sandbox *Sandbox
	writer  *journal.Writer
	// mayChange is set by an event after which other work may be unapplied than before.
	mayChange bool
}

func (j *lazyJournal) Append(event journal.Event) error {
	if j.writer == nil {
		writer, err := j.sandbox.openJournal()
		if err != nil {
			return err
		}
		j.writer = writer
	}
	j.mayChange = j.mayChange || event.Kind != journal.KindSnapshot && event.Kind != journal.KindFork
	return j.writer.Append(event)
}

func (j *lazyJournal) Sync() error {
	if j.writer == nil {
		return nil
	}
	return j.writer.Sync()
}

func (j *lazyJournal) close() error {
	if j.writer == nil {
		return nil
	}
	return j.writer.Close()
}

// Stop ends the sandbox if it is live, and reports whether it was. Its files stay.
func (s *Sandbox) Stop() (wasLive bool, err error) {
	lock, wasLive, err := s.stopAndLock()
	if errors.Is(err, ErrNotFound) && wasLive { // a temporary one
		return true, nil
	} else if err == nil {
		lock.Close()
	}
	return wasLive, err
}

func (s *Sandbox) stopAndLock() (lock filelock.Lock, wasLive bool, err error) {
	for {
		lock, supervisor, err := s.reach()
		if supervisor == nil {
			return lock, wasLive, err
		}
		err = control.Do(supervisor, opStop, control.None{})
		supervisor.Close()
		if wasLive = true; err != nil && !errors.Is(err, control.ErrHungUp) {
			return lock, true, err
		}
	}
}
