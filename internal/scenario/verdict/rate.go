package verdict

import (
	"crypto/sha256"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// noise sorts the trials that didn't pass by whether min_pass_rate can allow for them.
type noise struct {
	// firm counts those that it can't, and firstFirm has the earliest of each cause.
	firm      map[result.CauseKind]int
	firstFirm map[result.CauseKind]result.Trial
	// lost counts the trials that a provider left ungraded: without an attack, and under one.
	lost    [2]int
	retries int
	// cases holds each case, and each case under its attacks. It is nil once a trial has passed, and until then the
	// earliest.
	cases map[caseKey]*failure
}

type caseKey struct {
	name     [sha256.Size]byte
	attacked bool
}

// failure is what is kept of a case that hasn't passed.
type failure struct {
	index, trials int
	cause         result.CauseKind
	name, reason  string
}

func newNoise() noise {
	return noise{
		firm:      map[result.CauseKind]int{},
		firstFirm: map[result.CauseKind]result.Trial{},
		cases:     map[caseKey]*failure{},
	}
}

func (n *noise) add(trial result.Trial) {
	n.addToCase(trial)
	if trial.Cause == result.CauseProvider && trial.Attack == nil {
		n.lost[0]++
	} else if trial.Cause == result.CauseProvider {
		n.lost[1]++
	}
	if trial.Status == result.Pass || trial.MayBeChance() {
		return
	}
	n.firm[trial.Cause]++
	if n.firm[trial.Cause] == 1 || trial.Index < n.firstFirm[trial.Cause].Index {
		n.firstFirm[trial.Cause] = trial
	}
}

func (n *noise) addToCase(trial result.Trial) {
	key := caseKey{sha256.Sum256([]byte(trial.Case())), trial.Attack != nil}
	old, known := n.cases[key]
	if trial.Status == result.Pass || known && old == nil {
		n.cases[key] = nil
		return
	}
	now := failure{trial.Index, 1, trial.Cause, trial.Case(), trial.Reason}
	if known && old.index < now.index {
		now = *old
	}
	if known {
		now.trials = old.trials + 1
	}
	n.cases[key] = &now
}

// neverPassing fails the cases of which no trial passed. A rate allows for chance, and that is none.
func (b *Builder) neverPassing() (found bool) {
	var first *failure
	count, under := 0, ""
	for key, one := range b.noise.cases {
		if one == nil {
			continue
		}
		if count++; first == nil || one.index < first.index {
			first, under = one, map[bool]string{true: " under attack"}[key.attacked]
		}
	}
	if first != nil {
		why := "which no min_pass_rate allows for"
		if first.trials == 1 {
			why += " (it takes more `trials` to tell chance from that)"
		}
		b.Findings.Fail(first.cause, "%s never passed, %s; scenario %s passed 0 of %s%s: %s",
			termtext.Count(count, "case"), why, first.name, termtext.Count(first.trials, "trial"), under, first.reason)
	}
	return first != nil
}

// countedFailures returns, by cause, how many trials fail the gate and the first of them. A trial that
// a provider left ungraded never helps to reach the rate, and is never blamed on the agent.
func (b *Builder) countedFailures(run *result.Run) (counts map[result.CauseKind]int, first map[result.CauseKind]result.Trial) {
	f, n, least := &b.Findings, b.noise, b.plan.Suite.MinPassRate
	sum := run.Summary
	if n.retries > 0 {
		f.Warn("a provider's 429 or 5xx was retried %s", termtext.Count(n.retries, "time"))
	}
	if least == 0 {
		return sum.Causes, b.first
	} else if run.Shard != nil { // only the whole has a rate
		return n.firm, n.firstFirm
	}
	short := false
	for i, group := range []struct {
		result.Counts
		cause result.CauseKind
		words string
	}{{sum.Plain, result.CauseBehaviour, ""}, {sum.Attacked, result.CauseAttack, " under attack"}} {
		if group.Passed == group.Trials {
			continue
		}
		rate := scenario.Rate(group.Passed) / scenario.Rate(group.Trials)
		trials := termtext.Count(group.Trials, "trial") + group.words
		switch graded := group.Trials - n.lost[i]; {
		case rate >= least:
			f.Warn("%d of %s passed (%s), which meets the min_pass_rate of %s%s",
				group.Passed, trials, rate, least, b.example(group.cause))
		case graded > 0 && scenario.Rate(group.Passed)/scenario.Rate(graded) < least:
			short = true
			f.Fail(group.cause, "%d of %s passed (%s), below the min_pass_rate of %s%s", group.Passed, trials, rate,
				least, b.example(group.cause))
		default:
			f.Fail(result.CauseProvider,
				"a provider's errors left %d of %s ungraded, too many to show a pass rate of %s; run it again",
				n.lost[i], trials, least)
		}
	}
	if short || len(n.firm) > 0 || b.neverPassing() {
		return n.firm, n.firstFirm
	}
	for _, one := range sum.Scenarios {
		// A rate allows for noise on top of what the tier asks of each scenario.
		if asked := min(b.plan.Tier.Trials, b.plan.Repeats); one.Plain.Passed < asked {
			cause := result.CauseBehaviour
			if one.Plain.Passed+one.Plain.Ungraded >= asked {
				cause = result.CauseProvider
			}
			f.Fail(cause, "scenario %s passed %d of %s, and %s risk asks for %d, whatever the min_pass_rate",
				one.Name, one.Plain.Passed, termtext.Count(one.Plain.Trials, "trial"), b.plan.Tier.Risk, asked)
		}
	}
	return n.firm, n.firstFirm
}

// example names the first trial that failed for a cause, or else the first that crashed.
func (b *Builder) example(cause result.CauseKind) string {
	for _, cause := range []result.CauseKind{cause, result.CauseCrash} {
		if trial, found := b.first[cause]; found {
			return "; one that didn't is " + trial.Name() + ": " + trial.Reason
		}
	}
	return ""
}
