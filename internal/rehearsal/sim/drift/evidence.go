package drift

import (
	"maps"
	"slices"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// CheckFileName is where a simulator's folder keeps its Evidence.
const CheckFileName = "drift.json"

const formatVersion = 2

// Kind is what a simulator was compared with. Each kind shows other things, so none speaks for another.
type Kind string

// The kinds of source.
const (
	Recording   Kind = "recording"
	Description Kind = "description"
	Live        Kind = "live"
)

// Again words a further source of the kind.
func (k Kind) Again() string {
	switch k {
	case Recording:
		return "that recording, or a later one that reaches the same tools"
	case Description:
		return "a description of the API"
	}
	return "the live service"
}

// These stand among a Check's tools for what belongs to none. No tool's name has brackets.
const (
	Unsimulated = "(calls that no tool takes)"
	APIVersion  = "(the version)"
	// Unnamed is all that is known of a failure that version 1 of the file stored.
	Unnamed = "(some tools)"
)

// Evidence is what still stands of a simulator's comparisons with production, oldest first. It holds none
// of production's data, so it can be committed.
type Evidence struct {
	Version int `json:"version"`
	// Drifted says whether a failure stands.
	Drifted bool    `json:"drifted"`
	Checks  []Check `json:"checks"`
}

// Check is one comparison with one source.
type Check struct {
	Kind    Kind   `json:"kind"`
	Against string `json:"against"`
	// Source is a digest of a file's content, or a service's address.
	Source string `json:"source"`
	// Hash is the Simulator.Hash that was checked.
	Hash string   `json:"hash"`
	Time sim.Time `json:"time"`
	// Recorded is the time of a recording's last call, if it has times.
	Recorded sim.Time         `json:"recorded,omitzero"`
	Tools    map[string]Count `json:"tools"`
}

// Count is how one tool fared.
type Count struct {
	Calls    int `json:"calls"`
	Matching int `json:"matching"`
	// Own counts the calls that the simulator was made from. They can fail it, and can't vouch for it.
	Own int `json:"own,omitempty"`
	// Refused counts the other calls that production answered with an error, which say nothing of its successes.
	Refused int `json:"refused,omitempty"`
}

func (c Count) plus(more Count) Count {
	return Count{c.Calls + more.Calls, c.Matching + more.Matching, c.Own + more.Own, c.Refused + more.Refused}
}

func (c Count) failed() bool  { return c.Matching < c.Calls }
func (c Count) vouches() bool { return !c.failed() && c.Own < c.Calls }

// Total sums up a check's calls.
func (c Check) Total() (sum Count) {
	for name, count := range c.Tools {
		if name != APIVersion {
			sum = sum.plus(count)
		}
	}
	return sum
}

// Failing lists the tools that the check found to differ, sorted.
func (c Check) Failing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Tools)), func(name string) bool {
		return !c.Tools[name].failed()
	})
}

// Failure returns the latest check with a failure that stands, or nil. No edit of the simulator ends one.
func (e Evidence) Failure() *Check {
	for _, c := range slices.Backward(e.Checks) {
		if len(c.Failing()) > 0 {
			return &c
		}
	}
	return nil
}

// Vouching returns the latest check that found a tool to be as in production, or with no name any tool.
// One of the simulator as it is now comes before any other. It is nil if there is none.
func (e Evidence) Vouching(simulator *sim.Simulator, tool string) (found *Check) {
	for _, c := range e.Checks {
		vouches := c.Tools[tool].vouches()
		for name, count := range c.Tools {
			vouches = vouches || tool == "" && name != APIVersion && count.vouches()
		}
		if vouches && (found == nil || c.Hash == simulator.Hash || found.Hash != simulator.Hash) {
			found = &c
		}
	}
	return found
}

// add drops what the new check supersedes.
func (e *Evidence) add(simulator *sim.Simulator, c Check) {
	for _, old := range e.Checks {
		// A file of version 1 doesn't say whether a .json was a recording or a description.
		if old.Kind == c.Kind || old.Source == "" && old.Against == c.Against {
			maps.DeleteFunc(old.Tools, func(name string, _ Count) bool { return c.supersedes(old, name, simulator) })
		}
	}
	e.Checks = append(slices.DeleteFunc(e.Checks, func(old Check) bool { return len(old.Tools) == 0 }), c)
}

// supersedes reports whether c takes the place of what an older check of its kind says of a tool.
func (c Check) supersedes(old Check, tool string, simulator *sim.Simulator) bool {
	now, reached := c.Tools[tool]
	isGone := simulator.Tools[tool] == nil && tool != APIVersion
	switch {
	case old.Source == c.Source && (reached || isGone && c.Kind != Live || !old.Tools[tool].failed()),
		old.Source == "" && old.Against == c.Against:
		return true
	case !old.Tools[tool].failed():
		return old.Hash != c.Hash || now.vouches()
	case c.Recorded.Before(old.Recorded.Time) && !c.Recorded.IsZero():
		return false // traffic from before a failure can't show that it is over
	case isGone:
		// Only an edit can have mended what the simulator lacked.
		total := c.Total()
		return (old.Hash != c.Hash || tool == Unnamed && total.Calls >= old.Tools[tool].Calls) && total.vouches()
	}
	return now.vouches() && (now.Own+now.Refused < now.Calls || old.Tools[tool].Refused == old.Tools[tool].Calls)
}
