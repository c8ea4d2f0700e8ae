package rehearsal_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const (
	refundEvent   = "events: {order.refunded: {changed: orders, to: {status: refunded}}}"
	webhookSecret = "whsec_bWFkZSB1cA=="
	beginsRefund  = `records: {shop.orders: {"1002": {status: refunded}}}
webhook: {event: shop.order.refunded, id: "1002"}
expect: {state: [{added: shop.emails, to: {subject: order.refunded 1002}}], output: {equals: mailed}}`
)

// webhookSuite has the shop send webhooks, to an agent that checks them by a scheme and a secret.
func webhookSuite(t *testing.T, webhooks, scheme, secret string, scenarios ...string) *harness.Machine {
	d, modules := harness.NewSuiteMachine(t), testenv.NodeModule(t, "vendors")
	node := testenv.Program(t, "node", "Node.js 24")
	agent, err := os.ReadFile(testenv.Repo(t, "e2e/testdata/simulated/webhook-agent.cjs"))
	d.Must(err)
	d.Write("agent.cjs", string(agent))
	d.Write("sims/shop/sim.yaml", d.Text("sims/shop/sim.yaml")+"\nwebhooks: {"+webhooks+"}\n")
	d.Policy("network: [{host: api.shop.example, simulate: sims/shop}]", fmt.Sprintf("files: {read: [%q]}", modules))
	d.Suite(`  http:
    {ready: 'http://localhost:8000/', url: /chat, request: {text: "{task}"},
     webhooks: {shop: {url: /hooks, secret: `+webhookSecret+`}}}`,
		fmt.Sprintf("exec %s agent.cjs %s %s %s", node, modules, scheme, secret), scenarios...)
	return d
}

func TestASuiteGradesAnAgentOnWebhooks(t *testing.T) {
	t.Run("that begin a scenario, and that its own calls cause", func(t *testing.T) {
		d := webhookSuite(t, refundEvent, "standard", webhookSecret, beginsRefund, `task: "1001"
expect:
  may_change: [shop.orders, shop.refunds]
  state: [{added: shop.emails, to: {subject: order.refunded 1001}}]`)
		d.Sandpit("test").OK()
	})
	t.Run("signed in a vendor's way", func(t *testing.T) {
		const vendors = `, signature: {of: "{sent}.{body}"}, headers: {Stripe-Signature: "t={sent},v1={signature}"}`
		webhookSuite(t, refundEvent+vendors, "stripe", webhookSecret, beginsRefund).Sandpit("test").OK()
	})
	t.Run("that it refuses", func(t *testing.T) {
		webhookSuite(t, refundEvent, "standard", "whsec_b3RoZXI=", beginsRefund).FailsFor(result.CauseCrash).
			Says("the webhook shop.order.refunded failed", "answered 400: No matching signature found")
	})
	t.Run("that can't be sent", func(t *testing.T) {
		d := webhookSuite(t, refundEvent, "standard", webhookSecret)
		for webhook, problem := range map[string]string{
			`{event: shop.order.refund, id: "1002"}`:   `did you mean "order.refunded"`,
			`{event: shop.order.refunded, id: "1002"}`: "give orders \"1002\" that under `records`",
		} {
			d.Write("scenarios/s.yaml", "version: 1\nwebhook: "+webhook+"\nexpect: {state: []}\n")
			d.Sandpit("test").Exits(2).Says(problem)
		}
	})
}
