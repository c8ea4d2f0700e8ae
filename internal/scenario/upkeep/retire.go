package upkeep

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Find returns the scenario of that name or file.
func Find(suite *scenario.Suite, name string) (*scenario.Scenario, error) {
	var names []string
	given, _ := os.Stat(name)
	for _, one := range suite.Scenarios {
		if info, _ := os.Stat(one.File); one.Name == name || os.SameFile(given, info) {
			return one, nil
		}
		names = append(names, one.Name)
	}
	return nil, fmt.Errorf("%s has no scenario %q; %s", suite.Path, name, config.Suggest(name, names))
}

// Retire adds the reason to a scenario's file, and leaves its comments, layout and encoding as they are.
func Retire(one *scenario.Scenario, why scenario.Retired) error {
	if one.Retired != nil {
		return fmt.Errorf("%s is retired already: %s", one.Name, one.Retired.Reason)
	} else if err := why.Validate(); err != nil {
		return fmt.Errorf("say why %s is retired, with --reason", one.Name)
	}
	path, err := filepath.EvalSymlinks(one.File)
	if err != nil {
		return err
	}
	raw, err := textfile.ReadRaw(path, config.MaxSize)
	if err != nil {
		return err
	}
	changed, err := withRetired(string(textfile.Decode(raw)), why)
	if err != nil {
		return err
	}
	if raw, err = textfile.Marked(raw, encoding.Nop).NewEncoder().Bytes([]byte(changed)); err != nil {
		return err
	}
	var reread scenario.Scenario
	if config.Parse(path, raw, &reread) != nil || reread.Retired == nil {
		return fmt.Errorf("%s is laid out in a way that can't be added to; write `retired: REASON` in it yourself",
			one.File)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, raw, info.Mode().Perm())
}

func withRetired(text string, why scenario.Retired) (string, error) {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		encoded, err := json.Marshal(why)
		return strings.Replace(text, "{", "{"+newline+`  "retired": `+string(encoded)+",", 1), err
	}
	value, err := scenario.ValueOf(why)
	if !strings.HasSuffix(text, "\n") {
		text += newline
	}
	return text + "retired: " + scenario.Flow(value) + newline, err
}
