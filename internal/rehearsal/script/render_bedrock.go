package script

import "github.com/sandpit-project/sandpit/internal/jsonvalue"

func (a answer) converse() (whole jsonvalue.Value, events []jsonvalue.Value) {
	events = append(events, jsonvalue.Fill(`{"messageStart":{"role":"assistant"}}`))
	content, stop := jsonvalue.NewArray(), str("end_turn")
	add := func(block, delta jsonvalue.Value) {
		index := num(int64(content.Len()))
		events = append(events, jsonvalue.Fill(`{"contentBlockDelta":{"contentBlockIndex":$,"delta":$}}`, index, delta),
			jsonvalue.Fill(`{"contentBlockStop":{"contentBlockIndex":$}}`, index))
		content.Append(block)
	}
	if text := jsonvalue.Fill(`{"text":$}`, str(a.text)); a.text != "" {
		add(text, text)
	}
	if use := jsonvalue.Fill(`{"toolUseId":$,"name":$}`, a.id("tooluse"), str(a.tool.name)); a.tool.name != "" {
		stop = str("tool_use")
		events = append(events,
			jsonvalue.Fill(`{"contentBlockStart":{"contentBlockIndex":$,"start":{"toolUse":$}}}`,
				num(int64(content.Len())), use))
		add(jsonvalue.Fill(`{"toolUse":$}`, use.With("input", a.arguments)),
			jsonvalue.Fill(`{"toolUse":{"input":$}}`, str(a.arguments.String())))
	}
	counts := jsonvalue.Fill(`{"usage":{"inputTokens":$,"outputTokens":$,"totalTokens":$},"metrics":{"latencyMs":0}}`,
		a.input, a.output, a.total)
	output := jsonvalue.Fill(`{"message":{"role":"assistant","content":$}}`, content)
	whole = counts.With("stopReason", stop).With("output", output)
	return whole, append(events, jsonvalue.Fill(`{"messageStop":{"stopReason":$}}`, stop),
		jsonvalue.Fill(`{"metadata":$}`, counts))
}
