package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/verify"
)

// ErrWalls is a machine on which Options.VerifyFirst found that no trial should run.
var ErrWalls = errors.New("verify failed, so no trial ran")

// audit checks all that doesn't depend on how the agent behaves.
func (r *runner) audit(ctx context.Context) error {
	p, f, now := r.plan, &r.verdict.Findings, time.Now()
	f.Warnings = slices.Clone(p.Findings.Warnings)
	if p.Len() == 0 {
		f.Fail(result.CauseEmpty, "the suite has no scenario to run; add one to %s", p.Suite.Abs(p.Suite.ScenarioDir))
		return nil
	}
	if r.VerifyFirst {
		if r.checkWalls(ctx); len(f.Causes) > 0 {
			return cmp.Or(ctx.Err(), fmt.Errorf("%w: %s", ErrWalls, f.Causes[0].Text))
		}
	}
	// What is costly, and the same on every machine, is left to the first shard.
	first := r.Share.Number <= 1
	if first {
		if err := r.findVacuous(ctx); err != nil {
			return err
		}
	}
	for _, one := range p.Policies {
		p.Tier.Grants(f, one)
	}
	if p.Partial {
		f.Warn("only a part of the suite ran, so this is not the gate's verdict")
		return nil
	}
	p.Tier.Depth(f, p.Scenarios(), p.Repeats)
	p.CheckReviews(f, now)
	if asked := int(p.Suite.Trials); p.Repeats < asked {
		f.Warn("the suite asks for %d trials of each scenario, so a pass with %d doesn't count for promotion",
			asked, p.Repeats)
	}
	if p.Tier.Audited && !r.VerifyFirst {
		r.checkWalls(ctx)
	}
	if p.Tier.Audited && first {
		r.checkPrivacy(ctx)
	}
	return ctx.Err()
}

func (r *runner) checkWalls(ctx context.Context) {
	report, err := verify.Run(ctx, r.store,
		verify.Subject{Project: r.project, Policy: r.plan.Suite.Policy, Host: r.Host})
	if err != nil {
		r.verdict.Findings.Fail(result.CauseWalls, "the walls couldn't be verified: %v", err)
		return
	}
	r.out.Verified = []string{report.Sandbox}
	at := slices.IndexFunc(report.Checks, func(c verify.Check) bool { return c.Status == verify.Failed })
	if at >= 0 && r.isShard() {
		r.verdict.Findings.Fail(result.CauseWalls, "%s; %s: %s", report.Summary(), report.Checks[at].ID,
			report.Checks[at].Detail)
	} else if !report.Passed {
		r.verdict.Findings.Fail(result.CauseWalls, "%s; see `sandpit log %s`", report.Summary(), report.Sandbox)
	}
}

func (r *runner) checkPrivacy(ctx context.Context) {
	standIns := scenario.StandInsOf(r.plan.Policies...)
	paths, databases := r.plan.Seeds(), standIns.Databases
	for _, path := range slices.Concat(standIns.Recordings, databases) {
		paths = append(paths, string(path))
	}
	slices.Sort(paths)
	home, _ := state.Open() // without one, a file is known only by the receipts in its project
	for _, path := range slices.Compact(paths) {
		report, err := mask.Check(ctx, mask.Job{Input: path, State: home})
		if err != nil && slices.Contains(databases, policy.Path(path)) {
			// SQL that someone wrote is no dump of production, and only a dump can be searched.
			r.verdict.Findings.Warn("%s couldn't be searched for personal data: %v", path, err)
		} else if err != nil {
			r.verdict.Findings.Fail(result.CausePrivacy, "%s couldn't be searched for personal data: %v", path, err)
		} else if found := report.Personal(); len(found) > 0 {
			r.verdict.Findings.Fail(result.CausePrivacy,
				"personal data in %s, such as %s; see `sandpit mask --check %s`", termtext.Count(len(found), "field"),
				found[0].ID, termtext.ShellWord(path))
		}
	}
}

// findVacuous warns of the scenarios that an agent would pass by doing nothing.
func (r *runner) findVacuous(ctx context.Context) error {
	scenarios, firsts := r.plan.Scenarios(), r.plan.FirstTrials()
	names := make([]string, len(scenarios))
	err := r.parallel(ctx, len(names), func(ctx context.Context, i int) error {
		passes, err := r.trials.IdlePasses(ctx, firsts[i], fmt.Sprint(r.prefix, "idle-", firsts[i]))
		if passes {
			names[i] = scenarios[i].Name
		}
		return err
	})
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) > 0 {
		r.verdict.Findings.Warn("an agent that does nothing would pass %s; expect something that takes work",
			result.Clip(strings.Join(names, ", "), 300))
	}
	return err
}

func (r *runner) checkUnchanged() {
	p, f := r.plan, &r.verdict.Findings
	if now, err := p.Suite.Fingerprint(p.Simulators); err != nil {
		f.Fail(result.CauseChanged, "the agent changed while it was being tested: %v", err)
	} else if changes := now.Changes(p.Fingerprint); len(changes) > 0 {
		f.Fail(result.CauseChanged, "the agent changed while it was being tested: %s; test it again",
			result.Clip(strings.Join(changes, ", "), 300))
	}
}
