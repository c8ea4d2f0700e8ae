package agents_test

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// newShellAgentDesk has a shell under each agent's name, for what a profile does whatever the program is.
func newShellAgentDesk(t *testing.T) *harness.Machine {
	t.Parallel()
	d := harness.NewMachine(t)
	for _, name := range []string{"claude", "codex"} {
		d.Write(d.Bin+"/"+name, "#!/bin/sh\nexec sh -ec \"$1\"\n")
	}
	return d
}

func TestProfileIsChosenByNameAndExplainsAMissingKey(t *testing.T) {
	d := newShellAgentDesk(t)
	d.Closed("run", "--", "claude", "true").OK().Says("profile claude-code: allows api.anthropic.com", "set ANTHROPIC_API_KEY", "claude setup-token")
	d.Env = append(d.Env, "ANTHROPIC_API_KEY="+harness.MadeUpKey)
	const show = `echo "key=$ANTHROPIC_API_KEY."`
	d.Closed("run", "--", "claude", show).OK().Says("key=sandpit").Omits("has no key", harness.MadeUpKey)
	d.Closed("exec", "--", "claude", show).OK().Says("key=sandpit")
	d.Closed("run", "--profile", "none", "--", "claude", show).OK().Prints("key=.").Omits("profile claude-code")
	d.Closed("exec", "--", "claude", show).OK().Prints("key=.").Says("made without claude's hosts and key")
	d.Closed("run", "--profile", "claude-cod", "--", "true").Exits(125).Says(`did you mean "claude-code"?`)
	d.Closed("run", "--skip-prompts", "--", "true").Exits(125).Says("need an agent's profile")
	d.Policy("profiles: []")
	d.Closed("run", "--", "claude", show).OK().Prints("key=.")
}

func TestProfileKeepsHistoryButNothingPlanted(t *testing.T) {
	d := newShellAgentDesk(t)
	d.Write("~/.claude/settings.json", `{"model": "mine", "env": {"TOKEN": "decoy"}}`)
	d.Write("~/.claude/.credentials.json", "decoy")
	const look = "cd ~/.claude; ls projects; grep -rhE 'mine|decoy|planted' . || true"
	d.Closed("run", "--rm", "--", "claude", "cd ~/.claude; touch projects/talk; echo planted | tee settings.json CLAUDE.md").OK()
	d.Closed("run", "--", "claude", look).OK().Prints("talk", `  "model": "mine"`)
	d.Closed("run", "--fresh", "--", "claude", "ls -A ~/.claude; ! grep mine ~/.claude/settings.json").OK().Prints("settings.json")
	d.Outside("! grep -r planted ~/.claude; test ! -e ~/.claude/projects").OK()
	d.Write("~/other/file", "")
	d.Dir = d.Path("~/other")
	d.Closed("run", "--", "claude", look).OK().Prints(`  "model": "mine"`)
}

func TestProfileSignInLastsPerProject(t *testing.T) {
	d := newShellAgentDesk(t)
	d.Write("~/.codex/auth.json", "the host's own")
	const show = "cat ~/.codex/auth.json || echo none"
	d.Closed("run", "--rm", "--sign-in", "--", "codex", show+"; echo first > ~/.codex/auth.json").OK().Prints("none").Says("auth.openai.com", "can read its tokens")
	d.Closed("run", "--", "codex", show+"; cd ~/.codex; echo renewed > new; mv new auth.json").OK().Prints("first").Says("auth.openai.com")
	d.Closed("run", "--", "codex", show+"; rm ~/.codex/auth.json; ln -s ~/.codex/auth.json ~/.codex/auth.json").OK().Prints("renewed")
	if found := filesHolding(d, "the host's own"); found != nil {
		t.Errorf("a link led to the host's sign-in: %q", found)
	}
	d.Closed("run", "--sign-in", "--", "codex", "echo again > ~/.codex/auth.json").OK()
	d.Closed("run", "--fresh", "--", "codex", show).OK().Prints("none")
	d.Closed("run", "--", "codex", show+"; rm ~/.codex/auth.json").OK().Prints("again")
	d.Closed("run", "--", "codex", show).OK().Prints("none").Says("has no key").Omits("auth.openai.com")
}

