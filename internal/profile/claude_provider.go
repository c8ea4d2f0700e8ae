package profile

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/profile/keys"
)

const (
	anthropicHost   = "api.anthropic.com"
	claudeHelperKey = "SANDPIT_CLAUDE_HELPER_KEY"
)

// claudeProvider is a cloud that CLAUDE_CODE_USE_NAME chooses.
type claudeProvider struct {
	name string
	// resolve returns the hosts, and what adds the cloud's own credentials.
	resolve func(r *resolver, c claudeFiles, why setting) (to []endpoint, addKeys func())
}

// claudeProviders are in the order in which Claude Code looks for them.
func claudeProviders() []claudeProvider {
	return []claudeProvider{
		{"BEDROCK", claudeOnBedrock}, {"FOUNDRY", claudeOnFoundry}, {"ANTHROPIC_AWS", claudeOnAWS},
		{"ANTHROPIC_GOOGLE_CLOUD", claudeOnGoogleCloud}, {"MANTLE", claudeOnMantle}, {"VERTEX", claudeOnVertex},
	}
}

func (r *resolver) resolveClaudeProvider(c claudeFiles) {
	r.checkClaudeVariables(c)
	var to []endpoint
	for _, p := range claudeProviders() {
		why := r.get("CLAUDE_CODE_USE_" + p.name)
		// Mantle may serve some of the models beside Bedrock.
		if !why.isOn() || to != nil && (p.name != "MANTLE" || !r.get("CLAUDE_CODE_USE_BEDROCK").isOn()) {
			continue
		}
		hosts, addKeys := p.resolve(r, c, why)
		skip := r.get("CLAUDE_CODE_SKIP_" + p.name + "_AUTH")
		if r.carry(why.name, skip.name); !skip.isOn() {
			addKeys()
		} else if !r.addClaudeKeys(c, hosts[:1]) { // a company's gateway has the cloud's credentials
			r.reach(hosts[0])
		}
		to = append(to, hosts...)
	}
	if to == nil {
		to = []endpoint{r.baseURL("ANTHROPIC_BASE_URL", fixed(r.site(anthropicHost)))}
		r.addClaudeAccount(c, to[0])
	}
	r.carryHeaders("ANTHROPIC_CUSTOM_HEADERS", func(list string) []string { return strings.Split(list, "\n") }, "\n",
		to)
}

func (r *resolver) checkClaudeVariables(c claudeFiles) {
	r.checkProxy()
	r.unsupported("reach the model with a key in ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, or from apiKeyHelper",
		"ANTHROPIC_UNIX_SOCKET", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CUSTOM_OAUTH_URL",
		"CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR", "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR")
	if method := c.setting("forceLoginMethod"); method.value == "gateway" {
		r.refuse("%s asks for a gateway's own sign-in, which can't be made in a sandbox", method)
	}
	known := strings.Fields("GATEWAY GATEWAY_AUTH POWERSHELL_TOOL COWORK_PLUGINS NATIVE_FILE_SEARCH CCR_V2")
	for _, p := range claudeProviders() {
		known = append(known, p.name)
	}
	for _, name := range r.names() {
		if provider, ok := strings.CutPrefix(name, "CLAUDE_CODE_USE_"); ok && !slices.Contains(known, provider) &&
			r.get(name).isOn() {
			r.unsupported("it may choose a provider that Sandpit doesn't know; if it doesn't, list it under env.pass",
				name)
		}
	}
}

// addClaudeAccount is for Anthropic's own API, at its own host or a gateway's.
func (r *resolver) addClaudeAccount(c claudeFiles, to endpoint) {
	const usual = "ANTHROPIC_API_KEY"
	stored := c.state.at("primaryApiKey")
	hasKey := r.has(usual) || r.has("ANTHROPIC_AUTH_TOKEN") || r.has("CLAUDE_CODE_OAUTH_TOKEN") ||
		c.setting("apiKeyHelper").isSet()
	if !hasKey && !r.SignIn {
		r.unsupported("set "+usual, "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID")
	}
	switch {
	case r.signsIn(usual, hasKey || stored.isSet(), setting{}, to, anthropicHost, "platform.claude.com"):
		r.reachWithAnyAccount([]endpoint{to})
	case hasKey:
		r.addClaudeKeys(c, []endpoint{to})
		r.addVariables([]endpoint{to}, "CLAUDE_CODE_OAUTH_TOKEN")
	default:
		r.addKey(key{setting: stored, variable: usual, to: []endpoint{to}})
	}
}

