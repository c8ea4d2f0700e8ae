package e2e

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// newShellAgentDesk has a shell under each agent's name, for what a profile does whatever the program is.
func newShellAgentDesk(t *testing.T) *desk {
	t.Parallel()
	d := newDesk(t)
	for _, name := range []string{"claude", "codex"} {
		d.write(d.bin+"/"+name, "#!/bin/sh\nexec sh -ec \"$1\"\n")
	}
	return d
}

func TestProfileIsChosenByNameAndExplainsAMissingKey(t *testing.T) {
	d := newShellAgentDesk(t)
	d.closed("run", "--", "claude", "true").ok().says("profile claude-code: allows api.anthropic.com", "set ANTHROPIC_API_KEY", "claude setup-token")
	d.env = append(d.env, "ANTHROPIC_API_KEY="+madeUpKey)
	const show = `echo "key=$ANTHROPIC_API_KEY."`
	d.closed("run", "--", "claude", show).ok().says("key=sandpit").omits("has no key", madeUpKey)
	d.closed("exec", "--", "claude", show).ok().says("key=sandpit")
	d.closed("run", "--profile", "none", "--", "claude", show).ok().prints("key=.").omits("profile claude-code")
	d.closed("exec", "--", "claude", show).ok().prints("key=.").says("made without claude's hosts and key")
	d.closed("run", "--profile", "claude-cod", "--", "true").exits(125).says(`did you mean "claude-code"?`)
	d.closed("run", "--skip-prompts", "--", "true").exits(125).says("need an agent's profile")
	d.policy("profiles: []")
	d.closed("run", "--", "claude", show).ok().prints("key=.")
}

func TestProfileKeepsHistoryButNothingPlanted(t *testing.T) {
	d := newShellAgentDesk(t)
	d.write("~/.claude/settings.json", `{"model": "mine", "env": {"TOKEN": "decoy"}}`)
	d.write("~/.claude/.credentials.json", "decoy")
	const look = "cd ~/.claude; ls projects; grep -rhE 'mine|decoy|planted' . || true"
	d.closed("run", "--rm", "--", "claude", "cd ~/.claude; touch projects/talk; echo planted | tee settings.json CLAUDE.md").ok()
	d.closed("run", "--", "claude", look).ok().prints("talk", `  "model": "mine"`)
	d.closed("run", "--fresh", "--", "claude", "ls -A ~/.claude; ! grep mine ~/.claude/settings.json").ok().prints("settings.json")
	d.outside("! grep -r planted ~/.claude; test ! -e ~/.claude/projects").ok()
	d.write("~/other/file", "")
	d.dir = d.path("~/other")
	d.closed("run", "--", "claude", look).ok().prints(`  "model": "mine"`)
}

func TestProfileSignInLastsPerProject(t *testing.T) {
	d := newShellAgentDesk(t)
	d.write("~/.codex/auth.json", "the host's own")
	const show = "cat ~/.codex/auth.json || echo none"
	d.closed("run", "--rm", "--sign-in", "--", "codex", show+"; echo first > ~/.codex/auth.json").ok().prints("none").says("auth.openai.com", "can read its tokens")
	d.closed("run", "--", "codex", show+"; cd ~/.codex; echo renewed > new; mv new auth.json").ok().prints("first").says("auth.openai.com")
	d.closed("run", "--", "codex", show+"; rm ~/.codex/auth.json; ln -s ~/.codex/auth.json ~/.codex/auth.json").ok().prints("renewed")
	if found := d.filesHolding("the host's own"); found != nil {
		t.Errorf("a link led to the host's sign-in: %q", found)
	}
	d.closed("run", "--sign-in", "--", "codex", "echo again > ~/.codex/auth.json").ok()
	d.closed("run", "--fresh", "--", "codex", show).ok().prints("none")
	d.closed("run", "--", "codex", show+"; rm ~/.codex/auth.json").ok().prints("again")
	d.closed("run", "--", "codex", show).ok().prints("none").says("has no key").omits("auth.openai.com")
}

