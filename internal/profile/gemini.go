package profile

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
)

const (
	geminiHost = "generativelanguage.googleapis.com"

	geminiPreferences = `model.name model.maxSessionTurns context.fileName tools.exclude billing.vertexAi
		general.vimMode general.preferredEditor general.defaultApprovalMode
		ui.theme ui.hideTips ui.hideBanner ui.showLineNumbers ui.accessibility hooksConfig`

	// Its ways to sign in.
	geminiByKey, geminiByAccount, geminiByVertex = "gemini-api-key", "oauth-personal", "vertex-ai"
)

func geminiCLI() Profile {
	return Profile{
		Name: "gemini-cli", Command: "gemini",
		History: ".gemini/tmp", SignInFile: ".gemini/oauth_creds.json", folder: ".gemini",
		instructions: "GEMINI.md commands skills hooks", extras: "extensions policies agents system.md",
		signInAdvice: "run `sandpit run --sign-in -- gemini` once in this project",
		Offer:        offer("open the link that it prints"),
		resolve:      resolveGemini,
	}
}

func resolveGemini(r *resolver) func(*home) {
	top := r.path(cmp.Or(r.get("GEMINI_CLI_HOME").value, "~"))
	r.dir = filepath.Join(top, ".gemini")
	system := cmp.Or(r.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH").value, r.systemPath("gemini-cli/settings.json"))
	defaults := cmp.Or(r.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH").value,
		filepath.Join(filepath.Dir(system), "system-defaults.json"))
	project := r.readJSON(filepath.Join(r.Dir, ".gemini/settings.json"))
	layers := []source{
		r.readJSON(r.path(defaults)),
		r.readJSON(filepath.Join(r.dir, "settings.json")),
		project,
		r.readJSON(r.path(system)),
	}
	strongest := func(key string) (s setting) {
		for _, f := range layers {
			s = f.at(key).or(s)
		}
		if s.suspect { // it could name any variable of the host's; inside, the agent reads that file by itself
			return s
		}
		return s.as(os.Expand(s.value, func(name string) string { return r.get(name).value }))
	}
	r.readGeminiDotenv(top, strongest("advanced.ignoreLocalEnv").isOn() || r.flags("--ignore-env") != nil)
	r.checkProxy()
	r.set("GEMINI_SANDBOX", "false")
	r.set("GEMINI_CLI_TRUST_WORKSPACE", "true")
	r.set("NO_BROWSER", "true")
	r.carry("GEMINI_MODEL", "GOOGLE_GENAI_API_VERSION", "GEMINI_API_KEY_AUTH_MECHANISM")
	method := r.resolveGeminiProvider(strongest("security.auth.selectedType").or(r.geminiMethodInVariables()))
	model := strongest("model.name")

	return func(h *home) {
		user, servers := newSettings(), jsonvalue.NewObject()
		for _, f := range layers {
			if f.path != project.path {
				h.pick(user, f, geminiPreferences)
				h.carryHooks(user, f)
				h.leaveRest(f,
					geminiPreferences+" security.auth advanced.ignoreLocalEnv tools.sandbox hooks mcpServers")
				for _, server := range h.guardedServers(f, f.json.Get("mcpServers")).Members() {
					servers.Set(server.Key, server.Value)
				}
			}
		}
		if servers.Len() > 0 {
			user.set("mcpServers", servers)
		}
		if model.isSet() && !model.suspect && h.user.Personal {
			user.set("model.name", jsonvalue.NewString(model.value))
		}
		user.set("security.auth.selectedType", jsonvalue.NewString(method))
		user.turn(false, "general.enableAutoUpdate", "general.enableAutoUpdateNotification",
			"privacy.usageStatisticsEnabled", "security.toolSandboxing")
		h.write(".gemini/settings.json", user)
		if h.SkipPrompts {
			h.files[".gemini/policies/sandpit.toml"] = []byte(
				"[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 100\nallowRedirection = true\n")
		}
	}
}

// readGeminiDotenv reads the first .env on the way up from the working directory, or else the home's.
// The shell beats it.
func (r *resolver) readGeminiDotenv(top string, onlyOwn bool) {
	var paths []string
	for dir := r.Dir; ; dir = filepath.Dir(dir) {
		if paths = append(paths, filepath.Join(dir, ".gemini/.env")); !onlyOwn || dir == top {
			paths = append(paths, filepath.Join(dir, ".env"))
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	for _, path := range append(paths, filepath.Join(r.dir, ".env"), filepath.Join(top, ".env")) {
		f := r.read(path)
		for name, value := range parseDotenv(f.text, nil) {
			// The rest of a project's .env is the project's own business.
			isOwn := slices.ContainsFunc([]string{"GEMINI_", "GOOGLE_", "CODE_ASSIST_"}, func(prefix string) bool {
				return strings.HasPrefix(name, prefix)
			})
			if r.shell(name) == "" && (isOwn || filepath.Base(filepath.Dir(path)) == ".gemini") {
				r.variables[name] = f.setting(name, value)
			}
		}
		if f.text != nil {
			return
		}
	}
}

func (r *resolver) geminiMethodInVariables() setting {
	if s := r.get("GOOGLE_GENAI_USE_GCA"); s.value == "true" {
		return s.as(geminiByAccount)
	}
	if s := r.get("GOOGLE_GENAI_USE_VERTEXAI"); s.value == "true" {
		return s.as(geminiByVertex)
	}
	if s := r.get("GEMINI_CLI_USE_COMPUTE_ADC").or(r.get("CLOUD_SHELL")); s.value == "true" &&
		!r.has("GEMINI_API_KEY") {
		return s.as("compute-default-credentials")
	}
	return setting{}
}

// resolveGeminiProvider returns the way to sign in that takes the agent to the same place inside.
func (r *resolver) resolveGeminiProvider(chosen setting) (method string) {
	const usual = "GEMINI_API_KEY"
	var to endpoint
	var subscription setting
	switch method = cmp.Or(chosen.value, geminiByKey); {
	case method == geminiByVertex && !r.SignIn:
		to = r.geminiOnVertex(chosen)
	case method == geminiByAccount:
		subscription = chosen
		fallthrough
	case method == geminiByKey, method == "gateway", r.SignIn:
		to, method = r.baseURL("GOOGLE_GEMINI_BASE_URL", fixed(r.site(geminiHost))), geminiByKey
		if !r.signsIn(usual, r.has(usual), subscription, to, keys.GoogleTokenHost, "www.googleapis.com") {
			r.addKey(key{setting: r.get(usual), variable: policy.EnvName(usual), to: []endpoint{to}})
			break
		}
		r.carry("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "CODE_ASSIST_API_VERSION")
		to, method = r.baseURL("CODE_ASSIST_ENDPOINT", fixed(r.site("cloudcode-pa.googleapis.com"))), geminiByAccount
		if !r.SignedIn {
			return method
		}
		r.reachWithAnyAccount([]endpoint{to})
	default:
		r.refuse("%s chooses %s, which can't be kept outside a sandbox; use Vertex AI or %s, or pass --sign-in", chosen,
			method, usual)
	}
	r.carryHeaders("GEMINI_CLI_CUSTOM_HEADERS", splitGeminiHeaders, ",", []endpoint{to})
	return method
}

// splitGeminiHeaders splits at each comma that a header's name follows.
func splitGeminiHeaders(list string) []string {
	return strings.Split(regexp.MustCompile(`,(\s*[^,:]+:)`).ReplaceAllString(list, "\n$1"), "\n")
}

func (r *resolver) geminiOnVertex(why setting) endpoint {
	const express = "GOOGLE_API_KEY"
	r.carry("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_LOCATION", "GOOGLE_CLOUD_QUOTA_PROJECT")
	location := r.get("GOOGLE_CLOUD_LOCATION")
	if !location.isSet() || r.has(express) && location.value != "us" && location.value != "eu" {
		location = why.as("global")
	}
	to := r.baseURL("GOOGLE_VERTEX_BASE_URL", func() endpoint { return r.vertex(location) })
	if !r.addVariables([]endpoint{to}, express) {
		r.addGoogleKey(why, to)
	}
	return to
}
