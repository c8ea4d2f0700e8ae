// Package spec describes a sandbox's walls as data, for any back end to raise. It imports almost nothing,
// since a back end's init needs it before the rest of the binary has initialised.
package spec

import "time"

const (
	// SelfPath is where the Sandpit binary lies inside, read-only.
	SelfPath = "/run/sandpit/sandpit"
	// SocketsDir holds the sockets that the supervisor serves inside. No other process outside can be reached by one.
	SocketsDir = "/run/sandpit/sockets"
	// Resolver is the address of the DNS stub inside.
	Resolver = "127.0.0.53"
	// Hostname is the machine's name inside.
	Hostname = "sandpit"
)

// Spec is all that a sandbox may see and use, beyond the system's mounts.
type Spec struct {
	Mounts    []Mount // parents before children
	Listeners Listeners
	// Executables, unless nil, are the only files that may be executed. A folder ends in a slash.
	Executables []string
	Limits      Limits
	// Deadline, unless 0, is when every process is killed, in case the supervisor is suspended.
	Deadline time.Duration
}

// MountKind is what a Mount puts at its target.
type MountKind string

const (
	Bind    MountKind = "bind"    // Source itself
	Sealed  MountKind = "sealed"  // Source, read-only, with its sockets and pipes cut off from the host's
	Overlay MountKind = "overlay" // Lowers, top first, below Upper if there is one
	Tmpfs   MountKind = "tmpfs"   // an empty folder in memory
	Blank   MountKind = "blank"   // an empty, unreadable cover for what is there
	Pin     MountKind = "pin"     // what is there, bound onto itself, so that it can't be moved or replaced
	// The host's folder or file at Target, read-only, if any user can reach it. Only among the system's mounts.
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
	// From are the host folders that the mount's other paths lie in.
	From []Origin
}

// Origin is a host folder or file, and whose it is. That matters when root starts a sandbox, whose agent is not root.
type Origin struct {
	Path  string
	Owner Owner
}

// Owner says whose files an Origin holds.
type Owner int

const (
	Public  Owner = iota // the agent gets what any user would
	TheUser              // the agent gets what the owner would
	Sandpit              // like TheUser, and the files may be given away to that end
)

// Listeners are the addresses inside that lead to the gateway, beyond those that every sandbox has.
type Listeners struct {
	LoopbackPorts []uint16
	Addresses     [][4]byte
	Ports         []uint16 // used only where the kernel has no tproxy
}

// Limits are ceilings for a sandbox as a whole. Zero is no limit.
type Limits struct {
	Memory    int64 // bytes, swap included
	CPUs      float64
	Processes int // threads count too
	// DefaultProcesses takes the place of a Processes of zero. It needs no cgroup.
	DefaultProcesses int
}

// Terminal describes a command's own terminal. The zero value is none.
type Terminal struct {
	// OnTerminal marks which of stdin, stdout and stderr are on it.
	OnTerminal [3]bool
	Rows, Cols uint16
	Modes      []byte // its struct termios, if not the default
}

// Trace is a program that was started, or else a path that was asked for and isn't there.
type Trace struct {
	Path string
	Args []string
}

// User is who the agent is, inside and on the host.
type User struct {
	UID, GID         int // inside
	HostUID, HostGID int
	// ForRoot is set if root starts the sandbox. Root mapped to another uid would still read root's files,
	// so the agent then has an unused id on the host.
	ForRoot bool
}
