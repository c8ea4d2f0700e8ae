package team

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// LocalName is the team that stands for the user's own sandboxes. It has no ceiling and no quotas.
const LocalName = "local"

// Team is a group whose work no other can see.
type Team struct {
	Name    string    `json:"id"`
	Created time.Time `json:"created"`
	Settings
}

// Settings are the operator's, but for Policy, which the team's admins may set too.
type Settings struct {
	Policy policy.Policy `json:"policy"`
	// Grants is the operator's own policy for the team: the only one that may name things on the host.
	Grants policy.Policy `json:"grants"`
	Quotas Quotas        `json:"quotas"`
	// Idle is how long a sandbox stays live with nothing to do.
	Idle Period `json:"idle"`
	// Retention is how long a sandbox and its journal are kept after its last event.
	Retention Period `json:"retention"`
}

// Quotas bound a team as a whole. Zero is no bound.
type Quotas struct {
	// Sandboxes and Memory count those that are live, the latter by their memory limits.
	Sandboxes int          `json:"sandboxes,omitempty"`
	Memory    policy.Bytes `json:"memory,omitempty"`
	Disk      policy.Bytes `json:"disk,omitempty"`
	// Spend is for model calls in one calendar month, in UTC.
	Spend policy.Dollars `json:"spend,omitempty"`
}

// DefaultSettings are a new team's.
func DefaultSettings() Settings {
	empty := policy.Policy{Version: 1}
	return Settings{
		Policy: empty, Grants: empty, Quotas: Quotas{Sandboxes: 100}, Idle: Period(15 * time.Minute),
		Retention: Period(90 * day),
	}
}

// Ceiling is the most that one of the team's sandboxes may have.
func (s Settings) Ceiling() (policy.Policy, error) { return policy.Ceiling(s.Grants, s.Policy) }

// MostProcesses bounds limits.processes. Unless the operator says otherwise, it is what a sandbox gets
// without that key, which would else be a way to ask for more.
func (s Settings) MostProcesses() policy.Count {
	return cmp.Or(s.Grants.Limits.Processes, policy.DefaultProcesses)
}

// CheckName accepts what can name a team.
func CheckName(name string) error {
	const longest = 40
	if name == "" || len(name) > longest || name[0] == '-' ||
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return refusal.Invalid.Errorf("%.60q can't name a team; use up to %d small letters, digits and dashes", name,
			longest)
	}
	return nil
}

// AddTeam makes a team.
func (db *DB) AddTeam(name string, settings Settings) error {
	if name == LocalName {
		return refusal.Invalid.Errorf("%q stands for your own sandboxes under `serve --open`; choose another name",
			name)
	}
	return db.addTeam(name, settings)
}

// AddLocalTeam makes the team LocalName, unless it exists.
func (db *DB) AddLocalTeam() error {
	settings := DefaultSettings()
	settings.Quotas = Quotas{}
	if err := db.addTeam(LocalName, settings); !refusal.Conflict.Is(err) {
		return err
	}
	return nil
}

func (db *DB) addTeam(name string, settings Settings) error {
	if err := CheckName(name); err != nil {
		return err
	}
	text, err := settings.encode()
	if err != nil {
		return err
	}
	return db.administer(Operator(name), "team.add", name, func(tx *sql.Tx) error {
		result, err := tx.Exec(`INSERT INTO teams VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, name, time.Now().UTC(),
			text)
		return changedAny(result, err,
			refusal.Conflict.Errorf("the team %s exists; change it with `sandpit team set %[1]s`", name))
	})
}

// CheckPolicySize bounds a policy that a caller may send. Narrowing one takes time in the square of its hosts.
func CheckPolicySize(p policy.Policy) error {
	const maxHosts, maxSize = 500, 128 << 10
	hosts := len(p.Network)
	for _, secret := range p.Secrets {
		hosts += len(secret.Hosts)
	}
	text, err := json.Marshal(p)
	if hosts > maxHosts || len(text) > maxSize {
		return refusal.TooLarge.Errorf(
			"a policy names at most %d hosts, and has at most %d KiB; use wildcards, or ask the operator for grants",
			maxHosts, maxSize>>10)
	}
	return err
}

func (s Settings) encode() (string, error) {
	if err := CheckPolicySize(s.Policy); err != nil {
		return "", err
	}
	if _, err := s.Ceiling(); err != nil {
		return "", refusal.Forbidden.Wrap(err)
	}
	text, err := json.Marshal(s)
	return string(text), err
}

func readTeams(query func(string, ...any) (*sql.Rows, error), name string) ([]Team, error) {
	return Collect(func(row *sql.Rows, t *Team) error {
		var settings []byte
		if err := row.Scan(&t.Name, &t.Created, &settings); err != nil {
			return err
		}
		return json.Unmarshal(settings, &t.Settings)
	})(query(`SELECT name, created, settings FROM teams WHERE ?1 IN ('*', name) ORDER BY name`, name))
}

// querier is a database or a transaction.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

func readTeam(from querier, name string) (Team, error) {
	teams, err := readTeams(from.Query, name)
	if err == nil && (len(teams) != 1 || teams[0].Name != name) {
		err = refusal.NotFound.Errorf(
			"there is no team %.60q; `sandpit team ls` lists them, and `sandpit team add` makes one", name)
	}
	if err != nil {
		return Team{}, err
	}
	return teams[0], nil
}

// Team returns a team as it is now.
func (db *DB) Team(name string) (Team, error) { return readTeam(db.SQL, name) }

// Teams lists all teams by name.
func (db *DB) Teams() ([]Team, error) { return readTeams(db.SQL.Query, "*") }

// SetPolicy replaces the part of the ceiling that is the admins'.
func (db *DB) SetPolicy(by Caller, p policy.Policy) error {
	return db.change(by, "policy", func(s *Settings) error { s.Policy = p; return nil })
}

// Configure changes a team's settings for the operator. What names them in the audit log.
func (db *DB) Configure(team, what string, change func(*Settings) error) error {
	return db.change(Operator(team), what, change)
}

func (db *DB) change(by Caller, what string, change func(*Settings) error) error {
	return db.administer(by, "team.set", what, func(tx *sql.Tx) error {
		t, err := readTeam(tx, by.Team)
		if err != nil {
			return err
		}
		if err := change(&t.Settings); err != nil {
			return err
		}
		text, err := t.encode()
		if err == nil {
			_, err = tx.Exec(`UPDATE teams SET settings = ? WHERE name = ?`, text, by.Team)
		}
		return err
	})
}
