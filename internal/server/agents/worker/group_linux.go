package worker

import "syscall"

func inOwnGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func lowerPriority(group int) {
	_ = syscall.Setpriority(syscall.PRIO_PGRP, group, niceness) // it fails if the server is nicer already
}
