package jail

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	_ "github.com/sandpit-project/sandpit/internal/jail/inside/tracing" // the init that Launch starts is this same binary
	"github.com/sandpit-project/sandpit/internal/jail/launch"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
)

// ErrEnded is the answer to any request once init is gone.
var ErrEnded = errors.New("the sandbox has ended")

// Jail is one set of namespaces and its init.
type Jail struct {
	onTrace   func(wire.Trace)
	init      *launch.Init
	conn      wire.Conn[wire.Request, wire.Reply]
	receiving sync.Once
	raised    atomic.Bool

	mu        sync.Mutex
	lastID    uint64
	lastStart uint64
	emptied   *wire.Usage                        // set while no process of the agent's exists
	waiting   map[uint64]func(wire.Reply, []int) // nil once init is gone
}

// Launch starts an init, which runs nothing until Raise. It doesn't wait for it. The caller must Close it.
func Launch() *Jail { return around(launch.Start()) }

// LaunchTracing is Launch for a jail that tells onTrace of programs and missing paths.
func LaunchTracing(onTrace func(wire.Trace)) *Jail {
	j := around(launch.StartTracing())
	j.onTrace = onTrace
	return j
}

func around(init *launch.Init) *Jail {
	j := &Jail{init: init, waiting: map[uint64]func(wire.Reply, []int){}}
	j.conn.Socket = init.Socket
	return j
}

// Pid is init's process id on the host.
func (j *Jail) Pid() (int, error) {
	pid, err := j.init.Pid()
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return 0, fmt.Errorf("create the sandbox's namespaces: %w", err)
	}
	return pid, nil
}

func (j *Jail) receive() {
	for {
		reply, fds, err := j.conn.Receive()
		if err != nil {
			break
		}
		j.mu.Lock()
		handle := j.waiting[reply.ID]
		if reply.Exited && reply.ID == j.lastStart {
			j.emptied = reply.Usage
		}
		j.mu.Unlock()
		switch {
		case handle != nil:
			handle(reply, fds)
		case reply.Trace != nil && j.onTrace != nil:
			j.onTrace(*reply.Trace)
		}
	}
	j.mu.Lock()
	waiting := j.waiting
	j.waiting = nil
	j.mu.Unlock()
	for _, handle := range waiting {
		handle(wire.Reply{Error: ErrEnded.Error(), Exited: true, Status: 128 + int(unix.SIGKILL)}, nil)
	}
}

// call sends a request and waits for its answer. Any later replies go to more, until one says Exited.
func (j *Jail) call(request wire.Request, fds []int, more func(wire.Reply)) (wire.Reply, []int, error) {
	result := <-j.send(request, fds, more)
	return result.Reply, result.fds, result.err
}

type answer struct {
	wire.Reply
	fds []int
	err error
}

// send is call without the wait.
func (j *Jail) send(request wire.Request, fds []int, more func(wire.Reply)) <-chan answer {
	answered, first := make(chan answer, 1), true
	j.receiving.Do(func() { go j.receive() })
	j.mu.Lock()
	if j.waiting == nil {
		j.mu.Unlock()
		answered <- answer{err: ErrEnded}
		return answered
	}
	j.lastID++
	request.ID = j.lastID
	if request.Op == wire.OpStart {
		j.lastStart, j.emptied = request.ID, nil
	}
	j.waiting[request.ID] = func(reply wire.Reply, fds []int) {
		if more == nil || reply.Exited || reply.Error != "" {
			j.forget(request.ID)
		}
		switch {
		case !first:
			more(reply)
		case reply.Error == "":
			answered <- answer{reply, fds, nil}
		case reply.Exited:
			answered <- answer{err: ErrEnded}
		default:
			wire.CloseAll(fds)
			answered <- answer{reply, nil, initError{reply.Error, unix.Errno(reply.Errno)}}
		}
		first = false
	}
	j.mu.Unlock()
	if err := j.conn.Send(request, fds...); err != nil {
		j.forget(request.ID)
		failed := make(chan answer, 1)
		failed <- answer{err: fmt.Errorf("%w: %w", ErrEnded, err)}
		return failed
	}
	return answered
}

func (j *Jail) forget(id uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.waiting, id)
}

// initError is a failure that init reported.
type initError struct {
	text  string
	errno unix.Errno
}

func (e initError) Error() string { return e.text }
func (e initError) Unwrap() error { return e.errno }

// Begin has init start on the system's part of a view. Raise must follow.
func (j *Jail) Begin(view *View) {
	_ = j.conn.Send(wire.Request{Op: wire.OpSystem, Mounts: view.system}) // Raise finds out if init is gone
}

