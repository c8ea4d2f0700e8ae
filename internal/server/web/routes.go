package web

import (
	"slices"

	"github.com/sandpit-project/sandpit/internal/server/team"
)

// route is a page or a form's action, with the lowest role that may use it.
type route struct {
	pattern string
	role    team.Role
	section section
	page    func(*Site, *request) (reply, error)
}

// anyone marks a page that needs no sign-in.
const anyone team.Role = "anyone"

// routes is every address of the site. A GET changes nothing.
func routes() []route {
	return []route{
		{"GET /assets/{version}/{name}", anyone, "", (*Site).asset},
		{"GET /live", anyone, "", (*Site).live},
		{"GET /join", anyone, "", (*Site).joinPage},
		{"POST /join", anyone, "", (*Site).join},
		{"GET /signin", anyone, "", (*Site).signInPage},
		{"POST /signin", anyone, "", (*Site).signIn},
		{"POST /signout", team.Reviewer, "", (*Site).signOut},

		{"GET /try", team.Reviewer, sectionTry, (*Site).tryPage},
		{"POST /try", team.Reviewer, sectionTry, (*Site).startSession},
		{"GET /try/{id}", team.Reviewer, sectionTry, inSession((*request).sessionPage)},
		{"POST /try/{id}/say", team.Reviewer, sectionTry, inSession((*request).say)},
		{"POST /try/{id}/back", team.Reviewer, sectionTry, inSession((*request).goBack)},
		{"POST /try/{id}/decide", team.Reviewer, sectionTry, inSession((*request).decideInSession)},
		{"POST /try/{id}/flag", team.Reviewer, sectionTry, inSession((*request).flagTurn)},
		{"POST /try/{id}/end", team.Reviewer, sectionTry, inSession((*request).endSession)},
		{"GET /flags/{id}", team.Reviewer, sectionTry, (*Site).flagPage},
		{"POST /flags/{id}/save", team.Reviewer, sectionTry, (*Site).saveFlag},
		{"POST /flags/{id}/run", team.Reviewer, sectionTry, (*Site).runFlag},
		{"POST /flags/{id}/take-back", team.Reviewer, sectionTry, (*Site).takeBackFlag},
		{"POST /flags/{id}/remove", team.Reviewer, sectionTry, (*Site).removeFlag},

		{"GET /inbox", team.Reviewer, sectionInbox, (*Site).inboxPage},
		{"GET /inbox/count", team.Reviewer, sectionInbox, (*Site).inboxCount},
		{"GET /inbox/staged", team.Reviewer, sectionInbox, (*Site).stagedFragment},
		{"GET /sandboxes/{sandbox}/waiting/{id}", team.Reviewer, sectionInbox, (*Site).waitingPage},
		{"GET /sandboxes/{sandbox}/waiting/{id}/body", team.Reviewer, sectionInbox, (*Site).waitingBody},
		{"POST /sandboxes/{sandbox}/waiting/{id}", team.Reviewer, sectionInbox, (*Site).decideWaiting},

		{"GET /runs", team.Reviewer, sectionRuns, (*Site).runsPage},
		{"GET /runs/{run}", team.Reviewer, sectionRuns, (*Site).testPage},
		{"POST /runs/{run}/cancel", team.Developer, sectionRuns, (*Site).cancelTest},
		{"GET /runs/{run}/trials/{index}", team.Reviewer, sectionRuns, (*Site).trialPage},
		{"GET /sandboxes/{sandbox}", team.Reviewer, sectionRuns, (*Site).timelinePage},
		{"GET /sandboxes/{sandbox}/totals", team.Reviewer, sectionRuns, (*Site).totalsFragment},
		{"GET /sandboxes/{sandbox}/changes", team.Reviewer, sectionRuns, (*Site).changesPage},
		{"POST /sandboxes/{sandbox}/changes", team.Reviewer, sectionRuns, (*Site).decideChanges},
		{"GET /sandboxes/{sandbox}/changes/news", team.Reviewer, sectionRuns, (*Site).changesNews},
		{"GET /sandboxes/{sandbox}/changes/part/{part}", team.Reviewer, sectionRuns, (*Site).onePartPage},
		{"POST /sandboxes/{sandbox}/discard", team.Developer, sectionRuns, (*Site).discard},

		{"GET /agents", team.Reviewer, sectionAgents, (*Site).agentsPage},
		{"GET /agents/{agent}", team.Reviewer, sectionAgents, (*Site).agentPage},
		{"GET /agents/{agent}/ledger", team.Reviewer, sectionAgents, (*Site).ledger},
		{"POST /agents/{agent}/pause", team.Reviewer, sectionAgents, (*Site).pauseAgent},
		{"POST /agents/{agent}/resume", team.Reviewer, sectionAgents, (*Site).resumeAgent},
		{"POST /agents/{agent}/signoff", team.Reviewer, sectionAgents, (*Site).signOff},
		{"POST /agents/{agent}/runs", team.Developer, sectionAgents, (*Site).startTest},
		{"GET /audit", team.Reviewer, sectionAgents, (*Site).auditPage},
		{"GET /audit.csv", team.Reviewer, sectionAgents, (*Site).auditCSV},

		{"GET /upkeep", team.Reviewer, sectionUpkeep, (*Site).upkeepPage},
		{"POST /simulators/{simulator}/problems", team.Reviewer, sectionUpkeep, (*Site).reportProblem},
		{"POST /problems/{problem}", team.Developer, sectionUpkeep, (*Site).resolveProblem},

		{"GET /people", team.Admin, sectionPeople, (*Site).peoplePage},
		{"POST /people", team.Admin, sectionPeople, (*Site).invite},
		{"POST /people/link", team.Admin, sectionPeople, onMember((*Site).renewLink)},
		{"POST /people/role", team.Admin, sectionPeople, onMember((*Site).changeRole)},
		{"POST /people/remove", team.Admin, sectionPeople, onMember((*Site).removeMember)},

		{
			"GET /{$}", team.Reviewer, "",
			func(*Site, *request) (reply, error) { return redirect{to: string(sectionInbox)}, nil },
		},
		{"/", team.Reviewer, "", func(*Site, *request) (reply, error) { return nil, errNotFound }},
	}
}

// offers reports whether a section's first page is there for a caller.
func offers(section section, caller team.Caller) bool {
	if section == sectionPeople && caller.Team == team.LocalName {
		return false
	}
	return slices.ContainsFunc(routes(),
		func(r route) bool { return r.pattern == "GET "+string(section) && caller.Role.Includes(r.role) })
}

// Patterns lists the routes that need a sign-in, so that a test can hold that it walks them all.
func Patterns() (patterns []string) {
	for _, r := range routes() {
		if r.role != anyone {
			patterns = append(patterns, r.pattern)
		}
	}
	return patterns
}
