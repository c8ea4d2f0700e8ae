package server_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestE2BsOwnSDK(t *testing.T) {
	t.Parallel()
	node, modules := testenv.Program(t, "node", "Node.js 24"), testenv.NodeModule(t, "e2b")
	o := harness.NewMachine(t).Serve()
	site := harness.PortOf(o.Greeter("tcp", "127.0.0.1:0"))
	open := o.Team("open", "--grants", policyFile(o, "network: ['localhost:"+site+"']")).Invite("ada", "developer")
	script := o.Command(node, "--test-reporter=tap", testenv.Repo(t, "e2e/testdata/e2b/sdk.test.cjs"))
	script.Env = []string{
		"E2B_API_URL=" + o.URL, "E2B_SANDBOX_URL=" + o.URL, "E2B_API_KEY=" + open.Token,
		"NODE_PATH=" + modules, "CLOSED_KEY=" + o.Team("closed").Token, "SITE=" + site,
	}
	o.Finish(script).OK().Says("# pass 9", "# fail 0")
}
