package walls_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestADenialsCureWorksAsPrinted(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	first, second, third := d.Greeter("tcp", "127.0.0.1:0"), d.Greeter("tcp", "127.0.0.1:0"), d.Greeter("tcp", "127.0.0.1:0")
	reach := func(name, address string) harness.Result { return d.Again(name, "probe 'tcp "+address+"'") }
	denied := d.Inside("echo kept >work; probe 'tcp "+first+"' 'tcp new.test:443'", "--name", "dev")
	cures := regexp.MustCompile(`to allow it: (.*)`).FindAllStringSubmatch(denied.Stderr, -1)
	if len(cures) != 2 {
		denied.Fail("want two cures")
	}
	for _, cure := range cures {
		d.Outside(cure[1]).OK().Says("dev may reach", "from now on")
	}
	reach("dev", first).Prints("hello")
	d.Again("dev", "cat work").Prints("kept")

	d.Sandpit("fork", "dev", "other", "--allow", second).OK().Says("other may reach")
	reach("other", second).Prints("hello")
	reach("dev", second).Prints("ECONNREFUSED")
	d.Sandpit("allow", "dev", second).OK()
	d.Sandpit("exec", "dev", "--allow", third, "--", "probe", "tcp "+second, "tcp "+third).Prints("hello", "hello")
	d.Sandpit("log", "dev", "--kind", "adjust").Says(harness.PortOf(first), harness.PortOf(third), "changed by")
	d.Sandpit("log", "dev", "--verify").OK()
	d.Inside("probe 'tcp "+first+"'", "--rm").Says("run again with --allow")
}

func TestAnotherPolicyKeepsTheWork(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"staged", "copy"} {
		d := harness.NewMachine(t)
		old := d.Greeter("tcp", "127.0.0.1:0")
		d.Write(".env", "A=1\n")
		d.Write("seen.txt", "seen\n")
		d.Write("~/data/rows", "rows\n")
		d.Inside("echo kept >work", "--name", "dev", "--allow", old, "--workspace", mode).OK().Says("sandpit exec dev --policy FILE")
		with := func(policy string, args ...string) harness.Result {
			file := d.Write("~/next.yaml", "version: 1\n"+policy+"\n")
			return d.Sandpit(append([]string{args[0], "dev", "--policy", file}, args[1:]...)...)
		}
		const wider = "files: {show: [.env], read: [~/data]}\nnetwork: [{host: bad.test, mode: deny}]"
		with(wider, "exec", "--", "sh", "-c", "cat work .env ~/data/rows; probe 'tcp "+old+"'").
			Prints("kept", "A=1", "rows", "ECONNREFUSED").Says(`added files.show: ".env"`, "removed network:")
		d.Sandpit("diff", "dev").Says("+kept").Omits(".env")

		for policy, why := range map[string]string{
			"files: {show: [.env], hide: [seen.txt]}": "it has seen.txt already",
			"files: {read: [~/data]}":                 "it has .env already",
			"files: {stage: [~/data]}":                "files.stage can't change",
			"workspace: direct":                       "can't change",
			"files: {read: [~/missing]}":              "couldn't start",
		} {
			with(policy, "exec").Exits(125).Says(why)
		}
		with("workspace: direct", "fork", "other").Exits(2)
		d.Sandpit("ls").Omits("other")
		d.Sandpit("allow", "bad.test").Exits(2).Says("a deny beats")
		with(wider, "exec").OK().Says("has that policy already")
		if events := d.Events("dev", "--kind", "adjust"); len(events) != 1 {
			t.Errorf("the journal has %d changes of policy, want 1", len(events))
		}
	}
}

func TestWallNoPolicyChangesFromInside(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	host := d.Greeter("tcp", "127.0.0.1:0")
	d.Inside("true", "--name", "stopped").OK()
	d.Inside("for name in stopped dev; do SANDPIT_HOME="+d.Top+"/state /run/sandpit/sandpit allow $name "+host+" || true; done", "--name", "dev").
		OK().Omits("may reach")
	for _, name := range []string{"stopped", "dev"} {
		d.Again(name, "probe 'tcp "+host+"'").Prints("ECONNREFUSED")
	}
}

func TestNoPolicyChangesBeyondAnAgentsStage(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Suite("", "probe 'tcp new.test:443'; [ -t 0 ] && sleep 600", "task: hello\nexpect: {output: {contains: hello}}")
	const why = "only what its suite and stage allow"
	d.Sandpit("run", "--name", "bot", "--agent", ".", "hello").Says(why).Omits("--allow")
	d.Sandpit("fork", "bot", "copy").OK()
	d.Sandpit("run", "--name", "live", "--detach", "--tty", "--agent", ".").OK()
	file := d.Write("~/wide.yaml", "version: 1\n")
	for _, line := range []string{
		"allow bot new.test", "allow copy new.test", "allow live new.test", "exec bot --policy " + file, "fork bot wide --allow new.test",
	} {
		d.Sandpit(strings.Fields(line)...).Says(why).Omits("may reach")
	}
}
