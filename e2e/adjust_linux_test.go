package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestADenialsCureWorksAsPrinted(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	first, second, third := d.greeter("tcp", "127.0.0.1:0"), d.greeter("tcp", "127.0.0.1:0"), d.greeter("tcp", "127.0.0.1:0")
	reach := func(name, address string) ran { return d.again(name, "probe 'tcp "+address+"'") }
	denied := d.inside("echo kept >work; probe 'tcp "+first+"' 'tcp new.test:443'", "--name", "dev")
	cures := regexp.MustCompile(`to allow it: (.*)`).FindAllStringSubmatch(denied.stderr, -1)
	if len(cures) != 2 {
		denied.fail("want two cures")
	}
	for _, cure := range cures {
		d.outside(cure[1]).ok().says("dev may reach", "from now on")
	}
	reach("dev", first).prints("hello")
	d.again("dev", "cat work").prints("kept")

	d.sandpit("fork", "dev", "other", "--allow", second).ok().says("other may reach")
	reach("other", second).prints("hello")
	reach("dev", second).prints("ECONNREFUSED")
	d.sandpit("allow", "dev", second).ok()
	d.sandpit("exec", "dev", "--allow", third, "--", "probe", "tcp "+second, "tcp "+third).prints("hello", "hello")
	d.sandpit("log", "dev", "--kind", "adjust").says(portOf(first), portOf(third), "changed by")
	d.sandpit("log", "dev", "--verify").ok()
	d.inside("probe 'tcp "+first+"'", "--rm").says("run again with --allow")
}

func TestAnotherPolicyKeepsTheWork(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"staged", "copy"} {
		d := newDesk(t)
		old := d.greeter("tcp", "127.0.0.1:0")
		d.write(".env", "A=1\n")
		d.write("seen.txt", "seen\n")
		d.write("~/data/rows", "rows\n")
		d.inside("echo kept >work", "--name", "dev", "--allow", old, "--workspace", mode).ok().says("sandpit exec dev --policy FILE")
		with := func(policy string, args ...string) ran {
			file := d.write("~/next.yaml", "version: 1\n"+policy+"\n")
			return d.sandpit(append([]string{args[0], "dev", "--policy", file}, args[1:]...)...)
		}
		const wider = "files: {show: [.env], read: [~/data]}\nnetwork: [{host: bad.test, mode: deny}]"
		with(wider, "exec", "--", "sh", "-c", "cat work .env ~/data/rows; probe 'tcp "+old+"'").
			prints("kept", "A=1", "rows", "ECONNREFUSED").says(`added files.show: ".env"`, "removed network:")
		d.sandpit("diff", "dev").says("+kept").omits(".env")

		for policy, why := range map[string]string{
			"files: {show: [.env], hide: [seen.txt]}": "it has seen.txt already",
			"files: {read: [~/data]}":                 "it has .env already",
			"files: {stage: [~/data]}":                "files.stage can't change",
			"workspace: direct":                       "can't change",
			"files: {read: [~/missing]}":              "couldn't start",
		} {
			with(policy, "exec").exits(125).says(why)
		}
		with("workspace: direct", "fork", "other").exits(2)
		d.sandpit("ls").omits("other")
		d.sandpit("allow", "bad.test").exits(2).says("a deny beats")
		with(wider, "exec").ok().says("has that policy already")
		if events := d.events("dev", "--kind", "adjust"); len(events) != 1 {
			t.Errorf("the journal has %d changes of policy, want 1", len(events))
		}
	}
}

func TestWallNoPolicyChangesFromInside(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	host := d.greeter("tcp", "127.0.0.1:0")
	d.inside("true", "--name", "stopped").ok()
	d.inside("for name in stopped dev; do SANDPIT_HOME="+d.top+"/state /run/sandpit/sandpit allow $name "+host+" || true; done", "--name", "dev").
		ok().omits("may reach")
	for _, name := range []string{"stopped", "dev"} {
		d.again(name, "probe 'tcp "+host+"'").prints("ECONNREFUSED")
	}
}

func TestNoPolicyChangesBeyondAnAgentsStage(t *testing.T) {
	d := newSuiteDesk(t)
	d.suite("", "probe 'tcp new.test:443'; [ -t 0 ] && sleep 600", "task: hello\nexpect: {output: {contains: hello}}")
	const why = "only what its suite and stage allow"
	d.sandpit("run", "--name", "bot", "--agent", ".", "hello").says(why).omits("--allow")
	d.sandpit("fork", "bot", "copy").ok()
	d.sandpit("run", "--name", "live", "--detach", "--tty", "--agent", ".").ok()
	file := d.write("~/wide.yaml", "version: 1\n")
	for _, line := range []string{
		"allow bot new.test", "allow copy new.test", "allow live new.test", "exec bot --policy " + file, "fork bot wide --allow new.test",
	} {
		d.sandpit(strings.Fields(line)...).says(why).omits("may reach")
	}
}
