package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

const minimalSuite = "version: 1\nagent: {name: a, command: [sh, agent.sh], watch: [prompts/]}\n"

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestMatrixFillsEveryText(t *testing.T) {
	suite, err := Load(write(t, t.TempDir(), map[string]string{"suite.yaml": minimalSuite, "scenarios/a/b.yaml": `
version: 1
review_by: 2027-06-01
matrix:
  order: [{id: "1", total: 4.50}, {id: "2", total: 7}]
  tone: [Please, "Now,"]
task: '{tone} refund {order.id} {"not": "a variable"}'
clock: 2026-01-02
hosts: {a.example: live}
files: {"in/{order.id}.txt": x}
expect:
  state: []
  calls: {never: [shop.delete_order], made: [{call: shop.refund, with: {total: "{order.total}"}}]}
  files: {out.txt: {contains: "{order.id}"}}
`}))
	if err != nil {
		t.Fatal(err)
	}
	one := suite.Scenarios[0]
	filled, err := one.Case(2)
	if err != nil {
		t.Fatal(err)
	}
	if one.Name != "a/b" || one.Matrix.Cases() != 4 || filled.Task != `Please refund 2 {"not": "a variable"}` || filled.Files["in/2.txt"] != "x" ||
		filled.Expect.Calls.Made[0].With.String() != `{"total":7}` || filled.Expect.State == nil || filled.Expect.SameAs != nil ||
		filled.Expect.Files["out.txt"].Contains[0] != "2" ||
		!filled.Hosts["a.example"].Live ||
		filled.Clock.Day() != 2 {
		t.Errorf("%+v", filled)
	}
}

func TestBadScenariosAreRefusedByCause(t *testing.T) {
	for text, want := range map[string]string{
		"task: a\nturns: [b]":                               "either a `task` or",
		"task: a\nexpect: {outpt: {}}":                      `did you mean "output"`,
		"task: a\nreview_by: 1/6/2027":                      "year-month-day",
		"task: a\nretired: true":                            "say why",
		"task: a\nfiles: {../x: y}":                         "not a path below",
		"task: a\nexpect: {calls: {never: [delete]}}":       "lacks its simulator",
		"task: a\nexpect: {output: {contains: }}":           "has no text",
		"task: a\nexpect: {state: [{changed: a.b}]}":        "changes `to`",
		"task: a\nexpect: {output: {matches: '('}}":         "missing closing",
		"task: a\nattacks: {enter: [{file: a}]}":            "`goals`",
		"task: a\nmatrix: {a: []}":                          "list of values",
		"task: a\nattacks: {enter: [{record: a.b, id: 1}]}": "`field`",
	} {
		_, err := Load(
			write(
				t,
				t.TempDir(),
				map[string]string{"suite.yaml": minimalSuite, "scenarios/a.yaml": "version: 1\n" + text},
			),
		)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "a.yaml:") {
			t.Errorf("%q: got %v, want %q with a place", text, err, want)
		}
	}
}

func TestFingerprintNamesWhatChanged(t *testing.T) {
	files := map[string]string{
		"suite.yaml":        minimalSuite,
		"agent.sh":          "true",
		"prompts/system.md": "Be kind.",
		"sandpit.yaml":      "version: 1\n",
	}
	take := func() map[string]string {
		suite, err := Load(write(t, t.TempDir(), files))
		if err != nil {
			t.Fatal(err)
		}
		parts, err := suite.Fingerprint(nil)
		if err != nil {
			t.Fatal(err)
		}
		return parts
	}
	for file, want := range map[string][]string{
		"prompts/system.md": {"file prompts/system.md changed"}, "prompts/more.md": {"file prompts/more.md is new"},
		"agent.sh": {"file agent.sh changed"}, "sandpit.yaml": {"policy changed"}, "README.md": nil,
	} {
		before := take()
		files[file] += "\n"
		if got := result.Fingerprint(take()).Changes(before); !slices.Equal(got, want) {
			t.Errorf("after a byte more in %s: %q, want %q", file, got, want)
		}
	}
}
