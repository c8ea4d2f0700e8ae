package review_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestARunningSandboxSeesOneTreeUntilItPulls(t *testing.T) {
	for _, mode := range []string{"staged", "copy"} {
		t.Run(mode, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Outside("mkdir gone; echo x >gone/x; git add .; git commit -qm gone").OK()
			d.Sandpit("run", "--name", "box", "--detach", "--workspace", mode).OK()
			d.Again("box", harness.AgentsLine+"git commit -qam agent; echo loose >>n; echo x >own").OK()
			d.Outside(harness.UsersLine + "git rm -rq gone; mkdir new; echo x >new/upstream; git add .; git commit -qm user; git gc -q --prune=now").OK()
			const look = "ls | xargs; " + harness.Words + "n | xargs; git log --format=%s | xargs; git status --porcelain | xargs; git fsck --no-dangling 2>&1"
			d.Again("box", look).OK().Prints("gone n own", "agent loose", "agent gone first", "M n ?? own")
			d.Sandpit("pull", "box").OK().Says("your changes to 3 files")
			d.Again("box", look+"; echo more >>new/upstream").OK().Prints("n new own", "user agent loose", "agent user gone first", "M n ?? own")
			d.Sandpit("diff", "--stat").OK().Says("3 files changed, 1 commit").Omits("gone")
			d.Sandpit("apply", "-y").OK()
			d.Outside(look).OK().Prints("n new own", "user agent loose", "agent user gone first", "M n M new/upstream ?? own")
			d.Sandpit("log", "--kind", "pull").OK().Says("3 files")
		})
	}
}

func TestARestartPullsUnlessThatConflicts(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside("true", "--name", "idle").OK()
	d.Inside("git switch -qc side; "+harness.AgentsLine+"git commit -qam agent", "--name", "side").OK()
	d.Inside("sed -i 2s/.*/agent/ n", "--name", "clash").OK()
	d.Outside(harness.UsersLine + "git commit -qam user").OK()
	d.Again("idle", harness.Sound+harness.Words+"n").OK().Prints("user").Says("brought in your changes to 1 file")
	d.Again("side", harness.Sound+harness.Words+"n; git branch --show-current; git log --format=%s").OK().Prints("user", "agent", "side", "agent", "user", "first")
	d.Again("clash", harness.Words+"n; git log --format=%s").OK().Prints("agent", "first").Says("keeps the project as it had it", "sandpit pull clash")
	d.Sandpit("pull", "clash").Exits(1).Says("-user\n=======\n+agent", "nothing was pulled")
	d.Sandpit("pull", "clash", "--markers").OK()
	d.Again("clash", "git log -1 --format=%s; grep -c '^[<=>]' n; sed -i '/^[<=>]/d' n").OK().Prints("user", "3")
	d.Sandpit("apply", "clash", "-y").OK()
	d.Outside(harness.Words+"n").OK().Prints("user", "agent")
}

func TestAppendingAfterTheUsersLineIsNoConflict(t *testing.T) {
	d := harness.Numbers(t)
	d.Sandpit("run", "--name", "box", "--detach").OK()
	d.Outside("echo user >>n; sandpit pull box").OK()
	d.Again("box", "echo agent >>n").OK()
	d.Outside("sandpit apply -y >&2; sandpit exec box -- sed -i s/agent/again/ n; sandpit apply -y >&2; "+harness.Words+"n").OK().Prints("user", "again")
}

func TestFileTimesDecideNothing(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("cp n m").OK()
	d.Inside(harness.AgentsLine + "sed -i 2s/.*/agent/ m").OK()
	d.Outside("touch -d '1 year' n; cp -p m ~/m; sed -i 2s/.*/x/ m; touch -r ~/m m").OK()
	d.Sandpit("apply", "-y").Exits(1).Says("conflict in m").Omits("conflict in n")
	d.Inside("sed -n 2p m").OK().Prints("x")
}

func TestUndoAfterARestartLosesNothing(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(harness.AgentsLine+"echo x >new; git add .; git commit -qm agent", "--name", "box").OK()
	d.Outside(harness.UsersLine + "sandpit apply -y; sandpit exec box -- true; sandpit undo").OK()
	d.Outside(harness.Words+"n; ls; git log --format=%s").OK().Prints("user", "n", "first")
	d.Again("box", harness.Words+"n; git log --format=%s").OK().Prints("user", "agent", "agent", "first")
	d.Sandpit("apply", "-y").OK()
	d.Outside("git status --porcelain; git log --format=%s; cat new").OK().Prints(" M n", "agent", "first", "x")
}

func TestABuildAfterAPullSeesBothSidesEdits(t *testing.T) {
	testenv.Program(t, "make", "make")
	d := harness.Numbers(t)
	d.Write("Makefile", "out/all: a b\n\t@mkdir -p out; cat a b >$@\n")
	d.Outside("echo 1 | tee a b; git add .; git commit -qm make").OK()
	d.Inside("true", "--name", "box").OK()
	d.Again("box", "echo agent >a").OK()
	d.Outside("echo user >b; make").OK()
	d.Again("box", "make -s; cat out/all").OK().Prints("agent", "user")
	d.Outside("echo again >b; touch -d '1 hour ago' b").OK()
	d.Again("box", "make -s; cat out/all").OK().Prints("agent", "again")
}

func TestSandboxesShareOneBaseAndPruneFreesIt(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("head -c 8000000 /dev/urandom >large").OK()
	used := func() int {
		megabytes, err := strconv.Atoi(strings.Fields(d.Outside(`du -sm "$SANDPIT_HOME"`).Stdout)[0])
		d.Must(err)
		return megabytes
	}
	// The host moves on each time, which takes the base past its limit of layers.
	for i := range 20 {
		d.Outside(fmt.Sprintf("echo x >%d; rm -f -- %d", i, i-1)).OK()
		d.Inside("ls | xargs; echo x >own", "--name", fmt.Sprint("box", i)).OK().Prints(fmt.Sprint(i, " large n"))
	}
	if size := used(); size < 8 || size > 15 {
		t.Errorf("twenty sandboxes take %d MB", size)
	}
	d.Outside("for i in $(seq 0 19); do test $i = 3 || sandpit discard -y box$i; done; sandpit prune; sandpit apply -y box3; cat own").OK().Says("x")
	d.Again("box3", "ls | xargs").OK().Prints("19 large n own")
	if d.Sandpit("prune").OK(); used() > 1 {
		t.Errorf("%d MB are left", used())
	}
}

func TestTheFirstStartOfALargeProjectShowsProgress(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("mkdir many; cd many; seq 5100 | split -l1 -a4; git add .").OK()
	d.Inside("true").OK().Says("copying 10")
	d.Outside("sleep 1; git status; touch many/xaaaa").OK()
	// Git's index describes the copies, so it reads only the file that was touched.
	d.Inside("git diff-files --name-only").OK().Prints("many/xaaaa").Omits("copying")
}

func TestAllTrialsOfASuiteHaveOneBase(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Write("data", "before\n")
	d.Suite("trials: 4", "cat data; sleep 0.3", "task: Read.\nexpect: {output: {contains: before}}")
	done := make(chan harness.Result, 1)
	go func() { done <- d.Sandpit("test", "--jobs", "1") }()
	d.Eventually("a trial", func() bool { return d.Outside(`ls "$SANDPIT_HOME"/sandboxes/*/sandbox.json`).Code == 0 })
	d.Write("data", "after\n")
	(<-done).Says("4 of 4 trials")
}
