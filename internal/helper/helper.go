package helper

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// tidyTime is how long an abandoned helper has to clear up before it is killed.
const tidyTime = 2 * time.Second

// Job is a helper's work. Reading in fails with ErrCut once the caller has gone.
type Job func(args []string, in io.Reader, out io.Writer) error

// Serve does the job, in the process that Start has started.
func (job Job) Serve(args []string) {
	out := frameWriter{os.Stdout}
	_ = out.finish(job(args, &frameReader{from: os.Stdin}, out)) // if the caller has gone, there is nobody to tell
}

// Send writes a value that Receive reads.
func Send[T any](out io.Writer, value T) error { return json.NewEncoder(out).Encode(value) }

// Process is a job under way. Reading it gives the job's output, and then io.EOF or why it failed.
type Process struct {
	ctx     context.Context
	output  *bufio.Reader
	abandon func()
	// unread gets the error of an input that couldn't be read.
	unread  chan error
	feeding sync.WaitGroup
}

// Start begins a job, whose name and arguments go into the journal. input may be nil. The caller must Close it.
func Start(ctx context.Context, start sandbox.Starter, input io.Reader, name string, args ...string) (*Process, error) {
	toJob, stdin, err := ipc.Pipe(ipc.WriteEnd)
	if err != nil {
		return nil, err
	}
	defer ipc.CloseAll(stdin)
	fromJob, stdout, err := ipc.Pipe(ipc.ReadEnd)
	if err != nil {
		return nil, errors.Join(err, toJob.Close())
	}
	defer ipc.CloseAll(stdout)
	process, err := start(sandbox.Command{
		Args: append([]string{spec.SelfPath, name}, args...), Stdio: []int{stdin, stdout, stdout},
	})
	if err != nil {
		return nil, errors.Join(err, toJob.Close(), fromJob.Close())
	}
	abandon := sync.OnceFunc(func() {
		toJob.Close()
		fromJob.Close()
		go func() {
			select {
			case <-process.Exited:
			case <-time.After(tidyTime):
				process.Signal(syscall.SIGKILL)
			}
		}()
	})
	stop := context.AfterFunc(ctx, abandon)
	e := &Process{
		ctx: ctx, output: bufio.NewReader(&frameReader{from: fromJob}), abandon: func() { stop(); abandon() },
		unread: make(chan error, 1),
	}
	if input != nil {
		e.feeding.Go(func() { e.feed(toJob, input) })
	}
	return e, nil
}

func (e *Process) feed(toJob *os.File, input io.Reader) {
	defer toJob.Close()
	for out, piece := (frameWriter{toJob}), make([]byte, 32<<10); ; {
		n, err := input.Read(piece)
		switch {
		case n > 0 && out.frame(frameData, piece[:n]) != nil: // the job has ended, and says why
			return
		case err == io.EOF: //nolint:errorlint // a wrapped one is a stream that broke off
			_ = out.finish(nil)
			return
		case err != nil:
			e.unread <- err
			return
		}
	}
}

func (e *Process) Read(p []byte) (int, error) {
	n, err := e.output.Read(p)
	return n, e.cause(err)
}

// cause prefers what went wrong on this side to what the job made of it.
func (e *Process) cause(err error) error {
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return err
	case len(e.unread) > 0:
		return <-e.unread
	case e.ctx.Err() != nil:
		return context.Cause(e.ctx)
	}
	return err
}

// Close ends the job, if it hasn't ended. It waits for a read of the input, which is then the caller's again.
func (e *Process) Close() error {
	e.abandon()
	e.feeding.Wait()
	return nil
}

// Receive reads the next value that the job sent, of at most limit bytes.
func Receive[T any](e *Process, limit int) (value T, err error) {
	var line []byte
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = e.output.ReadSlice('\n')
		if line = append(line, piece...); len(line) > limit {
			return value, Fail(syscall.EFBIG, "the answer from the sandbox is too large")
		}
	}
	if err != nil {
		return value, e.cause(err)
	}
	return value, json.Unmarshal(line, &value)
}
