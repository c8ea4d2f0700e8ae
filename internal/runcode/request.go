package runcode

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Limits on one call. Memory, CPU and processes are limited by the sandbox's policy.
const (
	MaxSource = 1 << 20
	// MaxInput is for all inputs and expected outputs together.
	MaxInput = 8 << 20
	MaxTests = 100

	DefaultTimeout = 10 * time.Second
	MaxTimeout     = 10 * time.Minute
	// compileTimeout leaves room for Go to fill an empty build cache on a busy machine.
	compileTimeout = 5 * time.Minute

	// maxStream is what is kept of one stream, and maxOutput of all in one call.
	maxStream = 1 << 20
	maxOutput = 8 << 20
)

// ErrBadRequest marks a request that was refused before anything ran.
var ErrBadRequest = errors.New("can't run this code")

// Request is source to run: once with Stdin, or once for each of Tests.
type Request struct {
	Language string `json:"language"`
	Source   string `json:"source"`
	Stdin    string `json:"stdin,omitempty"`
	Tests    []Test `json:"tests,omitempty"`
	// TimeoutSeconds limits each run, and not the compiler.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
}

// Test passes if the program exits with 0 and prints Expect, but for space at the ends of lines and of the whole.
type Test struct {
	Name   string  `json:"name,omitempty"`
	Stdin  string  `json:"stdin,omitempty"`
	Expect *string `json:"expect,omitempty"`
}

func (r Request) check() error {
	input := len(r.Stdin)
	for _, test := range r.Tests {
		if input += len(test.Name) + len(test.Stdin); test.Expect != nil {
			input += len(*test.Expect)
		}
	}
	switch {
	case strings.TrimSpace(r.Source) == "":
		return errors.New("`source` is empty")
	case len(r.Source) > MaxSource:
		return fmt.Errorf("`source` is larger than the limit of %s", textfile.Size(MaxSource))
	case input > MaxInput:
		return fmt.Errorf("the input is larger than the limit of %s; write it to a file first", textfile.Size(MaxInput))
	case len(r.Tests) > MaxTests:
		return fmt.Errorf("there are more than the limit of %d tests", MaxTests)
	case len(r.Tests) > 0 && r.Stdin != "":
		return errors.New("give `stdin` or `tests`, not both; each test has a `stdin` of its own")
	case r.TimeoutSeconds < 0 || r.TimeoutSeconds > MaxTimeout.Seconds():
		return fmt.Errorf("`timeout_seconds` is at most %.0f, and not negative", MaxTimeout.Seconds())
	}
	return nil
}

func (r Request) timeout() time.Duration {
	if r.TimeoutSeconds == 0 {
		return DefaultTimeout
	}
	return time.Duration(r.TimeoutSeconds * float64(time.Second))
}

func (r Request) runs() []Test {
	if len(r.Tests) == 0 {
		return []Test{{Stdin: r.Stdin}}
	}
	return r.Tests
}

// Outcome sums up a call.
type Outcome string

const (
	OK               Outcome = "ok"
	Failed           Outcome = "failed" // a run exited with another status than 0, or printed the wrong thing
	TimedOut         Outcome = "timed_out"
	CompileError     Outcome = "compile_error"
	MissingToolchain Outcome = "missing_toolchain"
)

// Result is what came of a request.
type Result struct {
	Language string  `json:"language"`
	Outcome  Outcome `json:"outcome"`
	// Problem says which toolchain is missing, and what to do.
	Problem     string       `json:"problem,omitempty"`
	Diagnostics []Diagnostic `json:"diagnostics"`
	Compile     *Process     `json:"compile,omitempty"`
	Runs        []Run        `json:"runs"`
}

// Diagnostic is something that the compiler said about a line.
type Diagnostic struct {
	Line     int    `json:"line"`
	Column   int    `json:"column,omitempty"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
}

// Process is how the compiler or the program went.
type Process struct {
	// Status is as a shell gives it.
	Status     int     `json:"status"`
	Stdout     string  `json:"stdout"`
	Stderr     string  `json:"stderr"`
	Truncated  bool    `json:"truncated,omitempty"`
	TimedOut   bool    `json:"timed_out,omitempty"`
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpu_seconds"`
	// PeakMemory is the resident bytes of the largest process.
	PeakMemory int64 `json:"peak_memory"`
}

// Run is one run of the program.
type Run struct {
	Name   string `json:"name,omitempty"`
	Passed bool   `json:"passed"`
	Process
}

func (t Test) passedBy(p Process) bool {
	return p.Status == 0 && !p.TimedOut &&
		(t.Expect == nil || !p.Truncated && trimLines(p.Stdout) == trimLines(*t.Expect))
}

func trimLines(text string) string {
	var trimmed strings.Builder
	for line := range strings.Lines(text) {
		trimmed.WriteString(strings.TrimRight(line, " \t\r\n") + "\n")
	}
	return strings.TrimRight(trimmed.String(), "\n")
}
