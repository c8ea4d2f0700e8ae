package promotion

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Criteria decide which runs count as a test of one exact agent.
type Criteria struct {
	id    Identity
	suite *scenario.Suite
	// plans holds the suite's, by the number of repeats.
	plans map[int]*testplan.Plan
}

// Objection says why a run doesn't count, or is empty. A failure counts however little was run.
func (c *Criteria) Objection(run *result.Run) string {
	why, err := c.objection(run, "this run")
	if err != nil {
		return "it is unknown whether this run counts: " + err.Error()
	}
	return why
}

// Last returns the newest run that counts, so that a pass can't be picked from among failures. Without one, it
// says why not.
func (c *Criteria) Last(newestFirst []*result.Run) (_ *result.Run, whyNone string, _ error) {
	whyNone = "it hasn't been through the gate here"
	if len(newestFirst) > 0 {
		changes := c.id.changesSince(TestedIn(newestFirst[0]))
		whyNone = fmt.Sprintf("the gate hasn't run since the agent changed (%s)", changes)
	}
	explained := false
	for _, run := range newestFirst {
		if !c.id.same(TestedIn(run)) {
			continue
		}
		name := "run " + run.ID
		why, err := c.objection(run, name)
		switch {
		case err != nil:
			return nil, "", err
		case why == "":
			return run, "", nil
		case c.shortfall(run, name) == "": // a pass that has lapsed doesn't bring back an older one
			return nil, why, nil
		case !explained:
			whyNone, explained = why, true
		}
	}
	return nil, whyNone, nil
}

func (c *Criteria) latestPass(newestFirst []*result.Run) (string, error) {
	switch run, whyNone, err := c.Last(newestFirst); {
	case err != nil:
		return "", err
	case run == nil:
		return "", errors.New(whyNone)
	case run.Verdict != result.Passed:
		return "", fmt.Errorf("it failed the gate in its latest run, %s", run.ID)
	default:
		return run.ID, nil
	}
}

// objection calls the run by name.
func (c *Criteria) objection(run *result.Run, name string) (string, error) {
	if tested := TestedIn(run); !c.id.same(tested) {
		return fmt.Sprintf("%s tested another version of the agent (%s)", name, c.id.changesSince(tested)), nil
	}
	if run.Verdict != result.Passed && len(run.Summary.Causes) > 0 || run.Verdict == result.Failed && !run.Partial {
		return "", nil
	}
	if why := c.shortfall(run, name); why != "" {
		return why, nil
	}
	return c.lapse(run, name)
}

// shortfall says how a run asked less than the gate does.
func (c *Criteria) shortfall(run *result.Run, name string) string {
	switch sum := run.Summary; {
	case run.Verdict != result.Passed || run.Partial:
		return name + " covered only a part of the suite"
	case run.Version < result.Version:
		return name + " was graded by an earlier Sandpit, which overlooked some writes"
	case run.Repeats < int(c.suite.Trials):
		trials := termtext.Count(run.Repeats, "trial")
		return fmt.Sprintf("%s had %s of each scenario, and the suite asks for %d", name, trials, c.suite.Trials)
	case sum.ModelSwapped:
		return name + " passed on a swapped model, which doesn't count; remove models.swap"
	case sum.ModelRehearsed:
		return name + " passed on a scripted or replayed model, which doesn't count; let the agent reach its own"
	case c.suite.Agent.UsedAnotherModel(sum.Models):
		models := strings.Join(sum.Models, ", ")
		return fmt.Sprintf("%s passed on %s, and agent.model is %s; make the two agree", name, models,
			c.suite.Agent.Model)
	}
	return ""
}

// lapse keeps a pass from outliving a scenario that was added after it, as one is after an incident, or the drift
// checks and reviews that it rested on.
func (c *Criteria) lapse(run *result.Run, name string) (_ string, err error) {
	plan := c.plans[run.Repeats]
	if plan == nil {
		if plan, err = testplan.New(c.suite, testplan.Selection{Repeats: run.Repeats}); err != nil {
			return "", err
		}
		c.plans[run.Repeats] = plan
	}
	if plan.Hash != run.Plan {
		return "the suite's scenarios, attacks or checks have changed since " + name, nil
	}
	var lapsed tier.Findings
	plan.CheckReviews(&lapsed, time.Now())
	plan.CheckDrift(&lapsed, run.Summary.Tools, time.Now())
	if len(lapsed.Causes) > 0 {
		return fmt.Sprintf("%s would fail today, as %s", name, lapsed.Causes[0].Text), nil
	}
	return "", nil
}
