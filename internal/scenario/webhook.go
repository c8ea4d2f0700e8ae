package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// Subscription is where a service takes one simulator's webhooks, as it would be set up at the vendor's.
type Subscription struct {
	// URL is inside the sandbox. A bare path is at the port of the agent's Ready.
	URL    string `json:"url"`
	Secret string `json:"secret"`
	// Events, unless nil, are the only ones sent.
	Events []string `json:"events,omitempty"`
}

// Validate implements config.Validator.
func (s *Subscription) Validate() error {
	if s.URL == "" || s.Secret == "" {
		return errors.New("give the `url` that takes the webhooks, and the made-up `secret` that signs them")
	}
	return nil
}

// Wants reports whether an event is to be sent.
func (s Subscription) Wants(event string) bool {
	return s.Events == nil || slices.Contains(s.Events, event)
}

func (s Subscription) check(simulator *sim.Simulator) error {
	known := simulator.Webhooks.EventNames()
	if len(known) == 0 {
		return fmt.Errorf("it has no events; list them under `webhooks` in its %s", sim.FileName)
	}
	for _, event := range s.Events {
		if !slices.Contains(known, event) {
			return fmt.Errorf("it has no event %q; %s", event, config.Suggest(event, known))
		}
	}
	_, err := simulator.Webhooks.Key(s.Secret)
	return err
}

// Subscriptions returns the agent's, by the simulator's name.
func (a Agent) Subscriptions() map[string]Subscription {
	if a.HTTP == nil {
		return nil
	}
	return a.HTTP.Webhooks
}

func (s *Suite) checkSubscriptions(loaded Simulators) error {
	unused := maps.Clone(s.Agent.Subscriptions())
	for _, simulator := range loaded {
		if subscription, ok := s.Agent.Subscriptions()[simulator.Name]; ok {
			if err := subscription.check(simulator); err != nil {
				return fmt.Errorf("%s: agent.http.webhooks: %s: %w", s.Path, simulator.Name, err)
			}
			delete(unused, simulator.Name)
		}
	}
	for name := range unused {
		return fmt.Errorf("%s: agent.http.webhooks: the policy has no simulator called %q", s.Path, name)
	}
	return nil
}

// Webhook is an event that a simulator sends in the place of a user's words. It is about a record as that stands.
type Webhook struct {
	At config.Position `json:"-"`
	// Event is SIMULATOR.EVENT.
	Event Ref    `json:"event"`
	ID    string `json:"id"`
}

// Validate implements config.Validator.
func (w *Webhook) Validate() error {
	if _, event := w.Event.Split(); event == "" || w.ID == "" {
		return errors.New(`name the event and its record, as in {event: shop.order.paid, id: "1001"}`)
	}
	return nil
}

func (w *Webhook) String() string { return fmt.Sprintf("Webhook %s about %s", w.Event, w.ID) }
