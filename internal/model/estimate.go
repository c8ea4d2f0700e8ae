package model

import (
	"cmp"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

const (
	// longestOutput stands in for a request's own limit on output tokens.
	longestOutput = 128_000
	// longestStored stands in for the input that a provider keeps, and a request only names.
	longestStored = 400_000
)

// mostTokens is a high estimate of a call's tokens: one for every two bytes of the request,
// none cached, and as much output as it allows in the keys that its API obeys.
func mostTokens(api API, size int, body jsonvalue.Value) Tokens {
	var output, choices int64
	switch api {
	case Chat:
		output = max(count(body.Get("max_completion_tokens")), count(body.Get("max_tokens")))
		choices = count(body.Get("n"))
	case Responses:
		output = count(body.Get("max_output_tokens"))
	case Messages:
		output = count(body.Get("max_tokens"))
	case Converse:
		output = count(body.Get("inferenceConfig").Get("maxTokens"))
	case embeddings:
		output = 1
	case Gemini:
		for _, settings := range []jsonvalue.Value{body.Get("generationConfig"), body.Get("generation_config")} {
			output = max(output, count(settings.Get("maxOutputTokens")), count(settings.Get("max_output_tokens")))
			choices = max(choices, count(settings.Get("candidateCount")), count(settings.Get("candidate_count")))
		}
	}
	input := int64(size/2 + 1)
	for _, stored := range []string{"previous_response_id", "conversation", "cachedContent", "cached_content"} {
		if !body.Get(stored).IsNull() {
			input += longestStored
		}
	}
	if body.Get("thread").Has("previous_message_id") {
		input += longestStored
	}
	return Tokens{Input: input, Output: cmp.Or(output, longestOutput) * min(max(1, choices), 128)}
}
