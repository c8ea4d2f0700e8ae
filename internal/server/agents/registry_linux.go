package agents

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

const maxReason = 2000

// Pause says who stopped an agent, and why.
type Pause struct {
	By     string    `json:"by"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason,omitempty"`
}

// Refusal is what whoever would use a paused agent is told.
func (p *Pause) Refusal(agent string) error {
	why := strings.TrimSuffix(": "+p.Reason, ": ")
	return refusal.Conflict.Errorf("%s was paused by %s on %s%s; a reviewer can resume it", agent, p.By, p.Time.Format(time.DateOnly), why)
}

// registration is a row of the table of agents. id is the name, made fit for an address.
type registration struct {
	id, name, suite string
	pause           *Pause
}

func (a *Agents) registrations(teamName string) ([]registration, error) {
	return team.Collect(func(row *sql.Rows, r *registration) error {
		var pause Pause
		var since sql.NullTime
		err := row.Scan(&r.id, &r.name, &r.suite, &since, &pause.By, &pause.Reason)
		if pause.Time = since.Time; since.Valid {
			r.pause = &pause
		}
		return err
	})(a.db.SQL.Query(`SELECT id, name, suite, paused, paused_by, pause_reason FROM agents WHERE team = ? ORDER BY id`, teamName))
}

// current returns a caller's agents, which for the local team follow what the user has tested.
func (a *Agents) current(by team.Caller) ([]registration, error) {
	err := by.Need(team.Reviewer)
	if err == nil && by.Team == team.LocalName {
		err = a.discover()
	}
	if err != nil {
		return nil, err
	}
	return a.registrations(by.Team)
}

// find takes an agent's id, or else its name.
func (a *Agents) find(by team.Caller, id string) (registration, error) {
	if err := by.Need(team.Reviewer); err != nil {
		return registration{}, err
	}
	all, err := a.registrations(by.Team)
	if err != nil {
		return registration{}, err
	}
	at := slices.IndexFunc(all, func(r registration) bool { return r.id == id })
	if at < 0 {
		at = slices.IndexFunc(all, func(r registration) bool { return r.name == id })
	}
	if at < 0 {
		return registration{}, refusal.NotFound.Errorf("the team has no agent %.100q; the operator registers one with `sandpit agent add SUITE`", id)
	}
	return all[at], nil
}

// Register makes a suite on this machine one of a team's agents, and returns its id. It is for the
// operator alone, as it trusts the suite. An agent of that name moves to it, with its pause and ledger.
func (a *Agents) Register(teamName, path string) (id string, err error) {
	if _, err := a.db.Team(teamName); err != nil {
		return "", err
	}
	suite, err := scenario.Load(path)
	if err == nil {
		_, err = testplan.New(suite, testplan.Selection{})
	}
	if err != nil {
		return "", err
	}
	return a.register(teamName, suite.Agent.Name, suite.Path)
}

func (a *Agents) register(teamName, name, suite string) (id string, err error) {
	err = a.db.Write(func(tx *sql.Tx) error {
		// One user's projects may each have an agent of the same name, but a team's CI knows its agents by name.
		err := tx.QueryRow(`UPDATE agents SET name = ?2, suite = ?3 WHERE team = ?1 AND iif(?4, suite = ?3, name = ?2) RETURNING id`,
			teamName, name, suite, teamName == team.LocalName).Scan(&id)
		for n := 1; errors.Is(err, sql.ErrNoRows); n++ {
			err = tx.QueryRow(`INSERT INTO agents (team, id, name, suite) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id`,
				teamName, idFor(name, n), name, suite).Scan(&id)
		}
		if err != nil {
			return err
		}
		return team.Audit(tx, team.Operator(teamName), "agent.add", id)
	})
	return id, err
}

func idFor(name string, attempt int) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789_", r) })
	id := fmt.Sprintf("%.60s", cmp.Or(strings.Join(words, "-"), "agent"))
	if attempt > 1 {
		id += fmt.Sprint("-", attempt)
	}
	return id
}

// discover gives the local team the suites that the user has tested, and drops those that are gone.
func (a *Agents) discover() error {
	known, err := a.registrations(team.LocalName)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, r := range known {
		if _, err := os.Stat(r.suite); errors.Is(err, os.ErrNotExist) && r.pause == nil {
			if err := a.Remove(team.LocalName, r.id); err != nil && !refusal.NotFound.Is(err) {
				return err
			}
		}
		seen[r.suite] = true
	}
	runs, _ := result.List(a.home, "") // a damaged run names no suite
	for _, run := range runs {
		if _, err := os.Stat(run.Suite); err == nil && !seen[run.Suite] {
			if _, err := a.register(team.LocalName, run.Agent, run.Suite); err != nil {
				return err
			}
		}
		seen[run.Suite] = true
	}
	return nil
}

// Remove is the operator's. The agent's runs stay until their retention ends, and its ledger for good.
func (a *Agents) Remove(teamName, id string) error {
	return a.change(team.Operator(teamName), id, "agent.remove", `DELETE FROM agents WHERE team = ?1 AND id = ?2`)
}

// Pause stops an agent from being tried, run or signed off here, and fails `promote --check --server`
// for it. A run that is under way ends.
func (a *Agents) Pause(by team.Caller, id, reason string) error {
	if reason = strings.TrimSpace(reason); len(reason) > maxReason {
		return refusal.Invalid.Errorf("keep the reason under %d bytes", maxReason)
	}
	return a.change(by, id, "agent.pause", `UPDATE agents SET paused = ?3, paused_by = ?4, pause_reason = ?5 WHERE team = ?1 AND id = ?2`,
		time.Now().UTC(), by.Name, strings.ToValidUTF8(reason, "\ufffd"))
}

// Resume ends a pause. It takes a person.
func (a *Agents) Resume(by team.Caller, id string) error {
	if err := by.NeedPerson(); err != nil {
		return err
	}
	return a.change(by, id, "agent.resume", `UPDATE agents SET paused = NULL WHERE team = ?1 AND id = ?2`)
}

func (a *Agents) change(by team.Caller, id, action, statement string, more ...any) error {
	r, err := a.find(by, id)
	if err != nil {
		return err
	}
	return a.db.Write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(statement, append([]any{by.Team, r.id}, more...)...); err != nil {
			return err
		}
		return team.Audit(tx, by, action, r.id)
	})
}

// NeedActive refuses an agent that is paused. It is quick, so call it before each turn of a conversation.
func (a *Agents) NeedActive(by team.Caller, id string) error {
	r, err := a.find(by, id)
	if err == nil && r.pause != nil {
		err = r.pause.Refusal(r.name)
	}
	return err
}
