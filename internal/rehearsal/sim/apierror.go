package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// The kinds of error that have a status of their own. Rules and faults may name others.
const (
	KindInvalid    = "invalid"
	KindNotFound   = "not_found"
	KindConflict   = "conflict"
	KindWrongState = "wrong_state"
)

func statusOf(kind string) Status {
	switch kind {
	case "unauthorized":
		return http.StatusUnauthorized
	case "forbidden":
		return http.StatusForbidden
	case KindNotFound:
		return http.StatusNotFound
	case KindConflict, KindWrongState:
		return http.StatusConflict
	case "rate_limited":
		return http.StatusTooManyRequests
	case "server_error":
		return http.StatusInternalServerError
	case "unavailable":
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}

// apiError is an error that the real API would give too.
type apiError struct {
	kind, message string
	status        Status
	// field is the argument or field at fault, if there is one, and value what it held.
	field string
	value jv.Value
	// worded marks a message that the simulator's author chose, which no shape's replaces.
	worded bool
}

func (e *apiError) Error() string { return e.message }

// failure words an API's error in the API's shape, and any other as Sandpit's own.
func (in *invocation) failure(err error) Result {
	if errors.Is(err, errAsking) {
		return Result{Outcome: Asking, Question: in.sidelines.Question}
	}
	if unknown, ok := errors.AsType[*unmodelledError](err); ok {
		if result, ok := in.recorded(); ok {
			return result
		}
		return in.state.ownError(Unsimulated, fmt.Errorf("%s: %w", in.tool.Name, unknown))
	}
	refusal, ok := errors.AsType[*apiError](err)
	if !ok {
		return in.state.ownError(Broken, err)
	}
	shape := in.shapeOf(refusal)
	if shape.Todo != "" {
		const problem = "%s, and %s; give `errors` the status and body of `%s`"
		return in.failure(unmodelled(problem, refusal.message, shape.Todo, refusal.kind))
	}
	status := cmp.Or(refusal.status, shape.Status, statusOf(refusal.kind))
	if status == http.StatusNoContent {
		return Result{Outcome: OK, Status: int(status)}
	}
	result := Result{Outcome: APIError, Status: int(status), Problem: refusal.message}
	if refusal.field != "" || in.state.sim.Version > 1 {
		in.known.Set("field", jv.NewString(refusal.field))
	}
	in.known.Set("value", refusal.value)
	in.known.Set("kind", jv.NewString(refusal.kind))
	in.known.Set("status", jv.NewInt(int64(result.Status)))
	in.known.Set("message", jv.NewString(result.Problem))
	if shape.Message != "" && !refusal.worded {
		result.Problem = in.fillText(shape.Message)
		in.known.Set("message", jv.NewString(result.Problem))
	}
	if result.Body = in.fill(shape.Body.Value); result.Body.IsNull() {
		result.Body = jv.NewObject(jv.Field("error", jv.NewString(result.Problem)))
	}
	return result
}

// shapeOf takes each part of an error's shape from the most particular entry that has it.
func (in *invocation) shapeOf(refusal *apiError) (shape ErrorShape) {
	// An item's error is its list's.
	field, _, _ := strings.Cut(refusal.field, "[")
	ofField := refusal.kind + " " + field
	for _, key := range []string{ofField + "=" + refusal.value.Text(), ofField, refusal.kind, "default"} {
		for _, next := range []ErrorShape{in.tool.Errors[key], in.state.sim.Errors[key]} {
			if next.Todo != "" && shape.Status == 0 && shape.Body.IsNull() && refusal.status == 0 && !refusal.worded {
				return next
			}
			shape.Status, shape.Message = cmp.Or(shape.Status, next.Status), cmp.Or(shape.Message, next.Message)
			if shape.Body.IsNull() {
				shape.Body = next.Body
			}
		}
	}
	return shape
}
