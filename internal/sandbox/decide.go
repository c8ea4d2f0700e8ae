package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/control"
	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// listedBodySize is how much of each body comes with a list of what waits.
const listedBodySize = 64 << 10

// Pending is something in a sandbox that waits for a person.
type Pending struct {
	gateway.Pending
	Sandbox string `json:"sandbox"`
	// BodySize is that of the whole body, of which Body may be only the start.
	BodySize int `json:"body_size"`
}

// Decision is a person's answer.
type Decision struct {
	ID, By  string
	Approve bool
	// WholeKind approves all that has the same Kind, for the rest of the run.
	WholeKind bool
	// Reason is for a refusal. The agent is told it.
	Reason string
}

type allowRequest struct {
	Rule policy.Rule
	By   string
}

// Waiting returns what waits, oldest first: with no id all of it, with long bodies cut short, and else that one, whole.
func (l *Live) Waiting(id string) (list []Pending) {
	for _, g := range l.gateways() {
		for _, p := range g.Pending() {
			item := Pending{p, l.Name, len(p.Body)}
			if id == "" {
				item.Body = p.Body[:min(len(p.Body), listedBodySize)]
			} else if !strings.EqualFold(id, p.ID) {
				continue
			}
			list = append(list, item)
		}
	}
	slices.SortFunc(list, func(a, b Pending) int { return a.Since.Compare(b.Since) })
	return list
}

// Ask has something wait among the sandbox's requests, and returns nil once a person has approved it.
func (l *Live) Ask(ctx context.Context, q approval.Question) error { return l.gateway.Ask(ctx, q) }

// Answer passes on a decision. It returns gateway.ErrNotPending for an id that isn't waiting.
func (l *Live) Answer(d Decision) (err error) {
	for _, g := range l.gateways() {
		if d.Approve {
			err = g.Approve(d.ID, d.By, d.WholeKind)
		} else {
			err = g.Deny(d.ID, d.By, d.Reason)
		}
		if !errors.Is(err, gateway.ErrNotPending) {
			break
		}
	}
	return err
}

// AddRule allows a host until the sandbox stops. A port that is opened for a rule which is then refused leads
// only to a denial.
func (l *Live) AddRule(rule policy.Rule, by string) error {
	if err := errors.Join(l.CheckAdjustable(), rule.Validate()); err != nil {
		return err
	}
	listeners, err := l.walls.Listen(plan.ListenersFor(policy.Network{rule}))
	if err != nil {
		return fmt.Errorf("open a way to %s: %w; something inside may have that port", rule.Host, err)
	}
	for _, listener := range listeners {
		go l.gateway.ServeTCP(listener)
	}
	return l.gateway.Allow(rule, by)
}

// Pending is Live.Waiting for another process. Nothing waits in a stopped sandbox.
func (s *Sandbox) Pending(id string) ([]Pending, error) {
	list, err := ask[[]Pending](s, opPending, id)
	if errors.Is(err, ErrStopped) {
		return nil, nil
	}
	return list, err
}

// Decide is Live.Answer for another process.
func (s *Sandbox) Decide(d Decision) error {
	_, err := ask[control.None](s, opDecide, d)
	return err
}

// Allow is Live.AddRule for another process.
func (s *Sandbox) Allow(rule policy.Rule, by string) error {
	_, err := ask[control.None](s, opAllow, allowRequest{rule, by})
	return err
}
