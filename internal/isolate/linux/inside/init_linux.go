package inside

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/launch"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

const controlFD = 3

// supervisor is init's line to the host half.
type supervisor = ipc.Conn[wire.Reply, wire.Request]

// state is init's state.
type state struct {
	host      *supervisor
	network   network
	processes *processes
	watcher   watcher
}

// CollectorPause stops the garbage collector until resume is called.
type CollectorPause func() (resume func())

// A plain init takes over here, and so never pays for the initialisation of the heavy packages.
func init() {
	if launch.IsInit || launch.IsTracingInit {
		claim()
	}
	if launch.IsInit {
		RunInit(nil)
	}
}

// claim is an init's first step, and must come before anything has opened a descriptor or left the first thread.
func claim() {
	// Landlock, seccomp and capabilities belong to a thread. This one gets the agent's, and forks every command.
	runtime.LockOSThread()
	if wall.Up(wall.Descriptors) {
		check("close the host's descriptors", unix.CloseRange(controlFD+1, ^uint(0), 0))
	}
	unix.CloseOnExec(controlFD)
}

// RunInit serves the supervisor until it is gone, and exits, which ends every process in the namespace.
// It traces if it is given the pause that this takes.
func RunInit(forTracing CollectorPause) {
	serveSupervisor(forTracing)
	os.Exit(0)
}

func serveSupervisor(forTracing CollectorPause) {
	check("become the agent's user", launch.BecomeAgent())
	name := []byte(launch.InitName + "\x00")
	_ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0, 0, 0) // only for ps
	host := &supervisor{Socket: os.NewFile(controlFD, "supervisor")}
	s := &state{host: host, watcher: watcher{host: host, tracing: forTracing != nil}}
	s.processes = newProcesses(host, s.watcher.waitForRebuild)

	networkUp := make(chan opened, 1)
	go func() { networkUp <- s.network.start() }()
	root, failure := startRoot()
	request, _, err := host.Receive()
	if err == nil && failure == nil {
		failure = root.addSystem(request.Mounts)
	}
	request, trees, err := host.Receive()
	if err != nil {
		return
	}
	var sockets []int
	if failure == nil {
		sockets, failure = s.raise(root, request.Plan, trees, networkUp)
	}
	if s.answer(request, wire.Reply{}, failure, sockets...); failure != nil {
		return
	}
	for {
		request, fds, err := host.Receive()
		switch {
		case err != nil:
			return
		case request.Op == wire.OpStart:
			s.processes.start(request, fds, forTracing)
		case request.Op == wire.OpShutdown:
			s.processes.killAll()
			s.watcher.waitForRebuild() // a folder that is being rebuilt is in two halves
			s.answer(request, wire.Reply{Usage: usage()}, nil)
			return
		default:
			go s.serve(request) // on a thread that still has init's capabilities
		}
	}
}

// raise puts up the walls, in an order that matters.
func (s *state) raise(root *root, plan *wire.Plan, trees []int, networkUp <-chan opened) ([]int, error) {
	if err := attachTrees(trees); err != nil {
		return nil, fmt.Errorf("attach the user's folders: %w", err)
	}
	if err := root.addAll(plan.Mounts); err != nil {
		return nil, err
	}
	// These go through the host's /proc, so they come before the root changes.
	sockets := <-networkUp
	if sockets.err != nil {
		return nil, sockets.err
	}
	if wall.Up(wall.UserLimit) {
		if err := writeSetting("/proc/sys/user/max_user_namespaces", "0"); err != nil {
			return nil, err
		}
	}
	listeners, err := s.network.open(plan.Listeners)
	if err != nil {
		return nil, err
	}
	if err := root.enter(); err != nil {
		return nil, err
	}
	// The agent shares init's uid; this keeps it out of init's memory and descriptors.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("close init to tracing: %w", err)
	}
	deafenToSignals()
	if plan.Deadline > 0 {
		time.AfterFunc(plan.Deadline, func() { _ = unix.Kill(-1, unix.SIGKILL) })
	}
	if err := unix.Setrlimit(unix.RLIMIT_NPROC,
		&unix.Rlimit{Cur: plan.MaxProcesses, Max: plan.MaxProcesses}); err != nil {
		return nil, fmt.Errorf("limit processes: %w", err)
	}
	if wall.Up(wall.Privileges) {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return nil, fmt.Errorf("refuse new privileges: %w", err)
		}
	}
	if err := restrictFiles(root.writable, plan.Executables); err != nil {
		return nil, err
	}
	s.watcher.overlays = root.overlays
	if err := s.watcher.filterSystemCalls(plan.NoSetID); err != nil {
		return nil, err
	}
	return append(sockets.fds, listeners...), dropCapabilities()
}

func (s *state) serve(request wire.Request) {
	var reply wire.Reply
	var fds []int
	var err error
	switch request.Op {
	case wire.OpSignal:
		s.processes.signal(request.Process, unix.Signal(request.Number))
	case wire.OpListen:
		fds, err = s.network.open(*request.Listeners)
	case wire.OpDial:
		fds, err = dialLoopback(request.Number)
	case wire.OpFolder:
		var fd int
		if fd, err = openExactly(request.Path, unix.O_DIRECTORY); err == nil {
			fds = []int{fd}
		}
	case wire.OpCover:
		err = coverLater(request.Mounts[0])
	case wire.OpPause:
		err = s.processes.pause()
		s.watcher.waitForRebuild()
	case wire.OpResume:
		s.processes.resume()
	case wire.OpUnlinked:
		reply.Bytes = unlinkedBytes()
	default:
		err = fmt.Errorf("unknown request %q", request.Op)
	}
	s.answer(request, reply, err, fds...)
}

func (s *state) answer(request wire.Request, reply wire.Reply, err error, fds ...int) {
	reply.ID = request.ID
	send(s.host, reply, err, fds...)
}

// send hands over the descriptors for good.
func send(host *supervisor, reply wire.Reply, err error, fds ...int) {
	if err != nil {
		errno, _ := errors.AsType[unix.Errno](err)
		reply.Error, reply.Errno = err.Error(), int(errno)
	}
	check("reach the supervisor", host.Send(reply, fds...))
	ipc.CloseAll(fds...)
}

// check ends the sandbox if a step that can't be reported has failed.
func check(step string, err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", step, err)
		os.Exit(1)
	}
}

func writeSetting(path, value string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(value))
		unix.Close(fd)
	}
	if err != nil {
		return fmt.Errorf("set %s: %w", path, err)
	}
	return nil
}

// deafenToSignals removes Go's handlers. The kernel drops a signal from inside that pid 1 doesn't handle.
func deafenToSignals() {
	var defaultAction [4]uint64
	for signal := unix.Signal(1); signal <= 64; signal++ {
		if signal != unix.SIGURG { // the scheduler's own, and harmless
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
				uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
		}
	}
}

func dropCapabilities() error {
	if !wall.Up(wall.Capabilities) {
		return nil
	}
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}
