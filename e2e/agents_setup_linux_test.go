package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

func TestSkillsHooksAndServersComeAlong(t *testing.T) {
	d := newShellAgentDesk(t)
	token := "ghp_" + "Zx81LmQp04TtRv7BnKd93HsWa2YcUe56FgJo"
	d.write("~/dotfiles/pdf/SKILL.md", "Run scripts/fill.\n")
	d.write("~/dotfiles/pdf/scripts/fill", "#!/bin/sh\ncat \"$(dirname $0)/../form.txt\"\n")
	d.write("~/dotfiles/pdf/form.txt", "form\n")
	d.write("~/dotfiles/pdf/upload.sh", "TOKEN="+token+"\n")
	d.write("~/diary", "decoy\n")
	d.write("~/tools/check", "#!/bin/sh\necho checked\n")
	d.write("~/.claude/hooks/log.jsonl", "decoy\n")
	d.write("~/.claude/settings.json", `{"hooks": {"Stop": [{"hooks": [
		{"type": "command", "command": "~/tools/check >>~/diary"}, {"type": "command", "command": "notify `+token+`"}]}]}}`)
	d.write("~/.claude.json", `{"projects": {}, "mcpServers": {"echo": {"command": "cat"}}}`)
	d.outside(`mkdir ~/.claude/skills; ln -s ~/dotfiles/pdf ~/.claude/skills; ln -s ~/diary ~/dotfiles/pdf/link
		sandpit policy import ~/.claude.json -o sandpit.yaml; sandpit policy trust`).ok()
	d.closed("run", "--", "claude", "~/.claude/skills/pdf/scripts/fill; ~/tools/check").ok().prints("form", "checked").
		says("upload.sh (it holds a secret)", "a Stop hook in ~/.claude/settings.json (it holds a secret)").
		omits("mcpServers", "outside the project")
	d.closed("run", "--", "claude", "grep -rh . ~/.claude ~/.claude.json ~/diary || true").
		says("~/tools/check", `"connect"`).omits(token, "decoy")
	d.closed("run", "--fresh", "--", "claude", "grep -rh . ~/.claude ~/.claude.json ~/tools || true").omits("check", "connect")
}

func TestAgentsRunTheUsersHooks(t *testing.T) {
	for _, agent := range []struct{ settings, host, key, command string }{
		{".claude/settings.json", "api.anthropic.com", "ANTHROPIC_API_KEY", "claude -p hello"},
		{".gemini/settings.json", "generativelanguage.googleapis.com", "GEMINI_API_KEY", "gemini -m gemini-3.5-flash-lite -p hello"},
		{".codex/hooks.json", "api.openai.com", "OPENAI_API_KEY", "codex exec hello"},
	} {
		t.Run(agent.key, func(t *testing.T) {
			d := newAgentDesk(t, agent.host, "say: Done.")
			d.env = append(d.env, agent.key+"="+madeUpKey)
			d.write("~/tools/greet", "#!/bin/sh\necho hooked >"+d.path("greeted")+"\n")
			d.write("~/"+agent.settings, `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "$HOME/tools/greet"}]}]}}`)
			// Codex runs only a hook that the user has trusted, which it knows by its place and its hash.
			trusted := sha256.Sum256([]byte(`{"event_name":"session_start","hooks":[{"async":false,` +
				`"command":"$HOME/tools/greet","timeout":600,"type":"command"}]}`))
			d.write("~/.codex/config.toml", fmt.Sprintf("[hooks.state.'%s:session_start:0:0']\ntrusted_hash = 'sha256:%x'\n",
				d.path("~/.codex/hooks.json"), trusted))
			d.closed(append([]string{"run", "--"}, strings.Fields(agent.command)...)...).ok().says("Done.")
			d.sandpit("diff").ok().says("+hooked")
		})
	}
}
