package agents_test

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const (
	companyKey = harness.SecretMark + "-company-key-0123456789"
	publicKey  = harness.SecretMark + "-public-key-9876543210"
	awsInShell = "AWS_ACCESS_KEY_ID=ASIASHELL0123456789A AWS_SECRET_ACCESS_KEY=" + harness.AwsSecret + " AWS_SESSION_TOKEN=" + harness.AwsToken
	awsConfig  = "[profile work]\nregion = eu-west-1\naws_access_key_id = AKIAWORK0123456789AB\naws_secret_access_key = " + harness.AwsSecret + "\n"
	googleFile = "~/.config/gcloud/application_default_credentials.json"
	googleUser = `{"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "` + harness.SecretMark + `-grant", "quota_project_id": "billed"}`

	askClaude, askCodex, askGemini, askPi = "claude -p hi", "codex exec hi", "gemini --skip-trust -p hi", "pi -p hi"
	claudeModel                           = " ANTHROPIC_MODEL=claude-haiku-5-5"
)

type files map[string]string

// newOnlineDesk has the pinned CLIs, and no policy. $KEY and $PUBLIC in a file or variable are made-up keys.
func newOnlineDesk(t *testing.T, env string, given files) *harness.Machine {
	d := harness.NewAgentMachine(t, "unused.test", "say: Unused.")
	d.Policy()
	fill := strings.NewReplacer("$KEY", companyKey, "$PUBLIC", publicKey, "$HOME", d.Home).Replace
	for name, content := range given {
		d.Write(name, fill(content))
	}
	d.Env = append(append(d.Env, strings.Fields(fill(env))...), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return d
}

func TestAgentsReachTheSameHostInsideAsOutside(t *testing.T) {
	for name, c := range map[string]struct {
		command, env, flags string
		files               files
		// want is a part of one of the requests.
		want string
	}{
		"claude, a gateway in its settings": {
			command: askClaude, env: "ANTHROPIC_AUTH_TOKEN=$KEY ANTHROPIC_BASE_URL=https://shell.test ANTHROPIC_MODEL=claude-haiku-4-5",
			files: files{"~/.claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "https://llm.internal.test/v",
				"ANTHROPIC_CUSTOM_HEADERS": "X-Team: blue\nX-Corp-Key: Bearer $PUBLIC"}}`},
			want: `llm.internal.test claude-haiku-4-5 {"Authorization":"Bearer ` + companyKey + `","X-Corp-Key":"Bearer ` + publicKey + `","X-Team":"blue"}`,
		},
		"claude, another folder and a helper": {
			command: askClaude, env: "CLAUDE_CONFIG_DIR=$HOME/work", files: files{
				"~/.claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "https://wrong.test"}}`, "~/key": "$KEY",
				"~/work/settings.json": `{"apiKeyHelper": "cat ~/key", "model": "claude-sonnet-5-5"}`,
				"~/work/.claude.json":  `{"env": {"ANTHROPIC_BASE_URL": "https://llm.test"}}`,
			},
			want: `llm.test claude-sonnet-5-5 {"Authorization":"Bearer ` + companyKey,
		},
		"claude, the project's local settings": {
			command: askClaude, flags: "--allow llm.test", files: files{
				".claude/settings.local.json": `{"model": "claude-sonnet-5-5", "env": {"ANTHROPIC_BASE_URL": "https://llm.test", "ANTHROPIC_API_KEY": "$KEY"}}`,
			},
			want: `llm.test claude-sonnet-5-5 {"X-Api-Key":"` + companyKey,
		},
		"claude, a proxy on this machine": {
			command: "claude --settings ~/local.json -p hi", env: "ANTHROPIC_AUTH_TOKEN=$KEY",
			files: files{"~/local.json": `{"env": {"ANTHROPIC_BASE_URL": "http://localhost:4000"}}`}, want: "localhost:4000",
		},
		"claude, Bedrock beside an Anthropic key": {
			command: askClaude, env: "CLAUDE_CODE_USE_BEDROCK=1 ANTHROPIC_API_KEY=$PUBLIC " + awsInShell + claudeModel,
			files: files{"~/.aws/config": awsConfig, "~/.claude/settings.json": `{"env": {"AWS_PROFILE": "work"}}`},
			want:  "bedrock-runtime.eu-west-1.amazonaws.com eu.anthropic.claude-haiku-5-5 signed:<nil>:AKIAWORK",
		},
		"claude, Mantle": {
			command: askClaude, env: "CLAUDE_CODE_USE_MANTLE=true AWS_REGION=us-west-2 " + awsInShell + claudeModel,
			want: "bedrock-mantle.us-west-2.api.aws anthropic.claude-haiku-5-5 signed:<nil>:ASIASHELL",
		},
		"claude, Vertex": {
			command: askClaude, env: "CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=europe-west1 ANTHROPIC_VERTEX_PROJECT_ID=p" + claudeModel,
			files: files{googleFile: googleUser},
			want:  `europe-west1-aiplatform.googleapis.com claude-haiku-5-5 {"Authorization":"Bearer ` + harness.GoogleToken + `","X-Goog-User-Project":"billed"}`,
		},
		"claude, Foundry": {
			command: askClaude, env: "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=ours ANTHROPIC_FOUNDRY_API_KEY=$KEY" + claudeModel,
			want: "ours.services.ai.azure.com",
		},
		"codex, a base URL and a stored key": {
			command: askCodex, env: "OPENAI_API_KEY=$PUBLIC CODEX_HOME=$HOME/work", files: files{
				"~/work/config.toml": "model = 'gpt-5.5'\nopenai_base_url = 'https://llm.test/v1'\n", "~/work/auth.json": `{"OPENAI_API_KEY": "$KEY"}`,
			},
			want: `llm.test gpt-5.5 {"Authorization":"Bearer ` + companyKey,
		},
		"codex, a provider in a profile": {
			command: "codex exec -p azure hi", env: "CODEX_API_KEY=$PUBLIC TEAM=blue", files: files{
				"~/.codex/.env": "AZURE_KEY=\"$KEY\"\n",
				"~/.codex/config.toml": "[model_providers.az]\nname = 'Azure'\nbase_url = 'https://wrong.test'\nenv_key = 'AZURE_KEY'\n" +
					"http_headers = {X-Corp-Key = '$PUBLIC'}\nenv_http_headers = {X-Team = 'TEAM'}\nquery_params = {api-version = '1'}\n",
				"~/.codex/azure.config.toml": "model_provider = 'az'\n[model_providers.az]\nbase_url = 'https://ours.openai.azure.com/openai'\n",
			},
			want: `ours.openai.azure.com gpt-6.3-astra {"Authorization":"Bearer ` + companyKey + `","X-Corp-Key":"` + publicKey + `","X-Team":"blue"}`,
		},
		"codex, a command for the token": {
			command: "codex exec -c model_provider=corp hi", files: files{"~/key": "$KEY", "~/.codex/config.toml": "[model_providers.corp]\n" +
				"name = 'Corp'\nbase_url = 'https://llm.test/v1'\nauth = {command = 'cat', args = ['$HOME/key']}\n"},
			want: `llm.test gpt-6.3-astra {"Authorization":"Bearer ` + companyKey,
		},
		"codex, Bedrock": {
			command: askCodex, env: "OPENAI_API_KEY=$PUBLIC", files: files{
				"~/.aws/config": awsConfig, "~/.codex/config.toml": "model_provider = 'amazon-bedrock'\n[model_providers.amazon-bedrock.aws]\nprofile = 'work'\n",
			},
			want: "bedrock-mantle.eu-west-1.api.aws openai.gpt-6.3-astra signed:<nil>:AKIAWORK",
		},
		"codex, a local model": {command: "codex exec -c model_provider=ollama -m qwen hi", env: "CODEX_OSS_PORT=4000", want: "localhost:4000 qwen {}"},
		"gemini, a gateway in another home": {
			command: askGemini, env: "GEMINI_CLI_HOME=$HOME/work", files: files{
				"~/work/.gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`,
				"~/work/.gemini/.env":          "export GEMINI_API_KEY='$KEY' # ours\r\nGOOGLE_GEMINI_BASE_URL=https://llm.test\r\nGEMINI_MODEL=gemini-3.5-flash\r\n",
			},
			want: `llm.test gemini-3.`,
		},
		"gemini, Vertex beside a Gemini key": {
			command: askGemini, env: "GEMINI_API_KEY=$PUBLIC GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION=eu " +
				"GEMINI_MODEL=gemini-3.1-pro-preview GOOGLE_APPLICATION_CREDENTIALS=$HOME/google.json", files: files{"~/google.json": googleUser},
			want: `aiplatform.eu.rep.googleapis.com gemini-3.1-pro-preview {"Authorization":"Bearer ` + harness.GoogleToken,
		},
		"pi, a proxy for a built-in provider": {
			command: askPi, env: "ANTHROPIC_API_KEY=$PUBLIC PI_CODING_AGENT_DIR=$HOME/work", files: files{
				"~/work/auth.json":   `{"anthropic": {"type": "api_key", "key": "!echo $KEY"}}`,
				"~/work/models.json": `{"providers": {"anthropic": {"baseUrl": "https://llm.test", "headers": {"X-Corp-Key": "$ANTHROPIC_API_KEY"}}}}`,
			},
			want: `llm.test claude-opus-5-5 {"X-Api-Key":"` + companyKey + `","X-Corp-Key":"` + publicKey,
		},
		"pi, a provider of the user's own": {
			command: askPi, env: "ANTHROPIC_API_KEY=$PUBLIC " + awsInShell, files: files{
				"~/.pi/agent/settings.json": `{"defaultProvider": "corp", "defaultModel": "big"}`,
				"~/.pi/agent/models.json": `{"providers": {"corp": {"baseUrl": "https://llm.test/v1", "api": "openai-completions",
					"apiKey": "$KEY", "models": [{"id": "big"}]}}}`,
			},
			want: `llm.test big {"Authorization":"Bearer ` + companyKey,
		},
		"pi, OpenRouter": {command: askPi, env: "OPENROUTER_API_KEY=$KEY", want: "openrouter.ai moonshotai/"},
		"pi, Azure": {
			command: askPi, env: "AZURE_OPENAI_API_KEY=$KEY AZURE_OPENAI_RESOURCE_NAME=ours AZURE_OPENAI_DEPLOYMENT_NAME_MAP=gpt-6.2-sol=prod",
			want: "ours.openai.azure.com prod",
		},
		"pi, Bedrock": {
			command: askPi, env: "AWS_REGION=us-west-2 AWS_BEDROCK_FORCE_HTTP1=1 ANTHROPIC_API_KEY=$PUBLIC " + awsInShell,
			want: "bedrock-runtime.us-west-2.amazonaws.com us.anthropic.claude-opus-5-5 signed:<nil>:ASIASHELL",
		},
		"pi, Vertex": {
			command: askPi, env: "GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION=us-central1", files: files{googleFile: googleUser},
			want: "us-central1-aiplatform.googleapis.com",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newOnlineDesk(t, c.env, c.files)
			ran, inside := online(d, "sandpit run "+c.flags+" -- "+c.command+" && sandpit exec -- sh -c 'env; grep -rs "+harness.SecretMark[:6]+"[p] ~; true'")
			ran.OK().Says("Scripted.", "tokens in").Omits("sandpit: denied", harness.SecretMark)
			if found := filesHolding(d, harness.SecretMark+"-"); found != nil {
				t.Errorf("a key is in %q", found)
			}
			ran, outside := online(d, c.command)
			ran.OK().Says("Scripted.")
			if !slices.Equal(inside, outside) || !strings.Contains(strings.Join(inside, "\n"), c.want) {
				t.Errorf("want %s\ninside:  %q\noutside: %q", c.want, inside, outside)
			}
		})
	}
}

