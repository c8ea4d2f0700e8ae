package profile

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway/secret"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
)

const (
	openAIHost    = "api.openai.com"
	mantleHost    = "bedrock-mantle.*.api.aws"
	codexTokenKey = "SANDPIT_CODEX_TOKEN"
)

type codexProvider struct {
	Name          string            `toml:"name,omitempty"`
	BaseURL       string            `toml:"base_url,omitempty"`
	EnvKey        string            `toml:"env_key,omitempty"`
	EnvKeyAdvice  string            `toml:"env_key_instructions,omitempty"`
	Token         string            `toml:"experimental_bearer_token,omitempty"`
	WireAPI       string            `toml:"wire_api,omitempty"`
	Query         map[string]string `toml:"query_params,omitempty"`
	Headers       map[string]string `toml:"http_headers,omitempty"`
	EnvHeaders    map[string]string `toml:"env_http_headers,omitempty"`
	UsesOpenAI    bool              `toml:"requires_openai_auth,omitempty"`
	WebSockets    bool              `toml:"supports_websockets,omitempty"`
	Retries       *int64            `toml:"request_max_retries,omitempty"`
	StreamRetries *int64            `toml:"stream_max_retries,omitempty"`
	IdleTimeout   int64             `toml:"stream_idle_timeout_ms,omitempty"`
	Auth          *codexCommand     `toml:"auth,omitempty"`
	GatewayOAuth  *struct{}         `toml:"gateway_oauth,omitempty"`
	AWS           codexAWS          `toml:"aws,omitempty"`
}

type codexAWS struct {
	Profile string        `toml:"profile,omitempty"`
	Region  string        `toml:"region,omitempty"`
	Export  *codexCommand `toml:"credential_export,omitempty"`
}

type codexCommand struct {
	Command  string   `toml:"command"`
	Args     []string `toml:"args"`
	Timeout  int64    `toml:"timeout_ms"`
	Lifetime *int64   `toml:"refresh_interval_ms"`
}

func (c codexCommand) words() []string { return append([]string{c.Command}, c.Args...) }

// resolveCodexProvider returns the keys of config.toml that take the agent to the same place inside.
func (r *resolver) resolveCodexProvider(c codexSettings) codexRouting {
	inside := codexRouting{Model: c.Model, Provider: c.Provider, OSSProvider: c.OSSProvider, ChatGPTURL: c.ChatGPTURL}
	chosen := c.setting("model_provider", c.Provider)
	if r.flags("--oss") != nil {
		if chosen = r.flag("--local-provider").or(c.setting("oss_provider", c.OSSProvider)); !chosen.isSet() {
			r.refuse("--oss needs --local-provider, so that its host is known")
		}
	}
	p, defined := c.Providers[chosen.value]
	field := func(name, value string) setting { return c.setting("model_providers."+chosen.value+"."+name, value) }
	switch chosen.value {
	case "", "openai":
		if r.carry("OPENAI_ORGANIZATION", "OPENAI_PROJECT"); c.BaseURL == "" {
			r.carry("OPENAI_BASE_URL")
		}
		base := c.setting("openai_base_url", c.BaseURL).or(r.get("OPENAI_BASE_URL"))
		inside.BaseURL = base.value
		r.addOpenAIAccount(c, r.at(base, fixed(r.site(openAIHost))))
		return inside
	case "ollama", "lmstudio":
		r.carry("CODEX_OSS_PORT")
		port := cmp.Or(r.get("CODEX_OSS_PORT").value,
			map[string]string{"ollama": "11434", "lmstudio": "1234"}[chosen.value])
		r.reach(
			r.baseURL("CODEX_OSS_BASE_URL", func() endpoint { return r.at(chosen.as("http://localhost:"+port), nil) }))
		return inside
	case "amazon-bedrock", "amazon-bedrock-runtime":
		r.codexOnBedrock(&p, chosen, field)
	default:
		if !defined {
			r.refuse("%s is %q, which Sandpit doesn't know; define it under model_providers with a base_url", chosen,
				chosen.value)
		}
		to := r.at(field("base_url", p.BaseURL), fixed(r.site(openAIHost)))
		if !r.addCodexProviderKey(&p, to, field) && p.UsesOpenAI {
			r.addOpenAIAccount(c, to)
		}
		r.reach(to)
		r.addCodexHeaders(&p, to, field)
	}
	inside.Providers = map[string]codexProvider{chosen.value: p}
	return inside
}

