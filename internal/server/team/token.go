package team

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

const (
	// DefaultTokenLife is for a token whose maker names none.
	DefaultTokenLife = Period(90 * day)
	longestTokenLife = Period(3 * 365 * day)
	// tokenPrefix lets a secret scanner find one.
	tokenPrefix = "sandpit_"
)

// Token is what is kept of a token: all but the token itself.
type Token struct {
	ID string `json:"id"`
	Caller
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Revoked bool      `json:"revoked"`
}

// NewToken is a token as its maker sees it, once.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// RandomHex returns twice as many hexadecimal digits as bytes.
func RandomHex(bytes int) string {
	raw := make([]byte, bytes)
	rand.Read(raw)
	return hex.EncodeToString(raw)
}

// Hash is how a random credential is stored. It has too much entropy to need a slow hash.
func Hash(credential string) []byte {
	sum := sha256.Sum256([]byte(credential))
	return sum[:]
}

// CreateToken makes a token for a member of by's team, who joins it if they are new. The secret can't be had again.
func (db *DB) CreateToken(by, holder Caller, life Period) (token Token, secret string, err error) {
	if life <= 0 || life > longestTokenLife {
		return token, "", refusal.Invalid.Errorf("a token lasts for at most %s", longestTokenLife)
	} else if by.CI && !holder.CI { // which could then approve and sign off
		return token, "", refusal.Forbidden.Errorf(
			"%s is a CI job, and can't make a person's token; ask a person who is an admin", by.Name)
	}
	members, err := db.Members(by.Team)
	if err != nil {
		return token, "", err
	}
	// A second spelling would keep its tokens when the person's role is lowered.
	if !slices.ContainsFunc(members, func(m Caller) bool { return m.Name == holder.Name }) {
		same := func(m Caller) bool { return FoldName(m.Name) == FoldName(holder.Name) }
		if at := slices.IndexFunc(members, same); at >= 0 && checkMemberName(holder.Name) == nil {
			holder.Name = members[at].Name
		}
	}
	holder.Team = by.Team
	now := time.Now().UTC().Truncate(time.Microsecond)
	token, secret = Token{
		ID: RandomHex(6), Caller: holder, Created: now, Expires: now.Add(time.Duration(life)),
	}, tokenPrefix+RandomHex(24)
	return token, secret, db.administer(
		by,
		"token.create",
		token.ID+" for "+holder.Name+" as "+string(holder.Role),
		func(tx *sql.Tx) error {
			if err := Join(tx, holder); err != nil {
				return err
			}
			_, err := tx.Exec(`INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, FALSE, ?)`,
				token.ID, Hash(secret), holder.Team, holder.Name, holder.Role, holder.CI, token.Created, token.Expires,
				by.Name)
			return err
		},
	)
}

// Authenticate returns a token's holder. It reads the database each time, so a revocation acts at once.
func (db *DB) Authenticate(secret string) (Caller, error) {
	token, err := db.FindToken(secret)
	return token.Caller, err
}

// FindToken is Authenticate for a caller that needs the token's id too.
func (db *DB) FindToken(secret string) (Token, error) {
	return validToken(db.SQL.QueryRow(selectToken+`hash = ?`, Hash(secret)))
}

// ValidToken returns the token with that id, or why it no longer counts. An id proves nothing by itself.
func (db *DB) ValidToken(id string) (Token, error) {
	return validToken(db.SQL.QueryRow(selectToken+`id = ?`, id))
}

const selectToken = `SELECT id, team, name, role, ci, expires, revoked FROM tokens WHERE `

func validToken(row *sql.Row) (t Token, err error) {
	err = row.Scan(&t.ID, &t.Team, &t.Name, &t.Role, &t.CI, &t.Expires, &t.Revoked)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return Token{}, refusal.Unauthorized.Errorf(
			"this server doesn't know that token; `sandpit token create` makes one")
	case err != nil:
		return Token{}, err
	case t.Revoked:
		return Token{}, refusal.Unauthorized.Errorf("the token was revoked; ask an admin of the team for a new one")
	case !time.Now().Before(t.Expires):
		return Token{}, refusal.Unauthorized.Errorf("the token expired on %s; ask an admin of the team for a new one",
			t.Expires.Format(time.DateOnly))
	}
	return t, nil
}

// Tokens lists a team's tokens, oldest first.
func (db *DB) Tokens(team string) ([]Token, error) {
	return Collect(func(row *sql.Rows, t *Token) error {
		return row.Scan(&t.ID, &t.Team, &t.Name, &t.Role, &t.CI, &t.Created, &t.Expires, &t.Revoked)
	})(db.SQL.Query(`SELECT id, team, name, role, ci, created, expires, revoked FROM tokens
		WHERE team = ? ORDER BY created, id`, team))
}

// RevokeToken ends one of the tokens of by's team.
func (db *DB) RevokeToken(by Caller, id string) error {
	return db.administer(by, "token.revoke", id, func(tx *sql.Tx) error {
		result, err := tx.Exec(`UPDATE tokens SET revoked = TRUE WHERE team = ? AND id = ?`, by.Team, id)
		return changedAny(result, err, refusal.NotFound.Errorf("the team has no token with that id"))
	})
}

// revokeMadeBy ends the tokens with which someone who is no longer an admin could act as another person, or as an
// admin. Those of lesser CI jobs stay, as builds depend on them.
func revokeMadeBy(tx *sql.Tx, team, maker string) error {
	_, err := tx.Exec(`UPDATE tokens SET revoked = TRUE
		WHERE team = ?1 AND made_by = ?2 AND name != ?2 AND (NOT ci OR role = ?3)`, team, maker, Admin)
	return err
}

// WatchToken calls lapsed within a second of a token's end or change of role, unless ctx ends first.
// It is for requests that last.
func (db *DB) WatchToken(ctx context.Context, token Token, lapsed func()) {
	const interval = time.Second
	first := time.AfterFunc(interval, func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			if now, err := db.ValidToken(token.ID); refusal.Unauthorized.Is(err) ||
				err == nil && now.Role != token.Role {
				lapsed()
				return
			}
			select {
			case <-ctx.Done():
			case <-ticker.C:
			}
		}
	})
	context.AfterFunc(ctx, func() { first.Stop() })
}
