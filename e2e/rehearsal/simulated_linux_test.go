package rehearsal_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// vendorDocument unpacks one of the public documents into the desk.
func vendorDocument(d *harness.Machine, name string) string {
	d.T.Helper()
	packed, err := os.Open(testenv.Data(d.T, "vendors", name+".gz"))
	d.Must(err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	d.Must(err)
	text, err := io.ReadAll(unpacked)
	d.Must(err)
	return d.Write("~/"+name, string(text))
}

func TestSimulatorsFromDocumentsServeTheVendorsOwnSDKs(t *testing.T) {
	t.Parallel()
	d, modules := harness.NewMachine(t), testenv.NodeModule(t, "vendors")
	node, scripts := testenv.Program(t, "node", "Node.js 24"), testenv.Repo(t, "e2e/testdata/simulated")
	var rules []string
	for host, document := range map[string]string{
		"api.stripe.com": vendorDocument(d, "stripe.yaml"),
		"api.twilio.com": vendorDocument(d, "twilio.json"),
		"slack.com":      vendorDocument(d, "slack.json"),
		"api.github.com": filepath.Join(modules, "@octokit/openapi/generated/api.github.com.json"),
	} {
		d.Sandpit("sim", "new", "sims/"+host, "--from", document).OK()
		rules = append(rules, fmt.Sprintf("{host: %s, simulate: sims/%[1]s}", host))
	}
	d.Policy("network: ["+strings.Join(rules, ", ")+"]", fmt.Sprintf("files: {read: [%q, %q]}", modules, scripts))
	ran := d.Closed("run", "--", node, filepath.Join(scripts, "vendors.cjs"), modules).OK()
	if works := strings.Count(ran.Stdout, "works: "); works != 24 {
		t.Errorf("%d of 24 work:\n%s", works, ran.Stdout)
	}
	d.Sandpit("diff").OK().Says("customers", "cus_00000000000005")
}

func TestSimulatorsLearnRealServices(t *testing.T) {
	for name, program := range map[string]func(*testing.T) string{
		"json-server": func(t *testing.T) string {
			return testenv.NodeModule(t, "vendors", "json-server/lib/cli/bin.js")
		},
		"gitea": func(t *testing.T) string { return testenv.Program(t, "gitea", "gitea 1.25 from conda-forge") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, node := harness.NewMachine(t), testenv.Program(t, "node", "Node.js 24")
			testenv.Program(t, "unshare", "util-linux")
			testenv.Program(t, "ip", "iproute2")
			// Its own namespaces close the network, and end the servers with the script.
			args := []string{
				"--net", "--pid", "--fork", "--kill-child", "sh", "-ec", `ip link set lo up; exec "$@"`, "sh",
			}
			if os.Geteuid() != 0 {
				args = append([]string{"--map-current-user", "--keep-caps"}, args...)
			}
			script := testenv.Repo(t, "e2e/testdata/simulated/learned.mjs")
			ran := d.Finish(d.Command("unshare", append(args, node, script, harness.Binary, name, program(t), "1")...)).OK()
			var score struct{ Right, Loud, Wrong int }
			d.Must(json.Unmarshal([]byte(ran.Stdout), &score))
			calls := score.Right + score.Loud + score.Wrong
			if calls < 120 || score.Right*100 < calls*95 || score.Wrong*100 > calls*2 {
				t.Errorf("%+v\n%s", score, ran.Stderr)
			}
			ran.Says("on calls held out: ")
		})
	}
}
