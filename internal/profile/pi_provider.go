package profile

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// piIsSetUp reports whether Pi would count a provider as one that it can use.
func (r *resolver) piIsSetUp(p piFiles, provider piProvider) bool {
	if p.auth.json.Has(provider.id) || p.models.json.Get("providers").Get(provider.id).Has("apiKey") ||
		slices.ContainsFunc(strings.Fields(provider.variables), r.has) {
		return true
	}
	switch provider.id {
	case "amazon-bedrock":
		return slices.ContainsFunc(strings.Fields(`AWS_PROFILE AWS_ACCESS_KEY_ID AWS_WEB_IDENTITY_TOKEN_FILE
			AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI`), func(name string) bool {
			return r.get(name).isSet()
		})
	case "google-vertex":
		if !r.get("GOOGLE_CLOUD_PROJECT").or(r.get("GCLOUD_PROJECT")).isSet() ||
			!r.get("GOOGLE_CLOUD_LOCATION").isSet() {
			return false
		}
		f, _ := r.googleCredentials()
		return f.text != nil
	}
	return false
}

// piValue reads a value as Pi does: a command after "!", or else text in which variables are expanded.
func (r *resolver) piValue(s setting, variable string) key {
	if command, isCommand := strings.CutPrefix(s.value, "!"); isCommand {
		return r.commandKey(variable, s, inShell(command), piCommandLifetime)
	}
	if s.suspect && strings.Contains(s.value, "$") {
		r.refuseSuspectVariable(s)
	}
	return key{variable: policy.EnvName(variable), setting: s.as(os.Expand(s.value, func(name string) string {
		if name == "$" || name == "!" {
			return name
		}
		return r.get(name).value
	}))}
}

func (r *resolver) addPiProvider(p piFiles, provider piProvider) {
	id, stored := provider.id, p.auth.json.Get(provider.id)
	for _, variable := range stored.Get("env").Members() {
		r.variables[variable.Key] = p.auth.setting(variable.Key, variable.Value.Text())
	}
	own := p.models.json.Get("providers").Get(id).Clone()
	if own.Has("oauth") {
		r.refuse("%s asks for a gateway's own sign-in; give it an apiKey", p.models.setting(id+".oauth", ""))
	}
	given := p.auth.setting(id+".key", stored.Get("key").Text()).
		or(p.models.setting(id+".apiKey", own.Get("apiKey").Text()))
	hasKey := given.isSet() || slices.ContainsFunc(strings.Fields(provider.variables), r.has)
	to, addCloudKeys := r.piHosts(p, provider, own, hasKey)
	switch {
	case len(to) == 0:
		r.refuse("%s needs a baseUrl", p.models.setting(id, ""))
		return
	case given.isSet():
		variable := cmp.Or(provider.variable(), variableFor("PI_"+id+"_KEY"))
		k := r.piValue(given, variable)
		k.to = to
		if r.addKey(k); own.Has("apiKey") || provider.variables == "" {
			own.Set("apiKey", jsonvalue.NewString("${"+variable+"}"))
		}
	case r.addVariables(to, strings.Fields(provider.variables)...):
	case addCloudKeys != nil:
		addCloudKeys()
	case provider.variables != "":
		r.addKey(key{variable: policy.EnvName(provider.variable()), to: to})
	}
	r.reach(to...)
	if own.Len() > 0 {
		p.inside.Set(id, r.withPiHeaders(p, own, to))
	}
}

