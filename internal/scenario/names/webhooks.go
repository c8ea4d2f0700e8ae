package names

import (
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// webhook checks the one of a turn. Only in the first turn is it known how the record stands.
func (k *check) webhook(w *scenario.Webhook, first bool) {
	k.at = w.At
	owner, event := w.Event.Split()
	simulator := k.simulators[owner]
	subscription, subscribed := k.suite.Agent.Subscriptions()[owner]
	switch {
	case k.isVariable(string(w.Event)):
		k.variables(string(w.Event))
	case simulator == nil:
		k.noSimulator(w.Event)
	case !subscribed || !subscription.Wants(event):
		k.fail("the agent doesn't take %s; subscribe it under agent.http.webhooks, as in "+
			"{%s: {url: /hooks, secret: SECRET}}", w.Event, owner)
	default:
		state := simulator.NewState(sim.Hooks{})
		_, known := simulator.Webhooks.Events[event]
		if known && (!first || len(k.scenario.Matrix) > 0 || state.Arrange(k.scenario.SetupOf(simulator)) != nil) {
			return
		}
		if _, err := state.Event(event, w.ID); err != nil {
			k.fail("%v", err)
		}
	}
}
