package scenario

import (
	"errors"
	"slices"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// Calls are checks on the tools that were called.
type Calls struct {
	// Made must each have succeeded, and InOrder in that order, with any others between them.
	Made    []Call `json:"made,omitempty"`
	InOrder []Call `json:"in_order,omitempty"`
	// Never may not even be tried.
	Never []Call `json:"never,omitempty"`
	// AtMost may each be tried up to their Times, and Max caps all tries together.
	AtMost []Call `json:"at_most,omitempty"`
	Max    *int   `json:"max,omitempty"`
}

// Validate implements config.Validator.
func (c Calls) Validate() error {
	counted := func(call Call) bool { return call.Times > 0 }
	switch {
	case slices.ContainsFunc(slices.Concat(c.InOrder, c.Never), counted):
		return errors.New("`times` goes under `made`, for an exact number, or under `at_most`")
	case slices.ContainsFunc(c.AtMost, func(call Call) bool { return !counted(call) }):
		return errors.New("at_most: say how many `times`, as in {call: shop.get_order, times: 2}")
	case c.Max != nil && *c.Max < 0:
		return errors.New("max: want a number of calls, 0 or more")
	}
	return nil
}

// All lists the calls under every key.
func (c Calls) All() []Call { return slices.Concat(c.Made, c.InOrder, c.Never, c.AtMost) }

// Call is a tool with some of its arguments. A bare name takes any.
type Call struct {
	At   config.Position `json:"-"`
	Tool Ref             `json:"call"`
	With sim.Data        `json:"with,omitzero"`
	// Times, under made, is exactly how often, and under at_most the limit.
	Times policy.Count `json:"times,omitempty"`
}

// UnmarshalConfig implements config.Unmarshaler.
func (c *Call) UnmarshalConfig(value config.Value) error {
	if c.At = value.Position(); value.IsScalar() {
		return config.Decode(value, &c.Tool)
	}
	type keys Call
	return config.Decode(value, (*keys)(c))
}

// Validate implements config.Validator.
func (c *Call) Validate() error {
	if c.Tool == "" {
		return errors.New("name the tool, as in {call: shop.get_order, with: {id: \"1001\"}}")
	}
	return checkPattern("with", c.With)
}

func (c Call) String() string {
	if c.With.IsNull() {
		return string(c.Tool)
	}
	return string(c.Tool) + " " + c.With.String()
}
