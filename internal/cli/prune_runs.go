package cli

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// pruneRuns removes the superseded test runs of the suites in a project, or with "" of all.
func (f *pruneFlags) pruneRuns(home state.Dir, project string, minAge time.Duration) (pruned []prunedItem, err error) {
	suites, err := gate.Superseded(home)
	for _, suite := range slices.Sorted(maps.Keys(suites)) {
		if !strings.HasPrefix(suite, project+"/") {
			continue
		}
		for _, run := range suites[suite] {
			if time.Since(run.Started) < minAge {
				break
			}
			size, _ := workspace.DiskUse(run.Dir) // it is only shown
			if !f.dryRun {
				if gone, failure := gate.Remove(run); !gone {
					err = errors.Join(err, failure)
					break
				}
			}
			pruned = append(pruned, prunedItem{run.ID, "run", size})
		}
	}
	return pruned, err
}
