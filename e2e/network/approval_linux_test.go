package network_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestWritesWaitForAPerson(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api := d.NewSite("api.test", nil)
	d.Policy("network:", api.Rule("mode: ask"))
	d.Sandpit("pending").OK().Says("nothing waits")
	d.Sandpit("approve", "nothing").Exits(2).Says("nothing with that id")

	const script = `post() { curl -sS -o /tmp/reply https://api.test/$1 --data-binary "$2"; }
		curl -sS https://api.test/read; post a one; post a "$(printf 'two\n\033[2J')"; cat /tmp/reply; post b three; post b four`
	d.Meanwhile(script, func() {
		first := d.NextWaiting()
		d.Sandpit("pending").Says(first.ID, "| POST https://api.test/a", "| User-Agent: curl", "| one")
		api.Saw(t, "GET /read")
		d.Sandpit("approve", first.ID).OK().Says("approved once")
		d.Sandpit("approve", first.ID).Exits(2)

		second := d.NextWaiting()
		d.Sandpit("pending", second.ID).Says("| two", "[2J").Omits("\x1b")
		d.Env = append(d.Env, "SUDO_USER=ada")
		d.Sandpit("deny", second.ID, "--reason", "not on a Friday").OK()
		d.Sandpit("approve", d.NextWaiting().ID, "--always").OK()
	}).OK().Says("a person denied it: not on a Friday", "POST https://api.test/a waits for approval")
	api.Saw(t, "GET /read", "POST /a one", "POST /b three", "POST /b four")
	d.Sandpit("log", "--kind", "approval").Says("approved once by ", "denied by ada as ", "for the rest of the run")
}

func TestTerminalIsToldWithoutDrawing(t *testing.T) {
	s := harness.NewScreen(t)
	api := s.NewSite("api.test", nil)
	s.Policy("network:", api.Rule("mode: ask"))
	// The agent is in the middle of a sequence of its own when the request starts to wait.
	s.Enter(`sandpit run -q -- sh -c 'stty -echo; printf "[\033[3"; read key; curl -so /tmp/r -d x https://api.test/ & read key; printf 1m; wait'`)
	s.Expect("[\x1b[3")
	s.Press("\r")
	id := s.NextWaiting().ID
	s.Press("\r")
	s.Expect("1m\x1b[22;2t\x1b]2;Sandpit: POST https://api.test/ waits", "\a\a")
	s.Sandpit("approve", id).OK()
	s.Expect("\x1b[23;2t", "host> ")
}

func TestAllowChangesALiveSandbox(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	first, second, banned := d.Greeter("tcp", "127.0.0.1:0"), d.Greeter("tcp", "127.0.0.1:0"), d.Greeter("tcp", "127.0.0.1:0")
	d.Policy("network:", "  - {host: '"+banned+"', mode: deny}")
	d.Sandpit("allow", first).Exits(2).Says("there is no sandbox")
	d.Sandpit("run", "-d", "--name", "dev").OK()
	reach := func(address string) harness.Result { return d.Again("dev", "probe 'tcp "+address+"'") }

	reach(first).Prints("ECONNREFUSED")
	d.Sandpit("allow", first).OK()
	reach(first).Prints("hello")
	d.Sandpit("allow", banned).Exits(2).Says("a deny beats")
	reach(banned).Omits("hello")
	d.Sandpit("allow", second, "--save").OK()
	reach(second).Prints("hello")
	d.Sandpit("log", "--kind", "rule").Says(harness.PortOf(first), "added by")

	d.Sandpit("run", "-d", "--name", "other").OK()
	d.Sandpit("allow", first).Exits(2).Says("--name")
	d.Again("other", "probe 'tcp "+second+"' 'tcp "+first+"'").Prints("hello", "ECONNREFUSED")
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
			d := harness.NewMachine(t)
			if c.before != "" {
				d.Write("sandpit.yaml", c.before)
			}
			d.Sandpit("allow", "new.test", "--save").OK()
			if got, _ := os.ReadFile(d.Path("sandpit.yaml")); string(got) != c.after {
				t.Errorf("got %q, want %q", got, c.after)
			}
			if run := d.Inside("true"); c.before == "" {
				run.OK()
			} else {
				run.Exits(125).Says("not trusted")
			}
		})
	}
}

func TestACompressedBodyIsShownUnpacked(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Policy("network:", d.NewSite("api.test", nil).Rule("mode: ask"))
	d.Meanwhile(`echo drop drop drop the table | gzip | curl -sS https://api.test/ -H 'Content-Encoding: gzip' --data-binary @-`, func() {
		id := d.NextWaiting().ID
		d.Sandpit("pending").Says("unpacked", "| drop drop drop the table")
		d.Sandpit("deny", id).OK()
	}).OK()
}

func TestAllowLiftsNoLimit(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Policy("network: [{host: api.test, mode: read-only}]")
	d.Sandpit("allow", "api.test", "--save").Exits(2).Says("would lift")
	d.Sandpit("run", "--allow", "api.test", "--", "true").Exits(125).Says("would lift")
	d.Sandpit("run", "--allow", "api.test:8443", "--", "true").OK()
}
