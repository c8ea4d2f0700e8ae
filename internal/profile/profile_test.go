package profile

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/policy"
)

type files map[string]string

// person is a user's set-up. Files are under the home, which has the project in p and /etc in etc.
type person struct {
	command, env, policy string
	files                files
	change               func(*User)
}

// outcome is what a first start comes to.
type outcome struct {
	policy policy.Policy
	routes []Route
	keys   Keys
	notes  []string
	err    error
}

func (p person) user(t *testing.T) User {
	t.Helper()
	home := t.TempDir()
	for name, content := range p.files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(filepath.Join(home, name), []byte(strings.ReplaceAll(content, "$HOME", home)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{}
	for pair := range strings.FieldsSeq(strings.ReplaceAll(p.env, "$HOME", home)) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	rules, err := policy.Parse(home+"/p/sandpit.yaml", []byte("version: 1\n"+p.policy), home)
	if err != nil {
		t.Fatal(err)
	}
	user := User{
		Home: home, Project: home + "/p", Command: strings.Fields(p.command), Policy: rules, Personal: true, etc: home + "/etc",
		Lookup: func(name string) (string, bool) { return env[name], env[name] != "" }, Names: slices.Collect(maps.Keys(env)),
		Writable: func(path string) bool { return strings.HasPrefix(path, home+"/p/") },
	}
	if p.change != nil {
		p.change(&user)
	}
	return user
}

func (p person) start(t *testing.T) (o outcome) {
	t.Helper()
	user := p.user(t)
	profiles, _ := Choose(user.Policy.Profiles, user.Command)
	var added Added
	if o.routes, o.err = Resolve(profiles, user); o.err == nil {
		o.policy, added, o.notes, o.err = Apply(o.routes, user.Policy)
	}
	if o.err == nil {
		user.Policy = added.Without(o.policy)
		o.routes, o.keys, o.err = Open(t.Context(), profiles, user, o.policy, added)
	}
	return o
}

// String lists the hosts that are allowed, and where each real value may go.
func (o outcome) String() string {
	if o.err != nil {
		return "refused: " + o.err.Error()
	}
	var parts []string
	for _, rule := range o.policy.Network {
		parts = append(parts, rule.Host)
	}
	for _, name := range slices.Sorted(maps.Keys(o.keys.Values)) {
		if value := o.keys.Values[name]; value != "" {
			parts = append(parts, fmt.Sprint(value, o.policy.Secrets[policy.EnvName(name)].Hosts))
		}
	}
	return strings.Join(parts, " ")
}

func (o outcome) home() Home { return o.routes[0].Furnish(Setup{Project: "/p"}) }

func TestTheUsersRuleForTheModelHostWins(t *testing.T) {
	path, _ := policy.ParsePath("/v1/files")
	for rules, want := range map[string]string{
		"": "api.anthropic.com issued",
		`network: [{host: "*", mode: read-only}]`:                     "api.anthropic.com issued",
		`network: [{host: "*", replay: /r.jsonl}]`:                    "* /r.jsonl",
		`network: [{host: "*.anthropic.com", script: /m.yaml}]`:       "*.anthropic.com /m.yaml",
		`network: [{host: api.anthropic.com, paths: [/v1/messages]}]`: "no rule allows this method and path",
		`network: [{host: "*", mode: deny}]`:                          "a rule denies this host",
	} {
		o := person{command: "claude", env: "ANTHROPIC_API_KEY=key1", policy: rules}.start(t)
		rule, got := o.policy.Network.Route(anthropicHost, 443).Match("POST", path)
		if got = cmp.Or(got, rule.Host+" "+string(rule.Credentials)+string(rule.Backend())); o.err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", rules, got, o.err, want)
		}
	}
}

func TestHomeCopiesPreferencesAndNoCredentials(t *testing.T) {
	given := files{
		".claude/settings.json":     "\ufeff" + `{"model": "mine", "env": {"K": "decoy"}, "hooks": "decoy", "permissions": {"allow": ["decoy"]}}`,
		".claude.json":              `{"theme": "mine", "primaryApiKey": "decoy", "mcpServers": {"a": "decoy"}}`,
		".claude/.credentials.json": "decoy",
		".claude/skills/a/SKILL.md": "mine",
		".claude/skills/a/id_rsa":   "decoy",
		".codex/config.toml": "model = 'mine'\r\nmodel_provider = 'a'\r\n[mcp_servers.a]\r\ncommand = 'decoy'\r\n[model_providers.a]\r\n" +
			"experimental_bearer_token = 'decoy'\r\nhttp_headers = {X-Key = 'decoy'}\r\n[model_providers.b]\r\nexperimental_bearer_token = 'decoy'\r\n",
		".gemini/settings.json":   "{ // a comment\n" + `"model": {"name": "mine//"}, /* another */ "mcpServers": {"a": "decoy"}}`,
		".pi/agent/settings.json": `{"theme": "mine", "shellCommandPrefix": "decoy"}`,
		".pi/agent/models.json": `{"providers": {"a": {"baseUrl": "https://a.test", "apiKey": "decoy", "headers": {"X-Id": "decoy-0123456789-0123456789"},
			"models": [{"id": "m", "headers": {"Authorization": "Bearer decoy"}}]}, "b": {"headers": {"X-Key": "decoy"}}}}`,
	}
	copied := 0
	for command, leftOut := range map[string]string{
		"claude": "K in ~/.claude/settings.json; mcpServers in ~/.claude.json; permissions.allow in ~/.claude/settings.json; " +
			"~/.claude/CLAUDE.md (what isn't a prompt); ~/.claude/skills/a/id_rsa (it holds a secret)",
		"codex": "mcp_servers in ~/.codex/config.toml", "gemini": "mcpServers in ~/.gemini/settings.json",
		"pi": "shellCommandPrefix in ~/.pi/agent/settings.json",
	} {
		o := person{command: command, files: given, change: func(u *User) {
			if err := os.Symlink(".credentials.json", filepath.Join(u.Home, ".claude/CLAUDE.md")); err != nil {
				t.Fatal(err)
			}
		}}.start(t)
		if o.err != nil {
			t.Fatal(o.err)
		}
		home := o.home()
		home.Files["the record"] = fmt.Append(nil, o.policy, o.notes, o.routes[0].System)
		for name, content := range home.Files {
			if copied += strings.Count(string(content), "mine"); strings.Contains(string(content), "decoy") {
				t.Errorf("%s: %s", name, content)
			}
		}
		if got := strings.Join(home.LeftOut, "; "); got != leftOut {
			t.Errorf("%s leaves out %s", command, got)
		}
	}
	if copied != 6 {
		t.Errorf("%d preferences were copied, want 6", copied)
	}
}

func TestBrokenSettingsAreAnnouncedWhereNoKeyIsAtStake(t *testing.T) {
	o := person{command: "claude", files: files{".claude.json": `{"theme": `}}.start(t)
	if !strings.Contains(fmt.Sprint(o.notes), ".claude.json can't be read") || !strings.Contains(string(o.home().Files[".claude.json"]), "hasCompletedOnboarding") {
		t.Errorf("got %q", o.notes)
	}
}

func TestWhatHoldsClaudeBackIsKept(t *testing.T) {
	o := person{command: "claude", files: files{
		".claude/settings.json":                     `{"permissions": {"deny": ["mine"]}}`,
		"p/.claude/settings.local.json":             `{"env": {"ANTHROPIC_API_KEY": "key1-0123"}, "permissions": {"deny": ["local"], "defaultMode": "bypassPermissions"}}`,
		"etc/claude-code/managed-settings.json":     `{"permissions": {"deny": ["ours"]}}`,
		"etc/claude-code/managed-settings.d/a.json": `{"permissions": {"deny": ["more"]}}`,
	}}.start(t)
	settings := strings.Join(strings.Fields(string(o.home().Files[".claude/settings.json"])), "")
	if settings != `{"permissions":{"deny":["mine","local"]}}` || fmt.Sprint(o.policy.Files.Hide) != "[/.claude/settings.local.json]" ||
		!strings.Contains(fmt.Sprint(o.routes[0].System), `["ours","more"]`) {
		t.Errorf("got %s, %v, %v", settings, o.policy.Files.Hide, o.routes[0].System)
	}
}

func TestDotenvIsReadAsPeopleWriteIt(t *testing.T) {
	got := parseDotenv([]byte("# A=no\r\nexport A=1 # one\r\nnot an assignment\n  B = \"two # words\"\nC='$A'\nD=${A}x\nE=\rF: 6\rG=\"a\nb\""),
		func(string) string { return "" })
	if want := "map[A:1 B:two # words C:$A D:1x E: F:6 G:a\nb]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

// No file makes a profile panic, or gives the agent a key that the shell holds.
func FuzzSettings(f *testing.F) {
	f.Add(`{"env": {"CLAUDE_CODE_USE_VERTEX": 1}, "providers": {"a": {"apiKey": "$K", "headers": {"a": "b"}, "models": [{}]}}}`)
	f.Add("model_provider = 'a'\n[model_providers.a]\nhttp_headers = {a = 'b'}\n")
	f.Add("GOOGLE_GENAI_USE_VERTEXAI=true\nGEMINI_CLI_CUSTOM_HEADERS=a:b,key:c")
	f.Fuzz(func(t *testing.T, text string) {
		given := files{}
		for name := range strings.FieldsSeq(`.claude/settings.json .codex/config.toml .gemini/.env .gemini/settings.json
			.pi/agent/models.json .pi/agent/settings.json`) {
			given[name] = text
		}
		user := person{env: "ANTHROPIC_API_KEY=zq-decoy", files: given}.user(t)
		for _, p := range all() {
			routes, err := Resolve([]Profile{p}, user)
			if err != nil || strings.Contains(text, "ANTHROPIC_API_KEY") || strings.Contains(text, "zq-") {
				continue
			}
			merged, _, notes, _ := Apply(routes, user.Policy)
			if all := fmt.Sprintf("%v %s %s", merged, notes, routes[0].Furnish(Setup{}).Files); strings.Contains(all, "zq-decoy") {
				t.Error(all)
			}
		}
	})
}
