package recording

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// isOTLP takes logs too, which may come first in a collector's file, and Tempo's name for resourceSpans.
func isOTLP(value jsonvalue.Value) bool {
	return slices.ContainsFunc([]string{"resourceSpans", "batches", "resourceLogs", "resourceMetrics"},
		func(key string) bool {
			return value.Get(key).Kind() == jsonvalue.Array
		})
}

// below returns the items at the end of a path of lists.
func below(value jsonvalue.Value, keys ...string) (items []jsonvalue.Value) {
	if len(keys) == 0 {
		return []jsonvalue.Value{value}
	}
	for _, item := range value.Get(keys[0]).Items() {
		items = append(items, below(item, keys[1:]...)...)
	}
	return items
}

// collectSpans keeps one of a span that was exported twice, and gives each the attributes of its log
// records, where many instrumentations put the messages.
func collectSpans(documents []document) (spans []span, _ error) {
	type spanID struct{ trace, span string }
	idOf := func(item jsonvalue.Value) spanID {
		return spanID{item.Get("traceId").Text(), item.Get("spanId").Text()}
	}
	var items []jsonvalue.Value
	var logged []spanID
	logs, seen := map[spanID][]jsonvalue.Value{}, map[spanID]bool{}
	err := each(documents, func(d document) error {
		if !isOTLP(d.Value) {
			return errors.New(`expected a list at "resourceSpans"`)
		}
		items = append(append(items, below(d.Value, "resourceSpans", "scopeSpans", "spans")...),
			below(d.Value, "batches", "scopeSpans", "spans")...)
		for _, record := range below(d.Value, "resourceLogs", "scopeLogs", "logRecords") {
			if logs[idOf(record)] == nil {
				logged = append(logged, idOf(record))
			}
			logs[idOf(record)] = append(logs[idOf(record)], record)
		}
		return nil
	})
	for _, item := range items {
		if id := idOf(item); id.span == "" {
			spans = append(spans, newSpan(item, nil))
		} else if !seen[id] {
			spans, seen[id] = append(spans, newSpan(item, logs[id])), true
		}
	}
	for _, id := range logged { // the logs may have been exported without their spans
		if s := newSpan(logs[id][0], logs[id]); !seen[id] && id.span != "" && s.hasMessages() {
			s.attributes.Set("gen_ai.operation.name", jsonvalue.NewString("chat"))
			spans = append(spans, s)
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return a.start.Compare(b.start) })
	return spans, err
}

// modernise rewrites a chat span of the older kind, whose messages are spelled gen_ai.prompt.0.content.
func modernise(attributes jsonvalue.Value) jsonvalue.Value {
	if !attributes.Has("gen_ai.prompt.0.content") || attributes.Has("gen_ai.input.messages") {
		return attributes
	}
	flat := map[string]jsonvalue.Value{}
	for _, member := range attributes.Members() {
		flat[member.Key] = member.Value
	}
	field, text := jsonvalue.Field, jsonvalue.NewString
	for old, name := range map[string]string{"prompt": "input", "completion": "output"} {
		messages := jsonvalue.NewArray()
		for n := 0; ; n++ {
			at, parts := fmt.Sprintf("gen_ai.%s.%d.", old, n), jsonvalue.NewArray()
			role, content := flat[at+"role"], flat[at+"content"]
			if role.Text() == "tool" {
				parts.Append(jsonvalue.NewObject(field("type", text("tool_call_response")),
					field("id", flat[at+"tool_call_id"]), field("response", content)))
			} else if !content.IsNull() {
				parts.Append(textPart(content))
			}
			for i := 0; !flat[fmt.Sprint(at, "tool_calls.", i, ".name")].IsNull(); i++ {
				call := fmt.Sprint(at, "tool_calls.", i, ".")
				parts.Append(jsonvalue.NewObject(field("type", text("tool_call")), field("id", flat[call+"id"]),
					field("name", flat[call+"name"]), field("arguments", flat[call+"arguments"])))
			}
			if role.IsNull() && parts.Len() == 0 {
				break
			} else if role.IsNull() && name == "output" {
				role = text("assistant")
			}
			messages.Append(jsonvalue.NewObject(field("role", role), field("parts", parts)))
		}
		attributes.Set("gen_ai."+name+".messages", messages)
	}
	attributes.Set("gen_ai.operation.name", text("chat"))
	return attributes
}

func textPart(content jsonvalue.Value) jsonvalue.Value {
	return jsonvalue.NewObject(jsonvalue.Field("type", jsonvalue.NewString("text")),
		jsonvalue.Field("content", jsonvalue.NewString(plainText(content))))
}

func newSpan(item jsonvalue.Value, logs []jsonvalue.Value) span {
	pairs, events := slices.Clone(item.Get("attributes").Items()), slices.Concat(item.Get("events").Items(), logs)
	for _, event := range events {
		pairs = append(pairs, event.Get("attributes").Items()...)
	}
	start := cmp.Or(item.Get("startTimeUnixNano").Text(), item.Get("timeUnixNano").Text(),
		item.Get("observedTimeUnixNano").Text())
	nanoseconds, _ := strconv.ParseInt(start, 10, 64)
	status := item.Get("status").Get("code").Text()
	attributes := withEventMessages(modernise(keyValues(pairs)), events)
	return span{item.Get("traceId").Text(), time.Unix(0, nanoseconds).UTC(),
		status == "2" || status == "STATUS_CODE_ERROR", attributes}
}

func keyValues(pairs []jsonvalue.Value) jsonvalue.Value {
	object := jsonvalue.NewObject()
	for _, pair := range pairs {
		object.Set(pair.Get("key").Text(), anyValue(pair.Get("value")))
	}
	return object
}

// anyValue unwraps OTLP's AnyValue, which has a single member named after its type.
func anyValue(wrapped jsonvalue.Value) jsonvalue.Value {
	if len(wrapped.Members()) == 0 {
		return jsonvalue.Value{}
	}
	switch member := wrapped.Members()[0]; member.Key {
	case "intValue":
		return embedded(member.Value)
	case "kvlistValue":
		return keyValues(member.Value.Get("values").Items())
	case "arrayValue":
		list := jsonvalue.NewArray()
		for _, item := range member.Value.Get("values").Items() {
			list.Append(anyValue(item))
		}
		return list
	default:
		return member.Value
	}
}
