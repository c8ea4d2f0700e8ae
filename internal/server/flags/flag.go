package flags

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Limits on flags. MaxComment is in characters.
const (
	MaxComment   = 2000
	maxFlags     = 500
	maxFlagBytes = 4 << 20
)

// Store holds all teams' flags.
type Store struct {
	Fleet  *fleet.Fleet
	Agents *agents.Agents
}

// Flag is a moment in a conversation, and what somebody said of it.
type Flag struct {
	ID, Agent, AgentName, World string
	// Session is the conversation's id. It may have ended.
	Session, By, Comment string
	Time                 time.Time
	// SavedAs names the scenario that was made of it, SavedText is that file as it was written, and SavedRun the run
	// in which it was last tried out.
	SavedAs, SavedBy, SavedText, SavedRun string
	// Turns are the conversation up to the moment. A list leaves them out.
	Turns []conversation.Turn
}

// Add stores a flag in the caller's name, and returns its id.
func (s Store) Add(by team.Caller, f Flag) (id string, err error) {
	if f.Comment == "" || utf8.RuneCountInString(f.Comment) > MaxComment {
		return "", refusal.Invalid.Errorf("say what you noticed, in at most %d characters", MaxComment)
	}
	turns, err := json.Marshal(f.Turns)
	if err != nil {
		return "", err
	} else if len(turns) > maxFlagBytes {
		return "", refusal.TooLarge.Errorf(
			"the conversation so far is over the limit of %s for a flag; show the same in a shorter one",
			textfile.Size(maxFlagBytes))
	}
	id = team.RandomHex(8)
	return id, s.Fleet.DB.Write(func(tx *sql.Tx) error {
		var count int
		if err := tx.QueryRow(`SELECT count(*) FROM flags WHERE team = ?`, by.Team).Scan(&count); err != nil {
			return err
		} else if count >= maxFlags {
			return refusal.OverQuota.Errorf("the team has %d flagged moments; remove some first", count)
		}
		_, err := tx.Exec(`INSERT INTO flags (id, team, agent, agent_name, world, talk, member, time, comment, turns)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			id, by.Team, f.Agent, f.AgentName, f.World, f.Session, by.Name, time.Now().UTC(), f.Comment, string(turns))
		if err != nil {
			return err
		}
		return team.Audit(tx, by, "flag.add", id)
	})
}

const listedColumns = `id, agent, agent_name, world, talk, member, time, comment, saved_as, saved_by, saved_run`

func (f *Flag) listedFields() []any {
	return []any{
		&f.ID, &f.Agent, &f.AgentName, &f.World, &f.Session, &f.By, &f.Time, &f.Comment,
		&f.SavedAs, &f.SavedBy, &f.SavedRun,
	}
}

// List returns the team's, newest first.
func (s Store) List(by team.Caller) ([]Flag, error) {
	return team.Collect(func(row *sql.Rows, f *Flag) error { return row.Scan(f.listedFields()...) })(
		s.Fleet.DB.SQL.Query(`SELECT `+listedColumns+` FROM flags WHERE team = ? ORDER BY time DESC`, by.Team))
}

// Get returns one of the team's, whole.
func (s Store) Get(by team.Caller, id string) (f Flag, err error) {
	var turns []byte
	const query = `SELECT ` + listedColumns + `, saved_text, turns FROM flags WHERE team = ? AND id = ?`
	err = s.Fleet.DB.SQL.QueryRow(query, by.Team, id).Scan(append(f.listedFields(), &f.SavedText, &turns)...)
	if errors.Is(err, sql.ErrNoRows) {
		return f, refusal.NotFound.Errorf("the team has no such flagged moment; it may have been removed")
	} else if err == nil {
		err = json.Unmarshal(turns, &f.Turns)
	}
	return f, err
}

// MayRemove lets its author remove a flag, and any developer.
func (f Flag) MayRemove(by team.Caller) bool {
	return f.By == by.Name || by.Role.Includes(team.Developer)
}

// Remove leaves a scenario that was saved of the flag.
func (s Store) Remove(by team.Caller, id string) error {
	f, err := s.Get(by, id)
	if err != nil {
		return err
	} else if !f.MayRemove(by) {
		return refusal.Forbidden.Errorf("only %s or a developer can remove this flag", f.By)
	}
	return s.Fleet.DB.Write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`DELETE FROM flags WHERE id = ?`, id); err != nil {
			return err
		}
		return team.Audit(tx, by, "flag.remove", id)
	})
}
