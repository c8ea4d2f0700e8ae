package walls_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// checkJSONStyle wants keys in snake case, times in UTC, and lengths of time as numbers of seconds.
func checkJSONStyle(t *testing.T, command string, value jsonvalue.Value) {
	t.Helper()
	snake, clock, otherUnit := regexp.MustCompile(`^[a-z][a-z0-9_]*$`), regexp.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:`), regexp.MustCompile(`(^|_)(ms|ns|duration)$`)
	if text := value.Text(); clock.MatchString(text) && !strings.HasSuffix(text, "Z") {
		t.Errorf("%s: %s is not in UTC", command, text)
	}
	for _, item := range value.Items() {
		checkJSONStyle(t, command, item)
	}
	for _, member := range value.Members() {
		if !snake.MatchString(member.Key) || otherUnit.MatchString(member.Key) {
			t.Errorf("%s: the key %q is in another style", command, member.Key)
		}
		if member.Key != "fingerprint" && member.Key != "parts" { // their keys are names of files
			checkJSONStyle(t, command, member.Value)
		}
	}
}

func TestJSONHasOneStyle(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Env = append(d.Env, "TZ=Asia/Tokyo")
	read := func(command string) jsonvalue.Value {
		t.Helper()
		output := d.Sandpit(append(strings.Fields(command), "--json")...).OK().Stdout
		if strings.HasPrefix(command, "log") {
			output = "[" + strings.ReplaceAll(strings.TrimSpace(output), "\n", ",") + "]"
		}
		value, err := jsonvalue.Parse([]byte(output))
		if err != nil {
			t.Fatalf("%s: %v in %q", command, err, output)
		}
		checkJSONStyle(t, command, value)
		return value
	}
	d.Sandpit("run", "--name", "idle", "--", "true").OK()
	d.Write("plain.csv", "colour\nred\n")
	for _, command := range []string{"diff idle", "snapshot idle --list", "pending", "mask --check plain.csv", "team ls", "team usage", "token ls", "agent ls", "prune --older-than 7d"} {
		if got := read(command).String(); got != "[]" {
			t.Errorf("%s: an empty list is %s", command, got)
		}
	}
	d.Sandpit("scenario", "new", "--suite", "evals").OK()
	d.Sandpit("team", "add", "shop").OK()
	for _, command := range []string{"version", "init", "policy explain a.test", "policy suggest idle", "test evals", "report", "promote evals --status", "token create --team shop --role admin"} {
		if read(command).Kind() != jsonvalue.Object {
			t.Errorf("%s: a report is an object", command)
		}
	}
	d.Inside("echo new > new", "--name", "busy").OK()
	d.Sandpit("snapshot", "busy", "one").OK()
	read("log busy")
	for _, command := range []string{"ls", "diff busy", "snapshot busy --list", "scenario ls evals", "team ls", "token ls", "prune --dry-run"} {
		if list := read(command); list.Index(0).Get("id").Text() == "" {
			t.Errorf("%s: want a list of objects with an id, got %s", command, list)
		}
	}
}

func TestPruneKeepsTheRunsThatCount(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Sandpit("scenario", "new", "--suite", "evals").OK()
	test := func(status int) string {
		report, err := jsonvalue.Parse([]byte(d.Sandpit("test", "evals", "--json").Exits(status).Stdout))
		d.Must(err)
		return report.Get("id").Text()
	}
	old, pass := test(0), test(0)
	d.Write("evals/agent.sh", "exit 1")
	later := test(1)
	d.Sandpit("prune").OK().Omits(old)
	d.Sandpit("prune", "--runs", "--older-than", "1d").OK().Omits(old)
	d.Sandpit("prune", "--runs", "--dry-run").OK().Says(old)
	d.Sandpit("prune", "--runs").OK().Says(old, "1 test run").Omits(pass, later)
	d.Sandpit("report", old).Exits(2)
	d.Sandpit("report", pass).OK()
	d.Outside("rm -r evals").OK()
	d.Sandpit("prune", "--runs").OK().Says(pass, later)
}

func TestDetachRefusesAPolicyFromAPipe(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Outside("echo 'version: 1' | " + harness.Binary + " run --detach --policy /dev/stdin").Exits(125).Says("save the policy in a file")
	d.Outside("echo 'version: 1' | " + harness.Binary + " run --policy /dev/stdin -- true").OK()
}
