package network_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestACapOutlastsARestart(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api := d.NewSite("api.test", nil)
	d.Policy("network:", api.Rule("max_writes: 2"))
	d.Sandpit("run", "--name", "capped", "--", "curl", "-sS", "https://api.test/a", "-d", "one").OK()
	d.Sandpit("exec", "capped", "--", "curl", "-sS", "https://api.test/a", "-d", "two").OK()
	d.Sandpit("exec", "capped", "--", "curl", "-sS", "https://api.test/a", "-d", "three").Says("`max_writes: 2` is used up")
	api.Saw(t, "POST /a one", "POST /a two")
	d.Sandpit("log", "capped").Says("write 2 of 2")
}

func TestTheJournalKeepsOnlyAWebhooksHost(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Policy("approval: {webhook: 'https://ada:hunter2@chat.test/hooks/hunter2?key=hunter2'}")
	d.Sandpit("run", "--name", "hooked", "--", "true").OK()
	d.Sandpit("fork", "hooked", "twin").OK()
	for _, name := range []string{"hooked", "twin"} {
		d.Sandpit("log", name, "--json").OK().Says("https://chat.test").Omits("hunter2")
	}
}
