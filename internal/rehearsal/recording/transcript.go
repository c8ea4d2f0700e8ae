package recording

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// transcript adds one conversation to a recording, and pairs results with their calls.
type transcript struct {
	recording *Recording
	id        string
	now       time.Time
	// waiting is the latest turn's unanswered calls. Ids repeat across turns, so older ones are dropped.
	waiting []*ToolCall
}

func (t *transcript) say(role, text string) {
	if text != "" {
		t.add(Entry{Message: &Message{role, text}})
	}
}

func (t *transcript) add(entry Entry) {
	entry.Conversation, entry.Time = t.id, t.now
	t.recording.Entries = append(t.recording.Entries, entry)
}

func (t *transcript) call(id, tool string, input jsonvalue.Value) error {
	if tool == "" {
		return errors.New("a tool call has no name")
	}
	call := &ToolCall{ID: id, Tool: tool, Arguments: arguments(input), Unanswered: true}
	t.waiting = append(t.waiting, call)
	t.add(Entry{Call: call})
	return nil
}

// answer gives a result to the first waiting call with that id. If either has none, position decides.
func (t *transcript) answer(id string, result jsonvalue.Value) *ToolCall {
	i := slices.IndexFunc(t.waiting, func(call *ToolCall) bool { return call.ID == id || id == "" || call.ID == "" })
	if i < 0 {
		return nil
	}
	call := t.waiting[i]
	call.Result, call.Unanswered = plainText(result), false
	t.waiting = slices.Delete(t.waiting, i, i+1)
	return call
}

// chatRole maps the formats' roles to ours, and anything else to "".
func chatRole(role string) string {
	switch role = strings.ToLower(strings.TrimSpace(role)); role {
	case "system", "developer":
		return "system"
	case "assistant", "agent":
		return "assistant"
	case "tool", "function":
		return "tool"
	case "user":
		return role
	}
	return ""
}

// readChats reads a conversation a line, or a single conversation with a message a line.
func (r *Recording) readChats(documents []document) error {
	if documents[0].Has("role") {
		t := transcript{recording: r, id: "1"}
		return each(documents, func(d document) error { return t.readChatMessage(d.Value) })
	}
	return each(documents, func(d document) error {
		messages, ok := d.Lookup("messages")
		if !ok {
			messages = d.Value
		}
		if messages.Kind() != jsonvalue.Array {
			return errors.New(`expected a list at "messages"`)
		}
		t := transcript{recording: r, id: d.conversation()}
		for i, message := range messages.Items() {
			if err := t.readChatMessage(message); err != nil {
				return fmt.Errorf("messages[%d]: %w", i, err)
			}
		}
		return nil
	})
}

func (t *transcript) readChatMessage(message jsonvalue.Value) error {
	role, content := chatRole(message.Get("role").Text()), message.Get("content")
	switch role {
	case "":
		return fmt.Errorf("the role is %s; expected system, developer, user, assistant or tool", message.Get("role"))
	case "tool":
		if t.answer(message.Get("tool_call_id").Text(), content) == nil {
			return errors.New("a tool result that answers no call of the assistant message before it")
		}
		return nil
	case "assistant":
		t.waiting = nil
	}
	isToolUse := func(part jsonvalue.Value) bool { return part.Get("type").Text() == "tool_use" }
	if slices.ContainsFunc(content.Items(), isToolUse) {
		return errors.New(`"tool_use" is from Anthropic's format; ` +
			`convert the transcript to OpenAI's, with "tool_calls"`)
	}
	t.say(role, plainText(content))
	if old := message.Get("function_call"); !old.IsNull() {
		return t.call("", old.Get("name").Text(), old.Get("arguments"))
	}
	for _, call := range message.Get("tool_calls").Items() {
		function := call.Get("function")
		if err := t.call(call.Get("id").Text(), function.Get("name").Text(), function.Get("arguments")); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recording) readATIF(d document) error {
	if version := d.Get("schema_version").Text(); !strings.HasPrefix(version, "ATIF-v1.") {
		return fmt.Errorf("schema_version is %q; Sandpit reads ATIF-v1.x", version)
	}
	if d.Get("steps").Kind() != jsonvalue.Array {
		return errors.New(`expected a list at "steps"`)
	}
	t := transcript{recording: r, id: d.conversation()}
	for i, step := range d.Get("steps").Items() {
		if err := t.readATIFStep(step); err != nil {
			return fmt.Errorf("steps[%d]: %w", i, err)
		}
	}
	return nil
}

func (t *transcript) readATIFStep(step jsonvalue.Value) error {
	role := chatRole(step.Get("source").Text())
	if role == "" || role == "tool" {
		return fmt.Errorf("the source is %s; expected system, user or agent", step.Get("source"))
	}
	t.say(role, plainText(step.Get("message")))
	if step.Get("tool_calls").Len() > 0 {
		t.waiting = nil
	}
	for _, call := range step.Get("tool_calls").Items() {
		err := t.call(call.Get("tool_call_id").Text(), call.Get("function_name").Text(), call.Get("arguments"))
		if err != nil {
			return err
		}
	}
	for _, result := range step.Get("observation").Get("results").Items() {
		// An observation needn't come from a tool.
		if t.answer(result.Get("source_call_id").Text(), result.Get("content")) == nil {
			t.say("system", plainText(result.Get("content")))
		}
	}
	return nil
}
