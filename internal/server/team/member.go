package team

import (
	"cmp"
	"database/sql"
	"errors"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// Caller is a member of a team: a named person, or a CI job.
type Caller struct {
	Team string `json:"team"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	CI   bool   `json:"ci"`
}

const operatorName = "the operator"

// Operator is whoever has the server's command line, acting on one team.
func Operator(team string) Caller { return Caller{Team: team, Name: operatorName, Role: Admin} }

// Need refuses a caller whose role is too low.
func (c Caller) Need(role Role) error {
	if !c.Role.Includes(role) {
		return refusal.Forbidden.Errorf("this takes the role %s, and %s has the role %s; ask an admin of the team",
			role, c.Name, c.Role)
	}
	return nil
}

// NeedPerson refuses a CI job.
func (c Caller) NeedPerson() error {
	if c.CI {
		return refusal.Forbidden.Errorf("this is for a person to decide, and %s is a CI job", c.Name)
	}
	return nil
}

// Join adds a member within a transaction. One who is there already keeps their role.
func Join(tx *sql.Tx, member Caller) error {
	if err := cmp.Or(checkMemberName(member.Name), member.Role.validate()); err != nil {
		return err
	}
	if _, err := readTeam(tx, member.Team); err != nil {
		return err
	}
	result, err := tx.Exec(
		`INSERT INTO members VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET ci = ci WHERE ci = excluded.ci`,
		member.Team, member.Name, member.Role, member.CI, time.Now().UTC())
	return changedAny(result, err,
		refusal.Conflict.Errorf("%q can't be both a person and a CI job; choose another name", member.Name))
}

// selectMembers prefers the role with which a person signs in: version 0.1 left the member's own as it first was.
const selectMembers = `SELECT team, name, coalesce(accounts.role, links.role, members.role), ci FROM members
	LEFT JOIN accounts USING (team, name) LEFT JOIN links USING (team, name) WHERE team = ? `

// Member returns a member as they are now.
func (db *DB) Member(team, name string) (Caller, error) { return readMember(db.SQL, team, name) }

func readMember(from querier, team, name string) (c Caller, err error) {
	err = from.QueryRow(selectMembers+`AND name = ?`, team, name).Scan(&c.Team, &c.Name, &c.Role, &c.CI)
	if errors.Is(err, sql.ErrNoRows) {
		err = noMember(name)
	}
	return c, err
}

func noMember(name string) error {
	return refusal.NotFound.Errorf("the team has no member %.100q", name)
}

// Members lists a team by name.
func (db *DB) Members(team string) ([]Caller, error) {
	return Collect(func(row *sql.Rows, c *Caller) error { return row.Scan(&c.Team, &c.Name, &c.Role, &c.CI) })(
		db.SQL.Query(selectMembers+`ORDER BY name`, team))
}

// RemoveMember also revokes their tokens, and those that they made for others.
func (db *DB) RemoveMember(by Caller, name string) error {
	return db.administer(by, "member.remove", name, func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE tokens SET revoked = TRUE WHERE team = ? AND name = ?`, by.Team,
			name); err != nil {
			return err
		}
		if err := revokeMadeBy(tx, by.Team, name); err != nil {
			return err
		}
		result, err := tx.Exec(`DELETE FROM members WHERE team = ? AND name = ?`, by.Team, name)
		return changedAny(result, err, noMember(name))
	})
}
