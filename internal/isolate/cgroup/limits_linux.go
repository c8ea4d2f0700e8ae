package cgroup

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	cpuPeriod    = 100_000 // microseconds
	minCPUs      = 0.01    // the kernel's shortest quota, 1 ms of each period
	maxCPUs      = 1 << 20
	minMemory    = 1 << 20
	maxProcesses = 1 << 22 // the kernel's PID_MAX_LIMIT
)

func (l Limits) check() error {
	switch {
	case l == Limits{}:
		return errors.New("no limit was given")
	case l.Memory != 0 && l.Memory < minMemory:
		return fmt.Errorf("a memory limit of %d bytes is too small; give at least 1MiB", l.Memory)
	case l.CPUs != 0 && (math.IsNaN(l.CPUs) || l.CPUs < minCPUs || l.CPUs > maxCPUs):
		return fmt.Errorf("a limit of %v CPUs is out of range; give from %v to %d", l.CPUs, minCPUs, maxCPUs)
	case l.Processes < 0 || l.Processes > maxProcesses:
		return fmt.Errorf("a limit of %d processes is out of range; give from 1 to %d", l.Processes, maxProcesses)
	}
	return nil
}

func (l Limits) controllers() []string {
	var names []string
	if l.Memory != 0 {
		names = append(names, "memory")
	}
	if l.Processes != 0 {
		names = append(names, "pids")
	}
	if l.CPUs != 0 {
		names = append(names, "cpu")
	}
	return names
}

// setting is a control file and what it must read back.
type setting struct {
	file, value string
	swap        bool // a host without swap may lack the file
}

func (l Limits) settings(controller string, v2 bool) []setting {
	page := int64(os.Getpagesize())
	memory := strconv.FormatInt(l.Memory/page*page, 10)
	quota, period := strconv.Itoa(int(math.Round(l.CPUs*cpuPeriod))), strconv.Itoa(cpuPeriod)
	switch {
	case controller == "memory" && v2:
		return []setting{{file: "memory.max", value: memory}, {file: "memory.swap.max", value: "0", swap: true}}
	case controller == "memory":
		return []setting{
			{file: "memory.limit_in_bytes", value: memory},
			{file: "memory.memsw.limit_in_bytes", value: memory, swap: true},
		}
	case controller == "cpu" && v2:
		return []setting{{file: "cpu.max", value: quota + " " + period}}
	case controller == "cpu":
		return []setting{{file: "cpu.cfs_period_us", value: period}, {file: "cpu.cfs_quota_us", value: quota}}
	default:
		return []setting{{file: "pids.max", value: strconv.Itoa(l.Processes)}}
	}
}

func (s setting) apply(dir string) error {
	path := filepath.Join(dir, s.file)
	if s.swap && !exists(path) {
		if swaps := read("/proc/swaps"); strings.Contains(swaps, "\n") {
			return errors.New(
				"this kernel doesn't count swap, so a sandbox could swap past its memory limit; boot with swapaccount=1, or turn swap off")
		}
		return nil
	}
	if err := write(path, s.value); err != nil {
		return fmt.Errorf("set %s to %s: %w; ask for no more than the enclosing cgroup allows, or drop this limit",
			s.file, s.value, err)
	}
	if got := read(path); got != s.value {
		return fmt.Errorf("%s reads %q after it was set to %s; this kernel doesn't enforce it, so drop this limit",
			s.file, got, s.value)
	}
	return nil
}
