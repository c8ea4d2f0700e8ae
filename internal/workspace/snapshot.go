package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Snapshot names the sandbox's files at one moment, with their base.
type Snapshot struct {
	Label string    `json:"id"`
	Time  time.Time `json:"time"`
}

// snapshot has no top layer.
type snapshot struct {
	Snapshot
	layers
}

// historyPath holds the rest of a snapshot, which only a restore reads.
func (w *Workspace) historyPath(index int) string {
	return w.path(fmt.Sprintf("history-%d.json", index))
}

var errDirect = errors.New("this sandbox writes straight to the project (workspace: direct), " +
	"so it has no staged changes to keep; commit them instead")

// Snapshot keeps the present changes under a new label. If the sandbox is live, the caller has paused it.
func (w *Workspace) Snapshot(label string, live bool) error {
	return w.locked(func(s *state) error {
		if slices.ContainsFunc(s.Snapshots, func(other snapshot) bool { return other.Label == label }) {
			return fmt.Errorf("there is a snapshot %q already; choose another label", label)
		}
		kept, err := w.freeze(s, live, w)
		if err == nil {
			err = atomicfile.WriteJSON(w.historyPath(len(s.Snapshots)), s.history)
		}
		if err != nil {
			return err
		}
		s.Snapshots = append(s.Snapshots, snapshot{Snapshot{label, time.Now().UTC()}, kept})
		return w.save(s)
	})
}

// freeze returns the present changes in layers that nothing will write to. One that takes a copy is made in to.
func (w *Workspace) freeze(s *state, live bool, to *Workspace) (kept layers, err error) {
	kept, top := s.clone(), s.Top
	switch kept.Top = 0; {
	case s.Mode == Direct:
		return kept, errDirect
	case s.Mode == ReadOnly || !s.isBound() && w.topIsEmpty(s):
		return kept, nil
	case s.isBound():
		top, err = w.layerOfCopy(s, to)
	case live: // open files would go on writing into a layer that was merely stacked
		if top, err = w.newLayer(s); err == nil {
			err = w.copyLayer(s, s.Top, to, top, false)
		}
	default:
		s.Top, s.Frozen = 0, append([]int{top}, s.Frozen...)
	}
	if s.Top != 0 {
		s.Suspect, s.Unsynced = s.suspect(), base.BootID()
	}
	kept.Frozen = append([]int{top}, kept.Frozen...)
	return kept, err
}

// layerOfCopy makes a layer of what has changed in a copy.
func (w *Workspace) layerOfCopy(s *state, to *Workspace) (int, error) {
	files := make([][]layer.File, len(s.Folders))
	for root := range s.Folders {
		below, err := layer.Open(w.belowTop(s, root)...)
		if err != nil {
			return 0, err
		}
		defer below.Close()
		copied, err := layer.Open(w.sandboxDirs(s, root)...)
		if err != nil {
			return 0, err
		}
		defer copied.Close()
		diff, err := w.compare(s, root, below, copied)
		if files[root] = diff.Files(false); err != nil {
			return 0, err
		}
	}
	return to.writeLayer(s, files, func(root int) []string { return w.belowTop(s, root) })
}

func (w *Workspace) copyLayer(s *state, layer int, to *Workspace, as int, share bool) error {
	for root := range s.Folders {
		if err := (tree.Copier{Share: share}).Copy(w.layerPath(layer, root), to.layerPath(as, root)); err != nil {
			return err
		}
	}
	return nil
}

// Snapshots lists the snapshots, oldest first.
func (w *Workspace) Snapshots() (list []Snapshot, _ error) {
	s, err := w.load()
	for i := 0; err == nil && i < len(s.Snapshots); i++ {
		list = append(list, s.Snapshots[i].Snapshot)
	}
	return list, err
}

// Restore goes back to a snapshot, dropping the changes made since. The sandbox must be stopped.
func (w *Workspace) Restore(label string) error {
	return w.locked(func(s *state) (err error) {
		at := slices.IndexFunc(s.Snapshots, func(one snapshot) bool { return one.Label == label })
		if at < 0 {
			return fmt.Errorf("there is no snapshot %q", label)
		}
		if s.interrupted() {
			return errInterrupted
		}
		s.layers, s.history = s.Snapshots[at].clone(), history{}
		if err := atomicfile.ReadJSON(w.historyPath(at), &s.history); err != nil {
			return err
		}
		s.nextSerial()
		return w.saveAndSweep(s)
	})
}

// Fork makes a workspace in newDir, which must not exist, with the same changes and no snapshots.
// If the sandbox is live, the caller has paused it.
func (w *Workspace) Fork(newDir string, live bool) (*Workspace, error) {
	newDir, err := filepath.Abs(newDir)
	if err == nil {
		err = os.Mkdir(newDir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	fork := &Workspace{Env: w.Env, dir: newDir, options: w.options}
	if err := w.locked(func(s *state) error { return w.fork(s, fork, live) }); err != nil {
		return nil, errors.Join(err, RemoveAll(newDir))
	}
	return fork, nil
}

func (w *Workspace) fork(s *state, to *Workspace, live bool) error {
	top := s.Top
	kept, err := w.freeze(s, live, to)
	// Once it is frozen, the top layer can be shared instead of copied.
	if err == nil && s.Top != top {
		err = w.save(s)
	}
	for _, layer := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Frozen, s.Settled)))) {
		if err == nil {
			err = w.copyLayer(s, layer, to, layer, true)
		}
	}
	if err != nil {
		return err
	}
	s.layers, s.Snapshots, s.Applies, s.Branch, s.Unsynced = kept, nil, nil, landedBranch{}, base.BootID()
	return to.save(s)
}
