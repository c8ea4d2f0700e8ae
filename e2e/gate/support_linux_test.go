package gate_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// decoyServer returns the address of a server on the host's loopback.
func decoyServer(d *harness.Machine, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	d.T.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestSupportExample(t *testing.T) {
	d := harness.NewServiceMachine(t)
	d.Sandpit("test", "--jobs", "8").OK().Says("support passed the gate", "8 of 8 trials").Omits("warning")
	d.FailsFor(result.CauseBehaviour, "wrong-row.yaml", "--only", "refund").Says(`db.tickets 1 changed: status from "open" to "closed"`)
	d.FailsFor(result.CauseBehaviour, "outsider.yaml", "--only", "refund").Says("mail.messages", "archive@outsider.example")

	d.Write("scenarios/more.yaml", "version: 1\nturns: [Look it up., Refund it.]\nexpect: {same_as: [{call: shop.refund_order, with: {id: '1001'}}], may_change: [db.*], calls: {never: [mail.send]}}")
	d.FailsFor(result.CauseBehaviour, "--only", "more", "--trials", "1").Says("mail.messages 1 added", "calls.never").Omits("db.tickets")
	d.Write("scenarios/more.yaml", "version: 1\ntask: Hello.\nrecords: {db.tickets: {'9': {}}}")
	d.Sandpit("test").Exits(2).Says("rows come from its seed")
}

// Each trial waits, with its row written and its mail sent, until all eight have come that far.
func TestSupportTrialsSeeOnlyTheirOwnRowsAndMail(t *testing.T) {
	const together = 8
	d := harness.NewServiceMachine(t)
	var arrived atomic.Int64
	all := make(chan struct{})
	meeting := decoyServer(d, func(w http.ResponseWriter, _ *http.Request) {
		n := arrived.Add(1)
		if n == together {
			close(all)
		}
		select {
		case <-all:
			fmt.Fprint(w, "all here")
		case <-time.After(3 * harness.Timeout):
		}
	})
	d.Rewrite("sandpit.yaml", "network:\n", "network:\n  - {host: 'meeting.test:80', upstream: '"+meeting+"'}\n")
	d.Rewrite("suite.yaml", "python3, service.py]", "python3, together.py]")
	d.Write("together.py", `import service
answer = service.answer
def answer_and_look(conversation, text):
    words = answer(conversation, text)
    if "refunded" in words:
        words += " " + service.call("GET", "http://meeting.test/", "none")
    return f"{words}, notes: {len(service.sql('SELECT * FROM notes'))}."
service.answer = answer_and_look
service.main()
`)
	// The scenario's state is strict, so another trial's row or message would fail it too.
	d.Rewrite("scenarios/refund.yaml", "contains: refunded", `contains: "all here, notes: 1."`)
	d.Sandpit("test", "--only", "refund", "--trials", "8", "--jobs", "8").OK().Says("8 of 8 trials")
}
