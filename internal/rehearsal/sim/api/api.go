// Package api describes an API's operations as a source states them, before anything is known of what they do.
package api

import (
	"cmp"
	"fmt"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// Description is what a document, a tool list or a recording says of an API.
type Description struct {
	Title, Version string
	// Base is the path before every route.
	Base       string
	Operations []*Operation
	// Library holds the schemas that the operations refer to.
	Library *schema.Library
	// Idempotent marks an API that speaks of idempotency keys, whether or not an operation declares one.
	Idempotent bool
	// Notes says, for people, what was left out.
	Notes []string

	names map[string]int
}

// Operation is one route or tool. Its Tool has the name, the route, the schemas and the status.
type Operation struct {
	*sim.Tool
	// Text is all that the source says of it in words.
	Text string
	// Example is the source's own example of an answer, or null.
	Example jv.Value
	// Statuses lists those of success, and Failures the others.
	Statuses []int
	Failures []Failure
	// ReplyHeaders names the headers of a successful answer.
	ReplyHeaders []string
	// Keys maps an argument that names a record to the field that it is known to be looked up in.
	Keys map[string]string
	// Holds maps a parent in the path to the field of the answer's records that is known to hold it, or to "" for none.
	Holds map[string]string
}

// Failure is an answer that reports an error. A Status of 0 stands for any.
type Failure struct {
	Status          int
	Schema, Example jv.Value
	// Text is what the source says of its cause.
	Text string
}

// New returns a description with no operations.
func New() *Description {
	return &Description{Library: &schema.Library{Named: map[string]jv.Value{}}, names: map[string]int{}}
}

// Reserve keeps a name from being given to an operation.
func (d *Description) Reserve(name string) { d.names[name]++ }

// Add gives the operation a name that is free, and that models' APIs accept.
func (d *Description) Add(name string, operation *Operation) {
	name = cmp.Or(naming.Identifier(name), "tool")
	for operation.Name = name; d.names[operation.Name] > 0; {
		d.names[name]++
		operation.Name = fmt.Sprintf("%s_%d", name, d.names[name])
	}
	d.Reserve(operation.Name)
	d.Operations = append(d.Operations, operation)
}

// FromToolList reads the tools of an MCP tools/list result.
func FromToolList(tools jv.Value) *Description {
	d := New()
	for _, listed := range tools.Items() {
		tool := &sim.Tool{Description: listed.Get("description").Text()}
		tool.Input.Value, tool.Output.Value = listed.Get("inputSchema"), listed.Get("outputSchema")
		if listed.Get("annotations").Get("readOnlyHint").Bool() {
			tool.ReadOnly = new(true)
		}
		d.Add(listed.Get("name").Text(), &Operation{Tool: tool, Text: tool.Description})
	}
	return d
}
