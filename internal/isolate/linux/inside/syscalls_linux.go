package inside

import "golang.org/x/sys/unix"

const (
	refuse       = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	unknownCall  = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	noSuchFamily = unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)
	askInit      = unix.SECCOMP_RET_USER_NOTIF

	// Calls that are newer than this table have not been weighed, so they look absent.
	lastKnownCall = unix.SYS_FILE_SETATTR

	newNamespace = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	setID     = unix.S_ISUID | unix.S_ISGID
	makesFile = unix.O_CREAT | unix.O_TMPFILE&^unix.O_DIRECTORY
)

// rule gives an action to some system calls, when all of its conditions hold.
type rule struct {
	calls  []uint32
	when   []condition
	action uint32
}

func always(action uint32, calls ...uint32) rule { return rule{calls: calls, action: action} }

func only(action, call uint32, when ...condition) rule { return rule{[]uint32{call}, when, action} }

// refusals are the calls that no sandbox gets. Tracing stays, for debuggers: Landlock keeps it inside.
func refusals() []rule {
	return []rule{
		// A new user namespace would hand capabilities back, and with them much of the kernel.
		only(refuse, unix.SYS_CLONE, hasAny(0, newNamespace)),
		only(refuse, unix.SYS_UNSHARE, hasAny(0, newNamespace|unix.CLONE_NEWTIME)),
		always(refuse, unix.SYS_SETNS),
		// Its flags lie in memory, where a filter can't read them. C libraries fall back to clone.
		always(unknownCall, unix.SYS_CLONE3),
		// The mounts are the first wall.
		always(refuse, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_OPEN_TREE,
			unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT,
			unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR, unix.SYS_OPEN_BY_HANDLE_AT),
		// io_uring does its work past this filter.
		always(refuse, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		// The usual tools of kernel exploits.
		always(refuse, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD),
		// The session's keyring is inherited, and holds the user's credentials.
		always(refuse, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY),
		// These see or run the whole machine.
		always(refuse, unix.SYS_SYSLOG, unix.SYS_ACCT, unix.SYS_REBOOT, unix.SYS_SWAPON, unix.SYS_SWAPOFF,
			unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE,
			unix.SYS_DELETE_MODULE, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD, unix.SYS_FANOTIFY_INIT),
		// Init has the agent's uid, and with no descriptors it would be blind.
		only(refuse, unix.SYS_PRLIMIT64, isNot(0, 0), isNot(2, 0)),
		only(refuse, unix.SYS_PRLIMIT64, isNot(0, 0), isNot(2, 0).upperHalf()),
		// These type into a terminal, or load a driver for one.
		only(refuse, unix.SYS_IOCTL, is(1, unix.TIOCSTI)),
		only(refuse, unix.SYS_IOCTL, is(1, unix.TIOCLINUX)),
		only(refuse, unix.SYS_IOCTL, is(1, unix.TIOCSETD)),
		// Other families, vsock above all, ignore the network namespace.
		{
			[]uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR},
			[]condition{
				isNot(0, unix.AF_UNIX), isNot(0, unix.AF_INET), isNot(0, unix.AF_INET6), isNot(0, unix.AF_NETLINK),
			},
			noSuchFamily,
		},
		only(noSuchFamily, unix.SYS_SOCKET, is(0, unix.AF_NETLINK), isNot(2, unix.NETLINK_ROUTE),
			isNot(2, unix.NETLINK_SOCK_DIAG)),
	}
}

// setIDRefusals keep an agent that writes as root on the host from leaving a setuid program there.
func setIDRefusals() []rule {
	return append(legacySetIDRefusals(),
		only(refuse, unix.SYS_FCHMOD, hasAny(1, setID)),
		rule{[]uint32{unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_MKNODAT}, []condition{hasAny(2, setID)}, refuse},
		only(refuse, unix.SYS_OPENAT, hasAny(2, makesFile), hasAny(3, setID)),
		always(unknownCall, unix.SYS_OPENAT2),
	)
}

// purpose is why init wants to hear of a call.
type purpose int

const (
	renaming purpose = iota
	executing
	lookingUp
)

// watchedCall is a call whose first argument is a path, or else a folder's descriptor and then a path.
type watchedCall struct {
	number   uint32
	purpose  purpose
	relative bool
}

func watchedCalls() []watchedCall {
	return append(legacyWatchedCalls(),
		watchedCall{unix.SYS_RENAMEAT, renaming, true},
		watchedCall{unix.SYS_RENAMEAT2, renaming, true},
		watchedCall{unix.SYS_EXECVE, executing, false},
		watchedCall{unix.SYS_EXECVEAT, executing, true},
		watchedCall{unix.SYS_OPENAT, lookingUp, true},
		watchedCall{unix.SYS_OPENAT2, lookingUp, true},
		watchedCall{unix.SYS_NEWFSTATAT, lookingUp, true},
		watchedCall{unix.SYS_STATX, lookingUp, true},
		watchedCall{unix.SYS_FACCESSAT, lookingUp, true},
		watchedCall{unix.SYS_FACCESSAT2, lookingUp, true},
		watchedCall{unix.SYS_CHDIR, lookingUp, false},
	)
}
