//go:build !linux

package attach

import (
	"errors"
	"syscall"
)

// There is no sandbox to attach to here.

const sigContinue, sigResized syscall.Signal = 0, 0

func dropInput() error            { return errors.ErrUnsupported }
func socketPair() ([2]int, error) { return [2]int{}, errors.ErrUnsupported }
