package promotion

import (
	"errors"
	"fmt"
)

// Status is where an agent stands.
type Status struct {
	Agent Identity `json:"agent"`
	Grant
	// Problem says why the ledger doesn't sign off the agent as it is now.
	Problem string `json:"problem,omitempty"`
	// Ready is set if a further step lacks only a sign-off. Next says what it needs, in words.
	Ready   bool    `json:"ready"`
	Next    string  `json:"next"`
	Entries []Entry `json:"entries"`
}

// Status says what the agent may do, and what its next step needs.
func (l *Ledger) Status(agent Agent) (Status, error) {
	s := Status{Agent: agent.Identity, Grant: l.Current().Grant, Entries: append([]Entry{}, l.Entries...)}
	if _, err := l.Check(agent, Simulated); err != nil && s.Stage != Simulated {
		s.Problem = err.Error()
	}
	if agent.restricted() {
		s.Next = "none: " + refuseRestricted(agent).Error()
		return s, nil
	}
	step := string(s.Stage.Next())
	if s.Stage == Live {
		step = "a higher cap"
	}
	run, err := agent.Pass()
	if why, refused := errors.AsType[Refusal](err); refused {
		s.Next = fmt.Sprintf("%s needs a pass, but %s", step, why)
		return s, nil
	}
	s.Ready, s.Next = err == nil, fmt.Sprintf("%s needs only a sign-off, as run %s passed", step, run)
	return s, err
}
