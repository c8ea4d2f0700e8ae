package script

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model"
)

func (a answer) write(w http.ResponseWriter, r *http.Request, e model.Endpoint, request jsonvalue.Value) {
	api := e.API
	var whole jsonvalue.Value
	var events []jsonvalue.Value
	stream := request.Get("stream").Bool()
	switch api {
	case model.Chat:
		whole, events = a.chat(request.Get("stream_options").Get("include_usage").Bool())
	case model.Responses:
		whole, events = a.responses()
	case model.Messages:
		whole, events = a.messages()
	case model.Converse:
		whole, events = a.converse()
		stream = false
	case model.Gemini:
		if whole, stream = a.gemini(), r.URL.Query().Get("alt") == "sse"; e.Wrapped {
			whole = jsonvalue.Fill(`{"response":$}`, whole)
		}
		if events = append(events, whole); strings.HasSuffix(r.URL.Path, ":streamGenerateContent") {
			whole = jsonvalue.NewArray(whole)
		}
	}
	if e.Frames {
		model.WriteFrames(w, api, events)
		return
	} else if !stream {
		model.WriteJSON(w, http.StatusOK, whole)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for i, event := range events {
		if api == model.Responses {
			event.Set("sequence_number", num(int64(i)))
		}
		if event.Has("type") {
			fmt.Fprintf(w, "event: %s\n", event.Get("type").Text())
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
	if api == model.Chat {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func (a answer) chat(withUsage bool) (whole jsonvalue.Value, events []jsonvalue.Value) {
	message, finish := jsonvalue.Fill(`{"role":"assistant","content":null}`), str("stop")
	if a.text != "" {
		message.Set("content", str(a.text))
	}
	delta := message
	if a.tool.name != "" {
		call := jsonvalue.Fill(`{"id":$,"type":"function","function":{"name":$,"arguments":$}}`,
			a.id("call"), str(a.tool.name), str(a.arguments.String()))
		delta = message.With("tool_calls", jsonvalue.NewArray(call.With("index", num(0))))
		message, finish = message.With("tool_calls", jsonvalue.NewArray(call)), str("tool_calls")
	}
	usage := jsonvalue.Fill(`{"prompt_tokens":$,"completion_tokens":$,"total_tokens":$}`, a.input, a.output, a.total)
	chunk := jsonvalue.Fill(`{"id":$,"object":"chat.completion.chunk","created":1767225600,"model":$,"choices":[]}`,
		a.id("chatcmpl"), str(a.model))
	events = []jsonvalue.Value{
		chunk.With("choices", jsonvalue.Fill(`[{"index":0,"delta":$,"finish_reason":null}]`, delta)),
		chunk.With("choices", jsonvalue.Fill(`[{"index":0,"delta":{},"finish_reason":$}]`, finish)),
	}
	if withUsage {
		events = append(events, chunk.With("usage", usage))
	}
	choices := jsonvalue.Fill(`[{"index":0,"message":$,"finish_reason":$}]`, message, finish)
	return chunk.With("object", str("chat.completion")).With("choices", choices).With("usage", usage), events
}

func (a answer) responses() (whole jsonvalue.Value, events []jsonvalue.Value) {
	started := jsonvalue.Fill(
		`{"id":$,"object":"response","created_at":1767225600,"status":"in_progress","model":$,"output":[]}`,
		a.id("resp"), str(a.model))
	events = append(events, jsonvalue.Fill(`{"type":"response.created","response":$}`, started))
	output := jsonvalue.NewArray()
	// add streams an item whose key starts out empty and is filled by the steps.
	add := func(item jsonvalue.Value, key string, empty jsonvalue.Value, steps ...jsonvalue.Value) {
		index := num(int64(output.Len()))
		events = append(events, jsonvalue.Fill(`{"type":"response.output_item.added","output_index":$,"item":$}`,
			index, item.With(key, empty).With("status", str("in_progress"))))
		for _, step := range steps {
			events = append(events, step.With("item_id", item.Get("id")).With("output_index", index))
		}
		events = append(events,
			jsonvalue.Fill(`{"type":"response.output_item.done","output_index":$,"item":$}`, index, item))
		output.Append(item)
	}
	if text := str(a.text); a.text != "" {
		part := jsonvalue.Fill(`{"type":"output_text","text":$,"annotations":[]}`, text)
		add(jsonvalue.Fill(`{"type":"message","id":$,"status":"completed","role":"assistant","content":[$]}`,
			a.id("msg"), part), "content", jsonvalue.NewArray(),
			jsonvalue.Fill(`{"type":"response.content_part.added","content_index":0,"part":$}`,
				part.With("text", str(""))),
			jsonvalue.Fill(`{"type":"response.output_text.delta","content_index":0,"delta":$}`, text),
			jsonvalue.Fill(`{"type":"response.output_text.done","content_index":0,"text":$}`, text),
			jsonvalue.Fill(`{"type":"response.content_part.done","content_index":0,"part":$}`, part))
	}
	call := jsonvalue.Fill(`{"type":"function_call","id":$,"status":"completed","call_id":$,"name":$}`,
		a.id("fc"), a.id("call"), str(a.tool.name))
	if a.tool.namespace != "" {
		call.Set("namespace", str(a.tool.namespace))
	}
	if arguments := str(a.arguments.String()); a.tool.freeform {
		input := str(a.arguments.Get("input").Text())
		add(call.With("type", str("custom_tool_call")).With("input", input), "input", str(""))
	} else if a.tool.name != "" {
		add(call.With("arguments", arguments), "arguments", str(""),
			jsonvalue.Fill(`{"type":"response.function_call_arguments.delta","delta":$}`, arguments),
			jsonvalue.Fill(`{"type":"response.function_call_arguments.done","arguments":$}`, arguments))
	}
	usage := jsonvalue.Fill(`{"input_tokens":$,"input_tokens_details":{"cached_tokens":0},"output_tokens":$,
		"output_tokens_details":{"reasoning_tokens":0},"total_tokens":$}`, a.input, a.output, a.total)
	whole = started.With("status", str("completed")).With("output", output).With("usage", usage)
	return whole, append(events, jsonvalue.Fill(`{"type":"response.completed","response":$}`, whole))
}

func (a answer) messages() (whole jsonvalue.Value, events []jsonvalue.Value) {
	started := jsonvalue.Fill(`{"id":$,"type":"message","role":"assistant","model":$,"content":[],"stop_reason":null,
		"stop_sequence":null,"usage":{"input_tokens":$,"output_tokens":0}}`, a.id("msg"), str(a.model), a.input)
	events = append(events, jsonvalue.Fill(`{"type":"message_start","message":$}`, started))
	content, stop := jsonvalue.NewArray(), str("end_turn")
	add := func(empty jsonvalue.Value, key string, value, delta jsonvalue.Value) {
		index := num(int64(content.Len()))
		events = append(events,
			jsonvalue.Fill(`{"type":"content_block_start","index":$,"content_block":$}`, index, empty),
			jsonvalue.Fill(`{"type":"content_block_delta","index":$,"delta":$}`, index, delta),
			jsonvalue.Fill(`{"type":"content_block_stop","index":$}`, index))
		content.Append(empty.With(key, value))
	}
	if a.text != "" {
		add(jsonvalue.Fill(`{"type":"text","text":""}`), "text", str(a.text),
			jsonvalue.Fill(`{"type":"text_delta","text":$}`, str(a.text)))
	}
	if a.tool.name != "" {
		stop = str("tool_use")
		add(jsonvalue.Fill(`{"type":"tool_use","id":$,"name":$,"input":{}}`, a.id("toolu"), str(a.tool.name)),
			"input", a.arguments,
			jsonvalue.Fill(`{"type":"input_json_delta","partial_json":$}`, str(a.arguments.String())))
	}
	events = append(events,
		jsonvalue.Fill(
			`{"type":"message_delta","delta":{"stop_reason":$,"stop_sequence":null},"usage":{"output_tokens":$}}`,
			stop, a.output),
		jsonvalue.Fill(`{"type":"message_stop"}`))
	usage := started.Get("usage").With("output_tokens", a.output)
	return started.With("content", content).With("stop_reason", stop).With("usage", usage), events
}

func (a answer) gemini() jsonvalue.Value {
	parts := jsonvalue.NewArray()
	if a.text != "" {
		parts.Append(jsonvalue.Fill(`{"text":$}`, str(a.text)))
	}
	if a.tool.name != "" {
		parts.Append(jsonvalue.Fill(`{"functionCall":{"id":$,"name":$,"args":$}}`, a.id("call"),
			str(a.tool.name), a.arguments))
	}
	return jsonvalue.Fill(`{"candidates":[{"content":{"role":"model","parts":$},"finishReason":"STOP","index":0}],
		"usageMetadata":{"promptTokenCount":$,"candidatesTokenCount":$,"totalTokenCount":$},
		"modelVersion":$,"responseId":$}`, parts, a.input, a.output, a.total, str(a.model), a.id("resp"))
}
