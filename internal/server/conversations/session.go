package conversations

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const maxSuggestions = 3

// Session is one person's conversation with one agent.
type Session struct {
	ID, Agent, AgentName string
	// World names a scenario, or is empty.
	World    string
	AskFirst bool
	Started  time.Time

	manager      *Manager
	by           team.Caller
	team         *fleet.Team
	terms        *fleet.Terms
	dir          string
	openers      []string
	conversation *conversation.Conversation
	// ready is set from its start to its end.
	ready atomic.Bool
	used  atomic.Pointer[time.Time]
}

// Sandbox names the sandbox in which the agent runs.
func (s *Session) Sandbox() string { return sandboxPrefix + s.ID }

func (s *Session) touch() { s.used.Store(new(time.Now())) }

func (s *Session) begin(suite *scenario.Suite) (err error) {
	for _, one := range suite.Active() {
		if len(s.openers) == maxSuggestions {
			break
		} else if first, err := one.Case(0); err == nil && len(first.Prompts()) > 0 &&
			!slices.Contains(s.openers, first.Prompts()[0]) {
			s.openers = append(s.openers, first.Prompts()[0])
		}
	}
	s.conversation, err = conversation.Start(s.team.Store, suite,
		trial.Config{Host: s.team.Host, Lookup: s.terms.Lookup}, conversation.Setting{
			Sandbox: s.Sandbox(), World: s.World, AskFirst: s.AskFirst,
			Admit: func(options *sandbox.Options) (func(sandbox.Outcome), error) {
				admission, err := s.terms.Admit(s.by.Name, s.AgentName, suite.Policy.Limits)
				if err != nil {
					return nil, err
				}
				options.Budget = admission.Options.Budget
				return func(outcome sandbox.Outcome) { s.logFailure("record the usage", admission.Done(outcome)) }, nil
			},
		})
	return err
}

func (s *Session) explain(err error) error { return Explain(s.team, s.dir, err) }

// Explain words an error for a person, without the server's folders.
func Explain(own *fleet.Team, suiteDir string, err error) error {
	if mistake, ok := errors.AsType[conversation.Mistake](err); ok {
		return refusal.Invalid.Wrap(mistake)
	} else if err = own.Tell(err); err == nil {
		return nil
	}
	return refusal.Of(err).Kind.Errorf("%s", strings.ReplaceAll(err.Error(), suiteDir+"/", ""))
}

func (s *Session) logFailure(doing string, err error) {
	if err != nil {
		s.manager.log.Error("a conversation failed to "+doing, "team", s.by.Team, "conversation", s.ID, "error", err)
	}
}

// View is the conversation as it stands. Looking doesn't keep it from expiring.
func (s *Session) View() (conversation.View, error) { return s.conversation.View() }

// Places lists where an outside message can enter.
func (s *Session) Places() []scenario.Place { return s.conversation.Places() }

// RealHosts lists where the agent's writes are real.
func (s *Session) RealHosts() []string { return s.conversation.RealHosts() }

// RealFolders lists those of the host's in which the agent's writes are real, without the server's own paths.
func (s *Session) RealFolders() (names []string) {
	for _, folder := range s.conversation.RealFolders() {
		names = append(names, filepath.Base(string(folder)))
	}
	return names
}

// UnheldHosts lists where writes don't wait, though the person asked for that.
func (s *Session) UnheldHosts() []string { return s.conversation.UnheldHosts() }

// IsScripted reports whether a script or a recording answers in the place of the agent's model.
func (s *Session) IsScripted() bool { return s.conversation.IsScripted() }

// Suggestions are what to say after some turns: the scenario's own next line, while the person follows it.
func (s *Session) Suggestions(turns []conversation.Turn) []string {
	script := s.conversation.World().Prompts()
	if len(script) == 0 && len(turns) == 0 {
		return s.openers
	}
	follows := func(turn conversation.Turn, line string) bool { return turn.Said == line }
	if n := len(turns); n < len(script) && slices.EqualFunc(turns, script[:n], follows) {
		return script[n : n+1]
	}
	return nil
}

// Say begins a turn, with an outside message unless that is nil.
func (s *Session) Say(text string, message *conversation.Message) error {
	s.touch()
	if err := s.manager.agents.NeedActive(s.by, s.Agent); err != nil {
		return err
	} else if _, err := s.terms.DiskLeft(); err != nil {
		return err
	}
	return s.explain(s.conversation.Say(text, message))
}

// Settle returns once the agent has answered or waits for a person, or ctx has ended.
func (s *Session) Settle(ctx context.Context) {
	for ctx.Err() == nil {
		if view, err := s.View(); err != nil || !view.Busy() || len(view.Waiting) > 0 {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// State is what a decision on the conversation as a whole rests on.
func State(turns, lastID int) shown.State {
	return shown.State{shown.Value("the conversation", termtext.Count(turns, "turn")+" long", strconv.Itoa(lastID))}
}

// Back keeps only so many turns, if the conversation is as it was seen.
func (s *Session) Back(keep int, seen shown.State) error {
	s.touch()
	return s.explain(s.conversation.Back(keep, func(turns, lastID int) error {
		return seen.Check(State(turns, lastID))
	}))
}

// Through returns the turns up to and with one that is over, by its id.
func (s *Session) Through(turnID int) ([]conversation.Turn, error) {
	s.touch()
	view, err := s.View()
	at := slices.IndexFunc(view.Turns, func(turn conversation.Turn) bool { return turn.ID == turnID && turn.Done })
	if err == nil && at < 0 {
		err = refusal.Conflict.Errorf("that turn was taken back, or isn't over")
	}
	return view.Turns[:at+1], err
}

// Decide answers a write that waits, as the inbox does.
func (s *Session) Decide(d sandbox.Decision) error {
	s.touch()
	return s.team.Decide(s.by, d)
}

// End removes the conversation and its sandbox. Its flags stay.
func (s *Session) End() {
	s.ready.Store(false)
	if s.conversation != nil {
		s.logFailure("end", s.conversation.Close())
	}
	s.manager.leave(s)
}
