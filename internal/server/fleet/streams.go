package fleet

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

const (
	// inputTimeout is how long a command may leave its input unread before a Write fails.
	inputTimeout = 30 * time.Second
	// largestPipe bounds what can still be on its way when a command exits.
	largestPipe = 1 << 20
)

// connect starts the command on pipes or on a terminal, and returns what it writes to.
func (c *Command) connect(request sandbox.Command, start sandbox.Starter) (outputs []*tap, err error) {
	if c.Terminal != nil {
		request.Terminal = spec.Terminal{
			OnTerminal: [3]bool{true, true, true}, Rows: cmp.Or(c.Terminal.Rows, 24), Cols: cmp.Or(c.Terminal.Cols, 80),
		}
		if c.process, err = start(request); err != nil {
			return nil, err
		}
		c.input = c.process.Terminal
		return []*tap{newTap(Terminal, c.input)}, nil
	}
	var ours [3]*os.File
	for i, ourEnd := range []ipc.End{ipc.WriteEnd, ipc.ReadEnd, ipc.ReadEnd} {
		var theirs int
		if ours[i], theirs, err = ipc.Pipe(ourEnd); err != nil {
			break
		}
		request.Stdio = append(request.Stdio, theirs)
	}
	if !c.Stdin {
		ours[0].Close()
	}
	if err == nil {
		c.process, err = start(request)
	}
	ipc.CloseAll(request.Stdio...)
	if err != nil {
		for _, file := range ours {
			file.Close()
		}
		return nil, err
	}
	c.input = ours[0]
	return []*tap{newTap(Stdout, ours[1]), newTap(Stderr, ours[2])}, nil
}

// Write adds to the command's input.
func (c *Command) Write(data []byte) (int, error) {
	_ = c.input.SetWriteDeadline(time.Now().Add(inputTimeout)) // if it is closed, the write says so
	n, err := c.input.Write(data)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = refusal.Conflict.Errorf("the command hasn't read its input for %s", inputTimeout)
	} else if err != nil {
		err = refusal.Conflict.Errorf(
			"the command's input is closed: it has ended, or wasn't started with its stdin open")
	}
	return n, err
}

// CloseInput ends the command's input. A terminal's is ended by Ctrl-D instead.
func (c *Command) CloseInput() error {
	if c.Terminal != nil {
		return refusal.Conflict.Errorf("a terminal's input can't be closed; send Ctrl-D, the byte 4")
	}
	c.input.Close()
	return nil
}

// tap copies one of a command's streams.
type tap struct {
	stream Stream
	file   *os.File
	copied chan struct{}
}

func newTap(stream Stream, file *os.File) *tap { return &tap{stream, file, make(chan struct{})} }

var buffers = sync.Pool{New: func() any { return new([maxChunk]byte) }}

func (t *tap) copyTo(out *output) {
	defer t.file.Close()
	raw, err := t.file.SyscallConn()
	// move takes a buffer only while there is something to read, as most streams are quiet.
	move := func(fd uintptr) (n int, ended bool) {
		buffer := buffers.Get().(*[maxChunk]byte)
		defer buffers.Put(buffer)
		n, err := ipc.Read(fd, buffer[:])
		if n > 0 {
			out.write(t.stream, buffer[:n])
		}
		return max(n, 0), n <= 0 && !errors.Is(err, syscall.EAGAIN)
	}
	var n int
	var ended bool
	for err == nil && !ended {
		err = raw.Read(func(fd uintptr) bool {
			n, ended = move(fd)
			return n > 0 || ended
		})
	}
	// The command has exited, but something that it left behind holds the stream.
	for left := largestPipe; raw != nil && !ended && left > 0; left -= n {
		if raw.Control(func(fd uintptr) { n, ended = move(fd) }) != nil || n == 0 {
			break
		}
	}
	close(t.copied)
	if !ended && t.file.SetReadDeadline(time.Time{}) == nil {
		_, _ = io.Copy(io.Discard, t.file) // or that would die of SIGPIPE
	}
}

// finish returns once all that the command wrote before its exit has been copied.
func (t *tap) finish() {
	_ = t.file.SetReadDeadline(time.Unix(1, 0)) // it is closed if it has ended
	<-t.copied
}
