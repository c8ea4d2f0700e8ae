package promotion

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	// maxPartsKept keeps an entry small. A larger agent's changes are still noticed, but not named.
	maxPartsKept    = 200
	maxChangesNamed = 5
)

// Identity is an exact agent.
type Identity struct {
	Name string        `json:"name"`
	Risk scenario.Risk `json:"risk"`
	// Fingerprint covers all that the agent is made of, and Parts tells those things apart.
	Fingerprint string             `json:"fingerprint"`
	Parts       result.Fingerprint `json:"parts,omitempty"`
}

func identify(name string, risk scenario.Risk, parts result.Fingerprint) Identity {
	// A watched folder may hold the ledger, and a sign-off must not change the agent that it signs off.
	parts = maps.Clone(parts)
	maps.DeleteFunc(parts, func(part, _ string) bool {
		name, isFile := strings.CutPrefix(part, "file ")
		return isFile && !strings.Contains(name, "/") && (name == FileName || strings.HasSuffix(name, "."+FileName))
	})
	id := Identity{Name: name, Risk: risk, Fingerprint: parts.Hash()}
	if len(parts) <= maxPartsKept {
		id.Parts = parts
	}
	return id
}

// TestedIn is the agent that a run tested.
func TestedIn(run *result.Run) Identity {
	return identify(run.Agent, scenario.Risk(run.Risk), run.Fingerprint)
}

func (id Identity) same(other Identity) bool {
	return id.Fingerprint == other.Fingerprint && id.Name == other.Name && id.Risk == other.Risk
}

// HasPolicyOf reports whether two agents are known to have the same policy.
func (id Identity) HasPolicyOf(other Identity) bool {
	own := id.Parts["policy"]
	return id.Fingerprint == other.Fingerprint || own != "" && own == other.Parts["policy"]
}

func (id Identity) restricted() bool { return id.Risk == scenario.Restricted }

func (id Identity) changesSince(earlier Identity) string {
	if id.Parts == nil || earlier.Parts == nil {
		return "its fingerprint differs"
	}
	changes := id.Parts.Changes(earlier.Parts)
	if others := len(changes) - maxChangesNamed; others > 0 {
		changes = append(changes[:maxChangesNamed], fmt.Sprintf("%d more", others))
	}
	return cmp.Or(strings.Join(changes, ", "), "its name differs")
}

// Agent is an agent as it is now.
type Agent struct {
	Identity
	Criteria *Criteria
	// Pass returns the run in which this exact agent passed the gate, or a Refusal that says why there is none.
	Pass func() (run string, err error)
}

// AgentOf takes the fingerprint of a suite's agent. Its passes are looked for in the state folder.
func AgentOf(suite *scenario.Suite, simulators scenario.Simulators, home state.Dir) (Agent, error) {
	runs := func() ([]*result.Run, error) { return result.List(home, suite.Path) }
	return AgentAmong(suite, simulators, runs, fmt.Sprintf("run `sandpit test %s`", termtext.ShellWord(suite.Path)))
}

// AgentAmong is AgentOf for runs that are kept elsewhere, newest first. advice says how to get a pass.
func AgentAmong(suite *scenario.Suite, simulators scenario.Simulators, list func() ([]*result.Run, error),
	advice string) (Agent, error) {
	parts, err := suite.Fingerprint(simulators)
	if err != nil {
		return Agent{}, err
	}
	id := identify(suite.Agent.Name, suite.Agent.Risk, parts)
	criteria := &Criteria{id: id, suite: suite, plans: map[int]*testplan.Plan{}}
	return Agent{Identity: id, Criteria: criteria, Pass: func() (string, error) {
		runs, unreadable := list()
		run, err := criteria.latestPass(runs)
		if unreadable != nil { // it may be a later failure
			return "", errors.Join(unreadable, errors.New("remove the folder of a run that can't be read"))
		} else if err != nil {
			return "", refuse("%v; %s", err, advice)
		}
		return run, nil
	}}, nil
}
