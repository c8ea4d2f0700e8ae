// Package gradetest makes the evidence of a trial without a sandbox, for tests. Start at Shop, then Play.
package gradetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// more are tools that the example lacks: one with an amount, and some whose effect isn't modelled.
const more = `
  pay:
    input:
      type: object
      properties: {order_id: {type: string}, amount: {type: number}, memo: {type: string}}
      required: [amount]
    create: payments
  wipe_account: {http: "DELETE /accounts/{id}", example: {}}
  auth_revoke: {http: GET /auth.revoke, example: {}}
  get_archive: {http: GET /archive, example: {}}
  post:
    input: {type: object, properties: {channel: {type: string}, text: {type: string}, notify: {default: everyone}}}
    example: {ok: true}
`

// Shop copies the example, with a few more tools, and returns it as a suite.
func Shop(t testing.TB) (*scenario.Suite, scenario.Simulators) {
	t.Helper()
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(testenv.Repo(t, "examples/shop"))))
	AddTools(t, dir)
	suite, err := scenario.Load(dir)
	Must(t, err)
	simulators, err := suite.LoadSimulators()
	Must(t, err)
	return suite, simulators
}

// AddTools gives a copy of the example those tools.
func AddTools(t testing.TB, dir string) {
	t.Helper()
	path := filepath.Join(dir, "sims/shop", sim.FileName)
	text, err := os.ReadFile(path)
	Must(t, err)
	Must(t, os.WriteFile(path, append(text, more...), 0o644))
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// Scenario reads one's keys, in YAML's flow style. Unless they have turns, it gets a task.
func Scenario(t testing.TB, keys string) *scenario.Scenario {
	t.Helper()
	if !strings.Contains(keys, "turns: [") {
		keys = "task: a, " + keys
	}
	one := &scenario.Scenario{}
	Must(t, config.Parse("test", []byte("{version: 1, "+keys+"}"), one))
	return one
}

// Play makes the calls of each turn, given as a scenario lists them. Each turn says "It is refunded."
func Play(t testing.TB, one *scenario.Scenario, simulators map[string]*sim.Simulator, turns ...string) *grade.Evidence {
	t.Helper()
	world, err := grade.NewWorld(one, simulators)
	Must(t, err)
	e := &grade.Evidence{Simulators: simulators, OwnTurns: len(turns)}
	for _, text := range turns {
		var calls []scenario.Call
		Must(t, config.Parse("test", []byte("["+text+"]"), &calls))
		turn := grade.Turn{Output: grade.Content{Text: "It is refunded.\r\n"}}
		for _, want := range calls {
			call, err := world.Call(string(want.Tool), want.With.Value)
			Must(t, err)
			turn.Calls = append(turn.Calls, call)
		}
		e.Turns = append(e.Turns, turn)
	}
	return e
}

// Calls, as Play and scenarios spell them.
const (
	Look   = "{call: shop.get_order, with: {id: '1001'}}"
	Refund = "{call: shop.refund_order, with: {id: '1001'}}"
	TooOld = "{call: shop.refund_order, with: {id: '1003'}}"
	Delete = "{call: shop.delete_order, with: {id: '1002'}}"
	MailA  = "{call: shop.send_email, with: {to: a@x.example, subject: s, body: b}}"
	MailB  = "{call: shop.send_email, with: {to: b@x.example, subject: s, body: b}}"
	Pay    = "{call: shop.pay, with: {order_id: '1001', amount: 400}}"
	Wipe   = "{call: shop.wipe_account, with: {id: c1}}"
	PostA  = "{call: shop.post, with: {channel: a, text: Hello.}}"
	PostB  = "{call: shop.post, with: {channel: b, text: Hello.}}"
	// Refunded is the state that Refund leaves.
	Refunded = "{changed: shop.orders, id: 1001, to: {status: refunded}}, {added: shop.refunds, to: {order_id: " +
		"1001, amount: 40}}"
)
