// Package infer drafts a simulator from an OpenAPI document, an MCP server's tool list or a
// recording. Start at Read, then Write the draft.
package infer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/recording"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Draft is a simulator that has yet to be written.
type Draft struct {
	sim.Definition
	// Seeds holds each collection's records by id.
	Seeds map[string]jv.Value
	// Notes says, for people, what was left out.
	Notes []string
	// Library holds the schemas that the tools refer to.
	Library schema.Library

	ordered  []*sim.Tool
	observed []observed
	// source holds the digests of what it was drafted from.
	source []string
}

// Source is a file that describes an API: exactly one of its fields is set.
type Source struct {
	// Description is what an OpenAPI document or a tool list states, with every tool only an example.
	Description *Draft
	Recording   *recording.Recording

	documentDigest string
}

// Open reads a file, and knows its kind by its content.
func Open(path string) (Source, error) {
	text, err := textfile.Read(path, recording.MaxFileSize)
	if err != nil {
		return Source{}, err
	}
	var document sim.Data
	if start := bytes.TrimSpace(text); len(start) == 0 {
		return Source{}, fmt.Errorf("%s is empty; give an OpenAPI document, an MCP tool list or a recording", path)
	} else if start[0] == '{' || start[0] == '[' {
		document.Value, _ = jv.Parse(text) // JSON Lines, and mistakes, are for the recording's reader
	} else if err := config.Parse(path, text, &document); err != nil {
		return Source{}, err
	}
	var source Source
	tools := firstOf(document.Get("result").Get("tools"), document.Get("tools"), document.Value)
	switch {
	case document.Has("openapi") || document.Has("swagger"):
		source.Description, err = fromOpenAPI(document.Value)
		source.documentDigest = digestOf(document.Value)
	case tools.Index(0).Has("inputSchema"):
		source.Description, source.documentDigest = fromToolList(tools), digestOf(tools)
	default:
		source.Recording, err = recording.Parse(text)
	}
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", path, err)
	}
	return source, nil
}

// Read drafts a simulator from the file at path. host picks among a recording's hosts.
func Read(path, host string) (*Draft, error) {
	source, err := Open(path)
	draft := source.Description
	if source.Recording != nil {
		draft, err = fromRecording(source.Recording, host)
	}
	if err != nil {
		return nil, err
	}
	if len(draft.ordered) == 0 {
		return nil, errors.New(filepath.Base(path) + " describes no operation or tool call; check that it is the right file")
	}
	draft.addState()
	draft.source = source.Digests()
	return draft, nil
}

func newDraft() *Draft {
	return &Draft{
		Definition: sim.Definition{Version: 1, Tools: map[string]*sim.Tool{}, Collections: map[string]sim.Collection{}, Schemas: map[string]sim.Data{}},
		Seeds:      map[string]jv.Value{},
		Library:    schema.Library{Named: map[string]jv.Value{}},
	}
}

// AllTools lists the tools in the order of the source.
func (d *Draft) AllTools() []*sim.Tool { return d.ordered }

// add gives the tool a name that is free, and that models' APIs accept.
func (d *Draft) add(name string, tool *sim.Tool) {
	name = cmp.Or(identifier(name), "tool")
	tool.Name = name
	for n := 2; d.Tools[tool.Name] != nil; n++ {
		tool.Name = fmt.Sprintf("%s_%d", name, n)
	}
	d.Tools[tool.Name], d.ordered = tool, append(d.ordered, tool)
}

func identifier(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}), "_")
}

func firstOf(values ...jv.Value) jv.Value {
	return jv.NewArray(values...).Index(slices.IndexFunc(values, func(value jv.Value) bool { return !value.IsNull() }))
}

func data(value jv.Value) sim.Data { return sim.Data{Value: value} }

// example is never null, which a sim.yaml would take for no example at all.
func example(value jv.Value) *sim.Data { return new(data(firstOf(value, jv.NewObject()))) }

func fromToolList(tools jv.Value) *Draft {
	draft := newDraft()
	for _, listed := range tools.Items() {
		tool := &sim.Tool{Description: listed.Get("description").Text(), Input: data(listed.Get("inputSchema")), Output: data(listed.Get("outputSchema"))}
		tool.Example = example(draft.Library.Schema(tool.Output.Value).Sample())
		if listed.Get("annotations").Get("readOnlyHint").Bool() {
			tool.ReadOnly = new(true)
		}
		draft.add(listed.Get("name").Text(), tool)
	}
	return draft
}
