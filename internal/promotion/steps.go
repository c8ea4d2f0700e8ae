package promotion

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// DefaultMaxWrites is the cap with which an agent first goes live.
	DefaultMaxWrites = 10

	maxNameLength, maxNoteLength = 200, 2000
)

// SignOff is who takes a step, and why.
type SignOff struct {
	By, Note string
	Signer   Signer
}

// Validate refuses a name or a note that an entry can't hold.
func (s SignOff) Validate() error {
	by := strings.TrimSpace(s.By)
	switch {
	case !strings.ContainsFunc(by, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }):
		return errors.New("a step needs a named sign-off; say who takes it with --by NAME")
	case utf8.RuneCountInString(by) > maxNameLength ||
		!utf8.ValidString(by) || strings.ContainsFunc(by, unicode.IsControl):
		return fmt.Errorf("give the signer's name as one line of at most %d characters", maxNameLength)
	case len(s.Note) > maxNoteLength:
		return fmt.Errorf("keep the note under %d bytes", maxNoteLength)
	}
	return nil
}

func (s SignOff) entry() (Entry, error) {
	return Entry{By: strings.TrimSpace(s.By), Note: strings.ToValidUTF8(s.Note, "\ufffd")}, s.Validate()
}

// Promote signs off the agent for a grant. An empty stage means the next one, and no cap means the
// current or default one. Naming the current stage renews it for a changed agent, or changes the cap.
func (l *Ledger) Promote(agent Agent, to Grant, signOff SignOff) (Entry, error) {
	entry, err := signOff.entry()
	if err != nil {
		return Entry{}, err
	}
	current := l.Current()
	if to.Stage = cmp.Or(to.Stage, current.Stage.Next()); to.Stage == Live {
		to.MaxWrites = cmp.Or(to.MaxWrites, current.MaxWrites, DefaultMaxWrites)
	}
	switch {
	case to.Validate() != nil:
		return Entry{}, to.Validate()
	case to.Stage.Before(current.Stage), to.Stage == current.Stage && current.exceeds(to):
		return l.Back(to, signOff)
	case agent.restricted():
		return Entry{}, refuseRestricted(agent)
	case current.Stage.Next().Before(to.Stage):
		return Entry{}, refuse("%s is %s, and moves one stage at a time; the next is %s", agent.Name, current.Stage,
			current.Stage.Next())
	case to.Stage == Simulated:
		return Entry{}, refuse("%s is simulated, which needs no sign-off", agent.Name)
	case to == current.Grant && agent.same(current.Agent):
		return Entry{}, refuse("%s is %s already%s", agent.Name, to,
			map[Stage]string{Live: "; --max-writes N changes the cap"}[to.Stage])
	case current.Stage != Simulated && current.Agent.Name != agent.Name:
		return Entry{}, refuseOtherAgent(agent, current)
	}
	if entry.Run, err = agent.Pass(); err != nil {
		return Entry{}, err
	}
	entry.Grant, entry.Agent = to, agent.Identity
	return l.add(entry, signOff.Signer)
}

// Back returns to an earlier stage, by default the one before, or lowers the cap. It needs no gate and no
// working agent, and so signs off nothing new: the entry still names the agent that last passed.
func (l *Ledger) Back(to Grant, signOff SignOff) (Entry, error) {
	entry, err := signOff.entry()
	if err != nil {
		return Entry{}, err
	}
	current := l.Current()
	to.Stage = cmp.Or(to.Stage, current.Stage.Previous())
	if !current.exceeds(to) || (to.Stage == Live) != (to.MaxWrites > 0) {
		return Entry{}, refuse("the agent is %s, so %s is no step back", current.Stage, to.Stage)
	}
	entry.Grant, entry.Agent, entry.Run = to, current.Agent, current.Run
	return l.add(entry, signOff.Signer)
}

// Check passes if this exact agent is signed off for a stage or a later one. It needs only the ledger.
func (l *Ledger) Check(agent Agent, atLeast Stage) (Entry, error) {
	current := l.Current()
	switch {
	case agent.restricted():
		return current, refuseRestricted(agent)
	case current.Stage.Before(atLeast):
		return current, refuse("%s is at the %s stage, and this needs %s", agent.Name, current.Stage, atLeast)
	case current.Stage == Simulated:
	case current.Agent.Name != agent.Name:
		return current, refuseOtherAgent(agent, current)
	case !agent.same(current.Agent):
		return current, refuse("%s; pass `sandpit test`, then sign it off with `sandpit promote --renew`",
			changedSince(agent, current))
	}
	return current, nil
}

// Admit says under which grant the agent may start. A changed agent must have passed the gate again, at the
// tier that was signed off. If it hasn't, it is refused, and never handed an earlier stage.
func (l *Ledger) Admit(agent Agent) (grant Grant, notice string, _ error) {
	current := l.Current()
	if current.Stage == Simulated {
		return current.Grant, "", nil
	}
	_, err := l.Check(agent, current.Stage)
	if err == nil || agent.restricted() || agent.Name != current.Agent.Name || agent.Risk != current.Agent.Risk {
		return current.Grant, "", err
	}
	run, err := agent.Pass()
	if why, refused := errors.AsType[Refusal](err); refused {
		return Grant{}, "", refuse("%s, so it won't start at the %s stage: %s", changedSince(agent, current),
			current.Stage, why)
	} else if err != nil {
		return Grant{}, "", err
	}
	return current.Grant, changedSince(agent, current) + ", and has passed the gate again in run " + run, nil
}

func changedSince(agent Agent, signed Entry) string {
	return fmt.Sprintf("%s has changed since it was signed off (%s)", agent.Name, agent.changesSince(signed.Agent))
}

func refuseRestricted(agent Agent) error {
	return refuse("%s has the risk tier restricted, which never leaves the sandbox", agent.Name)
}

func refuseOtherAgent(agent Agent, signed Entry) error {
	return refuse("the ledger is that of %s, not %s; a new agent starts over, so remove the ledger",
		signed.Agent.Name, agent.Name)
}
