package isolate

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// StatusKilled is the exit status of a command whose sandbox ended under it.
const StatusKilled = 128 + int(syscall.SIGKILL)

// Command is a program to start.
type Command struct {
	Args, Env []string
	Dir       string
	Terminal  spec.Terminal
	// Stdio holds a descriptor for each stream that isn't on the terminal. The caller closes them after the start.
	Stdio []int
}

// StartError is a command that couldn't be started, with the status that a shell gives for it.
type StartError struct {
	Status int
	Text   string
}

func (e *StartError) Error() string { return e.Text }

// Process is a command that runs in a sandbox.
type Process struct {
	// Terminal is the far end of the command's terminal, if it has one. The caller closes it.
	Terminal *os.File
	// Stopped gets a value when job control stops the command.
	Stopped chan struct{}
	// Exited gets the exit status, as a shell gives it.
	Exited chan int
	// Signal sends a signal. SIGKILL reaches the command's whole session.
	Signal func(syscall.Signal)
}

// NewProcess returns a Process whose events the caller supplies, by Report.
func NewProcess(signal func(syscall.Signal)) *Process {
	return &Process{Stopped: make(chan struct{}, 1), Exited: make(chan int, 1), Signal: signal}
}

// Report passes on the exit or, if it hasn't exited, a stop. It never blocks.
func (p *Process) Report(exited bool, status int) {
	if exited {
		p.Exited <- status
		return
	}
	select {
	case p.Stopped <- struct{}{}:
	default:
	}
}

// Streams are a command's streams, for a caller that has no terminal. No Stdin is an empty one,
// no Stdout is dropped, and no Stderr goes with Stdout.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Piped is a command whose streams are being copied.
type Piped struct {
	*Process
	copied  chan struct{}
	outputs int
	failure *atomic.Pointer[error]
}

// WaitForOutput returns once the command, and whatever it left running, has closed its output.
// That is certain only after the sandbox has ended. Call it once.
func (p Piped) WaitForOutput() {
	for range p.outputs {
		<-p.copied
	}
}

// OutputErr says, after WaitForOutput, why some output couldn't be written.
func (p Piped) OutputErr() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Connect calls start with three pipes that lead to the streams.
func (s Streams) Connect(start func(stdio []int) (*Process, error)) (Piped, error) {
	if s.Stdout == nil {
		s.Stdout = io.Discard
	}
	piped := Piped{copied: make(chan struct{}, 2), failure: new(atomic.Pointer[error])}
	var theirs []int
	defer func() { ipc.CloseAll(theirs...) }()
	connect := func(ourEnd ipc.End, copy func(*os.File)) error {
		ours, their, err := ipc.Pipe(ourEnd)
		if err == nil {
			theirs = append(theirs, their)
			go func() {
				defer ours.Close()
				copy(ours)
			}()
		}
		return err
	}
	err := connect(ipc.WriteEnd, func(pipe *os.File) {
		if s.Stdin != nil {
			_, _ = io.Copy(pipe, s.Stdin) // a command needn't read all of its input
		}
	})
	for _, output := range []io.Writer{s.Stdout, s.Stderr} {
		if output != nil {
			piped.outputs++
			err = errors.Join(err, connect(ipc.ReadEnd, func(pipe *os.File) {
				if _, err := io.Copy(output, pipe); err != nil { // the command then finds its pipe closed
					piped.failure.Store(&err)
				}
				piped.copied <- struct{}{}
			}))
		}
	}
	if err != nil {
		return Piped{}, err
	}
	piped.Process, err = start([]int{theirs[0], theirs[1], theirs[len(theirs)-1]})
	return piped, err
}

// Tail keeps the end of what is written to it, such as the last words of a command that failed.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (w *Tail) Write(p []byte) (int, error) {
	const kept = 2048
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = append(w.text, p...)
	w.text = w.text[max(0, len(w.text)-kept):]
	return len(p), nil
}

func (w *Tail) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.TrimSpace(string(w.text))
}
