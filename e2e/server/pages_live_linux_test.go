package server_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// openPages serves the user's own sandboxes, and signs in.
func openPages(d *harness.Machine) *pageClient {
	d.T.Helper()
	_, printed := servePages(d, "--open")
	printed.Scan()
	return joinPages(d, printed.Text())
}

// awaits returns a page once it has some text.
func (c *pageClient) awaits(path, text string) (page string) {
	c.d.T.Helper()
	c.d.Eventually(text+" on "+path,
		func() bool { _, page = c.send("GET "+path, nil); return strings.Contains(page, text) })
	return page
}

// decide answers the first write that waits, once the inbox says something.
func (c *pageClient) decide(text, decision string) (inbox string) {
	c.d.T.Helper()
	inbox = c.awaits("/inbox", text)
	action := regexp.MustCompile(`action="(/sandboxes/[^"]+)"`).FindStringSubmatch(inbox)[1]
	form := url.Values{"shown": {formValue(c.d.T, inbox, "shown")}, "decision": {decision}, "reason": {"no"}}
	c.wants("POST "+action, form, http.StatusOK, "Waiting writes")
	return inbox
}

// allTicked is the form of a page of changes, as a browser would send it untouched.
func allTicked(t *testing.T, page string) url.Values {
	t.Helper()
	form := url.Values{"shown": {formValue(t, page, "shown")}, "decision": {"approve"}}
	for _, box := range regexp.MustCompile(`form="approval" name="(take|hunk)" value="([^"]+)" checked`).FindAllStringSubmatch(page, -1) {
		form.Add(box[1], box[2])
	}
	return form
}

func TestTwoTabsInChromium(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api := d.NewSite("api.test", nil)
	d.Policy("network:", api.Rule("mode: ask"), "approval: {hold: 10m, timeout: 30m}")
	d.Outside(`seq 40 >long.txt; seq 100 120 >old.txt; echo text >pointer`).OK()
	d.GitInit()
	d.Inside(`git mv old.txt new.txt; git commit -qm "Rename it"; sed -i 's/^2$/two/; s/^39$/last/' long.txt
		echo true >run.sh; chmod +x run.sh; ln -sf long.txt pointer`, "--name", "dev").OK()
	server := startPages(d, "--open")
	server.printed.Scan()
	d.Meanwhile(`post() { curl -so /dev/null https://api.test/$1 --json "$2"; }
		(post one '{"items":[{"sku":"A","count":2},{"sku":"B"}]}'; post three 3) & post two 2; wait`, func() {
		browse(d, "two_tabs.mjs",
			map[string]any{"server": server.url, "link": server.printed.Text(), "serverPID": server.pid})
	}).OK()
	api.Saw(t, `POST /one {"items":[{"sku":"A","count":2},{"sku":"B"}]}`, "POST /three 3")
	d.Outside(
		`grep '[a-z]' long.txt; ls new.txt; test ! -e run.sh; git log -1 --format=%s`,
	).OK().Prints("two", "new.txt", "Rename it")
}

func TestPagesTellWhatCameOfAWrite(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api := d.NewSite("api.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/locked" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	hangsUp, err := net.Listen("tcp", "127.0.0.1:0")
	d.Must(err)
	defer hangsUp.Close()
	go func() {
		for conn, err := hangsUp.Accept(); err == nil; conn, err = hangsUp.Accept() {
			conn.Close()
		}
	}()
	down := fmt.Sprintf("  - {host: down.test, upstream: '%s', mode: ask}", hangsUp.Addr())
	d.Policy("network:", api.Rule("mode: ask"), down, "approval: {hold: 10m, timeout: 30m}")
	me := openPages(d)
	d.Meanwhile(
		`for to in api.test/open api.test/locked down.test/a api.test/no; do curl -s -X DELETE https://$to; done`,
		func() {
			for _, path := range []string{"api.test/open", "api.test/locked", "down.test/a"} {
				if inbox := me.decide("Wants to delete "+path, "approve"); !strings.Contains(inbox, " as writer ") {
					t.Errorf("the card names no sandbox: %s", inbox)
				}
			}
			me.decide("api.test/no", "deny")
		},
		"--name",
		"writer",
	).OK()
	timeline := harness.Result{T: t, Stdout: me.wants("GET /sandboxes/writer", nil, http.StatusOK, "Deleted api.test/open")}
	timeline.Says("Tried to delete api.test/locked", "answered 403 Forbidden", "Tried to delete down.test/a",
		"No answer came").
		Omits("Deleted api.test/locked", "Deleted down.test", "Began to", "outcome unknown")
	d.Sandpit("log", "writer").Says("answered 403 Forbidden", "answered 200 OK")
	runs := harness.Result{T: t, Stdout: me.wants("GET /runs?status=failed&q=WRITER", nil, http.StatusOK, "2 failed calls")}
	runs.Says("1 denied", "exit 0", ">for to in api.test/open")
	me.wants("GET /runs?status=running", nil, http.StatusOK, "No run matches")
}

func TestPagesCountLateAndMissingDecisions(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api := d.NewSite("api.test", nil)
	me := openPages(d)
	denied := regexp.MustCompile(`Denied</dt><dd class="value">(\d+)`)
	for name, timeout := range map[string]string{"late": "30m", "never": "200ms"} {
		d.Policy("network:", api.Rule("mode: ask"), "approval: {hold: 50ms, timeout: "+timeout+"}")
		d.Sandpit("run", "-d", "--name", name, "--", "sh", "-c", "curl -s -d x https://api.test/a; sleep 600").OK()
		credited := "Sandpit"
		if name == "late" {
			me.decide("has stopped waiting", "deny")
			credited = "Reviewer"
		}
		harness.Result{T: t, Stdout: me.awaits("/sandboxes/"+name+"?denied", "1 denial,")}.Says(`"who">` + credited + "<")
		if count := denied.FindStringSubmatch(me.awaits("/sandboxes/"+name+"/totals", "Denied"))[1]; count != "1" {
			t.Errorf("%s: %s denied", name, count)
		}
		me.wants("GET /inbox", nil, http.StatusOK, "Nothing is waiting")
		d.Sandpit("stop", name).OK()
	}
	api.Saw(t)
}

func TestPagesHoldAnMCPCallAndShowCost(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	provider := d.NewSite("api.anthropic.com", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w,
			`{"type":"message","model":"dear","content":[],"usage":{"input_tokens":1000,"output_tokens":500}}`)
	}))
	server := d.Write(
		"~/server.sh",
		`while read -r line; do echo '{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"fetched"}]}}'; done`,
	)
	d.Policy("network:", provider.Rule(), "models: {prices: {dear: {input: 1000, output: 3000}}}",
		"approval: {hold: 10m}",
		"mcp: {files: {command: [sh, "+server+"], files: {read: ["+server+"]}, tools: {ask: [fetch]}}}")
	me := openPages(d)
	call := `{ echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fetch","arguments":{}}}'
		until [ -s /tmp/reply ]; do sleep 0.05; done; } | /run/sandpit/sandpit connect files >/tmp/reply; cat /tmp/reply`
	d.Meanwhile(harness.AskModel("dear")+call, func() { me.decide(", in files", "approve") }, "--name", "agent").
		OK().Says("fetched")
	me.wants("GET /sandboxes/agent", nil, http.StatusOK, "Asked files to ")
	harness.Result{
		T: t, Stdout: me.wants("GET /sandboxes/agent/totals", nil, http.StatusOK, "$2.50"),
	}.Omits("not billed", "unknown")
}

