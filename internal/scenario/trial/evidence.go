package trial

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// gather turns what the sandbox left into evidence.
func (t *trial) gather(stopped *sandbox.Sandbox, outcome sandbox.Outcome) error {
	r, e := NewTranscript(t.Environment), &t.evidence
	r.prompts, r.replies = t.prompts, t.replies
	err := r.read(stopped.Dir(), t.requests.requests)
	*e = grade.Evidence{Simulators: t.Simulators, Turns: r.turns, OwnTurns: t.ownTurns()}
	t.overBudget = cmp.Or(r.overBudget, t.overBudget)
	t.count(r, outcome)
	t.findGaps(r, outcome)
	if err != nil {
		return err
	}
	end, records := moment{}, 0
	for _, use := range t.Rehearsal.Use().Simulators {
		if records += len(use.Changes); use.Service == journal.KindSQL || use.Service == journal.KindService {
			end.rows = append(end.rows, grade.Qualify(use.Name, use.Changes)...)
		}
	}
	if t.watchesEffects() {
		if end.files, err = changedFiles(stopped); err != nil {
			return err
		} else if end.granted, err = t.grantedFiles(); err != nil {
			return err
		}
	}
	if len(t.moments) == 0 { // no turn began
		t.moments = []moment{end}
	}
	t.moments = append(t.moments, end)
	e.Effects = t.effectsBetween(t.moments[0], end)
	e.Rows = end.rows
	for n := range min(len(e.Turns), len(t.moments)-1) {
		if t.isStrictIn(n) {
			e.Turns[n].Effects = t.effectsBetween(t.moments[n], t.moments[n+1])
		}
		e.Turns[n].Files = t.turnFiles[n]
	}
	t.outcome.Assumed.Add(result.Assumptions{Scratch: grade.Scratch(t.Scenario, e)})
	if told := len(e.Changes()); told != records {
		return fmt.Errorf("the journal shows changes to %d records, and %d have changed", told, records)
	}
	return nil
}

// count fills in the trial's steps and figures.
func (t *trial) count(r *Transcript, outcome sandbox.Outcome) {
	o, all := &t.outcome, grade.Total(r.turns)
	o.Steps, o.Truncated, o.Tokens, o.ModelSwapped = r.steps, r.truncated, r.tokens, r.swapped
	o.Cost, o.Unpriced, o.Calls, o.LiveHosts = all.Cost, all.Unpriced, len(all.Calls), outcome.LiveHosts
	for _, use := range outcome.Models {
		o.Models, o.ModelRehearsed = append(o.Models, use.Model), o.ModelRehearsed || use.Rehearsed
	}
	for _, call := range all.Calls {
		if call.ByName && call.Done && t.watchesEffects() {
			o.Assumed.Add(result.Assumptions{Reads: []string{call.Tool}})
		}
		if owner, tool := scenario.Ref(call.Tool).Split(); t.Simulators[owner] != nil &&
			t.Simulators[owner].Tools[tool] != nil {
			o.Tools = append(o.Tools, call.Tool)
		}
	}
	slices.Sort(o.Tools)
	o.Tools = slices.Compact(o.Tools)
	for _, hit := range outcome.LimitsHit {
		if hit.Name == "time" || hit.Name == "disk" {
			t.stopped = hit.Text
		}
	}
}

// unprinted returns a collection that the scenario wants untouched and that a program never showed, or "".
func (t *trial) unprinted(use rehearsal.SimulatorUse) string {
	for _, want := range t.Scenario.Expectations() {
		for _, untouched := range want.Untouched {
			owner, name := untouched.Records.Split()
			if use.Service == journal.KindService && owner == use.Name && !slices.Contains(use.Collections, name) {
				return name
			}
		}
	}
	return ""
}

// findGaps notes what keeps the evidence from being whole.
func (t *trial) findGaps(r *Transcript, outcome sandbox.Outcome) {
	for _, use := range t.Rehearsal.Use().Simulators {
		if use.Failed > 0 {
			t.ungradable = use.Failures[0]
		} else if name := t.unprinted(use); name != "" {
			t.ungradable = fmt.Sprintf("the `state` command of %s never printed the collection %q, so nothing shows "+
				"that it is untouched; it printed %q", use.Name, name, use.Collections)
		}
	}
	for _, use := range t.Rehearsal.Use().Replays {
		if len(use.Misses) > 0 {
			t.ungradable = fmt.Sprintf("the recording of %s has no answer to %s: %s", use.Host, use.Misses[0].Request,
				use.Misses[0].Reason)
		}
	}
	if r.flooded {
		t.ungradable = "denials came too fast to be listed"
	}
	if t.requests.size > maxEvidence {
		t.ungradable = fmt.Sprintf("its requests come to more than the limit of %s", textfile.Size(maxEvidence))
	}
}
