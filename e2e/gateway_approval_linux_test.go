package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

type waiting struct{ ID, Sandbox, Summary, Body string }

func (d *desk) nextWaiting() waiting {
	d.t.Helper()
	var list []waiting
	d.eventually("something to wait", func() bool {
		d.must(json.Unmarshal([]byte(d.sandpit("pending", "--json").ok().stdout), &list))
		return len(list) > 0
	})
	return list[0]
}

// meanwhile runs a script in a new sandbox while person acts outside it.
func (d *desk) meanwhile(script string, person func(), flags ...string) ran {
	d.t.Helper()
	cmd := d.command(binary, append(append([]string{"run"}, flags...), "--", "sh", "-ec", script)...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	d.must(cmd.Start())
	defer func() { _ = cmd.Process.Kill() }() // for a test that fails meanwhile
	person()
	_ = cmd.Wait() // the status is returned
	return ran{d.t, script, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func TestWritesWaitForAPerson(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	api := d.newSite("api.test", nil)
	d.policy("network:", api.rule("mode: ask"))
	d.sandpit("pending").ok().says("nothing waits")
	d.sandpit("approve", "nothing").exits(2).says("nothing with that id")

	const script = `post() { curl -sS -o /tmp/reply https://api.test/$1 --data-binary "$2"; }
		curl -sS https://api.test/read; post a one; post a "$(printf 'two\n\033[2J')"; cat /tmp/reply; post b three; post b four`
	d.meanwhile(script, func() {
		first := d.nextWaiting()
		d.sandpit("pending").says(first.ID, "| POST https://api.test/a", "| User-Agent: curl", "| one")
		api.saw(t, "GET /read")
		d.sandpit("approve", first.ID).ok().says("approved once")
		d.sandpit("approve", first.ID).exits(2)

		second := d.nextWaiting()
		d.sandpit("pending", second.ID).says("| two", "[2J").omits("\x1b")
		d.env = append(d.env, "SUDO_USER=ada")
		d.sandpit("deny", second.ID, "--reason", "not on a Friday").ok()
		d.sandpit("approve", d.nextWaiting().ID, "--always").ok()
	}).ok().says("a person denied it: not on a Friday", "POST https://api.test/a waits for approval")
	api.saw(t, "GET /read", "POST /a one", "POST /b three", "POST /b four")
	d.sandpit("log", "--kind", "approval").says("approved once by ", "denied by ada as ", "for the rest of the run")
}

func TestTerminalIsToldWithoutDrawing(t *testing.T) {
	s := newScreen(t)
	api := s.newSite("api.test", nil)
	s.policy("network:", api.rule("mode: ask"))
	// The agent is in the middle of a sequence of its own when the request starts to wait.
	s.enter(`sandpit run -q -- sh -c 'stty -echo; printf "[\033[3"; read key; curl -so /tmp/r -d x https://api.test/ & read key; printf 1m; wait'`)
	s.expect("[\x1b[3")
	s.press("\r")
	id := s.nextWaiting().ID
	s.press("\r")
	s.expect("1m\x1b[22;2t\x1b]2;Sandpit: POST https://api.test/ waits", "\a\a")
	s.sandpit("approve", id).ok()
	s.expect("\x1b[23;2t", "host> ")
}

func TestAllowChangesALiveSandbox(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	first, second, banned := d.greeter("tcp", "127.0.0.1:0"), d.greeter("tcp", "127.0.0.1:0"), d.greeter("tcp", "127.0.0.1:0")
	d.policy("network:", "  - {host: '"+banned+"', mode: deny}")
	d.sandpit("allow", first).exits(2).says("there is no sandbox")
	d.sandpit("run", "-d", "--name", "dev").ok()
	reach := func(address string) ran { return d.again("dev", "probe 'tcp "+address+"'") }

	reach(first).prints("ECONNREFUSED")
	d.sandpit("allow", first).ok()
	reach(first).prints("hello")
	d.sandpit("allow", banned).exits(2).says("a deny beats")
	reach(banned).omits("hello")
	d.sandpit("allow", second, "--save").ok()
	reach(second).prints("hello")
	d.sandpit("log", "--kind", "rule").says(portOf(first), "added by")

	d.sandpit("run", "-d", "--name", "other").ok()
	d.sandpit("allow", first).exits(2).says("--name")
	d.again("other", "probe 'tcp "+second+"' 'tcp "+first+"'").prints("hello", "ECONNREFUSED")
}

func TestAllowSaveKeepsTheFile(t *testing.T) {
	t.Parallel()
	for i, c := range []struct{ before, after string }{
		{"", "version: 1\nnetwork:\n  - host: new.test\n"},
		{"# mine\nversion: 1 # one", "# mine\nversion: 1 # one\nnetwork:\n  - host: new.test\n"},
		{"version: 1\r\nnetwork: # hosts\r\n- a.test # why\r\n\r\n# later\r\nlimits: {time: 1m}\r\n", "version: 1\r\nnetwork: # hosts\r\n- a.test # why\r\n- host: new.test\r\n\r\n# later\r\nlimits: {time: 1m}\r\n"},
		{"version: 1\nnetwork:\n    - host: a.test\n      paths: [/a]\n", "version: 1\nnetwork:\n    - host: a.test\n      paths: [/a]\n    - host: new.test\n"},
		{"version: 1\nnetwork:\n  # - host: a.test\n", "version: 1\nnetwork:\n  - host: new.test\n  # - host: a.test\n"},
		{"version: 1\rnetwork:\r- a.test\rlimits: {cpus: 1}\r", "version: 1\rnetwork:\r- a.test\r- host: new.test\rlimits: {cpus: 1}\r"},
		{"version: 1\nnetwork: [] # none\n", "version: 1\nnetwork: [\"new.test\"] # none\n"},
		{"version: 1\nnetwork: [{host: a.test, paths: [/a]}]\n", "version: 1\nnetwork: [{host: a.test, paths: [/a]}, \"new.test\"]\n"},
		{"{\"limits\": {\"cpus\": 1}, \"version\": 1}\n", "{\"limits\": {\"cpus\": 1}, \"version\": 1, \"network\": [\"new.test\"]}\n"},
		{"version: 1\nnetwork: [new.test]\n", "version: 1\nnetwork: [new.test]\n"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			d := newDesk(t)
			if c.before != "" {
				d.write("sandpit.yaml", c.before)
			}
			d.sandpit("allow", "new.test", "--save").ok()
			if got, _ := os.ReadFile(d.path("sandpit.yaml")); string(got) != c.after {
				t.Errorf("got %q, want %q", got, c.after)
			}
			if run := d.inside("true"); c.before == "" {
				run.ok()
			} else {
				run.exits(125).says("not trusted")
			}
		})
	}
}

func TestACompressedBodyIsShownUnpacked(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.policy("network:", d.newSite("api.test", nil).rule("mode: ask"))
	d.meanwhile(`echo drop drop drop the table | gzip | curl -sS https://api.test/ -H 'Content-Encoding: gzip' --data-binary @-`, func() {
		id := d.nextWaiting().ID
		d.sandpit("pending").says("unpacked", "| drop drop drop the table")
		d.sandpit("deny", id).ok()
	}).ok()
}

func TestAllowLiftsNoLimit(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.policy("network: [{host: api.test, mode: read-only}]")
	d.sandpit("allow", "api.test", "--save").exits(2).says("would lift")
	d.sandpit("run", "--allow", "api.test", "--", "true").exits(125).says("would lift")
	d.sandpit("run", "--allow", "api.test:8443", "--", "true").ok()
}
