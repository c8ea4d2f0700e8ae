package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const madeUpKey = "made-up-key-5b1e0c7d9a3f4e2b8c6d"

// closed runs sandpit itself in a network namespace that has only loopback.
func (d *desk) closed(args ...string) ran {
	d.t.Helper()
	cmd := d.command(binary, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	return d.finish(cmd)
}

// newAgentDesk has the pinned CLIs on its PATH, and a scripted model at host.
func newAgentDesk(t *testing.T, host string, turns ...string) *desk {
	t.Helper()
	t.Parallel()
	d := newDesk(t)
	version := d.finish(d.command(testenv.Program(t, "node", "Node.js 24"), "-p", "parseInt(process.versions.node)"))
	if major, _ := strconv.Atoi(strings.TrimSpace(version.stdout)); major < 24 {
		testenv.Missing(t, "needs Node.js 24 or later first on PATH")
	}
	d.prependPath(testenv.NodeModule(t, "agents", ".bin"))
	d.write("~/model.yaml", "version: 1\nturns:\n  - "+strings.Join(turns, "\n  - ")+"\n")
	d.policy("network: [{host: " + host + ", script: ~/model.yaml}]")
	d.gitInit()
	return d
}

// filesHolding searches all that Sandpit stores: staged changes, homes, history and journals.
func (d *desk) filesHolding(text string) (paths []string) {
	d.t.Helper()
	d.must(filepath.WalkDir(filepath.Join(d.top, "state"), func(path string, entry fs.DirEntry, err error) error {
		if os.IsPermission(err) && entry.Name() == "work" { // overlayfs's own
			return nil
		} else if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestAgentsCreateAFileAndContinue(t *testing.T) {
	for _, agent := range []struct{ profile, host, key, first, again string }{
		{"claude-code", "api.anthropic.com", "ANTHROPIC_API_KEY", "claude -p write", "claude --continue -p again"},
		{"codex", "api.openai.com", "OPENAI_API_KEY", "codex exec write", "codex exec resume --last again"},
		{"gemini-cli", "generativelanguage.googleapis.com", "GEMINI_API_KEY", "gemini -p write", "gemini --resume latest -p again"},
		{"pi", "api.anthropic.com", "ANTHROPIC_API_KEY", "pi -p write", "pi --continue -p again"},
	} {
		t.Run(agent.profile, func(t *testing.T) {
			d := newAgentDesk(t, agent.host,
				`run: "echo hello > notes.txt; cat /proc/[0-9]*/environ > environments; grep -rhs made-up-ke[y] /tmp /run /etc > found; true"`,
				"say: First answer.", "say: Second answer.")
			d.env = append(d.env, agent.key+"="+madeUpKey)

			d.closed(append([]string{"run", "--name", "first", "--skip-prompts", "--"}, strings.Fields(agent.first)...)...).ok().
				says("profile "+agent.profile, "placeholder for "+agent.key, "First answer.", "tokens in").omits("sandpit: denied", madeUpKey)
			d.sandpit("diff").ok().says("notes.txt", "+hello")
			if d.exists("notes.txt") {
				t.Error("the change reached the project")
			}
			var tokens model.Tokens
			for _, event := range d.events("--kind", "model") {
				call, err := journal.DetailOf[model.Call](event)
				d.must(err)
				tokens.Input, tokens.Output = tokens.Input+call.Tokens.Input, tokens.Output+call.Tokens.Output
			}
			if t.Logf("%+v", tokens); tokens.Input == 0 || tokens.Output == 0 {
				t.Error("no tokens were counted")
			}

			// The script answers by the length of the conversation, so only the whole history gets this answer.
			d.closed(append([]string{"run", "--"}, strings.Fields(agent.again)...)...).ok().says("Second answer.").omits("sandpit: denied")

			// The second sandbox has gone on with that conversation. Each of these goes on with its own.
			again := func(name string) ran {
				return d.closed(append([]string{"exec", name, "--"}, strings.Fields(agent.again)...)...).ok()
			}
			d.sandpit("fork", "first", "copy").ok()
			again("first").says("Second answer.")
			again("copy").says("Second answer.")

			if found := d.filesHolding(madeUpKey); found != nil {
				t.Errorf("the key is in %q", found)
			}
			if !slices.ContainsFunc(d.filesHolding(agent.key+"=sandpit"), func(path string) bool { return filepath.Base(path) == "environments" }) {
				t.Error("the same search doesn't find the placeholder in the environments")
			}
			if home, _ := os.ReadDir(d.home); len(home) != 3 {
				t.Errorf("the real home has more than the project, the script and .gitconfig: %v", home)
			}
		})
	}
}

func TestAgentsPromptsStayOnButOwnSandboxIsOff(t *testing.T) {
	d := newAgentDesk(t, "api.anthropic.com", "run: echo hello > notes.txt", "say: Done.")
	d.write(".claude/settings.json", `{"sandbox": {"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false}}`)
	d.write("~/.claude/settings.json", `{"permissions": {"defaultMode": "default"}}`)
	d.closed("run", "--", "claude", "-p", "write").ok().says("Done.", "no changes")
	d.closed("run", "--skip-prompts", "--profile", "claude-code", "--", "true").ok()
	d.closed("exec", "--", "claude", "-p", "write").ok()
	d.sandpit("diff").ok().says("+hello")
}

func TestAgentsRecordedRunReplays(t *testing.T) {
	d := newAgentDesk(t, "api.anthropic.com", "run: echo hello > notes.txt", "run: echo again >> notes.txt", "say: Done.")
	run := func(flags ...string) ran {
		return d.closed(slices.Concat([]string{"run", "--skip-prompts"}, flags, []string{"--", "claude", "-p", "write"})...).ok().says("Done.")
	}
	d.env = append(d.env, "ANTHROPIC_API_KEY="+madeUpKey)
	run("--record", d.path("~/run.jsonl"))
	recorded := d.sandpit("diff").ok().says("+hello", "+again").stdout
	d.outside("! grep -q " + madeUpKey + " ~/run.jsonl").ok()

	d.must(os.Remove(d.path("~/model.yaml")))
	d.env = append(d.env, "ANTHROPIC_API_KEY=")
	replay := d.write("~/replay.yaml", "version: 1\nnetwork: [{host: api.anthropic.com, replay: run.jsonl}]\n")
	run("--policy", replay).says("replayed api.anthropic.com")
	if replayed := d.sandpit("diff").ok(); replayed.stdout != recorded {
		replayed.fail("want the recorded run's diff:\n%s", recorded)
	}
}
