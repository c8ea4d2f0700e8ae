package walls_test

import (
	"bufio"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/cli/overview"
)

func TestOpenFollowsTheStagedFiles(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"staged", "copy"} {
		d := harness.NewMachine(t)
		d.Write("src/kept", "kept\n")
		d.Write("src/gone", "gone\n")
		d.GitInit()
		d.Write(".env", "TOKEN=decoy\n")
		d.Sandpit("run", "--name", "dev", "--detach", "--workspace", mode).OK()
		folder := strings.TrimSpace(d.Sandpit("open", "dev").OK().Stdout)
		d.Sandpit("open").OK().Prints(folder)
		shows := func(name, want string) {
			t.Helper()
			d.Eventually(name+" with "+want, func() bool {
				text, _ := os.ReadFile(folder + "/" + name)
				return string(text) == want
			})
		}
		shows("src/kept", "kept\n")
		d.Again("dev", `mkdir .vscode; echo task >.vscode/tasks.json; echo x >.envrc; echo x >.git/hooks/post-checkout
ln -s ~ home; rm src/gone; echo new >src/run; chmod 755 src/run`).OK()
		shows("src/run", "new\n")
		shows("src/gone", "")
		shows(".vscode.txt/tasks.json", "task\n")
		d.Outside("cd " + folder + "; find . -type l -o -type f -perm /333 -o -name '.*' ! -name . ! -name '*.txt'; ! grep -r decoy .").OK().Prints()

		d.Sandpit("stop", "dev").OK()
		d.Write("src/kept", "from the host\n")
		d.Sandpit("pull", "dev").OK()
		shows("src/kept", "from the host\n")
		d.Sandpit("prune").OK().Says("the sandbox dev", "sandpit open dev --close", "copies of the project")
		d.Sandpit("open", "dev", "--close").OK()
		shows("src/run", "")
		d.Sandpit("open", "dev").OK().Prints(folder)
		shows("src/run", "new\n")
		d.Sandpit("discard", "dev", "--yes").OK()
		shows("src/run", "")
	}
}

func TestLsTellsWhatWaits(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.GitInit()
	api := d.NewSite("api.test", nil)
	d.Policy("network:", api.Rule("mode: ask"))
	d.Inside("git switch -qc login; echo x >new; probe 'tcp new.test:443'", "--name", "done")
	d.Sandpit("ls").OK().Says("review", "1 file changed", "(new.test)", "login")

	_, stdout := d.Background("ls", "--watch", "--json")
	lines := bufio.NewScanner(stdout)
	newest := func(holds func(overview.Row) bool) {
		t.Helper()
		for rows := []overview.Row{{}}; !holds(rows[0]); {
			if !lines.Scan() {
				t.Fatal("the list has ended")
			}
			rows = nil
			d.Must(json.Unmarshal(lines.Bytes(), &rows))
		}
	}
	d.Sandpit("run", "-dt", "--name", "rings", "--", "sh", "-c", `printf '\033]0;Fix the login\007\007'; read line`).OK()
	newest(func(row overview.Row) bool { return row.Waiting == "bell" && row.Task == "Fix the login" })
	d.Sandpit("run", "-d", "--name", "asks", "--", "curl", "-d", "x", "https://api.test/").OK()
	newest(func(row overview.Row) bool { return row.Waiting == "1 approval" })
	d.Sandpit("deny", d.NextWaiting().ID).OK()
	newest(func(row overview.Row) bool { return row.State == "stopped" && row.Denials == 1 })
}

func TestContinueOffersTheConversationsSandbox(t *testing.T) {
	s := harness.NewScreen(t)
	s.Must(os.Chmod(s.Write("bin/claude", `#!/bin/sh
mkdir -p ~/.claude/projects/p
case $1 in
-*) echo "it has: $(cat work)";;
*) sleep 0.02; echo $1 >work; echo {} >~/.claude/projects/p/$2-0000.jsonl;;
esac`), 0o755))
	s.Sandpit("run", "--name", "first", "--", "bin/claude", "login", "aaaaaaaa").OK()
	s.Sandpit("run", "--name", "second", "--", "bin/claude", "search", "bbbbbbbb").OK()
	s.Inside("echo other >work").OK()
	s.Sandpit("run", "--", "bin/claude", "--resume", "aaaaaaaa-0000").OK().Says("sandpit exec first -- bin/claude --resume")
	s.Enter("sandpit run -- bin/claude --continue")
	s.Expect("Go on in second?")
	s.Press("\r")
	s.Expect("it has: search", "host> ")
	s.Sandpit("discard", "second", "--yes").OK()
	s.Sandpit("run", "--", "bin/claude", "--continue").OK().Omits("conversation's files")
}
