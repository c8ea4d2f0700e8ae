package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// LedgerName is the file of sign-offs beside a suite.yaml. Beside another NAME.yaml it is NAME.promotions.jsonl.
const LedgerName = "promotions.jsonl"

// LedgerOf names the ledger of a suite's file.
func LedgerOf(suiteFile string) string {
	dir, name := filepath.Split(strings.TrimSuffix(suiteFile, filepath.Ext(suiteFile)))
	if name == "suite" {
		return filepath.Join(dir, LedgerName)
	}
	return filepath.Join(dir, name+"."+LedgerName)
}

// Locate returns the real path of the suite's file that a folder or a file stands for.
func Locate(path string) (string, error) {
	file, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		if file = filepath.Join(file, FileName); !exists(file) && exists(strings.TrimSuffix(file, "aml")+"ml") {
			file = strings.TrimSuffix(file, "aml") + "ml"
		}
	}
	if !exists(file) {
		return "", fmt.Errorf("%s is no suite; name a folder with a %s, or such a file", path, FileName)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(file))
	return filepath.Join(dir, filepath.Base(file)), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Load reads a suite with its policy and scenarios. It doesn't look at the simulators.
func Load(path string) (_ *Suite, err error) {
	s := &Suite{}
	if s.Path, err = Locate(path); err != nil {
		return nil, err
	}
	if s.Hash, err = loadHashed(s.Path, s); err != nil {
		return nil, err
	}
	s.Dir, s.Agent.Risk = filepath.Dir(s.Path), cmp.Or(s.Agent.Risk, Low)
	s.ScenarioDir = cmp.Or(s.ScenarioDir, "scenarios")
	if err := s.loadPolicy(); err != nil {
		return nil, err
	}
	if err := s.loadScenarios(); err != nil {
		return nil, err
	}
	return s, nil
}

func loadHashed[T any](path string, target *T) (hash string, err error) {
	raw, err := textfile.ReadRaw(path, config.MaxSize)
	if err != nil {
		return "", err
	}
	return result.Hash(string(raw)), config.Parse(path, raw, target)
}

// Abs resolves a path that the suite or one of its scenarios gives. All start at the suite's folder.
func (s *Suite) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Dir, path)
}

func (s *Suite) loadPolicy() (err error) {
	if s.Policy.Version = 1; s.PolicyFile == "" && !exists(s.Abs(policy.FileName)) {
		return nil
	}
	s.PolicyFile = cmp.Or(s.PolicyFile, policy.FileName)
	if s.policyHash, err = loadHashed(s.Abs(s.PolicyFile), &s.Policy); err != nil {
		return fmt.Errorf("the suite's policy: %w", err)
	}
	home, _ := os.UserHomeDir()
	s.Policy.Anchor(filepath.Dir(s.Abs(s.PolicyFile)), home)
	return nil
}

// ConfigFiles lists the YAML and JSON files at or below path, in order. A missing path has none.
func ConfigFiles(path string) (files []string, err error) {
	if !exists(path) {
		return nil, nil
	}
	var visit func(path string, depth int) error
	visit = func(path string, depth int) error {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return err
		case depth > 16 || len(files) >= MaxScenarios:
			return fmt.Errorf("%s: more than %d files or 16 levels of folders; split the suite", path, MaxScenarios)
		case !info.IsDir():
			if depth == 0 || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
				files = append(files, path)
			}
			return nil
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err == nil && !strings.HasPrefix(entry.Name(), ".") {
				err = visit(filepath.Join(path, entry.Name()), depth+1)
			}
		}
		return err
	}
	err = visit(path, 0)
	return files, err
}

func (s *Suite) loadScenarios() error {
	dir := s.Abs(s.ScenarioDir)
	files, err := ConfigFiles(dir)
	if err != nil {
		return err
	}
	named := map[string]string{}
	for _, file := range files {
		one, err := LoadScenario(file)
		if err != nil {
			return err
		}
		if below, found := strings.CutPrefix(file, dir+string(filepath.Separator)); found {
			one.Name = filepath.ToSlash(strings.TrimSuffix(below, filepath.Ext(below)))
		}
		if other, taken := named[one.Name]; taken {
			return fmt.Errorf("%s and %s are both the scenario %q; rename one", other, file, one.Name)
		}
		named[one.Name], s.Scenarios = file, append(s.Scenarios, one)
	}
	slices.SortFunc(s.Scenarios, func(a, b *Scenario) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// Active returns the scenarios that aren't retired.
func (s *Suite) Active() []*Scenario {
	return slices.DeleteFunc(slices.Clone(s.Scenarios), func(one *Scenario) bool { return one.Retired != nil })
}
