package model

import (
	"regexp"
	"strings"
	"sync"
)

const azure, bedrock, openRouter = "azure", "aws", "openrouter"

var cloudHost = sync.OnceValue(func() *regexp.Regexp {
	const region = `[a-z]{2,4}(-[a-z]+)+-\d+`
	return regexp.MustCompile(`^(?:` +
		`(?P<aws>(vpce-[a-z0-9-]+\.)?bedrock-(runtime|mantle)(-fips)?\.` + region +
		`(\.vpce)?\.(amazonaws\.com|api\.aws))|` +
		`(?P<anthropic>aws-external-anthropic(-fips)?\.` + region + `\.api\.aws)|` +
		`(?P<google>([a-z0-9-]+-)?aiplatform(\.[a-z]+\.rep)?\.googleapis\.com)|` +
		`(?P<azure>.+\.(openai|services\.ai|inference\.ai|models\.ai)\.azure\.(com|us))` +
		`)$`)
})

// providerOf names, as the table of prices does, whoever serves models at a host and nothing else. It may return "".
func providerOf(host string) string {
	switch host {
	case "api.anthropic.com", "claude.googleapis.com":
		return "anthropic"
	case "api.openai.com", "us.api.openai.com", "eu.api.openai.com", "chatgpt.com":
		return "openai"
	case "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com":
		return "google"
	case "openrouter.ai", "us.openrouter.ai", "eu.openrouter.ai":
		return openRouter
	case "api.mistral.ai", "api.groq.com", "api.deepseek.com", "api.together.xyz", "api.together.ai",
		"api.fireworks.ai", "api.cerebras.ai", "api.minimax.io", "inference.baseten.co", "api.meta.ai":
		return strings.Split(host, ".")[1]
	case "api.x.ai":
		return "x-ai"
	case "api.z.ai":
		return "zai"
	case "api.moonshot.ai":
		return "moonshotai"
	case "ai-gateway.vercel.sh":
		return "vercel"
	case "api.individual.githubcopilot.com":
		return "github-copilot"
	}
	for i, part := range cloudHost().FindStringSubmatch(host) {
		if name := cloudHost().SubexpNames()[i]; part != "" && name != "" {
			return name
		}
	}
	return ""
}

// IsHost reports whether a host name, without a port, is that of a well-known model provider.
func IsHost(host string) bool { return providerOf(host) != "" }
