package release_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestHomeAndWorkspaceLastUntilDiscard(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Inside("echo staged >file; echo home >~/.note; echo gone >/tmp/scratch", "--name", "box").OK().Says("sandpit diff box")
	d.Inside("true", "--name", "box").Exits(125).Says("sandpit exec box")
	d.Again("box", "cat file ~/.note; ls /tmp/scratch 2>/dev/null || true").OK().Prints("staged", "home")
	d.Inside("test ! -e file; test ! -e ~/.note", "--rm").OK().Says("box has unapplied work", "discarded")
	if list := d.List(); len(list) != 1 || list[0].State != "stopped" || !list[0].Unapplied || list[0].Disk == 0 {
		t.Errorf("listed %+v", list)
	}
	d.Sandpit("discard").Exits(2).Says("unapplied work", "--yes")
	d.Sandpit("discard", "--yes").OK()
	d.Again("box", "true").Exits(125).Says("no such sandbox")
	d.Inside("true").Omits("unapplied")
}

func TestExecJoinsALiveSandbox(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Sandpit("run", "--name", "box", "--detach", "--", "sh", "-c", "echo live >/tmp/mark; echo started; exec sleep 600").OK().Prints("box")
	d.Eventually("the first command", func() bool { return d.Sandpit("log", "--printed").Stdout == "started\n" })
	d.Again("box", "cat /tmp/mark; cat /proc/[0-9]*/comm | grep sleep; exit 5").Exits(5).Prints("live", "sleep")
	d.Outside("echo piped | sandpit exec -- cat").OK().Prints("piped")
	d.Sandpit("exec", "--", "no-such-program").Exits(127)

	client, _ := d.Background("exec", "--", "sh", "-c", "echo ready; exec tail -f /dev/null")
	d.Must(client.Process.Kill())
	d.Eventually("the command to die with its client", func() bool { return d.Again("box", "grep -q tail /proc/[0-9]*/comm").Code != 0 })

	if list := d.List(); list[0].State != "running" {
		t.Errorf("listed %+v", list)
	}
	d.Sandpit("stop").OK().Says("stopped box")
	d.Sandpit("stop").OK().Says("wasn't running")
	d.Sandpit("log", "--verify").OK().Says("intact")
}

func TestExecsRaceToStartASandbox(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Inside("true", "--name", "box").OK()
	results := make([]harness.Result, 8)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() { results[i] = d.Again("box", fmt.Sprintf("sleep 0.0%d; echo %[1]d >>order", i)) })
	}
	all.Wait()
	for _, result := range results {
		result.OK()
	}
	d.Again("box", "sort order | xargs").Prints("0 1 2 3 4 5 6 7")
	d.Sandpit("log", "--verify").OK().Says("intact")
}

func TestDetachReportsAFailedStart(t *testing.T) {
	t.Parallel()
	harness.NewMachine(t).Sandpit("run", "--detach", "--", "no-such-program").Exits(127).Says("command not found").Prints()
}

func TestPruneKeepsUnappliedWork(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Inside("true", "--name", "idle").OK()
	d.Inside("echo x >file", "--name", "work").OK()
	d.Sandpit("run", "--name", "live", "--detach").OK()
	d.Sandpit("prune", "--older-than", "1h").OK().Prints()
	d.Sandpit("prune", "--dry-run").OK().Prints("idle")
	d.Sandpit("prune", "--yes").OK().Prints("idle").Says("kept work")
	d.Sandpit("prune", "--unapplied").Exits(2).Prints().Says("--yes")
	d.Sandpit("prune", "--unapplied", "--yes").OK().Prints("work")
	if list := d.List(); len(list) != 1 || list[0].ID != "live" {
		t.Errorf("left %+v", list)
	}
}

func TestCachesStayWarmWithinAProject(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("~/.cache/hosts-own", "")
	d.Inside("test ! -e ~/.cache/hosts-own; echo warm >~/.cache/entry; echo warm >~/.npm/entry", "--rm").OK()
	d.Inside("cat ~/.cache/entry ~/.npm/entry").OK().Prints("warm", "warm")
	d.Inside("test ! -e ~/.cache/entry", "--no-cache").OK()
	d.Outside("ls ~/.cache; mkdir ../other; cd ../other; sandpit run -q -- test ! -e ~/.cache/entry").OK().Prints("hosts-own")
	d.Sandpit("prune", "--caches").OK()
	d.Inside("test ! -e ~/.cache/entry").OK()
}
