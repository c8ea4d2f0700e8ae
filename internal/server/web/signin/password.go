package signin

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// A password's length, in characters.
const ShortestPassword, LongestPassword = 12, 200

const (
	rounds = 600_000
	// storedForm names its method and rounds, so that either can change.
	storedForm = "pbkdf2-sha256 %d %s %x"
)

var errWrongPassword error = &refusal.Error{
	Kind: refusal.Unauthorized, Message: "the team, the name or the password isn't right",
}

func (s *Service) derive(ctx context.Context, password, salt string, rounds int) ([]byte, error) {
	select {
	case s.hashing <- struct{}{}:
		defer func() { <-s.hashing }()
	case <-ctx.Done():
		return nil, refusal.TooSlow.Errorf("the server is busy; try again")
	}
	return pbkdf2.Key(sha256.New, password, []byte(salt), rounds, sha256.Size)
}

func (s *Service) hashNew(ctx context.Context, password string) (string, error) {
	if length := utf8.RuneCountInString(password); length < ShortestPassword || length > LongestPassword {
		return "", refusal.Invalid.Errorf("choose a password of %d to %d characters; a few words will do",
			ShortestPassword, LongestPassword)
	}
	salt := team.RandomHex(16)
	key, err := s.derive(ctx, password, salt, rounds)
	return fmt.Sprintf(storedForm, rounds, salt, key), err
}

// matches takes as long for a person who doesn't exist, of whom nothing is stored.
func (s *Service) matches(ctx context.Context, password, stored string) (bool, error) {
	storedRounds, salt, want := rounds, "", []byte(nil)
	if _, err := fmt.Sscanf(stored, storedForm, &storedRounds, &salt, &want); err != nil && stored != "" {
		return false, fmt.Errorf("read a stored password: %w", err)
	}
	got, err := s.derive(ctx, password, salt, storedRounds)
	return err == nil && subtle.ConstantTimeCompare(got, want) == 1, err
}

// SignIn checks a password, and returns a new session's secret. from is the visitor's network address.
func (s *Service) SignIn(ctx context.Context, teamName, name, password, from string) (session string, err error) {
	teamName = strings.ToLower(teamName)
	forgive, err := s.attempts.count(personKey(teamName, name), from)
	if err != nil {
		return "", err
	}
	var stored string
	person, err := s.Find(teamName, name)
	if err == nil {
		err = s.db.SQL.QueryRow(`SELECT password FROM accounts WHERE team = ? AND name = ?`, teamName, person.Name).
			Scan(&stored)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) && !refusal.NotFound.Is(err) {
		return "", err
	}
	if right, err := s.matches(ctx, password, stored); err != nil {
		return "", err
	} else if !right {
		return "", errWrongPassword
	}
	forgive()
	err = s.db.Write(func(tx *sql.Tx) error {
		// The role or the password may have changed while that was checked.
		err := tx.QueryRow(`SELECT role FROM accounts WHERE team = ? AND name = ? AND password = ?`,
			teamName, person.Name, stored).Scan(&person.Role)
		if errors.Is(err, sql.ErrNoRows) {
			return errWrongPassword
		} else if err == nil {
			session, err = startSession(tx, person.Caller)
		}
		return err
	})
	return session, err
}
