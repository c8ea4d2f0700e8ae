// Package wire is what the two halves of a jail say to each other: the plan, and the messages after it.
package wire

import "time"

// SessionName is the name under which the binary leads a terminal's session.
const SessionName = "sandpit-session"

const (
	// SelfPath is where the Sandpit binary lies inside, read-only.
	SelfPath = "/run/sandpit/sandpit"
	// TreeDir is where init puts the mount trees that came with the plan, by index, until it leaves
	// the host's root. It is a folder that every host has and no source lies in.
	TreeDir = "/proc/fs"
	// Resolver is the address of the DNS stub inside.
	Resolver = "127.0.0.53"
	// Hostname is the machine's name inside.
	Hostname = "sandpit"
)

// MountKind is what a Mount puts at its target.
type MountKind string

const (
	Bind    MountKind = "bind"    // Source itself
	Sealed  MountKind = "sealed"  // Source, read-only, with its sockets and pipes cut off from the host's
	Overlay MountKind = "overlay" // Lowers, top first, below Upper if there is one
	Tmpfs   MountKind = "tmpfs"   // an empty folder in memory
	Blank   MountKind = "blank"   // an empty, unreadable cover for what is there
	Pin     MountKind = "pin"     // what is there, bound onto itself, so that it can't be moved or replaced
	// The host's folder or file at Target, read-only, if any user can reach it. For OpSystem alone.
	SystemDir  MountKind = "system-dir"
	SystemFile MountKind = "system-file"

	File    MountKind = "file"    // Content
	Symlink MountKind = "symlink" // a link to Source
)

// Mount is one entry of the sandbox's root. The zero value of each field is the closed one.
type Mount struct {
	Kind        MountKind
	Target      string
	Source      string
	Lowers      []string
	Upper, Work string
	Content     []byte
	Writable    bool
	Optional    bool // left out if the host doesn't have it
}

// Doors are the listeners that lead to the gateway, beyond those that every sandbox has.
type Doors struct {
	LoopbackPorts []uint16
	Addresses     [][4]byte
	Ports         []uint16 // used only where the kernel has no tproxy
}

// Plan is all that init needs to raise the walls.
type Plan struct {
	Mounts []Mount // parents before children
	Doors  Doors
	// Executables, unless nil, are the only files that may be executed. A folder ends in a slash.
	Executables  []string
	MaxProcesses uint64
	// Deadline, unless 0, is when init kills everything, in case its supervisor is suspended.
	Deadline time.Duration
	NoSetID  bool // files that the agent makes are root's on the host
}

// Command is a program to start. Words are bytes, as JSON would mend those that aren't UTF-8.
type Command struct {
	Args, Env [][]byte
	Dir       []byte
	// OnTerminal marks which of stdin, stdout and stderr are the command's own terminal.
	// A descriptor comes with the message for each of the others.
	OnTerminal [3]bool
	Rows, Cols uint16
	Modes      []byte // the terminal's struct termios, if not the default
}

// Op is a request to init.
type Op string

const (
	OpSystem   Op = "system" // the first mounts; it has no answer, and OpRaise follows
	OpRaise    Op = "raise"
	OpStart    Op = "start"
	OpSignal   Op = "signal"
	OpOpen     Op = "open"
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
	ID      uint64
	Op      Op
	Plan    *Plan
	Mounts  []Mount
	Command *Command
	Doors   *Doors
	Path    []byte
	Process uint64 // the ID of the request that started it
	Number  int    // a signal or a port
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
	Trace   *Trace
}

// Usage is what the ended processes of a sandbox used.
type Usage struct {
	CPUMicros      int64
	LargestProcess int64 // resident bytes
	Unrouted       int64 // attempts to reach an address that has no route
}

// Trace is a program that was started, or else a path that was asked for and isn't there.
type Trace struct {
	Path string
	Args []string
}

// The descriptors that answer OpRaise, in order. TCP listeners follow them.
const (
	SocketDNS = iota
	SocketDNSStream
	SocketRefusals // a raw socket that sees connections refused on loopback
	FirstListener
)
