package agents

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

const maxReason, maxStandingPauses = 2000, 100

// Pause says who stopped an agent, and why.
type Pause struct {
	ID     string    `json:"id"`
	By     string    `json:"by"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason,omitempty"`
}

// Pauses are those that stand, oldest first.
type Pauses []Pause

// String is as in "paused by Ann on 2027-06-01: it refunds twice".
func (pauses Pauses) String() string {
	var parts []string
	for _, p := range pauses {
		part := fmt.Sprintf("by %s on %s: %s", p.By, p.Time.Format(time.DateOnly), p.Reason)
		parts = append(parts, strings.TrimSuffix(part, ": "))
	}
	return "paused " + strings.Join(parts, "; and ")
}

// State is what a decision to lift one of them rests on.
func (pauses Pauses) State() shown.State {
	names, ids := []string{}, []string{}
	for _, p := range pauses {
		names, ids = append(names, p.By), append(ids, p.ID)
	}
	if len(pauses) == 0 {
		return shown.State{shown.Value("the agent", "not paused")}
	}
	return shown.State{shown.Value("the agent", "paused by "+strings.Join(names, " and "), ids...)}
}

// refuseIfPaused is what whoever would use a paused agent is told.
func (r registration) refuseIfPaused() error {
	if len(r.pauses) == 0 {
		return nil
	}
	return refusal.Conflict.Errorf("%s was %s; a reviewer can resume it", r.name, r.pauses)
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// standingPauses returns a team's, by the agent's id.
func standingPauses(db querier, teamName string) (map[string]Pauses, error) {
	byAgent := map[string]Pauses{}
	_, err := team.Collect(func(row *sql.Rows, p *Pause) error {
		var agent string
		err := row.Scan(&agent, &p.ID, &p.By, &p.Time, &p.Reason)
		byAgent[agent] = append(byAgent[agent], *p)
		return err
	})(db.Query(`SELECT agent, id, member, time, reason FROM pauses WHERE team = ? AND lifted IS NULL ORDER BY time`,
		teamName))
	return byAgent, err
}

// changePauses runs work in one transaction with the reading of an agent's standing pauses.
func (a *Agents) changePauses(by team.Caller, id string, work func(*sql.Tx, registration) error) error {
	r, err := a.find(by, id)
	if err != nil {
		return err
	}
	return a.db.Write(func(tx *sql.Tx) error {
		standing, err := standingPauses(tx, by.Team)
		if err != nil {
			return err
		}
		r.pauses = standing[r.id]
		return work(tx, r)
	})
}

// Pause stops an agent from being tried, run or signed off here, and fails `promote --check --server` for it.
// A run that is under way ends. Earlier pauses stand beside this one.
func (a *Agents) Pause(by team.Caller, id, reason string) error {
	if reason = strings.ToValidUTF8(strings.TrimSpace(reason), "\ufffd"); len(reason) > maxReason {
		return refusal.Invalid.Errorf("keep the reason under %d bytes", maxReason)
	}
	return a.changePauses(by, id, func(tx *sql.Tx, r registration) error {
		if slices.ContainsFunc(r.pauses, func(p Pause) bool { return p.By == by.Name && p.Reason == reason }) {
			return nil
		} else if len(r.pauses) >= maxStandingPauses {
			return refusal.OverQuota.Errorf("%s has %d pauses already; lift some first", r.name, len(r.pauses))
		}
		_, err := tx.Exec(`INSERT INTO pauses (id, team, agent, member, time, reason) VALUES (?, ?, ?, ?, ?, ?)`,
			team.RandomHex(8), by.Team, r.id, by.Name, time.Now().UTC(), reason)
		if err != nil {
			return err
		}
		return team.Audit(tx, by, "agent.pause", r.id)
	})
}

// Lift names the pause that is to end.
type Lift struct {
	// Pause is its id. Empty is every pause.
	Pause string `json:"pause,omitempty"`
	// Check, if set, is shown the pauses that stand, and may refuse.
	Check func(shown.State) error `json:"-"`
}

// Resume ends pauses, and returns those that it ended and those that still stand. It takes a person.
func (a *Agents) Resume(by team.Caller, id string, lift Lift) (ended, standing Pauses, err error) {
	if err := by.NeedPerson(); err != nil {
		return nil, nil, err
	}
	err = a.changePauses(by, id, func(tx *sql.Tx, r registration) error {
		if lift.Check != nil {
			if err := lift.Check(r.pauses.State()); err != nil {
				return err
			}
		}
		for _, p := range r.pauses {
			if lift.Pause != "" && lift.Pause != p.ID {
				standing = append(standing, p)
				continue
			}
			ended = append(ended, p)
			_, err := tx.Exec(`UPDATE pauses SET lifted = ?, lifted_by = ? WHERE id = ?`, time.Now().UTC(), by.Name,
				p.ID)
			if err != nil {
				return err
			}
		}
		if ended != nil {
			return team.Audit(tx, by, "agent.resume", r.id)
		} else if lift.Pause != "" {
			return refusal.Conflict.Errorf("%s has no pause %.60q; it may have been lifted already", r.name, lift.Pause)
		}
		return nil
	})
	return ended, standing, err
}

// NeedActive refuses an agent that is paused. It is quick, so call it before each turn of a conversation.
func (a *Agents) NeedActive(by team.Caller, id string) error {
	r, err := a.find(by, id)
	if err != nil {
		return err
	}
	return r.refuseIfPaused()
}
