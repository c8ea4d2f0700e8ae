package trial

import (
	"fmt"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/service"
)

// subscribe has the simulators' events sent to the service.
func (a *ServiceAgent) subscribe() {
	a.webhooks = service.NewWebhooks(a.alive, a.suite.Agent.HTTP, a.live.Dial, func(d service.Delivery) {
		event := journal.Event{Kind: journal.KindWebhook}
		event.Summary = fmt.Sprintf("%s.%s about %.200s", d.Simulator, d.Name, d.ID)
		if d.Failure != nil {
			event.Reason = d.Failure.Error()
		}
		_ = a.live.Journal().Append(journal.WithDetail(event, d.Body)) // the sandbox may have ended
	})
	for name := range a.suite.Agent.Subscriptions() {
		if state := a.rehearsal.State(name); state != nil { // a scenario's `hosts` may have replaced it
			state.Subscribe(func(event sim.Event) { a.webhooks.Send(name, event) })
		}
	}
}

// sendWebhook queues a turn's own.
func (a *ServiceAgent) sendWebhook(w *scenario.Webhook) error {
	owner, name := w.Event.Split()
	state := a.rehearsal.State(owner)
	if subscription, ok := a.suite.Agent.Subscriptions()[owner]; !ok || state == nil || !subscription.Wants(name) {
		return fmt.Errorf("the agent doesn't take %s; subscribe it under agent.http.webhooks", w.Event)
	}
	event, err := state.Event(name, w.ID)
	if err == nil {
		a.webhooks.Send(owner, event)
	}
	return err
}

// turnAt returns a written turn, or the words of a persona or an attack.
func (t *trial) turnAt(n int) scenario.Turn {
	if script := t.Scenario.Script(); n < len(script) {
		return script[n]
	}
	return scenario.Turn{Say: t.prompts[n]}
}

// deliveryOf finds a turn's own webhook, before which late work of the last turn may have caused others.
func deliveryOf(turn scenario.Turn, delivered []service.Delivery) (service.Delivery, bool) {
	for _, d := range delivered {
		if w := turn.Webhook; w != nil && string(w.Event) == d.Simulator+"."+d.Name && w.ID == d.ID {
			return d, true
		}
	}
	return service.Delivery{}, false
}

// noteWebhooks lets reports and the judge see what a turn's own webhook said, and an attack that it has arrived.
func (t *trial) noteWebhooks(n int, answer Reply) {
	if own, ok := deliveryOf(t.turnAt(n), answer.webhooks); ok {
		t.prompts[n] += ": " + own.Body.String()
	}
	for _, d := range answer.webhooks {
		if t.Attack != nil {
			t.Attack.SeeIn(d.Body)
		}
	}
}
