package model

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/price"
	"github.com/sandpit-project/sandpit/internal/model/wire"
	"github.com/sandpit-project/sandpit/internal/sse"
)

// replyReader follows one reply, streamed or whole, in bounded memory.
type replyReader struct {
	Endpoint
	events  *sse.Splitter // nil unless the reply is a plain event stream
	whole   []byte
	header  http.Header
	tooLong bool

	model          string
	tier           price.Tier
	inRegion       bool
	billed         *float64 // in US dollars, if the provider says
	tokens         Tokens
	counted, ended bool
	text           []byte
	calls          []partialCall
	kept           int
	truncated      bool
}

type partialCall struct {
	id, name  string
	arguments []byte
}

func (r *replyReader) begin(header http.Header) io.Writer {
	r.header = header.Clone()
	if sse.IsStream(header.Get("Content-Type")) && header.Get("Content-Encoding") == "" {
		r.events = &sse.Splitter{Handle: r.readEvent, Limit: maxEvent}
		return r.events
	}
	if wire.IsFrames(header.Get("Content-Type")) {
		return &wire.Frames{Handle: r.readFrame, Limit: maxEvent}
	}
	return r
}

func (r *replyReader) Write(p []byte) (int, error) {
	if r.tooLong = r.tooLong || len(r.whole)+len(p) > maxEvent; !r.tooLong {
		r.whole = append(r.whole, p...)
	}
	return len(p), nil
}

// end fills in what the reply said.
func (r *replyReader) end(call *Call) {
	if r.events == nil {
		// What can't be decoded has no counts, and so is incomplete.
		body, _ := wire.ReadBody(bytes.NewReader(r.whole), r.header.Get("Content-Encoding"), maxEvent)
		r.read(body)
		r.events = &sse.Splitter{Handle: r.readEvent, Limit: maxEvent}
		_, _ = r.events.Write(body) // in case it is a stream, compressed or unlabelled
	}
	r.events.End()
	r.bedrockHeaders()
	call.Tokens, call.Text, call.Truncated = r.tokens, strings.ToValidUTF8(string(r.text), ""), r.truncated
	call.Incomplete = !r.counted || !r.ended
	for _, c := range r.calls {
		call.ToolCalls = append(call.ToolCalls, ToolCall{c.id, c.name, cmp.Or(string(c.arguments), "{}")})
	}
}

func (r *replyReader) readEvent(event sse.Event) { r.read(event.Data()) }

func (r *replyReader) read(data []byte) {
	v, err := jsonvalue.Parse(data)
	if err != nil {
		return // such as [DONE]
	}
	switch r.API {
	case Chat:
		r.readChat(v)
	case Responses:
		r.readResponses(v)
	case Messages:
		if r.readMessages(v); v.Has("choices") { // the clouds serve other makers' models at the same paths
			r.readChat(v)
		}
		metrics := v.Get("amazon-bedrock-invocationMetrics")
		r.bedrockCounts(func(kind string) jsonvalue.Value { return metrics.Get(kind + "TokenCount") })
	case Converse:
		r.readConverse(v)
	case embeddings:
		r.model, r.ended = v.Get("model").Text(), true
		r.openAIUsage(v.Get("usage"), "prompt_tokens", "completion_tokens")
	case Gemini:
		// Without alt=sse, a stream is one array.
		for _, chunk := range append(v.Items(), v) {
			r.readGemini(r.Inner(chunk, "response"))
		}
	}
}

// keep returns as much of text as there is room for, detached from the event around it.
func (r *replyReader) keep(text string) string {
	if room := maxContent - r.kept; len(text) > room {
		text, r.truncated = text[:room], true
	}
	r.kept += len(text)
	return strings.Clone(text)
}

func (r *replyReader) say(text jsonvalue.Value) { r.text = append(r.text, r.keep(text.Text())...) }

func (r *replyReader) startCall(id, name jsonvalue.Value) {
	if len(r.calls) == maxToolCalls {
		r.kept, r.truncated = maxContent, true
		return
	}
	r.calls = append(r.calls, partialCall{id: r.keep(id.Text()), name: r.keep(name.Text())})
}

// addArguments extends call i, or the latest if there is no such call.
func (r *replyReader) addArguments(i int64, v jsonvalue.Value) {
	if i < 0 || i >= int64(len(r.calls)) {
		i = int64(len(r.calls)) - 1
	}
	text := v.Text()
	if len(v.Members()) > 0 {
		text = v.String()
	}
	if i >= 0 {
		r.calls[i].arguments = append(r.calls[i].arguments, r.keep(text)...)
	}
}

// mostCounted holds counts to a range in which sums can't overflow.
const mostCounted = 1 << 40

// count reads a token count, which is never a refund.
func count(v jsonvalue.Value) int64 {
	n, _ := v.Int()
	return min(max(n, 0), mostCounted)
}
