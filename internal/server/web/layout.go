package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"

	"github.com/sandpit-project/sandpit/internal/report/page"
)

// section is an entry of the navigation, named by its path.
type section string

const (
	sectionTry    section = "/try"
	sectionInbox  section = "/inbox"
	sectionAgents section = "/agents"
	sectionRuns   section = "/runs"
	sectionUpkeep section = "/upkeep"
	sectionPeople section = "/people"
)

// view is a whole page.
type view struct {
	title string
	// lead says in a sentence what the page is for.
	lead string
	// up leads to the page above, as made by page.Link.
	up page.Markup
	// badges stand beside the title, and actions across from it.
	badges, actions page.Markup
	body            page.Markup
	// assets names files in assets/, .js or .css, that this page needs beyond the common ones.
	assets []string
	// wide uses more of a large screen.
	wide bool
	// status is 200 unless set.
	status int
	// frozen keeps the page from being redrawn as a whole. Its keepFresh elements still are.
	frozen bool
	// source is the address that keeps the answer to a POST current. The answer to a GET has its own.
	source string
}

// content is the part of a page that is kept current.
func (p view) content() page.Markup {
	heading := page.Tag("header", "heading").Of(
		page.Tag("div").Of(
			page.If(!p.up.IsZero(), page.Tag("p", "up").Of(p.up)),
			page.Tag("div", "row").Of(page.Tag("h1").Text(p.title), p.badges),
			page.If(p.lead != "", page.Tag("p", "lead").Text(p.lead))),
		page.If(!p.actions.IsZero(), page.Tag("div", "row actions").Of(p.actions)))
	return page.Join(heading, p.body)
}

func (p view) send(w http.ResponseWriter, v *request) {
	files := append([]string{"icon.svg", "site.css", "site.js"}, p.assets...)
	head := page.Join(page.Tag("title").Text(p.title+" · Sandpit"), page.Each(files, assetLink))
	body := page.Tag("main", "entrance").Of(brand(), page.Tag("div", "card").Of(p.content()))
	if v.csrf != "" {
		source := cmp.Or(p.source, v.source)
		content := page.Tag("div").With("id", "page").WithIf(source != "" && !p.frozen, "data-from", source)
		main := page.Tag("main").WithIf(p.wide, "class", "wide").With("id", "content").Of(
			connectionBanners(source), v.notice(), content.Of(p.content()))
		body = page.Join(page.Tag("a", "skip").With("href", "#content").Text("Skip to the content"),
			page.Tag("div", "shell").Of(v.sidebar(), main))
	}
	sendHTML(w, cmp.Or(p.status, http.StatusOK), page.Document(head, body))
}

// connectionBanners are hidden until assets/live.js has something to say.
func connectionBanners(source string) page.Markup {
	banner := page.Tag("p", "notice bad").With("hidden", "")
	return page.Tag("div", "banners").With("role", "alert").Of(
		banner.With("data-connection", "lost").
			Text("The server can't be reached, so this page may be out of date. Trying again…"),
		banner.With("data-connection", "signed-out").Of(page.Text("You are signed out, so this page is out of date. "),
			page.Link("/signin?next="+url.QueryEscape(cmp.Or(source, "/")), "Sign in again")),
		page.Tag("div").With("id", "page-failure").Of())
}

func brand() page.Markup {
	return page.Tag("a", "brand").With("href", "/").Of(
		page.Tag("img").With("src", assetAddress("icon.svg")).With("alt", "").Start(), page.Text("Sandpit"))
}

func (v *request) sidebar() page.Markup {
	var links []page.Markup
	for _, entry := range []struct {
		section     section
		label, icon string
	}{
		{sectionInbox, "Inbox", "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5"},
		{sectionTry, "Try", "M4 5h16v11h-9l-4 4v-4H4z"},
		{sectionAgents, "Agents", "M5 8h14v11H5zM12 8V4M9.5 13v1M14.5 13v1M2 12v3M22 12v3"},
		{sectionRuns, "Runs", "M3 12h4l3-7 4 14 3-7h4"},
		{sectionUpkeep, "Upkeep", "M4 7h9M17 7h3M4 17h3M11 17h9M13 4h4v6h-4zM7 14h4v6H7z"},
		{sectionPeople, "People", "M12 4a4 4 0 100 8 4 4 0 000-8zM4.5 20c1-6.5 14-6.5 15 0"},
	} {
		if !offers(entry.section, v.caller) {
			continue
		}
		links = append(
			links,
			page.Tag("a").With("href", string(entry.section)).WithIf(entry.section == v.section, "aria-current",
				"page").Of(icon(entry.icon), page.Tag("span").Text(entry.label),
				page.If(entry.section == sectionInbox, keepFresh(page.Tag("span", "count"), "/inbox/count").Of())),
		)
	}
	return page.Tag("header", "side").Of(brand(), page.Tag("nav").With("aria-label", "Main").Of(links...),
		page.Tag("div", "account").Of(
			page.Tag("p").Of(page.Tag("strong").Text(v.caller.Name),
				page.Tag("span", "quiet").Textf("%s, %s", v.caller.Team, v.caller.Role)),
			v.form("/signout", button("Sign out", "small")),
		))
}

func icon(outline string) page.Markup {
	return page.Tag("svg", "icon").With("viewBox", "0 0 24 24").With("aria-hidden", "true").
		Of(page.Tag("path").With("d", outline).Of())
}

// notice is what the last redirect had to say.
func (v *request) notice() page.Markup {
	stored, _ := v.site.notices.LoadAndDelete(v.csrf)
	last, found := stored.(redirect)
	tone := page.Good
	if len(last.remarks) > 0 {
		tone = page.Caution
	}
	return page.If(found, page.Tag("div", "notice", string(tone)).With("role", "status").Of(
		page.Text(last.notice), remarkList(last.remarks)))
}

func remarkList(remarks []string) page.Markup {
	const most = 50
	if more := len(remarks) - most; more > 0 {
		remarks = append(remarks[:most:most], fmt.Sprintf("and %d more", more))
	}
	return page.List(remarks)
}
