package team

import (
	"database/sql"
	"time"
)

// Act is something that a member did.
type Act struct {
	ID      int64     `json:"id"`
	Time    time.Time `json:"time"`
	By      string    `json:"by"`
	Action  string    `json:"action"` // NOUN.VERB
	Subject string    `json:"subject"`
}

// Audit records an act in the transaction that carries it out.
func Audit(tx *sql.Tx, by Caller, action, subject string) error {
	_, err := tx.Exec(
		`INSERT INTO audit SELECT ?1, coalesce(max(id), 0) + 1, ?2, ?3, ?4, ?5 FROM audit WHERE team = ?1`, by.Team,
		time.Now().UTC(), by.Name, action, subject)
	return err
}

// Audit records an act that changes nothing else in the database.
func (db *DB) Audit(by Caller, action, subject string) error {
	return db.Write(func(tx *sql.Tx) error { return Audit(tx, by, action, subject) })
}

// Acts returns up to most of a team's acts, newest first, from below the id before unless that is 0.
func (db *DB) Acts(team string, before int64, most int) ([]Act, error) {
	return db.acts(team, `TRUE`, before, most)
}

// AccessChanges returns the latest acts on a team's members and tokens, newest first.
func (db *DB) AccessChanges(team string, most int) ([]Act, error) {
	return db.acts(team, `(action LIKE 'member.%' OR action LIKE 'token.%')`, 0, most)
}

func (db *DB) acts(team, condition string, before int64, most int) ([]Act, error) {
	scan := func(row *sql.Rows, a *Act) error { return row.Scan(&a.ID, &a.Time, &a.By, &a.Action, &a.Subject) }
	return Collect(scan)(db.SQL.Query(`SELECT id, time, member, action, subject FROM audit
		WHERE team = ?1 AND (?2 = 0 OR id < ?2) AND `+condition+` ORDER BY id DESC LIMIT ?3`, team, before, most))
}

// administer makes a change that takes an admin, and records it.
func (db *DB) administer(by Caller, action, subject string, change func(*sql.Tx) error) error {
	if err := by.Need(Admin); err != nil {
		return err
	}
	return db.Write(func(tx *sql.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return Audit(tx, by, action, subject)
	})
}
