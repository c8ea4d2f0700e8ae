// Package wire is what the two halves of the Linux back end say to each other: the plan, and the messages after it.
package wire

import (
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// SessionName is the name under which the binary leads a terminal's session.
const SessionName = "sandpit-session"

// TreeDir is where init puts the mount trees that came with the plan, by index, until it leaves
// the host's root. It is a folder that every host has and no source lies in.
const TreeDir = "/proc/fs"

// Plan is all that init needs to raise the walls.
type Plan struct {
	Mounts    []spec.Mount // parents before children
	Listeners spec.Listeners
	// Executables, unless nil, are the only files that may be executed. A folder ends in a slash.
	Executables  []string
	MaxProcesses uint64
	// Deadline, unless 0, is when init kills everything, in case its supervisor is suspended.
	Deadline time.Duration
	NoSetID  bool // files that the agent makes are root's on the host
}

// Command is a program to start. A descriptor comes with the message for each stream that isn't on its terminal.
type Command struct {
	Args, Env []string
	Dir       string
	spec.Terminal
}

// Op is a request to init.
type Op string

const (
	OpSystem   Op = "system" // the first mounts; it has no answer, and OpRaise follows
	OpRaise    Op = "raise"
	OpStart    Op = "start"
	OpSignal   Op = "signal"
	OpListen   Op = "listen"
	OpDial     Op = "dial"
	OpFolder   Op = "folder"
	OpCover    Op = "cover"
	OpPause    Op = "pause"
	OpResume   Op = "resume"
	OpUnlinked Op = "unlinked"
	OpShutdown Op = "shutdown"
)

// Request goes from the supervisor to init, which answers it with a Reply of the same ID.
type Request struct {
	ID        uint64
	Op        Op
	Plan      *Plan
	Mounts    []spec.Mount
	Command   *Command
	Listeners *spec.Listeners
	Path      string
	Process   uint64 // the ID of the request that started it
	Number    int    // a signal or a port
}

// Reply answers a Request. A started command gets more, under the same ID, as it stops and exits.
// An exit has Usage if it leaves no process behind. Traces have ID 0.
type Reply struct {
	ID      uint64
	Error   string
	Errno   int
	Stopped bool
	Exited  bool
	Status  int // as a shell gives it
	Bytes   int64
	Usage   *Usage
	Trace   *spec.Trace
}

// Usage is what the ended processes of a sandbox used.
type Usage struct {
	CPUMicros      int64
	LargestProcess int64 // resident bytes
	Unrouted       int64 // attempts to reach an address that has no route
}

// The descriptors that answer OpRaise, in order. TCP listeners follow them.
const (
	SocketDNS = iota
	SocketDNSStream
	SocketRefusals // a raw socket that sees connections refused on loopback
	FirstListener
)
