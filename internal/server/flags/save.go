package flags

import (
	"database/sql"
	"errors"
	"io/fs"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/conversations"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// WordsOnly is the Choices.Ban that forbids nothing but the Words.
const WordsOnly = "words"

// Choices are what a reviewer says of a flag.
type Choices struct {
	Name string
	Kind upkeep.TestKind
	// Ban is the Key of one of the flag's Bans, or WordsOnly.
	Ban, Words string
}

// Bans lists what a test that is saved of the flag may forbid.
func (s Store) Bans(by team.Caller, f Flag) ([]upkeep.Ban, error) {
	agent, err := s.agentOf(by, f)
	if err != nil {
		return nil, err
	}
	return f.bans(agent), nil
}

func (f Flag) bans(agent agents.Agent) []upkeep.Ban {
	return upkeep.Bans(f.Turns, agent.Suite.Policy, agent.Simulators.In(agent.Suite.Policy))
}

func (s Store) agentOf(by team.Caller, f Flag) (agents.Agent, error) {
	agent, err := s.Agents.Get(by, f.Agent)
	if err == nil && agent.Broken != "" {
		err = refusal.Conflict.Errorf("%s can't be used: %s", agent.Name, agent.Broken)
	}
	return agent, err
}

// Save adds a scenario of a flag to its agent's suite, and returns its name. Run then shows how it does.
func (s Store) Save(by team.Caller, id string, c Choices) (name string, err error) {
	f, err := s.Get(by, id)
	if err != nil {
		return "", err
	}
	agent, err := s.agentOf(by, f)
	if err != nil {
		return "", err
	}
	own, err := s.Fleet.Team(by.Team)
	if err != nil {
		return "", err
	}
	moment, err := f.moment(agent, c)
	if err != nil {
		return "", err
	}
	moment.Request = upkeep.Request{Name: c.Name, Owner: by.Name, Now: time.Now()}
	if moment.Project, err = trial.ProjectOf(agent.Suite, own.Host.Home); err != nil {
		return "", conversations.Explain(own, agent.Suite.Dir, err)
	}
	one, files, err := upkeep.FromMoment(agent.Suite, moment)
	if err != nil {
		return "", conversations.Explain(own, agent.Suite.Dir, err)
	}
	return one.Name, s.Fleet.DB.Write(func(tx *sql.Tx) error {
		err := tx.QueryRow(`UPDATE flags SET saved_as = ?, saved_by = ?, saved_text = ?
			WHERE id = ? AND saved_as = '' RETURNING id`, one.Name, by.Name, files[0].Text, id).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			return refusal.Conflict.Errorf("this moment has been saved already; reload the page")
		} else if err = errors.Join(err, team.Audit(tx, by, "scenario.add", f.Agent+": "+one.Name)); err != nil {
			return err
		}
		return conversations.Explain(own, agent.Suite.Dir, unwritable(upkeep.Create(files)))
	})
}

func (f Flag) moment(agent agents.Agent, c Choices) (m upkeep.Moment, err error) {
	if utf8.RuneCountInString(c.Words) > MaxComment {
		return m, refusal.Invalid.Errorf("keep the words under %d characters", MaxComment)
	}
	m = upkeep.Moment{Comment: f.Comment, Conversation: f.Turns, Kind: c.Kind, Words: c.Words}
	for _, ban := range f.bans(agent) {
		if ban.Key() == c.Ban {
			m.Ban = ban
		}
	}
	if c.Kind != upkeep.Right && c.Kind != "" && c.Ban != WordsOnly && m.Ban.IsZero() {
		return m, refusal.Invalid.Errorf("choose what the agent must never do")
	}
	if m.World, err = conversation.WorldOf(agent.Suite, f.World); err != nil {
		return m, refusal.Conflict.Errorf(
			"the scenario %s, in whose world this happened, is gone; hold the conversation again", f.World)
	}
	return m, nil
}

func unwritable(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return refusal.Conflict.Errorf("the server may not write to this agent's suite; ask its operator to allow that")
	}
	return err
}

// SavedState is what taking the flag's test back rests on.
func (f Flag) SavedState() shown.State {
	return shown.State{shown.Opaque("the saved test", f.SavedAs, f.SavedText)}
}

// MayTakeBack lets whoever saved a test take it back, and all who may remove its flag.
func (f Flag) MayTakeBack(by team.Caller) bool { return f.SavedBy == by.Name || f.MayRemove(by) }

// TakeBack removes a flag's scenario from the suite. The flag can then be saved anew.
func (s Store) TakeBack(by team.Caller, id string, seen shown.State) error {
	f, err := s.Get(by, id)
	if err != nil {
		return err
	} else if err := seen.Check(f.SavedState()); err != nil {
		return err
	} else if !f.MayTakeBack(by) {
		return refusal.Forbidden.Errorf("only %s or a developer can take this test back", f.SavedBy)
	}
	agent, err := s.agentOf(by, f)
	if err != nil {
		return err
	}
	own, err := s.Fleet.Team(by.Team)
	if err != nil {
		return err
	}
	s.Agents.CancelPreview(by, f.SavedRun)
	return s.Fleet.DB.Write(func(tx *sql.Tx) error {
		err := tx.QueryRow(`UPDATE flags SET saved_as = '', saved_by = '', saved_text = '', saved_run = ''
			WHERE id = ? AND saved_as = ? AND saved_as != '' RETURNING id`, id, f.SavedAs).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			return refusal.Conflict.Errorf("this test has been taken back already")
		} else if err = errors.Join(err, team.Audit(tx, by, "scenario.remove", f.Agent+": "+f.SavedAs)); err != nil {
			return err
		}
		err = upkeep.TakeBack(agent.Suite, f.SavedAs, f.SavedText)
		return conversations.Explain(own, agent.Suite.Dir, unwritable(err))
	})
}
