package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/server/staged"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Approving staged changes applies them where there is a project, which only the local team has.
// For a team's sandbox it is a signed record, which the API gives with the diff.

const approvalForm = "approval"

func (v *request) decisionSection(box teamSandbox, c *staged.Changes) page.Markup {
	action, state := box.address("changes"), c.State()
	deny := v.denyForm(action, state, "It goes in the journal. The files stay in the sandbox.")
	approve := func(label string) page.Markup {
		// Enter presses a form's first button, and in the branch's name that mustn't apply to the project.
		inert := page.Tag("button").With("hidden", "").With("disabled", "").Of()
		return v.namedForm(approvalForm, action, bind(state), hidden("decision", "approve"), inert,
			button(label, "primary"))
	}
	if !v.isLocal() {
		return page.Section("Your decision", earlierDecision(c, false), card(
			page.Tag("p").Text("Approving records, in this run's signed journal, that you accept exactly these files. "+
				"They stay in the sandbox: nothing is copied or published until your team's own tools fetch them."),
			row(approve("Approve"), deny)))
	}
	risky := page.Each(c.Risky(), func(path string) page.Markup {
		return checkbox(approvalForm, "accept", staged.Key(path), "Also apply the risky "+termtext.Line(path))
	})
	name := page.Tag("input").With("form", approvalForm).With("name", "branch").With("value", box.Name).
		With("maxlength", "200").With("autocapitalize", "none").Start()
	branch := unfold("Land as a branch…",
		labelled("Branch", "It takes all the changes, and your files stay as they are.", name),
		page.Tag("button", "button").With("form", approvalForm).With("name", "as").With("value", "branch").
			Text("Make the branch"))
	return page.Section("Your decision", earlierDecision(c, true), card(
		page.Tag("p").Textf(
			"This writes what is ticked to %s. Files in conflict stay behind. “sandpit undo %s” takes it back.",
			box.Project, box.Name),
		risky,
		row(approve("Apply to the project"), branch, deny),
	))
}

func earlierDecision(c *staged.Changes, applies bool) page.Markup {
	notice := func(tone page.Tone, format string, args ...any) page.Markup {
		return page.Tag("p", "notice", string(tone)).Textf(format, args...)
	}
	switch last := c.Decision(); {
	case last != nil && !last.Approved:
		return notice(page.Bad, "%s denied these changes on %s: %s", last.By, date(last.Time), last.Reason)
	case last != nil && !applies:
		return notice(page.Good, "%s approved these changes on %s.", last.By, date(last.Time))
	case c.LandedAs != "":
		return notice(page.Good, "These changes are on the branch %s.", c.LandedAs)
	case c.AllDenied():
		return notice(page.Bad, "These changes were denied.")
	}
	return page.Markup{}
}

func (s *Site) decideChanges(v *request) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	approve, reason, err := v.decision()
	if err != nil {
		return nil, err
	}
	act, done := "changes.approve", redirect{to: "/inbox", notice: "Approved, and recorded in the journal."}
	var applied staged.Applied
	err = staged.Open(box.Sandbox, func(c *staged.Changes) (err error) {
		if err := v.shown().Check(c.State()); err != nil {
			return err
		}
		switch {
		case c.Direct || box.isRehearsal():
			return refusal.Conflict.Errorf(
				"this sandbox's changes aren't staged for a project, so there is nothing to decide")
		case !approve:
			act, done.notice = "changes.deny", "Denied. The files stay in the sandbox."
			return c.Deny(v.caller.Name, reason)
		case !v.isLocal():
			return c.Approve(v.caller.Name)
		}
		choice := v.choiceAmong(c)
		applied, err = c.Apply(v.caller.Name, choice)
		done.notice, done.remarks = appliedWords(applied, choice), applied.Left
		return refusal.Conflict.Wrap(err) // the project is the visitor's own, and so are its errors
	})
	if applied.Nothing {
		return view{
			title: "Nothing was applied", status: http.StatusConflict,
			up:   page.Link(box.address("changes"), "The changes"),
			body: page.Join(card(remarkList(applied.Left)), page.Quiet("“sandpit apply --prefer” settles conflicts.")),
		}, nil
	} else if err != nil {
		return nil, box.team.Tell(err)
	}
	return done, s.config.DB.Audit(v.caller, act, box.Name)
}

// choiceAmong reads the boxes that the page offered. A box that isn't ticked isn't sent.
func (v *request) choiceAmong(c *staged.Changes) staged.Choice {
	choice := staged.Choice{Skip: tree.Set{}, Hunks: map[string][]int{}}
	taken, split, accepted := tree.SetOf(
		v.PostForm["take"]), tree.SetOf(v.PostForm["hunks"]), tree.SetOf(v.PostForm["accept"])
	hunks := map[string][]int{}
	for _, value := range v.PostForm["hunk"] {
		key, number, _ := strings.Cut(value, ".")
		if n, err := strconv.Atoi(number); err == nil {
			hunks[key] = append(hunks[key], n)
		}
	}
	for i, file := range c.Files {
		key := staged.Key(file.Path)
		wanted := taken[key] || staged.Risk(file) != "" || i >= listedFiles && c.DeniedBy(file) == ""
		if !wanted || split[key] && hunks[key] == nil {
			choice.Skip[file.Path] = true
		} else if split[key] {
			choice.Hunks[file.Path] = hunks[key]
		}
	}
	for _, repo := range c.Repos {
		if !taken[staged.Key(repo.Path)] {
			choice.Skip[repo.Path] = true
		}
	}
	choice.Accept = slices.DeleteFunc(c.Risky(), func(path string) bool { return !accepted[staged.Key(path)] })
	if v.field("as") == "branch" {
		choice.Branch, choice.AsBranch = v.field("branch"), true
	}
	return choice
}

func appliedWords(applied staged.Applied, choice staged.Choice) string {
	text := "Applied " + termtext.Count(applied.Files, "file")
	if choice.AsBranch {
		text = "The changes are on the branch " + choice.Branch
	} else if applied.Refs > 0 {
		text += " and " + termtext.Count(applied.Refs, "git ref")
	}
	if len(applied.Left) > 0 {
		return text + ". This stays in the sandbox:"
	}
	return text + "."
}

// discardState tells a sandbox from a later one of the same name.
func discardState(box teamSandbox) shown.State {
	project := "there"
	if box.projectIsGone() {
		project = "gone"
	}
	return shown.State{
		shown.Opaque("the sandbox", box.Created.UTC().Format(time.RFC3339Nano)), shown.Value("its project", project),
	}
}

func (v *request) discardForm(box teamSandbox) page.Markup {
	return unfold("Discard…", v.boundForm(box.address("discard"), discardState(box),
		page.Quiet("This removes the sandbox for good, with its changes and its journal."),
		button("Discard "+box.Name, "danger")))
}

func (s *Site) discard(v *request) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	} else if err := v.shown().Check(discardState(box)); err != nil {
		return nil, err
	} else if !box.projectIsGone() {
		return nil, refusal.Conflict.Errorf("only a sandbox whose project is gone can be discarded here")
	}
	done := redirect{to: "/inbox", notice: fmt.Sprintf("Discarded %s.", box.Name)}
	if err := box.Discard(); err != nil {
		return nil, box.team.Tell(err)
	}
	return done, s.config.DB.Audit(v.caller, "sandbox.discard", box.Name)
}
