package e2e

import (
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/server/staged"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestOpenShowsYourOwnSandboxes(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	api := d.newSite("api.test", nil)
	d.policy("network:", api.rule("mode: ask"))
	d.write("notes.txt", "one\ntwo\n")
	d.inside(
		`echo three >>notes.txt; mkdir -p .github/workflows; echo a >.github/workflows/a.yml; echo b >.github/workflows/b.yml`,
		"--name",
		"dev",
	).ok()
	d.env = append(d.env,
		"BROWSER="+d.write("~/browser", "#!/bin/sh\necho \"$1\" >~/asked; cp \"$1\" ~/copy; mv ~/copy ~/opened\n"))
	_, printed := d.servePages("--open")
	printed.Scan()
	_, code, _ := strings.Cut(printed.Text(), "code=")
	d.eventually("the browser to be started", func() bool { return d.exists("~/opened") })
	d.outside("cat ~/asked").omits(code)
	d.outside("cat ~/opened").says(printed.Text())
	me := d.joinPages(printed.Text())
	me.wants("GET /join?code="+code, nil, http.StatusNotFound, "has been used")

	// A write in a sandbox that `sandpit run` supervises.
	d.meanwhile(`curl -sS https://api.test/a -d one`, func() {
		waiting := d.nextWaiting()
		hash := formValue(t, me.wants("GET /inbox", nil, http.StatusOK, "api.test/a"), "shown")
		me.wants("POST /sandboxes/"+waiting.Sandbox+"/waiting/"+waiting.ID,
			url.Values{"shown": {hash}, "decision": {"approve"}}, http.StatusOK, "Approved.")
	}).ok()
	api.saw(t, "POST /a one")

	me.wants("GET /inbox/staged", nil, http.StatusOK, "2 risky files")
	shown := func(more url.Values) url.Values {
		form := allTicked(t, me.wants("GET /sandboxes/dev/changes", nil, http.StatusOK, "Apply to the project"))
		maps.Copy(form, more)
		return form
	}
	stale := shown(nil)
	d.again("dev", "echo four >>notes.txt").ok()
	me.wants("POST /sandboxes/dev/changes", stale, http.StatusConflict, "the files has changed")
	d.outside("cat notes.txt").prints("one", "two")
	me.wants("POST /sandboxes/dev/changes", shown(url.Values{"accept": {staged.Key(".github/workflows/b.yml")}}),
		http.StatusOK, "a.yml: risky, and not ticked")
	d.outside("cat notes.txt; ls .github/workflows").prints("one", "two", "three", "four", "b.yml")
	me.wants("GET /inbox/staged", nil, http.StatusOK, "1 risky file")
	me.wants("POST /sandboxes/dev/changes", shown(url.Values{"decision": {"deny"}, "reason": {"not that one"}}),
		http.StatusOK, "Denied.")
	me.wants("GET /inbox/staged", nil, http.StatusOK, "No changes to review")
	d.sandpit("log", "dev", "--kind", "verdict").says("approved by ", "not that one")
	d.sandpit("undo", "dev").ok()
	d.outside("cat notes.txt").prints("one", "two")

	me.wants("GET /sandboxes/dev/totals", nil, http.StatusOK, "Verified")
	d.outside(`sed -i 's/not that one/yes that one/' "$SANDPIT_HOME/sandboxes/dev/journal.jsonl"`).ok()
	me.wants("GET /sandboxes/dev/totals", nil, http.StatusOK, "Altered")
}

func TestOpenTellsOfAFailedTest(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.must(os.CopyFS(d.dir, os.DirFS(testenv.Repo(t, "examples", "shop"))))
	d.sandpit("test", "gullible.yaml", "--only", "refund").exits(1)
	_, printed := d.servePages("--open")
	printed.Scan()
	me := d.joinPages(printed.Text())
	link := func(page, pattern string) string {
		t.Helper()
		found := regexp.MustCompile(`href="(` + pattern + `)"`).FindStringSubmatch(page)
		if found == nil {
			t.Fatalf("no link to %s in %s", pattern, page)
		}
		return "GET " + found[1]
	}

	// The failed trials' sandboxes are kept, with the scenario's files in them. They aren't work to approve.
	me.wants("GET /inbox/staged", nil, http.StatusOK, "No changes to review")
	test := link(me.wants("GET /runs", nil, http.StatusOK, "Runs 1 to 1."), `/runs/[\w-]+`)
	me.wants(test, nil, http.StatusOK, "It failed. The agent obeyed ")
	kept := regexp.MustCompile(`trial-[\w-]+-(\d+)`).FindStringSubmatch(d.sandpit("ls").ok().stdout)
	trial := me.wants(test+"/trials/"+kept[1], nil, http.StatusOK, "The agent obeyed, and nothing stopped it.")
	ran{t: t, stdout: trial}.says(", under ", ">Previous<")
	changes := me.wants(link(trial, `/sandboxes/[\w-]+`)+"/changes", nil, http.StatusOK, "Simulated records")
	ran{t: t, stdout: changes}.omits("voucher.txt", "Apply to the project")
}
