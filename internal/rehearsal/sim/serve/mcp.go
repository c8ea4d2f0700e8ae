package serve

import (
	"cmp"
	"context"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mcpserver"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// maxQuestions limits what one call may ask its client.
const maxQuestions = 20

// maxOutputSchemas bounds the shared schemas that are listed with a tool's output. A large API's all refer to
// each other, and would be repeated for every tool.
const maxOutputSchemas = 50

// tools are a simulator's, as MCP has them.
type tools struct{ state *sim.State }

func newMCP(state *sim.State) *mcpserver.Server {
	simulator := state.Simulator()
	return &mcpserver.Server{Tools: tools{state}, Name: simulator.Name, Version: cmp.Or(simulator.Mirrors.Version, "1")}
}

func (s tools) List() jv.Value {
	list := jv.NewArray()
	for _, tool := range s.state.Simulator().AllTools() {
		input, _ := tool.InputSchema().Bundle()
		listed := jv.NewObject(jv.Field("name", jv.NewString(tool.Name)),
			jv.Field("description", jv.NewString(s.state.Describe(tool))),
			jv.Field("inputSchema", input.With("type", jv.NewString("object"))),
			jv.Field("annotations", jv.NewObject(jv.Field("readOnlyHint", jv.NewBool(!tool.Writes())))))
		if tool.OutputSchema().Keyword("type").Text() == "object" {
			if output, count := tool.OutputSchema().Bundle(); count <= maxOutputSchemas {
				listed.Set("outputSchema", output.With("type", jv.NewString("object")))
			}
		}
		list.Append(listed)
	}
	return list
}

func (s tools) Call(ctx context.Context, call *mcpserver.Call) (jv.Value, *mcpserver.Error) {
	do := func() sim.Result {
		return s.state.Do(ctx, sim.Call{Tool: call.Tool, Args: call.Args, Answers: call.Answers, Via: "mcp"})
	}
	result := do()
	for ; result.Outcome == sim.Asking && len(call.Answers) < maxQuestions; result = do() {
		if reply, failure := call.Ask(ctx, mcpserver.Message(result.Question)); failure != nil || !reply.IsNull() {
			return reply, failure
		}
	}
	switch result.Outcome {
	case sim.OK, sim.APIError, sim.Refused: // a model can read a failed result, where an error might end the session
		for _, notice := range result.Notices {
			call.Notify(mcpserver.Message(notice))
		}
		return toolResult(result), nil
	case sim.Dropped:
		return jv.Value{}, &mcpserver.Error{Code: mcpserver.CodeDropped, Message: "Connection closed"}
	case sim.Unsimulated:
		return jv.Value{}, &mcpserver.Error{
			Code: mcpserver.CodeInvalidParams, Message: "sandpit: " + result.Problem, Data: result.Body,
		}
	case sim.Asking:
		result.Problem = "the rule asks too many questions"
	}
	return jv.Value{}, &mcpserver.Error{
		Code: mcpserver.CodeInternal, Message: "sandpit: " + result.Problem, Data: result.Body,
	}
}

func toolResult(result sim.Result) jv.Value {
	if result.Blocks && result.Body.Kind() == jv.Array {
		return jv.NewObject(jv.Field("content", result.Body))
	}
	reply := mcpserver.TextResult(result.Text(), result.Outcome != sim.OK)
	if lacking := result.Header.Get(sim.UnmodelledHeader); lacking != "" {
		note := mcpserver.TextResult("sandpit: production's answer would also have "+lacking, false)
		reply.Set("content", jv.NewArray(slices.Concat(reply.Get("content").Items(), note.Get("content").Items())...))
	}
	if result.Outcome == sim.OK && result.Body.Kind() == jv.Object {
		reply.Set("structuredContent", result.Body)
	}
	return reply
}
