package script

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// tool is one that a request offers. A freeform one takes text instead of JSON.
type tool struct {
	name, namespace string
	schema          jsonvalue.Value
	freeform        bool
}

func toolsIn(body jsonvalue.Value) []tool {
	tools := appendTools(appendTools(nil, body.Get("tools"), ""), body.Get("toolConfig").Get("tools"), "")
	for _, item := range body.Get("input").Items() {
		tools = appendTools(tools, item.Get("tools"), "")
	}
	return tools
}

func appendTools(tools []tool, list jsonvalue.Value, namespace string) []tool {
	for _, item := range list.Items() {
		tools = appendTools(tools, item.Get("functionDeclarations"), "")
		if function, ok := item.Lookup("function"); ok {
			item = function
		} else if spec, ok := item.Lookup("toolSpec"); ok {
			item = spec.With("parameters", spec.Get("inputSchema").Get("json"))
		}
		t := tool{name: item.Get("name").Text(), namespace: namespace}
		t.freeform = item.Get("type").Text() == "custom" && !item.Has("input_schema")
		for _, key := range []string{"parameters", "input_schema", "parametersJsonSchema"} {
			if item.Has(key) {
				t.schema = item.Get(key)
			}
		}
		if item.Has("tools") {
			tools = appendTools(tools, item.Get("tools"), t.name)
		} else if t.name != "" {
			tools = append(tools, t)
		}
	}
	return tools
}

func toolNames(tools []tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.name
	}
	return names
}

// findTool also finds an MCP tool under the prefix that agents give it, as in mcp__shop__refund.
func findTool(tools []tool, name string) (tool, error) {
	if i := slices.Index(toolNames(tools), name); i >= 0 {
		return tools[i], nil
	}
	found := slices.DeleteFunc(slices.Clone(tools), func(t tool) bool { return !strings.HasSuffix(t.name, "_"+name) })
	switch len(found) {
	case 0:
		return tool{}, fmt.Errorf("the agent offers no tool %q; %s", name, config.Suggest(name, toolNames(tools)))
	case 1:
		return found[0], nil
	}
	return tool{}, fmt.Errorf("%q could be any of %s; give the full name", name, strings.Join(toolNames(found), ", "))
}

// shellCall fits a command to the request's shell tool.
func shellCall(tools []tool, command string) (tool, jsonvalue.Value, error) {
	for _, name := range []string{
		"bash", "exec_command", "run_shell_command", "shell_command", "shell", "execute_bash", "run_command",
		"terminal", "exec",
	} {
		i := slices.IndexFunc(tools, func(t tool) bool { return strings.EqualFold(t.name, name) })
		if i < 0 {
			continue
		}
		t := tools[i]
		if t.freeform && name == "exec" {
			// Codex's code mode has one tool, which runs JavaScript that calls the others.
			script := "text((await tools.exec_command({cmd: " + str(command).String() + "})).output)"
			return t, jsonvalue.Fill(`{"input":$}`, str(script)), nil
		}
		properties, key, value := t.schema.Get("properties"), "command", str(command)
		if properties.Has("cmd") {
			key = "cmd"
		}
		if strings.EqualFold(properties.Get(key).Get("type").Text(), "array") {
			value = jsonvalue.Fill(`["sh","-c",$]`, value)
		}
		return t, example(t.schema).With(key, value), nil
	}
	return tool{}, jsonvalue.Value{}, fmt.Errorf("the agent offers no shell tool for run; use call with one of: %s",
		strings.Join(toolNames(tools), ", "))
}
