package upkeep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// reviewMonths is how long a new scenario goes before its first review.
const reviewMonths = 6

// File is one that is yet to be made.
type File struct{ Path, Text string }

// Create makes all the files or none, and replaces nothing.
func Create(files []File) (err error) {
	var made []string
	for _, f := range files {
		if err = createOne(f); err != nil {
			break
		}
		made = append(made, f.Path)
	}
	for _, path := range made {
		if err != nil {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

func createOne(f File) error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is there already; choose another name, or move it away", f.Path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(f.Text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Path))
	}
	return nil
}

// Request is what a person says of a new scenario.
type Request struct {
	Name, Owner string
	// Turns, if there are any, are what the user says.
	Turns []string
	// Never are tools that the agent must not call, as SIMULATOR.TOOL.
	Never []string
	Now   time.Time
}

func (r Request) start(suite *scenario.Suite, turns []string) (*scenario.Scenario, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(r.Name, ".yaml"), ".yml")
	if !fs.ValidPath(name) || strings.Contains("/"+name, "/.") || strings.ContainsAny(name, "\\\x00") {
		return nil, fmt.Errorf("%q can't name a scenario; use a word such as refund, or refunds/late", r.Name)
	}
	for _, other := range suite.Scenarios {
		if other.Name == name {
			return nil, fmt.Errorf("the suite has a scenario %q already; choose another name", name)
		}
	}
	one := &scenario.Scenario{
		Name:     name,
		File:     filepath.Join(suite.Abs(suite.ScenarioDir), name+".yaml"),
		Version:  1,
		Owner:    r.Owner,
		ReviewBy: scenario.DateOf(r.Now.AddDate(0, reviewMonths, 0)),
		Turns:    scenario.TurnsOf(turns),
	}
	if len(turns) == 1 {
		one.Task, one.Turns = turns[0], nil
	}
	for _, tool := range r.Never {
		one.Expect.Calls.Never = append(one.Expect.Calls.Never, scenario.Call{Tool: scenario.Ref(tool)})
	}
	return one, nil
}

// fileOf spells a scenario, and makes sure that it loads again.
func fileOf(one *scenario.Scenario, comment string) (File, error) {
	value, err := scenario.ValueOf(one)
	if err != nil {
		return File{}, err
	}
	text := comment + scenario.Block(value, "")
	if err := config.Parse("the new scenario", []byte(text), new(scenario.Scenario)); err != nil {
		return File{}, err
	}
	return File{one.File, text}, nil
}
