package service

import (
	"bytes"
	"fmt"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/sse"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// answer is a body with its Content-Type.
type answer struct {
	kind string
	body []byte
}

func (a answer) start() string {
	return result.Clip(string(bytes.TrimSpace(a.body[:min(len(a.body), 1000)])), 300)
}

func (a answer) lacks(path scenario.JSONPath, key string) error {
	return fmt.Errorf("the service's answer has nothing at %s (agent.http.%s): %s", path, key, a.start())
}

func (a answer) isEvents() bool { return sse.IsStream(a.kind) }

// pieces are a stream's events or lines, or else the whole body.
func (a answer) pieces() (pieces []string) {
	body := textfile.Decode(a.body)
	if strings.Contains(a.kind, "ndjson") || strings.Contains(a.kind, "jsonl") {
		return strings.Split(string(body), "\n")
	} else if !a.isEvents() {
		return []string{string(body)}
	}
	for _, event := range sse.Split(body) {
		if data := string(event.Data()); data != "[DONE]" {
			pieces = append(pieces, data)
		}
	}
	return pieces
}

// find returns what the path leads to in each piece that has it.
func (a answer) find(path scenario.JSONPath) (found []jv.Value) {
	for _, piece := range a.pieces() {
		if whole, err := jv.ParseString(piece); err == nil && !path.In(whole).IsNull() {
			found = append(found, path.In(whole))
		}
	}
	return found
}

func (a answer) words(endpoint *scenario.HTTP) (string, error) {
	path := endpoint.Reply
	switch {
	case path != "":
	case endpoint.IsChat() && a.isEvents():
		path = "choices.0.delta.content"
	case endpoint.IsChat():
		path = "choices.0.message.content"
	case a.isEvents():
		return strings.Join(a.pieces(), ""), nil
	default:
		return string(a.body), nil
	}
	found := a.find(path)
	if found == nil {
		return "", a.lacks(path, "reply")
	}
	var text strings.Builder
	for _, value := range found {
		if value.Kind() == jv.String {
			text.WriteString(value.Text())
		} else {
			text.Write(value.Bytes())
		}
	}
	return text.String(), nil
}