// piHosts returns a provider's hosts, and for a cloud what adds its own credentials.
func (r *resolver) piHosts(p piFiles, provider piProvider, own jsonvalue.Value,
	hasKey bool) (to []endpoint, addKeys func()) {
	base := p.models.setting(provider.id+".baseUrl", own.Get("baseUrl").Text())
	why := p.chosen.or(setting{name: provider.id})
	usual := fixed(r.site(provider.host))
	switch provider.id {
	case "amazon-bedrock":
		r.carry("AWS_BEDROCK_SKIP_AUTH", "AWS_BEDROCK_FORCE_HTTP1", "AWS_BEDROCK_FORCE_CACHE")
		a := r.awsAccount(setting{}, setting{})
		if model := r.flag("--model").or(p.user.at("defaultModel")); strings.Contains(model.value, "arn:aws") {
			a.region = model.as(append(strings.Split(model.value, ":"), "", "", "")[3])
		} else if !a.profile.isSet() { // it then reads no region from AWS's files
			a.region = r.get("AWS_REGION").or(r.get("AWS_DEFAULT_REGION"))
			if !a.region.isSet() && strings.HasPrefix(strings.TrimPrefix(model.value, "amazon-bedrock/"), "eu.") {
				a.region = model.as("eu-central-1")
			}
		}
		const runtime = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
		moved := r.get(runtime).or(r.get("AWS_ENDPOINT_URL")).
			or(setting{name: "your AWS profile's endpoint_url", value: a.BedrockEndpoint})
		if region := r.inRegion(a, why); moved.isSet() && !base.isSet() {
			r.set(runtime, moved.value)
			base = moved
		} else {
			usual = func() endpoint { return r.cloud(a.host("bedrock-runtime"), region) }
		}
		addKeys = func() {
			if !r.get("AWS_BEDROCK_SKIP_AUTH").isOn() {
				r.addAWSKeys(a, false, to...)
			} else {
				r.reachWithAnyAccount(to) // it signs with a made-up key
			}
		}
	case "google-vertex":
		r.carry("GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_CLOUD_QUOTA_PROJECT")
		location := r.get("GOOGLE_CLOUD_LOCATION")
		if hasKey {
			location = why.as("global")
		}
		usual, addKeys = func() endpoint { return r.vertex(location) }, func() { r.addGoogleKey(why, to...) }
	case "azure":
		const prefix = "AZURE_OPENAI_"
		r.carry(prefix+"BASE_URL", prefix+"RESOURCE_NAME", prefix+"API_VERSION", prefix+"DEPLOYMENT_NAME_MAP")
		resource := r.get(prefix + "RESOURCE_NAME")
		if resource.isSet() {
			base = setting{}
		}
		base = r.get(prefix + "BASE_URL").or(base)
		usual = func() endpoint { return r.cloud("*.openai.azure.com", resource) }
	case "cloudflare-ai-gateway", "cloudflare-workers-ai":
		r.carry("CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID")
	}
	if first := r.at(base, usual); first.host != "" {
		if first.isModel, first.keyHeader = true, provider.header; !base.isSet() {
			first.paths = provider.paths
		}
		to = append(to, first)
	}
	for _, model := range own.Get("models").Items() {
		if base := p.models.setting(provider.id+".models.baseUrl", model.Get("baseUrl").Text()); base.isSet() {
			to = append(to, r.at(base, nil))
		}
	}
	return to, addKeys
}

// withPiHeaders returns a part of models.json in which each header that is a credential refers to a placeholder.
func (r *resolver) withPiHeaders(p piFiles, v jsonvalue.Value, to []endpoint) jsonvalue.Value {
	if v.Kind() == jsonvalue.Array {
		items := slices.Clone(v.Items())
		for i, item := range items {
			items[i] = r.withPiHeaders(p, item, to)
		}
		return jsonvalue.NewArray(items...)
	}
	for _, member := range v.Members() {
		if member.Key != "headers" {
			v = v.With(member.Key, r.withPiHeaders(p, member.Value, to))
			continue
		}
		headers := jsonvalue.NewObject()
		for _, h := range member.Value.Members() {
			variable := headerVariable(h.Key, to)
			k := r.piValue(p.models.setting("the header "+h.Key, h.Value.Text()), variable)
			value := "${" + variable + "}"
			if k.to, k.header = to, h.Key; k.source != nil {
				r.addKey(k)
			} else if value = r.header(h.Key, k.setting, to); value == k.value {
				value = strings.ReplaceAll(value, "$", "$$")
			}
			headers.Set(h.Key, jsonvalue.NewString(value))
		}
		v = v.With("headers", headers)
	}
	return v
}

// addPiBaseURLs keeps a subscriber's calls on the proxy that models.json gives a provider.
func (r *resolver) addPiBaseURLs(p piFiles) {
	for _, own := range p.models.json.Get("providers").Members() {
		base := p.models.setting(own.Key+".baseUrl", own.Value.Get("baseUrl").Text())
		if r.SignedIn && base.isSet() && !own.Value.Has("apiKey") {
			to := []endpoint{r.at(base, nil)}
			r.reachWithAnyAccount(to)
			p.inside.Set(own.Key, r.withPiHeaders(p, own.Value, to))
		} else {
			r.leaveKeys(p.models, []string{own.Key})
		}
	}
}
