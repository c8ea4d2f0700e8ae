//go:build !linux

package worker

import "syscall"

func inOwnGroup() *syscall.SysProcAttr { return nil }
func lowerPriority(int)                {}
