package runcode

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/helper"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// Mode is the first argument with which the binary runs itself inside a sandbox, to run code there.
	Mode = "code"
	// journaledSource is how much of the source goes into the journal, as the helper's argument.
	journaledSource = 4 << 10
	// maxReport allows for output that is all control characters, which JSON spells in six bytes.
	maxReport = 8 * maxOutput
)

// job goes into the sandbox. It holds no expected output, which the program could otherwise find.
type job struct {
	Language Language
	Source   string
	Inputs   []string
	Timeout  time.Duration
}

// report comes back.
type report struct {
	Missing string
	Compile *Process
	Runs    []Process
}

// Check refuses what Run would, so that a caller needn't start a sandbox for it.
func (all Languages) Check(r Request) error {
	_, err := all.find(r.Language)
	if err = cmp.Or(err, r.check()); err != nil {
		return fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	return nil
}

// Run compiles and runs a request in the sandbox in which start runs commands. Whatever is wrong with the
// code or its toolchain is in the result, and no error.
func (all Languages) Run(ctx context.Context, start sandbox.Starter, r Request) (Result, error) {
	if err := all.Check(r); err != nil {
		return Result{}, err
	}
	name, _ := all.find(r.Language)
	source := strings.ReplaceAll(textfile.Decode(r.Source), "\r\n", "\n")
	j := job{Language: all[name].forSource(source), Source: source, Timeout: r.timeout()}
	for _, test := range r.runs() {
		j.Inputs = append(j.Inputs, test.Stdin)
	}
	// The program can stop the helper that times it.
	ctx, cancel := context.WithTimeoutCause(ctx, compileTimeout+time.Duration(len(j.Inputs))*(j.Timeout+time.Second),
		errors.New("the sandbox gave no answer in time"))
	defer cancel()
	var input bytes.Buffer
	if err := helper.Send(&input, j); err != nil {
		return Result{}, err
	}
	running, err := helper.Start(ctx, start, &input, Mode, name,
		strings.ReplaceAll(source[:min(len(source), journaledSource)], "\x00", ""))
	if err != nil {
		return Result{}, err
	}
	defer running.Close()
	answer, err := helper.Receive[report](running, maxReport)
	if err != nil {
		return Result{}, fmt.Errorf("run the code: %w", err)
	}
	return judge(name, j.Language, r.runs(), answer), nil
}

func judge(name string, language Language, tests []Test, answer report) Result {
	result := Result{Language: name, Outcome: OK, Compile: answer.Compile, Diagnostics: []Diagnostic{}, Runs: []Run{}}
	if answer.Compile != nil {
		result.Diagnostics = language.diagnose(answer.Compile.Stdout + answer.Compile.Stderr)
	}
	for i, process := range answer.Runs[:min(len(answer.Runs), len(tests))] {
		result.Runs = append(result.Runs, Run{tests[i].Name, tests[i].passedBy(process), process})
	}
	switch {
	case answer.Missing != "":
		result.Outcome = MissingToolchain
		result.Problem = fmt.Sprintf(
			"%s. Install %s on the host, in a folder on Sandpit's PATH; under a `commands:` list, add it there too",
			answer.Missing, cmp.Or(language.Install, "it"))
	case answer.Compile != nil && answer.Compile.TimedOut,
		slices.ContainsFunc(result.Runs, func(run Run) bool { return run.TimedOut }):
		result.Outcome = TimedOut
	case answer.Compile != nil && answer.Compile.Status != 0:
		result.Outcome = CompileError
	case len(result.Runs) < len(tests), slices.ContainsFunc(result.Runs, func(run Run) bool { return !run.Passed }):
		result.Outcome = Failed
	}
	return result
}
