package sim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// keptReplies is where a state keeps the answers to calls that had an idempotency key. It is no collection.
const keptReplies = "(idempotency)"

// idempotencyKey is empty if the tool takes none, or the call has none.
func (in *invocation) idempotencyKey() string {
	key := cmp.Or(in.argument(in.tool.Idempotency).Text(), in.call.Header.Get(in.tool.Idempotency))
	if key == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
}

// once answers a call that repeats an idempotency key as the first was answered.
func (in *invocation) once(answer func() (jv.Value, error)) (jv.Value, error) {
	key := in.idempotencyKey()
	if key == "" {
		return answer()
	}
	request := jv.NewArray(jv.NewString(in.tool.Name), in.call.Args)
	if kept := in.get(keptReplies, key); !kept.IsNull() && jv.Equal(kept.Get("request"), request) {
		return kept.Get("answer"), nil
	} else if !kept.IsNull() {
		const message = "this idempotency key was first used for another request"
		return jv.Value{}, &apiError{kind: KindInvalid, field: in.tool.Idempotency, message: message}
	}
	body, err := answer()
	if err == nil {
		in.put(keptReplies, key, jv.NewObject(jv.Field("request", request), jv.Field("answer", body)))
	}
	return body, err
}

// Answer is what production gave for exactly these arguments, before anything had been written.
type Answer struct {
	Args   Data   `json:"args,omitzero"`
	Status Status `json:"status,omitempty"`
	Body   Data   `json:"body,omitzero"`
	// Despite lists the collections whose changes are known to leave it as it is.
	Despite []string `json:"despite,omitempty"`
}

// recorded returns the tool's answer to this call, if it has one that still holds.
func (in *invocation) recorded() (_ Result, ok bool) {
	for _, answer := range in.tool.Answers {
		ok = jv.Equal(answer.Args.Value, in.call.Args) || answer.Args.Len()+in.call.Args.Len() == 0
		for collection := range in.state.layers {
			ok = ok && (collection == keptReplies || slices.Contains(answer.Despite, collection))
		}
		result := (Result{Outcome: OK, Status: cmp.Or(int(answer.Status), http.StatusOK), Body: answer.Body.Value})
		if ok {
			if result.Status >= http.StatusBadRequest {
				result.Outcome, result.Problem = APIError, http.StatusText(result.Status)
			}
			return result, true
		}
	}
	return Result{}, false
}
