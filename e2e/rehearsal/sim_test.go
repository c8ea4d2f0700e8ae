package rehearsal_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func serveSim(t *testing.T, dir string) string {
	cmd := exec.CommandContext(t.Context(), harness.Binary, "sim", "serve", dir, "--listen", "0", "--quiet")
	notes, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	line, _ := bufio.NewReader(notes).ReadString('\n')
	address := regexp.MustCompile(`http://[\d.:]+`).FindString(line)
	if address == "" {
		t.Fatal(line)
	}
	return address
}

func simDrift(t *testing.T, args ...string) (calls, matching int, text string) {
	out, err := exec.Command(harness.Binary, append([]string{"drift", "--no-save", "--json"}, args...)...).Output()
	var report struct{ Calls, Matching int }
	if json.Unmarshal(out, &report) != nil || (err == nil) != (report.Calls == report.Matching) {
		t.Fatalf("%v: %s", err, out)
	}
	return report.Calls, report.Matching, string(out)
}

func TestSimAirlineMatchesItsRecordedRuns(t *testing.T) {
	args := []string{testenv.Repo(t, "examples/airline"), "--seed", testenv.Data(t, "airline/seed"), "--against", testenv.Data(t, "airline/runs.jsonl")}
	if calls, matching, text := simDrift(t, args...); calls != 572 || matching*100 < calls*99 {
		t.Error(text)
	}
	if _, _, text := simDrift(t, append(args, "--seed", testenv.Data(t, "airline/later/users.json"))...); !strings.Contains(text, "renamed: production calls it address.province") {
		t.Error(text)
	}
}

func TestSimResendPairDrifts(t *testing.T) {
	dir, older := t.TempDir(), testenv.Data(t, "openapi/resend.older.yaml")
	if out, err := exec.Command(harness.Binary, "sim", "new", dir, "--from", older).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if calls, matching, text := simDrift(t, dir, "--against", older); calls != matching {
		t.Error(text)
	}
	if _, matching, text := simDrift(t, dir, "--against", testenv.Data(t, "openapi/resend.yaml")); matching == 0 || !strings.Contains(text, "production is at 1.5.0") || !strings.Contains(text, `"kind": "shape"`) {
		t.Error(text)
	}
}

func TestSimDriftAgainstALiveService(t *testing.T) {
	shop := testenv.Repo(t, "examples/shop/sims/shop")
	address := serveSim(t, shop)
	if calls, matching, text := simDrift(t, shop, "--against", address); calls != 7 || matching != 7 {
		t.Error(text)
	}
	for path, want := range map[string]int{"/orders/1001/refund": 200, "/orders/1003/refund": 422, "/coupons": 501} {
		reply, err := http.Post(address+path, "application/json", nil)
		if err != nil || reply.Body.Close() != nil || reply.StatusCode != want {
			t.Fatal(path, reply, err)
		}
	}
	if _, matching, text := simDrift(t, shop, "--against", address); matching != 5 || !strings.Contains(text, `\"refunded\" in production`) {
		t.Error(text)
	}
}

func TestSimServesTheOfficialClient(t *testing.T) {
	shop, large := testenv.Repo(t, "examples/shop/sims/shop"), strings.Repeat("x", 5<<20)
	for name, transport := range map[string]mcp.Transport{
		"stdio": &mcp.CommandTransport{Command: exec.Command(harness.Binary, "sim", "serve", shop, "--stdio")},
		"http":  &mcp.StreamableClientTransport{Endpoint: serveSim(t, shop) + "/mcp"},
	} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(name, err)
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "send_email", Arguments: map[string]string{"to": "a", "subject": "b", "body": large}})
		if err != nil || result.StructuredContent.(map[string]any)["body"] != large {
			t.Errorf("%s: the message did not come back whole: %v", name, err)
		}
		session.Close()
	}
}

func TestSimPassesMCPConformance(t *testing.T) {
	suite := testenv.NodeModule(t, "sim", "@modelcontextprotocol/conformance/dist/index.js")
	node := testenv.Program(t, "node", "Node.js 24")
	if exec.Command(node, "-e", "process.exit(+(parseInt(process.versions.node) < 24))").Run() != nil {
		testenv.Missing(t, "needs Node.js 24 or later first on PATH")
	}
	address := serveSim(t, "testdata/sim/conformance") + "/mcp"
	const both = "tools-list tools-call-simple-text tools-call-image tools-call-audio tools-call-embedded-resource tools-call-mixed-content tools-call-error tools-call-with-progress dns-rebinding-protection "
	for revision, scenarios := range map[string]string{
		"2025-11-25": both + "server-initialize ping logging-set-level tools-call-with-logging tools-call-sampling tools-call-elicitation",
		"2026-07-28": both + "server-stateless http-header-validation",
	} {
		for _, scenario := range strings.Fields(scenarios) {
			t.Run(revision+"/"+scenario, func(t *testing.T) {
				t.Parallel()
				out, err := exec.Command(node, suite, "server", "--url", address, "--scenario", scenario, "--spec-version", revision).CombinedOutput()
				if err != nil || !regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`).Match(out) {
					t.Errorf("%v: %s", err, out)
				}
			})
		}
	}
}
