package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/runcode"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

const (
	defaultTimeout, maxTimeout = 2 * time.Minute, time.Hour
	// maxText is what a model gets of one stream, file or listing.
	maxText = 64 << 10
	// lastOutput is how long output may follow the exit, from what the command left running.
	lastOutput = time.Second
)

type commandArgs struct {
	Command        string  `json:"command"`
	Dir            string  `json:"dir"`
	Stdin          string  `json:"stdin"`
	TimeoutSeconds float64 `json:"timeout_seconds"`
}

type commandResult struct {
	Status   int    `json:"status"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	TimedOut bool   `json:"timed_out,omitempty"`
}

func (b *Box) runCommand(ctx context.Context, args commandArgs) (jv.Value, error) {
	if args.TimeoutSeconds < 0 || args.TimeoutSeconds > maxTimeout.Seconds() {
		return jv.Value{}, fmt.Errorf("`timeout_seconds` is at most %.0f, and not negative", maxTimeout.Seconds())
	}
	if !filepath.IsAbs(args.Dir) {
		args.Dir = filepath.Join(b.Sandbox.Project, args.Dir)
	}
	var stdout, stderr ends
	in := func(shell string) (isolate.Piped, error) {
		return sandbox.Starter(b.exec).With(sandbox.Command{Args: []string{shell, "-c", args.Command}, Dir: args.Dir},
			isolate.Streams{Stdin: strings.NewReader(args.Stdin), Stdout: &stdout, Stderr: &stderr})
	}
	process, err := in("bash")
	if _, noBash := errors.AsType[*isolate.StartError](err); noBash {
		process, err = in("sh")
	}
	if err != nil {
		return jv.Value{}, err
	}
	ctx, cancel := context.WithTimeout(ctx,
		cmp.Or(time.Duration(args.TimeoutSeconds*float64(time.Second)), defaultTimeout))
	defer cancel()
	spare := context.AfterFunc(ctx, func() { process.Signal(syscall.SIGKILL) })
	result := commandResult{Status: <-process.Exited}
	result.TimedOut = !spare()
	copied := make(chan struct{})
	go func() {
		process.WaitForOutput()
		close(copied)
	}()
	select {
	case <-copied:
	case <-time.After(lastOutput):
	}
	result.Stdout, result.Stderr = stdout.String(), stderr.String()
	return structured(result, result.Status != 0), nil
}

func (b *Box) runCode(ctx context.Context, request runcode.Request) (jv.Value, error) {
	result, err := b.Languages.Run(ctx, b.exec, request)
	shorten := func(p *runcode.Process, share int) {
		for _, stream := range []*string{&p.Stdout, &p.Stderr} {
			if len(*stream) > share {
				*stream, p.Truncated = (*stream)[:share], true
			}
		}
	}
	if result.Compile != nil {
		shorten(result.Compile, maxText/4)
	}
	for i := range result.Runs {
		shorten(&result.Runs[i].Process, maxText/len(result.Runs))
	}
	return structured(result, result.Outcome != runcode.OK), err
}

// ends keeps the start and the end of what is written to it.
type ends struct {
	mu         sync.Mutex
	head, tail []byte
	total      int
}

func (e *ends) Write(p []byte) (int, error) {
	const half = maxText / 2
	e.mu.Lock()
	defer e.mu.Unlock()
	n := min(len(p), half-len(e.head))
	e.head, e.tail, e.total = append(e.head, p[:n]...), append(e.tail, p[n:]...), e.total+len(p)
	e.tail = e.tail[max(0, len(e.tail)-half):]
	return len(p), nil
}

func (e *ends) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var gap []byte
	if missing := e.total - len(e.head) - len(e.tail); missing > 0 {
		gap = fmt.Appendf(nil, "\n[%d bytes left out]\n", missing)
	}
	return strings.ToValidUTF8(string(slices.Concat(e.head, gap, e.tail)), "\ufffd")
}
