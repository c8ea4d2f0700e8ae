package attach

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/control"
	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// folder, in a sandbox's own, holds the socket.
const folder = "terminal"

const (
	opAttach control.Op = "attach" // answered with a stream, and later with an Ending
	opResize control.Op = "resize"
	opDetach control.Op = "detach"
	opStatus control.Op = "status"
)

// Host keeps a command's terminal. Call Attend, Close and End, in that order.
type Host struct {
	dir    *os.File
	socket io.Closer
	// keys leads to the command. started is closed once it runs, and joined once a terminal has attached.
	keys            chan []byte
	started, joined chan struct{}
	joinOnce        sync.Once
	attached        atomic.Bool

	mu       sync.Mutex
	terminal *os.File
	screen   *screen
	viewer   *viewer
	held     []byte // Sandpit's own sequences
	active   time.Time
	ended    bool
}

// Listen makes a terminal for a command of the sandbox whose folder is dir. The caller must be its supervisor.
func Listen(dir string) (_ *Host, err error) {
	h := &Host{
		keys: make(chan []byte, 64), started: make(chan struct{}), joined: make(chan struct{}), active: time.Now(),
	}
	var size Size
	_, _ = fmt.Sscan(os.Getenv(sizeVariable), &size.Rows, &size.Cols) // there is a usual size
	h.screen = newScreen(size.bounded(), func(answer []byte) {
		if !h.attached.Load() {
			select {
			case h.keys <- answer:
			default: // the command asks faster than it reads
			}
		}
	})
	if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
		return nil, err
	}
	if h.dir, err = os.Open(filepath.Join(dir, folder)); err != nil {
		return nil, err
	}
	if h.socket, err = control.Serve(h.dir, h.handlers); err != nil {
		return nil, errors.Join(err, h.dir.Close())
	}
	return h, nil
}

// Terminal is what the command must be started with.
func (h *Host) Terminal() spec.Terminal {
	e := h.screen.emulator
	return spec.Terminal{OnTerminal: [3]bool{true, true, true}, Rows: uint16(e.Height()), Cols: uint16(e.Width())}
}

// Attend serves the command until it exits, and returns its status. With awaited, a terminal is about to
// attach, and is waited for even if the command is quicker.
func (h *Host) Attend(process *isolate.Process, awaited bool) int {
	h.terminal = process.Terminal
	close(h.started)
	go func() {
		for keys := range h.keys {
			_, _ = h.terminal.Write(keys) // the command may be gone
		}
	}()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(output{h}, struct{ io.Reader }{h.terminal}) // it ends with the terminal
	}()
	for {
		select {
		case <-process.Stopped: // no shell is there to go back to
			process.Signal(sigContinue)
		case status := <-process.Exited:
			waitFor(copied, time.Second) // what it left in the background may keep the terminal open
			if awaited {
				waitFor(h.joined, 10*time.Second)
			}
			return status
		}
	}
}

func waitFor(done <-chan struct{}, most time.Duration) {
	select {
	case <-done:
	case <-time.After(most):
	}
}

// output takes what the command prints.
type output struct{ *Host }

func (h output) Write(data []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.screen.write(data)
	h.active = time.Now()
	h.show(data)
	return len(data), nil
}

// show needs the lock.
func (h *Host) show(data []byte) {
	if h.viewer == nil {
		return
	}
	if h.screen.rang = false; h.screen.boundary.Reached() {
		data, h.held = append(data[:len(data):len(data)], h.held...), nil
	}
	h.viewer.send(data, func() []byte { return append(h.screen.leave(), h.screen.enter(false)...) })
}

// Interject sends an attached terminal a control sequence of Sandpit's own, between two of the command's.
func (h *Host) Interject(sequence string) {
	const mostHeld = 16 << 10
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.viewer != nil && len(h.held) < mostHeld {
		h.held = append(h.held, sequence...)
		h.show(nil)
	}
}

// Text is what the command has left on its screen and above it.
func (h *Host) Text() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.screen.text()
}

// Close lets no more terminals attach. It must come while the caller still has the sandbox's lock.
func (h *Host) Close() {
	h.socket.Close()
	h.dir.Close()
}

// End tells the attached terminal, if there is one, how the command went.
func (h *Host) End(status int, summary string) {
	h.mu.Lock()
	v := h.viewer
	h.ended = true
	h.drop(v, Ending{Exited: true, Status: status, Summary: summary})
	h.mu.Unlock()
	if v != nil {
		waitFor(v.gone, 10*time.Second)
	}
}

// drop needs the lock.
func (h *Host) drop(v *viewer, ending Ending) {
	if v != nil && v == h.viewer {
		v.end(h.screen.leave(), ending)
		h.viewer, h.held = nil, nil
		h.attached.Store(false)
	}
}

// resize needs the lock.
func (h *Host) resize(size Size) {
	size = size.bounded()
	h.screen.resize(size)
	if raw, err := h.terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = ipc.Resize(fd, uint16(size.Rows), uint16(size.Cols)) })
	}
}

func streamOf(fd int) (net.Conn, error) {
	file := os.NewFile(uintptr(fd), "terminal")
	defer file.Close()
	return net.FileConn(file)
}
