package launch

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

const (
	// InitName is the name under which the binary runs as init.
	InitName = "sandpit-init"
	// TracingInitName is that of an init that traces.
	TracingInitName = "sandpit-init-tracing"
)

// What init needs in its own user namespace, from linux/capability.h. It isn't uid 0 there, so it
// keeps across exec only what is made ambient.
const (
	capChown       = 0
	capDACOverride = 1
	capFowner      = 3
	capFsetid      = 4
	capSetuid      = 7
	capSetpcap     = 8
	capNetAdmin    = 12
	capNetRaw      = 13
	capSysPtrace   = 19
	capSysAdmin    = 21
	capSysResource = 24
	capMknod       = 27
)

// Init is an init that is starting or has started.
type Init struct {
	User User
	// Socket is the line to it, and Stderr has its last words if it crashes.
	Socket, Stderr *os.File
	// Gone is closed once it has been reaped.
	Gone chan struct{}

	started chan struct{}
	pid     int
	err     error

	mu    sync.Mutex
	ended bool // from then on, the pid may be another's
}

var spare atomic.Pointer[Init]

// Start returns at once. An init that is never used ends with this process.
func Start() *Init {
	if waiting := spare.Swap(nil); waiting != nil {
		return waiting
	}
	return start(InitName)
}

// StartTracing is Start for an init that will trace.
func StartTracing() *Init { return start(TracingInitName) }

func start(args ...string) *Init {
	i := &Init{User: AgentUser(), Gone: make(chan struct{}), started: make(chan struct{})}
	socket, stderr := i.connect()
	go func() {
		defer close(i.Gone)
		// The parent-death signal follows the thread that forked, so that thread stays until init is gone.
		// It is never unlocked, so it ends with this goroutine, and the groups that it took on with it.
		runtime.LockOSThread()
		if i.err == nil {
			i.err = i.fork(args, socket, stderr)
			closeAll(socket, stderr)
		}
		if close(i.started); i.pid > 0 {
			i.reap()
		}
	}()
	return i
}

// connect returns init's ends.
func (i *Init) connect() (socket, stderr int) {
	var line, words [2]int
	if line, i.err = syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0); i.err != nil {
		return -1, -1
	}
	if i.err = syscall.Pipe2(words[:], syscall.O_CLOEXEC); i.err != nil {
		closeAll(line[:]...)
		return -1, -1
	}
	_ = syscall.SetNonblock(line[0], true) // so that no thread waits on it
	i.Socket, i.Stderr = os.NewFile(uintptr(line[0]), "init"), os.NewFile(uintptr(words[0]), "init's errors")
	return line[1], words[1]
}

// fork does without os.StartProcess, which first forks once more to see what the kernel can do.
func (i *Init) fork(args []string, socket, stderr int) (err error) {
	if err := i.User.joinGroup(); err != nil {
		return err
	}
	var goAhead [2]int
	if err := syscall.Pipe2(goAhead[:], syscall.O_CLOEXEC); err != nil {
		return err
	}
	defer closeAll(goAhead[:]...)
	i.pid, err = syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{
		Dir: "/", Env: append(wall.BreachEnv(), "GOMAXPROCS=2"), Sys: inNamespaces(),
		Files: []uintptr{uintptr(goAhead[0]), uintptr(stderr), uintptr(stderr), uintptr(socket)},
	})
	if err != nil {
		return err
	}
	if err = i.User.mapInto(i.pid); err == nil {
		_, err = syscall.Write(goAhead[1], []byte{i.User.role()})
	}
	if err != nil {
		_ = syscall.Kill(i.pid, syscall.SIGKILL)
	}
	return err
}

func inNamespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		// Go would map the ids before exec, which takes a full fork. Mapping them after it allows a vfork.
		Cloneflags: syscall.CLONE_VM | syscall.CLONE_VFORK | syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWCGROUP,
		Pdeathsig:  syscall.SIGKILL, Setsid: wall.Up(wall.Session),
		AmbientCaps: []uintptr{
			capChown, capDACOverride, capFowner, capFsetid, capSetuid, capSetpcap,
			capNetAdmin, capNetRaw, capSysPtrace, capSysAdmin, capSysResource, capMknod,
		},
	}
	if wall.Up(wall.Network) {
		attr.Cloneflags |= syscall.CLONE_NEWNET
	}
	if wall.Up(wall.IPC) {
		attr.Cloneflags |= syscall.CLONE_NEWIPC
	}
	return attr
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		syscall.Close(fd)
	}
}

// reap waits for init's end, whose cause shows on the socket.
func (i *Init) reap() {
	wait := func(flags uintptr) {
		const byPid = 1
		for errno := syscall.EINTR; errno == syscall.EINTR; {
			_, _, errno = syscall.Syscall6(syscall.SYS_WAITID, byPid, uintptr(i.pid), 0, syscall.WEXITED|flags, 0, 0)
		}
	}
	wait(syscall.WNOWAIT)
	i.mu.Lock()
	i.ended = true
	i.mu.Unlock()
	wait(0)
}

// Pid waits for the start.
func (i *Init) Pid() (int, error) {
	<-i.started
	return i.pid, i.err
}

// Kill ends init, unless it has ended.
func (i *Init) Kill() {
	<-i.started
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.pid > 0 && !i.ended {
		_ = syscall.Kill(i.pid, syscall.SIGKILL)
	}
}

// Close hangs up, which ends init.
func (i *Init) Close() {
	i.Socket.Close()
	i.Stderr.Close()
}
