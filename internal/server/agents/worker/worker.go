package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	niceness      = 10
	watchInterval = 50 * time.Millisecond
)

// Limits bound the worker itself. Its sandboxes have their own. Zero is no limit.
type Limits struct {
	Memory int64
	// Loading is the time up to its plan, and Time that of all its work.
	Loading, Time time.Duration
}

// Handlers are called one at a time.
type Handlers struct {
	// Planned ends the job if it returns an error, which Run then returns.
	Planned func(Planned) (Allowance, error)
	Lookup  func(name string) (string, bool)
	// Progress gets the other events.
	Progress func(Event)
}

// Failure is why a job couldn't be done, in words for whoever asked for it.
type Failure string

func (f Failure) Error() string { return string(f) }

// Run does a job, and returns once its process has gone. If ctx ends first, the error is its cause.
func Run(ctx context.Context, job Job, limits Limits, handlers Handlers) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	process := exec.CommandContext(ctx, "/proc/self/exe", Mode)
	toChild, err := process.StdinPipe()
	if err != nil {
		return err
	}
	fromChild, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	process.Args[0], process.Dir, process.Stderr = "sandpit", "/", os.Stderr
	process.SysProcAttr = inOwnGroup()
	if limits.Memory > 0 {
		process.Env = append(os.Environ(), "GOMAXPROCS=2", fmt.Sprint("GOMEMLIMIT=", limits.Memory*3/4))
	}
	process.Cancel, process.WaitDelay = toChild.Close, 2*grace
	if err := process.Start(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	lowerPriority(process.Process.Pid)
	planned, watching := make(chan struct{}), make(chan struct{})
	defer close(watching)
	go func() {
		if exceeded := limits.watch(process.Process.Pid, planned, watching); exceeded != nil {
			stop(exceeded)
			_ = process.Process.Kill() // it may have ended
		}
	}()
	failure := handlers.converse(job, fromChild, toChild, planned)
	toChild.Close()
	if err := process.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if failure == nil && err != nil {
		return Failure(fmt.Sprintf("the process that ran the suite ended with %v", err))
	}
	return failure
}

// AwaitOrphan gives the worker of a server that was killed its time to let go of a run, which can then be resumed.
func AwaitOrphan(runDir string) {
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); time.Sleep(watchInterval) {
		if lock, err := filelock.Take(runDir, filelock.TryShared); !errors.Is(err, filelock.ErrHeld) {
			if err == nil {
				lock.Close()
			}
			return
		}
	}
}

func (h Handlers) converse(job Job, from io.Reader, to io.WriteCloser, planned chan<- struct{}) (failure error) {
	events, answers := json.NewDecoder(from), json.NewEncoder(to)
	// A worker that can't be written to has ended, which shows below.
	_ = answers.Encode(job)
	for {
		var event Event
		var reply answer
		switch err := events.Decode(&event); {
		case errors.Is(err, io.EOF):
			return failure
		case err != nil:
			return cmp.Or(failure, err)
		case event.Failed != "":
			failure = cmp.Or(failure, error(Failure(event.Failed)))
		case event.Planned != nil:
			close(planned)
			if reply.Allowance, failure = h.Planned(*event.Planned); failure != nil {
				to.Close()
			}
			_ = answers.Encode(reply)
		case event.Lookup != "":
			if value, set := h.Lookup(event.Lookup); set {
				reply.Value = &value
			}
			_ = answers.Encode(reply)
		default:
			h.Progress(event)
		}
	}
}

// watch returns the limit that a process has passed, or nil once ended is closed.
func (l Limits) watch(pid int, planned, ended <-chan struct{}) error {
	ticks, started := time.NewTicker(watchInterval), time.Now()
	defer ticks.Stop()
	for {
		select {
		case <-ended:
			return nil
		case <-planned:
			planned, l.Loading = nil, 0
		case <-ticks.C:
		}
		switch age := time.Since(started); {
		case l.Loading > 0 && age > l.Loading:
			return Failure(fmt.Sprintf("the suite took more than %s to load; look for slow work at the top of a "+
				"rules file, or use smaller seeds", policy.Duration(l.Loading)))
		case l.Time > 0 && age > l.Time:
			return Failure(fmt.Sprintf("the run took more than %s; split the suite", policy.Duration(l.Time)))
		case l.Memory > 0 && memoryOf(pid) > l.Memory:
			return Failure(
				fmt.Sprintf("the suite's simulators, seeds and recordings took more than %s of memory; use smaller "+
					"ones", textfile.Size(l.Memory)))
		}
	}
}

// memoryOf leaves out the pages of the binary, which the server shares. It is 0 for a process that has ended.
func memoryOf(pid int) int64 {
	var size, resident, shared int64
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if _, unread := fmt.Sscan(string(text), &size, &resident, &shared); errors.Join(err, unread) != nil {
		return 0
	}
	return (resident - shared) * int64(os.Getpagesize())
}