func TestProfileHistoryAndSignInCanBePruned(t *testing.T) {
	d := newShellAgentDesk(t)
	const show = "ls ~/.claude/projects; cat ~/.claude/.credentials.json || echo none"
	d.closed("run", "--rm", "--sign-in", "--", "claude", "cd ~/.claude; touch projects/talk; echo decoy > .credentials.json").ok()
	d.sandpit("prune", "--caches").ok()
	d.sandpit("prune", "--history", "--dry-run").ok()
	d.closed("run", "--rm", "--", "claude", show).ok().prints("talk", "decoy")
	d.sandpit("prune", "--history").ok()
	d.closed("run", "--rm", "--", "claude", show).ok().prints("none")
}

func TestProfileHistoryIsEachSandboxsOwn(t *testing.T) {
	d := newShellAgentDesk(t)
	const list = "cd ~/.claude/projects; ls -t"
	d.closed("run", "--name", "a", "--", "claude", list+"; echo > a.jsonl").ok().prints()
	d.closed("run", "--name", "b", "--", "claude", list+"; sleep 0.02; echo > b.jsonl").ok().prints("a.jsonl")
	d.closed("exec", "a", "--", "claude", list).ok().prints("a.jsonl")
	d.sandpit("discard", "b").ok()
	d.closed("run", "--", "claude", list).ok().prints("b.jsonl", "a.jsonl")
}

func TestProfileSendsNoKeyToTheHostOfAnEarlierSetUp(t *testing.T) {
	d := newShellAgentDesk(t)
	const show = `echo "key=$ANTHROPIC_API_KEY."`
	d.closed("run", "--", "claude", show).ok().prints("key=.")
	d.env = append(d.env, "ANTHROPIC_API_KEY="+madeUpKey)
	for _, settings := range []string{`{"env": {"ANTHROPIC_BASE_URL": "https://llm.test"}}`, `{"env": `} {
		d.write("~/.claude/settings.json", settings)
		d.closed("exec", "--", "claude", show).ok().prints("key=.").says("withheld")
	}
	d.write("~/.claude/settings.json", "{}")
	d.closed("exec", "--", "claude", show).ok().says("key=sandpit").omits("withheld")
}

func TestProfileNamesWhatIsLeftOutOnce(t *testing.T) {
	d := newShellAgentDesk(t)
	d.env = append(d.env, "CLAUDE_CONFIG_DIR="+d.path("~/work"))
	d.write("~/work/settings.json", `{"hooks": {"Stop": []}, "env": {"MINE": "1"}, "permissions": {"allow": ["a"], "deny": ["Bash(rm:*)"]}}`)
	d.closed("run", "--", "claude", "cat ~/.claude/settings.json").ok().
		says("Bash(rm:*)", "left out of claude's set-up: MINE in ~/work/settings.json; permissions.allow in ~/work/settings.json\n")
	d.closed("run", "--", "claude", "true").ok().omits("left out")
	d.write("~/work/keybindings.json", "{}")
	d.closed("run", "--", "claude", "true").ok().says("~/work/keybindings.json")
}

func TestProfileOffersASubscriberTheSignIn(t *testing.T) {
	d := newShellAgentDesk(t)
	onTerminal := func(answer string) string {
		cmd := d.command(binary, "run", "--", "claude", "echo the $((1+1))nd screen; getent hosts platform.claude.com")
		terminal, err := pty.Start(cmd)
		d.must(err)
		defer terminal.Close()
		_, err = io.WriteString(terminal, answer+"\n")
		d.must(err)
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
	d.env = append(d.env, "OPENAI_API_KEY="+madeUpKey)
	d.write("~/.codex/auth.json", `{"auth_mode": "chatgpt", "tokens": {"access_token": "decoy"}}`)
	d.closed("run", "--", "codex", "true").exits(125).says("uses a subscription (the sign-in in ~/.codex/auth.json)", "--sign-in")
}
