package agents

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// registration is a row of the table of agents. id is the name, made fit for an address.
type registration struct {
	id, name, suite string
	removed         bool
	pauses          Pauses
}

// everRegistered includes the agents that were removed.
func (a *Agents) everRegistered(teamName string) ([]registration, error) {
	pauses, err := standingPauses(a.db.SQL, teamName)
	if err != nil {
		return nil, err
	}
	return team.Collect(func(row *sql.Rows, r *registration) error {
		err := row.Scan(&r.id, &r.name, &r.suite, &r.removed)
		r.pauses = pauses[r.id]
		return err
	})(a.db.SQL.Query(`SELECT id, name, suite, removed FROM agents WHERE team = ? ORDER BY id`, teamName))
}

func (a *Agents) registrations(teamName string) ([]registration, error) {
	all, err := a.everRegistered(teamName)
	return slices.DeleteFunc(all, func(r registration) bool { return r.removed }), err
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
		return registration{}, refusal.NotFound.Errorf(
			"the team has no agent %.100q; the operator registers one with `sandpit agent add SUITE`", id)
	}
	return all[at], nil
}

// Register makes a suite on this machine one of a team's agents, and returns its id. It is for the
// operator alone, as it trusts the suite. An agent of that name moves to it, with its pauses and ledger.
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
		err := tx.QueryRow(`UPDATE agents SET name = ?2, suite = ?3, removed = FALSE
			WHERE team = ?1 AND iif(?4, suite = ?3, name = ?2) RETURNING id`,
			teamName, name, suite, teamName == team.LocalName).Scan(&id)
		for n := 1; errors.Is(err, sql.ErrNoRows); n++ {
			if a.hasLedgerOfAnother(teamName, registration{id: idFor(name, n), name: name}) {
				continue
			}
			err = tx.QueryRow(`INSERT INTO agents (team, id, name, suite) VALUES (?, ?, ?, ?)
				ON CONFLICT DO NOTHING RETURNING id`, teamName, idFor(name, n), name, suite).Scan(&id)
		}
		if err != nil {
			return err
		}
		return team.Audit(tx, team.Operator(teamName), "agent.add", id)
	})
	return id, err
}

// hasLedgerOfAnother finds the sign-offs of an agent that was removed before removed ones kept their rows.
func (a *Agents) hasLedgerOfAnother(teamName string, r registration) bool {
	if teamName == team.LocalName {
		return false
	}
	ledger, err := a.ledger(teamName, r)
	return err == nil && len(ledger.Entries) > 0 && ledger.Current().Agent.Name != r.name
}

func idFor(name string, attempt int) string {
	const kept = "abcdefghijklmnopqrstuvwxyz0123456789_"
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !strings.ContainsRune(kept, r) })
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
		if _, err := os.Stat(r.suite); errors.Is(err, os.ErrNotExist) && len(r.pauses) == 0 {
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

// Remove is the operator's. The agent's runs stay until their retention ends, and its ledger and pauses for good.
func (a *Agents) Remove(teamName, id string) error {
	by := team.Operator(teamName)
	r, err := a.find(by, id)
	if err != nil {
		return err
	}
	return a.db.Write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE agents SET removed = TRUE WHERE team = ? AND id = ?`, teamName, r.id); err != nil {
			return err
		}
		return team.Audit(tx, by, "agent.remove", r.id)
	})
}
