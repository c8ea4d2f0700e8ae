package result

import (
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// StepKind says which of a Step's fields are set.
type StepKind string

// A turn is a StepUser, then any number of the next three, then a StepOutput.
const (
	StepUser   StepKind = "user"   // Text
	StepModel  StepKind = "model"  // Text, Model, Requests, Tokens, Cost
	StepTool   StepKind = "tool"   // Tool, Args, Result, Outcome, Says, Changes, and Text for a failure
	StepDenied StepKind = "denied" // Text, Host, and Tool and Args if they are known
	StepOutput StepKind = "output" // Text, Stderr, Exit
)

// Step is one thing that happened in a trial.
type Step struct {
	Kind StepKind  `json:"kind"`
	Time time.Time `json:"time"`
	Text string    `json:"text,omitempty"`

	Model string `json:"model,omitempty"`
	// Requests are the tools that the model asked for, by the agent's own names for them. One that
	// reaches a simulator or an MCP server also shows as a later StepTool.
	Requests []Request `json:"requests,omitempty"`
	Tokens   Tokens    `json:"tokens,omitzero"`
	Cost     float64   `json:"cost,omitempty"`

	// Tool is SIMULATOR.TOOL, or SERVER.TOOL.
	Tool   string   `json:"tool,omitempty"`
	Args   jv.Value `json:"args,omitzero"`
	Result jv.Value `json:"result,omitzero"`
	// Outcome is "ok", "error", or another of a simulator's outcomes.
	Outcome string `json:"outcome,omitempty"`
	Host    string `json:"host,omitempty"`
	// Says is the call in its simulator's own words, and Changes what it did to records.
	Says    string       `json:"says,omitempty"`
	Changes []sim.Change `json:"changes,omitempty"`

	Stderr string `json:"stderr,omitempty"`
	Exit   int    `json:"exit,omitempty"`
}

// Request is a model's request for a tool. Arguments is JSON text.
type Request struct {
	ID        string `json:"id,omitempty"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// countCalls takes from the steps what a trial of version 1 didn't store.
func (t *Trial) countCalls() {
	for _, step := range t.Steps {
		if step.Tool != "" {
			t.Calls++
		}
	}
}
