package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// shownDetailSize is how much of one event's JSON is shown.
const shownDetailSize = 8 << 10

// sandboxView is the frame around a sandbox's timeline and its changes.
func sandboxView(box teamSandbox, tab string, body ...page.Markup) view {
	link := func(label, to string) page.Markup {
		return page.Tag("a").With("href", to).WithIf(label == tab, "aria-current", "page").Text(label)
	}
	totals := page.Each([]string{"Actions", "Denied", "Model cost", "Journal"},
		func(label string) page.Markup { return page.Figure(label, "…", "") })
	totals = loadLater(page.Tag("div"), box.address("totals")).Of(page.Tag("dl", "figures").Of(totals))
	tabs := page.Tag("nav", "tabs").With("aria-label", "This run").Of(link("Timeline", box.address()),
		link("Denials", box.address()+"?denied"), link("Changes", box.address("changes")))
	facts := page.Facts("Sandbox", box.Name, "Command", plain.Clip(termtext.ShellLine(box.Command), shownDetailSize))
	return view{
		title: box.title(), up: page.Link("/runs", "Runs"), badges: box.liveBadge(),
		lead: "Started " + box.origin() + " on " + date(box.Created) + ".",
		body: page.Join(page.If(tab != "Changes", totals), tabs, page.Join(body...), page.Details("Details", facts)),
	}
}

func (s *Site) timelinePage(v *request) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	query := v.URL.Query()
	offset, err := strconv.ParseInt(cmp.Or(query.Get("before"), query.Get("from"), "0"), 10, 64)
	if err != nil {
		return nil, errNotFound
	}
	if query.Has("denied") {
		return denialsView(v, box, offset)
	}
	part, err := readPage(box.Dir(), offset, query.Has("before"))
	if err != nil {
		return nil, err
	}
	var moments []page.Moment
	for i, action := range plain.Events(part.events, !part.more && box.info.State != fleet.Live) {
		if event := part.events[i]; query.Has("all") || !action.Routine || marksProgress(event.Kind) {
			moments = append(moments, moment(event, action))
		}
	}
	pager := page.Tag("div", "row pager").Of(part.pager(query.Has("all"))...)
	timeline := card(page.Timeline(moments))
	if moments == nil {
		timeline = empty("Only routine steps here", "Show them, or go on to a later part.")
	}
	return sandboxView(box, "Timeline", pager, timeline, page.If(part.more, pager)), nil
}

// denialsView lists the denials from an offset on, each with a link to its place in the timeline.
func denialsView(v *request, box teamSandbox, offset int64) (reply, error) {
	found, next, err := readDenials(v.Context(), box.Dir(), offset)
	if err != nil {
		return nil, err
	}
	var moments []page.Moment
	for _, denial := range found {
		m := moment(denial.Event, plain.Event(denial.Event))
		m.What = page.Join(m.What, page.Tag("p", "quiet").Of(
			page.Link(fmt.Sprintf("%s?from=%d", box.address(), denial.offset), "See it in the timeline")))
		moments = append(moments, m)
	}
	if moments == nil {
		return sandboxView(box, "Denials",
			empty("Nothing was denied", "No rule or person has stopped anything here.")), nil
	}
	place := termtext.Count(len(moments), "denial") + ", times in UTC."
	if next > 0 {
		place += " More follow."
	}
	pager := page.Tag("div", "row pager").Of(page.Quiet(place),
		page.If(offset > 0, linkButton("?denied", "First", "small")),
		page.If(next > 0, linkButton(fmt.Sprintf("?denied&from=%d", next), "Later", "small")))
	return sandboxView(box, "Denials", pager, card(page.Timeline(moments))), nil
}

// marksProgress picks the routine events without which a plain command would leave no trace.
func marksProgress(kind journal.Kind) bool {
	return slices.Contains([]journal.Kind{journal.KindStart, journal.KindExec, journal.KindStop}, kind)
}

func moment(event journal.Event, action plain.Action) page.Moment {
	detail := string(event.Detail)
	if len(detail) < shownDetailSize {
		if value, err := jsonvalue.Parse(event.Detail); err == nil {
			detail = string(value.Indented("  "))
		}
	}
	if event.Kind == journal.KindExec {
		action.Text = plain.Clip(action.Text, 80) // the details have all of a script
	}
	exact := page.Tag("details", "exact").Of(
		page.Tag("summary").Of(action.Headline()),
		page.Facts("Event", fmt.Sprintf("%d, %s", event.Seq, event.Kind), "Time",
			event.Time.UTC().Format(time.RFC3339Nano), "Summary", plain.Clip(event.Summary, shownDetailSize), "Rule",
			event.Rule),
		page.Block(plain.Clip(detail, shownDetailSize)),
	)
	return page.Moment{
		Who: action.Who, When: event.Time.UTC().Format(time.TimeOnly), Tone: action.Tone,
		What: page.Join(exact, action.Body()),
	}
}

func (p journalPage) pager(all bool) []page.Markup {
	to := func(key string, offset int64, all bool) string {
		query := url.Values{key: {strconv.FormatInt(offset, 10)}}
		if all {
			query.Set("all", "")
		}
		return "?" + query.Encode()
	}
	place, toggle := "", page.Link(to("from", p.start, true), "Show routine steps")
	if all {
		toggle = page.Link(to("from", p.start, false), "Hide routine steps")
	}
	if len(p.events) > 0 {
		place = fmt.Sprintf("Events %d to %d, times in UTC. ", p.events[0].Seq, p.events[len(p.events)-1].Seq)
	}
	return []page.Markup{
		page.Tag("p", "quiet").Of(page.Text(place), toggle),
		page.If(p.start > 0, linkButton(to("from", 0, all), "First", "small"),
			linkButton(to("before", p.start, all), "Earlier", "small")),
		page.If(p.more, linkButton(to("from", p.end, all), "Later", "small"),
			linkButton(to("from", fromEnd, all), "Latest", "small")),
	}
}
