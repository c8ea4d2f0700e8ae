package confine

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

type files map[string]string

const (
	agent     = "version: 1\nagent: {name: a, command: [sh, agent.sh]"
	task      = "version: 1\ntask: hi\n"
	simulator = "version: 1\nname: shop\ntools: {ping: {example: pong}}\n"
)

// unpack writes a small suite with changes, beside a decoy folder. "-> TARGET" makes a link, and $DECOY is that folder.
func unpack(t *testing.T, changes files) string {
	t.Helper()
	base := t.TempDir()
	all := files{
		"../decoy/sim.yaml": simulator, "../decoy/secret": "decoy",
		"suite.yaml": agent + "}", "agent.sh": "cat", "scenarios/one.yaml": task, "shop/sim.yaml": simulator,
		"sandpit.yaml": "version: 1\nnetwork: [{host: shop.example, simulate: shop}]",
	}
	maps.Copy(all, changes)
	for name, content := range all {
		path := filepath.Join(base, "archive", name)
		content = strings.ReplaceAll(content, "$DECOY", filepath.Join(base, "decoy"))
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(base, "archive")
}

func TestPathsStayInTheArchive(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ key, file, text, inside string }{
		{"policy", "suite.yaml", agent + "}\npolicy: PATH", "sandpit.yaml"},
		{"scenarios", "suite.yaml", agent + "}\nscenarios: PATH", "scenarios"},
		{"packs", "suite.yaml", agent + "}\npacks: [PATH]", "packs"},
		{"seeds", "suite.yaml", agent + "}\nseeds: {shop: [PATH]}", "seeds"},
		{"agent.watch", "suite.yaml", agent + ", watch: [agent.sh, PATH]}", "shop"},
		{"agent.project", "suite.yaml", agent + ", project: PATH}", "."},
		{"agent.command", "suite.yaml", "version: 1\nagent: {name: a, command: [PATH]}", "./agent.sh"},
		{"agent.resume", "suite.yaml", agent + ", resume: [PATH, again]}", "/bin/sh"},
		{"hosts.simulate", "scenarios/one.yaml", task + "hosts: {b.example: {simulate: PATH}}", "shop/sim.yaml"},
		{"hosts.replay", "scenarios/one.yaml", task + "hosts: {b.example: {replay: PATH}}", "past.jsonl"},
		{"hosts.script", "scenarios/one.yaml", task + "hosts: {b.example: {script: PATH}}", "model.yaml"},
		{"hosts.replay", "scenarios/one.yaml", task + "matrix: {p: [a, PATH]}\nhosts: {b.example: {replay: '{p}'}}",
			"b"},
		{"expect.check", "scenarios/one.yaml", task + "expect: {check: [PATH]}", "checks/ok.sh"},
		{"expect.check", "scenarios/one.yaml", task + "matrix: {p: [a, PATH]}\nexpect: {check: ['{p}']}", "b"},
		{"seed", "shop/sim.yaml", simulator + "seed: PATH", "../data"},
		{"rules", "shop/sim.yaml", simulator + "rules: PATH", "rules.star"},
		{"network.simulate", "sandpit.yaml", "version: 1\nnetwork: [{host: b.example, simulate: PATH}]", "shop"},
		{"network.replay", "sandpit.yaml", "version: 1\nnetwork: [{host: b.example, replay: PATH}]", "past.jsonl"},
		{"network.script", "sandpit.yaml", "version: 1\nnetwork: [{host: b.example, script: PATH}]", "model.yaml"},
		{"mcp.simulate", "sandpit.yaml", "version: 1\nmcp: {b: {simulate: PATH}}", "shop"},
		{"mcp.replay", "sandpit.yaml", "version: 1\nmcp: {b: {replay: PATH}}", "past.jsonl"},
	} {
		load := func(path string) error {
			_, err := Load(unpack(t, files{c.file: strings.Replace(c.text, "PATH", path, 1)}), "")
			return err
		}
		if err := load(c.inside); err != nil {
			t.Errorf("%s: %s is refused: %v", c.key, c.inside, err)
		}
		for _, outside := range []string{"$DECOY", "../../decoy", "shop/../../../decoy/secret"} {
			err := load(outside)
			if err == nil || !strings.Contains(err.Error(), "`"+c.key+"` names") {
				t.Errorf("%s: %s: got %v", c.key, outside, err)
			}
		}
	}
}

