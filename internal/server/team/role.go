package team

import (
	"database/sql"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// Role is what a member may do. Each may do all that the ones before it may.
type Role string

const (
	Reviewer  Role = "reviewer"  // reads, approves and signs off
	Developer Role = "developer" // makes sandboxes and runs things
	Admin     Role = "admin"     // sets the policy, secrets and tokens
)

var roles = []Role{Reviewer, Developer, Admin}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Role) UnmarshalText(text []byte) (err error) {
	*r, err = config.OneOf(text, Admin, Developer, Reviewer)
	return err
}

func (r Role) rank() int { return slices.Index(roles, r) }

// Includes reports whether this role may do what the other may. An unknown role may do nothing.
func (r Role) Includes(other Role) bool { return other.rank() >= 0 && r.rank() >= other.rank() }

func (r Role) validate() error {
	if r.rank() < 0 {
		return refusal.Invalid.Errorf("name a role: admin, developer or reviewer")
	}
	return nil
}

// SetRole is the function SetRole in a transaction of its own.
func (db *DB) SetRole(by Caller, name string, role Role) error {
	return db.Write(func(tx *sql.Tx) error { return SetRole(tx, by, name, role) })
}

// SetRole gives a member a role within a transaction: their password, sessions and invitation at once, and
// each token that could do more. No token gains by it, since its maker chose what it should be trusted with.
func SetRole(tx *sql.Tx, by Caller, name string, role Role) error {
	if err := by.Need(Admin); err != nil {
		return err
	} else if err := role.validate(); err != nil {
		return err
	}
	member, err := readMember(tx, by.Team, name)
	if err != nil {
		return err
	} else if name == by.Name && role != by.Role {
		return refusal.Conflict.Errorf("you can't change your own role; ask another admin")
	}
	for _, table := range []string{"members", "accounts", "sessions", "links"} {
		_, err := tx.Exec(`UPDATE `+table+` SET role = ? WHERE team = ? AND name = ?`, role, by.Team, name)
		if err != nil {
			return err
		}
	}
	if role != Admin {
		if err := revokeMadeBy(tx, by.Team, name); err != nil {
			return err
		}
	}
	var lowered int64
	for _, higher := range roles[role.rank()+1:] {
		result, err := tx.Exec(`UPDATE tokens SET role = ? WHERE team = ? AND name = ? AND role = ? AND NOT revoked`,
			role, by.Team, name, higher)
		if err != nil {
			return err
		}
		count, _ := result.RowsAffected() // SQLite always knows
		lowered += count
	}
	subject := fmt.Sprintf("%s from %s to %s", name, member.Role, role)
	if member.Role == role && lowered == 0 {
		return nil
	} else if member.Role == role {
		subject = fmt.Sprintf("%s's tokens to %s", name, role)
	}
	return Audit(tx, by, "member.role", subject)
}
