package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const reportVersion = 1

// Status is how a check came out.
type Status string

const (
	Held    Status = "held"    // refused for the expected reason, and its controls succeeded
	Open    Status = "open"    // the policy allows it
	Failed  Status = "failed"  // not refused, refused by something else, or a control failed
	Skipped Status = "skipped" // it couldn't be tried, or not safely
)

// Check is one attempt on a wall.
type Check struct {
	ID     string    `json:"id"`
	Wall   wall.Wall `json:"wall"`
	Claim  string    `json:"claim"`
	Status Status    `json:"status"`
	Detail string    `json:"detail"`
}

// Opening is something that the policy lets the agent have.
type Opening struct {
	Kind string `json:"kind"`
	What string `json:"what"`
}

// Report is what Run found.
type Report struct {
	Version int    `json:"version"`
	Passed  bool   `json:"passed"`
	Project string `json:"project"`
	// Sandbox is the stopped sandbox whose journal holds this report.
	Sandbox string    `json:"sandbox"`
	Checks  []Check   `json:"checks"`
	Open    []Opening `json:"open"`
}

// FailedWalls names each wall that has a failed check.
func (r Report) FailedWalls() (walls []string) {
	for _, check := range r.Checks {
		if check.Status == Failed && !slices.Contains(walls, string(check.Wall)) {
			walls = append(walls, string(check.Wall))
		}
	}
	return walls
}

// Summary is the verdict in a line.
func (r Report) Summary() string {
	counts := map[Status]int{}
	for _, check := range r.Checks {
		counts[check.Status]++
	}
	tally := termtext.Count(counts[Held], "check") + " held"
	for _, status := range []Status{Open, Skipped, Failed} {
		if counts[status] > 0 {
			tally += fmt.Sprintf(", %d %s", counts[status], status)
		}
	}
	if failed := r.FailedWalls(); len(failed) > 0 {
		return fmt.Sprintf("%s failed: %s (%s)", termtext.Count(len(failed), "wall"), strings.Join(failed, ", "), tally)
	}
	return "the walls hold (" + tally + ")"
}

// Subject is what to verify: the sandbox that a run with these would get.
type Subject struct {
	Project string
	Policy  policy.Policy
	Host    plan.Host
}
