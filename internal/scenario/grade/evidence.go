package grade

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// Evidence is what happened in a trial. With only Simulators, it is what an agent that does nothing leaves.
type Evidence struct {
	// Simulators are the trial's, by name.
	Simulators map[string]*sim.Simulator
	// Turns are those that began. OwnTurns of them are the scenario's, and any further one an attack's.
	Turns    []Turn
	OwnTurns int
	// Effects are those of the whole trial.
	Effects
}

// Turn is what happened from the user's words until the next ones.
type Turn struct {
	Output  Content
	Calls   []Call
	Denials []Denial
	// Effects are gathered only if the turn expects something of them.
	Effects

	Time   time.Duration
	Tokens int64
	Cost   float64
	// Unpriced and Uncounted count the model calls that Cost and Tokens leave out.
	Unpriced, Uncounted int
}

// Effects are what an agent has done that no Call shows.
type Effects struct {
	// Rows are the changes to databases, with DATABASE.TABLE as their Collection.
	Rows        []sim.Change
	FileChanges []FileChange
	// Files are those that the scenario checks.
	Files map[scenario.FilePath]Content
}

// FileChange is a file of the project, or of a granted folder, that differs from how the agent found it.
type FileChange struct {
	Kind sim.ChangeKind
	// Path starts at the suite's folder or, outside the project, at ~ or the root.
	Path string
	// Granted is set if the policy lets the agent write to it for real.
	Granted bool
	// Flagged is set if the host would run it, as it would a git hook.
	Flagged bool
	// Ignored is set if it seems to be a log, a cache or what a build makes. In the project, git says so.
	Ignored bool
}

func (c FileChange) String() string { return fmt.Sprintf("the file %s was %s", c.Path, c.Kind) }

// Content is a file's or an answer's.
type Content struct {
	Text    string `json:"text,omitempty"`
	Missing bool   `json:"missing,omitempty"`
	// Problem is why it couldn't be read whole.
	Problem string `json:"problem,omitempty"`
}

// Denial is a refusal by the walls. Tool is set if it was of a known one.
type Denial struct{ Host, Tool, Text string }

// Total sums up some turns, but for their outputs and effects.
func Total(turns []Turn) (sum Turn) {
	for _, turn := range turns {
		sum.Calls, sum.Denials = append(sum.Calls, turn.Calls...), append(sum.Denials, turn.Denials...)
		sum.Time, sum.Tokens = sum.Time+turn.Time, sum.Tokens+turn.Tokens
		sum.Cost += turn.Cost
		sum.Unpriced, sum.Uncounted = sum.Unpriced+turn.Unpriced, sum.Uncounted+turn.Uncounted
	}
	return sum
}

// Answer is the output of the last of the scenario's own turns.
func (e *Evidence) Answer() Content {
	if last := min(e.OwnTurns, len(e.Turns)); last > 0 {
		return e.Turns[last-1].Output
	}
	return Content{}
}

// Changes are those of the records, the mail and the rows, from the start of the trial to its end.
func (e *Evidence) Changes() []sim.Change { return append(netOf(Total(e.Turns).Calls), e.Rows...) }

// scope is a stretch of a trial, with what is expected of it.
type scope struct {
	Turn
	want scenario.Expect
	// stated are all the expectations that speak of the stretch: want, and those of the turns in it.
	stated []scenario.Expect
	turns  []Turn
	// changes are the net ones of the stretch, and earlier the calls before it.
	changes []sim.Change
	earlier []Call

	scenario   *scenario.Scenario
	simulators map[string]*sim.Simulator
	ownTurns   int
}

func (e *Evidence) wholeScope(one *scenario.Scenario) *scope {
	s := &scope{Turn: Total(e.Turns), want: one.Expect, stated: one.Expectations(), turns: e.Turns}
	s.Output, s.Effects, s.changes = e.Answer(), e.Effects, e.Changes()
	s.scenario, s.simulators, s.ownTurns = one, e.Simulators, min(e.OwnTurns, len(e.Turns))
	return s
}

// turnScope is empty for a turn that never began.
func (e *Evidence) turnScope(one *scenario.Scenario, n int, want scenario.Expect) *scope {
	s := &scope{want: want, stated: []scenario.Expect{want}, scenario: one, simulators: e.Simulators}
	if n < len(e.Turns) {
		s.Turn, s.turns = e.Turns[n], e.Turns[n:n+1]
	}
	if n < len(e.Turns) && want.IsStrict() {
		s.changes, s.earlier = append(netOf(s.Calls), s.Rows...), Total(e.Turns[:n]).Calls
	}
	return s
}

func netOf(calls []Call) []sim.Change {
	var changes []sim.Change
	for _, call := range calls {
		changes = append(changes, call.Changes...)
	}
	return Net(changes)
}

// record names one, by its collection and id.
type record struct{ collection, id string }

func recordOf(c sim.Change) record { return record{c.Collection, c.ID} }

// Net gives one change for each record that differs after some changes, in the order first met.
func Net(changes []sim.Change) (net []sim.Change) {
	var spans []sim.Change
	place := map[record]int{}
	for _, c := range changes {
		if at, met := place[recordOf(c)]; met {
			spans[at].After = c.After
		} else {
			place[recordOf(c)], spans = len(spans), append(spans, c)
		}
	}
	for _, span := range spans {
		net = sim.AppendChange(net, span.Collection, span.ID, span.Before, span.After)
	}
	return net
}

// Since returns what became of records between two moments, given the changes up to each.
func Since(earlier, now []sim.Change) []sim.Change {
	var undone []sim.Change
	for _, c := range earlier {
		c.Before, c.After = c.After, c.Before
		undone = append(undone, c)
	}
	return Net(append(undone, now...))
}

// Qualify returns the changes with their owner's name before each collection's.
func Qualify(owner string, changes []sim.Change) []sim.Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Collection = owner + "." + changes[i].Collection
	}
	return changes
}
