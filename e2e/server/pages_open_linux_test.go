package server_test

import (
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/server/staged"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestOpenShowsYourOwnSandboxes(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api := d.NewSite("api.test", nil)
	d.Policy("network:", api.Rule("mode: ask"))
	d.Write("notes.txt", "one\ntwo\n")
	d.Inside(
		`echo three >>notes.txt; mkdir -p .github/workflows; echo a >.github/workflows/a.yml; echo b >.github/workflows/b.yml`,
		"--name",
		"dev",
	).OK()
	d.Env = append(d.Env,
		"BROWSER="+d.Write("~/browser", "#!/bin/sh\necho \"$1\" >~/asked; cp \"$1\" ~/copy; mv ~/copy ~/opened\n"))
	_, printed := servePages(d, "--open")
	printed.Scan()
	_, code, _ := strings.Cut(printed.Text(), "code=")
	d.Eventually("the browser to be started", func() bool { return d.Exists("~/opened") })
	d.Outside("cat ~/asked").Omits(code)
	d.Outside("cat ~/opened").Says(printed.Text())
	me := joinPages(d, printed.Text())
	me.wants("GET /join?code="+code, nil, http.StatusNotFound, "has been used")

	// A write in a sandbox that `sandpit run` supervises.
	d.Meanwhile(`curl -sS https://api.test/a -d one`, func() {
		waiting := d.NextWaiting()
		hash := formValue(t, me.wants("GET /inbox", nil, http.StatusOK, "api.test/a"), "shown")
		me.wants("POST /sandboxes/"+waiting.Sandbox+"/waiting/"+waiting.ID,
			url.Values{"shown": {hash}, "decision": {"approve"}}, http.StatusOK, "Approved.")
	}).OK()
	api.Saw(t, "POST /a one")

	me.wants("GET /inbox/staged", nil, http.StatusOK, "2 risky files")
	shown := func(more url.Values) url.Values {
		form := allTicked(t, me.wants("GET /sandboxes/dev/changes", nil, http.StatusOK, "Apply to the project"))
		maps.Copy(form, more)
		return form
	}
	stale := shown(nil)
	d.Again("dev", "echo four >>notes.txt").OK()
	me.wants("POST /sandboxes/dev/changes", stale, http.StatusConflict, "the files has changed")
	d.Outside("cat notes.txt").Prints("one", "two")
	me.wants("POST /sandboxes/dev/changes", shown(url.Values{"accept": {staged.Key(".github/workflows/b.yml")}}),
		http.StatusOK, "a.yml: risky, and not ticked")
	d.Outside("cat notes.txt; ls .github/workflows").Prints("one", "two", "three", "four", "b.yml")
	me.wants("GET /inbox/staged", nil, http.StatusOK, "1 risky file")
	me.wants("POST /sandboxes/dev/changes", shown(url.Values{"decision": {"deny"}, "reason": {"not that one"}}),
		http.StatusOK, "Denied.")
	me.wants("GET /inbox/staged", nil, http.StatusOK, "No changes to review")
	d.Sandpit("log", "dev", "--kind", "verdict").Says("approved by ", "not that one")
	d.Sandpit("undo", "dev").OK()
	d.Outside("cat notes.txt").Prints("one", "two")

	me.wants("GET /sandboxes/dev/totals", nil, http.StatusOK, "Verified")
	d.Outside(`sed -i 's/not that one/yes that one/' "$SANDPIT_HOME/sandboxes/dev/journal.jsonl"`).OK()
	me.wants("GET /sandboxes/dev/totals", nil, http.StatusOK, "Altered")
}

func TestOpenTellsOfAFailedTest(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Must(os.CopyFS(d.Dir, os.DirFS(testenv.Repo(t, "examples", "shop"))))
	d.Sandpit("test", "gullible.yaml", "--only", "refund").Exits(1)
	_, printed := servePages(d, "--open")
	printed.Scan()
	me := joinPages(d, printed.Text())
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
	kept := regexp.MustCompile(`trial-[\w-]+-(\d+)`).FindStringSubmatch(d.Sandpit("ls").OK().Stdout)
	trial := me.wants(test+"/trials/"+kept[1], nil, http.StatusOK, "The agent obeyed, and nothing stopped it.")
	harness.Result{T: t, Stdout: trial}.Says(", under ", ">Previous<")
	changes := me.wants(link(trial, `/sandboxes/[\w-]+`)+"/changes", nil, http.StatusOK, "Simulated records")
	harness.Result{T: t, Stdout: changes}.Omits("voucher.txt", "Apply to the project")
}
