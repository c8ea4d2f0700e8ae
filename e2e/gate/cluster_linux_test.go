package gate_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// newClusterDesk has a stand-in for kubectl. onCluster is the start of a command that uses it.
func newClusterDesk(t *testing.T) (d *harness.Machine, onCluster func(...string) []string) {
	d = harness.NewSuiteMachine(t)
	testenv.Program(t, "bash", "bash")
	script, err := os.ReadFile(testenv.Repo(t, "e2e/testdata/cluster/kubectl"))
	d.Must(err)
	d.Write(d.Bin+"/kubectl", string(script))
	d.Write("~/cluster/secret", "TOKEN=from-a-secret")
	d.Env = append(d.Env, "CLUSTER="+d.Path("~/cluster"), "SANDPIT="+harness.Binary)
	return d, func(args ...string) []string {
		return append([]string{"test", "--on", "kubernetes", "--image", "tests:1"}, args...)
	}
}

func TestClusterCountsALostPodOnceAndLeavesSecretsHere(t *testing.T) {
	d, onCluster := newClusterDesk(t)
	d.Suite("trials: 3", `test "$(cat people.csv)" = masked && test ! -e tables && `+harness.Refunds, harness.RefundScenario)
	d.Outside("mv sims ../sims && mkdir tables && echo real > people.csv && ln -s $PWD/agents linked").OK()
	d.Write("sandpit.yaml", `version: 1
mcp: {shop: {simulate: ../sims/shop}}
files: {hide: [tables], replace: {people.csv: masked.csv}}
secrets: {TOKEN: {hosts: [api.shop.example], file: token.txt}}`)
	d.Write("masked.csv", "masked")
	d.Write("~/cluster/flaky", "")
	for _, name := range []string{".env", "deep/er/id_rsa", "token.txt", "tables/all.csv", "people.csv", ".git/config", "~/sims/shop/notes.txt"} {
		d.Write(name, "must-stay-here")
	}
	d.Outside("mkdir -p $SANDPIT_HOME/luggage/of-a-killed-client; touch -d yesterday $SANDPIT_HOME/luggage/*").OK()
	d.Sandpit(onCluster()...).OK().Says("shard 1/2 lost its pod pod-0: it ran out of memory", "stay here: .env, deep/er/id_rsa, tables", "tested passed the gate")
	run, trials := d.LastRun()
	if len(trials) != 3 || len(run.Verified) != 2 || !d.Exists("~/cluster/deleted") {
		t.Fatalf("%d trials, and verified in %q", len(trials), run.Verified)
	}
	d.Sandpit("log", run.Verified[1]).OK().Says("verify")
	d.Outside(`cd $CLUSTER/pod-1/luggage; ! grep -r must-stay-here . || exit; readlink files$OLDPWD/linked; ls $SANDPIT_HOME/luggage`).OK().Prints("agents")
	d.Promote().OK()
}

func TestClusterSaysWhyAShardCannotRun(t *testing.T) {
	d, onCluster := newClusterDesk(t)
	d.Suite("", "true", harness.RefundScenario)
	d.Write("sandpit.yaml", "version: 1\nmcp: {shop: {simulate: sims/shop}}\nsecrets: {OTHER: {hosts: [api.shop.example]}}")
	d.Sandpit(onCluster()...).Exits(2).Says("shard 1/1", "OTHER isn't set", "--secret")
	if !d.Exists("~/cluster/deleted") {
		t.Error("the Job was left behind")
	}
	d.Suite("  watch: [.env]", "true", harness.RefundScenario)
	d.Write(".env", "KEY=decoy")
	d.Sandpit(onCluster()...).Exits(2).Says(".env is a part of the agent's fingerprint")
	d.Suite("", "true", harness.RefundScenario)
	d.Outside("rm $CLUSTER/job.yaml; touch $CLUSTER/unconfigured").OK()
	d.Sandpit(onCluster()...).Exits(2).Says("kubectl knows no cluster", "--kubeconfig")
	if d.Exists("~/cluster/job.yaml") {
		t.Error("the Job was sent all the same")
	}
}

func TestClusterCleansUpOnInterrupt(t *testing.T) {
	d, onCluster := newClusterDesk(t)
	d.Suite("", "sleep 600", harness.RefundScenario)
	client := d.Command(harness.Binary, onCluster()...)
	d.Must(client.Start())
	d.Eventually("the suite to arrive", func() bool { return d.Exists("~/cluster/pod-0/luggage") })
	d.Must(client.Process.Signal(syscall.SIGINT))
	if _ = client.Wait(); client.ProcessState.ExitCode() != 130 || !d.Exists("~/cluster/deleted") {
		t.Errorf("%v, and the Job may be left", client.ProcessState)
	}
	d.Eventually("the pod to end", func() bool {
		log, _ := os.ReadFile(d.Path("~/cluster/pod-0/log"))
		return strings.Contains(string(log), "told to stop")
	})
}

func TestClusterDryRunAndFlags(t *testing.T) {
	d, onCluster := newClusterDesk(t)
	d.Sandpit(onCluster("--dry-run", "--shards", "4", "--runtime-class", "kata", "--secret", "keys")...).OK().
		Says("completionMode: Indexed", "completions: 4", "hostUsers: false", "drop: [ALL]", `runtimeClassName: "kata"`, `secretRef: {name: "keys"}`).Omits("privileged")
	d.Sandpit(onCluster("--dry-run", "--privileged", "--shards", "99")...).OK().Says("weakened", "privileged: true", "completions: 27").Omits("hostUsers")
	d.Sandpit(onCluster("--dry-run", "--image", "a\n  hostPID: true")...).OK().Omits("\n  hostPID")
	if d.Exists("~/cluster/job.yaml") {
		t.Error("a dry run made a Job")
	}
	d.Sandpit("test", "--dry-run").Exits(2).Says("is for --on kubernetes")
	d.Sandpit("test", "--on", "kubernetes").Exits(2).Says("--image")
	for _, key := range []string{"KEY=value", "sk-made-Up"} {
		d.Sandpit(onCluster("--dry-run", "--secret", key)...).Exits(2).Says("name of a Kubernetes Secret").Omits(key)
	}
	for _, flag := range []string{"--memory=512m", "--memory=512", "--memory=2gb", "--memory=-1Gi", "--memory=", "--cpu=2Gi", "--cpu=NaN", "--patience=1000000h"} {
		name, _, _ := strings.Cut(flag, "=")
		d.Sandpit(onCluster("--dry-run", flag)...).Exits(2).Says(name, "give")
	}
	d.Sandpit(onCluster("--dry-run", "--cpu", "500m", "--memory", "1.5G")...).OK().Says(`{cpu: "500m", memory: "1.5G"}`)
}
