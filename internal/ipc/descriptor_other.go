//go:build !linux

package ipc

import (
	"errors"
	"os"
	"syscall"
)

// Pipe fails: only a sandbox's commands need one.
func Pipe(End) (*os.File, int, error) { return nil, -1, errors.ErrUnsupported }

// CloseAll has nothing to close, as no descriptor is made or received.
func CloseAll(...int) {}

func sendWith(syscall.RawConn, []byte, []int) (int, error)    { return 0, errors.ErrUnsupported }
func receiveWith(syscall.RawConn, []byte) (int, []int, error) { return 0, nil, errors.ErrUnsupported }
