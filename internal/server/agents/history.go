package agents

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// DecisionKind sorts what people decide about an agent.
type DecisionKind string

// The kinds of decision.
const (
	Added     DecisionKind = "added"
	Removed   DecisionKind = "removed"
	SignedOff DecisionKind = "signed-off"
	WentBack  DecisionKind = "went-back"
	Paused    DecisionKind = "paused"
	Resumed   DecisionKind = "resumed"
)

// Decision is one entry of an agent's record.
type Decision struct {
	Time time.Time    `json:"time"`
	Kind DecisionKind `json:"kind"`
	By   string       `json:"by"`
	// Text says what was done, as in "taken back from live to supervised".
	Text string `json:"text"`
	// Note is the reason that was given.
	Note string `json:"note,omitempty"`
}

func (d Decision) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s, by %s: %s", d.Time.Format(time.RFC3339), d.Text, d.By, d.Note), ": ")
}

// decisions merges an agent's ledger with its pauses and registrations, oldest first.
func (a *Agents) decisions(teamName, id string, steps []promotion.Entry) ([]Decision, error) {
	all, err := team.Collect(func(row *sql.Rows, d *Decision) error {
		return row.Scan(&d.Time, &d.Kind, &d.By, &d.Text, &d.Note)
	})(a.db.SQL.Query(`
		SELECT time, 'paused', member, 'paused', reason FROM pauses WHERE team = ?1 AND agent = ?2
		UNION ALL SELECT lifted, 'resumed', lifted_by, 'the pause by ' || member || ' lifted', ''
			FROM pauses WHERE team = ?1 AND agent = ?2 AND lifted IS NOT NULL
		UNION ALL SELECT time, 'added', member, 'registered', ''
			FROM audit WHERE team = ?1 AND subject = ?2 AND action = 'agent.add'
		UNION ALL SELECT time, 'removed', member, 'removed from the team', ''
			FROM audit WHERE team = ?1 AND subject = ?2 AND action = 'agent.remove'`, teamName, id))
	if err != nil {
		return []Decision{}, err
	}
	// A ledger keeps only whole seconds, so the order within one comes from the acts that recorded its steps.
	exact, err := team.Collect(func(row *sql.Rows, at *time.Time) error { return row.Scan(at) })(a.db.SQL.Query(
		`SELECT time FROM audit WHERE team = ? AND action IN ('agent.sign-off', 'agent.step-back')
			AND instr(subject, ?) = 1 ORDER BY id`, teamName, id+" "))
	for i, step := range steps {
		d := Decision{Time: step.Time, Kind: SignedOff, By: step.By, Text: step.Describe(), Note: step.Note}
		if step.IsStepBack() {
			d.Kind = WentBack
		}
		if len(exact) == len(steps) && exact[i].Sub(step.Time).Abs() < 2*time.Second {
			d.Time = exact[i]
		}
		all = append(all, d)
	}
	slices.SortStableFunc(all, func(a, b Decision) int { return a.Time.Compare(b.Time) })
	return all, err
}
