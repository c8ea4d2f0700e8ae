package workspace

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
)

// maxFrozen is how many of its own layers may lie below a sandbox's top before they are merged.
const maxFrozen = 64

// Layout is what to mount for one start of a sandbox.
type Layout struct {
	Mode  Mode
	Roots []Root
	// Hidden are the paths that the agent won't see, in full outside the project.
	Hidden []string
	// WorkTrees are the repositories that it will, by their paths on the host.
	WorkTrees []string
	// Notes are one-line things to announce. Pulled is one that a quiet start may leave out.
	Notes  []string
	Pulled string
	// Garbage means that the store of bases has layers which nobody may need any more.
	Garbage bool
}

// Root is one folder to mount: an overlay, or a bind.
type Root struct {
	// Target is the path inside, which is the real host path.
	Target string
	// Layers are an overlay's lower folders, highest first.
	Layers []string
	// Upper and Work are empty for a read-only overlay.
	Upper, Work string
	// Bind, if set, is a folder to bind in place of an overlay. It is writable unless the mode is ReadOnly.
	Bind string
	// Protect are absolute paths in a bind to make read-only.
	Protect []string
	// Cover maps absolute paths in a bind to what is mounted read-only over them.
	Cover map[string]string
	// Live is set if the bind is of the host's folder itself, and says what is hidden there.
	Live *base.Root
}

// Prepare readies the workspace for a start. Nothing may have it mounted. A later start pulls, unless that would
// conflict.
func (w *Workspace) Prepare() (layout Layout, _ error) {
	hold, err := w.Bases.Hold()
	if err != nil {
		return layout, err
	}
	defer hold.Close()
	w.prepared = time.Now()
	err = w.locked(func(s *state) error {
		// Where nothing was written, a crash damaged nothing.
		s.Suspect = s.suspect() && w.hasContent(s)
		if s.interrupted() {
			return errInterrupted
		}
		taken, err := w.takePicture(s)
		if err != nil {
			return err
		}
		layout = Layout{Mode: s.Mode, Notes: notesOn(taken.Picture), Garbage: taken.Garbage}
		if s.Base == nil {
			s.adopt(taken.Picture)
			s.Lower = s.Base
			if err := w.startWarm(s, &layout); err != nil {
				return err
			}
		} else if s.Mode != Direct {
			if err := w.catchUp(s, taken.Picture, &layout); err != nil {
				return err
			}
		}
		layout.Hidden, layout.WorkTrees = s.shown(s.Hidden), s.WorkTrees
		switch {
		case s.Mode == Direct:
			err = w.prepareDirect(s, taken.Picture, &layout)
		case s.worksOnCopy():
			err = w.prepareCopy(s, &layout)
		default:
			layout.Roots, err = w.prepareOverlay(s)
		}
		if err != nil {
			return err
		}
		for root := len(layout.Roots) - 1; root > 0; root-- {
			if s.isUnmounted(root) {
				layout.Roots = slices.Delete(layout.Roots, root, root+1)
			}
		}
		s.Unsynced = base.BootID()
		s.Starts++
		return w.saveAndSweep(s)
	})
	return layout, err
}

func (w *Workspace) prepareOverlay(s *state) (roots []Root, err error) {
	if len(s.Frozen) > maxFrozen {
		if err := w.mergeFrozen(s); err != nil {
			return nil, err
		}
	}
	if s.Mode == Staged && s.Top == 0 {
		if err := w.freshTop(s); err != nil {
			return nil, err
		}
	}
	for i, folder := range s.Folders {
		root := Root{Target: folder, Layers: w.belowTop(s, i)}
		if s.Mode == Staged {
			root.Upper, root.Work = w.layerPath(s.Top, i), w.path("work."+strconv.Itoa(i))
			// A volatile mount leaves a marker here that blocks the next one.
			if err := errors.Join(RemoveAll(root.Work), os.Mkdir(root.Work, 0o700)); err != nil {
				return nil, err
			}
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (w *Workspace) mergeFrozen(s *state) error {
	merged, err := w.newLayer(s)
	for root := 0; err == nil && root < len(s.Folders); root++ {
		err = layer.Merge(w.layerPath(merged, root), w.dirs(nil, s.Lower, root), w.belowTop(s, root))
	}
	if err == nil {
		s.Frozen, err = []int{merged}, w.syncAll()
	}
	return err
}

func (w *Workspace) prepareCopy(s *state, layout *Layout) error {
	if s.Copied != "" {
		layout.Notes = append(layout.Notes, "working on a copy of the project, because "+s.Copied)
	}
	if s.Top == 0 {
		if err := w.makeCopy(s); err != nil {
			return err
		}
	}
	for root, folder := range s.Folders {
		layout.Roots = append(layout.Roots, Root{Target: folder, Bind: w.layerPath(s.Top, root)})
	}
	return nil
}

func (w *Workspace) makeCopy(s *state) (err error) {
	files := make([][]layer.File, len(s.Folders))
	for root := range s.Folders {
		below, err := layer.Open(w.belowTop(s, root)...)
		if err != nil {
			return err
		}
		defer below.Close()
		all, err := layer.Compare(new(layer.Stack), below, nil)
		top, otherErr := below.Find(".")
		if files[root] = append(all.Files(false), layer.FileOf(top)); err != nil || otherErr != nil {
			return errors.Join(err, otherErr)
		}
	}
	if s.Top, err = w.writeLayer(s, files, func(int) []string { return nil }); err != nil {
		return err
	}
	return w.saveStamps(s, atStart)
}
