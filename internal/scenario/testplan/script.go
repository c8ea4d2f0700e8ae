package testplan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxScript = 4 << 20

// ExposedScript returns the name and the text of the script that a scenario's check runs, if that
// lies among the agent's files and not in checks/. The name is "" if there is none.
func ExposedScript(suite *scenario.Suite, one *scenario.Scenario) (name, text string) {
	name = scriptOf(one.Expect.Check)
	if name == "" || InChecks(name) {
		return "", ""
	}
	for path, content := range one.Files {
		if suite.Abs(string(path)) == suite.Abs(name) {
			return name, content
		}
	}
	content, err := textfile.Read(suite.Abs(name), maxScript)
	if err != nil { // the agent is to write it, or it is a program
		return "", ""
	}
	return name, string(content)
}

// scriptOf returns what an interpreter is given to run, or a program that is named by a relative path.
func scriptOf(command []string) string {
	if len(command) == 0 {
		return ""
	}
	name := command[0]
	if slices.Contains([]string{"sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl", "php"},
		strings.TrimRight(filepath.Base(name), "0123456789.")) {
		at := slices.IndexFunc(command[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
		if at < 0 {
			return ""
		}
		name = command[at+1]
	} else if !strings.Contains(name, "/") {
		return ""
	}
	if filepath.IsAbs(name) {
		return ""
	}
	return name
}