func TestAgentsOwnFigureIsTheCostThatIsJournaled(t *testing.T) {
	for name, c := range map[string]struct{ command, env, figure string }{
		"claude":       {"claude --output-format json -p hi", "ANTHROPIC_API_KEY=$KEY", `"total_cost_usd":([\d.]+)`},
		"pi":           {"pi --mode json -p hi", "ANTHROPIC_API_KEY=$KEY", `"type":"turn_end".*?"total":([\d.]+)`},
		"pi at OpenAI": {"pi --mode json -p hi", "OPENAI_API_KEY=$KEY", `"type":"turn_end".*?"total":([\d.]+)`},
		"pi at Google": {"pi --mode json -p hi", "GEMINI_API_KEY=$KEY", `"type":"turn_end".*?"total":([\d.]+)`},
	} {
		t.Run(name, func(t *testing.T) {
			d := newOnlineDesk(t, c.env, nil)
			d.Policy("limits: {cost: 5}")
			ran, _ := online(d, "sandpit run -- "+c.command)
			printed := regexp.MustCompile(c.figure).FindStringSubmatch(ran.OK().Stdout)
			if printed == nil {
				ran.Fail("want the agent's own figure")
			}
			want, _ := strconv.ParseFloat(printed[1], 64)
			if got := charged(d); want == 0 || math.Abs(got-want) > 1e-9 {
				t.Errorf("Sandpit counts $%g, and the agent $%g", got, want)
			}
			t.Logf("$%g", want)
		})
	}
}

