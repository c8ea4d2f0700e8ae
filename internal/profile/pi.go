package profile

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	piChoice      = "defaultProvider defaultModel"
	piPreferences = `defaultThinkingLevel modelThinkingLevels thinkingBudgets enabledModels hideThinkingBlock
		defaultTools theme quietStartup collapseChangelog compaction retry steeringMode followUpMode`
)

// Pi has no sandbox and no permission prompts of its own.
func pi() Profile {
	return Profile{
		Name: "pi", Command: "pi",
		History: ".pi/agent/sessions", SignInFile: ".pi/agent/auth.json", folder: ".pi/agent",
		instructions: "AGENTS.override.md AGENTS.md CLAUDE.md SYSTEM.md APPEND_SYSTEM.md prompts skills",
		extras:       "extensions mcp.json keybindings.json themes",
		signInAdvice: "run `sandpit run --sign-in -- pi` once in this project, and type /login",
		Offer:        offer("type /login"),
		resolve:      resolvePi,
	}
}

// piFiles are Pi's settings. inside is models.json as the agent gets it.
type piFiles struct {
	user, auth, models source
	inside             *settings
	// chosen is the provider that it starts with, if the user has said.
	chosen setting
}

func resolvePi(r *resolver) func(*home) {
	moved := r.flag("--agent-dir")
	r.dir = r.path(cmp.Or(moved.value, r.get("PI_CODING_AGENT_DIR").value, "~/.pi/agent"))
	if moved.isSet() {
		r.refuse("--agent-dir names a folder that isn't there inside; set PI_CODING_AGENT_DIR instead")
	} else if r.flags("--api-key") != nil {
		r.refuse("--api-key would show the key to the agent; put it in the provider's variable")
	}
	r.set("PI_OFFLINE", "1")
	r.carry("PI_CACHE_RETENTION")
	read := func(name string) source { return r.readJSON(filepath.Join(r.dir, name)) }
	p := piFiles{
		user:   read("settings.json"),
		auth:   read("auth.json"),
		models: read("models.json"),
		inside: newSettings(),
	}
	r.checkProxy(p.user.at("httpProxy"))
	p.chosen = r.piChosen(p)
	r.resolvePiProviders(p)
	return func(h *home) {
		user := newSettings()
		user.merge(p.user, piChoice)
		h.pick(user, p.user, piPreferences)
		h.leaveRest(p.user, piChoice+" "+piPreferences+" lastChangelogVersion httpProxy")
		h.write(".pi/agent/settings.json", user)
		if p.inside.Len() > 0 {
			h.write(".pi/agent/models.json",
				&settings{jsonvalue.NewObject(jsonvalue.Field("providers", p.inside.Value))})
		}
	}
}

func (r *resolver) piChosen(p piFiles) setting {
	if provider := r.flag("--provider"); provider.isSet() {
		return provider
	}
	if model := r.flag("--model"); model.isSet() {
		if id, _, found := strings.Cut(model.value, "/"); found && slices.Contains(p.providers(), id) {
			return model.as(id)
		}
		return setting{}
	}
	var chosen setting
	for _, f := range []source{p.user, r.readJSON(filepath.Join(r.Dir, ".pi/settings.json"))} {
		if f.at("defaultModel").isSet() {
			chosen = f.at("defaultProvider").or(chosen)
		}
	}
	return chosen
}

// providers lists those that are built in, in the order in which Pi tries them, and then the user's own.
func (p piFiles) providers() (ids []string) {
	for _, provider := range piProviders() {
		ids = append(ids, provider.id)
	}
	for _, own := range p.models.json.Get("providers").Members() {
		if !slices.Contains(ids, own.Key) {
			ids = append(ids, own.Key)
		}
	}
	return ids
}

