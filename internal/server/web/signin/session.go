// Package signin is how people get into the pages: links that work once, passwords and sessions.
// Of a link and a session only a hash is stored. Start at Service.
package signin

import (
	"database/sql"
	"errors"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// SessionLife is how long a sign-in lasts.
const SessionLife = 7 * 24 * time.Hour

const secretBytes = 24

// Service signs people in and out.
type Service struct {
	db       *team.DB
	attempts attempts
	// hashing keeps a flood of attempts to one core.
	hashing chan struct{}
}

// New returns a service that keeps its records in db.
func New(db *team.DB) *Service { return &Service{db: db, hashing: make(chan struct{}, 1)} }

func now() time.Time { return time.Now().UTC() }

func startSession(tx *sql.Tx, person team.Caller) (string, error) {
	if _, err := tx.Exec(`DELETE FROM sessions WHERE expires < ?`, now()); err != nil {
		return "", err
	}
	secret := team.RandomHex(secretBytes)
	if _, err := tx.Exec(`INSERT INTO sessions VALUES (?, ?, ?, ?, ?)`, team.Hash(secret), person.Team, person.Name,
		person.Role, now().Add(SessionLife)); err != nil {
		return "", err
	}
	return secret, team.Audit(tx, person, "session.start", person.Name)
}

// Session returns whose session it is. It reads the database each time, so a removal acts at once.
func (s *Service) Session(secret string) (person team.Caller, err error) {
	err = s.db.SQL.QueryRow(`SELECT team, name, role FROM sessions WHERE hash = ? AND expires > ?`, team.Hash(secret),
		now()).
		Scan(&person.Team, &person.Name, &person.Role)
	if errors.Is(err, sql.ErrNoRows) {
		err = refusal.Unauthorized.Errorf("you aren't signed in any more, so nothing was done; sign in, and try again")
	}
	return person, err
}

// SignOut ends a session.
func (s *Service) SignOut(secret string) error {
	_, err := s.db.SQL.Exec(`DELETE FROM sessions WHERE hash = ?`, team.Hash(secret))
	return err
}
