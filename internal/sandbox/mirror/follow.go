package mirror

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

const interval = 200 * time.Millisecond

// Path is where a sandbox's mirror lies. It has the sandbox's name, which editors show.
func Path(s *sandbox.Sandbox) string { return filepath.Join(s.MirrorDir(), s.Name) }

// Follow keeps a sandbox's mirror current until that is closed or the sandbox discarded. It calls ready once the
// mirror is filled, with the reason if it is incomplete. If another process follows already, it then returns.
func Follow(s *sandbox.Sandbox, ready func(incomplete error) error) error {
	staged, err := s.Workspace()
	if err == nil {
		_, err = staged.Layers()
	}
	if err == nil {
		err = os.MkdirAll(s.MirrorDir(), 0o700)
	}
	if err != nil {
		return err
	}
	lock, err := filelock.Take(s.MirrorDir(), filelock.TryExclusive)
	if errors.Is(err, filelock.ErrHeld) {
		return ready(nil)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	own, err := lock.Stat()
	if err != nil {
		return err
	}
	m := New(Path(s))
	for last := ""; ; {
		began := time.Now()
		if named, _ := os.Stat(s.MirrorDir()); !os.SameFile(own, named) {
			return nil
		}
		record, err := os.Stat(filepath.Join(s.Dir(), journal.FileName))
		if err != nil {
			return errors.Join(err, s.RemoveMirror())
		}
		// Whatever changes a stopped sandbox's files adds to its journal, or gives it other layers.
		layers, err := staged.Layers()
		if now := fmt.Sprint(layers, record.Size(), s.IsLive()); err != nil {
			_ = m.Report(err)
		} else if now != last || s.IsLive() {
			last, err = now, m.Sync(layers)
		}
		if ready != nil {
			if err := ready(err); err != nil {
				return err
			}
			ready, began = nil, time.Now()
		}
		time.Sleep(max(interval, time.Since(began))) // so it takes at most half a core
	}
}
