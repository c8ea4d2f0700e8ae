package inside

import "golang.org/x/sys/unix"

const (
	nativeABI = unix.AUDIT_ARCH_X86_64
	vforkCall = unix.SYS_VFORK
)

// amd64 keeps older forms of the calls that take a path.

func legacySetIDRefusals() []rule {
	return []rule{
		{[]uint32{unix.SYS_CHMOD, unix.SYS_CREAT, unix.SYS_MKNOD}, []condition{hasAny(1, setID)}, refuse},
		only(refuse, unix.SYS_OPEN, hasAny(1, makesFile), hasAny(2, setID)),
	}
}

func legacyWatchedCalls() []watchedCall {
	return []watchedCall{
		{unix.SYS_RENAME, renaming, false},
		{unix.SYS_OPEN, lookingUp, false},
		{unix.SYS_STAT, lookingUp, false},
		{unix.SYS_LSTAT, lookingUp, false},
		{unix.SYS_ACCESS, lookingUp, false},
	}
}
