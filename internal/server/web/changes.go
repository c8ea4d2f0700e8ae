package web

import (
	"net/url"

	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/server/staged"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

// listedLeftOut is how many of the files that git ignores are named.
const listedLeftOut = 50

// summaryWords avoids "flagged", which on these pages is what people do to a moment.
func summaryWords(summary review.Summary) string {
	summary.Flagged = 0
	return summary.String()
}

// changesPage is never redrawn under its reader, who would then approve what they haven't read. It says when it is old.
func (s *Site) changesPage(v *request) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	var files, news page.Markup
	if box.isRehearsal() && !box.JournalOnly {
		files, err = agentsFiles(box)
	} else if box.projectIsGone() && !box.JournalOnly {
		files = card(page.Tag("p").Textf("Its project, %s, is gone, so there is nothing to compare with. "+
			"Put the folder back, or discard the sandbox.", box.Project), row(v.discardForm(box)))
	} else if !box.JournalOnly {
		err = staged.Open(box.Sandbox, func(c *staged.Changes) (err error) {
			check := box.address("changes", "news") + "?" + url.Values{"shown": {c.State().Encode()}}.Encode()
			news = keepFresh(page.Tag("div", "banners").With("role", "status"), check).Of()
			files, err = v.stagedChanges(box, c)
			return err
		})
	}
	body := page.Join(files, recordSection(box))
	if body.IsZero() {
		body = empty("No changes",
			"This run has changed no file and no simulated record, or its changes have been applied.")
	}
	changes := sandboxView(box, "Changes", news, body)
	changes.frozen = true
	return changes, box.team.Tell(err)
}

func (s *Site) changesNews(v *request) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	var news page.Markup
	err = staged.Peek(box.Sandbox, func(c *staged.Changes) error {
		if changed := shown.Decode(v.FormValue("shown")).Changes(c.State()); changed != "" {
			news = page.Tag("p", "notice caution").Of(page.Text("This page is out of date: "+changed+". "),
				page.Link(box.address("changes"), "Show the changes as they are now"))
		}
		return nil
	})
	return fragment{news}, box.team.Tell(err)
}

func (v *request) stagedChanges(box teamSandbox, c *staged.Changes) (page.Markup, error) {
	if c.Empty() {
		return leftOutSection(box, c), nil
	}
	decides := !c.Direct
	d := &diffPage{Changes: c, box: box, picks: decides && v.isLocal(), room: pageDiffSize}
	var notes []page.Markup
	for _, note := range c.Notes {
		notes = append(notes, page.Text(sentence(note)))
	}
	if c.Suspect {
		notes = append(notes, page.Text(sentence(review.ErrSuspect.Error())))
	}
	list, diffs, err := d.files()
	history := page.Each(c.Repos, d.history)
	jumps := page.Tag("div", "row pager").Of(
		page.Quiet(plain.Capital(summaryWords(review.Summarize(c.Files, c.Repos)))+"."),
		page.If(d.picks && len(c.Files) > 1, page.Tag("button", "button small").With("data-tick-all", "").
			With("hidden", "").Text("Untick all")),
		page.If(len(c.Repos) > 0, linkButton("#history", "Go to the commits", "small")),
		page.If(decides, linkButton("#decision", "Go to the decision", "small")))
	return page.Join(jumps, page.Callout(page.Caution, notes...), list, diffs,
		page.If(len(c.Repos) > 0, page.Tag("div").With("id", "history").Of(page.Section("Commits", history))),
		leftOutSection(box, c),
		page.If(decides, page.Tag("div").With("id", "decision").Of(v.decisionSection(box, c)))), err
}

// onePartPage shows a file or a commit that didn't fit among the others.
func (s *Site) onePartPage(v *request) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	var body page.Markup
	err = staged.Open(box.Sandbox, func(c *staged.Changes) (err error) {
		if err := (shown.State{staged.Content(v.FormValue("of"))}).Check(
			shown.State{staged.Content(c.Digest)}); err != nil {
			return err
		}
		body, err = (&diffPage{Changes: c, box: box, alone: true, room: aloneDiffSize}).part(v.PathValue("part"))
		return err
	})
	part := sandboxView(box, "Changes", body)
	part.frozen = true
	return part, box.team.Tell(err)
}

// leftOutSection names what no decision here applies.
func leftOutSection(box teamSandbox, c *staged.Changes) page.Markup {
	var lines []string
	for _, file := range c.Changes {
		if file.Ignored && !file.Implied {
			lines = append(lines, termtext.Line(file.Path)+", which git ignores")
		}
	}
	if more := len(lines) - listedLeftOut; more > 0 {
		lines = append(lines[:listedLeftOut], "and "+termtext.Count(more, "more ignored file"))
	}
	for _, path := range box.Outside() {
		lines = append(lines, termtext.Line(path)+", which lies outside the project")
	}
	return page.If(lines != nil, page.Section("Stays in the sandbox", card(page.List(lines))))
}

func recordSection(box teamSandbox) page.Markup {
	if box.JournalOnly {
		return page.Markup{}
	}
	found, err := rehearsal.Changes(box.Sandbox)
	var changes []sim.Change
	for _, change := range found {
		changes = append(changes, change.Change)
	}
	return page.If(changes != nil || err != nil, page.Section("Simulated records",
		page.If(err != nil, alert("Some of the records couldn't be read.")),
		page.If(changes != nil, card(page.Each(plain.Records(changes), plain.Record.HTML)))))
}
