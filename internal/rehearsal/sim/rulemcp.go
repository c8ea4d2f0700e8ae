package sim

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// errAsking stops a rule at a question. Once there is an answer, the rule runs again from its start,
// so a call stays atomic and holds no lock while the client thinks.
var errAsking = errors.New("waiting for the client")

// plain converts a function's positional arguments, of which there must be least to most.
func (r *ruleRun) plain(args arguments, least, most int) (jv.Value, error) {
	if n := len(args.positional); n < least || n > most || len(args.named) > 0 {
		return jv.Value{}, fmt.Errorf("%s: want %d to %d arguments, without names", args.function, least, most)
	}
	return r.toJSON(args.positional, jv.Value{})
}

func (r *ruleRun) notify(method string, params ...jv.Member) {
	r.sidelines.Notices = append(r.sidelines.Notices, Message{method, jv.NewObject(params...)})
}

func (r *ruleRun) mcpContent(args arguments) (starlark.Value, error) {
	r.sidelines.Blocks = true
	_, err := r.plain(args, 1, 100)
	return args.positional, err
}

func (r *ruleRun) mcpLog(args arguments) (starlark.Value, error) {
	given, err := r.plain(args, 1, 1)
	r.notify("notifications/message", jv.Field("level", jv.NewString("info")), jv.Field("data", given.Index(0)))
	return starlark.None, err
}

func (r *ruleRun) mcpProgress(args arguments) (starlark.Value, error) {
	given, err := r.plain(args, 2, 2)
	r.notify("notifications/progress", jv.Field("progress", given.Index(0)), jv.Field("total", given.Index(1)))
	return starlark.None, err
}

func (r *ruleRun) mcpAsk(args arguments) (starlark.Value, error) {
	given, err := r.plain(args, 2, 2)
	switch {
	case err != nil:
		return nil, err
	case r.asked < len(r.call.Answers):
		r.asked++
		return r.toStarlark(r.call.Answers[r.asked-1]), nil
	case r.call.Via != "mcp":
		return nil, errors.New("only an MCP client can be asked; call this tool over MCP")
	}
	r.sidelines.Question = Message{given.Index(0).Text(), given.Index(1)}
	return nil, errAsking
}
