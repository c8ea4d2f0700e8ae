package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// maxOpenCalls bounds the calls whose results are awaited. Past it, the oldest are forgotten.
const maxOpenCalls = 4096

// Detail is a call or its outcome. Call is the same in both, and unique within a run.
type Detail struct {
	Call      int64           `json:"call,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Approval  string          `json:"approval,omitempty"`
	Result    json.RawMessage `json:"result,omitempty"`
	Error     json.RawMessage `json:"error,omitempty"`
	// ReadOnly is what the server's listing said of the tool, if it did. It decides nothing here.
	ReadOnly *bool `json:"read_only,omitempty"`
}

// Filter applies one server's rule to its messages.
type Filter struct {
	// Host is the server's host or, with no Port, a stdio server's name.
	Host string
	Port int
	Rule policy.Rule
	// Session tells apart clients whose ids may collide.
	Session string
	// Request carried the message, unless it came on stdio.
	Request *http.Request

	Journal   journal.Recorder
	Approvals *approval.Queue
	Calls     *Calls
	Sessions  *Sessions
	// Write, unless nil, runs ask if the rule's cap has room for a write, and counts one if ask agrees.
	Write func(ask func() error) error
}

// Admit decides and journals a client's message. On an error it must not be sent. It may wait for a person.
func (f *Filter) Admit(ctx context.Context, m Message) error {
	if m.Tool == "" {
		if !m.Known() && f.Rule.Tools != nil {
			return f.Refuse(m, fmt.Errorf(
				"the method %.64q is unknown, so the list of tools can't be enforced on it", m.Method))
		}
		return nil
	}
	detail := Detail{Tool: m.Tool, Arguments: m.params["arguments"]}
	ask := func() (err error) {
		if f.mode(m.Tool) == policy.Ask {
			endpoint, header := addressOf(f.Request)
			summary := f.event(journal.KindMCPCall, "call", m.Tool).Summary + endpoint
			detail.Approval, err = f.Approvals.Ask(ctx, approval.Question{
				Subject: approval.Tool, Host: f.Host, Port: f.Port, Rule: f.Rule.String(),
				Summary: summary, Kind: summary, Header: header, Body: m.content(),
			})
		}
		return err
	}
	var err error
	switch {
	case f.Rule.Mode == policy.ReadsOnly:
		err = errors.New("the host is read-only, and a tool call counts as a write")
	case f.mode(m.Tool) == policy.Deny:
		err = fmt.Errorf("the tool %q is not allowed", m.Tool)
	case f.Write != nil:
		err = f.Write(ask)
	default:
		err = ask()
	}
	if err != nil {
		return f.Refuse(m, err)
	}
	detail.Call, detail.ReadOnly = f.Calls.open(f.key(m.ID), m.Tool), f.Calls.hints.of(f, m.Tool)
	event := f.event(journal.KindMCPCall, "call", m.Tool)
	event.Decision = journal.Allow
	if err := f.Journal.Append(journal.WithDetail(event, detail)); err != nil {
		f.Calls.close(f.key(m.ID))
		return fmt.Errorf("the journal can't be written: %w", err)
	}
	return nil
}

func (f *Filter) mode(tool string) policy.Mode {
	mode := f.Rule.Tools.Mode(tool)
	if mode == policy.Allow && f.Rule.Mode == policy.Ask {
		return policy.Ask
	}
	return mode
}

// Refuse journals that a message goes no further, and returns why.
func (f *Filter) Refuse(m Message, why error) error {
	if _, waiting := errors.AsType[approval.WaitingError](why); waiting {
		return why
	}
	event := f.event(journal.KindMCPCall, "call", m.Tool)
	if m.Tool == "" {
		event.Summary = "MCP message to " + f.Host
	}
	event.Decision, event.Reason = journal.Deny, why.Error()
	detail := Detail{Tool: m.Tool, Arguments: m.params["arguments"]}
	_ = f.Journal.Append(journal.WithDetail(event, detail)) // a refusal stands regardless
	return why
}

func (f *Filter) event(kind journal.Kind, verb, tool string) journal.Event {
	summary := verb + " " + tool + " on " + f.Host
	return journal.Event{Kind: kind, Host: f.Host, Port: f.Port, Rule: f.Rule.String(), Summary: summary}
}

// FromServer journals a call's result, and takes denied tools out of a listing. Anything else comes back as it is.
func (f *Filter) FromServer(raw []byte) ([]byte, error) {
	var message, result map[string]json.RawMessage
	_ = json.Unmarshal(raw, &message)
	if message["id"] == nil || message["method"] != nil {
		return raw, nil
	}
	if call, ok := f.Calls.close(f.key(message["id"])); ok {
		detail := Detail{Call: call.number, Tool: call.tool, Result: message["result"], Error: message["error"]}
		event := f.event(journal.KindMCPResult, "result of", call.tool)
		if err := f.Journal.Append(journal.WithDetail(event, detail)); err != nil {
			return nil, fmt.Errorf("the journal can't be written: %w", err)
		}
	} else {
		f.Calls.hints.note(f, message["result"])
	}
	// A listing is known by its shape, since it may come on another connection than its request.
	var tools []json.RawMessage
	if f.Rule.Tools != nil && json.Unmarshal(message["result"], &result) == nil &&
		json.Unmarshal(result["tools"], &tools) == nil && tools != nil {
		result["tools"] = encode(slices.DeleteFunc(tools, func(raw json.RawMessage) bool {
			var tool struct{ Name string }
			return json.Unmarshal(raw, &tool) != nil || f.mode(tool.Name) == policy.Deny
		}))
		message["result"] = encode(result)
		return encode(message), nil
	}
	return raw, nil
}

type callKey struct {
	host        string
	port        int
	session, id string
}

func (f *Filter) key(id json.RawMessage) callKey {
	return callKey{f.Host, f.Port, f.Session, idKey(id)}
}

type call struct {
	key    callKey
	number int64
	tool   string
}

// Calls are one sandbox's calls that have no result yet.
type Calls struct {
	mu      sync.Mutex
	count   int64
	waiting []call
	hints   hints
}

func (c *Calls) open(key callKey, tool string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count++
	c.waiting = append(c.waiting[max(0, len(c.waiting)+1-maxOpenCalls):], call{key, c.count, tool})
	return c.count
}

// close takes the latest call with that key, as a new client may reuse the id of one that was abandoned.
func (c *Calls) close(key callKey) (call, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for at, found := range slices.Backward(c.waiting) {
		if found.key == key {
			c.waiting = slices.Delete(c.waiting, at, at+1)
			return found, true
		}
	}
	return call{}, false
}
