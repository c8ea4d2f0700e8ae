package team

import (
	"crypto/aes"
	"crypto/cipher"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

const (
	// MaxSecretSize bounds one value.
	MaxSecretSize = 64 << 10
	maxSecrets    = 1000
	maxSecretName = 200
)

// Secret is what may be told of a secret.
type Secret struct {
	Name    string    `json:"id"`
	Updated time.Time `json:"updated"`
}

// sealer has a key that lies beside the database, so a copy of the database alone gives nothing away.
func (db *DB) sealer() (cipher.AEAD, error) {
	key, err := db.State.Key("secrets")
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// SetSecret stores the value of a name that the team's policy may list under `secrets`.
func (db *DB) SetSecret(by Caller, name, value string) error {
	if err := policy.EnvName(name).Validate(); err != nil || len(name) > maxSecretName {
		return refusal.Invalid.Errorf("%.60q can't name a secret; use a variable's name, such as SHOP_TOKEN", name)
	}
	if value = strings.TrimSpace(value); value == "" || len(value) > MaxSecretSize {
		return refusal.Invalid.Errorf("the value of %s must have 1 to %d bytes", name, MaxSecretSize)
	}
	sealer, err := db.sealer()
	if err != nil {
		return err
	}
	return db.administer(by, "secret.set", name, func(tx *sql.Tx) error {
		if _, err := readTeam(tx, by.Team); err != nil {
			return err
		}
		result, err := tx.Exec(
			`INSERT OR REPLACE INTO secrets SELECT ?1, ?2, ?3, ?4
			WHERE (SELECT count(*) FROM secrets WHERE team = ?1 AND name != ?2) < ?5`,
			by.Team,
			name,
			sealer.Seal(nil, nil, []byte(value), []byte(by.Team+" "+name)),
			time.Now().UTC(),
			maxSecrets,
		)
		return changedAny(result, err,
			refusal.OverQuota.Errorf("a team has at most %d secrets; remove one first", maxSecrets))
	})
}

// RemoveSecret forgets a value.
func (db *DB) RemoveSecret(by Caller, name string) error {
	return db.administer(by, "secret.remove", name, func(tx *sql.Tx) error {
		result, err := tx.Exec(`DELETE FROM secrets WHERE team = ? AND name = ?`, by.Team, name)
		return changedAny(result, err, refusal.NotFound.Errorf("the team has no secret of that name"))
	})
}

// Secrets lists a team's secrets by name.
func (db *DB) Secrets(team string) ([]Secret, error) {
	return Collect(func(row *sql.Rows, s *Secret) error { return row.Scan(&s.Name, &s.Updated) })(
		db.SQL.Query(`SELECT name, updated FROM secrets WHERE team = ? ORDER BY name`, team))
}

// SecretValues are for a sandbox's gateway, and for nothing that a caller sees.
func (db *DB) SecretValues(team string) (map[string]string, error) {
	type stored struct {
		name   string
		sealed []byte
	}
	list, err := Collect(func(row *sql.Rows, s *stored) error { return row.Scan(&s.name, &s.sealed) })(
		db.SQL.Query(`SELECT name, sealed FROM secrets WHERE team = ?`, team))
	if err != nil || len(list) == 0 {
		return nil, err
	}
	sealer, err := db.sealer()
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, s := range list {
		value, err := sealer.Open(nil, nil, s.sealed, []byte(team+" "+s.name))
		if err != nil {
			return nil, fmt.Errorf("read the secret %s of team %s: %w; restore secrets.key, or set it again", s.name,
				team, err)
		}
		values[s.name] = string(value)
	}
	return values, nil
}