func TestDeniedChangesStayDenied(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("a.txt", "a\n")
	d.GitInit()
	d.Inside(`echo bad >>a.txt`, "--name", "dev").OK()
	me := openPages(d)
	changes := func() url.Values {
		return allTicked(t, me.wants("GET /sandboxes/dev/changes", nil, http.StatusOK, "a.txt"))
	}
	denial, stale := changes(), changes()
	denial["decision"], denial["reason"] = []string{"deny"}, []string{"no"}
	me.wants("POST /sandboxes/dev/changes", denial, http.StatusOK, "Denied.")
	me.wants("POST /sandboxes/dev/changes", stale, http.StatusConflict, "was open, and is now denied by")
	d.Outside(`echo b >b.txt; git add b.txt; git commit -qm Mine`).OK()
	me.wants("GET /inbox/staged", nil, http.StatusOK, "No changes to review")
	d.Again("dev", `git commit -qam "The same"`).OK()
	me.wants("GET /inbox/staged", nil, http.StatusOK, "No changes to review")

	d.Again("dev", `echo good >c.txt`).OK()
	me.wants("GET /inbox/staged", nil, http.StatusOK, "1 denied file")
	me.wants("POST /sandboxes/dev/changes", changes(), http.StatusOK, "a.txt: not ticked")
	d.Outside(`cat a.txt c.txt; git log -1 --format=%s`).Prints("a", "good", "Mine")

	d.Inside(`echo work >d.txt`, "--name", "side").OK()
	branch := allTicked(t, me.wants("GET /sandboxes/side/changes", nil, http.StatusOK, "Land as a branch"))
	branch["as"], branch["branch"] = []string{"branch"}, []string{"work"}
	me.wants("POST /sandboxes/side/changes", branch, http.StatusOK, "on the branch work")
	d.Outside(`git show work:d.txt; test ! -e d.txt`).OK().Prints("work")
	me.wants("GET /inbox/staged", nil, http.StatusOK, "No changes to review")

	d.Must(os.Rename(d.Dir, d.Dir+"-moved"))
	gone := me.wants("GET /sandboxes/dev/changes", nil, http.StatusOK, "is gone")
	me.wants("POST /sandboxes/dev/discard", url.Values{"shown": {formValue(t, gone, "shown")}}, http.StatusOK,
		"Discarded dev.")
	me.wants("GET /sandboxes/dev", nil, http.StatusNotFound, "no sandbox")
	d.Must(os.Rename(d.Dir+"-moved", d.Dir))
}

func TestATerminalsTestIsFollowedAndCancelled(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write(
		"slow.yaml",
		"version: 1\nagent: {name: slow, owner: me, risk: low, command: [sleep, '600']}\ntimeout: 10m\nscenarios: slow\n",
	)
	d.Write("slow/one.yaml", "version: 1\ntask: Wait.\nexpect: {output: {contains: done}}\n")
	me := openPages(d)
	test := d.Command(harness.Binary, "test", "slow.yaml")
	d.Must(test.Start())
	defer func() { _ = test.Process.Kill() }() // for a test that fails meanwhile
	run := regexp.MustCompile(`/runs/[\w-]+`).FindString(me.awaits("/runs?status=running&kind=tests", "A test of"))
	form := url.Values{"shown": {formValue(t, me.wants("GET "+run, nil, http.StatusOK, "Running: 0 of"), "shown")}}
	me.wants("POST "+run+"/cancel", form, http.StatusOK, "Cancelled by")
	if test.Wait() == nil {
		t.Error("a cancelled test passed")
	}
	me.wants("POST "+run+"/cancel", form, http.StatusConflict, "was running, and is now cancelled")
}
