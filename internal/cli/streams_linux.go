package cli

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func backgroundSelf(args ...string) *exec.Cmd {
	self := exec.Command("/proc/self/exe", args...)
	self.Args[0], self.SysProcAttr = os.Args[0], &syscall.SysProcAttr{Setsid: true}
	// Descriptors that the shell left open would keep its pipes and locks for as long as this runs.
	_ = unix.CloseRange(3, ^uint(0), unix.CLOSE_RANGE_CLOEXEC)
	return self
}

func replaceStdin(text string) error {
	fd, err := unix.MemfdCreate("task", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "task")
	defer file.Close()
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	return unix.Dup3(fd, 0, 0)
}

// dropOutput is for a process whose stdin is /dev/null.
func dropOutput() error { return errors.Join(unix.Dup3(0, 1, 0), unix.Dup3(0, 2, 0)) }
