package sim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

func TestSeedFilesAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffStock\r\n\r\nID;zip;price\r\n1;007;1.50\r\n": `{"id":"1","zip":"007","price":1.50}`,
		"id;price\n1;9,5\n2;1.300\n3;n/a\n":                 `{"id":"1","price":9.5}`,
		"id;price\n1;1.300\n2;12\n":                         `items.csv:2: price: "1.300" could be 1.300 or 1300`,
		"id,name\n1,\"a\n":                                  "items.csv:2: a quote opens",
		"id,name\n1,a\n1,b\n":                               `items.csv:3: the id "1" is used twice`,
		"id,name\n1,a,b\n":                                  "items.csv:2: cell 3 has no heading",
		"name\na\n":                                         `items.csv:1: no column is headed "id"`,
		"id,name\n1,caf\xe9\n":                              "items.csv:2: this is not UTF-8",
	} {
		path := filepath.Join(t.TempDir(), "items.csv")
		check(t, os.WriteFile(path, []byte(text), 0o644))
		simulator, err := sim.Load(shop(t).Dir, path)
		got := fmt.Sprint(err)
		if err == nil {
			got = simulator.NewState(sim.Hooks{}).Record("items", "1").String()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: %s, want %s", text, got, want)
		}
	}
}

func TestOversizedSeedIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "items.json")
	check(t, os.WriteFile(path, nil, 0o644))
	check(t, os.Truncate(path, sim.MaxSeedSize+1))
	_, err := sim.Load(shop(t).Dir, path)
	if !strings.Contains(fmt.Sprint(err), "items.json: larger than the limit of 256 MiB") {
		t.Error(err)
	}
}

func TestMistakesInTheDefinitionNameTheirLine(t *testing.T) {
	for tool, want := range map[string]string{
		"{get: a, list: a}":                    "has both get and list",
		"{get: a}":                             `no collection "a"`,
		"{rule: f}":                            "needs a file",
		"{example: 1, http: /a}":               "want a method and a path",
		"{example: 1, input: {$ref: '#/b'}}":   "leads nowhere",
		"{example: 1, output: {type: strng}}":  "unknown type",
		"{create: a, filters: {x: 'y equal'}}": "unknown value",
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, sim.FileName),
			[]byte("version: 1\nname: x\ntools:\n  t: "+tool), 0o644))
		_, err := sim.Load(dir)
		if !strings.Contains(fmt.Sprint(err), "sim.yaml:4:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", tool, err, want)
		}
	}
}

func TestAFileOfTheWrongKindIsRefusedByCause(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"items.jsonl": {"[\n{\"id\": 1}\n]", "name the file .json"},
		"r.star":      {"a = 1\nb = 2\x00\nc = 3", "r.star:2: this line holds a NUL"},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"sim.yaml": "{version: 1, name: a, seed: ., rules: r.star, tools: {f: {example: 1}}}", "r.star": "",
		} {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(c.text), 0o600))
		if _, err := sim.Load(dir); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
