package model

import (
	"cmp"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func (r *replyReader) openAIUsage(usage jsonvalue.Value, input, output string) {
	if !usage.Has(input) {
		return
	}
	details := usage.Get(input + "_details")
	read, written := count(details.Get("cached_tokens")), count(details.Get("cache_write_tokens"))
	r.tokens.Input, r.tokens.Output = max(0, count(usage.Get(input))-read-written), count(usage.Get(output))
	r.tokens.CacheRead, r.tokens.CacheWrite = read, written
	// Some providers, such as xAI, bill reasoning but show it only in the total.
	r.tokens.Output = max(r.tokens.Output, count(usage.Get("total_tokens"))-count(usage.Get(input)))
	r.counted = true
	r.noteBill(usage)
}

// noteBill reads what OpenRouter charged, and with it what the user's own key was charged behind it.
func (r *replyReader) noteBill(usage jsonvalue.Value) {
	if dollars, stated := usage.Get("cost").Float(); stated && dollars >= 0 && dollars < mostCounted {
		if usage.Get("is_byok").Bool() {
			behind, _ := usage.Get("cost_details").Get("upstream_inference_cost").Float()
			dollars += min(max(0, behind), mostCounted)
		}
		r.billed = &dollars
	}
}

func (r *replyReader) readChat(v jsonvalue.Value) {
	r.model, r.tier = cmp.Or(r.model, v.Get("model").Text()), cmp.Or(tierOf(Chat, v), r.tier)
	r.openAIUsage(v.Get("usage"), "prompt_tokens", "completion_tokens")
	choice := v.Get("choices").Index(0)
	message, whole := choice.Lookup("message")
	if !whole {
		message = choice.Get("delta")
	}
	r.ended = r.ended || whole || choice.Get("finish_reason").Text() != ""
	if count(choice.Get("index")) > 0 {
		return
	}
	r.say(message.Get("content"))
	for _, call := range message.Get("tool_calls").Items() {
		index, indexed := call.Get("index").Int()
		if name := call.Get("function").Get("name"); name.Text() != "" {
			r.startCall(call.Get("id"), name)
			index = -1
		} else if !indexed {
			index = -1
		}
		r.addArguments(index, call.Get("function").Get("arguments"))
	}
}

func (r *replyReader) readResponses(v jsonvalue.Value) {
	items := v.Get("output").Items()
	response, streamed := v.Lookup("response")
	if !streamed {
		response = v
	}
	if v.Get("type").Text() == "response.output_item.done" {
		items = []jsonvalue.Value{v.Get("item")}
	} else if streamed && r.kept == 0 {
		items = response.Get("output").Items()
	}
	r.model, r.tier = cmp.Or(r.model, response.Get("model").Text()), cmp.Or(tierOf(Responses, response), r.tier)
	var searches int64
	for _, item := range response.Get("output").Items() {
		if item.Get("type").Text() == "web_search_call" {
			searches++
		}
	}
	r.tokens.Searches = max(r.tokens.Searches, searches)
	r.openAIUsage(response.Get("usage"), "input_tokens", "output_tokens")
	status := response.Get("status").Text()
	r.ended = r.ended || response.Get("usage").Len() > 0 && status != "in_progress" && status != "queued"
	for _, item := range items {
		switch item.Get("type").Text() {
		case "message":
			for _, part := range item.Get("content").Items() {
				r.say(part.Get("text"))
			}
		case "function_call":
			r.startCall(item.Get("call_id"), item.Get("name"))
			r.addArguments(-1, item.Get("arguments"))
		case "custom_tool_call":
			r.startCall(item.Get("call_id"), item.Get("name"))
			r.addArguments(-1, jsonvalue.Fill(`{"input":$}`, item.Get("input")))
		}
	}
}

func messagesUsage(usage jsonvalue.Value) Tokens {
	return Tokens{
		Input: count(usage.Get("input_tokens")), Output: count(usage.Get("output_tokens")),
		CacheRead:      count(usage.Get("cache_read_input_tokens")),
		CacheWrite:     count(usage.Get("cache_creation_input_tokens")),
		CacheWriteHour: count(usage.Get("cache_creation").Get("ephemeral_1h_input_tokens")),
		Searches:       count(usage.Get("server_tool_use").Get("web_search_requests")),
	}
}

func (t Tokens) join(u Tokens, by func(a, b int64) int64) Tokens {
	return Tokens{
		by(t.Input, u.Input), by(t.Output, u.Output), by(t.CacheRead, u.CacheRead), by(t.CacheWrite, u.CacheWrite),
		by(t.CacheWriteHour, u.CacheWriteHour), by(t.Searches, u.Searches),
	}
}

func larger(a, b int64) int64 { return max(a, b) }
func sum(a, b int64) int64    { return min(a+b, mostCounted) }

func (r *replyReader) readMessages(v jsonvalue.Value) {
	message, kind := v, v.Get("type").Text()
	if kind == "message_start" {
		message = v.Get("message")
	}
	r.model = cmp.Or(r.model, message.Get("model").Text())
	r.ended = r.ended || kind == "message" || kind == "message_delta" && v.Has("usage")
	if usage := message.Get("usage"); usage.Len() > 0 {
		// Counts are cumulative, and a later event may leave some out.
		r.counted, r.tokens = true, r.tokens.join(messagesUsage(usage), larger)
		r.tier = cmp.Or(tierOf(Messages, usage), r.tier)
		r.inRegion = r.inRegion || usage.Get("inference_geo").Text() == "us"
		r.noteBill(usage)
		// A compaction is billed, but counted only among the iterations.
		var all Tokens
		for _, iteration := range usage.Get("iterations").Items() {
			all = all.join(messagesUsage(iteration), sum)
		}
		r.tokens = r.tokens.join(all, larger)
	}
	for _, block := range append(message.Get("content").Items(), v.Get("content_block"), v.Get("delta")) {
		switch block.Get("type").Text() {
		case "text", "text_delta":
			r.say(block.Get("text"))
		case "tool_use", "server_tool_use", "mcp_tool_use":
			r.startCall(block.Get("id"), block.Get("name"))
			r.addArguments(-1, block.Get("input"))
		case "input_json_delta":
			r.addArguments(-1, block.Get("partial_json"))
		}
	}
}

func (r *replyReader) readGemini(v jsonvalue.Value) {
	r.model = cmp.Or(r.model, v.Get("modelVersion").Text())
	if usage := v.Get("usageMetadata"); usage.Has("promptTokenCount") {
		cached := count(usage.Get("cachedContentTokenCount"))
		uncached := max(0, count(usage.Get("promptTokenCount"))-cached)
		r.counted, r.tokens = true, Tokens{
			Input:     uncached + count(usage.Get("toolUsePromptTokenCount")),
			Output:    count(usage.Get("candidatesTokenCount")) + count(usage.Get("thoughtsTokenCount")),
			CacheRead: cached, Searches: r.tokens.Searches,
		}
		r.tier = cmp.Or(tierOf(Gemini, usage), r.tier)
	}
	candidate := v.Get("candidates").Index(0)
	r.tokens.Searches = max(r.tokens.Searches, int64(candidate.Get("groundingMetadata").Get("webSearchQueries").Len()))
	r.ended = r.ended || candidate.Has("finishReason") || v.Get("promptFeedback").Has("blockReason")
	for _, part := range candidate.Get("content").Get("parts").Items() {
		if call, ok := part.Lookup("functionCall"); ok {
			r.startCall(call.Get("id"), call.Get("name"))
			r.addArguments(-1, call.Get("args"))
		} else if !part.Get("thought").Bool() {
			r.say(part.Get("text"))
		}
	}
}