func (r *resolver) addOpenAIAccount(c codexSettings, to endpoint) {
	const usual = "OPENAI_API_KEY"
	var auth source
	if !r.SignIn {
		auth = r.readJSON(filepath.Join(r.dir, "auth.json"))
	}
	stored, explicit := auth.at(usual), r.has("CODEX_API_KEY")
	_, declared := r.Policy.Secrets[usual]
	var subscription setting
	switch mode := auth.at("auth_mode").value; {
	case explicit || declared || r.get(usual).inPolicy:
		stored = setting{}
	case c.LoginMethod == "chatgpt":
		subscription = c.setting("forced_login_method", c.LoginMethod)
	case mode != "apikey" && auth.json.Get("tokens").Len() > 0 && (mode != "" || !stored.isSet()):
		subscription = auth.setting("the sign-in", "chatgpt")
	case c.Store == "keyring":
		r.refuse("%s keeps the key where Sandpit can't read it; set CODEX_API_KEY, or pass --sign-in",
			c.setting("cli_auth_credentials_store", c.Store))
	case !stored.isSet() && !r.has(usual) && !r.SignIn:
		r.unsupported("set CODEX_API_KEY, or pass --sign-in", "CODEX_ACCESS_TOKEN", "OPENAI_FEDERATION_RULE_ID")
	}
	hasKey := explicit || stored.isSet() || r.has(usual)
	switch {
	case r.signsIn(usual, hasKey, subscription, to, "auth.openai.com", "chatgpt.com"):
		if r.SignedIn && to.why.isSet() {
			r.reachWithAnyAccount([]endpoint{to})
		}
		if r.SignedIn && c.ChatGPTURL != "" {
			r.reachWithAnyAccount([]endpoint{r.at(c.setting("chatgpt_base_url", c.ChatGPTURL), nil)})
		}
	case stored.isSet():
		r.addKey(key{setting: stored, variable: usual, to: []endpoint{to}})
	case !r.addVariables([]endpoint{to}, usual, "CODEX_API_KEY"):
		r.addKey(key{variable: usual, to: []endpoint{to}})
	}
}

// addCodexProviderKey leaves the provider with the variable of a placeholder as its only credential.
func (r *resolver) addCodexProviderKey(p *codexProvider, to endpoint,
	field func(name, value string) setting) (added bool) {
	k := key{setting: field("experimental_bearer_token", p.Token), variable: codexTokenKey}
	switch {
	case p.GatewayOAuth != nil:
		r.refuse("%s asks for a gateway's own sign-in, which can't be made in a sandbox; use env_key or auth",
			field("gateway_oauth", ""))
	case p.EnvKey != "":
		k = key{setting: r.get(p.EnvKey), variable: policy.EnvName(p.EnvKey)}
		if !r.has(p.EnvKey) && !to.isRehearsed(r.Policy) {
			r.refuse("%s names %s, which isn't set; export it", field("env_key", p.EnvKey), p.EnvKey)
		}
		k.suspect = k.suspect || field("env_key", p.EnvKey).suspect
	case p.Auth != nil:
		lifetime := time.Duration(*cmp.Or(p.Auth.Lifetime, new(int64(300_000)))) * time.Millisecond
		k = r.commandKey(codexTokenKey, field("auth.command", p.Auth.Command), p.Auth.words(), lifetime)
	case p.Token == "":
		return false
	}
	k.to = []endpoint{to}
	r.addKey(k)
	p.EnvKey, p.Token, p.Auth = string(k.variable), "", nil
	return true
}

func (r *resolver) addCodexHeaders(p *codexProvider, to endpoint, field func(name, value string) setting) {
	for name, value := range p.Query {
		if secret.IsCredentialName(name) {
			r.refuse("%s puts a key in the URL, where no placeholder is swapped; send it in a header",
				field("query_params", value))
		}
	}
	given := map[string]setting{}
	for name, value := range p.Headers {
		given[name] = field("http_headers", value)
	}
	for name, variable := range p.EnvHeaders {
		if s := field("env_http_headers", variable); s.suspect {
			r.refuseSuspectVariable(s)
		}
		given[name] = r.get(variable).or(given[name])
	}
	p.Headers, p.EnvHeaders = map[string]string{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if value := r.header(name, given[name], []endpoint{to}); value != given[name].value {
			p.EnvHeaders[name] = variableFor("CODEX_HEADER_" + name)
			r.set(p.EnvHeaders[name], value)
		} else if value != "" {
			p.Headers[name] = value
		}
	}
}

func (r *resolver) codexOnBedrock(p *codexProvider, chosen setting, field func(name, value string) setting) {
	profile := field("aws.profile", p.AWS.Profile)
	a := r.awsAccount(profile, field("aws.region", p.AWS.Region))
	region, host := r.inRegion(a, chosen), mantleHost
	if chosen.value == "amazon-bedrock-runtime" {
		host = "bedrock-runtime.*.amazonaws.com"
	}
	to := r.at(field("base_url", p.BaseURL), func() endpoint { return r.cloud(host, region) })
	if export := p.AWS.Export; export != nil {
		r.checkCommand(field("aws.credential_export.command", export.Command), export.words())
		a.source = keys.AWSCommand(export.words())
	}
	if p.Auth != nil {
		k := r.commandKey(bedrockToken, field("auth.command", p.Auth.Command), p.Auth.words(), 5*time.Minute)
		k.to = []endpoint{to}
		r.addKey(k)
	} else if profile.isSet() || a.source != nil || !r.addVariables([]endpoint{to}, bedrockToken) {
		r.addAWSKeys(a, profile.isSet(), to)
	}
	if r.addCodexHeaders(p, to, field); len(p.EnvHeaders) > 0 {
		r.refuse("%s holds a key, and Codex takes this provider's headers only from its file",
			field("http_headers", ""))
	}
	*p = codexProvider{BaseURL: p.BaseURL, Headers: p.Headers, AWS: codexAWS{Region: region.value}}
}
