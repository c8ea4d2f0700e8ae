package attach

import "golang.org/x/sys/unix"

const sigContinue, sigResized = unix.SIGCONT, unix.SIGWINCH

func dropInput() error { return unix.IoctlSetInt(0, unix.TCFLSH, unix.TCIFLUSH) }

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}
