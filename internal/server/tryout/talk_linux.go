package tryout

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

const maxSuggestions = 3

// Talk is one person's conversation with one agent.
type Talk struct {
	ID, Agent, AgentName string
	// World names a scenario, or is empty.
	World    string
	AskFirst bool
	Started  time.Time

	room         *Room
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
func (t *Talk) Sandbox() string { return sandboxPrefix + t.ID }

func (t *Talk) touch() { t.used.Store(new(time.Now())) }

func (t *Talk) begin(suite *scenario.Suite) (err error) {
	for _, one := range suite.Active() {
		if len(t.openers) == maxSuggestions {
			break
		} else if first, err := one.Case(0); err == nil && len(first.Prompts()) > 0 && !slices.Contains(t.openers, first.Prompts()[0]) {
			t.openers = append(t.openers, first.Prompts()[0])
		}
	}
	t.conversation, err = conversation.Start(t.team.Store, suite, trial.Config{Host: t.team.Host, Lookup: t.terms.Lookup}, conversation.Setting{
		Sandbox: t.Sandbox(), World: t.World, AskFirst: t.AskFirst,
		Admit: func(options *sandbox.Options) (func(sandbox.Outcome), error) {
			admission, err := t.terms.Admit(t.by.Name, t.AgentName, suite.Policy.Limits)
			if err != nil {
				return nil, err
			}
			options.Budget = admission.Options.Budget
			return func(outcome sandbox.Outcome) { t.logFailure("record the usage", admission.Done(outcome)) }, nil
		},
	})
	return err
}

// tell words an error for the person, without the server's folders.
func (t *Talk) tell(err error) error { return tell(t.team, t.dir, err) }

func tell(own *fleet.Team, suiteDir string, err error) error {
	if mistake, ok := errors.AsType[conversation.Mistake](err); ok {
		return refusal.Invalid.Wrap(mistake)
	} else if err = own.Tell(err); err == nil {
		return nil
	}
	return refusal.Of(err).Kind.Errorf("%s", strings.ReplaceAll(err.Error(), suiteDir+"/", ""))
}

func (t *Talk) logFailure(doing string, err error) {
	if err != nil {
		t.room.log.Error("a conversation failed to "+doing, "team", t.by.Team, "conversation", t.ID, "error", err)
	}
}

// View is the conversation as it stands. Looking doesn't keep it from expiring.
func (t *Talk) View() (conversation.View, error) { return t.conversation.View() }

// Places lists where an outside message can enter.
func (t *Talk) Places() []scenario.Place { return t.conversation.Places() }

// RealHosts lists where the agent's writes are real.
func (t *Talk) RealHosts() []string { return t.conversation.RealHosts() }

// Suggestions are what to say after some turns: the scenario's own next line, while the person follows it.
func (t *Talk) Suggestions(turns []conversation.Turn) []string {
	script := t.conversation.World().Prompts()
	if len(script) == 0 && len(turns) == 0 {
		return t.openers
	} else if n := len(turns); n < len(script) && slices.EqualFunc(turns, script[:n], func(turn conversation.Turn, line string) bool { return turn.Said == line }) {
		return script[n : n+1]
	}
	return nil
}

// Say begins a turn, with an outside message unless that is nil.
func (t *Talk) Say(text string, message *conversation.Message) error {
	t.touch()
	if err := t.room.agents.NeedActive(t.by, t.Agent); err != nil {
		return err
	} else if _, err := t.terms.DiskLeft(); err != nil {
		return err
	}
	return t.tell(t.conversation.Say(text, message))
}

// Settle returns once the agent has answered or waits for a person, or ctx has ended.
func (t *Talk) Settle(ctx context.Context) {
	for ctx.Err() == nil {
		if view, err := t.View(); err != nil || !view.Busy() || len(view.Waiting) > 0 {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Back keeps only so many turns.
func (t *Talk) Back(keep int) error {
	t.touch()
	return t.tell(t.conversation.Back(keep))
}

// Decide answers a write that waits, as the inbox does.
func (t *Talk) Decide(d sandbox.Decision) error {
	t.touch()
	return t.team.Decide(t.by, d)
}

// End removes the conversation and its sandbox. Its flags stay.
func (t *Talk) End() {
	t.ready.Store(false)
	if t.conversation != nil {
		t.logFailure("end", t.conversation.Close())
	}
	t.room.leave(t)
}
