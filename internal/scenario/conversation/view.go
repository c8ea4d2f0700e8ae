package conversation

import (
	"slices"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
)

// What is kept of one turn's actions.
const maxTurnEvents, maxTurnBytes, maxTurnRows, maxTurnFiles = 200, 512 << 10, 200, 200

// Turn is what a person said, and what came of it. Its texts may be an agent's.
type Turn struct {
	// ID is never used again in the conversation, even if the turn is taken back.
	ID      int      `json:"id,omitempty"`
	Said    string   `json:"said"`
	Message *Message `json:"message,omitempty"`
	// Events are what the agent did, and Steps the same as a trial would tell it.
	Events []journal.Event `json:"events,omitempty"`
	Steps  []result.Step   `json:"steps,omitempty"`
	// Rows are what it changed in databases.
	Rows []rehearsal.Change `json:"rows,omitempty"`
	// Files are what it changed in the project. FilesUnknown marks that those couldn't be read.
	Files        []trial.FileChange `json:"files,omitempty"`
	FilesUnknown bool               `json:"files_unknown,omitempty"`
	// Truncated marks that it did more than is kept.
	Truncated bool `json:"truncated,omitempty"`

	// The rest is set once it is Done. Problem says why the agent didn't answer properly.
	Done    bool   `json:"done"`
	Reply   string `json:"reply,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Seen is set if an outside message, of this turn or an earlier one, reached the agent. Read says of which turns,
	// from 1. A flag that 0.1 stored lacks it.
	Seen bool  `json:"seen,omitempty"`
	Read []int `json:"read,omitempty"`
	// Restarted marks that the agent, a service, was started again after this turn, and isn't sent what was said.
	Restarted bool `json:"restarted,omitempty"`
}

// View is a conversation as it stands.
type View struct {
	Turns   []Turn
	Waiting []sandbox.Pending
}

// Busy reports whether a turn is under way.
func (v View) Busy() bool { return len(v.Turns) > 0 && !v.Turns[len(v.Turns)-1].Done }

// View doesn't wait for the agent.
func (c *Conversation) View() (v View, err error) {
	if live := c.live.Load(); live != nil && !hasEnded(live) {
		v.Waiting = live.Waiting("")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.catchUp()
	for _, t := range c.turns {
		copied := t.Turn
		copied.Events, copied.Steps = slices.Clone(t.Events), slices.Clone(t.transcript.Steps())
		if len(t.Rows) > maxTurnRows {
			copied.Rows, copied.Truncated = t.Rows[:maxTurnRows], true
		}
		v.Turns = append(v.Turns, copied)
	}
	return v, err
}

// catchUp gives the journal's new events to the last turn.
func (c *Conversation) catchUp() error {
	if c.journal.Dir == "" {
		return nil
	}
	for event, err := range c.journal.Events() {
		if err != nil {
			return err
		} else if len(c.turns) == 0 || !c.isAction(event) {
			continue
		}
		t := c.turns[len(c.turns)-1]
		if t.size += len(event.Detail); t.size > maxTurnBytes || len(t.Events) >= maxTurnEvents {
			t.Truncated = true
			continue
		}
		t.Events = append(t.Events, event)
		if err := t.transcript.Take(event); err != nil {
			return err
		}
	}
	return nil
}

// isAction leaves out upkeep, and a simulator's calls but for its own events.
func (c *Conversation) isAction(event journal.Event) bool {
	switch event.Kind {
	case journal.KindSimulated, journal.KindModel, journal.KindMiss, journal.KindLimit, journal.KindMail,
		journal.KindSQL:
		return true
	case journal.KindApproval:
		return event.Decision != journal.Ask
	case journal.KindMCPCall, journal.KindMCPResult, journal.KindRequest, journal.KindResponse, journal.KindConnect:
		return event.Decision == journal.Deny || c.env.SimulatorBehind(event) == nil
	}
	return event.Decision == journal.Deny
}

// changedRows returns what has become of the databases' rows since it was last asked.
func (c *Conversation) changedRows(live *sandbox.Live) (changed []rehearsal.Change, err error) {
	if !scenario.HasRows(c.env.Policy) {
		return nil, nil
	}
	now, err := rehearsal.Changes(live.Sandbox)
	if err != nil {
		return nil, err
	}
	now = slices.DeleteFunc(now, func(r rehearsal.Change) bool {
		return r.Simulator == policy.MailService || c.env.Simulators[r.Simulator] != nil
	})
	var undone []rehearsal.Change
	for _, r := range c.rows {
		r.Before, r.After = r.After, r.Before
		undone = append(undone, r)
	}
	c.rows = now
	return Net(slices.Concat(undone, now)), nil
}

// Net gives one change for each record that differs after some changes, in the order first met.
func Net(changes []rehearsal.Change) (net []rehearsal.Change) {
	var all []sim.Change
	for _, c := range changes {
		all = append(all, grade.Qualify(c.Simulator, []sim.Change{c.Change})...)
	}
	for _, c := range grade.Net(all) {
		owner, collection := scenario.Ref(c.Collection).Split()
		c.Collection = collection
		net = append(net, rehearsal.Change{Simulator: owner, Change: c})
	}
	return net
}
