package profile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/secret"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func claudeCode() Profile {
	return Profile{
		Name: "claude-code", Command: "claude",
		History: ".claude/projects", SignInFile: ".claude/.credentials.json", folder: ".claude",
		instructions: "CLAUDE.md rules commands agents skills output-styles hooks",
		extras:       "plugins/installed_plugins.json keybindings.json",
		signInAdvice: "run `claude setup-token` once and set CLAUDE_CODE_OAUTH_TOKEN to what it prints, " +
			"or run `sandpit run --sign-in -- claude` and type /login",
		Offer:   offer("type /login"),
		resolve: resolveClaude,
	}
}

const (
	// claudeLimits choose a model or hold the agent back, so any file may have them.
	claudeLimits = `model fallbackModel modelOverrides availableModels forceLoginOrgUUID
		permissions.deny permissions.ask`
	// claudePreferences lacks permissions.allow, which remembers whole command lines, tokens and all.
	claudePreferences = claudeLimits + ` effortLevel alwaysThinkingEnabled advisorModel agent fastMode outputStyle
		language theme editorMode attribution includeCoAuthoredBy cleanupPeriodDays spinnerTipsEnabled respectGitignore
		permissions.defaultMode skipDangerousModePermissionPrompt disableAllHooks`
	// claudeRouting is honoured outside.
	claudeRouting = " env apiKeyHelper awsCredentialExport forceLoginMethod"
)

// claudeFiles are Claude Code's settings.
type claudeFiles struct {
	state, user source
	// servers is the project's .mcp.json.
	servers jsonvalue.Value
	// project are seen inside unless they hold a key. flag is that of --settings.
	project, flag, managed []source
}

// layers returns them from the weakest to the strongest.
func (c claudeFiles) layers() []source {
	return slices.Concat([]source{c.user}, c.project, c.flag, c.managed)
}

func (c claudeFiles) setting(key string) (s setting) {
	for _, f := range c.layers() {
		s = f.at(key).or(s)
	}
	return s
}

func (r *resolver) readClaudeFiles() (c claudeFiles) {
	moved := r.get("CLAUDE_CONFIG_DIR")
	r.dir = r.path(cmp.Or(moved.value, "~/.claude"))
	if c.state = r.readJSON(filepath.Join(r.dir, ".config.json")); c.state.text == nil {
		c.state = r.readJSON(filepath.Join(r.path(cmp.Or(moved.value, "~")), ".claude.json"))
	}
	if len(r.Policy.MCP) > 0 { // the agent says what is wrong with it
		c.servers, _ = ParseSettings(r.read(filepath.Join(r.Project, ".mcp.json")).text)
	}
	sources := r.flags("--setting-sources")
	loads := func(kind string) bool { return sources == nil || strings.Contains(sources[len(sources)-1], kind) }
	if loads("user") {
		c.user = r.readJSON(filepath.Join(r.dir, "settings.json"))
	}
	if loads("project") {
		c.project = append(c.project, r.readJSON(filepath.Join(r.Dir, ".claude/settings.json")))
	}
	for _, dir := range slices.Compact([]string{r.Project, r.Dir}) {
		if loads("local") {
			c.project = append(c.project, r.readJSON(filepath.Join(dir, ".claude/settings.local.json")))
		}
	}
	if given := r.flag("--settings"); strings.HasPrefix(strings.TrimSpace(given.value), "{") {
		inline, _ := ParseSettings([]byte(given.value)) // the agent refuses what can't be read
		c.flag = []source{{shown: given.name, json: inline}}
	} else if given.isSet() {
		c.flag = []source{r.readJSON(r.path(given.value))}
	}
	dropIns, _ := filepath.Glob(r.systemPath("claude-code/managed-settings.d/*.json"))
	for _, path := range append([]string{r.systemPath("claude-code/managed-settings.json")}, dropIns...) {
		c.managed = append(c.managed, r.readJSON(path))
	}
	for _, f := range append([]source{c.state}, c.layers()...) {
		for _, variable := range f.json.Get("env").Members() {
			r.variables[variable.Key] = f.setting(variable.Key, variable.Value.Text())
		}
	}
	if again := r.get("CLAUDE_CONFIG_DIR"); again.file != "" && r.path(again.value) != r.dir {
		r.refuse("%s moves the settings from within them; export it in your shell instead", again)
	}
	return c
}

func resolveClaude(r *resolver) func(*home) {
	c := r.readClaudeFiles()
	r.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	r.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1")
	r.resolveClaudeProvider(c)
	r.carryClaudeVariables()

	// Its own sandbox can't start inside ours, and only managed settings beat a project's.
	managed := newSettings()
	for _, f := range c.managed {
		managed.merge(f, claudeLimits)
	}
	managed.turn(false, "sandbox.enabled")
	r.System = map[string]string{"/etc/claude-code/managed-settings.json": managed.String() + "\n"}

	// A file that the agent can't see inside has its limits copied into the user's.
	var unseen []source
	for _, f := range c.project {
		if r.holdsClaudeKey(f) && r.hideInProject(f) {
			unseen = append(unseen, f)
			continue
		}
		for _, variable := range f.json.Get("env").Members() {
			r.seenInside[variable.Key] = true
		}
	}
	for _, f := range c.flag {
		inHome, inProject := strings.HasPrefix(f.shown, "~/"), strings.HasPrefix(f.path, r.Project+"/")
		if inHome && f.text != nil {
			r.files[f.shown[len("~/"):]], unseen = []byte("{}\n"), append(unseen, f)
		} else if (inProject || f.path == "") && r.holdsClaudeKey(f) {
			r.refuse("--settings gives a key, which the agent could read; put that in your shell or your own settings")
		}
	}
	return func(h *home) { configureClaude(h, c, unseen) }
}

