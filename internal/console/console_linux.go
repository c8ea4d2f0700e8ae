package console

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// Console is one command's connection to the user.
type Console struct {
	// Terminal and Stdio are what the command must be started with.
	Terminal spec.Terminal
	Stdio    []int

	signals     chan os.Signal
	catching    sync.Once
	ours        []int // those of Stdio to close after the start
	terminal    *terminal
	outputs     []*os.File // read until the command has ended
	copying     sync.WaitGroup
	interrupted bool
	lostOutput  atomic.Pointer[error]
	input       *input
}

// Open looks at the standard streams. Close must follow.
func Open() (*Console, error) {
	c := &Console{signals: make(chan os.Signal, 16)}
	c.terminal = findTerminal(&c.Terminal)
	var err error
	if !c.Terminal.OnTerminal[0] {
		err = c.connectInput()
	}
	for i, stream := range []*os.File{os.Stdout, os.Stderr} {
		switch {
		case c.Terminal.OnTerminal[i+1]:
		case i == 1 && !c.Terminal.OnTerminal[1] && err == nil && sameFile(os.Stdout, os.Stderr): // one pipe keeps their order
			c.Stdio = append(c.Stdio, c.Stdio[len(c.Stdio)-1])
		default:
			err = errors.Join(err, c.connectOutput(stream))
		}
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func sameFile(a, b *os.File) bool {
	first, errA := a.Stat()
	second, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (c *Console) connectOutput(to *os.File) error {
	from, theirs, err := ipc.Pipe(ipc.ReadEnd)
	if err == nil {
		c.Stdio, c.ours = append(c.Stdio, theirs), append(c.ours, theirs)
		c.relay(from, to)
	}
	return err
}

// relay copies output until its end or, once the command has ended, until nothing more is waiting.
func (c *Console) relay(from *os.File, stream io.Writer) {
	to := watchedWriter{stream, &c.lostOutput}
	c.outputs = append(c.outputs, from)
	c.copying.Go(func() {
		defer from.Close() // the command learns of a reader that left, as it would outside
		if _, err := io.Copy(to, struct{ io.Reader }{from}); !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		// What it left in the background may write on for ever, so this is bounded.
		const mostBuffered = 1 << 20
		if raw, err := from.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _, _ = io.CopyN(to, waiting(fd), mostBuffered) })
		}
	})
}

// watchedWriter keeps a failure that the command can't learn of. A reader that left is none.
type watchedWriter struct {
	stream  io.Writer
	failure *atomic.Pointer[error]
}

func (w watchedWriter) Write(data []byte) (int, error) {
	n, err := w.stream.Write(data)
	if err != nil && !errors.Is(err, unix.EPIPE) {
		w.failure.Store(&err)
	}
	return n, err
}

// Err reports, after Close, output that couldn't be delivered.
func (c *Console) Err() error {
	if err := c.lostOutput.Load(); err != nil {
		return fmt.Errorf("pass on the command's output: %w", *err)
	}
	return nil
}

// waiting reads a non-blocking descriptor until it would block.
type waiting int

func (fd waiting) Read(buffer []byte) (int, error) {
	if n, err := unix.Read(int(fd), buffer); err == nil && n > 0 {
		return n, nil
	}
	return 0, io.EOF
}

// CatchSignals must come before the command starts. It takes a millisecond, which a caller can spend while it waits.
func (c *Console) CatchSignals() {
	c.catching.Do(func() {
		for _, caught := range []unix.Signal{
			unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGPIPE,
			unix.SIGTSTP, unix.SIGWINCH,
		} {
			if !signal.Ignored(caught) { // as under nohup
				signal.Notify(c.signals, caught)
			}
		}
	})
}

// Attend serves the command until it exits, and returns its status. When the user suspends it,
// pause is called, and what that returns once they resume.
func (c *Console) Attend(process *isolate.Process, pause func() (resume func())) int {
	ipc.CloseAll(c.ours...)
	c.ours = nil
	if c.input != nil {
		go c.input.feed()
	}
	if process.Terminal != nil {
		c.terminal.attach(process.Terminal)
		c.relay(process.Terminal, c.terminal)
	}
	var asked time.Time
	for {
		select {
		case status := <-process.Exited:
			c.terminal.noteExit(status)
			c.interrupted = status == 128+int(unix.SIGINT) && c.terminal.takeKey(unix.VINTR)
			return status
		case received := <-c.signals:
			switch received {
			case unix.SIGPIPE:
			case unix.SIGWINCH:
				c.terminal.resize()
			case unix.SIGTSTP:
				asked = time.Now()
				fallthrough
			default:
				process.Signal(received.(unix.Signal))
			}
		case <-process.Stopped:
			// A stopped supervisor enforces no limit, so only the user can stop it, never the command.
			if byKey := c.terminal.takeKey(unix.VSUSP); byKey || time.Since(asked) < keyTimeout {
				asked = time.Time{}
				c.suspend(pause, byKey)
			} else if process.Terminal == nil {
				continue
			}
			process.Signal(unix.SIGCONT)
		}
	}
}

func (c *Console) suspend(pause func() (resume func()), byKey bool) {
	defer pause()()
	defer c.terminal.lend()()
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	defer signal.Stop(continued)
	if byKey { // a raw terminal kept it from the rest of the job, such as a script that runs Sandpit
		signal.Ignore(unix.SIGTSTP)
		defer signal.Notify(c.signals, unix.SIGTSTP)
		_ = unix.Kill(0, unix.SIGTSTP)
	}
	if unix.Kill(os.Getpid(), unix.SIGSTOP) == nil {
		<-continued // the stop may reach this thread a moment later
	}
}

// PassOnInterrupt is the very last step. If Ctrl-C ended the command, it ends the rest of the user's
// job as the terminal would have, this process included: only then does a shell leave its loop.
func (c *Console) PassOnInterrupt() {
	if session, err := unix.Getsid(0); c.interrupted && err == nil && session != os.Getpid() {
		signal.Reset(unix.SIGINT)
		if unix.Kill(0, unix.SIGINT) == nil {
			time.Sleep(time.Second) // for the signal to arrive
		}
	}
}

// Interrupted yields the signals that ask to end, for a caller that waits with no command to attend.
func (c *Console) Interrupted() <-chan struct{} {
	interrupted := make(chan struct{})
	go func() {
		for received := range c.signals {
			if received == unix.SIGINT || received == unix.SIGTERM || received == unix.SIGHUP ||
				received == unix.SIGQUIT {
				close(interrupted)
				return
			}
		}
	}()
	return interrupted
}

// Close delivers the last output and gives the terminal back. It may be called twice.
func (c *Console) Close() {
	ipc.CloseAll(c.ours...)
	for _, output := range c.outputs {
		_ = output.SetReadDeadline(time.Now()) // it may be closed already
	}
	c.copying.Wait()
	c.terminal.detach()
	if c.input != nil {
		c.input.end()
	}
	c.ours, c.outputs, c.input = nil, nil, nil
}
