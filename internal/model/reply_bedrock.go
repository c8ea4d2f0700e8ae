package model

import (
	"cmp"
	"encoding/base64"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// readFrame reads an event of Converse, or one of the model's own that InvokeModel carries.
func (r *replyReader) readFrame(kind string, payload []byte) {
	v, _ := jsonvalue.Parse(payload) // what isn't JSON has no counts
	if kind != "chunk" {
		r.readConverse(v)
	} else if event, err := base64.StdEncoding.DecodeString(v.Get("bytes").Text()); err == nil {
		r.read(event)
	}
}

// bedrockCounts takes the counts that InvokeModel adds for every maker's models, unless the reply has its own.
func (r *replyReader) bedrockCounts(count func(kind string) jsonvalue.Value) {
	if count("input").IsNull() || r.counted && r.ended {
		return
	}
	r.tokens, r.counted, r.ended = r.tokens.join(bedrockTokens(count), larger), true, true
}

func (r *replyReader) bedrockHeaders() {
	r.bedrockCounts(func(kind string) jsonvalue.Value {
		name := map[string]string{"cacheReadInput": "Cache-Read-Input", "cacheWriteInput": "Cache-Write-Input"}[kind]
		number, _ := jsonvalue.ParseString(r.header.Get("X-Amzn-Bedrock-" + cmp.Or(name, kind) + "-Token-Count"))
		return number
	})
}

func bedrockTokens(field func(kind string) jsonvalue.Value) Tokens {
	return Tokens{
		Input: count(field("input")), Output: count(field("output")),
		CacheRead: count(field("cacheReadInput")), CacheWrite: count(field("cacheWriteInput")),
	}
}

func (r *replyReader) readConverse(v jsonvalue.Value) {
	r.tier = cmp.Or(tierOf(Converse, v), r.tier)
	if u := v.Get("usage"); u.Has("inputTokens") {
		r.tokens = bedrockTokens(func(kind string) jsonvalue.Value { return u.Get(kind + "Tokens") })
		for _, written := range u.Get("cacheDetails").Items() {
			if written.Get("ttl").Text() == "1h" {
				r.tokens.CacheWriteHour = count(written.Get("inputTokens"))
			}
		}
		r.counted, r.ended = true, true
	}
	blocks := v.Get("output").Get("message").Get("content").Items()
	for _, block := range append(blocks, v.Get("start"), v.Get("delta")) {
		r.say(block.Get("text"))
		if use, ok := block.Lookup("toolUse"); ok {
			if use.Has("name") {
				r.startCall(use.Get("toolUseId"), use.Get("name"))
			}
			r.addArguments(-1, use.Get("input"))
		}
	}
}
