package export

import (
	"cmp"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// notRecorded answers a call whose result Sandpit never saw, since the format leaves none unanswered.
const notRecorded = "[result not recorded]"

type chat struct {
	ID       string        `json:"id"`
	Messages []chatMessage `json:"messages"`
	Grade    grade         `json:"grade"`
}

type chatMessage struct {
	Role    string     `json:"role"`
	Content *string    `json:"content"`
	Calls   []chatCall `json:"tool_calls,omitempty"`
	Answers string     `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func chatOf(run *result.Run, trial result.Trial) chat {
	c := chat{ID: idOf(run, trial), Grade: gradeOf(run, trial)}
	for _, t := range turnsOf(trial.Steps) {
		message := chatMessage{Role: "assistant", Content: &t.Text}
		switch {
		case t.Kind == result.StepUser:
			message.Role = "user"
		case t.calls == nil && (t.Kind == result.StepDenied || t.Text == ""):
			continue // no party to the conversation said it
		case t.Text == "":
			message.Content = nil
		}
		var answers []chatMessage
		for _, call := range t.calls {
			message.Calls = append(message.Calls,
				chatCall{call.id, "function", chatFunction{call.name, call.arguments.String()}})
			answers = append(answers,
				chatMessage{Role: "tool", Answers: call.id, Content: cmp.Or(call.answer, new(notRecorded))})
		}
		c.Messages = append(append(c.Messages, message), answers...)
	}
	return c
}