func (r *resolver) resolvePiProviders(p piFiles) {
	const usual = "ANTHROPIC_API_KEY"
	if p.chosen.isSet() && !slices.Contains(p.providers(), p.chosen.value) {
		r.refuse("%s chooses %q, which is neither built in nor in models.json; extensions stay outside", p.chosen,
			p.chosen.value)
	}
	first := findPiProvider(cmp.Or(p.chosen.value, "anthropic"))
	// A rehearsed host needs no key.
	rehearsed := slices.DeleteFunc([]string{first.id, "anthropic", "openai", "google"}, func(id string) bool {
		return !r.site(findPiProvider(id).host).isRehearsed(r.Policy)
	})
	rehearses := len(rehearsed) > 0
	var usable []string
	var subscription setting
	hosts := []string{anthropicHost, "platform.claude.com", "auth.openai.com", "chatgpt.com", openAIHost}
	for _, id := range p.providers() {
		wanted := id == p.chosen.value || !p.chosen.isSet() && usable == nil
		switch provider := findPiProvider(id); {
		case p.auth.json.Get(id).Get("type").Text() == "oauth":
			if hosts = append(hosts, strings.Fields(provider.signInHosts)...); wanted && !subscription.isSet() {
				subscription = p.auth.setting("the sign-in to "+id, id)
			}
		case r.piIsSetUp(p, provider) && provider.isCloud && id != p.chosen.value && (p.chosen.isSet() || rehearses):
			r.leftOut = append(r.leftOut, "the provider "+id+" (choose it with --model "+id+"/MODEL)")
		case r.piIsSetUp(p, provider):
			usable = append(usable, id)
		case id == p.chosen.value:
			hosts = append(hosts, strings.Fields(provider.signInHosts)...)
		}
	}
	if rehearses && (usable == nil || rehearsed[0] == p.chosen.value) {
		usable = slices.Compact(slices.Sorted(slices.Values(append(usable, rehearsed...))))
	}
	hasKey := usable != nil && (!p.chosen.isSet() || slices.Contains(usable, p.chosen.value))
	if r.signsIn(cmp.Or(first.variable(), usual), hasKey, subscription, r.site(first.host), hosts...) {
		r.addPiBaseURLs(p)
		return
	}
	if !hasKey {
		usable = []string{first.id} // with another's key, Pi would turn to that provider
	}
	for i, id := range usable {
		if id == p.chosen.value || i == 0 && !p.chosen.isSet() {
			r.addPiProvider(p, findPiProvider(id))
		} else if r.err == nil {
			r.addSparePiProvider(p, findPiProvider(id))
		}
	}
	r.checkPiExtensions(usable)
}

// addSparePiProvider adds one that the user may switch to, or leaves it out if it can't be honoured.
func (r *resolver) addSparePiProvider(p piFiles, provider piProvider) {
	endpoints, keys := len(r.endpoints), len(r.keys)
	r.addPiProvider(p, provider)
	for i := keys; i < len(r.keys); i++ {
		r.keys[i].spare = true
	}
	if r.err != nil {
		r.leftOut = append(r.leftOut, fmt.Sprintf("the provider %s (%v)", provider.id, r.err))
		r.endpoints, r.keys, r.err = r.endpoints[:endpoints], r.keys[:keys], nil
		p.inside.Delete(provider.id)
	}
}

// checkPiExtensions refuses one that points a provider elsewhere: without it, the key would go to the usual host.
func (r *resolver) checkPiExtensions(providers []string) {
	const maxEntries, maxSize = 20_000, 1 << 20
	if r.Home == "" || r.flags("--no-extensions") != nil {
		return
	}
	call, entries := regexp.MustCompile(`registerProvider\(\s*["'`+"`"+`]([\w.-]+)`), 0
	for _, folder := range []string{"extensions", "npm", "git"} {
		_ = fs.WalkDir(os.DirFS(r.dir), folder, func(name string, entry fs.DirEntry, _ error) error {
			if entries++; entries > maxEntries || entry == nil {
				return fs.SkipAll
			} else if entry.IsDir() && slices.Contains([]string{".git", "examples", "@earendil-works"}, entry.Name()) {
				return fs.SkipDir
			}
			if !slices.Contains([]string{".ts", ".js", ".mjs"}, filepath.Ext(name)) {
				return nil
			}
			text, _ := textfile.Read(filepath.Join(r.dir, name), maxSize) // what is larger is a bundled library
			for _, m := range call.FindAllSubmatch(text, -1) {
				if slices.Contains(providers, string(m[1])) {
					r.refuse(
						"%s changes the provider %s, and extensions stay outside; give its baseUrl in models.json, "+
							"or pass pi --no-extensions",
						r.shown(filepath.Join(r.dir, name)),
						m[1],
					)
				}
			}
			return nil
		})
	}
}
