package inside

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
)

// openTerminal makes a terminal in the sandbox's own /dev/pts.
func openTerminal(c *wire.Command) (master, replica int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if master, err = unix.Open("/dev/ptmx", flags|unix.O_NONBLOCK, 0); err != nil {
		return -1, -1, err
	}
	err = errors.Join(
		unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0),
		unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, &unix.Winsize{Row: c.Rows, Col: c.Cols}))
	var modes unix.Termios
	if _, short := binary.Decode(c.Modes, binary.NativeEndian, &modes); short == nil {
		err = errors.Join(err, unix.IoctlSetTermios(master, unix.TCSETS, &modes))
	}
	if err == nil {
		fd, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
		if errno == 0 {
			return master, int(fd), nil
		}
		err = errno
	}
	unix.Close(master)
	return -1, -1, err
}

// LeadSession stands where the user's shell would: between a terminal's session and its command.
// The kernel ignores Ctrl-Z for a command that leads its own session. It has the agent's rights
// and no more, and mirrors the command to init by stopping and exiting with it.
func LeadSession(path string, args []string) int {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGTSTP, unix.SIGCONT)
	terminal := slices.IndexFunc([]int{0, 1, 2}, func(fd int) bool {
		_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		return err == nil
	})
	pid, err := forkExec(path, args, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Foreground: true, Ctty: terminal},
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandpit:", err)
		if errors.Is(err, unix.ENOENT) {
			return 127
		}
		return 126
	}
	go func() {
		for received := range signals {
			deliver(pid, received.(unix.Signal))
		}
	}()
	for {
		var status unix.WaitStatus
		switch _, err := unix.Wait4(pid, &status, unix.WUNTRACED, nil); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 126
		case status.Stopped():
			_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
		default:
			return shellStatus(status)
		}
	}
}
