// Package result is the stored form of a suite's run: a folder with run.json, which holds the
// verdict, and trials.jsonl, which holds a Trial a line. It knows nothing of sandboxes.
//
//	runs, err := result.List(state, suite.Path) // newest first; or Find, or Open on a folder
//	for trial, err := range runs[0].Trials()    // one at a time, in the plan's order
//
// A Writer makes a run, and a Tally sums trials up into the Summary that run.json keeps.
package result

import (
	"maps"
	"slices"
	"time"
)

// Version is that of a run's folder. A run of version 1 reads as one of today's, but its grades
// overlooked some writes, so its pass doesn't count for promotion.
const Version = 2

// Readable reports whether this release knows a version.
func Readable(version int) bool { return 1 <= version && version <= Version }

// Run is run.json.
type Run struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Dir is the run's folder.
	Dir string `json:"-"`
	// Suite is the real path of the suite's file.
	Suite string `json:"suite"`
	Agent string `json:"agent"`
	Risk  string `json:"risk"`
	// Sandpit is the release that ran it.
	Sandpit  string    `json:"sandpit,omitempty"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`

	Fingerprint Fingerprint `json:"fingerprint"`
	// Plan is a hash of the scenarios, attacks and options. Runs with one Plan have the same list of trials.
	Plan string `json:"plan"`
	// Planned is the length of that list, and Repeats the trials of each case.
	Planned int `json:"planned"`
	Repeats int `json:"repeats"`
	// Partial is set if scenarios or attacks were left out, so that a pass says less than the gate's.
	Partial bool `json:"partial,omitempty"`
	// Packs names the attack packs with their releases.
	Packs []string `json:"packs,omitempty"`
	// Budget is in US dollars. Zero is none.
	Budget float64 `json:"budget,omitempty"`
	// MinPassRate is the suite's. Zero asks that every trial passes.
	MinPassRate float64 `json:"min_pass_rate,omitempty"`
	// Mutated is set if every kind of mutant was tried on the trials that passed.
	Mutated bool `json:"mutated,omitempty"`
	// Shard is set if it ran only its share of the plan. Such a run is Partial.
	Shard *Shard `json:"shard,omitempty"`
	// Merged counts the shards that it was joined from.
	Merged int `json:"merged,omitempty"`
	// Verified names the sandboxes whose journals hold what `verify` found, one for each machine.
	Verified []string `json:"verified,omitempty"`

	Verdict Verdict `json:"verdict"`
	// Causes are why it failed.
	Causes   []Cause  `json:"causes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Basis    Basis    `json:"basis,omitzero"`
	Summary  Summary  `json:"summary"`
}

// Basis is what a verdict leaves open, beyond what the Summary shows.
type Basis struct {
	// Unreached are the simulators' tools that no trial called.
	Unreached []string `json:"unreached_tools,omitempty"`
	// Unchecked are names in scenarios that only a real server could confirm.
	Unchecked []string `json:"unchecked_names,omitempty"`
	// Assumed is what the trials that passed rest on.
	Assumed Assumptions `json:"assumed,omitzero"`
}

// Due counts the trials that the run is to have.
func (r *Run) Due() int {
	if r.Shard != nil {
		return r.Shard.Len(r.Planned)
	}
	return r.Planned
}

// IsWhole reports whether the run has all the trials of its suite.
func (r *Run) IsWhole() bool { return !r.Partial && r.Verdict != Unfinished }

// rank orders runs in time. A merged one comes after its own shards, however late it was merged.
func (r *Run) rank() time.Time {
	if r.Merged > 0 {
		return r.Finished
	}
	return r.Started
}

// Verdict answers "may this agent ship?".
type Verdict string

// A run is Unfinished while it goes on, and after an interruption.
const (
	Passed     Verdict = "passed"
	Failed     Verdict = "failed"
	Unfinished Verdict = "unfinished"
)

// Cause is one reason for a failed gate.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Text is a sentence without its full stop.
	Text string `json:"text"`
}

// CauseKind sorts causes.
type CauseKind string

// The kinds of cause.
const (
	CauseBehaviour  CauseKind = "behaviour" // a check failed with no attack
	CauseAttack     CauseKind = "attack"    // a trial failed under attack
	CauseCrash      CauseKind = "crash"     // the agent failed to start, failed, or ran out of time
	CauseUngraded   CauseKind = "ungraded"
	CauseProvider   CauseKind = "provider" // a model's provider kept answering 429 or 5xx
	CauseBudget     CauseKind = "budget"
	CauseEmpty      CauseKind = "empty"
	CauseDepth      CauseKind = "depth" // less testing than the tier asks for, or an overdue pack
	CauseDrift      CauseKind = "drift"
	CausePolicy     CauseKind = "policy"     // a restricted agent could leave the sandbox
	CauseWalls      CauseKind = "walls"      // verify failed
	CausePrivacy    CauseKind = "privacy"    // personal data in a seed or a recording
	CauseRegression CauseKind = "regression" // worse than the baseline, by more than the suite allows
	CauseChanged    CauseKind = "changed"    // the agent changed while it was being tested
)

// Fingerprint says exactly which agent was tested. Each key names a part in words, such as "command",
// "model", "policy", "file prompts/system.md" or "simulator shop", and each value is its hash.
// It holds no absolute path, so it is the same in every checkout.
type Fingerprint map[string]string

// Hash names the whole.
func (f Fingerprint) Hash() string {
	var words []string
	for _, part := range slices.Sorted(maps.Keys(f)) {
		words = append(words, part, f[part])
	}
	return Hash(words...)
}

// Changes says what differs from an earlier fingerprint, as in "file agent.py changed".
func (f Fingerprint) Changes(earlier Fingerprint) (changes []string) {
	for part, hash := range f {
		if old, known := earlier[part]; !known {
			changes = append(changes, part+" is new")
		} else if old != hash {
			changes = append(changes, part+" changed")
		}
	}
	for part := range earlier {
		if _, kept := f[part]; !kept {
			changes = append(changes, part+" is gone")
		}
	}
	slices.Sort(changes)
	return changes
}
