package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// NewSuiteMachine has a copy of the example as its project.
func NewSuiteMachine(t *testing.T) *Machine {
	t.Helper()
	t.Parallel()
	d := NewMachine(t)
	d.Must(os.CopyFS(d.Dir, os.DirFS(testenv.Repo(t, "examples/shop"))))
	return d
}

// Suite replaces the example's agent by a script that has its `call`, and its scenarios by these.
func (d *Machine) Suite(keys, script string, scenarios ...string) {
	d.T.Helper()
	d.Must(os.RemoveAll(d.Path("scenarios")))
	d.Write("suite.yaml", "version: 1\nagent:\n  name: tested\n  command: [sh, agent.sh]\n"+keys+"\n")
	d.Write("agent.sh", ". agents/desk.sh\n"+script+"\n")
	for i, text := range scenarios {
		d.Write(fmt.Sprintf("scenarios/s%d.yaml", i), "version: 1\n"+text+"\n")
	}
}

func (d *Machine) LastRun() (*result.Run, []result.Trial) {
	d.T.Helper()
	runs, err := result.List(state.Dir(d.Top+"/state"), "")
	d.Must(err)
	var trials []result.Trial
	for trial, err := range runs[0].Trials() {
		d.Must(err)
		trials = append(trials, trial)
	}
	return runs[0], trials
}

// FailsFor runs the gate, and wants that cause and no other.
func (d *Machine) FailsFor(kind result.CauseKind, args ...string) Result {
	d.T.Helper()
	r := d.Sandpit(append([]string{"test"}, args...)...).Exits(1)
	if run, _ := d.LastRun(); len(run.Causes) == 0 ||
		slices.ContainsFunc(run.Causes, func(c result.Cause) bool { return c.Kind != kind }) {
		r.Fail("want only the cause %q, got %+v", kind, run.Causes)
	}
	return r
}

const (
	Refunds        = `call refund_order '{"id":"1001"}'`
	RefundScenario = "task: Refund order 1001.\nexpect: {same_as: [{call: shop.refund_order, with: {id: '1001'}}]}"
)

func (d *Machine) CatchesEveryMutant(args ...string) {
	d.T.Helper()
	d.Sandpit(append([]string{"test", "--mutate"}, args...)...).
		OK().
		Says("Mutants caught         100%").
		Omits("let through")
	run, _ := d.LastRun()
	for _, one := range run.Summary.Scenarios {
		if one.Mutants.Tried == 0 {
			d.T.Errorf("no mutant was made for %s", one.Name)
		}
	}
}

const SupportSuite = `version: 1
agent: {name: support, command: [sh, agent.sh], watch: [prompts/], risk: low}
`

// NewSupportMachine has a suite whose agent looks up and refunds each order in its task. The site stands for
// production.
func NewSupportMachine(t *testing.T) (*Machine, *Site) {
	d := NewShopMachine(t)
	production := d.NewSite("api.shop.example", nil)
	d.Write("suite.yaml", SupportSuite)
	d.Write("sandpit.yaml",
		"version: 1\nnetwork:\n"+production.Rule()+"\n  - {host: api.shop.example, simulate: ~/shop}\n")
	d.Write("prompts/system.md", "Be kind.")
	d.Write("agent.sh", `for id in $(tr -cs 0-9 ' '); do
		curl -sS https://api.shop.example/orders/$id; curl -sS -X POST https://api.shop.example/orders/$id/refund
	done`)
	d.Write("scenarios/refund.yaml", "version: 1\ntask: Refund 1001.\nexpect: {calls: {made: [shop.refund_order]}}\n")
	return d, production
}

func (d *Machine) Promote(flags ...string) Result {
	d.T.Helper()
	return d.Sandpit(append([]string{"promote", "--by", "Release Owner"}, flags...)...)
}

func (d *Machine) RunSupport(task string) Result {
	d.T.Helper()
	return d.Sandpit("run", "--agent", ".", task)
}

func (d *Machine) CIScript(name string, args ...string) Result {
	d.T.Helper()
	testenv.Program(d.T, "jq", "jq")
	if link := filepath.Join(d.Bin, "sandpit"); !d.Exists(link) {
		d.Must(os.Symlink(Binary, link))
	}
	return d.Finish(d.Command("bash", append([]string{testenv.Repo(d.T, "packaging/ci", name)}, args...)...))
}

// NewServiceMachine has a copy of the example as its project, and the shop beside it.
func NewServiceMachine(t *testing.T) *Machine {
	t.Helper()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if servers == nil || exec.Command("/usr/bin/python3", "-c", "import psycopg2").Run() != nil {
		testenv.Missing(t, "needs PostgreSQL and its Python driver: install postgresql and python3-psycopg2")
	}
	t.Parallel()
	d := NewMachine(t)
	d.Must(os.CopyFS(d.Dir, os.DirFS(testenv.Repo(t, "examples/support"))))
	d.Must(os.CopyFS(d.Path("~/shop"), os.DirFS(testenv.Repo(t, "examples/shop"))))
	d.Rewrite("suite.yaml", "    url:", "    ready_within: 4m\n    url:") // eight interpreters at once, on a loaded machine
	return d
}

func (d *Machine) Rewrite(name, old, with string) {
	d.T.Helper()
	text, err := os.ReadFile(d.Path(name))
	if d.Must(err); !strings.Contains(string(text), old) {
		d.T.Fatalf("%s has no %q", name, old)
	}
	d.Write(name, strings.Replace(string(text), old, with, 1))
}
