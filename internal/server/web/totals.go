package web

import (
	"fmt"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// totalsFragment takes the whole journal to verify, so it loads apart from its page.
func (s *Site) totalsFragment(v *request) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	t, unread := s.activity.Totals(v.Context(), box.Sandbox)
	if v.Context().Err() != nil {
		return fragment{}, nil //nolint:nilerr // the visitor has left, which is no failure to log
	}
	check, err := box.VerifyJournal()
	if err != nil {
		return nil, err
	}
	known := func(value string) string {
		if unread != nil {
			return "Unknown"
		}
		return value
	}
	actions, calls := "commands and calls", termtext.Count(t.ModelCalls, "call")+" to a model"
	if t.Failed > 0 {
		actions += fmt.Sprintf("; %d failed", t.Failed)
	}
	if t.Unpriced > 0 {
		calls += fmt.Sprintf(", %d of unknown price", t.Unpriced)
	}
	if t.Rehearsed > 0 {
		calls += fmt.Sprintf(", %d rehearsed and not billed", t.Rehearsed)
	}
	altered := "Don't rely on this timeline. The journal was changed after it was written: " + check.Reason + "."
	return fragment{page.Join(
		page.Tag("dl", "figures").Of(
			page.Figure("Actions", known(strconv.Itoa(t.Actions)), actions),
			page.Figure("Denied", known(strconv.Itoa(t.Denied)), "by a rule, a person or the clock"),
			page.Figure("Model cost", known(plain.Dollars(t.Cost)), calls),
			journalFigure(check, box.info.State == fleet.Live)),
		page.If(check.Status == journal.Altered, alert(altered)))}, nil
}

func journalFigure(check journal.Integrity, live bool) page.Markup {
	tone, word, detail := page.Good, "Verified", termtext.Count(int(check.Events), "event")+", signed"
	switch {
	case check.Status == journal.Altered:
		tone, word, detail = page.Bad, "Altered", "it fails its check"
	case check.Status == journal.Interrupted && live:
		word, detail = "Valid so far", "still being written"
	case check.Status == journal.Interrupted:
		tone, word, detail = page.Caution, "Interrupted", fmt.Sprintf("%d of %d events are signed", check.Signed,
			check.Events)
	}
	return page.Tag("div", "figure").Of(
		page.Tag("dt").Text("Journal"), page.Tag("dd", "value toned", string(tone)).Text(word),
		page.Tag("dd", "quiet").Text(detail))
}