func charged(d *harness.Machine) (dollars float64) {
	for _, event := range d.Events("--kind", "model") {
		var call model.Call
		d.Must(json.Unmarshal(event.Detail, &call))
		dollars += call.Charged
	}
	return dollars
}

// Each agent makes one call, and its next is refused.
func TestAgentsStopAtALimitWhereverTheirModelIs(t *testing.T) {
	const token = "e30.eyJlbWFpbCI6ImFAYi5jIiwiZXhwIjo5OTk5OTk5OTk5fQ.c2ln"
	for name, c := range map[string]struct{ command, env, signIn, swap, want string }{
		"codex, signed in": {
			command: askCodex, swap: "gpt-6.3-astra: gpt-6-luna", want: "chatgpt.com gpt-6-luna",
			signIn: `echo '{"auth_mode": "chatgpt", "last_refresh": "2999-01-01T00:00:00Z", "tokens": {"id_token": "` + token +
				`", "access_token": "` + token + `", "refresh_token": "r", "account_id": "a"}}' > ~/.codex/auth.json`,
		},
		"gemini, signed in": {
			command: askGemini, env: "GOOGLE_CLOUD_PROJECT=p GEMINI_MODEL=gemini-3.1-flash-lite", swap: `"*": gemini-3.5-flash`,
			signIn: `echo '{"access_token": "a", "refresh_token": "r", "expiry_date": 9999999999999}' > ~/.gemini/oauth_creds.json`,
			want:   "cloudcode-pa.googleapis.com gemini-3.5-flash",
		},
		"claude on Bedrock": {
			command: askClaude, env: "CLAUDE_CODE_USE_BEDROCK=1 " + awsInShell + " ANTHROPIC_MODEL=us.anthropic.claude-opus-5-5",
			swap: `"*": claude-haiku-5-5`, want: "amazonaws.com us.anthropic.claude-haiku-5-5 signed:<nil>",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newOnlineDesk(t, c.env, nil)
			d.Policy("limits: {cost: 0.0001}", "models: {swap: {"+c.swap+"}}")
			if c.signIn != "" {
				d.Closed("run", "--rm", "--sign-in", "--profile", strings.Fields(c.command)[0], "--", "sh", "-c", c.signIn).OK()
			}
			ran, requests := online(d, "sandpit run -- "+c.command+" && sandpit exec -- "+c.command)
			if ran.Says("Scripted.", "the cost limit of $0.0001 is reached"); len(requests) != 1 || !strings.Contains(requests[0], c.want) || charged(d) < 0.0001 {
				ran.Fail("the provider got %q", requests)
			}
		})
	}
}

