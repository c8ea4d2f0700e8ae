package profile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func codex() Profile {
	return Profile{
		Name: "codex", Command: "codex",
		History: ".codex/sessions", SignInFile: ".codex/auth.json", folder: ".codex",
		instructions: "AGENTS.md AGENTS.override.md prompts skills hooks", extras: "rules plugins",
		signInAdvice: "run `sandpit run --sign-in -- codex login --device-auth` once in this project, " +
			"or set CODEX_API_KEY",
		Offer:   offer("choose the device code"),
		resolve: resolveCodex,
	}
}

// codexPreferences are the harmless keys of config.toml.
type codexPreferences struct {
	ReviewModel      string `toml:"review_model,omitempty"`
	ReasoningEffort  string `toml:"model_reasoning_effort,omitempty"`
	ReasoningSummary string `toml:"model_reasoning_summary,omitempty"`
	Verbosity        string `toml:"model_verbosity,omitempty"`
	ContextWindow    int64  `toml:"model_context_window,omitempty"`
	CompactLimit     int64  `toml:"model_auto_compact_token_limit,omitempty"`
	ServiceTier      string `toml:"service_tier,omitempty"`
	Personality      string `toml:"personality,omitempty"`
	Instructions     string `toml:"developer_instructions,omitempty"`
}

// codexRouting are the keys that say where prompts go.
type codexRouting struct {
	Model       string                   `toml:"model,omitempty"`
	Provider    string                   `toml:"model_provider,omitempty"`
	OSSProvider string                   `toml:"oss_provider,omitempty"`
	BaseURL     string                   `toml:"openai_base_url,omitempty"`
	ChatGPTURL  string                   `toml:"chatgpt_base_url,omitempty"`
	LoginMethod string                   `toml:"forced_login_method,omitempty"`
	Providers   map[string]codexProvider `toml:"model_providers,omitempty"`
}

// codexSettings are the user's, with each layer laid over the one before.
type codexSettings struct {
	codexPreferences
	codexRouting
	Servers     map[string]map[string]any `toml:"mcp_servers"`
	Hooks       codexHooks                `toml:"hooks"`
	OldProfile  string                    `toml:"profile"`
	OldProfiles map[string]codexRouting   `toml:"profiles"`
	Store       string                    `toml:"cli_auth_credentials_store"`

	layers []source
}

// codexHooks says which hooks the user has trusted, by their files and their places there.
type codexHooks struct {
	State map[string]codexHookState `toml:"state,omitempty"`
}

type codexHookState struct {
	Enabled *bool  `toml:"enabled,omitempty"`
	Hash    string `toml:"trusted_hash,omitempty"`
}

// setting says which layer gave a value: the last that holds it.
func (c codexSettings) setting(name, value string) setting {
	s := setting{name: name, value: value}
	for _, f := range c.layers {
		if text := string(f.text); strings.Contains(text, value) &&
			strings.Contains(text, name[strings.LastIndex(name, ".")+1:]) {
			s = f.setting(name, value)
		}
	}
	// A value may be spelled with escapes, so a suspect layer taints them all.
	s.suspect = slices.ContainsFunc(c.layers, func(f source) bool { return f.suspect && f.text != nil })
	return s
}

func (r *resolver) readCodexSettings() (c codexSettings) {
	r.dir = r.path(cmp.Or(r.get("CODEX_HOME").value, "~/.codex"))
	dotenv := r.read(filepath.Join(r.dir, ".env"))
	for name, value := range parseDotenv(dotenv.text, func(name string) string { return r.shell(name) }) {
		if !strings.HasPrefix(strings.ToUpper(name), "CODEX_") {
			r.variables[name] = dotenv.setting(name, value)
		}
	}
	c.layers = []source{r.read(r.systemPath("codex/config.toml"))}
	if r.flags("--ignore-user-config") == nil {
		c.layers = append(c.layers, r.read(filepath.Join(r.dir, "config.toml")))
	}
	if name := r.flag("--profile", "-p"); name.isSet() {
		c.layers = append(c.layers, r.read(filepath.Join(r.dir, name.value+".config.toml")))
	}
	for _, override := range r.flags("--config", "-c") {
		key, value, _ := strings.Cut(override, "=")
		if toml.Unmarshal([]byte(override), new(struct{})) != nil { // it is then taken for text
			override = key + "=" + strconv.Quote(strings.Trim(value, ` "'`))
		}
		c.layers = append(c.layers, source{shown: "-c", text: []byte(override)})
	}
	c.layers = append(c.layers, r.read(r.systemPath("codex/managed_config.toml")))
	for _, f := range c.layers {
		err := toml.NewDecoder(strings.NewReader(string(f.text))).DisallowUnknownFields().Decode(&c)
		if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
			r.leaveCodexKeys(f, unknown)
		} else if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := placed.Position()
			r.unreadable(f, fmt.Errorf("line %d: %w", line, err))
		} else if err != nil {
			r.unreadable(f, err)
		}
	}
	return c
}

