package workspace

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// ErrNothingToUndo reports that no apply is left to take back.
var ErrNothingToUndo = errors.New("nothing to undo")

// Undo takes back the latest apply, whose changes become unapplied again. In direct mode it goes back
// to the checkpoint, and the sandbox must be stopped. A path that was changed afterwards is left alone.
func (w *Workspace) Undo(announce Announce) (outcome transaction.Outcome, err error) {
	err = w.locked(func(s *state) error {
		if s.Mode == Direct {
			outcome, err = w.undoDirect(s, announce)
			return err
		}
		if len(s.Applies) == 0 {
			return ErrNothingToUndo
		}
		log, err := transaction.Open(w.applyPath(s.lastApply().Serial), s.Folders)
		if err == nil && !s.interrupted() {
			err = log.CheckRoom(true)
		}
		if err != nil {
			return err
		}
		if err := announce(log.Paths()); err != nil {
			return err
		}
		s.lastApply().Undoing = true
		if err := w.saveDurably(s); err != nil {
			return err
		}
		outcome, err = w.finishUndo(s, log)
		return err
	})
	return outcome, err
}

func (w *Workspace) finishUndo(s *state, log *transaction.Log) (transaction.Outcome, error) {
	outcome, err := log.Run(true)
	if err != nil {
		return outcome, fmt.Errorf("%w; the undo stopped halfway, and `sandpit undo` goes on", err)
	}
	mark := *s.lastApply()
	// It can still be undone once that work is. Nor must the same command again take back the apply before it.
	if mark.Finished && outcome.Blocked() {
		s.lastApply().Undoing = false
		return outcome, w.saveDurably(s)
	}
	err = w.takeFromBase(s, &s.layers, &s.history, log, outcome.Taken)
	for i := 0; err == nil && i < len(s.Snapshots); i++ {
		var then history
		if err = atomicfile.ReadJSON(w.historyPath(i), &then); err == nil {
			err = w.takeFromBase(s, &s.Snapshots[i].layers, &then, log, outcome.Taken)
		}
		if err == nil {
			err = atomicfile.WriteJSON(w.historyPath(i), then)
		}
	}
	if err != nil {
		return outcome, err
	}
	if s.Applies = s.Applies[:len(s.Applies)-1]; mark.Finished {
		s.Branch = mark.Branch
	}
	s.nextSerial() // plans made before now are void
	if err := w.saveDurably(s); err != nil {
		return outcome, err
	}
	return outcome, RemoveAll(w.applyPath(mark.Serial))
}

// takeFromBase takes the latest apply out of the base of the sandbox, or of a snapshot. The files then count as
// changes again, so that no pull takes them for something that the user deleted.
func (w *Workspace) takeFromBase(s *state, l *layers, h *history, log *transaction.Log, taken []bool) error {
	if mark := s.lastApply(); h.Pulled >= mark.Serial {
		return w.unsettle(s, l, log, taken)
	} else if slices.Contains(l.Settled, mark.Layer) {
		l.Settled = slices.DeleteFunc(l.Settled, func(layer int) bool { return layer == mark.Layer })
		h.Unknown = append(h.Unknown, mark.Known...)
	}
	return nil
}

// unsettle is for an apply that the base's picture has taken in. It lays the host's old versions over that.
func (w *Workspace) unsettle(s *state, l *layers, log *transaction.Log, taken []bool) error {
	below := func(root int) []string { return w.dirs(l.Settled, l.Base, root) }
	kept, err := tree.Open(w.applyPath(log.Serial))
	if err != nil {
		return err
	}
	defer kept.Close()
	files, refs := make([][]layer.File, len(s.Folders)), map[tree.Key]map[string]string{}
	for i, step := range log.Steps {
		root, name := step.Key.Split()
		switch _, gitDir := step.GitDir.Split(); {
		case !taken[i] || step.Role == transaction.Object || step.Role == transaction.Note:
		case step.Role != transaction.Ref:
			files[root] = append(files[root],
				w.asBaseHasIt(s, step, layer.Entry{In: kept, Path: transaction.OldName(i)}))
		case refs[step.GitDir] == nil:
			refs[step.GitDir] = map[string]string{}
			fallthrough
		default:
			refs[step.GitDir][strings.TrimPrefix(name, gitDir+"/")] = step.Old.Digest
		}
	}
	for key, values := range refs {
		root, dir := key.Split()
		stack, err := layer.Open(below(root)...)
		if err != nil {
			return err
		}
		files[root] = append(files[root], (&gitdir.Dir{Files: stack, Path: dir}).SetRefs(values)...)
		stack.Close()
	}
	number, err := w.writeLayer(s, files, below)
	l.Settled = append([]int{number}, l.Settled...)
	return errors.Join(err, w.flushLayer(s, number))
}

// asBaseHasIt returns the host's old version of a step, without what a diff mustn't show.
func (w *Workspace) asBaseHasIt(s *state, step transaction.Step, old layer.Entry) layer.File {
	root, name := step.Key.Split()
	file := layer.File{Path: name, Kind: step.Old.Kind, Perm: step.Old.Perm, From: old}
	_, rest, inGit := gitdir.Around(name, s.isGit(root), func(string) bool { return false })
	switch {
	case step.Role == transaction.Index:
		file.Perm = 0o644
	case file.Kind != tree.File:
	case inGit && gitdir.RoleOf(path.Base(rest)) == gitdir.Config:
		file.From = layer.Entry{}
		file.Content, _, _ = base.Clean(path.Join(s.Folders[root], name), w.User.Home) // the undo has just put it there
	case slices.Contains(s.Hidden, step.Key):
		open := func() (io.ReadCloser, error) { return old.In.OpenFile(old.Path) }
		if kind, _ := credential.File(name, credential.Person, open); kind != "" {
			return layer.File{Path: name}
		}
	}
	return file
}
