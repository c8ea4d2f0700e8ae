package web

import (
	"context"
	"fmt"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/mail"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/postgres"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const listedDenials = 5

// totals take the whole journal to work out, so they load apart from its page.
type totals struct {
	actions, denied, modelCalls, unpriced int
	cost                                  float64
	// beyond links to the first denials that lie past the first page.
	beyond []page.Markup
}

func addUp(ctx context.Context, box teamSandbox) (t totals, _ error) {
	reader, start := journal.Reader{Dir: box.Dir()}, int64(0)
	for event, err := range reader.Events() {
		if err != nil {
			return t, err
		} else if ctx.Err() != nil {
			return t, ctx.Err()
		}
		t.add(event)
		if event.Decision == journal.Deny && event.Seq > pageEvents && len(t.beyond) < listedDenials {
			to := fmt.Sprintf("%s?from=%d", box.address(), start)
			t.beyond = append(t.beyond, page.Join(page.Text("Denied further on: "), page.Link(to, plain.Event(event).Text)))
		}
		start = reader.Offset
	}
	return t, nil
}

func (t *totals) add(event journal.Event) {
	if event.Kind == approval.KindApproval {
		return // the call that it is about has an event of its own
	} else if event.Decision == journal.Deny {
		t.denied++
		return
	}
	switch event.Kind {
	case journal.KindModel:
		t.modelCalls++
		if call, _ := journal.DetailOf[model.Call](event); call.Cost != nil {
			t.cost += *call.Cost
		} else {
			t.unpriced++
		}
	case journal.KindExec, journal.KindSimulated, mcp.KindCall, mail.KindMail, postgres.KindSQL:
		t.actions++
	case gateway.KindRequest, gateway.KindConnect:
		if !plain.Event(event).Routine {
			t.actions++
		}
	}
}

func (s *Site) totalsFragment(v *visit) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	t, err := addUp(v.Context(), box)
	if v.Context().Err() != nil {
		return fragment{}, nil //nolint:nilerr // the visitor has left, which is no failure to log
	}
	verdict, unverified := box.VerifyJournal()
	if unverified != nil {
		return nil, unverified
	} else if err != nil && verdict.Status != journal.Altered {
		return nil, err
	}
	calls := termtext.Count(t.modelCalls, "call") + " to a model"
	if t.unpriced > 0 {
		calls += fmt.Sprintf(", %d of unknown price", t.unpriced)
	}
	return fragment{page.Join(
		page.Tag("dl", "figures").Of(
			page.Figure("Actions", strconv.Itoa(t.actions), "commands and calls"),
			page.Figure("Denied", strconv.Itoa(t.denied), "by a rule or a person"),
			page.Figure("Model cost", plain.Dollars(t.cost), calls),
			verdictFigure(verdict, box.info.State == fleet.Live)),
		page.If(verdict.Status == journal.Altered, alert("Don't rely on this timeline. The journal was changed after it was written: "+verdict.Reason+".")),
		page.Callout(page.Caution, t.beyond...))}, nil
}

func verdictFigure(verdict journal.Verdict, live bool) page.Markup {
	tone, word, detail := page.Good, "Verified", termtext.Count(int(verdict.Events), "event")+", signed"
	switch {
	case verdict.Status == journal.Altered:
		tone, word, detail = page.Bad, "Altered", "it fails its check"
	case verdict.Status == journal.Interrupted && live:
		word, detail = "Valid so far", "still being written"
	case verdict.Status == journal.Interrupted:
		tone, word, detail = page.Caution, "Interrupted", fmt.Sprintf("%d of %d events are signed", verdict.Signed, verdict.Events)
	}
	return page.Tag("div", "figure").Of(page.Tag("dt").Text("Journal"), page.Tag("dd", "value toned", string(tone)).Text(word), page.Tag("dd", "quiet").Text(detail))
}
