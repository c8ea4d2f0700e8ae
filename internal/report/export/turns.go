package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// turn is a message with the calls that it made. Both formats are lists of these.
type turn struct {
	result.Step
	calls []call
}

// call has an answer if that passed through the gateway. What an agent's own tools return doesn't.
type call struct {
	id, name  string
	arguments jv.Value
	answer    *string
}

// turnsOf joins each model's request to the call that carried it out. A call that no model asked for by
// name, as a scripted agent's or one made from a shell, is a turn of its own.
func turnsOf(steps []result.Step) (turns []turn) {
	claimed, callsOf := map[int]bool{}, map[int][]call{}
	for i, step := range steps {
		for _, request := range step.Requests {
			c := call{name: request.Name, arguments: argumentsOf(request)}
			if at := carriedOut(steps, i, c, claimed); at >= 0 {
				claimed[at], c.answer = true, answerOf(steps[at])
			}
			callsOf[i] = append(callsOf[i], c)
		}
	}
	count, lastSaid := 0, ""
	for i, step := range steps {
		t := turn{step, callsOf[i]}
		switch text := strings.TrimSpace(step.Text); {
		case claimed[i], step.Kind == result.StepOutput && (text == "" || text == lastSaid):
			continue
		case step.Kind == result.StepModel:
			lastSaid = cmp.Or(text, lastSaid)
		case step.Kind == result.StepUser:
			lastSaid = ""
		case step.Tool != "":
			t.Text, t.calls = "", []call{
				{name: functionName(step.Tool), arguments: asObject(step.Args), answer: answerOf(step)},
			}
		}
		// A model's own ids may be missing, or repeat.
		for j := range t.calls {
			count++
			t.calls[j].id = fmt.Sprintf("call_%d", count)
		}
		turns = append(turns, t)
	}
	return turns
}

// carriedOut looks between the model steps on either side, as an agent may start a tool while the reply
// that asks for it is still streaming. It returns -1 if there is no such step.
func carriedOut(steps []result.Step, asking int, c call, claimed map[int]bool) int {
	open := func(at int) bool {
		return 0 <= at && at < len(steps) && steps[at].Kind != result.StepModel && steps[at].Kind != result.StepUser
	}
	var named []int
	for _, direction := range []int{1, -1} {
		for at := asking + direction; open(at); at += direction {
			tool := steps[at].Tool[strings.LastIndexByte(steps[at].Tool, '.')+1:]
			if !claimed[at] && tool != "" && strings.HasSuffix(c.name, tool) {
				named = append(named, at)
			}
		}
	}
	same := slices.IndexFunc(named, func(at int) bool { return jv.Equal(asObject(steps[at].Args), c.arguments) })
	if same >= 0 {
		return named[same]
	} else if len(named) > 0 &&
		named[0] > asking {
		return named[0]
	}
	return -1
}

func answerOf(step result.Step) *string {
	switch {
	case step.Kind == result.StepDenied:
		return new("denied: " + step.Text)
	case step.Result.Kind() == jv.String:
		return new(step.Result.Text())
	case step.Result.IsNull():
		return new(step.Text)
	}
	return new(step.Result.String())
}

func argumentsOf(request result.Request) jv.Value {
	if strings.TrimSpace(request.Arguments) == "" {
		return jv.NewObject()
	}
	value, err := jv.ParseString(request.Arguments)
	if err != nil {
		value = jv.NewString(request.Arguments)
	}
	return asObject(value)
}

// asObject gives free-form input a key, since both formats want an object.
func asObject(value jv.Value) jv.Value {
	switch {
	case value.Kind() == jv.Object:
		return value
	case value.IsNull():
		return jv.NewObject()
	}
	return jv.NewObject(jv.Field("input", value))
}

// functionName spells SIMULATOR.TOOL in the characters, and the length, that OpenAI allows.
func functionName(tool string) string {
	name := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' {
			return r
		}
		return '_'
	}, strings.ReplaceAll(tool, ".", "__"))
	return name[max(0, len(name)-64):]
}
