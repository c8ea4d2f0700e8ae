package recording

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// span is what matters of an OpenTelemetry span. Its attributes include those of its events.
type span struct {
	trace      string
	start      time.Time
	failed     bool
	attributes jsonvalue.Value
}

func (s span) genAI(name string) jsonvalue.Value { return s.attributes.Get("gen_ai." + name) }

func (s span) hasMessages() bool {
	return !s.genAI("input.messages").IsNull() || !s.genAI("output.messages").IsNull()
}

// past sums up a model call's messages as far as the model's last reply: before the call, and after it.
func (s span) past() (before, after [sha256.Size]byte) {
	sum := sha256.New()
	input, output := embedded(s.genAI("input.messages")).Items(), embedded(s.genAI("output.messages")).Items()
	for i, message := range slices.Concat(input, output[:min(1, len(output))]) {
		sum.Write(append(message.Get("parts").Bytes(), message.Get("content").Bytes()...))
		if i < len(input) && chatRole(message.Get("role").Text()) == "assistant" {
			sum.Sum(before[:0])
		}
	}
	sum.Sum(after[:0])
	return before, after
}

func (s span) isTool() bool {
	operation := s.genAI("operation.name").Text()
	return operation == "execute_tool" || operation == "" && s.genAI("tool.name").Text() != ""
}

func (s span) isModel() bool {
	return slices.Contains([]string{"chat", "generate_content", "text_completion"}, s.genAI("operation.name").Text())
}

// traceReader follows one conversation. Each model span repeats the history, and a tool call can
// show three times: in the model's output, as a span, and in the next input.
type traceReader struct {
	transcript
	history  []jsonvalue.Value
	executed []*ToolCall // had a span since the latest model output
}

func (r *Recording) readOTLP(documents []document) error {
	spans, err := collectSpans(documents)
	if err != nil {
		return err
	}
	conversationOf := map[string]string{}
	for _, s := range spans {
		conversationOf[s.trace] = cmp.Or(conversationOf[s.trace], s.genAI("conversation.id").Text())
	}
	readers, continued := map[string]*traceReader{}, map[[sha256.Size]byte]*traceReader{}
	var models, tools, silent, bare, requests int
	for _, s := range spans {
		id := cmp.Or(s.genAI("conversation.id").Text(), conversationOf[s.trace], s.trace)
		// Without a span around them, a conversation's calls are each a trace, and only their messages link them.
		before, after := s.past()
		if readers[id] == nil && id == s.trace {
			readers[id] = continued[before]
			delete(continued, before)
		}
		if readers[id] == nil {
			readers[id] = &traceReader{transcript: transcript{recording: r, id: id}}
		}
		t := readers[id]
		t.now = s.start
		switch {
		case s.isTool():
			tools++
			if !t.readTool(s) {
				bare++
			}
		case s.isModel():
			models++
			if continued[after] = t; !s.hasMessages() {
				silent++
			}
			err = t.readModel(s)
		case s.attributes.Has("http.request.method") || s.attributes.Has("http.method"):
			requests++
		}
		if err != nil {
			return fmt.Errorf("trace %s: %w", s.trace, err)
		}
	}
	if models+tools == 0 {
		return fmt.Errorf("no span is a model or tool call (it has %d): Sandpit looks for a gen_ai.operation.name "+
			"of chat or execute_tool, from OpenTelemetry's GenAI conventions", len(spans))
	}
	const optIn = "; turn on content capture in the instrumentation"
	r.gap(silent, "model call", "without messages"+optIn+", and export its logs along with its spans")
	r.gap(bare, "tool span", "without gen_ai.tool.name or gen_ai.tool.call.arguments, left out"+optIn)
	r.gap(requests, "HTTP span", "left out, since spans hold no bodies")
	r.gap(models, "model call", "without the HTTP exchange: the tools can be replayed, but the model must be live "+
		"or scripted")
	return nil
}

// readTool reports whether the call is known, from the span or from the model's output before it.
func (t *traceReader) readTool(s span) bool {
	id, name, input := s.genAI("tool.call.id").Text(), s.genAI("tool.name").Text(), s.genAI("tool.call.arguments")
	i := slices.IndexFunc(t.waiting, func(call *ToolCall) bool {
		return call.Tool == name && !slices.Contains(t.executed, call) &&
			(call.ID == id || (id == "" || call.ID == "") &&
				(input.IsNull() || jsonvalue.Equal(call.Arguments, arguments(input))))
	})
	if i < 0 {
		if input.IsNull() || t.call(id, name, input) != nil {
			return false
		}
		i = len(t.waiting) - 1
	}
	call := t.waiting[i]
	call.IsError = s.failed || s.attributes.Has("error.type")
	if result := s.genAI("tool.call.result"); !result.IsNull() {
		call.Result, call.Unanswered = plainText(result), false
	}
	t.executed = append(t.executed, call)
	return true
}

func (t *traceReader) readModel(s span) error {
	input, output := embedded(s.genAI("input.messages")), embedded(s.genAI("output.messages"))
	if input.Kind() == jsonvalue.String || output.Kind() == jsonvalue.String {
		return errors.New("a span's messages are not valid JSON; if they were cut short, raise " +
			"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
	}
	if t.history == nil {
		t.say("system", plainText(embedded(s.genAI("system_instructions"))))
	}
	// What follows the model's last reply is new. On the first span, the history is too.
	messages := input.Items()
	for i := len(messages) - 1; i >= 0 && t.history != nil; i-- {
		if chatRole(messages[i].Get("role").Text()) == "assistant" {
			messages = messages[i+1:]
			break
		}
	}
	if len(t.history) > 0 && slices.EqualFunc(t.history, input.Items(), jsonvalue.Equal) {
		messages = nil // a retry
	}
	t.history = append([]jsonvalue.Value{}, input.Items()...)
	// Further outputs are alternatives to the first.
	for _, message := range slices.Concat(messages, output.Items()[:min(1, len(output.Items()))]) {
		if err := t.readParts(message); err != nil {
			return err
		}
	}
	return nil
}

func (t *traceReader) readParts(message jsonvalue.Value) error {
	role := chatRole(message.Get("role").Text())
	if role == "assistant" {
		t.waiting, t.executed = nil, nil
	}
	parts := message.Get("parts").Items()
	if content := message.Get("content"); parts == nil && !content.IsNull() && role != "tool" { // as a chat API has it
		parts = []jsonvalue.Value{textPart(content)}
	}
	for _, part := range parts {
		switch part.Get("type").Text() {
		case "text":
			t.say(cmp.Or(role, "user"), part.Get("content").Text())
		case "tool_call":
			if err := t.call(part.Get("id").Text(), part.Get("name").Text(), part.Get("arguments")); err != nil {
				return err
			}
		case "tool_call_response":
			result, ok := part.Lookup("response")
			if !ok {
				result = part.Get("result")
			}
			t.answer(part.Get("id").Text(), result)
		}
	}
	return nil
}
