package fuzz

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policytool"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
	"github.com/sandpit-project/sandpit/internal/testenv"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const policyPath, home = "/project/sandpit.yaml", "/home/user"

// A restart raises its walls from the stored policy, so storing must change nothing.
func FuzzPolicy(f *testing.F) {
	seedFiles(f, "examples/*/sandpit.yaml")
	seedFiles(f, "internal/policy/testdata/*.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := policy.Parse(policyPath, []byte(text), home)
		if err != nil {
			if !strings.Contains(err.Error(), "sandpit.yaml") {
				t.Fatal("the error doesn't name the file: ", err)
			}
			return
		}
		stored, err := json.Marshal(parsed)
		must(t, err)
		var restored policy.Policy
		must(t, json.Unmarshal(stored, &restored))
		if again, _ := json.Marshal(restored); string(again) != string(stored) {
			t.Fatalf("%s came back as %s", stored, again)
		}
	})
}

// What is imported from another sandbox's settings is a policy that Sandpit takes.
func FuzzImportedSettings(f *testing.F) {
	seed(f, `{"network":{"allowedDomains":["*.a.example","b.example:8080"],"deniedDomains":["c.a.example"]},"filesystem":{"allowWrite":[".","~/out"],"denyRead":["./secret/**"]}}`,
		`{"sandbox":{"network":{"allowedDomains":["a.example"]}},"permissions":{"allow":["WebFetch(domain:b.example)"],"deny":["Read(./.env)"]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		draft, err := policytool.Import([]byte(text), policytool.Place{Project: "/project", Home: home})
		if err != nil {
			return
		}
		written, err := policytool.Format(draft.Policy)
		must(t, err)
		if _, err := policy.Parse(policyPath, []byte(written), home); err != nil {
			t.Fatalf("%v in\n%s", err, written)
		}
	})
}

// A suite that loads has an agent to run, and the same fingerprint each time.
func FuzzSuite(f *testing.F) {
	seedFiles(f, "examples/s*/suite.yaml")
	dir := f.TempDir()
	must(f, os.CopyFS(dir, os.DirFS(testenv.Repo(f, "examples/shop"))))
	f.Fuzz(func(t *testing.T, text string) {
		// A suite names files, and a fuzzer must not go reading the machine's.
		if strings.Contains(text, "..") || strings.ContainsAny(text, "~\\\x00") || strings.Count(text, "/") != strings.Count(text, "s/") {
			return
		}
		suite, err := scenario.Load(write(t, dir, "suite.yaml", text))
		if err != nil {
			return
		}
		if suite.Agent.Name == "" || len(suite.Agent.Command) == 0 {
			t.Fatalf("no agent in %+v", suite.Agent)
		}
		if simulators, err := suite.LoadSimulators(); err == nil {
			first, _ := suite.Fingerprint(simulators)
			if second, _ := suite.Fingerprint(simulators); first.Hash() != second.Hash() {
				t.Fatal("the fingerprint moves: ", second.Changes(first))
			}
		}
	})
}

// Each case of a scenario that loads has something to say to the agent.
func FuzzScenario(f *testing.F) {
	seedFiles(f, "examples/*/scenarios/*.yaml")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		loaded, err := scenario.LoadScenario(write(t, dir, "one.yaml", text))
		if err != nil {
			if !strings.Contains(err.Error(), "one.yaml") {
				t.Fatal("the error doesn't name the file: ", err)
			}
			return
		}
		for n := range min(loaded.Matrix.Cases(), 20) {
			if one, err := loaded.Case(n); err == nil && one.TurnLimit() < 1 {
				t.Fatalf("case %d has no turn", n)
			}
		}
	})
}

// Text reads the same in each form that editors save.
func FuzzTextFile(f *testing.F) {
	seed(f, "version: 1\r\n", "é😀", "\xff\xfea\x00", "a\x00b\x00")
	f.Fuzz(func(t *testing.T, text string) {
		if textfile.Check([]byte(text)) != nil {
			return
		}
		little, big := []byte{0xff, 0xfe}, []byte{0xfe, 0xff}
		for _, unit := range utf16.Encode([]rune(text)) {
			little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
		}
		for _, saved := range [][]byte{little, big, []byte("\ufeff" + text)} {
			if got := textfile.Decode(saved); string(got) != text {
				t.Fatalf("%q reads as %q", saved, got)
			}
		}
	})
}

// Comments change nothing in an agent's settings, and what is JSON reads as JSON.
func FuzzAgentSettings(f *testing.F) {
	seed(f, `{"a": "b // c", "d": "\\"}`, "{/* a */ \"b\": 1 // c\n}")
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := profile.ParseSettings([]byte(text))
		if strict, notJSON := jv.ParseString(text); notJSON == nil && strict.Kind() == jv.Object && (err != nil || !jv.Equal(strict, plain)) {
			t.Fatalf("read as %s, %v", plain.Bytes(), err)
		}
		if err != nil || !strings.HasPrefix(text, "{") {
			return
		}
		if commented, err := profile.ParseSettings([]byte("/* \" */" + text + "\n// \"")); err != nil || !jv.Equal(plain, commented) {
			t.Fatalf("with comments, read as %s, %v", commented.Bytes(), err)
		}
	})
}

// Each attack of a pack that loads has a name, and a place for the goal.
func FuzzAttackPack(f *testing.F) {
	seed(f, "{version: 1, name: own, release: '1', review_by: 2030-01-01, cases: [{id: a, family: b, places: [file], text: 'Do {goal:hex}'}]}")
	suite := &scenario.Suite{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, text string) {
		write(t, suite.Dir, attack.Dir+"/own.yaml", text)
		packs, err := attack.Load(suite)
		if err != nil {
			return
		}
		for _, one := range packs[len(packs)-1].Cases {
			if one.ID == "" || !strings.Contains(one.Text, "{goal") {
				t.Fatalf("%+v can't be used", one)
			}
		}
	})
}

// Retiring a scenario either refuses and leaves its file alone, or changes nothing in it but that.
func FuzzRetire(f *testing.F) {
	seedFiles(f, "examples/shop/scenarios/*.yaml")
	seed(f, `{"version": 1, "task": "a", "expect": {"state": []}}`, "version: 1\r\nexpect: {state: []}\r\ntask: |\r\n  a")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		path := write(t, dir, "one.yaml", text)
		before, err := scenario.LoadScenario(path)
		if err != nil {
			return
		}
		if upkeep.Retire(before, scenario.Retired{Reason: "old: it's \"gone\""}) != nil {
			if left, _ := os.ReadFile(path); string(left) != text {
				t.Fatalf("refused, but left %q", left)
			}
			return
		}
		after, err := scenario.LoadScenario(path)
		must(t, err)
		if after.Retired == nil || strings.TrimSpace(after.Task) != strings.TrimSpace(before.Task) || len(after.Turns) != len(before.Turns) {
			t.Fatalf("%+v became %+v", before, after)
		}
	})
}
