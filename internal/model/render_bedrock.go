package model

import (
	"encoding/base64"
	"net/http"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/wire"
)

// writeFrames takes Converse's events as objects whose one key is their kind.
func writeFrames(w http.ResponseWriter, api API, events []jsonvalue.Value) {
	w.Header().Set("Content-Type", wire.FramesType)
	for _, event := range events {
		if api != Converse {
			event = fill(`{"chunk":{"bytes":$}}`, str(base64.StdEncoding.EncodeToString(event.Bytes())))
		}
		only := event.Members()[0]
		_ = wire.WriteFrame(w, only.Key, only.Value.Bytes()) // the client may have gone
	}
}

func (a answer) converse() (whole jsonvalue.Value, events []jsonvalue.Value) {
	events = append(events, fill(`{"messageStart":{"role":"assistant"}}`))
	content, stop := jsonvalue.NewArray(), str("end_turn")
	add := func(block, delta jsonvalue.Value) {
		index := num(int64(content.Len()))
		events = append(events, fill(`{"contentBlockDelta":{"contentBlockIndex":$,"delta":$}}`, index, delta),
			fill(`{"contentBlockStop":{"contentBlockIndex":$}}`, index))
		content.Append(block)
	}
	if text := fill(`{"text":$}`, str(a.text)); a.text != "" {
		add(text, text)
	}
	if use := fill(`{"toolUseId":$,"name":$}`, a.id("tooluse"), str(a.tool.name)); a.tool.name != "" {
		stop = str("tool_use")
		events = append(events,
			fill(`{"contentBlockStart":{"contentBlockIndex":$,"start":{"toolUse":$}}}`, num(int64(content.Len())), use))
		add(fill(`{"toolUse":$}`, use.With("input", a.arguments)),
			fill(`{"toolUse":{"input":$}}`, str(a.arguments.String())))
	}
	counts := fill(`{"usage":{"inputTokens":$,"outputTokens":$,"totalTokens":$},"metrics":{"latencyMs":0}}`,
		a.input, a.output, a.total)
	output := fill(`{"message":{"role":"assistant","content":$}}`, content)
	whole = counts.With("stopReason", stop).With("output", output)
	return whole, append(events, fill(`{"messageStop":{"stopReason":$}}`, stop), fill(`{"metadata":$}`, counts))
}
