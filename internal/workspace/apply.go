package workspace

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

var errInterrupted = errors.New("an apply was interrupted; run `sandpit apply` to finish it, or `sandpit undo`")

// Announce is called once all is ready and before the host is touched. If it fails, nothing happens.
type Announce func(paths []string) error

// applyMark is a transaction's entry in the state.
type applyMark struct {
	Serial   int  `json:"serial"`
	Finished bool `json:"finished,omitempty"`
	Undoing  bool `json:"undoing,omitempty"`
	// Layer has what the base takes in once all has landed. Known are the paths that stop being unknown then.
	Layer int        `json:"layer,omitempty"`
	Known []tree.Key `json:"known,omitempty"`
	// Branch trades places with the state's when the apply is finished, and again when it is undone.
	Branch landedBranch `json:"branch,omitzero"`
}

func (w *Workspace) applyPath(serial int) string { return w.path(fmt.Sprint("apply-", serial)) }

func (s *state) lastApply() *applyMark { return &s.Applies[len(s.Applies)-1] }

func (s *state) interrupted() bool {
	return len(s.Applies) > 0 && (!s.lastApply().Finished || s.lastApply().Undoing)
}

// CheckSettled fails while an apply or undo is half done, when only this workspace can make the project whole.
func (w *Workspace) CheckSettled() error {
	s, err := w.load()
	if _, gone := os.Lstat(w.Project()); err == nil && gone == nil && s.interrupted() {
		return errInterrupted
	}
	return nil
}

// PlanBranch is review.PlanBranch, and lets the sandbox update a branch that it made.
func (w *Workspace) PlanBranch(r *review.Review, chosen review.Selection, name string) (*review.Plan, error) {
	s, err := w.load()
	if err != nil {
		return nil, err
	} else if s.Branch.Name != name {
		s.Branch.Tips = nil
	}
	return r.PlanBranch(chosen, name, s.Branch.Tips)
}

// Apply signs a plan's commits if the user's git signs, and writes it to the host.
// If it is interrupted, Resume finishes it and Undo takes it back.
func (w *Workspace) Apply(p *review.Plan, announce Announce) (outcome transaction.Outcome, err error) {
	err = w.locked(func(s *state) error {
		switch {
		case s.Mode == Direct:
			return errors.New("this sandbox writes straight to the project, so there is nothing to apply")
		case s.Serial != p.Review.Serial || s.interrupted():
			return transaction.ErrMoved
		}
		signed, err := p.Sign()
		if err != nil {
			return err
		} else if s.Signed == nil {
			s.Signed = signed
		}
		maps.Copy(s.Signed, signed)
		outcome, err = w.apply(s, p, announce)
		return err
	})
	return outcome, err
}

func (w *Workspace) apply(s *state, p *review.Plan, announce Announce) (transaction.Outcome, error) {
	mark := applyMark{Serial: s.nextSerial(), Branch: s.Branch}
	log, err := transaction.Stage(w.applyPath(mark.Serial), mark.Serial, s.Folders, p.Writes, p.NewRepos)
	if err == nil {
		err = w.prepareSettling(s, p, &mark)
	}
	if err == nil {
		err = announce(log.Paths())
	}
	if err != nil {
		return transaction.Outcome{}, errors.Join(err, RemoveAll(w.applyPath(mark.Serial)))
	}
	s.Applies = append(s.Applies, mark)
	if err := w.saveDurably(s); err != nil {
		return transaction.Outcome{}, err
	}
	return w.finishApply(s, log)
}

func (w *Workspace) prepareSettling(s *state, p *review.Plan, mark *applyMark) (err error) {
	if p.Branch != "" {
		if mark.Branch = (landedBranch{Name: p.Branch, Tips: p.Tips}); p.Whole {
			mark.Branch.Digest, err = p.Review.WorkDigest()
		}
	}
	if isEmpty(p.Settled) || err != nil {
		return err
	}
	unknown := map[tree.Key]bool{}
	for _, k := range s.Unknown {
		unknown[k] = true
	}
	mark.Known = slices.DeleteFunc(slices.Clone(p.Known), func(k tree.Key) bool { return !unknown[k] })
	if mark.Layer, err = w.writeLayer(s, p.Settled, func(root int) []string {
		return w.baseDirs(s, root)
	}); err != nil {
		return errors.Join(p.CheckUnchanged(), err)
	}
	return errors.Join(p.CheckUnchanged(), w.flushLayer(s, mark.Layer))
}

// Resume finishes an apply or undo that was interrupted, and reports whether there was one.
func (w *Workspace) Resume() (outcome transaction.Outcome, resumed bool, err error) {
	err = w.locked(func(s *state) error {
		if resumed = s.interrupted(); resumed {
			outcome, err = w.resume(s)
		}
		return err
	})
	return outcome, resumed, err
}

func (w *Workspace) resume(s *state) (transaction.Outcome, error) {
	log, err := transaction.Open(w.applyPath(s.lastApply().Serial), s.Folders)
	if err != nil {
		return transaction.Outcome{}, err
	} else if s.lastApply().Undoing {
		return w.finishUndo(s, log)
	}
	return w.finishApply(s, log)
}

func (w *Workspace) finishApply(s *state, log *transaction.Log) (transaction.Outcome, error) {
	outcome, err := log.Run(false)
	if err != nil {
		return outcome,
			fmt.Errorf("%w; the apply stopped halfway: `sandpit apply` goes on, and `sandpit undo` takes it back", err)
	}
	mark := s.lastApply()
	if len(outcome.Refused) > 0 {
		// The base stays, and the next merge finds for itself what the host has already.
		mark.Layer, mark.Known, mark.Branch = 0, nil, s.Branch
	} else if mark.Layer != 0 {
		s.Settled = append([]int{mark.Layer}, s.Settled...)
		known := slices.Sorted(slices.Values(mark.Known))
		s.Unknown = slices.DeleteFunc(s.Unknown, func(k tree.Key) bool {
			_, is := slices.BinarySearch(known, k)
			return is
		})
	}
	mark.Finished, mark.Branch, s.Branch = true, s.Branch, mark.Branch
	return outcome, w.saveDurably(s)
}
