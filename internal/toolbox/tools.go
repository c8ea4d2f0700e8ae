package toolbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mcpserver"
	"github.com/sandpit-project/sandpit/internal/runcode"
)

type tool struct {
	name, description string
	// properties are those of the input's JSON Schema.
	properties string
	required   []string
	readOnly   bool
	call       func(context.Context, jv.Value) (jv.Value, error)
}

// typed decodes a tool's arguments strictly.
func typed[T any](call func(context.Context, T) (jv.Value, error)) func(context.Context, jv.Value) (jv.Value, error) {
	return func(ctx context.Context, args jv.Value) (jv.Value, error) {
		var decoded T
		decoder := json.NewDecoder(bytes.NewReader(args.Bytes()))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&decoded); err != nil {
			return jv.Value{}, fmt.Errorf("the arguments don't fit the tool's schema: %w", err)
		}
		return call(ctx, decoded)
	}
}

func (b *Box) tools() []tool {
	const path, label = `"path": {"type": "string"}`, `"label": {"type": "string", "description": "Letters, digits, dots, dashes and underscores"}`
	return []tool{{
		name:        "run_command",
		description: "Run a shell command, and get its output and exit status. Each starts a new shell. To leave something running, redirect its output and end with &.",
		properties: fmt.Sprintf(`"command": {"type": "string"}, "dir": {"type": "string", "description": "Where to start; by default the project"}, "stdin": {"type": "string"},
			"timeout_seconds": {"type": "number", "default": %.0f, "maximum": %.0f}`, defaultTimeout.Seconds(), maxTimeout.Seconds()),
		required: []string{"command"}, call: typed(b.runCommand),
	}, {
		name:        "run_code",
		description: "Compile and run a whole program, once or for each test. Gives compile errors by line, output, exit status, time and memory. Languages: " + strings.Join(b.Languages.Names(), ", ") + ".",
		properties: fmt.Sprintf(`"language": {"type": "string"}, "source": {"type": "string"}, "stdin": {"type": "string"},
			"tests": {"type": "array", "items": {"type": "object", "additionalProperties": false,
				"properties": {"name": {"type": "string"}, "stdin": {"type": "string"}, "expect": {"type": "string", "description": "The output that passes"}}}},
			"timeout_seconds": {"type": "number", "default": %.0f, "maximum": %.0f}`, runcode.DefaultTimeout.Seconds(), runcode.MaxTimeout.Seconds()),
		required: []string{"language", "source"}, call: typed(b.runCode),
	}, {
		name:        "read_file",
		description: "Read a file: text as it is, an image as an image, and anything else in base64. A long one comes in parts.",
		properties:  path + `, "offset": {"type": "integer", "minimum": 0, "description": "The byte to start at"}`,
		required:    []string{"path"}, readOnly: true, call: typed(b.readFile),
	}, {
		name:        "write_file",
		description: "Make or replace a file, and the folders above it.",
		properties: path +
			`, "content": {"type": "string"}, "base64": {"type": "boolean", "description": "Whether content is in base64"}`,
		required: []string{"path", "content"}, call: typed(b.writeFile),
	}, {
		name:        "list_files",
		description: "List a folder; by default the project.",
		properties:  path + `, "depth": {"type": "integer", "minimum": 1, "default": 1}`,
		readOnly:    true, call: typed(b.listFiles),
	}, {
		name:        "diff",
		description: "Show what the sandbox has changed in the project, as a patch.",
		properties: `"paths": {"type": "array", "items": {"type": "string"}, "description": "Only these files and folders"},
			"stat": {"type": "boolean", "description": "List the changed files instead"}`,
		readOnly: true, call: typed(b.diff),
	}, {
		name:        "snapshot",
		description: "Keep the project's changes and the home folder as they are now, under a new label.",
		properties:  label, required: []string{"label"}, call: typed(b.snapshot),
	}, {
		name:        "restore",
		description: "Go back to a snapshot. Later changes are lost, running commands end, and /tmp is emptied.",
		properties:  label, required: []string{"label"}, call: typed(b.restore),
	}}
}

// List implements mcpserver.Tools.
func (b *Box) List() (list jv.Value) {
	for _, t := range b.tools() {
		schema, _ := jv.ParseString(`{"type": "object", "additionalProperties": false, "properties": {` + t.properties + `}}`) // a test checks each
		if t.required != nil {
			schema.Set("required", asValue(t.required))
		}
		list.Append(jv.NewObject(jv.Field("name", jv.NewString(t.name)),
			jv.Field("description", jv.NewString(t.description)),
			jv.Field("inputSchema", schema),
			jv.Field("annotations", jv.NewObject(jv.Field("readOnlyHint", jv.NewBool(t.readOnly))))))
	}
	return list
}

// Call implements mcpserver.Tools. Calls come one at a time.
func (b *Box) Call(ctx context.Context, call *mcpserver.Call) (jv.Value, *mcpserver.Error) {
	tools := b.tools()
	i := slices.IndexFunc(tools, func(t tool) bool { return t.name == call.Tool })
	if i < 0 {
		return jv.Value{}, &mcpserver.Error{
			Code: mcpserver.CodeInvalidParams, Message: fmt.Sprintf("there is no tool %.80q", call.Tool),
		}
	}
	for _, name := range tools[i].required {
		if call.Args.Get(name).IsNull() {
			return mcpserver.TextResult(call.Tool+" needs `"+name+"`", true), nil
		}
	}
	result, err := jv.Value{}, b.checkRunning()
	if err == nil {
		result, err = tools[i].call(ctx, call.Args)
	}
	if err != nil {
		return mcpserver.TextResult(err.Error(), true), nil
	}
	return result, nil
}

func asValue[T any](value T) jv.Value {
	encoded, _ := json.Marshal(value) // these are plain structs and lists
	parsed, _ := jv.Parse(encoded)
	return parsed
}

func said(format string, args ...any) jv.Value {
	return mcpserver.TextResult(fmt.Sprintf(format, args...), false)
}

// structured gives a result as data, and as its text for clients that read only that.
func structured[T any](value T, failed bool) jv.Value {
	data := asValue(value)
	return mcpserver.TextResult(data.String(), failed).With("structuredContent", data)
}