func (r *resolver) addClaudeKeys(c claudeFiles, to []endpoint) (found bool) {
	found = r.addVariables(to, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
	helper := c.setting("apiKeyHelper")
	if !helper.isSet() || r.has("ANTHROPIC_API_KEY") && r.has("ANTHROPIC_AUTH_TOKEN") {
		return found
	}
	lifetime := 5 * time.Minute
	if milliseconds, err := strconv.ParseUint(r.get("CLAUDE_CODE_API_KEY_HELPER_TTL_MS").value, 10, 40); err == nil {
		lifetime = max(time.Second, time.Duration(milliseconds)*time.Millisecond)
	}
	k := r.commandKey(claudeHelperKey, helper, inShell(helper.value), lifetime)
	k.to = to
	r.addKey(k)
	return true
}

// claudeAWS returns the region, and what adds a key of the service's own or else AWS's credentials.
func (r *resolver) claudeAWS(c claudeFiles, why setting) (awsAccount, setting, func(string, ...endpoint)) {
	a := r.awsAccount(setting{}, setting{})
	return a, r.inRegion(a, why), func(token string, to ...endpoint) {
		if r.addVariables(to, token) {
			return
		}
		if export := c.setting("awsCredentialExport"); export.isSet() {
			r.checkCommand(export, inShell(export.value))
			a.source = keys.AWSCommand(inShell(export.value))
		}
		r.addAWSKeys(a, true, to...)
	}
}

func claudeOnBedrock(r *resolver, c claudeFiles, why setting) ([]endpoint, func()) {
	const runtime = "bedrock-runtime.*.amazonaws.com"
	r.carry("ANTHROPIC_BEDROCK_REGION_PREFIX", "ANTHROPIC_BEDROCK_SERVICE_TIER")
	a, region, addKeys := r.claudeAWS(c, why)
	to := []endpoint{r.baseURL("ANTHROPIC_BEDROCK_BASE_URL", func() endpoint { return r.cloud(runtime, region) })}
	if r.get("ANTHROPIC_BEDROCK_BASE_URL").isSet() {
		return to, func() { addKeys(bedrockToken, to...) }
	}
	if small := r.get("ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION"); small.isSet() {
		to = append(to, r.cloud(runtime, small))
	}
	// It counts tokens through AWS's SDK, and asks which models the account has.
	inRegion := func(service string) func() endpoint {
		return func() endpoint {
			return r.baseURL("AWS_ENDPOINT_URL", func() endpoint { return r.cloud(a.host(service), region) })
		}
	}
	to = append(to, r.baseURL("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", inRegion("bedrock-runtime")))
	catalogue := r.baseURL("AWS_ENDPOINT_URL_BEDROCK", inRegion("bedrock"))
	if !to[0].isRehearsed(r.Policy) {
		catalogue.isModel, catalogue.methods = false, append(catalogue.methods, "GET")
		catalogue.paths = append(catalogue.paths, "/inference-profiles/**")
		to = append(to, catalogue)
	}
	return to, func() { addKeys(bedrockToken, to...) }
}

func claudeOnMantle(r *resolver, c claudeFiles, why setting) ([]endpoint, func()) {
	_, region, addKeys := r.claudeAWS(c, why)
	to := r.baseURL("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", func() endpoint { return r.cloud(mantleHost, region) })
	return []endpoint{to}, func() { addKeys(bedrockToken, to) }
}

func claudeOnAWS(r *resolver, c claudeFiles, why setting) ([]endpoint, func()) {
	r.carry("ANTHROPIC_AWS_WORKSPACE_ID")
	_, region, addKeys := r.claudeAWS(c, why)
	to := r.baseURL("ANTHROPIC_AWS_BASE_URL",
		func() endpoint { return r.cloud("aws-external-anthropic.*.api.aws", region) })
	return []endpoint{to}, func() { addKeys("ANTHROPIC_AWS_API_KEY", to) }
}

func claudeOnFoundry(r *resolver, _ claudeFiles, why setting) ([]endpoint, func()) {
	const usual = "ANTHROPIC_FOUNDRY_API_KEY"
	r.carry("ANTHROPIC_FOUNDRY_RESOURCE")
	to := []endpoint{r.baseURL("ANTHROPIC_FOUNDRY_BASE_URL", func() endpoint {
		return r.cloud("*.services.ai.azure.com", r.get("ANTHROPIC_FOUNDRY_RESOURCE"))
	})}
	return to, func() {
		if r.addVariables(to, usual, "ANTHROPIC_FOUNDRY_AUTH_TOKEN") {
			return
		}
		if r.addKey(key{variable: usual, to: to}); !to[0].isRehearsed(r.Policy) {
			r.refuse("%s needs %s, or a token in ANTHROPIC_FOUNDRY_AUTH_TOKEN; Azure's own sign-in stays outside", why,
				usual)
		}
	}
}

func claudeOnVertex(r *resolver, _ claudeFiles, why setting) ([]endpoint, func()) {
	const project = "ANTHROPIC_VERTEX_PROJECT_ID"
	r.carry(project, "CLOUD_ML_REGION", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "GOOGLE_CLOUD_QUOTA_PROJECT")
	to := []endpoint{r.baseURL("ANTHROPIC_VERTEX_BASE_URL", func() endpoint {
		return r.vertex(r.get("CLOUD_ML_REGION").or(why.as("us-east5")))
	})}
	for _, name := range r.names() {
		if !strings.HasPrefix(name, "VERTEX_REGION_") || !r.get(name).isSet() {
			continue
		}
		if r.carry(name); !r.get("ANTHROPIC_VERTEX_BASE_URL").isSet() {
			to = append(to, r.vertex(r.get(name)))
		}
	}
	return to, func() {
		named := r.get(project).or(r.get("GOOGLE_CLOUD_PROJECT")).or(r.get("GCLOUD_PROJECT"))
		if own := r.addGoogleKey(why, to...); own != "" && !named.isSet() {
			r.set(project, own)
		}
	}
}

func claudeOnGoogleCloud(r *resolver, _ claudeFiles, why setting) ([]endpoint, func()) {
	const prefix = "ANTHROPIC_GOOGLE_CLOUD_"
	r.carry(prefix+"PROJECT", prefix+"LOCATION", prefix+"WORKSPACE_ID", "GOOGLE_CLOUD_PROJECT",
		"GOOGLE_CLOUD_QUOTA_PROJECT")
	usual := r.site("claude.googleapis.com")
	usual.why = why
	to := r.baseURL(prefix+"BASE_URL", fixed(usual))
	return []endpoint{to}, func() {
		if own := r.addGoogleKey(why, to); own != "" &&
			!r.get(prefix+"PROJECT").or(r.get("GOOGLE_CLOUD_PROJECT")).isSet() {
			r.set(prefix+"PROJECT", own)
		}
	}
}