// Raise has init put up the walls around a view. The function that it returns waits for that, and
// gives the sockets for the gateway to serve. Other requests may be made meanwhile: init takes them
// only once the walls are up, and never if they fail.
func (j *Jail) Raise(view *View, plan wire.Plan) (wait func() (Sockets, error), err error) {
	var trees []int
	if plan.Mounts, trees, err = deliver(j.init.User, view.sorted()); err != nil {
		return nil, err
	}
	defer wire.CloseAll(trees)
	plan.NoSetID = j.init.User.StandsIn && view.writesThrough
	answered := j.send(wire.Request{Op: wire.OpRaise, Plan: &plan}, trees, nil)
	return func() (Sockets, error) {
		if _, err := j.Pid(); err != nil {
			return Sockets{}, err
		}
		switch result := <-answered; {
		case errors.Is(result.err, ErrEnded):
			j.kill()
			words, _ := io.ReadAll(io.LimitReader(j.init.Stderr, 2048))
			return Sockets{}, fmt.Errorf("the sandbox's init ended at its start: %s", strings.TrimSpace(string(words)))
		case result.err != nil:
			return Sockets{}, result.err
		default:
			j.raised.Store(true)
			return adoptSockets(result.fds)
		}
	}, nil
}

// Open adds doors to a running jail, and returns the new listeners.
func (j *Jail) Open(doors wire.Doors) ([]net.Listener, error) {
	_, fds, err := j.call(wire.Request{Op: wire.OpOpen, Doors: &doors}, nil, nil)
	if err != nil {
		return nil, err
	}
	return adoptAll(fds, net.FileListener)
}

// Dial connects to a port on the sandbox's loopback.
func (j *Jail) Dial(port int) (net.Conn, error) {
	_, fds, err := j.call(wire.Request{Op: wire.OpDial, Number: port}, nil, nil)
	if err != nil {
		return nil, err
	}
	return adopt(fds[0], net.FileConn)
}

// Folder opens one as the agent sees it. Root writes there as AgentUser.
func (j *Jail) Folder(path string) (fd int, _ error) {
	_, fds, err := j.call(wire.Request{Op: wire.OpFolder, Path: []byte(path)}, nil, nil)
	if err != nil {
		return -1, fmt.Errorf("open %s in the sandbox: %w", path, err)
	}
	return fds[0], nil
}

// Cover mounts one path of the sandbox over another, if it has that one.
func (j *Jail) Cover(path, source string) (done bool, _ error) {
	_, _, err := j.call(wire.Request{Op: wire.OpCover, Mounts: []wire.Mount{{Target: path, Source: source}}}, nil, nil)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EACCES) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("hide %s: %w", path, err)
	}
	return true, nil
}

// AgentUser is who the agent is, inside and on the host.
func AgentUser() launch.User { return launch.AgentUser() }

// Pause stops every process until resume is called. Pauses nest.
func (j *Jail) Pause() (resume func(), err error) {
	resume = func() { _, _, _ = j.call(wire.Request{Op: wire.OpResume}, nil, nil) } // fails only if the jail has ended
	if _, _, err := j.call(wire.Request{Op: wire.OpPause}, nil, nil); err != nil {
		resume()
		return nil, fmt.Errorf("pause the sandbox: %w", err)
	}
	return resume, nil
}

// Unlinked is the disk space held by the agent's open files that have no name any more.
func (j *Jail) Unlinked() int64 {
	reply, _, _ := j.call(wire.Request{Op: wire.OpUnlinked}, nil, nil) // a jail that has ended holds none
	return reply.Bytes
}

// Close returns once every process of the agent's is dead. The kernel takes the namespaces down in its own time.
func (j *Jail) Close() wire.Usage {
	j.mu.Lock()
	emptied := j.emptied
	j.mu.Unlock()
	if emptied != nil {
		// Taking the namespaces down slows all else, and a supervisor has its own last steps to take.
		time.AfterFunc(5*time.Millisecond, j.init.Close)
		return *emptied
	}
	defer j.init.Close()
	if j.raised.Load() {
		if reply, _, err := j.call(wire.Request{Op: wire.OpShutdown}, nil, nil); err == nil {
			return *reply.Usage
		}
	}
	j.kill()
	return wire.Usage{}
}

// WaitGone returns, after Close, once init too has left the host.
func (j *Jail) WaitGone() {
	j.init.Socket.Close()
	<-j.init.Gone
}

func (j *Jail) kill() {
	j.init.Kill()
	j.WaitGone()
}
