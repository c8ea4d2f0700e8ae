package recording

import (
	"cmp"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// eventName reads the name of a log record or of a span's event, wherever its version has it.
func eventName(event jsonvalue.Value) string {
	return cmp.Or(event.Get("eventName").Text(), event.Get("name").Text(),
		keyValues(event.Get("attributes").Items()).Get("event.name").Text())
}

// withEventMessages adds the messages that an instrumentation sent as one event each, such as
// gen_ai.user.message and gen_ai.choice.
func withEventMessages(attributes jsonvalue.Value, events []jsonvalue.Value) jsonvalue.Value {
	var input, output jsonvalue.Value
	for _, event := range events {
		name, own := eventName(event), keyValues(event.Get("attributes").Items())
		body := embedded(anyValue(event.Get("body")))
		if body.IsNull() {
			if body = embedded(own.Get("gen_ai.event.content")); body.IsNull() {
				body = own
			}
		}
		if role, ok := strings.CutSuffix(strings.TrimPrefix(name, "gen_ai."), ".message"); ok && chatRole(role) != "" {
			if message := eventMessage(role, body); message.Get("parts").Len() > 0 {
				input.Append(message)
			}
		} else if message := eventMessage("assistant", embedded(body.Get("message"))); name == "gen_ai.choice" &&
			message.Get("parts").Len() > 0 {
			output.Append(message)
		}
	}
	for name, messages := range map[string]jsonvalue.Value{"gen_ai.input.messages": input,
		"gen_ai.output.messages": output} {
		if !messages.IsNull() && !attributes.Has(name) {
			attributes.Set(name, messages)
		}
	}
	return attributes
}

// eventMessage leaves out what was sent without its content, as it is unless capture is turned on.
func eventMessage(role string, body jsonvalue.Value) jsonvalue.Value {
	field, text := jsonvalue.Field, jsonvalue.NewString
	parts, content := jsonvalue.NewArray(), body.Get("content")
	if body.Kind() != jsonvalue.Object {
		content = body
	}
	if role == "tool" && !content.IsNull() {
		parts.Append(jsonvalue.NewObject(field("type", text("tool_call_response")), field("id", body.Get("id")),
			field("response", content)))
	} else if plainText(content) != "" {
		parts.Append(textPart(content))
	}
	for _, call := range embedded(body.Get("tool_calls")).Items() {
		if function := call.Get("function"); !function.Get("arguments").IsNull() {
			parts.Append(jsonvalue.NewObject(field("type", text("tool_call")), field("id", call.Get("id")),
				field("name", function.Get("name")), field("arguments", function.Get("arguments"))))
		}
	}
	return jsonvalue.NewObject(field("role", text(role)), field("parts", parts))
}