// holdsClaudeKey reports whether the agent would take a real key from a file, in the place of its placeholder.
func (r *resolver) holdsClaudeKey(f source) bool {
	return slices.ContainsFunc(r.keys, func(k key) bool { return k.file == f.shown && k.isSet() }) ||
		slices.ContainsFunc(f.json.Get("env").Members(), func(m jsonvalue.Member) bool {
			return r.consulted[m.Key] && secret.IsCredentialName(m.Key) && len(m.Value.Text()) >= 8
		})
}

// carryClaudeVariables brings in those that choose a model or tune it.
func (r *resolver) carryClaudeVariables() {
	r.carry(strings.Fields(`ANTHROPIC_BETAS ANTHROPIC_WORKSPACE_ID API_TIMEOUT_MS MAX_THINKING_TOKENS ENABLE_TOOL_SEARCH
		CLAUDE_CODE_EFFORT_LEVEL CLAUDE_CODE_ATTRIBUTION_HEADER CLAUDE_CODE_AUTO_COMPACT_WINDOW CLAUDE_CODE_USE_GATEWAY
		CLAUDE_CODE_USE_GATEWAY_AUTH DISABLE_INTERLEAVED_THINKING BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS`)...)
	for _, name := range r.names() {
		own := strings.HasPrefix(name, "ANTHROPIC_") || strings.HasPrefix(name, "CLAUDE_CODE_")
		tunes := own && strings.Contains(name, "_MODEL") && !strings.HasSuffix(name, "_URL") ||
			strings.Contains(name, "ABLE_PROMPT_CACHING") || strings.HasPrefix(name, "CLAUDE_CODE_MAX_") ||
			strings.HasPrefix(name, "CLAUDE_CODE_DISABLE_")
		if tunes && !secret.IsCredentialName(name) {
			r.carry(name)
		}
	}
	for _, name := range r.Names {
		if strings.HasPrefix(name, "ANTHROPIC_") && !r.consulted[name] && r.shell(name) != "" && !r.get(name).inPolicy {
			r.leftOut = append(r.leftOut, name)
		}
	}
}

func configureClaude(h *home, c claudeFiles, unseen []source) {
	user := newSettings()
	h.pick(user, c.user, claudePreferences)
	h.carryHooks(user, c.user)
	h.leaveRest(c.user, claudePreferences+claudeRouting+" sandbox hooks")
	for _, f := range unseen {
		user.merge(f, claudeLimits)
	}
	for _, f := range slices.Concat(unseen, c.managed) {
		h.leaveRest(f, claudeLimits+claudeRouting+" sandbox")
	}
	if h.SkipPrompts {
		user.set("permissions.defaultMode", jsonvalue.NewString("bypassPermissions"))
		user.set("permissions.ask", jsonvalue.NewArray())
		user.turn(true, "skipDangerousModePermissionPrompt")
	}
	if slices.ContainsFunc(h.keys, func(k key) bool { return k.variable == claudeHelperKey }) {
		user.set("apiKeyHelper", jsonvalue.NewString(`echo "$`+claudeHelperKey+`"`))
	}
	h.write(".claude/settings.json", user)

	state := newSettings()
	h.pick(state, c.state, "theme editorMode verbose autoCompactEnabled preferredNotifChannel")
	ofProject := c.state.json.Get("projects").Get(h.user.Project)
	// Here they beat those of the project's own file.
	servers := h.guardedServers(c.state, c.state.json.Get("mcpServers"), ofProject.Get("mcpServers"))
	for _, server := range h.guardedServers(source{}, c.servers.Get("mcpServers")).Members() {
		servers.Set(server.Key, server.Value)
	}
	state.turn(true, "hasCompletedOnboarding", "hasSeenAutoDefaultNudge", "hasSeenAutoDefaultNotice")
	trusted := jsonvalue.NewObject(jsonvalue.Field("hasTrustDialogAccepted", jsonvalue.NewBool(true)))
	if servers.Len() > 0 {
		trusted.Set("mcpServers", servers)
	}
	state.set("projects", jsonvalue.NewObject(jsonvalue.Field(h.Project, trusted)))
	if key := h.Env["ANTHROPIC_API_KEY"]; key != "" {
		const remembered = 20 // it knows a key by its last characters
		ending := jsonvalue.NewString(key[max(0, len(key)-remembered):])
		state.set("customApiKeyResponses.approved", jsonvalue.NewArray(ending))
	}
	h.write(".claude.json", state)
}
