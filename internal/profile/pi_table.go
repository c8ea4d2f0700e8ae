package profile

import (
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// piCommandLifetime is how long a key from a command is kept. Outside, Pi runs some such commands for each request.
const piCommandLifetime = time.Minute

// piProvider is one that Pi has built in. Of its variables, the usual one is last.
type piProvider struct {
	id, host, variables, signInHosts string
	// header carries its key, if no usual one does.
	header string
	// paths are those of its models, at a host that serves much else.
	paths []policy.URLPath
	// isCloud marks one whose credentials are there for much else, so that it is left out where another is chosen.
	isCloud bool
}

func (p piProvider) variable() string { return p.variables[strings.LastIndex(p.variables, " ")+1:] }

func findPiProvider(id string) piProvider {
	providers := piProviders()
	if at := slices.IndexFunc(providers, func(p piProvider) bool { return p.id == id }); at >= 0 {
		return providers[at]
	}
	return piProvider{id: id}
}

func piProviders() []piProvider {
	keyed := func(id, host, variables string) piProvider {
		return piProvider{id: id, host: host, variables: variables}
	}
	plan := func(id, host, variables, signInHosts string) piProvider {
		return piProvider{id: id, host: host, variables: variables, signInHosts: host + " " + signInHosts}
	}
	const qwen, qwenChina = "token-plan.maas.qwencloudapi.com", "token-plan.maas.qianwenaiapi.com"
	return []piProvider{
		{id: "amazon-bedrock", variables: bedrockToken, isCloud: true},
		keyed("ant-ling", "api.ant-ling.com", "ANT_LING_API_KEY"),
		keyed("anthropic", anthropicHost, "ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN ANTHROPIC_API_KEY"),
		keyed("openai", openAIHost, "OPENAI_API_KEY"),
		keyed("azure", "", "AZURE_OPENAI_API_KEY"),
		keyed("openai-codex", "chatgpt.com", ""),
		plan("radius", "radius.pi.dev", "RADIUS_API_KEY", ""),
		keyed("nvidia", "integrate.api.nvidia.com", "NVIDIA_API_KEY"),
		keyed("deepseek", "api.deepseek.com", "DEEPSEEK_API_KEY"),
		keyed("google", geminiHost, "GEMINI_API_KEY"),
		{id: "google-vertex", variables: "GOOGLE_CLOUD_API_KEY", isCloud: true},
		plan("google-ai-ultra", geminiHost, "", "oauth2.googleapis.com"),
		plan("github-copilot", "api.individual.githubcopilot.com", "COPILOT_GITHUB_TOKEN", "github.com api.github.com"),
		plan("openrouter", "openrouter.ai", "OPENROUTER_API_KEY", ""),
		keyed("vercel-ai-gateway", "ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY"),
		plan("xai", "api.x.ai", "XAI_API_KEY", "auth.x.ai"),
		keyed("groq", "api.groq.com", "GROQ_API_KEY"),
		keyed("cerebras", "api.cerebras.ai", "CEREBRAS_API_KEY"),
		keyed("zai", "api.z.ai", "ZAI_API_KEY"),
		keyed("zai-coding-cn", "open.bigmodel.cn", "ZAI_CODING_CN_API_KEY"),
		keyed("mistral", "api.mistral.ai", "MISTRAL_API_KEY"),
		keyed("minimax", "api.minimax.io", "MINIMAX_API_KEY"),
		keyed("minimax-cn", "api.minimaxi.com", "MINIMAX_CN_API_KEY"),
		keyed("moonshotai", "api.moonshot.ai", "MOONSHOT_API_KEY"),
		keyed("moonshotai-cn", "api.moonshot.cn", "MOONSHOT_API_KEY"),
		{id: "huggingface", host: "router.huggingface.co", variables: "HF_TOKEN", isCloud: true},
		keyed("fireworks", "api.fireworks.ai", "FIREWORKS_API_KEY"),
		keyed("together", "api.together.ai", "TOGETHER_API_KEY"),
		keyed("baseten", "inference.baseten.co", "BASETEN_API_KEY"),
		keyed("opencode", "opencode.ai", "OPENCODE_API_KEY"),
		keyed("opencode-go", "opencode.ai", "OPENCODE_API_KEY"),
		plan("kimi-coding", "api.kimi.com", "KIMI_API_KEY", "auth.kimi.com"),
		plan("meta", "api.meta.ai", "META_API_KEY", "auth.meta.com"),
		{
			id: "cloudflare-workers-ai", host: "api.cloudflare.com", variables: "CLOUDFLARE_API_KEY", isCloud: true,
			paths: []policy.URLPath{"/client/v4/accounts/*/ai/**"},
		},
		{
			id: "cloudflare-ai-gateway", host: "gateway.ai.cloudflare.com", variables: "CLOUDFLARE_API_KEY",
			isCloud: true, header: "Cf-Aig-Authorization",
		},
		keyed("qwen-token-plan", qwen, "QWEN_TOKEN_PLAN_API_KEY QWEN_TOKEN_PLAN_TEAM_API_KEY"),
		keyed("qwen-token-plan-cn", qwenChina, "QWEN_TOKEN_PLAN_CN_API_KEY QWEN_TOKEN_PLAN_TEAM_CN_API_KEY"),
		keyed("qwen-token-plan-individual", qwen, "QWEN_TOKEN_PLAN_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY"),
		keyed("qwen-token-plan-individual-cn", qwenChina,
			"QWEN_TOKEN_PLAN_CN_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY"),
		keyed("xiaomi", "api.xiaomimimo.com", "XIAOMI_API_KEY"),
		keyed("xiaomi-token-plan-cn", "token-plan-cn.xiaomimimo.com", "XIAOMI_TOKEN_PLAN_CN_API_KEY"),
		keyed("xiaomi-token-plan-ams", "token-plan-ams.xiaomimimo.com", "XIAOMI_TOKEN_PLAN_AMS_API_KEY"),
		keyed("xiaomi-token-plan-sgp", "token-plan-sgp.xiaomimimo.com", "XIAOMI_TOKEN_PLAN_SGP_API_KEY"),
	}
}
