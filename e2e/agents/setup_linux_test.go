package agents_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestSkillsHooksAndServersComeAlong(t *testing.T) {
	d := newShellAgentDesk(t)
	token := "ghp_" + "Zx81LmQp04TtRv7BnKd93HsWa2YcUe56FgJo"
	d.Write("~/dotfiles/pdf/SKILL.md", "Run scripts/fill.\n")
	d.Write("~/dotfiles/pdf/scripts/fill", "#!/bin/sh\ncat \"$(dirname $0)/../form.txt\"\n")
	d.Write("~/dotfiles/pdf/form.txt", "form\n")
	d.Write("~/dotfiles/pdf/upload.sh", "TOKEN="+token+"\n")
	d.Write("~/diary", "decoy\n")
	d.Write("~/tools/check", "#!/bin/sh\necho checked\n")
	d.Write("~/.claude/hooks/log.jsonl", "decoy\n")
	d.Write("~/.claude/settings.json", `{"hooks": {"Stop": [{"hooks": [
		{"type": "command", "command": "~/tools/check >>~/diary"}, {"type": "command", "command": "notify `+token+`"}]}]}}`)
	d.Write("~/.claude.json", `{"projects": {}, "mcpServers": {"echo": {"command": "cat"}}}`)
	d.Outside(`mkdir ~/.claude/skills; ln -s ~/dotfiles/pdf ~/.claude/skills; ln -s ~/diary ~/dotfiles/pdf/link
		sandpit policy import ~/.claude.json -o sandpit.yaml; sandpit policy trust`).OK()
	d.Closed("run", "--", "claude", "~/.claude/skills/pdf/scripts/fill; ~/tools/check").OK().Prints("form", "checked").
		Says("upload.sh (it holds a secret)", "a Stop hook in ~/.claude/settings.json (it holds a secret)").
		Omits("mcpServers", "outside the project")
	d.Closed("run", "--", "claude", "grep -rh . ~/.claude ~/.claude.json ~/diary || true").
		Says("~/tools/check", `"connect"`).Omits(token, "decoy")
	d.Closed("run", "--fresh", "--", "claude", "grep -rh . ~/.claude ~/.claude.json ~/tools || true").Omits("check", "connect")
}

func TestAgentsRunTheUsersHooks(t *testing.T) {
	for _, agent := range []struct{ settings, host, key, command string }{
		{".claude/settings.json", "api.anthropic.com", "ANTHROPIC_API_KEY", "claude -p hello"},
		{".gemini/settings.json", "generativelanguage.googleapis.com", "GEMINI_API_KEY", "gemini -m gemini-3.5-flash-lite -p hello"},
		{".codex/hooks.json", "api.openai.com", "OPENAI_API_KEY", "codex exec hello"},
	} {
		t.Run(agent.key, func(t *testing.T) {
			d := harness.NewAgentMachine(t, agent.host, "say: Done.")
			d.Env = append(d.Env, agent.key+"="+harness.MadeUpKey)
			d.Write("~/tools/greet", "#!/bin/sh\necho hooked >"+d.Path("greeted")+"\n")
			d.Write("~/"+agent.settings, `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "$HOME/tools/greet"}]}]}}`)
			// Codex runs only a hook that the user has trusted, which it knows by its place and its hash.
			trusted := sha256.Sum256([]byte(`{"event_name":"session_start","hooks":[{"async":false,` +
				`"command":"$HOME/tools/greet","timeout":600,"type":"command"}]}`))
			d.Write("~/.codex/config.toml", fmt.Sprintf("[hooks.state.'%s:session_start:0:0']\ntrusted_hash = 'sha256:%x'\n",
				d.Path("~/.codex/hooks.json"), trusted))
			d.Closed(append([]string{"run", "--"}, strings.Fields(agent.command)...)...).OK().Says("Done.")
			d.Sandpit("diff").OK().Says("+hooked")
		})
	}
}
