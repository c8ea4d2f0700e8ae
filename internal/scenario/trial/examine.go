package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// checkHome lies in a /tmp that is new at each start.
	checkHome     = "/tmp/sandpit-check"
	maxChecksSize = 32 << 20
)

// loadChecks reads the suite's checks once, as they will lie inside.
func loadChecks(suite *scenario.Suite) (map[string]fileToWrite, error) {
	files, found, room := map[string]fileToWrite{}, result.Fingerprint{}, int64(maxChecksSize)
	if _, err := os.Stat(suite.Abs(testplan.ChecksDir)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err := suite.HashFiles(found, suite.Abs(testplan.ChecksDir)); err != nil {
		return nil, err
	}
	for part := range found {
		name := strings.TrimPrefix(part, "file ")
		content, err := textfile.ReadRaw(suite.Abs(name), room)
		if err != nil {
			return nil, fmt.Errorf("%s/ may hold %s in all: %w", testplan.ChecksDir, textfile.Size(maxChecksSize), err)
		}
		files[path.Join(checkHome, name)], room = fileToWrite{content, 0o755}, room-int64(len(content))
	}
	return files, nil
}

// checker runs the scenario's check command on some steps.
type checker func([]result.Step) (result.Check, error)

// examine starts the trial's sandbox again, so that nothing of the agent's is running, and reads its files.
// It then goes on, with a checker if the scenario has a check command.
func (t *trial) examine(ctx context.Context, stopped *sandbox.Sandbox, then func(checker) error) (err error) {
	want, suite := t.Scenario.Expect, t.Plan.Suite
	if len(want.Files) == 0 && len(want.Check) == 0 {
		return then(nil)
	}
	again, usedByAgent := *stopped, t.Rehearsal.UsedPrograms()
	again.Policy.Commands = nil // that list is for the agent
	live, err := again.Start(t.Options())
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, live.End)()
	defer func() {
		_, failure := live.Close()
		err = errors.Join(err, failure)
	}()
	if err := live.Journal().Append(journal.Event{Kind: journal.KindGrading, Summary: "check the result"}); err != nil {
		return err
	}
	var e filesRequest
	for name := range want.Files {
		e.Read = append(e.Read, suite.Abs(string(name)))
	}
	script, original := testplan.ExposedScript(suite, t.Scenario)
	if script != "" {
		e.Read = append(e.Read, suite.Abs(script))
	}
	if len(want.Check) > 0 {
		e.Write = map[string]fileToWrite{checkHome + "/.keep": {Mode: 0o644}}
		maps.Copy(e.Write, t.checkFiles)
	}
	read, finish, err := requestFiles(live, e)
	if err != nil {
		return err
	}
	finish()
	t.evidence.Files = map[scenario.FilePath]grade.Content{}
	for name := range want.Files {
		t.evidence.Files[name] = read[suite.Abs(string(name))]
	}
	if len(want.Check) == 0 {
		return then(nil)
	}
	return then(func(steps []result.Step) (result.Check, error) {
		if script != "" && read[suite.Abs(script)] != (grade.Content{Text: original}) {
			return result.Check{
				Name:     "check",
				Status:   result.Fail,
				Expected: "the check's own " + script + " to be as the suite has it",
				Actual: "it was changed, or is hidden; keep a " +
					"check's script in " + testplan.ChecksDir + "/, and run the agent's work from there",
			}, nil
		}
		check, err := t.runCheck(live, steps)
		for _, name := range t.Rehearsal.UsedPrograms() {
			if slices.Contains(usedByAgent, name) {
				return check,
					fmt.Errorf("the check used the service %s, which has started afresh since the agent did; "+
						"expect its `state` instead", name)
			}
		}
		return check, err
	})
}

func (t *trial) runCheck(live *sandbox.Live, steps []result.Step) (result.Check, error) {
	told := t.outcome
	told.Steps = steps
	args := slices.Clone(t.Scenario.Expect.Check)
	check := result.Check{Name: "check", Status: result.Fail, Expected: termtext.ShellLine(args) + " exits with 0"}
	for i, word := range args {
		if testplan.InChecks(word) {
			args[i] = path.Join(checkHome, word)
		}
	}
	input, err := json.Marshal(struct {
		result.Trial
		Output string `json:"output"`
	}{told, t.evidence.Answer().Text})
	if err != nil {
		return check, err
	}
	env := map[string]string{
		"HOME":           checkHome,
		"PATH":           trustedPath(live),
		"SANDPIT_CHECKS": path.Join(checkHome, testplan.ChecksDir),
	}
	ended, err := execute(live, sandbox.Command{Args: args, Dir: t.Plan.Suite.Dir, Env: env}, string(input)+"\n")
	if check.Actual = describeExit(ended.Exit, ended.Output.Text+ended.stderr); ended.Exit == 0 {
		check.Status = result.Pass
	} else if ended.Exit >= sandbox.StatusTimeLimit { // it didn't start, or didn't finish
		check.Status = result.Ungraded
	}
	return check, err
}

// trustedPath leaves out the folders where the agent could have put a program.
func trustedPath(live *sandbox.Live) string {
	within := func(dir string, roots []string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return hostpath.Within(dir, root) })
	}
	return strings.Join(slices.DeleteFunc(filepath.SplitList(live.Host.Env["PATH"]), func(dir string) bool {
		real, err := filepath.EvalSymlinks(dir)
		if err != nil || !filepath.IsAbs(dir) {
			return true
		}
		return slices.ContainsFunc([]string{dir, real}, func(dir string) bool {
			return within(dir, append([]string{live.Project}, live.Plan.WriteThrough...)) ||
				hostpath.Within(dir, live.Host.Home) && !within(dir, live.Plan.Shown)
		})
	}), ":")
}

// describeExit adds a command's last words to its status.
func describeExit(status int, words string) string {
	return withLastWords(fmt.Sprint("exit status ", status), words)
}

func withLastWords(text, words string) string {
	const kept = 600
	if words = strings.TrimSpace(words); len(words) > kept {
		words = "…" + strings.ToValidUTF8(words[len(words)-kept:], "")
	}
	if words != "" {
		text += ": " + words
	}
	return text
}
