package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	listedRuns = 25
	// searchedTests is how many of the newest tests a search or a filter goes through.
	searchedTests = 5000
	longestSearch = 200
)

// runRow is a sandbox or a test, as Runs lists and filters it.
type runRow struct {
	address, title, about string
	// searched is more text that a search finds it by.
	searched string
	started  time.Time
	result   page.Markup
	// A row that can't be read is both failed and denied, so that no filter hides it.
	running, failed, denied bool
}

// runFilter is what the address asks for.
type runFilter struct {
	search, kind, status string
	page                 int
}

func (v *request) runFilter() runFilter {
	number, _ := strconv.Atoi(v.FormValue("page"))
	search := []rune(strings.TrimSpace(v.FormValue("q")))
	return runFilter{
		search: string(search[:min(len(search), longestSearch)]),
		kind:   v.FormValue("kind"),
		status: v.FormValue("status"),
		page:   min(max(number, 1), 1_000_000),
	}
}

func (f runFilter) narrows() bool { return f.search != "" || f.status != "" }

func (f runFilter) admits(r runRow) bool {
	text := strings.ToLower(r.title + " " + r.about + " " + r.searched)
	missing := func(word string) bool { return !strings.Contains(text, word) }
	status, known := map[string]bool{"running": r.running, "failed": r.failed, "denied": r.denied}[f.status]
	return (status || !known) && !slices.ContainsFunc(strings.Fields(strings.ToLower(f.search)), missing)
}

func (f runFilter) onPage(number int) string {
	return "/runs?" + url.Values{
		"q": {f.search}, "kind": {f.kind}, "status": {f.status}, "page": {strconv.Itoa(number)},
	}.Encode()
}

func (f runFilter) form() page.Markup {
	search := page.Tag("input").With("type", "search").With("name", "q").With("value", f.search).
		With("placeholder", "Command, agent, project or person").With("maxlength", strconv.Itoa(longestSearch))
	return page.Tag("form", "filters").With("action", "/runs").With("role", "search").Of(
		labelled("Search", "", search.Start()),
		labelled("Kind", "", choice("kind", f.kind, "", "All", "sandboxes", "Sandboxes", "tests", "Tests")),
		labelled("Status", "", choice("status", f.status,
			"", "Any", "running", "Running", "failed", "Failed", "denied", "Denials")),
		button("Find"))
}

func (s *Site) runsPage(v *request) (reply, error) {
	filter := v.runFilter()
	var rows []runRow
	var damaged bool
	var err error
	if filter.kind != "tests" {
		if rows, damaged, err = s.sandboxRows(v); err != nil {
			return nil, err
		}
	}
	wanted := filter.page*listedRuns + 1
	if filter.narrows() {
		wanted = searchedTests
	}
	if filter.kind != "sandboxes" {
		tests, err := s.testRows(v, wanted)
		if rows = append(rows, tests...); err != nil {
			return nil, err
		}
	}
	p := view{title: "Runs", lead: "What agents have done in sandboxes and in tests, newest first."}
	if len(rows) == 0 && filter.kind == "" && !damaged {
		p.body = v.noRuns()
		return p, nil
	}
	rows = slices.DeleteFunc(rows, func(r runRow) bool { return !filter.admits(r) })
	slices.SortStableFunc(rows,
		func(a, b runRow) int { return cmp.Compare(b.started.UnixNano(), a.started.UnixNano()) })
	p.body = page.Join(filter.form(), page.If(damaged, alert("Some sandboxes can't be opened, and aren't listed.")),
		filter.list(rows))
	return p, nil
}

func (v *request) noRuns() page.Markup {
	if v.isLocal() {
		return empty("No runs yet", "Run something in a project, and it appears here:",
			page.Block("sandpit run -- COMMAND"))
	}
	return empty("No runs yet", "The sandboxes and tests that your team starts through this server appear here.")
}

func (f runFilter) list(rows []runRow) page.Markup {
	first := min((f.page-1)*listedRuns, len(rows))
	last := min(first+listedRuns, len(rows))
	if first == last {
		return empty("No run matches", "Try fewer words, or another status.", linkButton("/runs", "Show all runs"))
	}
	items := page.Each(rows[first:last], func(r runRow) page.Markup {
		return page.Tag("li").With("data-key", r.address).Of(
			page.Tag("div").Of(page.Link(r.address, r.title),
				page.Tag("p", "quiet").Of(page.Text(r.about+" · "), ago(r.started))),
			page.Tag("div", "row").Of(r.result))
	})
	place := fmt.Sprintf("Runs %d to %d.", first+1, last)
	if f.narrows() {
		place = fmt.Sprintf("Showing %d to %d of %s.", first+1, last, termtext.Count(len(rows), "match"))
	}
	return page.Join(page.Tag("ul", "card runs").Of(items), page.Tag("div", "row pager").Of(page.Quiet(place),
		page.If(first > 0, linkButton(f.onPage(f.page-1), "Newer", "small")),
		page.If(last < len(rows), linkButton(f.onPage(f.page+1), "Older", "small"))))
}
