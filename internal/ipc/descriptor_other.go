//go:build !linux

package ipc

import (
	"errors"
	"os"
	"syscall"
)

// Only a sandbox's processes need these, and there are none here.

func Pipe(End) (*os.File, int, error)                         { return nil, -1, errors.ErrUnsupported }
func CloseAll(...int)                                         {}
func MaxOpen() (uint64, error)                                { return 0, errors.ErrUnsupported }
func Read(uintptr, []byte) (int, error)                       { return 0, errors.ErrUnsupported }
func Resize(uintptr, uint16, uint16) error                    { return errors.ErrUnsupported }
func SignalNamed(string) syscall.Signal                       { return 0 }
func sendWith(syscall.RawConn, []byte, []int) (int, error)    { return 0, errors.ErrUnsupported }
func receiveWith(syscall.RawConn, []byte) (int, []int, error) { return 0, nil, errors.ErrUnsupported }
