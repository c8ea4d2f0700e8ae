package walls_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestRunExitStatuses(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("plain", "not a program")
	d.Inside("exit 7").Exits(7)
	d.Inside("kill -TERM $$").Exits(128 + int(unix.SIGTERM))
	d.Sandpit("run", "--", "no-such-program").Exits(127).Says("command not found")
	d.Sandpit("run", "--", "./plain").Exits(126).Says("permission denied")
	d.Sandpit("run", "--no-such-flag", "--", "true").Exits(125).Says("--help")
	d.Sandpit("run").Exits(125).Says("name a command")
	d.Sandpit("run", "--name", "../up", "--", "true").Exits(125).Says("can't be a name")
	d.Sandpit("exec", "missing", "--", "true").Exits(125).Says("no such sandbox")
	d.Sandpit("log", "missing").Exits(2).Says("no such sandbox")
}

func TestRunPassesStreamsAndArguments(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("sub/lines", "one\ntwo\n")
	d.Sandpit("run", "--", "printf", "%s|", "--flag", "", "\xff\xfe").OK().Prints("--flag||\xff\xfe|")
	d.Outside("echo piped | sandpit run -q -- cat /dev/stdin").OK().Prints("piped")
	d.Outside("head -c 5000000 /dev/zero | sandpit run -q -- cat | wc -c").OK().Prints("5000000")
	d.Outside("sandpit run -q -- sh -c 'echo a; echo b >/dev/stderr; echo c >/dev/stdout' >~/log 2>&1; cat ~/log").OK().Prints("a", "b", "c")
	d.Outside("while read line; do sandpit run -q -- echo $line; done <sub/lines").OK().Prints("one", "two")
	d.Outside("cat sub/lines | while read line; do sandpit run -q -- echo $line; done").OK().Prints("one", "two")
	d.Outside("cat sub/lines | { sandpit run -q -- sh -c 'read a; echo in $a'; cat; }").OK().Prints("in one", "two")
	d.Outside("seq 400000 >~/big; sandpit run -q -- cat <~/big | cmp - ~/big").OK()
	d.Outside("sandpit run -q -- echo lost >/dev/full").Exits(125).Says("no space left")
	d.Outside("sandpit run -q -- yes | head -1").OK().Prints("y")
	d.Outside("cd sub; sandpit run -q -- pwd").OK().Prints(d.Path("sub"))
	d.Inside("sleep 600 & echo done").OK().Prints("done")
}

func TestRunForwardsSignalsAndReapsOrphans(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	supervisor, stdout := d.Background("run", "--", "sh", "-c", "trap 'echo caught; exit 3' TERM; echo ready; while :; do sleep 0.05; done")
	d.Must(supervisor.Process.Signal(unix.SIGTERM))
	rest, _ := io.ReadAll(stdout)
	if _ = supervisor.Wait(); string(rest) != "caught\n" || supervisor.ProcessState.ExitCode() != 3 {
		t.Errorf("got %q and %v", rest, supervisor.ProcessState)
	}
	d.Inside(`orphan=$(sh -c 'true & echo $!'); for i in $(seq 500); do test -e /proc/$orphan || exit 0; sleep 0.02; done; exit 1`).OK()
}

func TestRunPolicyMistakeHasItsPlace(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("sandpit.yaml", "version: 1\nnetwrk: []\n")
	d.Inside("true").Exits(125).Says("sandpit.yaml:2:1", `did you mean "network"?`)
	d.Sandpit("policy", "trust").Exits(2).Says("sandpit.yaml:2:1")
}

func TestRenameOfExistingFolders(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	for _, name := range []string{"a/deep/file", "a/top", "b/file", "full/file", "x/in-x", "y/in-y"} {
		d.Write(name, name)
	}
	d.Must(os.Chmod(d.Path("a/deep"), 0o555))
	d.Inside(`probe 'rename a/ b/moved' 'rename b full' 'swap x y'; cat b/moved/deep/file; echo; stat -c %a b/moved/deep; find . | sort | xargs`).OK().
		Prints("ok", "ENOTEMPTY", "ok", "a/deep/file", "555",
			". ./b ./b/file ./b/moved ./b/moved/deep ./b/moved/deep/file ./b/moved/top ./full ./full/file ./x ./x/in-y ./y ./y/in-x")
}

func TestStopDuringARenameLeavesTheFolderWhole(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Outside("mkdir big; cd big; seq 1500 | xargs touch").OK()
	d.Inside("mv big moved & until ls -d .sandpit-* moved 2>/dev/null | grep -q .; do :; done", "--name", "box").OK()
	d.Again("box", "ls -A | wc -l; ls * | wc -l").Prints("1", "1500")
}

func TestJournalAlterationsFailVerify(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Inside("probe 'tcp denied.test:80'", "--name", "box").OK()
	path := filepath.Join(d.Top, "state", "sandboxes", "box", "journal.jsonl")
	text, err := os.ReadFile(path)
	d.Must(err)
	lines := strings.SplitAfter(string(text), "\n")
	for name, altered := range map[string]string{
		"edited":    strings.Replace(string(text), `"deny"`, `"allow"`, 1),
		"reordered": lines[0] + lines[2] + lines[1] + strings.Join(lines[3:], ""),
		"cut":       strings.Join(lines[:len(lines)-2], ""),
		"emptied":   "",
	} {
		d.Write(path, altered)
		t.Log(name)
		d.Sandpit("log", "--verify").Exits(1).Says("altered")
	}
	d.Write(path, string(text))
	d.Sandpit("log", "--verify", "--json").OK().Says(`"status":"intact"`)

	d.Outside("rm " + filepath.Dir(path) + "/journal.*").OK()
	d.Again("box", "true").OK()
	d.Sandpit("log", "--verify").Exits(1).Says("altered")
}

func TestLogFiltersAndFollows(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Sandpit("run", "--name", "box", "--detach").OK().Prints("box")
	follower, stdout := d.Background("log", "--follow")
	d.Again("box", "probe 'tcp one.test:80' 'tcp two.test:80'").OK()
	d.Sandpit("stop").OK()
	rest, _ := io.ReadAll(stdout)
	if d.Must(follower.Wait()); !strings.Contains(string(rest), "two.test") || !strings.Contains(string(rest), "peak memory") {
		t.Errorf("followed only:\n%s", rest)
	}
	d.Sandpit("log", "--host", "one.test").Says("deny", "one.test").Omits("two.test")
	d.Sandpit("log", "--kind", "exit").Says("status 0").Omits("deny")
}

func TestTraceExplainsWhatIsMissing(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	settings := d.Write("~/.toolrc", "")
	d.Inside("cat ~/.toolrc ~/.nowhere || /bin/ls -d .", "--trace").OK().Says("--kind unseen")
	d.Sandpit("log", "--kind", "unseen").Says(settings).Omits(".nowhere")
	d.Sandpit("log", "--kind", "program").Says("cat "+settings, "/bin/ls -d .")
	d.Inside("cat ~/.toolrc || true").OK()
	d.Sandpit("log", "--kind", "unseen,program").Prints()
}
