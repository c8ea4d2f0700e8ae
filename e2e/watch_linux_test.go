package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/cli/overview"
)

func TestOpenFollowsTheStagedFiles(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"staged", "copy"} {
		d := newDesk(t)
		d.write("src/kept", "kept\n")
		d.write("src/gone", "gone\n")
		d.gitInit()
		d.write(".env", "TOKEN=decoy\n")
		d.sandpit("run", "--name", "dev", "--detach", "--workspace", mode).ok()
		folder := strings.TrimSpace(d.sandpit("open", "dev").ok().stdout)
		d.sandpit("open").ok().prints(folder)
		shows := func(name, want string) {
			t.Helper()
			d.eventually(name+" with "+want, func() bool {
				text, _ := os.ReadFile(folder + "/" + name)
				return string(text) == want
			})
		}
		shows("src/kept", "kept\n")
		d.again("dev", `mkdir .vscode; echo task >.vscode/tasks.json; echo x >.envrc; echo x >.git/hooks/post-checkout
ln -s ~ home; rm src/gone; echo new >src/run; chmod 755 src/run`).ok()
		shows("src/run", "new\n")
		shows("src/gone", "")
		shows(".vscode.txt/tasks.json", "task\n")
		d.outside("cd " + folder + "; find . -type l -o -type f -perm /333 -o -name '.*' ! -name . ! -name '*.txt'; ! grep -r decoy .").ok().prints()

		d.sandpit("stop", "dev").ok()
		d.write("src/kept", "from the host\n")
		d.sandpit("pull", "dev").ok()
		shows("src/kept", "from the host\n")
		d.sandpit("prune").ok().says("the sandbox dev", "sandpit open dev --close", "copies of the project")
		d.sandpit("open", "dev", "--close").ok()
		shows("src/run", "")
		d.sandpit("open", "dev").ok().prints(folder)
		shows("src/run", "new\n")
		d.sandpit("discard", "dev", "--yes").ok()
		shows("src/run", "")
	}
}

func TestLsTellsWhatWaits(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.gitInit()
	api := d.newSite("api.test", nil)
	d.policy("network:", api.rule("mode: ask"))
	d.inside("git switch -qc login; echo x >new; probe 'tcp new.test:443'", "--name", "done")
	d.sandpit("ls").ok().says("review", "1 file changed", "(new.test)", "login")

	_, stdout := d.background("ls", "--watch", "--json")
	lines := bufio.NewScanner(stdout)
	newest := func(holds func(overview.Row) bool) {
		t.Helper()
		for rows := []overview.Row{{}}; !holds(rows[0]); {
			if !lines.Scan() {
				t.Fatal("the list has ended")
			}
			rows = nil
			d.must(json.Unmarshal(lines.Bytes(), &rows))
		}
	}
	d.sandpit("run", "-dt", "--name", "rings", "--", "sh", "-c", `printf '\033]0;Fix the login\007\007'; read line`).ok()
	newest(func(row overview.Row) bool { return row.Waiting == "bell" && row.Task == "Fix the login" })
	d.sandpit("run", "-d", "--name", "asks", "--", "curl", "-d", "x", "https://api.test/").ok()
	newest(func(row overview.Row) bool { return row.Waiting == "1 approval" })
	d.sandpit("deny", d.nextWaiting().ID).ok()
	newest(func(row overview.Row) bool { return row.State == "stopped" && row.Denials == 1 })
}

func TestContinueOffersTheConversationsSandbox(t *testing.T) {
	s := newScreen(t)
	s.must(os.Chmod(s.write("bin/claude", `#!/bin/sh
mkdir -p ~/.claude/projects/p
case $1 in
-*) echo "it has: $(cat work)";;
*) sleep 0.02; echo $1 >work; echo {} >~/.claude/projects/p/$2-0000.jsonl;;
esac`), 0o755))
	s.sandpit("run", "--name", "first", "--", "bin/claude", "login", "aaaaaaaa").ok()
	s.sandpit("run", "--name", "second", "--", "bin/claude", "search", "bbbbbbbb").ok()
	s.inside("echo other >work").ok()
	s.sandpit("run", "--", "bin/claude", "--resume", "aaaaaaaa-0000").ok().says("sandpit exec first -- bin/claude --resume")
	s.enter("sandpit run -- bin/claude --continue")
	s.expect("Go on in second?")
	s.press("\r")
	s.expect("it has: search", "host> ")
	s.sandpit("discard", "second", "--yes").ok()
	s.sandpit("run", "--", "bin/claude", "--continue").ok().omits("conversation's files")
}
