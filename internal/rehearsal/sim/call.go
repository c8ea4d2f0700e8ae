package sim

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// Call is one request to a simulator.
type Call struct {
	// Tool is the tool's name or, for an HTTP request that no tool takes, its method and path.
	Tool string   `json:"tool"`
	Args jv.Value `json:"args"`
	Via  string   `json:"via,omitempty"` // "rest" or "mcp"
	// Writes is filled in from the tool. An unsimulated call counts as a write.
	Writes bool `json:"writes,omitempty"`
	// Malformed is why the arguments could not be read, which the API then answers as invalid.
	Malformed string `json:"-"`
	// Answers are the client's answers to a rule's questions so far.
	Answers []jv.Value `json:"-"`
	// URL, which is absolute, and Header are those of an HTTP request.
	URL    *url.URL    `json:"-"`
	Header http.Header `json:"-"`
	// NoBody marks an HTTP request that has none.
	NoBody bool `json:"-"`
	// Assigned holds the id and the serials for a record that the call makes, as when a recording is played.
	Assigned jv.Value `json:"-"`
}

// Outcome is how a call ended.
type Outcome string

// The first two outcomes are the API's own answers. The rest are not, and must not pass for them.
const (
	OK          Outcome = "ok"
	APIError    Outcome = "error"
	Dropped     Outcome = "dropped"     // a fault cut the connection
	Asking      Outcome = "asking"      // a rule has a question for the MCP client; nothing was changed
	Unsimulated Outcome = "unsimulated" // no tool takes the call, or its effect is unknown
	Broken      Outcome = "broken"      // a rule has a mistake, or the state could not be kept
	Refused     Outcome = "refused"     // by a hook
)

// Result is a call's answer, and what it did.
type Result struct {
	Outcome Outcome  `json:"outcome"`
	Status  int      `json:"status,omitempty"`
	Body    jv.Value `json:"body,omitzero"`
	// Problem is an error's message.
	Problem string `json:"problem,omitempty"`
	// Says is the tool's `says`, filled in, for a call that succeeded.
	Says    string   `json:"says,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Injected marks the work of a fault.
	Injected   bool          `json:"injected,omitempty"`
	RetryAfter time.Duration `json:"-"`
	Header     http.Header   `json:"-"`
	// Blocks marks a Body that is a list of MCP content blocks.
	Blocks bool `json:"-"`
	// Notices and Question are for an MCP client.
	Notices  []Message `json:"-"`
	Question Message   `json:"-"`
}

// Message is an MCP notification or request that a rule sends.
type Message struct {
	Method string
	Params jv.Value
}

// Text is the body as a tool would show it to a model: a string bare, anything else as JSON.
func (r Result) Text() string {
	return template.Plain(r.Body)
}

// Hooks let a State's owner watch and steer it. Any may be nil. Every call reaches After, whatever
// its outcome. AlterResult and After run with the state locked, so they must not use it.
type Hooks struct {
	// Before may block, and an error from it refuses the call.
	Before func(context.Context, Call) error
	// AlterResult returns the body that the caller gets in place of a successful call's.
	AlterResult func(call Call, body jv.Value) jv.Value
	// After runs before the call's changes take effect, and an error from it refuses the call. If the
	// changes then can't be stored, it runs once more, with that failure.
	After func(Call, Result) error
	// AlterDescription returns the description that an MCP client gets.
	AlterDescription func(tool, description string) string
}

// Describe returns a tool's description as this state's callers see it.
func (s *State) Describe(tool *Tool) string {
	if s.hooks.AlterDescription == nil {
		return tool.Description
	}
	return s.hooks.AlterDescription(tool.Name, tool.Description)
}

// Call calls a tool. The state may keep parts of args, so leave them unchanged afterwards.
func (s *State) Call(ctx context.Context, tool string, args jv.Value) Result {
	return s.Do(ctx, Call{Tool: tool, Args: args})
}

// Do is Call with the details that a transport knows.
func (s *State) Do(ctx context.Context, call Call) Result {
	tool := s.sim.Tools[call.Tool]
	if call.Writes = tool == nil || tool.Writes(); call.Args.IsNull() {
		call.Args = jv.NewObject()
	}
	var refusal error
	if s.hooks.Before != nil {
		refusal = s.hooks.Before(ctx, call)
	}
	result, delay := s.settle(call, tool, refusal)
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	return result
}

func (s *State) settle(call Call, tool *Tool, refusal error) (result Result, delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := &transaction{state: s}
	switch {
	case refusal != nil:
		result = s.ownError(Refused, refusal)
	case tool == nil:
		advice := "add a tool for it to " + FileName
		if call.Via != "rest" && len(call.Tool) < 200 {
			advice = config.Suggest(call.Tool, s.sim.ToolNames())
		} else if _, path, _ := strings.Cut(call.Tool, " "); !strings.HasPrefix(path, s.sim.Base) &&
			call.Via == "rest" {
			advice = "every route starts with " + s.sim.Base
		}
		result = s.ownError(Unsimulated, fmt.Errorf("%s is not simulated; %s", call.Tool, advice))
	default:
		result, delay = (&invocation{
			transaction: tx, tool: tool, call: call, given: tool.Flatten(call.Args),
		}).runWithFaults()
	}
	if s.hooks.After != nil {
		if err := s.hooks.After(call, result); err != nil {
			return s.ownError(Refused, err), 0
		}
	}
	var announced []Change
	if s.notify != nil {
		announced = tx.changes()
	}
	if err := s.commit(tx.step); err != nil {
		if result = s.ownError(Broken, err); s.hooks.After != nil {
			_ = s.hooks.After(call, result) // the call has failed either way
		}
		return result, delay
	}
	s.announce(announced)
	return result, delay
}

// ownError speaks as Sandpit, in a shape that no API has. Some SDKs take any reply with no `error` for a success.
func (s *State) ownError(outcome Outcome, err error) Result {
	result := Result{
		Outcome: outcome, Status: http.StatusNotImplemented, Problem: fmt.Sprintf("simulator %s: %v", s.sim.Name, err),
	}
	if outcome == Refused {
		result.Status = http.StatusForbidden
	}
	result.Body = jv.NewObject(
		jv.Field("sandpit_error", jv.NewString(string(outcome))), jv.Field("message", jv.NewString(result.Problem)),
		jv.Field("error", jv.NewObject(jv.Field("message", jv.NewString("sandpit: "+result.Problem)))))
	return result
}
