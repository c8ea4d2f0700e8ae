package agents

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Limits on problem reports.
const (
	MaxProblemText  = 4000
	maxOpenProblems = 1000
)

// Problem is a report to a simulator's owner.
type Problem struct {
	ID        string    `json:"id"`
	Simulator string    `json:"simulator"`
	Owner     string    `json:"owner,omitempty"`
	Text      string    `json:"text"`
	By        string    `json:"by"`
	Time      time.Time `json:"time"`
	// Resolved is zero while it is open.
	Resolved   time.Time `json:"resolved,omitzero"`
	ResolvedBy string    `json:"resolved_by,omitempty"`
	Resolution string    `json:"resolution,omitempty"`
}

func problemText(text string) (string, error) {
	if text = strings.TrimSpace(text); len(text) > MaxProblemText {
		return "", refusal.Invalid.Errorf("keep the text under %d bytes", MaxProblemText)
	}
	return strings.ToValidUTF8(text, "\ufffd"), nil
}

// SimulatorRef names one of a team's simulators.
type SimulatorRef struct {
	Name string `json:"simulator"`
	// Agent is the id of one that uses it. It is needed where simulators of several owners share the name.
	Agent string `json:"agent,omitempty"`
}

func (ref SimulatorRef) ownerAmong(all []Simulator) (string, error) {
	var owners, agents []string
	for _, s := range all {
		if s.Name == ref.Name && (ref.Agent == "" || slices.Contains(s.Agents, ref.Agent)) {
			owners, agents = append(owners, s.Owner), append(agents, s.Agents...)
		}
	}
	if owners == nil {
		return "", refusal.NotFound.Errorf("none of the team's agents has a simulator %.100q", ref.Name)
	} else if len(slices.Compact(owners)) > 1 {
		return "", refusal.Conflict.Errorf(
			"simulators of several owners are called %q; give the `agent` that uses it: %s",
			ref.Name, strings.Join(agents, " or "))
	}
	return owners[0], nil
}

// ReportProblem files a report for the owner of one of the team's simulators.
func (a *Agents) ReportProblem(by team.Caller, simulator SimulatorRef, text string) (Problem, error) {
	kept, err := a.Upkeep(by)
	if err != nil {
		return Problem{}, err
	}
	p := Problem{ID: strings.ToLower(rand.Text()[:12]), Simulator: simulator.Name, By: by.Name, Time: time.Now().UTC()}
	if p.Owner, err = simulator.ownerAmong(kept.Simulators); err != nil {
		return Problem{}, err
	}
	if p.Text, err = problemText(text); err != nil {
		return Problem{}, err
	} else if p.Text == "" {
		return Problem{}, refusal.Invalid.Errorf("say what the simulator does, and what the real service would do")
	}
	return p, a.db.Write(func(tx *sql.Tx) error {
		var open int
		err := tx.QueryRow(`SELECT count(*) FROM problems WHERE team = ? AND resolved IS NULL`, by.Team).Scan(&open)
		if err != nil {
			return err
		} else if open >= maxOpenProblems {
			return refusal.OverQuota.Errorf("the team has %d open problems; resolve some first", open)
		}
		if _, err := tx.Exec(
			`INSERT INTO problems (id, team, simulator, owner, text, member, time) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			p.ID, by.Team, p.Simulator, p.Owner, p.Text, p.By, p.Time); err != nil {
			return err
		}
		return team.Audit(tx, by, "problem.report", p.ID)
	})
}

// Problems lists the open reports and then the latest resolved ones, each newest first.
func (a *Agents) Problems(by team.Caller) ([]Problem, error) {
	if err := by.Need(team.Reviewer); err != nil {
		return nil, err
	}
	return team.Collect(func(row *sql.Rows, p *Problem) error {
		var resolved sql.NullTime
		err := row.Scan(&p.ID, &p.Simulator, &p.Owner, &p.Text, &p.By, &p.Time, &resolved, &p.ResolvedBy, &p.Resolution)
		p.Resolved = resolved.Time
		return err
	})(a.db.SQL.Query(`SELECT id, simulator, owner, text, member, time, resolved, resolved_by, resolution FROM problems
		WHERE team = ? ORDER BY resolved IS NOT NULL, time DESC LIMIT ?`, by.Team, maxOpenProblems+100))
}

// ResolveProblem closes a report, with a note on what was done. It takes a developer.
func (a *Agents) ResolveProblem(by team.Caller, id, note string) error {
	err := by.Need(team.Developer)
	if err == nil {
		note, err = problemText(note)
	}
	if err != nil {
		return err
	}
	return a.db.Write(func(tx *sql.Tx) error {
		err := tx.QueryRow(
			`UPDATE problems SET resolved = ?, resolved_by = ?, resolution = ?
			WHERE team = ? AND id = ? AND resolved IS NULL RETURNING id`,
			time.Now().UTC(), by.Name, note, by.Team, id).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			return refusal.NotFound.Errorf("the team has no open problem %.60q", id)
		} else if err != nil {
			return err
		}
		return team.Audit(tx, by, "problem.resolve", id)
	})
}

// countOpenProblems gives each report to the simulator of its name and owner. One whose owner has changed since goes
// to all of that name.
func (a *Agents) countOpenProblems(teamName string, all []Simulator) error {
	open, err := team.Collect(func(row *sql.Rows, p *Problem) error { return row.Scan(&p.Simulator, &p.Owner) })(
		a.db.SQL.Query(`SELECT simulator, owner FROM problems WHERE team = ? AND resolved IS NULL`, teamName))
	for _, p := range open {
		owned := slices.ContainsFunc(all, func(s Simulator) bool { return s.Name == p.Simulator && s.Owner == p.Owner })
		for i, s := range all {
			if s.Name == p.Simulator && (s.Owner == p.Owner || !owned) {
				all[i].OpenProblems++
			}
		}
	}
	return err
}
