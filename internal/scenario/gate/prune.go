package gate

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/state"
)

// Superseded returns, by suite and oldest first, the stored runs that promotion and `--baseline last-pass`
// no longer need: those before a suite's latest full pass, or with no such pass, before its latest run.
// Of a suite that is gone, it is all. Remove them in that order and stop at one that is to stay,
// or an old pass could outlive the failure after it.
func Superseded(home state.Dir) (map[string][]*result.Run, error) {
	all, err := result.List(home, "")
	suites := map[string][]*result.Run{}
	for _, run := range all {
		suites[run.Suite] = append(suites[run.Suite], run)
	}
	for suite, runs := range suites {
		if _, err := os.Stat(suite); !errors.Is(err, fs.ErrNotExist) {
			pass := slices.IndexFunc(runs, func(run *result.Run) bool {
				return run.Verdict == result.Passed && !run.Partial
			})
			runs = runs[max(pass, 0)+1:]
		}
		slices.Reverse(runs)
		suites[suite] = runs
	}
	return suites, err
}

// Remove deletes a stored run, unless a process is writing it.
func Remove(run *result.Run) (gone bool, err error) {
	unlock, err := lockRun(run)
	if err != nil {
		return false, nil //nolint:nilerr // it is in use, or gone already
	}
	defer unlock()
	err = os.RemoveAll(run.Dir)
	return err == nil, err
}
