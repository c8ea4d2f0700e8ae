package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestARunningSandboxSeesOneTreeUntilItPulls(t *testing.T) {
	for _, mode := range []string{"staged", "copy"} {
		t.Run(mode, func(t *testing.T) {
			d := numbers(t)
			d.outside("mkdir gone; echo x >gone/x; git add .; git commit -qm gone").ok()
			d.sandpit("run", "--name", "box", "--detach", "--workspace", mode).ok()
			d.again("box", agentsLine+"git commit -qam agent; echo loose >>n; echo x >own").ok()
			d.outside(usersLine + "git rm -rq gone; mkdir new; echo x >new/upstream; git add .; git commit -qm user; git gc -q --prune=now").ok()
			const look = "ls | xargs; " + words + "n | xargs; git log --format=%s | xargs; git status --porcelain | xargs; git fsck --no-dangling 2>&1"
			d.again("box", look).ok().prints("gone n own", "agent loose", "agent gone first", "M n ?? own")
			d.sandpit("pull", "box").ok().says("your changes to 3 files")
			d.again("box", look+"; echo more >>new/upstream").ok().prints("n new own", "user agent loose", "agent user gone first", "M n ?? own")
			d.sandpit("diff", "--stat").ok().says("3 files changed, 1 commit").omits("gone")
			d.sandpit("apply", "-y").ok()
			d.outside(look).ok().prints("n new own", "user agent loose", "agent user gone first", "M n M new/upstream ?? own")
			d.sandpit("log", "--kind", "pull").ok().says("3 files")
		})
	}
}

func TestARestartPullsUnlessThatConflicts(t *testing.T) {
	d := numbers(t)
	d.inside("true", "--name", "idle").ok()
	d.inside("git switch -qc side; "+agentsLine+"git commit -qam agent", "--name", "side").ok()
	d.inside("sed -i 2s/.*/agent/ n", "--name", "clash").ok()
	d.outside(usersLine + "git commit -qam user").ok()
	d.again("idle", sound+words+"n").ok().prints("user").says("brought in your changes to 1 file")
	d.again("side", sound+words+"n; git branch --show-current; git log --format=%s").ok().prints("user", "agent", "side", "agent", "user", "first")
	d.again("clash", words+"n; git log --format=%s").ok().prints("agent", "first").says("keeps the project as it had it", "sandpit pull clash")
	d.sandpit("pull", "clash").exits(1).says("-user\n=======\n+agent", "nothing was pulled")
	d.sandpit("pull", "clash", "--markers").ok()
	d.again("clash", "git log -1 --format=%s; grep -c '^[<=>]' n; sed -i '/^[<=>]/d' n").ok().prints("user", "3")
	d.sandpit("apply", "clash", "-y").ok()
	d.outside(words+"n").ok().prints("user", "agent")
}

func TestAppendingAfterTheUsersLineIsNoConflict(t *testing.T) {
	d := numbers(t)
	d.sandpit("run", "--name", "box", "--detach").ok()
	d.outside("echo user >>n; sandpit pull box").ok()
	d.again("box", "echo agent >>n").ok()
	d.outside("sandpit apply -y >&2; sandpit exec box -- sed -i s/agent/again/ n; sandpit apply -y >&2; "+words+"n").ok().prints("user", "again")
}

func TestFileTimesDecideNothing(t *testing.T) {
	d := numbers(t)
	d.outside("cp n m").ok()
	d.inside(agentsLine + "sed -i 2s/.*/agent/ m").ok()
	d.outside("touch -d '1 year' n; cp -p m ~/m; sed -i 2s/.*/x/ m; touch -r ~/m m").ok()
	d.sandpit("apply", "-y").exits(1).says("conflict in m").omits("conflict in n")
	d.inside("sed -n 2p m").ok().prints("x")
}

func TestUndoAfterARestartLosesNothing(t *testing.T) {
	d := numbers(t)
	d.inside(agentsLine+"echo x >new; git add .; git commit -qm agent", "--name", "box").ok()
	d.outside(usersLine + "sandpit apply -y; sandpit exec box -- true; sandpit undo").ok()
	d.outside(words+"n; ls; git log --format=%s").ok().prints("user", "n", "first")
	d.again("box", words+"n; git log --format=%s").ok().prints("user", "agent", "agent", "first")
	d.sandpit("apply", "-y").ok()
	d.outside("git status --porcelain; git log --format=%s; cat new").ok().prints(" M n", "agent", "first", "x")
}

func TestABuildAfterAPullSeesBothSidesEdits(t *testing.T) {
	testenv.Program(t, "make", "make")
	d := numbers(t)
	d.write("Makefile", "out/all: a b\n\t@mkdir -p out; cat a b >$@\n")
	d.outside("echo 1 | tee a b; git add .; git commit -qm make").ok()
	d.inside("true", "--name", "box").ok()
	d.again("box", "echo agent >a").ok()
	d.outside("echo user >b; make").ok()
	d.again("box", "make -s; cat out/all").ok().prints("agent", "user")
	d.outside("echo again >b; touch -d '1 hour ago' b").ok()
	d.again("box", "make -s; cat out/all").ok().prints("agent", "again")
}

func TestSandboxesShareOneBaseAndPruneFreesIt(t *testing.T) {
	d := numbers(t)
	d.outside("head -c 8000000 /dev/urandom >large").ok()
	used := func() int {
		megabytes, err := strconv.Atoi(strings.Fields(d.outside(`du -sm "$SANDPIT_HOME"`).stdout)[0])
		d.must(err)
		return megabytes
	}
	// The host moves on each time, which takes the base past its limit of layers.
	for i := range 20 {
		d.outside(fmt.Sprintf("echo x >%d; rm -f -- %d", i, i-1)).ok()
		d.inside("ls | xargs; echo x >own", "--name", fmt.Sprint("box", i)).ok().prints(fmt.Sprint(i, " large n"))
	}
	if size := used(); size < 8 || size > 15 {
		t.Errorf("twenty sandboxes take %d MB", size)
	}
	d.outside("for i in $(seq 0 19); do test $i = 3 || sandpit discard -y box$i; done; sandpit prune; sandpit apply -y box3; cat own").ok().says("x")
	d.again("box3", "ls | xargs").ok().prints("19 large n own")
	if d.sandpit("prune").ok(); used() > 1 {
		t.Errorf("%d MB are left", used())
	}
}

func TestTheFirstStartOfALargeProjectShowsProgress(t *testing.T) {
	d := numbers(t)
	d.outside("mkdir many; cd many; seq 5100 | split -l1 -a4; git add .").ok()
	d.inside("true").ok().says("copying 10")
	d.outside("sleep 1; git status; touch many/xaaaa").ok()
	// Git's index describes the copies, so it reads only the file that was touched.
	d.inside("git diff-files --name-only").ok().prints("many/xaaaa").omits("copying")
}

func TestAllTrialsOfASuiteHaveOneBase(t *testing.T) {
	d := newSuiteDesk(t)
	d.write("data", "before\n")
	d.suite("trials: 4", "cat data; sleep 0.3", "task: Read.\nexpect: {output: {contains: before}}")
	done := make(chan ran, 1)
	go func() { done <- d.sandpit("test", "--jobs", "1") }()
	d.eventually("a trial", func() bool { return d.outside(`ls "$SANDPIT_HOME"/sandboxes/*/sandbox.json`).code == 0 })
	d.write("data", "after\n")
	(<-done).says("4 of 4 trials")
}
