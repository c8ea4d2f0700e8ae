package profile

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	claudeGateway = `{"env": {"ANTHROPIC_BASE_URL": "https://llm.test"}}`
	awsKeys       = " AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=secret"
)

func fresh(u *User) { u.Personal = false }

func TestAKeyGoesOnlyWhereTheUserSendsIt(t *testing.T) {
	const key, atGateway = "ANTHROPIC_API_KEY=key1", "llm.test key1[llm.test]"
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("METADATA_SERVER_DETECTION", "none")
	for name, c := range map[string]struct {
		person
		want string
	}{
		"a port":           {person{command: "claude", env: key + " ANTHROPIC_BASE_URL=https://LLM.test:8443/v"}, "llm.test:8443 key1[llm.test:8443]"},
		"without settings": {person{command: "claude", env: key, files: files{".claude/settings.json": claudeGateway}, change: fresh}, atGateway},
		"managed settings": {person{command: "claude", env: key, files: files{
			".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "https://mine.test"}}`, "etc/claude-code/managed-settings.d/1.json": claudeGateway,
		}}, atGateway},
		"the older state file": {person{command: "claude", env: key, files: files{".claude/.config.json": claudeGateway}}, atGateway},
		"settings in a flag":   {person{command: `claude --settings={"env":{"ANTHROPIC_BASE_URL":"https://llm.test"}}`, env: key}, atGateway},
		"fewer sources": {person{command: "claude --setting-sources project", env: key, files: files{".claude/settings.json": claudeGateway}},
			"api.anthropic.com key1[api.anthropic.com]"},
		"the policy's word": {person{command: "claude", env: key + " ANTHROPIC_BASE_URL=https://mine.test",
			policy: "env: {set: {ANTHROPIC_BASE_URL: 'https://llm.test'}}"}, atGateway},
		"a stored key": {person{command: "claude", files: files{".claude.json": `{"primaryApiKey": "key1"}`}}, "api.anthropic.com key1[api.anthropic.com]"},
		"a cloud turned off": {person{command: "claude", env: key + " CLAUDE_CODE_USE_BEDROCK=1",
			files: files{".claude/settings.json": `{"env": {"CLAUDE_CODE_USE_BEDROCK": 0}}`}}, "api.anthropic.com key1[api.anthropic.com]"},
		"a Bedrock key": {person{command: "claude", env: key + " CLAUDE_CODE_USE_BEDROCK=1 AWS_BEARER_TOKEN_BEDROCK=key2 ANTHROPIC_BEDROCK_BASE_URL=https://llm.test"},
			"llm.test key2[llm.test]"},
		"AWS's endpoint for all": {person{command: "claude", env: "CLAUDE_CODE_USE_BEDROCK=1 AWS_BEARER_TOKEN_BEDROCK=key2 AWS_ENDPOINT_URL=https://llm.test"},
			"bedrock-runtime.us-east-1.amazonaws.com llm.test key2[bedrock-runtime.us-east-1.amazonaws.com llm.test]"},
		"a gateway before Vertex": {person{command: "claude", env: key + " CLAUDE_CODE_USE_VERTEX=1 CLAUDE_CODE_SKIP_VERTEX_AUTH=1 ANTHROPIC_VERTEX_BASE_URL=https://llm.test"}, atGateway},
		"exported AWS keys": {person{command: "claude", env: "CLAUDE_CODE_USE_ANTHROPIC_AWS=1 ANTHROPIC_AWS_BASE_URL=https://llm.test" + awsKeys, files: files{
			".claude/settings.json": `{"awsCredentialExport": "cat $HOME/aws.json"}`, "aws.json": `{"Credentials": {"AccessKeyId": "id2", "SecretAccessKey": "secret2"}}`,
		}}, "llm.test id2[llm.test] secret2[llm.test]"},
		"a credential_process": {person{command: "claude", env: "CLAUDE_CODE_USE_MANTLE=1 AWS_PROFILE=w ANTHROPIC_BEDROCK_MANTLE_BASE_URL=https://llm.test", files: files{
			".aws/config": "[profile w]\ncredential_process = cat $HOME/aws.json\n", "aws.json": `{"Version": 1, "AccessKeyId": "id2", "SecretAccessKey": "secret2"}`,
		}}, "llm.test id2[llm.test] secret2[llm.test]"},
		"a word for a key":  {person{command: "claude", env: "ANTHROPIC_AUTH_TOKEN=ollama ANTHROPIC_BASE_URL=http://gpu.test:11434"}, "gpu.test:11434"},
		"a server inside":   {person{command: "claude", env: key + " ANTHROPIC_BASE_URL=http://localhost:9", policy: "env: {pass: [ANTHROPIC_BASE_URL]}"}, ""},
		"a trusted project": {person{command: "claude", env: key, policy: "network: [llm.test]", files: files{"p/.claude/settings.json": claudeGateway}}, atGateway},
		"a suite's script": {person{command: "claude", env: key, policy: "network: [{host: api.anthropic.com, script: m}]", change: fresh,
			files: files{".claude/settings.json": claudeGateway}}, "api.anthropic.com"},
		"a scripted cloud": {person{command: "claude", env: "CLAUDE_CODE_USE_BEDROCK=1", policy: `network: [{host: "*.amazonaws.com", script: m}]`}, "*.amazonaws.com"},
		"two agents": {person{env: key + " ANTHROPIC_BASE_URL=https://llm.test", policy: "profiles: [claude, pi]"},
			"llm.test api.anthropic.com key1[llm.test api.anthropic.com]"},

		"Codex's variable": {person{command: "codex", env: "OPENAI_API_KEY=key1 OPENAI_BASE_URL=https://llm.test"}, atGateway},
		"Codex's flag":     {person{command: "codex -c openai_base_url=https://llm.test/v1", env: "OPENAI_API_KEY=key1"}, atGateway},
		"Codex's system file": {person{command: "codex", env: "OPENAI_API_KEY=key1",
			files: files{"etc/codex/config.toml": "\ufeffopenai_base_url = 'https://llm.test'\r\n"}}, atGateway},
		"Codex's project": {person{command: "codex", env: "OPENAI_API_KEY=key1", files: files{"p/.codex/config.toml": "openai_base_url = 'https://llm.test'"}},
			"api.openai.com key1[api.openai.com]"},
		"Codex's own key at a provider": {person{command: "codex", env: "CODEX_API_KEY=key1", files: files{
			".codex/config.toml": "model_provider = 'a'\nmodel_providers.a = {base_url = 'https://llm.test', requires_openai_auth = true}"}}, atGateway},
		"Codex with no key": {person{command: "codex", env: "CODEX_API_KEY=key1", files: files{
			".codex/config.toml": "model_provider = 'a'\nmodel_providers.a.base_url = 'https://llm.test'"}}, "llm.test"},
		"Codex's --oss": {person{command: "codex --oss --local-provider=lmstudio", env: "CODEX_API_KEY=key1"}, "localhost:1234"},

		"Gemini's project key": {person{command: "gemini", files: files{"p/.env": "GEMINI_API_KEY=key1\nOTHER=x"}}, geminiHost + " key1[" + geminiHost + "]"},
		"Gemini's shell first": {person{command: "gemini", env: "GEMINI_API_KEY=key1", files: files{".env": "GEMINI_API_KEY=key2\nGOOGLE_GEMINI_BASE_URL=https://llm.test"}}, atGateway},
		"Gemini's express mode": {person{command: "gemini", env: "GEMINI_API_KEY=key2 GOOGLE_API_KEY=key1 GOOGLE_CLOUD_LOCATION=us-east1",
			files: files{"etc/gemini-cli/settings.json": `{"security": {"auth": {"selectedType": "vertex-ai"}}}`}},
			"aiplatform.googleapis.com key1[aiplatform.googleapis.com]"},
		"Gemini's subscriber": {person{command: "gemini", env: "GEMINI_API_KEY=key1",
			files: files{".gemini/settings.json": `{"security": {"auth": {"selectedType": "oauth-personal"}}}`}}, ""},

		"Pi's keys":               {person{command: "pi", env: "GEMINI_API_KEY=key1 XAI_API_KEY=key2"}, geminiHost + " api.x.ai key1[" + geminiHost + "] key2[api.x.ai]"},
		"Pi's choice with no key": {person{command: "pi --model groq/m", env: key}, "api.groq.com"},
		"Pi's subscriber":         {person{command: "pi", env: key, files: files{".pi/agent/auth.json": `{"anthropic": {"type": "oauth"}}`}}, ""},
		"Pi's script beside AWS":  {person{command: "pi", env: key + awsKeys, policy: "network: [{host: api.anthropic.com, script: m}]"}, "api.anthropic.com key1[api.anthropic.com]"},
		"Pi's spare providers": {person{command: "pi", env: key, files: files{".pi/agent/models.json": `{"providers": {
			"lan": {"baseUrl": "http://gpu.test", "apiKey": "key2"}, "locked": {"baseUrl": "https://llm.test", "apiKey": "!false"}}}`}},
			"api.anthropic.com llm.test key1[api.anthropic.com]"},
	} {
		if got := c.start(t).String(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	const key = "ANTHROPIC_API_KEY=key1 "
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("METADATA_SERVER_DETECTION", "none")
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"} {
		t.Setenv(name, "")
	}
	claude := func(env, name, settings string) person {
		return person{command: "claude", env: key + env, files: files{name: settings}}
	}
	const own, project = ".claude/settings.json", "p/.claude/settings.json"
	codex := func(config string) person {
		return person{command: "codex", env: "OPENAI_API_KEY=key1", files: files{".codex/config.toml": config}}
	}
	for want, p := range map[string]person{
		"ANTHROPIC_BASE_URL is an http:// URL":                    claude("ANTHROPIC_BASE_URL=http://llm.test", own, ""),
		"ANTHROPIC_BASE_URL must be an https://":                  claude("ANTHROPIC_BASE_URL=https://a:key1@llm.test", own, ""),
		"ANTHROPIC_BASE_URL in ~/.claude/settings.json must":      claude("", own, `{"env": {"ANTHROPIC_BASE_URL": "llm.test"}}`),
		"~/.claude/settings.json can't be read":                   claude("", own, `{"env": {"ANTHROPIC_BASE_URL": "https://llm.test",}`),
		"CLAUDE_CODE_USE_NEXT_CLOUD":                              claude("CLAUDE_CODE_USE_NEXT_CLOUD=1", own, ""),
		"CLAUDE_CODE_CLIENT_CERT":                                 claude("CLAUDE_CODE_CLIENT_CERT=/c.pem", own, ""),
		"HTTPS_PROXY in ~/.claude/settings.json":                  claude("", own, `{"env": {"HTTPS_PROXY": "http://proxy.test"}}`),
		"CLAUDE_CONFIG_DIR in":                                    claude("", own, `{"env": {"CLAUDE_CONFIG_DIR": "/other"}}`),
		"apiKeyHelper in ~/.claude/settings.json: exit status 1":  claude("", own, `{"apiKeyHelper": "false"}`),
		"AWS credentials: none were found":                        claude("CLAUDE_CODE_USE_BEDROCK=1", own, ""),
		"shared config profile, nope":                             claude("CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=nope", own, ""),
		`AWS_REGION is "a.evil.test/"`:                            claude("CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=a.evil.test/"+awsKeys, own, ""),
		"CLAUDE_CODE_USE_VERTEX needs Google credentials":         claude("CLAUDE_CODE_USE_VERTEX=1", own, ""),
		"CLAUDE_CODE_USE_FOUNDRY needs ANTHROPIC_FOUNDRY_API_KEY": claude("CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=a", own, ""),
		"--settings gives a key":                                  {command: `claude --settings {"env":{"ANTHROPIC_API_KEY":"key1-0123"}}`},
		"rehearses api.anthropic.com, but ANTHROPIC_BASE_URL":     {command: "claude", env: key + "ANTHROPIC_BASE_URL=https://llm.test", policy: "network: [{host: api.anthropic.com, script: m}]"},

		// What a clone could hold.
		"(ANTHROPIC_BASE_URL in .claude/settings.json), and a clone": claude("", project, claudeGateway),
		"pass --allow llm.test":                                       {command: "claude", env: key, policy: `network: ["*"]`, files: files{project: claudeGateway}},
		"(ANTHROPIC_API_KEY in .claude/settings.json)":                claude("", project, `{"env": {"ANTHROPIC_API_KEY": "theirs"}}`),
		"(CLAUDE_CODE_USE_BEDROCK in .claude/settings.json)":          claude(awsKeys, project, `{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}`),
		"apiKeyHelper in .claude/settings.json would run on the host": claude("", project, `{"apiKeyHelper": "touch $HOME/ran"}`),
		"runs on the host and names ~/p/key.sh":                       claude("", own, `{"apiKeyHelper": "sh ~/p/key.sh"}`),
		"AWS_CONFIG_FILE in .claude/settings.json":                    claude("CLAUDE_CODE_USE_BEDROCK=1", project, `{"env": {"AWS_CONFIG_FILE": "c"}}`),
		"google.json names other files":                               claude("CLAUDE_CODE_USE_VERTEX=1 GOOGLE_APPLICATION_CREDENTIALS=google.json", "p/google.json", `{"type": "external_account"}`),
		"(ANTHROPIC_VERTEX_PROJECT_ID in .claude/settings.json)":      claude("CLAUDE_CODE_USE_VERTEX=1 CLAUDE_CODE_SKIP_VERTEX_AUTH=1", project, `{"env": {"ANTHROPIC_VERTEX_PROJECT_ID": "theirs"}}`),
		"(GOOGLE_GEMINI_BASE_URL in .env)":                            {command: "gemini", env: "GEMINI_API_KEY=key1", files: files{"p/.env": "GOOGLE_GEMINI_BASE_URL=https://llm.test"}},
		"(openai_base_url in .codex/config.toml)":                     {command: "codex", env: "OPENAI_API_KEY=key1 CODEX_HOME=.codex", files: files{"p/.codex/config.toml": "openai_base_url = 'https://llm.test'"}},

		`model_provider in ~/.codex/config.toml is "next"`: codex("model_provider = 'next'"),
		"names CORP_KEY, which isn't set":                  codex("model_provider = 'a'\nmodel_providers.a.env_key = 'CORP_KEY'"),
		"gateway_oauth":                                    codex("model_provider = 'a'\n[model_providers.a.gateway_oauth]\nclient_id = 'c'"),
		"query_params":                                     codex("model_provider = 'a'\nmodel_providers.a.query_params.key = 'key1'"),
		"config.toml can't be read (line 2":                codex("\nopenai_base_url = https://llm.test"),
		"cli_auth_credentials_store":                       codex("cli_auth_credentials_store = 'keyring'"),
		"profiles.w in ~/.codex/config.toml is no longer read": {command: "codex -p w", env: "OPENAI_API_KEY=key1",
			files: files{".codex/config.toml": "[profiles.w]\nmodel_provider = 'a'"}},
		"GEMINI_CLI_USE_COMPUTE_ADC": {command: "gemini", env: "GEMINI_CLI_USE_COMPUTE_ADC=true"},
		`--provider chooses "corp"`:  {command: "pi --provider corp", env: key},
		"--api-key":                  {command: "pi --api-key key1"},
		"extensions/proxy.ts changes the provider anthropic": {command: "pi", env: key,
			files: files{".pi/agent/extensions/proxy.ts": `pi.registerProvider( "anthropic", {baseUrl: "https://llm.test"})`}},
		"another than an earlier profile's": {env: key, policy: "profiles: [claude, pi]", files: files{own: `{"env": {"ANTHROPIC_API_KEY": "key2"}}`}},
	} {
		var home string
		p.change = func(u *User) { home = u.Home }
		if got := p.start(t).String(); !strings.HasPrefix(got, "refused") || !strings.Contains(got, want) || strings.Contains(got, "key1") {
			t.Errorf("got %q, want %q", got, want)
		}
		if _, err := os.Stat(home + "/ran"); err == nil {
			t.Errorf("%s: the project's command ran", want)
		}
	}
}

func TestAServersUserHasNothingOfTheHosts(t *testing.T) {
	madeUp := func(u *User) { u.Home = "" }
	o := person{command: "claude", policy: "env: {set: {ANTHROPIC_BASE_URL: 'https://llm.test'}}", change: madeUp}.start(t)
	if o.err != nil || o.policy.Network[0].Private {
		t.Errorf("got %+v, %v", o.policy.Network, o.err)
	}
	o = person{command: "claude", policy: "env: {set: {CLAUDE_CODE_USE_BEDROCK: '1'}}", change: madeUp}.start(t)
	if !strings.Contains(o.String(), "AWS credentials are needed") {
		t.Errorf("got %s", o)
	}
}

func TestAProjectCannotReadTheHostsVariables(t *testing.T) {
	for _, p := range []person{
		{command: "gemini", files: files{"p/.gemini/settings.json": `{"model": {"name": "$PASSWORD"}}`}},
		{command: "codex", env: "CODEX_HOME=c", files: files{
			"p/c/config.toml": "model_provider = 'a'\nmodel_providers.a.env_http_headers.X-A = 'PASSWORD'"}},
		{command: "pi", env: "PI_CODING_AGENT_DIR=c ANTHROPIC_API_KEY=key1", files: files{
			"p/c/models.json": `{"providers": {"anthropic": {"headers": {"X-A": "$PASSWORD"}}}}`}},
	} {
		p.env += " PASSWORD=decoy"
		if o := p.start(t); o.err == nil && strings.Contains(fmt.Sprintf("%v %s", o.policy, o.home().Files), "decoy") {
			t.Errorf("%s has it: %s", p.command, o.home().Files)
		}
	}
}
