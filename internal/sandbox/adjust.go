package sandbox

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox/adjust"
)

// AdjustDetail says who changed a stopped sandbox's policy, and how.
type AdjustDetail struct {
	By      string   `json:"by"`
	Changes []string `json:"changes"`
}

// CheckAdjustable refuses a sandbox whose policy isn't its user's to change.
func (r Record) CheckAdjustable() error {
	if r.Host.State != "" {
		return errors.New("it is a team's, and the team's policy decides what it may do; ask an admin of the team")
	}
	// Every release has given this to an agent that runs at its stage, and a fork keeps it.
	if _, atStage := r.Policy.Env.Set["SANDPIT_TURN"]; atStage {
		return errors.New("its agent may do only what its suite and stage allow; " +
			"change the suite and test it again, or promote the agent")
	}
	return nil
}

// Adjust changes the policy of a stopped sandbox for all its later starts, and returns what differs.
// It returns ErrLive if the sandbox has a supervisor.
func (s *Sandbox) Adjust(change adjust.Change, lookup func(string) (string, bool)) (changes []string, _ error) {
	lock, supervisor, err := s.reach()
	if supervisor != nil {
		supervisor.Close()
		return nil, ErrLive
	} else if err != nil {
		return nil, err
	}
	defer lock.Close()
	next, err := s.store.openFolder(s.folder) // another command may have adjusted it meanwhile
	if err != nil {
		return nil, err
	}
	old := next.Policy
	if next.Record, err = next.adjusted(change, lookup); err != nil {
		return nil, err
	}
	if changes = adjust.Differences(old, next.Policy); changes != nil {
		err = s.holdLocked(func(held Held) error {
			event := journal.Event{
				Kind: journal.KindAdjust, Summary: strings.Join(changes, "; "), Reason: "changed by " + change.By,
			}
			announce := func() error { return held.record(journal.WithDetail(event, AdjustDetail{change.By, changes})) }
			if err := held.Workspace.Adjust(next.request().WorkspaceOptions(), announce); err != nil {
				return err
			}
			return next.save()
		})
	}
	if err == nil {
		s.Record = next.Record
	}
	return changes, err
}

func (s *Sandbox) adjusted(change adjust.Change, lookup func(string) (string, bool)) (record Record, err error) {
	if record, err = s.Record, s.CheckAdjustable(); err != nil {
		return record, err
	}
	if change.Policy == nil {
		record.Policy.Network, err = adjust.Allow(record.Policy.Network, change.Allow)
		return record, err
	}
	if record.Policy, err = adjust.Replace(s.Policy, *change.Policy); err != nil {
		return record, err
	}
	if record.Policy.Network, err = adjust.Allow(record.Policy.Network, change.Allow); err != nil {
		return record, err
	}
	record.Agents.Applied, record.Agents.SignedIn = false, nil
	if record.Policy, err = record.Agents.Apply(s.store.userOf(record, lookup)); err != nil {
		return record, err
	}
	if _, err := s.store.Preview(record); err != nil {
		return record, fmt.Errorf("it couldn't start with that policy: %w", err)
	}
	return record, nil
}
