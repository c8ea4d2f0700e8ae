package promotion

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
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
	// Pass returns the run in which this exact agent passed the gate, or a Refusal that says why there is none.
	Pass func() (run string, err error)
}

// AgentOf takes the fingerprint of a suite's agent. Its passes are looked for in the state folder.
func AgentOf(suite *scenario.Suite, simulators scenario.Simulators, home state.Dir) (Agent, error) {
	runs := func() ([]*result.Run, error) { return result.List(home, suite.Path) }
	return AgentAmong(suite, simulators, runs, fmt.Sprintf("run `sandpit test %s`", termtext.ShellWord(suite.Path)))
}

// AgentAmong is AgentOf for runs that are kept elsewhere, newest first. advice says how to get a pass.
func AgentAmong(
	suite *scenario.Suite,
	simulators scenario.Simulators,
	list func() ([]*result.Run, error),
	advice string,
) (Agent, error) {
	parts, err := suite.Fingerprint(simulators)
	if err != nil {
		return Agent{}, err
	}
	id := identify(suite.Agent.Name, suite.Agent.Risk, parts)
	return Agent{id, func() (string, error) {
		runs, unreadable := list()
		run, err := latestPass(id, suite, runs)
		if unreadable != nil { // it may be a later failure
			return "", errors.Join(unreadable, errors.New("remove the folder of a run that can't be read"))
		} else if err != nil {
			return "", refuse("%v; %s", err, advice)
		}
		return run, nil
	}}, nil
}

// latestPass goes by the newest verdict on this agent, so a pass can't be picked from among failures.
func latestPass(id Identity, suite *scenario.Suite, newestFirst []*result.Run) (string, error) {
	none := errors.New("it hasn't been through the gate here")
	if len(newestFirst) > 0 {
		none = fmt.Errorf("the gate hasn't run since the agent changed (%s)", id.changesSince(TestedIn(newestFirst[0])))
	}
	for _, run := range newestFirst {
		switch sum := run.Summary; {
		case !id.same(TestedIn(run)):
		case run.Verdict != result.Passed && (len(sum.Causes) > 0 || run.Verdict == result.Failed && !run.Partial):
			return "", fmt.Errorf("it failed the gate in its latest run, %s", run.ID)
		case run.Verdict != result.Passed || run.Partial:
			none = fmt.Errorf("run %s covered only a part of the suite", run.ID)
		case run.Version < result.Version:
			none = fmt.Errorf("run %s was graded by an earlier Sandpit, which overlooked some writes", run.ID)
		case run.Repeats < int(suite.Trials):
			none = fmt.Errorf(
				"run %s had %s of each scenario, and the suite asks for %d",
				run.ID,
				termtext.Count(run.Repeats, "trial"),
				suite.Trials,
			)
		case sum.ModelSwapped:
			none = fmt.Errorf("run %s passed on a swapped model, which doesn't count; remove models.swap", run.ID)
		case sum.ModelRehearsed:
			none = fmt.Errorf(
				"run %s passed on a scripted or replayed model, which doesn't count; let the agent reach its own",
				run.ID,
			)
		case suite.Agent.UsedAnotherModel(sum.Models):
			none = fmt.Errorf(
				"run %s passed on %s, and agent.model is %s; make the two agree",
				run.ID,
				strings.Join(sum.Models, ", "),
				suite.Agent.Model,
			)
		default:
			return run.ID, stillCounts(suite, run)
		}
	}
	return "", none
}

// stillCounts keeps a pass from outliving a scenario that was added after it, as one is after an
// incident, or the drift checks and reviews that it rested on.
func stillCounts(suite *scenario.Suite, run *result.Run) error {
	plan, err := testplan.New(suite, testplan.Selection{Repeats: run.Repeats})
	if err != nil {
		return err
	} else if plan.Hash != run.Plan {
		return fmt.Errorf("the suite's scenarios, attacks or checks have changed since run %s", run.ID)
	}
	var lapsed tier.Findings
	plan.CheckReviews(&lapsed, time.Now())
	if plan.CheckDrift(&lapsed, run.Summary.Tools, time.Now()); len(lapsed.Causes) > 0 {
		return fmt.Errorf("run %s would fail today, as %s", run.ID, lapsed.Causes[0].Text)
	}
	return nil
}
