package conversations

import (
	"context"
	"encoding/hex"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

const (
	// MaxEach is how many conversations one person may have open.
	MaxEach = 5

	sandboxPrefix, idBytes = "conversation-", 8
	watchInterval          = 500 * time.Millisecond
)

// Manager holds all teams' conversations.
type Manager struct {
	fleet  *fleet.Fleet
	agents *agents.Agents
	log    *slog.Logger

	open     context.Context
	close    context.CancelFunc
	watching sync.WaitGroup

	mu       sync.Mutex
	sessions []*Session
}

// New returns one with no conversations. Close it before the fleet.
func New(fleet *fleet.Fleet, agents *agents.Agents, log *slog.Logger) *Manager {
	m := &Manager{fleet: fleet, agents: agents, log: log}
	m.open, m.close = context.WithCancel(context.Background())
	return m
}

// Close ends every conversation.
func (m *Manager) Close() {
	m.mu.Lock()
	m.close()
	m.mu.Unlock()
	m.watching.Wait()
}

// IsSandbox reports whether a sandbox's name is a conversation's, whose files are thrown away.
func IsSandbox(name string) bool {
	id, prefixed := strings.CutPrefix(name, sandboxPrefix)
	// Hexadecimal, because a user may well call a sandbox of their own "conversation-improvements".
	raw, err := hex.DecodeString(id)
	return prefixed && err == nil && len(raw) == idBytes
}

func newID() string { return team.RandomHex(idBytes) }

// Start opens a conversation with an agent, in a scenario's world or, with no name, on the plain seed.
func (m *Manager) Start(by team.Caller, agent, world string, askFirst bool) (*Session, error) {
	if err := by.NeedPerson(); err != nil {
		return nil, err
	}
	own, err := m.fleet.Team(by.Team)
	if err != nil {
		return nil, err
	}
	s := &Session{ID: newID(), Agent: agent, World: world, AskFirst: askFirst, Started: time.Now(), manager: m, by: by,
		team: own}
	// The terms come first, so that any change after the suite was put under them is noticed.
	if s.terms, err = own.Terms(); err != nil {
		return nil, err
	}
	suite, err := m.agents.Load(by, agent)
	if err != nil {
		return nil, err
	}
	s.AgentName, s.dir = suite.Agent.Name, suite.Dir
	if err := m.enter(s); err != nil {
		return nil, err
	}
	m.discardLeftovers(s.team)
	if err = s.begin(suite); err == nil {
		err = m.fleet.DB.Audit(by, "conversation.start", agent)
	}
	if err != nil {
		s.End()
		m.watching.Done()
		return nil, s.explain(err)
	}
	s.touch()
	s.ready.Store(true)
	go m.watch(s)
	return s, nil
}

func (m *Manager) enter(s *Session) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.open.Err() != nil {
		return refusal.Unavailable.Errorf("the server is stopping; try again shortly")
	} else if len(m.heldBy(s.by)) >= MaxEach {
		return refusal.OverQuota.Errorf("you have %d conversations open; end one first", MaxEach)
	}
	m.sessions = append(m.sessions, s)
	m.watching.Add(1)
	return nil
}

func (m *Manager) leave(s *Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sessions = slices.DeleteFunc(m.sessions, func(other *Session) bool { return other == s })
}

// discardLeftovers removes the sandboxes of conversations that a killed server held.
func (m *Manager) discardLeftovers(own *fleet.Team) {
	stored, _ := own.Store.List("") // a damaged one goes at the end of its retention
	for _, box := range stored {
		if _, person := m.Parties(own.Name, box.Name); IsSandbox(box.Name) && person == "" && !box.IsLive() {
			_ = box.Discard() // it may just have ended, and the next start tries again
		}
	}
}

// Parties names who is talking in one of a team's sandboxes, if it is an open conversation's.
func (m *Manager) Parties(teamName, sandbox string) (agent, person string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.sessions {
		if s.by.Team == teamName && s.Sandbox() == sandbox {
			return s.AgentName, s.by.Name
		}
	}
	return "", ""
}

func (m *Manager) heldBy(by team.Caller) []*Session {
	return slices.DeleteFunc(slices.Clone(m.sessions), func(s *Session) bool {
		return s.by.Team != by.Team || s.by.Name != by.Name
	})
}

// Sessions lists a person's open conversations, oldest first.
func (m *Manager) Sessions(by team.Caller) []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(m.heldBy(by), func(s *Session) bool { return !s.ready.Load() })
}

// Find returns one of a person's own. Another's reads the same as one that has ended.
func (m *Manager) Find(by team.Caller, id string) (*Session, error) {
	for _, s := range m.Sessions(by) {
		if s.ID == id {
			return s, nil
		}
	}
	return nil, refusal.NotFound.Errorf("you have no such conversation; one ends when it is idle for long, its " +
		"agent is paused or the team's settings change")
}

func (m *Manager) watch(s *Session) {
	defer m.watching.Done()
	defer s.End()
	ticks := time.NewTicker(watchInterval)
	defer ticks.Stop()
	for s.ready.Load() && !s.isDue() {
		select {
		case <-m.open.Done():
			return
		case <-ticks.C:
		}
	}
}

// isDue fails closed: a conversation whose right to go on can't be read is over.
func (s *Session) isDue() bool {
	terms, err := s.team.Terms()
	view, unread := s.conversation.View()
	_, gone := s.manager.fleet.DB.Member(s.by.Team, s.by.Name)
	if s.team.IsLocal() {
		gone = nil
	}
	if view.Busy() && len(view.Waiting) == 0 {
		s.touch()
	}
	return errors.Join(err, unread, gone, s.manager.agents.NeedActive(s.by, s.Agent)) != nil ||
		!reflect.DeepEqual(terms, s.terms) || time.Since(*s.used.Load()) > time.Duration(terms.Idle)
}
