package workspace

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
	"github.com/sandpit-project/sandpit/internal/workspace/warm"
)

const stateFile, stateVersion = "workspace.json", 2

// state is the content of stateFile.
type state struct {
	Version int `json:"version"`
	Options
	// Copied is why the project was copied though nobody asked for that.
	Copied string `json:"copied,omitempty"`
	// Folders are the staged roots: the project, those of Stage, and then their git folders that lie elsewhere.
	Folders []string `json:"folders"`
	layers
	history
	// Unsynced is the boot during which layers were written and not yet put on disk.
	// It is kept in a marker of its own, which Sync only has to remove.
	Unsynced string `json:"-"`
	Suspect  bool   `json:"suspect,omitempty"`
	// Starts counts the calls of Prepare.
	Starts int `json:"starts"`
	// Running and Killed are for direct mode. Killed means that a run ended without a call of Stopped.
	Running   bool       `json:"running,omitempty"`
	Killed    bool       `json:"killed,omitempty"`
	Snapshots []snapshot `json:"snapshots,omitempty"`
	// Applies are those that can be undone, oldest first.
	Applies []applyMark `json:"applies,omitempty"`
	// Warm is what it got from earlier sandboxes, and Redated the folders that had to look newer than that.
	Warm    []warm.Output `json:"warm,omitempty"`
	Redated []string      `json:"redated,omitempty"`
	// Signed outlasts an undo and a restore, so that no commit is signed twice.
	Signed repo.Signed `json:"signed,omitempty"`
	// Serial numbers the layers and the applies.
	Serial int `json:"serial"`
}

// layers make two stacks. The sandbox is Top, Frozen and Lower, and its base is Settled and Base. Each is highest
// first. Numbers are the workspace's own layers, and names those of a picture.
type layers struct {
	// Top is what the agent writes: an overlay's upper layer, or a copy of all the others. It is 0 if there is none
	// yet.
	Top int `json:"top"`
	// Frozen never change.
	Frozen []int    `json:"frozen,omitempty"`
	Lower  []string `json:"lower,omitempty"`
	// Settled have what was applied since the picture Base was taken.
	// That is Lower, unless a running sandbox pulled, or one started warm.
	Settled []int    `json:"settled_layers,omitempty"`
	Base    []string `json:"base,omitempty"`
}

func (l layers) clone() layers {
	l.Frozen, l.Settled = slices.Clone(l.Frozen), slices.Clone(l.Settled)
	return l
}

// history is what the layers don't say.
type history struct {
	// Hidden are the paths that the picture leaves out, and Cleaned git's files that it has without credentials.
	Hidden  []tree.Key `json:"hidden,omitempty"`
	Cleaned []tree.Key `json:"cleaned,omitempty"`
	// WorkTrees are the picture's repositories.
	WorkTrees []string `json:"work_trees,omitempty"`
	// Unknown are the paths that both sides changed from a version that no layer has. In direct mode, the user changed
	// them.
	Unknown []tree.Key `json:"unknown,omitempty"`
	// Pulled is the serial at which the picture was taken.
	Pulled int `json:"pulled,omitempty"`
	// Branch is where the changes last landed as one.
	Branch landedBranch `json:"branch,omitzero"`
	// Notes go with each review until the next pull.
	Notes []string `json:"notes,omitempty"`
}

type landedBranch struct {
	Name string `json:"name"`
	// Tips are its commits, by root.
	Tips map[int]gitfmt.ID `json:"tips,omitempty"`
	// Digest is that of the review, if all of it landed.
	Digest string `json:"digest,omitempty"`
}

func (s *state) worksOnCopy() bool { return s.Mode == Copy || s.Copied != "" }

func (s *state) nextSerial() int {
	s.Serial++
	return s.Serial
}

func keysOf(byRoot [][]string) (keys []tree.Key) {
	for root, names := range byRoot {
		for _, name := range names {
			keys = append(keys, tree.KeyOf(root, name))
		}
	}
	return keys
}

func namesIn(root int, keys []tree.Key) (names []string) {
	for _, k := range keys {
		if in, name := k.Split(); in == root {
			names = append(names, name)
		}
	}
	return names
}

// errOldFormat is a workspace that the first release stored.
var errOldFormat = errors.New("it was made by an earlier release")

func (w *Workspace) load() (*state, error) {
	if w.unsaved != nil {
		return w.unsaved, nil
	}
	var s state
	err := atomicfile.ReadJSON(w.path(stateFile), &s)
	switch {
	case s.Version == 1: // whatever its other fields made of this type
		return nil, errOldFormat
	case err != nil:
		return nil, err
	case s.Version != stateVersion:
		return nil, fmt.Errorf("%s has version %d; use the Sandpit that made it", w.path(stateFile), s.Version)
	}
	s.Unsynced, _ = os.Readlink(w.path(unsyncedMarker))
	return &s, nil
}

func (w *Workspace) save(s *state) error {
	if err := atomicfile.WriteJSON(w.path(stateFile), s); err != nil {
		return err
	}
	w.unsaved = nil
	return w.markUnsynced(s.Unsynced)
}

// locked calls do with the current state, while no other process works on the workspace.
func (w *Workspace) locked(do func(*state) error) error {
	lock, err := filelock.Take(w.dir, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	s, err := w.load()
	if err != nil {
		return err
	}
	return do(s)
}
