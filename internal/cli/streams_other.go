//go:build !linux

package cli

import (
	"errors"
	"os"
	"os/exec"
)

// These serve sandboxes, which a command refuses to start here.

func backgroundSelf(args ...string) *exec.Cmd { return exec.Command(os.Args[0], args...) }
func replaceStdin(string) error               { return errors.ErrUnsupported }
func dropOutput() error                       { return errors.ErrUnsupported }