func TestTheAWSSDKIsSignedForOutside(t *testing.T) {
	const program = `const { S3Client, PutObjectCommand, GetObjectCommand } = require("@aws-sdk/client-s3");
		const { getSignedUrl } = require("@aws-sdk/s3-request-presigner");
		const { BedrockRuntimeClient, ConverseCommand } = require("@aws-sdk/client-bedrock-runtime");
		const s3 = new S3Client(), object = (Key) => ({ Bucket: "bucket", Key });
		(async () => {
			await s3.send(new PutObjectCommand({ ...object("a b/é+(1).txt"), Body: "text", Metadata: { by: "ada  l" } }));
			await s3.send(new PutObjectCommand({ ...object("large"), Body: Buffer.alloc(40 << 20) }));
			await s3.send(new PutObjectCommand({ ...object("stream"), Body: require("fs").createReadStream("/etc/passwd") }));
			console.log(await (await s3.send(new GetObjectCommand({ ...object("part"), Range: "bytes=0-" }))).Body.transformToString());
			console.log(await (await fetch(await getSignedUrl(s3, new GetObjectCommand(object("presigned"))))).text());
			const reply = await new BedrockRuntimeClient().send(new ConverseCommand({ modelId: "amazon.nova-pro-v1:0", messages: [] }));
			console.log(reply.output.message.content[0].text, JSON.stringify(process.env));
		})();`
	for name, c := range map[string]struct{ env, keyID string }{
		"keys in the shell": {awsInShell + " AWS_DEFAULT_REGION=eu-west-1", "ASIASHELL"},
		"a profile":         {"AWS_PROFILE=work", "AKIAWORK"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newOnlineDesk(t, c.env, files{"~/.aws/config": awsConfig, "use.cjs": program})
			modules := testenv.NodeModule(t, "agents")
			d.Policy(`network: [{host: "*.amazonaws.com", credentials: issued}]`, `secrets: {AWS_SECRET_ACCESS_KEY: {hosts: ["*.amazonaws.com"]}}`,
				"files: {read: ["+modules+"]}", "env: {set: {NODE_PATH: "+modules+"}}")
			ran, requests := online(d, "sandpit run -- node use.cjs")
			ran.OK().Says("stored\nstored\nScripted.").Omits(harness.SecretMark, c.keyID, "denied")
			if len(requests) != 6 || slices.ContainsFunc(requests, func(line string) bool { return !strings.Contains(line, "signed:<nil>:"+c.keyID) }) {
				t.Errorf("the server got %q", requests)
			}
			if found := slices.Concat(filesHolding(d, harness.AwsSecret), filesHolding(d, harness.AwsToken)); found != nil {
				t.Errorf("the key is in %q", found)
			}
		})
	}
}

func TestAgentsDoNotTurnToTheSandboxsProviderForAnother(t *testing.T) {
	d := newOnlineDesk(t, "CODEX_API_KEY=$PUBLIC", files{
		"~/.codex/corp.config.toml": "openai_base_url = 'https://llm.test'\n", "~/.codex/small.config.toml": "model = 'gpt-6-luna'\n",
	})
	ran, requests := online(d, "sandpit run --profile codex -- sh -c 'codex exec -p small hi && codex exec -p corp hi'")
	if ran.Exits(1).Says("use sandpit run -- codex -p corp"); len(requests) != 1 || !strings.Contains(requests[0], "gpt-6-luna") {
		ran.Fail("the providers got %q", requests)
	}
}
