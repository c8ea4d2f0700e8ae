package linux

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/cgroup"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/launch"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// instance is one set of namespaces and its init.
type instance struct {
	options   isolate.Options
	group     *cgroup.Group
	init      *launch.Init
	conn      ipc.Conn[wire.Request, wire.Reply]
	receiving sync.Once
	raised    atomic.Bool

	mu        sync.Mutex
	lastID    uint64
	lastStart uint64
	emptied   *wire.Usage                        // set while no process of the agent's exists
	waiting   map[uint64]func(wire.Reply, []int) // nil once init is gone
}

// pid is init's process id on the host.
func (i *instance) pid() (int, error) {
	pid, err := i.init.Pid()
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return 0, fmt.Errorf("create the sandbox's namespaces: %w", err)
	}
	return pid, nil
}

func (i *instance) receive() {
	for {
		reply, fds, err := i.conn.Receive()
		if err != nil {
			break
		}
		i.mu.Lock()
		handle := i.waiting[reply.ID]
		if reply.Exited && reply.ID == i.lastStart {
			i.emptied = reply.Usage
		}
		i.mu.Unlock()
		switch {
		case handle != nil:
			handle(reply, fds)
		case reply.Trace != nil && i.options.OnTrace != nil:
			i.options.OnTrace(*reply.Trace)
		}
	}
	i.mu.Lock()
	waiting := i.waiting
	i.waiting = nil
	i.mu.Unlock()
	for _, handle := range waiting {
		handle(wire.Reply{Error: isolate.ErrEnded.Error(), Exited: true, Status: isolate.StatusKilled}, nil)
	}
}

// call sends a request and waits for its answer. Any later replies go to more, until one says Exited.
func (i *instance) call(request wire.Request, fds []int, more func(wire.Reply)) (wire.Reply, []int, error) {
	result := <-i.send(request, fds, more)
	return result.Reply, result.fds, result.err
}

type answer struct {
	wire.Reply
	fds []int
	err error
}

// send is call without the wait.
func (i *instance) send(request wire.Request, fds []int, more func(wire.Reply)) <-chan answer {
	answered, first := make(chan answer, 1), true
	i.receiving.Do(func() { go i.receive() })
	i.mu.Lock()
	if i.waiting == nil {
		i.mu.Unlock()
		answered <- answer{err: isolate.ErrEnded}
		return answered
	}
	i.lastID++
	request.ID = i.lastID
	if request.Op == wire.OpStart {
		i.lastStart, i.emptied = request.ID, nil
	}
	i.waiting[request.ID] = func(reply wire.Reply, fds []int) {
		if more == nil || reply.Exited || reply.Error != "" {
			i.forget(request.ID)
		}
		switch {
		case !first:
			more(reply)
		case reply.Error == "":
			answered <- answer{reply, fds, nil}
		case reply.Exited:
			answered <- answer{err: isolate.ErrEnded}
		default:
			ipc.CloseAll(fds...)
			answered <- answer{reply, nil, initError{reply.Error, unix.Errno(reply.Errno)}}
		}
		first = false
	}
	i.mu.Unlock()
	if err := i.conn.Send(request, fds...); err != nil {
		i.forget(request.ID)
		failed := make(chan answer, 1)
		failed <- answer{err: fmt.Errorf("%w: %w", isolate.ErrEnded, err)}
		return failed
	}
	return answered
}

func (i *instance) forget(id uint64) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.waiting, id)
}

// initError is a failure that init reported.
type initError struct {
	text  string
	errno unix.Errno
}

func (e initError) Error() string { return e.text }
func (e initError) Unwrap() error { return e.errno }

func (i *instance) Begin(system []spec.Mount) {
	_ = i.conn.Send(wire.Request{Op: wire.OpSystem, Mounts: system}) // Raise finds out if init is gone
}

func (i *instance) Raise(walls spec.Spec) (wait func() (isolate.Sockets, error), err error) {
	plan := wire.Plan{Listeners: walls.Listeners, Executables: walls.Executables, Deadline: walls.Deadline}
	if plan.MaxProcesses, err = i.confine(walls.Limits); err != nil {
		return nil, err
	}
	var trees []int
	if plan.Mounts, trees, err = openTrees(i.init.User, walls.Mounts); err != nil {
		return nil, withAdvice(err)
	}
	defer ipc.CloseAll(trees...)
	plan.NoSetID = i.init.User.ForRoot && slices.ContainsFunc(walls.Mounts, func(m spec.Mount) bool {
		return m.Writable && m.Kind == spec.Bind && m.From[0].Owner != spec.Sandpit
	})
	answered := i.send(wire.Request{Op: wire.OpRaise, Plan: &plan}, trees, nil)
	return func() (isolate.Sockets, error) {
		if _, err := i.pid(); err != nil {
			return isolate.Sockets{}, withAdvice(err)
		}
		switch result := <-answered; {
		case errors.Is(result.err, isolate.ErrEnded):
			i.kill()
			words, _ := io.ReadAll(io.LimitReader(i.init.Stderr, 2048))
			return isolate.Sockets{}, withAdvice(fmt.Errorf("the sandbox's init ended at its start: %s",
				bytes.TrimSpace(words)))
		case result.err != nil:
			return isolate.Sockets{}, withAdvice(result.err)
		default:
			i.raised.Store(true)
			return adoptSockets(result.fds)
		}
	}, nil
}

func (i *instance) Listen(wanted spec.Listeners) ([]net.Listener, error) {
	_, fds, err := i.call(wire.Request{Op: wire.OpListen, Listeners: &wanted}, nil, nil)
	if err != nil {
		return nil, err
	}
	return adoptAll(fds, net.FileListener)
}

func (i *instance) Dial(port int) (net.Conn, error) {
	_, fds, err := i.call(wire.Request{Op: wire.OpDial, Number: port}, nil, nil)
	if err != nil {
		return nil, err
	}
	return adopt(fds[0], net.FileConn)
}

func (i *instance) OpenFolder(path string) (fd int, _ error) {
	_, fds, err := i.call(wire.Request{Op: wire.OpFolder, Path: path}, nil, nil)
	if err != nil {
		return -1, fmt.Errorf("open %s in the sandbox: %w", path, err)
	}
	return fds[0], nil
}

func (i *instance) Cover(path, source string) (done bool, _ error) {
	_, _, err := i.call(wire.Request{Op: wire.OpCover, Mounts: []spec.Mount{{Target: path, Source: source}}}, nil, nil)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) ||
		errors.Is(err, unix.EACCES) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("hide %s: %w", path, err)
	}
	return true, nil
}

func (i *instance) Pause() (resume func(), err error) {
	resume = func() { _, _, _ = i.call(wire.Request{Op: wire.OpResume}, nil, nil) } // fails only if it has ended
	if _, _, err := i.call(wire.Request{Op: wire.OpPause}, nil, nil); err != nil {
		resume()
		return nil, fmt.Errorf("pause the sandbox: %w", err)
	}
	return resume, nil
}

func (i *instance) Unlinked() int64 {
	reply, _, _ := i.call(wire.Request{Op: wire.OpUnlinked}, nil, nil) // one that has ended holds none
	return reply.Bytes
}

func (i *instance) Proc() fs.FS {
	pid, err := i.pid()
	if err != nil {
		return nil
	}
	return os.DirFS("/proc/" + strconv.Itoa(pid) + "/root/proc")
}