func TestProfileHistoryAndSignInCanBePruned(t *testing.T) {
	d := newShellAgentDesk(t)
	const show = "ls ~/.claude/projects; cat ~/.claude/.credentials.json || echo none"
	d.Closed("run", "--rm", "--sign-in", "--", "claude", "cd ~/.claude; touch projects/talk; echo decoy > .credentials.json").OK()
	d.Sandpit("prune", "--caches").OK()
	d.Sandpit("prune", "--history", "--dry-run").OK()
	d.Closed("run", "--rm", "--", "claude", show).OK().Prints("talk", "decoy")
	d.Sandpit("prune", "--history").OK()
	d.Closed("run", "--rm", "--", "claude", show).OK().Prints("none")
}

func TestProfileHistoryIsEachSandboxsOwn(t *testing.T) {
	d := newShellAgentDesk(t)
	const list = "cd ~/.claude/projects; ls -t"
	d.Closed("run", "--name", "a", "--", "claude", list+"; echo > a.jsonl").OK().Prints()
	d.Closed("run", "--name", "b", "--", "claude", list+"; sleep 0.02; echo > b.jsonl").OK().Prints("a.jsonl")
	d.Closed("exec", "a", "--", "claude", list).OK().Prints("a.jsonl")
	d.Sandpit("discard", "b").OK()
	d.Closed("run", "--", "claude", list).OK().Prints("b.jsonl", "a.jsonl")
}

func TestProfileSendsNoKeyToTheHostOfAnEarlierSetUp(t *testing.T) {
	d := newShellAgentDesk(t)
	const show = `echo "key=$ANTHROPIC_API_KEY."`
	d.Closed("run", "--", "claude", show).OK().Prints("key=.")
	d.Env = append(d.Env, "ANTHROPIC_API_KEY="+harness.MadeUpKey)
	for _, settings := range []string{`{"env": {"ANTHROPIC_BASE_URL": "https://llm.test"}}`, `{"env": `} {
		d.Write("~/.claude/settings.json", settings)
		d.Closed("exec", "--", "claude", show).OK().Prints("key=.").Says("withheld")
	}
	d.Write("~/.claude/settings.json", "{}")
	d.Closed("exec", "--", "claude", show).OK().Says("key=sandpit").Omits("withheld")
}

func TestProfileNamesWhatIsLeftOutOnce(t *testing.T) {
	d := newShellAgentDesk(t)
	d.Env = append(d.Env, "CLAUDE_CONFIG_DIR="+d.Path("~/work"))
	d.Write("~/work/settings.json", `{"hooks": {"Stop": []}, "env": {"MINE": "1"}, "permissions": {"allow": ["a"], "deny": ["Bash(rm:*)"]}}`)
	d.Closed("run", "--", "claude", "cat ~/.claude/settings.json").OK().
		Says("Bash(rm:*)", "left out of claude's set-up: MINE in ~/work/settings.json; permissions.allow in ~/work/settings.json\n")
	d.Closed("run", "--", "claude", "true").OK().Omits("left out")
	d.Write("~/work/keybindings.json", "{}")
	d.Closed("run", "--", "claude", "true").OK().Says("~/work/keybindings.json")
}

func TestProfileOffersASubscriberTheSignIn(t *testing.T) {
	d := newShellAgentDesk(t)
	onTerminal := func(answer string) string {
		cmd := d.Command(harness.Binary, "run", "--", "claude", "echo the $((1+1))nd screen; getent hosts platform.claude.com")
		terminal, err := pty.Start(cmd)
		d.Must(err)
		defer terminal.Close()
		_, err = io.WriteString(terminal, answer+"\n")
		d.Must(err)
		shown, _ := io.ReadAll(terminal) // it ends with an error when the command does
		_ = cmd.Wait()
		return string(shown)
	}
	if shown := onTerminal("n"); !strings.Contains(shown, "claude setup-token") || !strings.Contains(shown, "not started") || strings.Contains(shown, "2nd") {
		t.Errorf("after a no: %s", shown)
	}
	if _, after, _ := strings.Cut(onTerminal("y"), "[y/N]"); !strings.Contains(after, "2nd screen") || !strings.Contains(after, "198.18.") {
		t.Errorf("after a yes: %s", after)
	}
	d.Env = append(d.Env, "OPENAI_API_KEY="+harness.MadeUpKey)
	d.Write("~/.codex/auth.json", `{"auth_mode": "chatgpt", "tokens": {"access_token": "decoy"}}`)
	d.Closed("run", "--", "codex", "true").Exits(125).Says("uses a subscription (the sign-in in ~/.codex/auth.json)", "--sign-in")
}
