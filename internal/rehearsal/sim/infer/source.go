package infer

import (
	"bytes"
	"fmt"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/learn"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/openapi"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Source is a file that describes an API: exactly one of its fields is set.
type Source struct {
	// Description is what an OpenAPI document or a tool list states.
	Description *api.Description
	Recording   *recording.Recording

	documentDigest string
	// parts are the recordings that were joined end to end to make Recording.
	parts []*recording.Recording
}

// IsMCP reports whether an exchange carries an MCP message.
func IsMCP(exchange *recording.Exchange) bool { return learn.IsMCP(exchange) }

// Open reads a file, and knows its kind by its content.
func Open(path string) (source Source, err error) {
	text, err := textfile.Read(path, recording.MaxFileSize)
	if err != nil {
		return source, err
	}
	var document jv.Value
	if start := bytes.TrimSpace(text); len(start) == 0 {
		return source, fmt.Errorf("%s is empty; give an OpenAPI document, an MCP tool list or a recording", path)
	} else if start[0] == '{' || start[0] == '[' {
		document, _ = jv.Parse(text) // JSON Lines, and mistakes, are for the recording's reader
	} else if document, err = openapi.Parse(path, text); err != nil {
		return source, err
	}
	tools := document
	for _, holder := range []jv.Value{document, document.Get("result")} {
		if holder.Has("tools") {
			tools = holder.Get("tools")
		}
	}
	switch {
	case document.Has("openapi") || document.Has("swagger"):
		var others []jv.Value
		source.documentDigest = digestOf(document)
		if source.Description, others, err = openapi.Read(path, document); others != nil {
			source.documentDigest = digestOf(jv.NewArray(append(others, document)...))
		}
	case tools.Index(0).Has("inputSchema"):
		source.Description, source.documentDigest = api.FromToolList(tools), digestOf(tools)
	default:
		if source.Recording, err = recording.Parse(text); err == nil {
			source.parts = partsOf(source.Recording, text)
		}
	}
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", path, err)
	}
	return source, nil
}

// partsOf divides a recording where its file has a further first line.
func partsOf(whole *recording.Recording, text []byte) (parts []*recording.Recording) {
	const firstLine = `{"format":"` + recording.Native + `"`
	pieces := bytes.Split(text, []byte("\n"+firstLine))
	for i := 0; i < len(pieces) && len(pieces) > 1; i++ {
		if i > 0 {
			pieces[i] = append([]byte(firstLine), pieces[i]...)
		}
		part, err := recording.Parse(pieces[i])
		if err != nil {
			return []*recording.Recording{whole}
		}
		parts = append(parts, part)
	}
	if parts == nil {
		return []*recording.Recording{whole}
	}
	return parts
}
