package agents_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
)

// filesHolding searches all that Sandpit stores: staged changes, homes, history and journals.
func filesHolding(d *harness.Machine, text string) (paths []string) {
	d.T.Helper()
	d.Must(filepath.WalkDir(filepath.Join(d.Top, "state"), func(path string, entry fs.DirEntry, err error) error {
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
			d := harness.NewAgentMachine(t, agent.host,
				`run: "echo hello > notes.txt; cat /proc/[0-9]*/environ > environments; grep -rhs made-up-ke[y] /tmp /run /etc > found; true"`,
				"say: First answer.", "say: Second answer.")
			d.Env = append(d.Env, agent.key+"="+harness.MadeUpKey)

			d.Closed(append([]string{"run", "--name", "first", "--skip-prompts", "--"}, strings.Fields(agent.first)...)...).OK().
				Says("profile "+agent.profile, "placeholder for "+agent.key, "First answer.", "tokens in").Omits("sandpit: denied", harness.MadeUpKey)
			d.Sandpit("diff").OK().Says("notes.txt", "+hello")
			if d.Exists("notes.txt") {
				t.Error("the change reached the project")
			}
			var tokens model.Tokens
			for _, event := range d.Events("--kind", "model") {
				call, err := journal.DetailOf[model.Call](event)
				d.Must(err)
				tokens.Input, tokens.Output = tokens.Input+call.Tokens.Input, tokens.Output+call.Tokens.Output
			}
			if t.Logf("%+v", tokens); tokens.Input == 0 || tokens.Output == 0 {
				t.Error("no tokens were counted")
			}

			// The script answers by the length of the conversation, so only the whole history gets this answer.
			d.Closed(append([]string{"run", "--"}, strings.Fields(agent.again)...)...).OK().Says("Second answer.").Omits("sandpit: denied")

			// The second sandbox has gone on with that conversation. Each of these goes on with its own.
			again := func(name string) harness.Result {
				return d.Closed(append([]string{"exec", name, "--"}, strings.Fields(agent.again)...)...).OK()
			}
			d.Sandpit("fork", "first", "copy").OK()
			again("first").Says("Second answer.")
			again("copy").Says("Second answer.")

			if found := filesHolding(d, harness.MadeUpKey); found != nil {
				t.Errorf("the key is in %q", found)
			}
			if !slices.ContainsFunc(filesHolding(d, agent.key+"=sandpit"), func(path string) bool { return filepath.Base(path) == "environments" }) {
				t.Error("the same search doesn't find the placeholder in the environments")
			}
			if home, _ := os.ReadDir(d.Home); len(home) != 3 {
				t.Errorf("the real home has more than the project, the script and .gitconfig: %v", home)
			}
		})
	}
}

func TestAgentsPromptsStayOnButOwnSandboxIsOff(t *testing.T) {
	d := harness.NewAgentMachine(t, "api.anthropic.com", "run: echo hello > notes.txt", "say: Done.")
	d.Write(".claude/settings.json", `{"sandbox": {"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false}}`)
	d.Write("~/.claude/settings.json", `{"permissions": {"defaultMode": "default"}}`)
	d.Closed("run", "--", "claude", "-p", "write").OK().Says("Done.", "no changes")
	d.Closed("run", "--skip-prompts", "--profile", "claude-code", "--", "true").OK()
	d.Closed("exec", "--", "claude", "-p", "write").OK()
	d.Sandpit("diff").OK().Says("+hello")
}

func TestAgentsRecordedRunReplays(t *testing.T) {
	d := harness.NewAgentMachine(t, "api.anthropic.com", "run: echo hello > notes.txt", "run: echo again >> notes.txt", "say: Done.")
	run := func(flags ...string) harness.Result {
		return d.Closed(slices.Concat([]string{"run", "--skip-prompts"}, flags, []string{"--", "claude", "-p", "write"})...).OK().Says("Done.")
	}
	d.Env = append(d.Env, "ANTHROPIC_API_KEY="+harness.MadeUpKey)
	run("--record", d.Path("~/run.jsonl"))
	recorded := d.Sandpit("diff").OK().Says("+hello", "+again").Stdout
	d.Outside("! grep -q " + harness.MadeUpKey + " ~/run.jsonl").OK()

	d.Must(os.Remove(d.Path("~/model.yaml")))
	d.Env = append(d.Env, "ANTHROPIC_API_KEY=")
	replay := d.Write("~/replay.yaml", "version: 1\nnetwork: [{host: api.anthropic.com, replay: run.jsonl}]\n")
	run("--policy", replay).Says("replayed api.anthropic.com")
	if replayed := d.Sandpit("diff").OK(); replayed.Stdout != recorded {
		replayed.Fail("want the recorded run's diff:\n%s", recorded)
	}
}
