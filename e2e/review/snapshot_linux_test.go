package review_test

import (
	"fmt"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

const showState = "cat file ~/note; ls | xargs"

func TestSnapshotRestoreAndFork(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"staged", "copy"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			d := harness.NewMachine(t)
			d.Write("original", "")
			d.Inside("echo one >file; echo one >~/note", "--name", "box", "--workspace", mode).OK()
			d.Sandpit("snapshot", "box", "first").OK()
			d.Sandpit("snapshot", "first").Exits(2).Says("already")
			d.Again("box", "echo two >file; echo two >~/note; rm original; touch later").OK()
			d.Sandpit("snapshot", "box", "second").OK()
			d.Sandpit("fork", "box", "twin").OK()

			d.Sandpit("restore", "box", "frist").Exits(2).Says(`did you mean "first"?`)
			d.Sandpit("restore", "box", "first").OK()
			d.Again("box", showState).Prints("one", "one", "file original")
			d.Again("twin", showState+"; echo three >file; echo three >~/note").Prints("two", "two", "file later")
			d.Sandpit("restore", "box", "second").OK()
			d.Again("box", showState).Prints("two", "two", "file later")
			d.Sandpit("snapshot", "box", "--list", "--json").Says(`"id": "first"`, `"id": "second"`)

			d.Sandpit("discard", "box", "--yes").OK()
			d.Sandpit("log", "twin", "--verify").OK().Says("intact")
			d.Sandpit("apply", "twin", "--yes").OK()
			d.Outside("cat file; ls | xargs").Prints("three", "file later")
		})
	}
}

func TestSnapshotOfALiveSandboxIsFrozen(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Sandpit("run", "--name", "box", "--detach", "--", "sh", "-c",
		"exec 3>file 4>~/note; echo before >&3; echo before >&4; echo ready; until [ -e /tmp/go ]; do sleep 0.02; done; echo after >&3; echo after >&4; echo done; sleep 600").OK()
	d.Eventually("the first writes", func() bool { return d.Sandpit("log", "--printed").Stdout == "ready\n" })
	d.Sandpit("snapshot", "box", "mid").OK()
	d.Sandpit("fork", "box", "twin").OK()
	d.Again("box", "touch /tmp/go").OK()
	d.Eventually("it to go on", func() bool { return d.Sandpit("log", "box", "--printed").Stdout == "ready\ndone\n" })
	d.Again("twin", showState).Prints("before", "before", "file")
	d.Sandpit("restore", "box", "mid").OK().Says("stopped box")
	d.Again("box", showState).Prints("before", "before", "file")
	d.Sandpit("log", "box", "--verify").OK().Says("intact")
}

func TestSnapshotsPastTheLimitOfLayers(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Inside("true", "--name", "box").OK()
	const count = 70
	for i := range count {
		d.Again("box", fmt.Sprintf("echo %d >>file", i)).OK()
		d.Sandpit("snapshot", "box", fmt.Sprint("s", i)).OK()
	}
	d.Again("box", "wc -l <file").Prints(fmt.Sprint(count))
	d.Sandpit("restore", "box", "s2").OK()
	d.Again("box", "xargs <file").Prints("0 1 2")
}
