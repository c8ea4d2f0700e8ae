package ipc

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Pipe makes a pipe for a command's stream. Only our end is non-blocking: programs expect theirs to block.
func Pipe(ourEnd End) (ours *os.File, theirs int, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, -1, fmt.Errorf("make a pipe: %w", err)
	}
	_ = unix.SetNonblock(ends[ourEnd], true) // it can't fail on a new pipe
	return os.NewFile(uintptr(ends[ourEnd]), "pipe"), ends[1-ourEnd], nil
}

// IsPipe reports whether fd is an anonymous pipe: no path on the host leads to it, or from it.
func IsPipe(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) == nil && fs.Type == unix.PIPEFS_MAGIC
}

// CloseAll closes descriptors.
func CloseAll(fds ...int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

func sendWith(socket syscall.RawConn, data []byte, fds []int) (sent int, _ error) {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	err := whenReady(socket.Write, func(fd int) (err error) {
		sent, err = unix.SendmsgN(fd, data, rights, nil, unix.MSG_NOSIGNAL)
		return err
	})
	return sent, err
}

func receiveWith(socket syscall.RawConn, data []byte) (got int, fds []int, _ error) {
	rights, gotRights := make([]byte, unix.CmsgSpace(4*MaxDescriptors)), 0
	err := whenReady(socket.Read, func(fd int) (err error) {
		got, gotRights, _, _, err = unix.Recvmsg(fd, data, rights, unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	if controls, _ := unix.ParseSocketControlMessage(rights[:gotRights]); len(controls) > 0 {
		fds, _ = unix.ParseUnixRights(&controls[0])
	}
	return got, fds, nil
}

func whenReady(wait func(func(uintptr) bool) error, call func(fd int) error) error {
	var callErr error
	err := wait(func(fd uintptr) bool {
		for callErr = call(int(fd)); errors.Is(callErr, unix.EINTR); {
			callErr = call(int(fd))
		}
		return !errors.Is(callErr, unix.EAGAIN)
	})
	if err != nil {
		return err
	}
	return callErr
}

// MaxOpen is how many descriptors this process may have.
func MaxOpen() (uint64, error) {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return limit.Cur, err
}

// Read is one read of a descriptor, which fails with EAGAIN if that doesn't block and has nothing.
func Read(fd uintptr, buffer []byte) (int, error) { return unix.Read(int(fd), buffer) }

// Resize sets the size of a terminal.
func Resize(fd uintptr, rows, cols uint16) error {
	return unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: cols})
}

// SignalNamed returns the likes of SIGTERM, or 0.
func SignalNamed(name string) syscall.Signal { return unix.SignalNum(name) }
