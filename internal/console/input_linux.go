package console

import (
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/ipc"
)

const (
	// A pipe of one page is writable only when it is empty, which tells when the command has read it.
	page = 4096
	// A command that has read this much wants all of its input, and gets the rest at full speed.
	carefulBytes = 1 << 20
	fastPipeSize = 256 << 10
)

// input feeds standard input to the command through a pipe. Even a pipe of the host's can't be
// handed over: the command could reopen it for writing, and type into whatever reads it next.
//
// From a pipe or a file, it takes only what the command has read. The rest is left for the next
// reader, as a `while read` loop needs.
type input struct {
	pipe   *os.File
	theirs int
	// peek copies the next bytes to the command without taking them. It is nil where that can't be done.
	peek func(to int) (int, error)

	mu      sync.Mutex
	offered int // bytes in the pipe that are still in standard input too
	ended   bool
}

func (c *Console) connectInput() error {
	pipe, theirs, err := ipc.Pipe(ipc.WriteEnd)
	if err != nil {
		return err
	}
	c.input, c.Stdio = &input{pipe: pipe, theirs: theirs}, append(c.Stdio, theirs)
	if ipc.IsPipe(0) {
		c.input.peek = peekPipe
	} else if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		c.input.peek = peekFile
	}
	if c.input.peek != nil {
		_, err = unix.FcntlInt(uintptr(theirs), unix.F_SETPIPE_SZ, page)
	}
	return err
}

func peekPipe(to int) (int, error) {
	n, err := unix.Tee(0, to, page, unix.SPLICE_F_NONBLOCK)
	return int(n), err
}

func peekFile(to int) (int, error) {
	offset, err := unix.Seek(0, 0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	buffer := make([]byte, page)
	n, err := unix.Pread(0, buffer, offset)
	if n <= 0 {
		return 0, err
	}
	return unix.Write(to, buffer[:n])
}

// feed takes any failure for the end of input.
func (in *input) feed() {
	defer in.pipe.Close()
	raw, err := in.pipe.SyscallConn()
	if err != nil {
		return
	}
	for fed := 0; in.peek != nil && fed < carefulBytes; {
		_, _ = unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, -1)
		var n int
		if raw.Control(func(fd uintptr) { n, err = in.offer(int(fd)) }) != nil || n == 0 {
			return
		} else if err == unix.EAGAIN || err == unix.EINTR { //nolint:errorlint // an errno, straight from the call
			continue
		}
		if err != nil || raw.Write(func(uintptr) bool { return in.takeWhatWasRead() }) != nil {
			return
		}
		fed += n
	}
	_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, fastPipeSize) })
	_, _ = io.Copy(struct{ io.Writer }{in.pipe}, struct{ io.Reader }{os.Stdin})
}

func (in *input) offer(to int) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ended {
		return 0, nil
	}
	n, err := in.peek(to)
	in.offered = max(n, 0)
	return n, err
}

// takeWhatWasRead reports whether the command has read all that it was offered.
func (in *input) takeWhatWasRead() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ended {
		return true
	}
	left, _ := unix.IoctlGetInt(in.theirs, unix.TIOCINQ)
	if read := in.offered - left; read > 0 {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, 0); ready != 0 { // another reader may have been quicker
			_, _ = unix.Read(0, make([]byte, read))
		}
		in.offered = left
	}
	return left == 0
}

func (in *input) end() {
	in.takeWhatWasRead()
	in.mu.Lock()
	in.ended = true
	in.mu.Unlock()
	in.pipe.Close()
	unix.Close(in.theirs)
}
