package tryout

import (
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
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

// Flag is a moment in a conversation, and what somebody said of it.
type Flag struct {
	ID, Agent, AgentName, World string
	// Talk is the conversation, which may have ended.
	Talk, By, Comment string
	Time              time.Time
	// SavedAs names the scenario that was made of it, and SavedText is that file as it was written.
	SavedAs, SavedBy, SavedText string
	// Turns are the conversation up to the moment. A list leaves them out.
	Turns []conversation.Turn
}

// Flag stores the conversation up to and with a turn, which counts from 1, and returns the flag's id.
func (t *Talk) Flag(turn int, comment string) (id string, err error) {
	t.touch()
	view, err := t.View()
	switch {
	case err != nil:
		return "", err
	case turn < 1 || turn > len(view.Turns) || !view.Turns[turn-1].Done:
		return "", refusal.Conflict.Errorf("that turn was taken back, or isn't over; reload the page")
	case comment == "" || utf8.RuneCountInString(comment) > MaxComment:
		return "", refusal.Invalid.Errorf("say what you noticed, in at most %d characters", MaxComment)
	}
	turns, err := json.Marshal(view.Turns[:turn])
	if err != nil {
		return "", err
	} else if len(turns) > maxFlagBytes {
		return "", refusal.TooLarge.Errorf("the conversation so far is over the limit of %s for a flag; show the same in a shorter one", textfile.Size(maxFlagBytes))
	}
	id = newID()
	return id, t.room.fleet.DB.Write(func(tx *sql.Tx) error {
		var count int
		if err := tx.QueryRow(`SELECT count(*) FROM flags WHERE team = ?`, t.by.Team).Scan(&count); err != nil {
			return err
		} else if count >= maxFlags {
			return refusal.OverQuota.Errorf("the team has %d flagged moments; remove some first", count)
		}
		if _, err := tx.Exec(`INSERT INTO flags (id, team, agent, agent_name, world, talk, member, time, comment, turns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			id, t.by.Team, t.Agent, t.AgentName, t.World, t.ID, t.by.Name, time.Now().UTC(), comment, string(turns)); err != nil {
			return err
		}
		return team.Audit(tx, t.by, "flag.add", id)
	})
}

const flagColumns = `id, agent, agent_name, world, talk, member, time, comment, saved_as, saved_by`

func (f *Flag) columns() []any {
	return []any{&f.ID, &f.Agent, &f.AgentName, &f.World, &f.Talk, &f.By, &f.Time, &f.Comment, &f.SavedAs, &f.SavedBy}
}

// Flags lists the team's, newest first.
func (r *Room) Flags(by team.Caller) ([]Flag, error) {
	return team.Collect(func(row *sql.Rows, f *Flag) error { return row.Scan(f.columns()...) })(
		r.fleet.DB.SQL.Query(`SELECT `+flagColumns+` FROM flags WHERE team = ? ORDER BY time DESC`, by.Team))
}

// Flag returns one of the team's, whole.
func (r *Room) Flag(by team.Caller, id string) (f Flag, err error) {
	var turns []byte
	err = r.fleet.DB.SQL.QueryRow(`SELECT `+flagColumns+`, saved_text, turns FROM flags WHERE team = ? AND id = ?`, by.Team, id).Scan(append(f.columns(), &f.SavedText, &turns)...)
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

// RemoveFlag leaves a scenario that was saved of it.
func (r *Room) RemoveFlag(by team.Caller, id string) error {
	f, err := r.Flag(by, id)
	if err != nil {
		return err
	} else if !f.MayRemove(by) {
		return refusal.Forbidden.Errorf("only %s or a developer can remove this flag", f.By)
	}
	return r.fleet.DB.Write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`DELETE FROM flags WHERE id = ?`, id); err != nil {
			return err
		}
		return team.Audit(tx, by, "flag.remove", id)
	})
}

// Forbiddable lists the calls that a lesson from this flag may forbid.
func (r *Room) Forbiddable(by team.Caller, f Flag) ([]scenario.Call, error) {
	_, calls, err := r.suiteOf(by, f)
	return calls, err
}

func (r *Room) suiteOf(by team.Caller, f Flag) (*scenario.Suite, []scenario.Call, error) {
	agent, err := r.agents.Get(by, f.Agent)
	if err != nil {
		return nil, nil, err
	} else if agent.Broken != "" {
		return nil, nil, refusal.Conflict.Errorf("%s can't be used: %s", agent.Name, agent.Broken)
	}
	return agent.Suite, upkeep.Forbiddable(f.Turns, agent.Simulators.In(agent.Suite.Policy)), nil
}

// Choices are what a reviewer says of a flag. Call is the CallKey of one of Forbiddable's; any other text is none.
type Choices struct {
	Name        string
	Verdict     upkeep.Verdict
	Call, Words string
}

// CallKey names a call in a form, whatever its arguments hold.
func CallKey(call scenario.Call) string { return result.Hash(call.String()) }

// Save adds a scenario of a flag to its agent's suite, and returns its name.
func (r *Room) Save(by team.Caller, id string, c Choices) (name string, err error) {
	f, err := r.Flag(by, id)
	if err != nil {
		return "", err
	} else if utf8.RuneCountInString(c.Words) > MaxComment {
		return "", refusal.Invalid.Errorf("keep the words under %d characters", MaxComment)
	}
	suite, calls, err := r.suiteOf(by, f)
	if err != nil {
		return "", err
	}
	own, err := r.fleet.Team(by.Team)
	if err != nil {
		return "", err
	}
	lesson := upkeep.Lesson{Request: upkeep.Request{Name: c.Name, Owner: by.Name, Now: time.Now()}, Comment: f.Comment, Conversation: f.Turns, Verdict: c.Verdict, Words: c.Words}
	for _, call := range calls {
		if CallKey(call) == c.Call {
			lesson.Call = call
		}
	}
	if lesson.World, err = conversation.WorldOf(suite, f.World); err != nil {
		return "", refusal.Conflict.Errorf("the scenario %s, in whose world this happened, is gone; hold the conversation again", f.World)
	}
	one, files, err := upkeep.Teach(suite, lesson)
	if err != nil {
		return "", tell(own, suite.Dir, err)
	}
	return one.Name, r.fleet.DB.Write(func(tx *sql.Tx) error {
		err := tx.QueryRow(`UPDATE flags SET saved_as = ?, saved_by = ?, saved_text = ? WHERE id = ? AND saved_as = '' RETURNING id`, one.Name, by.Name, files[0].Text, id).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			return refusal.Conflict.Errorf("this moment has been saved already; reload the page")
		} else if err = errors.Join(err, team.Audit(tx, by, "scenario.add", f.Agent+": "+one.Name)); err != nil {
			return err
		}
		if err = upkeep.Create(files); errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			return refusal.Conflict.Errorf("the server may not write to this agent's suite; ask its operator to allow that")
		}
		return tell(own, suite.Dir, err)
	})
}
