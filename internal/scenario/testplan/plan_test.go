package testplan

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/scenario"
)

func TestRestrictedAgentNeedsALocalJudge(t *testing.T) {
	for _, c := range []struct{ risk, url, want string }{
		{"restricted", "https://judge.example/v1", "give it a `url` on this machine"},
		{"restricted", "http://127.0.0.1:8080/v1", "<nil>"},
		{"high", "https://judge.example/v1", "<nil>"},
	} {
		dir := t.TempDir()
		if err := os.Mkdir(filepath.Join(dir, "scenarios"), 0o700); err != nil {
			t.Fatal(err)
		}
		for name, text := range map[string]string{
			"suite.yaml": fmt.Sprintf("agent: {name: a, command: [cat], risk: %s}\njudge: {url: "+
				"'%s', model: m}", c.risk, c.url),
			"sandpit.yaml":       "",
			"scenarios/one.yaml": "task: Hello.\nexpect: {rubric: [It greets.]}",
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte("version: 1\n"+text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		suite, err := scenario.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := New(suite, Selection{}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with %s: got %v, want %s", c.risk, c.url, err, c.want)
		}
	}
}