func (r *resolver) leaveCodexKeys(f source, unknown *toml.StrictMissingError) {
	var names []string
	for _, missing := range unknown.Errors {
		name := missing.Key()[0]
		if name == "model_providers" {
			name = strings.Join(missing.Key(), ".")
		}
		// Codex writes the first two by itself.
		if f.path != "" && !slices.Contains(append(names, "projects", "notice", "sandbox_mode"), name) {
			names = append(names, name)
		}
	}
	r.leaveKeys(f, names)
}

// addOtherCodexProfiles is for a later `codex --profile`. Without its file, Codex would go on with this provider.
func (r *resolver) addOtherCodexProfiles() {
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		name, isProfile := strings.CutSuffix(entry.Name(), ".config.toml")
		if !isProfile || r.Home == "" || name == r.flag("--profile", "-p").value {
			continue
		}
		var other struct {
			codexPreferences
			codexRouting
		}
		err := toml.Unmarshal(r.read(filepath.Join(r.dir, entry.Name())).text, &other)
		if err != nil || other.Provider+other.BaseURL+other.ChatGPTURL != "" || other.Providers != nil {
			other.codexRouting = elsewhere(name)
		}
		r.files[".codex/"+entry.Name()], _ = toml.Marshal(other) // strings and numbers always encode
	}
}

// elsewhere makes Codex say that there is no such provider.
func elsewhere(profile string) codexRouting {
	return codexRouting{Provider: "of another sandbox; use sandpit run -- codex -p " + profile}
}

type codexConfig struct {
	codexPreferences
	codexRouting
	SandboxMode     string                       `toml:"sandbox_mode"`
	ApprovalPolicy  string                       `toml:"approval_policy,omitempty"`
	CredentialStore string                       `toml:"cli_auth_credentials_store"`
	CheckForUpdate  bool                         `toml:"check_for_update_on_startup"`
	Analytics       map[string]bool              `toml:"analytics"`
	Features        map[string]bool              `toml:"features"`
	Projects        map[string]map[string]string `toml:"projects"`
	Hooks           codexHooks                   `toml:"hooks,omitempty"`
	Servers         map[string]guardedServer     `toml:"mcp_servers,omitempty"`
}

func resolveCodex(r *resolver) func(*home) {
	c := r.readCodexSettings()
	if c.OldProfile != "" {
		r.refuse("%s is no longer read by Codex; use --profile", c.setting("profile", c.OldProfile))
	}
	chosen := r.flag("--profile", "-p").value
	if _, isOld := c.OldProfiles[chosen]; isOld {
		r.refuse("%s is no longer read by Codex; move it to %s.config.toml", c.setting("profiles."+chosen, ""), chosen)
	}
	for name := range c.OldProfiles {
		if !strings.Contains(name, "/") { // outside, a later `codex --profile` would fail too
			r.files[".codex/"+name+".config.toml"], _ = toml.Marshal(elsewhere(name)) // strings always encode
		}
	}
	r.checkProxy()
	routing := r.resolveCodexProvider(c)
	r.addOtherCodexProfiles()
	hooks := r.readJSON(filepath.Join(r.dir, "hooks.json"))
	return func(h *home) {
		own := newSettings()
		if h.carryHooks(own, hooks); own.Len() > 0 {
			h.write(".codex/hooks.json", own)
		}
		config := codexConfig{
			codexRouting: routing, SandboxMode: "danger-full-access", CredentialStore: "file",
			// Each of these calls a host of its own.
			Analytics: map[string]bool{"enabled": false},
			Features:  map[string]bool{"plugins": false, "apps": false, "api_key_model_discovery": false},
			Projects:  map[string]map[string]string{h.Project: {"trust_level": "trusted"}},
		}
		if h.user.Personal {
			config.codexPreferences, config.Hooks.State = c.codexPreferences, map[string]codexHookState{}
			for key, state := range c.Hooks.State {
				config.Hooks.State[strings.Replace(key, h.dir+"/", h.user.Home+"/.codex/", 1)] = state
			}
		}
		config.Servers = map[string]guardedServer{}
		for name := range c.Servers {
			if server, ok := h.guarded(name); ok {
				config.Servers[name] = server
			} else {
				h.leftOut = append(h.leftOut, "mcp_servers in "+h.user.shown(filepath.Join(h.dir, "config.toml")))
			}
		}
		if h.SkipPrompts {
			config.ApprovalPolicy = "never"
		}
		h.files[".codex/config.toml"], _ = toml.Marshal(config) // strings, numbers and maps always encode
		// Only `codex exec` takes a key from the environment.
		if key := cmp.Or(h.Env["CODEX_API_KEY"], h.Env["OPENAI_API_KEY"]); key != "" && !h.SignedIn && !h.Subscriber {
			h.write(h.SignInFile, &settings{jsonvalue.NewObject(
				jsonvalue.Field("auth_mode", jsonvalue.NewString("apikey")),
				jsonvalue.Field("OPENAI_API_KEY", jsonvalue.NewString(key)))})
		}
	}
}
