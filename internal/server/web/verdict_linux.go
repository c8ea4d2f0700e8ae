package web

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

// Approving staged changes applies them where there is a project, which only the local team has.
// For a team's sandbox it is a signed record, which the API gives with the diff.

// settles reports whether a verdict on changes that are still staged leaves nothing to decide.
func (v *visit) settles(verdict sandbox.Verdict) bool { return !verdict.Approved || !v.isLocal() }

const approvalForm = "approval"

func (v *visit) verdictSection(box teamSandbox, found *review.Review, digest string) page.Markup {
	action, earlier := box.address("changes"), page.Markup{}
	if last := box.VerdictOn(found); last != nil && v.settles(*last) {
		tone, text := page.Good, fmt.Sprintf("%s approved these changes on %s.", last.By, date(last.Time))
		if !last.Approved {
			tone, text = page.Bad, fmt.Sprintf("%s denied these changes on %s: %s", last.By, date(last.Time), last.Reason)
		}
		earlier = page.Tag("p", "notice", string(tone)).Text(text)
	}
	label, meaning := "Approve", "Approving records, in this run's signed journal, that you accept exactly these files. "+
		"They stay in the sandbox: nothing is copied or published until your team's own tools fetch them."
	var ticks []page.Markup
	if v.isLocal() {
		label, meaning = "Apply to the project", "This writes exactly these changes to "+box.Project+
			". Files in conflict stay behind, and so do risky ones unless you tick them. “sandpit undo "+box.Name+"” takes it back."
		for i, path := range riskyPaths(found) {
			ticks = append(ticks, checkbox(approvalForm, "accept", strconv.Itoa(i), "Also apply the risky "+termtext.Line(path)))
		}
	}
	return page.Section("Your decision", earlier, card(page.Tag("p").Text(meaning), page.Join(ticks...),
		row(v.namedForm(approvalForm, action, hidden("hash", digest), hidden("decision", "approve"), button(label, "primary")),
			v.denyForm(action, digest, "It goes in the journal. The files stay in the sandbox."))))
}

func (s *Site) decideChanges(v *visit) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	verdict := sandbox.Verdict{Digest: v.field("hash"), By: v.caller.Name}
	if verdict.Approved, verdict.Reason, err = v.decision(); err != nil {
		return nil, err
	} else if verdict.Digest == "" {
		return nil, errChangesMoved
	}
	act, notice := "changes.deny", "Denied. The files stay in the sandbox."
	if verdict.Approved {
		act, notice = "changes.approve", "Approved, and recorded in the journal."
	}
	err = withReview(box, verdict.Digest, func(held sandbox.Held, found *review.Review, _ string) (err error) {
		if held.Workspace.Mode() == workspace.Direct {
			return refusal.Conflict.Errorf("this sandbox writes straight to the project, so there is nothing to decide")
		} else if !verdict.Approved || !v.isLocal() {
			return box.Judge(held, verdict)
		}
		notice, err = v.apply(box, held, found, verdict)
		return refusal.Conflict.Wrap(err) // the project is the visitor's own, and so are its errors
	})
	if err != nil {
		return nil, err
	}
	return redirect{to: "/inbox", notice: notice}, s.config.DB.Audit(v.caller, act, box.Name)
}

func (v *visit) apply(box teamSandbox, held sandbox.Held, found *review.Review, verdict sandbox.Verdict) (notice string, _ error) {
	if _, resumed, err := held.Workspace.Resume(); err != nil {
		return "", err
	} else if resumed {
		return "", errChangesMoved
	}
	chosen := review.Selection{}
	for i, path := range riskyPaths(found) {
		if slices.Contains(v.PostForm["accept"], strconv.Itoa(i)) {
			chosen.Accept = append(chosen.Accept, path)
		}
	}
	plan, err := found.Plan(chosen)
	if errors.Is(err, review.ErrSuspect) {
		return "", fmt.Errorf("%w; if they look right, run “sandpit apply %s --suspect”", err, box.Name)
	} else if err != nil {
		return "", err
	} else if plan.Empty() {
		return "", errors.New("nothing was applied: all that is left is risky and not ticked, or in conflict; “sandpit apply --prefer” settles conflicts")
	}
	verdict.Digest = plan.Digest // what stays behind isn't approved
	if err := box.Judge(held, verdict); err != nil {
		return "", err
	}
	outcome, err := held.Workspace.Apply(plan, held.Announce(journal.KindApply, plan.Digest))
	notice = "Applied " + termtext.Count(outcome.Files, "file")
	if outcome.Refs > 0 {
		notice += " and " + termtext.Count(outcome.Refs, "git ref")
	}
	if left := len(plan.Held) + len(plan.Conflicts) + len(plan.Waiting) + len(plan.Stuck) + len(plan.Unaccepted) + len(outcome.Refused); left > 0 {
		notice += fmt.Sprintf(", and left %d in the sandbox as risky or in conflict", left)
	}
	return notice + ".", err
}
