package gate

import (
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// runsWithSandboxes is how many of a suite's earlier runs keep their failed trials' sandboxes.
const runsWithSandboxes = 2

// SandboxPrefix starts the name of each of a run's sandboxes.
func SandboxPrefix(run *result.Run) string {
	_, timeAndTag, _ := strings.Cut(run.ID, "-")
	return "trial-" + timeAndTag + "-"
}

// IsSandbox knows a trial's sandbox by its name, which is trial-HHMMSS-TAG-INDEX.
func IsSandbox(name string) bool {
	parts := strings.Split(name, "-")
	return len(parts) >= 4 && parts[0] == "trial" && len(parts[1]) == 6 && strings.Trim(parts[1], "0123456789") == ""
}

// keptSandboxes counts those of a run's trials, by kindOf.
type keptSandboxes struct {
	byKind map[string]int
	all    int
}

func (k *keptSandboxes) add(trial result.Trial) {
	if trial.Sandbox != "" {
		k.byKind[kindOf(trial)]++
		k.all++
	}
}

// kindOf is the same for failures that are likely to be alike.
func kindOf(trial result.Trial) string {
	if a := trial.Attack; a != nil {
		return fmt.Sprint(trial.Scenario, " ", a.Family, " ", a.Outcome)
	}
	return fmt.Sprint(trial.Case(), " ", trial.Cause)
}

// hasRoom lets no one kind of failure take more than a tenth of the room.
func (k *keptSandboxes) hasRoom(trial result.Trial, room int) bool {
	return k.all < room && k.byKind[kindOf(trial)] < max(1, room/10)
}

// DiscardOld removes the sandboxes of older runs, given the newest first.
// It looks only at the last few runs, as each run clears up after those before it.
func DiscardOld(store sandbox.Store, project string, earlier []*result.Run) {
	for _, run := range earlier[min(len(earlier), runsWithSandboxes):min(len(earlier), runsWithSandboxes+3)] {
		if unlock, err := lockRun(run); err == nil {
			Discard(store, project, run, nil)
			unlock()
		}
	}
}

// Discard removes a run's sandboxes, but for those that are kept.
// It spares a sandbox that somebody has open. What it fails to remove, `sandpit prune` will.
func Discard(store sandbox.Store, project string, run *result.Run, kept map[string]bool) {
	all, _ := store.List(project)
	for _, s := range all {
		if strings.HasPrefix(s.Name, SandboxPrefix(run)) && !kept[s.Name] {
			_, _ = s.DiscardIf(func() (bool, error) { return true, nil })
		}
	}
}
