//go:build unix

package filelock

import (
	"errors"
	"os"
	"syscall"
)

func lock(file *os.File, mode Mode) error {
	how := [...]int{
		syscall.LOCK_EX, syscall.LOCK_SH, syscall.LOCK_EX | syscall.LOCK_NB, syscall.LOCK_SH | syscall.LOCK_NB,
	}[mode]
	for {
		switch err := syscall.Flock(int(file.Fd()), how); {
		case errors.Is(err, syscall.EWOULDBLOCK):
			return ErrHeld
		case !errors.Is(err, syscall.EINTR):
			return err
		}
	}
}

func unlock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }
