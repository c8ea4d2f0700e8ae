package scenario

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/sandpit-project/sandpit/internal/config"
)

// Turn is one thing that the user says, or a webhook in its place. A bare text is its Say.
type Turn struct {
	Say     string   `json:"say,omitempty"`
	Webhook *Webhook `json:"webhook,omitempty"`
	// Expect is of what happens in this turn alone.
	Expect Expect `json:"expect,omitzero"`
}

// turnKeys is a Turn without its methods.
type turnKeys Turn

// UnmarshalConfig implements config.Unmarshaler.
func (t *Turn) UnmarshalConfig(value config.Value) error {
	if value.IsScalar() {
		return config.Decode(value, &t.Say)
	}
	err := config.Decode(value, (*turnKeys)(t))
	if err == nil && countSet(t.Say != "", t.Webhook != nil) != 1 {
		err = errors.New("give either what the user will `say`, as in {say: Refund it., expect: {state: []}}, " +
			"or a `webhook`")
	}
	return err
}

// MarshalJSON spells a turn that expects nothing as a bare text.
func (t Turn) MarshalJSON() ([]byte, error) {
	if t.Webhook == nil && reflect.ValueOf(t.Expect).IsZero() {
		return json.Marshal(t.Say)
	}
	return json.Marshal(turnKeys(t))
}

// Validate implements config.Validator.
func (t *Turn) Validate() error {
	if len(t.Expect.Check) > 0 || t.Expect.Turns > 0 {
		return errors.New("`check` and `turns` are for the whole trial; move them to the scenario's own `expect`")
	}
	return nil
}

// TurnsOf returns turns that expect nothing.
func TurnsOf(prompts []string) (turns []Turn) {
	for _, prompt := range prompts {
		turns = append(turns, Turn{Say: prompt})
	}
	return turns
}

// Prompt is the turn in words.
func (t Turn) Prompt() string {
	if t.Webhook != nil {
		return t.Webhook.String()
	}
	return t.Say
}

// Script returns a copy of the written turns. A task is one, and so is a webhook.
func (s *Scenario) Script() []Turn {
	if s.Task != "" || s.Webhook != nil {
		return []Turn{{Say: s.Task, Webhook: s.Webhook}}
	}
	return slices.Clone(s.Turns)
}

// Prompts returns the written turns in words.
func (s *Scenario) Prompts() (prompts []string) {
	for _, turn := range s.Script() {
		prompts = append(prompts, turn.Prompt())
	}
	return prompts
}

// Expectations returns the scenario's own, and then each turn's, so that a turn's number is its index.
func (s *Scenario) Expectations() []Expect {
	all := []Expect{s.Expect}
	for _, turn := range s.Turns {
		all = append(all, turn.Expect)
	}
	return all
}
