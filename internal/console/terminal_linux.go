package console

import (
	"bytes"
	"encoding/binary"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// keyTimeout is how long a command may take to act on Ctrl-Z or Ctrl-C.
const keyTimeout = 5 * time.Second

// terminal joins the user's terminal to the command's. A nil one does nothing.
type terminal struct {
	fd     int
	output *os.File
	screen screen
	modes  unix.Termios // the user's, to be restored
	reads  bool
	// exclusive means that the command has the terminal to itself, and gets it raw. In a pipeline,
	// others use it too, so the user's side keeps doing the echo and the line editing.
	exclusive bool

	mu        sync.Mutex
	inner     *os.File
	raw, lent bool
	killed    bool
	pressed   map[int]time.Time // by index in the terminal's control characters
}

func findTerminal(streams *spec.Terminal) *terminal {
	var t *terminal
	for fd, stream := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		if err != nil {
			continue
		}
		streams.OnTerminal[fd] = true
		if t == nil {
			t = &terminal{fd: fd, modes: *modes, reads: fd == 0, pressed: map[int]time.Time{}, output: stream}
		} else if t.output == os.Stdin {
			t.output = stream
		}
	}
	if t == nil {
		return nil
	}
	t.exclusive = streams.OnTerminal[0] && streams.OnTerminal[1]
	inner := t.modes
	if !t.exclusive {
		inner.Lflag &^= unix.ECHO
		inner.Oflag &^= unix.OPOST
	}
	if t.inForeground() { // in the background these would be the modes of the shell's prompt
		streams.Modes, _ = binary.Append(nil, binary.NativeEndian, inner)
	}
	if size, err := unix.IoctlGetWinsize(t.fd, unix.TIOCGWINSZ); err == nil {
		streams.Rows, streams.Cols = size.Row, size.Col
	}
	return t
}

// inForeground is also true of a terminal that isn't the controlling one, which has no job control.
func (t *terminal) inForeground() bool {
	group, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return err != nil || int(int32(group)) == unix.Getpgrp()
}

func (t *terminal) attach(inner *os.File) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inner = inner
	t.claim()
	if t.reads {
		go t.forwardKeys(inner)
	}
}

// claim reports whether keys are the command's now, and goes raw if so. The lock is held.
func (t *terminal) claim() bool {
	if t.inner == nil || t.lent || !t.inForeground() {
		return false
	}
	current, err := unix.IoctlGetTermios(t.fd, unix.TCGETS)
	if err != nil {
		return false
	}
	if !t.exclusive { // a pager or a password prompt elsewhere in the pipeline changes these
		return current.Lflag&(unix.ECHO|unix.ICANON) == unix.ECHO|unix.ICANON
	}
	if !t.raw {
		t.modes = *current
		current.Iflag &^= unix.IGNBRK | unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
		current.Oflag &^= unix.OPOST
		current.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
		current.Cc[unix.VMIN], current.Cc[unix.VTIME] = 1, 0
		t.raw = unix.IoctlSetTermios(t.fd, unix.TCSETS, current) == nil
	}
	return true
}

// forwardKeys polls, so that it never sits in a read when the keys stop being the command's.
func (t *terminal) forwardKeys(inner *os.File) {
	const interval = 100 * time.Millisecond
	for buffer := make([]byte, 4096); ; {
		poll := []unix.PollFd{{Fd: int32(t.fd), Events: unix.POLLIN}}
		ready, _ := unix.Poll(poll, int(interval.Milliseconds()))
		keys, ours := t.readKeys(buffer, ready > 0)
		if _, err := inner.Write(keys); err != nil || poll[0].Revents&(unix.POLLHUP|unix.POLLERR|unix.POLLNVAL) != 0 {
			return
		}
		if !ours {
			time.Sleep(interval)
		}
	}
}

func (t *terminal) readKeys(buffer []byte, ready bool) (keys []byte, ours bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ours = t.claim(); !ours || !ready {
		return nil, ours
	}
	// In a pipeline another reader may take the line first, so the lock isn't held while this waits.
	t.mu.Unlock()
	n, err := unix.Read(t.fd, buffer)
	t.mu.Lock()
	switch {
	case err != nil:
		return nil, false
	case n == 0:
		return []byte{t.modes.Cc[unix.VEOF]}, true
	}
	for _, key := range []int{unix.VSUSP, unix.VINTR} {
		if bytes.IndexByte(buffer[:n], t.modes.Cc[key]) >= 0 {
			t.pressed[key] = time.Now()
		}
	}
	return buffer[:n], true
}

// takeKey reports, once, whether the user has just pressed a key such as Ctrl-Z.
func (t *terminal) takeKey(key int) bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.pressed, key)
	return time.Since(t.pressed[key]) < keyTimeout
}

func (t *terminal) resize() {
	if t == nil || t.inner == nil {
		return
	}
	size, err := unix.IoctlGetWinsize(t.fd, unix.TIOCGWINSZ)
	if raw, closed := t.inner.SyscallConn(); err == nil && closed == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) }) // the command may be gone
	}
}

// lend gives the terminal back to the shell until the returned function is called.
func (t *terminal) lend() (takeBack func()) {
	if t == nil {
		return func() {}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lent = true
	t.restore()
	return func() {
		t.mu.Lock()
		t.lent = false
		t.claim()
		t.mu.Unlock()
		t.resize()
	}
}

func (t *terminal) noteExit(status int) {
	if t != nil {
		t.killed = status == 128+int(unix.SIGKILL) || status == 128+int(unix.SIGTERM) || status == 124
	}
}

func (t *terminal) detach() {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.killed && t.raw {
		_, _ = t.output.WriteString(TidyScreen)
	}
	t.inner = nil
	t.restore()
}

// restore also drops unread input: it may be the terminal's answer to something that the agent printed.
func (t *terminal) restore() {
	if t.raw {
		_ = unix.IoctlSetTermios(t.fd, unix.TCSETSF, &t.modes) // the terminal may be gone
		t.raw = false
	}
}
