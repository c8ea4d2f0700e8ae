package result

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Writer adds to a run. It is for one goroutine.
type Writer struct {
	*Run
	file  *os.File
	tally Tally
	// done has a bit for each Index.
	done big.Int
}

// Create starts a run in the state folder, and names it by its start, which is now unless it has an earlier one.
func Create(home state.Dir, run Run) (*Writer, error) {
	if now := time.Now(); run.Started.IsZero() || run.Started.After(now) {
		run.Started = now
	}
	run.Started = run.Started.UTC()
	run.ID = run.Started.Format(idLayout) + strings.ToLower(rand.Text()[:idTagLength])
	return CreateIn(DirOf(home, run.Suite, run.ID), run)
}

const idLayout, idTagLength = "20060102-150405-", 4

// TimeOf returns the second in which the run with that ID started. It is zero for any other text.
func TimeOf(id string) time.Time {
	if len(id) != len(idLayout)+idTagLength ||
		strings.Trim(id[len(idLayout):], "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return time.Time{}
	}
	started, _ := time.Parse(idLayout, id[:len(idLayout)])
	return started
}

// DirOf is where the state folder keeps a run of a suite, given as Run.Suite.
func DirOf(home state.Dir, suite, id string) string { return filepath.Join(suiteDir(home, suite), id) }

// CreateIn starts a run in a folder that holds none.
func CreateIn(dir string, run Run) (*Writer, error) {
	run.Version, run.Dir, run.Verdict = Version, dir, Unfinished
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, TrialsFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	w := &Writer{Run: &run, file: file}
	if err := w.Save(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

// Resume opens a run for more trials. The caller sees to it that nobody else is writing.
func Resume(run *Run) (_ *Writer, err error) {
	w := &Writer{Run: run}
	if err := run.eachTrial(0, func(trial Trial) bool { w.count(trial); return true }); err != nil {
		return nil, err
	}
	if w.file, err = os.OpenFile(filepath.Join(run.Dir, TrialsFile), os.O_RDWR|os.O_APPEND, 0); err != nil {
		return nil, err
	}
	_, end, err := scan(w.file)
	if err == nil {
		err = w.file.Truncate(end)
	}
	if err != nil {
		return nil, errors.Join(err, w.file.Close())
	}
	return w, nil
}

func (w *Writer) count(trial Trial) {
	w.tally.Add(trial)
	w.done.SetBit(&w.done, trial.Index, 1)
}

// Has reports whether the trial of that Index is stored.
func (w *Writer) Has(index int) bool { return w.done.Bit(index) == 1 }

// Add stores a trial.
func (w *Writer) Add(trial Trial) error {
	text, err := json.Marshal(trial)
	if err == nil && len(text) >= MaxSize {
		err = fmt.Errorf("it is larger than %s", textfile.Size(MaxSize))
	}
	if err == nil {
		_, err = w.file.Write(append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("store trial %d: %w", trial.Index, err)
	}
	w.count(trial)
	return nil
}

// Save brings Summary up to date, and writes run.json.
func (w *Writer) Save() error {
	w.Summary = w.tally.Summary()
	text, err := json.MarshalIndent(w.Run, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(w.Dir, RunFile), append(text, '\n'), 0o600)
}

// Close saves the run, with whatever Verdict it has been given.
func (w *Writer) Close() error { return errors.Join(w.file.Close(), w.Save()) }
