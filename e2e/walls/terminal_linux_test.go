package walls_test

import (
	"testing"

	"github.com/creack/pty"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestWallTerminalIsTheAgentsOwn(t *testing.T) {
	s := harness.NewScreen(t)
	s.Enter(`sandpit run -q -- sh -c 'ls /dev/pts | xargs; echo via tty >/dev/tty; stat -Lc %d /dev/stdin >device; stty size'`)
	s.Expect("0 ptmx", "via tty", "24 80", "host> ")
	s.Enter(`[ "$(sandpit exec -q -- cat device)" != "$(stat -Lc %d /dev/stdin)" ] && echo another-$?`)
	s.Expect("another-0")
}

func TestTerminalResize(t *testing.T) {
	s := harness.NewScreen(t)
	s.Enter(`sandpit run -q -- sh -c 'trap "stty size; exit" WINCH; echo ready; while :; do sleep 0.05; done'`)
	s.Expect("ready")
	s.Must(pty.Setsize(s.Master, &pty.Winsize{Rows: 50, Cols: 132}))
	s.Expect("50 132", "host> ")
}

func TestTerminalInterrupt(t *testing.T) {
	s := harness.NewScreen(t)
	s.Enter(`before=$(stty -g); for i in 1 2; do sandpit run -q -- sh -c 'echo ready; exec sleep 600'; done`)
	s.Expect("ready")
	s.Press("\x03")
	s.Expect("host> ")
	s.Enter(`echo "status $? round $i $([ "$(stty -g)" = "$before" ] && echo same)"`)
	s.Expect("status 130 round 1 same")
}

func TestTerminalSuspendsAWholeScript(t *testing.T) {
	s := harness.NewScreen(t)
	s.Write("script", "#!/bin/sh\nsandpit run -q -- sh -c 'echo ready; read a; echo got-$a'\necho after")
	s.Enter("./script")
	s.Expect("ready")
	s.Press("\x1a")
	s.Expect("Stopped", "host> ")
	s.Enter("sleep 0.5; fg")
	s.Expect("./script")
	s.Press("one\r")
	s.Expect("got-one", "after", "host> ")
}

func TestWallPasswordInAPipelineStaysOutside(t *testing.T) {
	s := harness.NewScreen(t)
	s.Enter(`sandpit run -q -- sh -c 'echo go; read a; echo agent-$a' | { read; stty -echo </dev/tty; echo ask-$?; sleep 1; read p </dev/tty; stty echo </dev/tty; echo host-$p; cat; }`)
	s.Expect("ask-0")
	s.Press("password\r")
	s.Expect("host-password")
	s.Press("plain\r")
	s.Expect("agent-plain")
}

func TestTerminalSuspendAndResume(t *testing.T) {
	s := harness.NewScreen(t)
	s.Sandpit("run", "--name", "box", "--detach").OK()
	for _, how := range []string{"run", "exec box"} {
		s.Enter(`sandpit ` + how + ` -q -- sh -c 'echo ready; read a; echo got-$a; read b; echo got-$b'`)
		s.Expect("ready")
		s.Press("one\r")
		s.Expect("got-one")
		s.Press("\x1a")
		s.Expect("Stopped", "host> ")
		s.Enter("fg")
		s.Expect("sandpit")
		s.Press("two\r")
		s.Expect("got-two", "host> ")
	}
}

func TestTerminalJobControlInside(t *testing.T) {
	s := harness.NewScreen(t)
	s.Enter(`sandpit run -q --name box -- env 'PS1=box$ ' bash --norc --noediting`)
	s.Expect("box$ ")
	s.Enter(`sh -c 'echo ready; read a; echo got-$a'`)
	s.Expect("ready")
	s.Press("\x1a")
	s.Expect("Stopped", "box$ ")
	s.Enter("fg")
	s.Expect("read a")
	// A review pauses the sandbox, and the shell inside must not take that for a stopped job.
	s.Sandpit("snapshot", "box", "meanwhile").OK()
	s.Press("on\r")
	s.Expect("got-on", "box$ ")
}

func TestWallAgentCannotStopItsSupervisor(t *testing.T) {
	s := harness.NewScreen(t)
	s.Enter(`sandpit run -q -- sh -c 'kill -STOP $$; echo went-on'; echo status-$?`)
	s.Expect("went-on", "status-0")
}

func TestTerminalIsRestoredOnEveryExit(t *testing.T) {
	s := harness.NewScreen(t)
	for line, status := range map[string]string{
		`sandpit run -q -- sh -c 'stty raw -echo; kill -KILL $$'`:              "137",
		`sandpit run -q --timeout 300ms -- sh -c 'stty raw -echo; sleep 600'`:  "124",
		`sandpit run -q -- no-such-program`:                                    "127",
		`timeout --foreground --preserve-status 1 sandpit run -q -- sleep 600`: "143",
		`sandpit run -q -- sh -c 'stty raw -echo; echo piped' | cat`:           "0",
		`sandpit run -q --policy missing.yaml -- true`:                         "125",
	} {
		s.Enter(`before=$(stty -g); ` + line + `; echo "status $? $([ "$(stty -g)" = "$before" ] && echo same)"`)
		s.Expect("status "+status+" same", "host> ")
	}
}

func TestTerminalAsksToTrustAPolicy(t *testing.T) {
	s := harness.NewScreen(t)
	s.Write("sandpit.yaml", "version: 1\nenv: {set: {FROM: policy}}\n")
	const run = `sandpit run -q -- printenv FROM; echo status-$?`
	for _, step := range [][2]string{{"n\r", "status-125"}, {"y\r", "policy\r\nstatus-0"}} {
		s.Enter(run)
		s.Expect("FROM: policy", "[y/N] ")
		s.Press(step[0])
		s.Expect(step[1], "host> ")
	}
	s.Enter(run)
	s.Expect("policy\r\nstatus-0")
}
