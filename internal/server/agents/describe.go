package agents

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report/reach"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// candidate is an agent with all that a sign-off needs.
type candidate struct {
	promotion.Agent
	suite      *scenario.Suite
	simulators scenario.Simulators
	evidence   func() ([]*result.Run, error)
}

func (a *Agents) candidate(teamName string, r registration) (c candidate, err error) {
	if c.suite, c.simulators, err = r.loadAll(teamName); err != nil {
		return c, err
	}
	advice := "run its suite on this server, or upload a run from a CI job"
	if teamName == team.LocalName {
		advice = "run `sandpit test` on its suite"
	}
	c.evidence = sync.OnceValues(func() ([]*result.Run, error) { return a.evidence(teamName, r, c.Fingerprint) })
	c.Agent, err = promotion.AgentAmong(c.suite, c.simulators, c.evidence, advice)
	return c, err
}

// describe works out all that is said of an agent. What an error keeps it from knowing stays unknown.
func (a *Agents) describe(teamName string, r registration) Agent {
	defer a.lock(reading, teamName)()
	agent := Agent{ID: r.id, Name: r.name, Pauses: r.pauses, SignOffs: []promotion.Entry{}}
	agent.Reach = reach.Unknown("its files can't be read")
	if len(r.pauses) > 0 {
		agent.Paused = &r.pauses[0]
	}
	ledger, badLedger := a.ledger(teamName, r)
	if badLedger == nil {
		agent.Grant, agent.SignOffs = ledger.Current().Grant, append(agent.SignOffs, ledger.Entries...)
	}
	decisions, badRecord := a.decisions(teamName, r.id, agent.SignOffs)
	c, badSuite := a.candidate(teamName, r)
	err := errors.Join(badSuite, badLedger, badRecord)
	if err == nil {
		err = a.assess(&agent, c, ledger)
	}
	if err != nil {
		agent.Broken = withoutFolder(err.Error(), filepath.Dir(r.suite))
	}
	for run := range a.finishedRuns(teamName, r) {
		if c.label(&run); !run.Counts {
			agent.UncountedRun = &run
		}
		break
	}
	agent.Decisions = decisions
	return agent
}

func (a *Agents) assess(agent *Agent, c candidate, ledger *promotion.Ledger) error {
	agent.Name, agent.Risk, agent.Fingerprint = c.Name, c.Risk, c.Fingerprint
	agent.Owner, agent.Model = c.suite.Agent.Owner, c.suite.Agent.Model
	agent.Reach = reach.Of(c.suite, c.simulators, c.Identity, ledger.Current())
	status, err := ledger.Status(c.Agent)
	agent.Changed, _, _ = strings.Cut(status.Problem, "; pass `sandpit test`")
	if err != nil {
		return err
	}
	if agent.LastRun, err = a.lastTest(c); err != nil {
		return err
	}
	if agent.LastRun != nil && agent.LastRun.Verdict == result.Passed {
		agent.Pass = agent.LastRun.ID
	}
	if _, err := agent.Apply(c.suite.Policy); err != nil {
		agent.Obstacle = withoutFolder(err.Error(), c.suite.Dir)
	}
	agent.Suite, agent.Simulators = c.suite, c.simulators
	agent.Next, agent.Ready = withoutFolder(status.Next, c.suite.Dir), status.Ready && agent.Paused == nil
	if agent.Stage != promotion.Live && c.Risk != scenario.Restricted {
		agent.NextStage = agent.Stage.Next()
	}
	return nil
}

// Unknown stands for a fact that an error keeps from being known.
const Unknown = "unknown"

// StageText is the agent's stage, or Unknown.
func (agent Agent) StageText() string { return cmp.Or(string(agent.Stage), Unknown) }

// TestResult is that of its last test that counts: passed, failed, none or Unknown.
func (agent Agent) TestResult() string {
	switch {
	case agent.Broken != "":
		return Unknown
	case agent.LastRun == nil:
		return "none"
	case agent.LastRun.Verdict == result.Passed:
		return string(result.Passed)
	}
	return string(result.Failed) // a run that was cut short counts only if it had failed by then
}
