package sim

import (
	"cmp"
	"net/http"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// invocation is one call of one tool.
type invocation struct {
	*transaction
	tool *Tool
	call Call
	// given is the call's arguments, flattened.
	given jv.Value
	// known holds what templates may name besides the arguments.
	known jv.Value
	// status, unless 0, takes the place of the tool's.
	status Status
	// newParent marks a call under a record that the seed doesn't have, so that production has nothing more there.
	newParent bool
	// sidelines gathers what is sent besides the answer.
	sidelines Result
}

func (in *invocation) run() Result {
	body, err := in.once(in.answer)
	if err != nil {
		in.step = step{Seen: in.Seen}
		return in.failure(err)
	}
	in.known.Set("result", body)
	if !in.tool.Reply.IsNull() {
		body = in.fill(in.tool.Reply.Value)
	}
	if in.state.sim.Version == 1 && in.tool.Collection() != "" && !in.tool.Output.IsNull() {
		body = in.tool.output.Fit(body)
	}
	for name, value := range in.tool.Headers {
		in.setHeader(name, in.fillText(value))
	}
	result := in.sidelines
	result.Outcome, result.Status, result.Body = OK, int(cmp.Or(in.status, in.tool.Status, http.StatusOK)), body
	result.Says, result.Changes = in.fillText(in.tool.Says), in.changes()
	if result.Status == http.StatusNoContent {
		result.Body = jv.Value{}
	}
	if tick := time.Duration(in.state.sim.Tick); tick > 0 && result.Changes != nil {
		in.Clock.Time = in.state.clock.Add(tick)
	}
	if alter := in.state.hooks.AlterResult; alter != nil {
		result.Body = alter(in.call, result.Body.Clone())
	}
	return result
}

func (in *invocation) setHeader(name, value string) {
	if in.sidelines.Header == nil {
		in.sidelines.Header = http.Header{}
	}
	if value != "" {
		in.sidelines.Header.Set(name, value)
	}
}

func (in *invocation) answer() (jv.Value, error) {
	action, subject := in.tool.Action()
	switch {
	case action == "todo" && in.tool.Collection() != "":
		return jv.Value{}, unmodelled("%s; mend the tool or give it a `rule`, and remove its `todo`", in.tool.Todo)
	case action == "todo":
		return jv.Value{}, unmodelled("%s; put a `rule` or an `example` in the place of its `todo`", in.tool.Todo)
	case in.call.Malformed != "":
		return jv.Value{}, &apiError{kind: KindInvalid, message: in.call.Malformed}
	case in.call.Args.Kind() != jv.Object:
		return jv.Value{}, &apiError{kind: KindInvalid, message: "the arguments must be an object"}
	}
	input := in.tool.input
	if in.call.NoBody {
		input = in.tool.bodiless
	}
	checked := in.checkedArguments()
	if in.tool.Merge == Patch {
		checked = withoutNulls(checked, checked)
	}
	if misfit := input.Validate(checked); misfit != nil {
		return jv.Value{}, &apiError{
			kind: KindInvalid, field: misfit.Path, value: in.argument(misfit.Path), message: misfit.Error(),
		}
	}
	if err := in.checkArguments(); err != nil {
		return jv.Value{}, err
	}
	switch action {
	case "example":
		return in.tool.Example.Value, nil
	case "rule":
		return in.runRule(subject)
	case "list":
		return in.list(subject)
	case "create":
		return in.create(subject)
	default:
		return in.withRecord(action, subject)
	}
}
