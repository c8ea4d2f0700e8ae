// Package isolate is the seam between a sandbox and the kernel. A Backend raises the walls that a spec.Spec
// describes, and runs commands behind them.
//
// To add a back end, implement Backend in a package beside linux, pass isolatetest.Run, and Register it in main.
package isolate

import (
	"errors"
	"io/fs"
	"net"
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

var (
	// ErrEnded is the answer to any request once a sandbox has ended.
	ErrEnded = errors.New("the sandbox has ended")
	// ErrNoIDMap is a folder of the user's that root can't show to the agent as its own.
	ErrNoIDMap = errors.New(
		"its file system has no idmapped mounts, which root needs; run Sandpit as an ordinary user")
	// ErrNoBackend is a system on which Sandpit has no walls.
	ErrNoBackend = errors.New(
		"sandboxes need Linux 6.1 or later; run Sandpit in a Linux VM (such as Lima on macOS) or in WSL2 on Windows")
)

// Backend is one way of isolating commands.
type Backend interface {
	Facts() Facts
	// Launch begins an instance, which runs nothing until Raise. It doesn't wait. The caller must Close it.
	Launch(Options) Instance
	// CheckLimits says why such limits could not be enforced here.
	CheckLimits(spec.Limits) error
	// Sweep removes what the instances of killed supervisors have left on the host.
	Sweep()
}

// Facts are what a plan must know of a back end on this host.
type Facts struct {
	User spec.User
	// BlocksSockets is set if host sockets in a shown folder are out of the agent's reach.
	BlocksSockets bool
}

// Options are for one instance.
type Options struct {
	Name string
	// OnTrace, if set, is told of the programs that start and the paths that are missing.
	OnTrace func(spec.Trace)
}

// Instance is one set of walls. Call Begin, then Raise, and at last Close. The rest is safe for concurrent use.
type Instance interface {
	// Begin starts on the system's mounts, while the caller works out the rest.
	Begin(system []spec.Mount)
	// Raise starts on the rest. The function that it returns waits for the walls, and gives the only way out of them.
	// Other requests may be made meanwhile. They take effect once the walls are up, and never if those fail.
	Raise(spec.Spec) (wait func() (Sockets, error), err error)

	// Start runs a command. One that can't be started gives a *StartError.
	Start(Command) (*Process, error)
	// Listen adds listeners, and returns those that are new.
	Listen(spec.Listeners) ([]net.Listener, error)
	// Dial connects to a port on the loopback inside.
	Dial(port int) (net.Conn, error)
	// OpenFolder returns a descriptor of a folder as the agent sees it.
	OpenFolder(path string) (fd int, err error)
	// Cover mounts one path inside over another, and reports whether there was such a path.
	Cover(path, source string) (done bool, err error)
	// Pause stops every process until resume is called. Pauses nest.
	Pause() (resume func(), err error)
	// Unlinked is the disk space held by open files that have no name any more.
	Unlinked() int64
	// Proc is the /proc of the processes inside, or nil.
	Proc() fs.FS

	// Close returns once every process inside is dead.
	Close() (Usage, error)
}

// Usage is what an instance used.
type Usage struct {
	CPU time.Duration
	// PeakMemory is in bytes: of the whole instance under a memory limit, and else of its largest process.
	PeakMemory int64
	// Unrouted counts the attempts to reach an address that has no route.
	Unrouted int64
	// LimitsHit has any of "memory", "processes" and "cpus".
	LimitsHit []string
}

// Sockets lie in the sandbox's network, and are the only way out of it.
type Sockets struct {
	DNS       net.PacketConn
	DNSStream net.Listener
	TCP       []net.Listener
	Refusals  Refusals
}

// Refusals are the connections to loopback ports on which nothing inside listens.
type Refusals interface {
	// Watch reports each refused port until Close.
	Watch(refused func(port uint16))
	// Close reports those that Watch had not yet read.
	Close(refused func(port uint16))
}

// Close is for sockets that nothing will serve.
func (s Sockets) Close() {
	if s.DNS == nil { // a test build has taken the network's wall away
		return
	}
	for _, listener := range append(s.TCP, s.DNSStream) {
		listener.Close()
	}
	s.DNS.Close()
	s.Refusals.Close(func(uint16) {})
}

var registered Backend

// Register makes a back end the one that sandboxes use. Call it from main.
func Register(backend Backend) { registered = backend }

// Find returns the back end, or ErrNoBackend.
func Find() (Backend, error) {
	if registered == nil {
		return nil, ErrNoBackend
	}
	return registered, nil
}

// AgentUser is who the agent of a sandbox that this process starts is. With no back end, it is the zero value.
func AgentUser() spec.User {
	if registered == nil {
		return spec.User{}
	}
	return registered.Facts().User
}