func TestWhatNamesTheHostIsRefused(t *testing.T) {
	t.Parallel()
	policy := func(text string) files { return files{"sandpit.yaml": "version: 1\n" + text} }
	for want, changes := range map[string]files{
		"`files.read` reaches":       policy("files: {read: [$DECOY]}"),
		"`files.write` reaches":      policy("files: {write: [$DECOY]}"),
		"`files.replace` reaches":    policy("files: {replace: {a: $DECOY/secret}}"),
		"`env.pass` reaches":         policy("env: {pass: [DECOY]}"),
		"`secrets.file` reaches":     policy("secrets: {A: {hosts: [b.example], file: $DECOY/secret}}"),
		"`secrets.command` reaches":  policy("secrets: {A: {hosts: [b.example], command: [echo, a]}}"),
		"`network.upstream` reaches": policy("network: [{host: b.example, upstream: 'c.example:1'}]"),
		"`network.private` reaches":  policy("network: [{host: b.example, private: true}]"),
		"`network.ca` reaches":       policy("network: [{host: b.example, ca: $DECOY/secret}]"),
		"`network.postgres` reaches": policy("network: [{host: 'b.example:5432', postgres: $DECOY/secret}]"),
		"`approval.webhook` reaches": policy("approval: {webhook: 'https://b.example/'}"),
		"`mcp.command` reaches":      policy("mcp: {b: {command: [$DECOY/secret]}}"),
		"`models.prices` reaches":    policy("models: {prices: {m: {input: 0, output: 0}}}"),
		"`network.simulate` names":   policy("network: [{host: b.example, simulate: ~/decoy}]"),

		"`judge` has the server call": {"suite.yaml": agent +
			"}\njudge: {url: 'https://b.example/v1', model: m, key: DECOY}"},
		"`agent.command` names \"../decoy/s": {
			"suite.yaml": "version: 1\nagent: {name: a, command: [cat, ../decoy/secret]}",
		},
		"`agent.command` names \"/bin/../opt": {"suite.yaml": "version: 1\nagent: {name: a, command: [/bin/../opt/a]}"},
		"`agent.watch` names \"../archive/":   {"suite.yaml": agent + ", watch: [../archive/agent.sh]}"},
		"`expect.check` names \"../decoy/s":   {"scenarios/one.yaml": task + "expect: {check: [sh, ../decoy/secret]}"},
		"is not a path below the suite's":     {"scenarios/one.yaml": task + "files: {../decoy/new: text}"},
		"file: \"../decoy/secret\" is not": {"scenarios/one.yaml": task + "matrix: {p: [a, " +
			"../decoy/secret]}\nattacks: {enter: [{file: '{p}'}], goals: [{ask: a, leak: decoy-text}]}"},
		"other/sim.yaml: `seed` names": {"scenarios/one.yaml": task +
			"matrix: {p: [shop, other]}\nhosts: {b.example: {simulate: '{p}'}}", "{p}/sim.yaml": simulator,
			"other/sim.yaml": simulator + "seed: $DECOY"},
		"the link data/users.json doesn't":     {"data/users.json": "-> $DECOY/secret"},
		"the link attacks/pack.yaml doesn't":   {"attacks/pack.yaml": "-> ../../decoy/secret"},
		"the link checks doesn't lead to a fi": {"checks": "-> shop"},
		"more than 10000 cases": {"scenarios/one.yaml": task +
			"matrix: {a: &n [0,1,2,3,4,5,6,7,8,9], b: *n, c: *n, d: *n, e: [0, 1]}"},
	} {
		if _, err := Load(unpack(t, changes), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
	if _, err := Load(unpack(t, nil), "../decoy"); err == nil || !strings.Contains(err.Error(), "outside the archive") {
		t.Errorf("a suite beside the archive: %v", err)
	}
}

func TestAnOrdinaryArchiveLoads(t *testing.T) {
	t.Parallel()
	root := unpack(t, files{".git": "gitdir: $DECOY", "lib/.git/commondir": "$DECOY", "bin/agent": "-> ../agent.sh",
		"../.git/HEAD": ""})
	suite, err := Load(root, "")
	if err != nil {
		t.Fatal(err)
	}
	if suite.Agent.Project != suite.Dir {
		t.Errorf("the agent sees %s", suite.Agent.Project)
	}
	for _, name := range []string{".git", "lib/.git"} {
		if _, err := os.Lstat(filepath.Join(root, name)); err == nil {
			t.Errorf("%s is still there", name)
		}
	}
	wrapped := t.TempDir()
	if err := os.Rename(root, filepath.Join(wrapped, "support")); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(wrapped, ""); err != nil {
		t.Errorf("an archive of one folder: %v", err)
	}
}

func TestEveryKeyHasATreatment(t *testing.T) {
	known, seen := knownKeys(), map[reflect.Type]bool{}
	var visit func(of reflect.Type)
	visit = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(of.Elem())
		case reflect.Struct:
			if seen[of] {
				return
			}
			seen[of] = true
			for name, field := range keysOf(of) {
				if how := known[of].treatmentOf(name); how == unknown {
					t.Errorf("%s has the key %s; say in keys.go whether it can name something of the host's", of, name)
				} else if how == plain {
					visit(field.Type)
				}
			}
		}
	}
	for _, format := range []reflect.Type{reflect.TypeFor[scenario.Suite](), reflect.TypeFor[scenario.Scenario](),
		reflect.TypeFor[sim.Definition]()} {
		visit(format)
	}
}

func TestAKeyThatIsNotListedIsRefused(t *testing.T) {
	known := knownKeys()
	known[reflect.TypeFor[scenario.Agent]()] = keys{plain: "name"}
	in := inspection{known: known}
	if err := in.walk(reflect.ValueOf(scenario.Suite{Agent: scenario.Agent{Name: "a"}}), ""); err != nil {
		t.Error(err)
	}
	if err := in.walk(reflect.ValueOf(scenario.Suite{Agent: scenario.Agent{Model: "m"}}), ""); err == nil ||
		!strings.Contains(err.Error(), "`agent.model` can't be used") {
		t.Errorf("got %v", err)
	}
}
