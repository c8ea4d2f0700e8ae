package sandbox

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/jail/cgroup"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// Limits are named by their keys in the policy.
const (
	limitTime      = "time"
	limitMemory    = "memory"
	limitCPUs      = "cpus"
	limitProcesses = "processes"
	limitDisk      = "disk"
	// limitHiding has no key: it ends a sandbox whose secrets can't be kept covered.
	limitHiding = "hiding"
)

// initThreads are added to a limit on processes, so that the agent gets what the policy says.
const initThreads = 10

// LimitHit is a limit that the sandbox ran into.
type LimitHit struct {
	Name string
	// Text says what happened, in a sentence.
	Text string
}

// confine puts init under the limits that the kernel enforces, and returns the rlimit on processes.
func (l *Live) confine() (maxProcesses uint64, err error) {
	var own unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &own); err != nil {
		return 0, err
	}
	// The sandbox's processes also count towards the user's own limit, so half of that stays theirs.
	maxProcesses = min(policy.DefaultProcesses, own.Cur/2)
	asked := l.Policy.Limits
	limits := cgroup.Limits{Memory: int64(asked.Memory), CPUs: float64(asked.CPUs)}
	if asked.Processes > 0 {
		limits.Processes = int(asked.Processes) + initThreads
	}
	if limits == (cgroup.Limits{}) {
		return maxProcesses, nil
	}
	pid, err := l.jail.Pid()
	if err != nil {
		return 0, withAdvice(err)
	}
	group, err := cgroup.Confine(l.Name, pid, limits)
	if err != nil {
		return 0, fmt.Errorf("enforce the policy's limits: %w", err)
	}
	l.group = group
	l.onRelease(func() error {
		l.jail.WaitGone()
		return group.Remove()
	})
	if limits.Processes > 0 {
		maxProcesses = own.Cur
	}
	return maxProcesses, nil
}

// watchLimits starts on the limits that the supervisor enforces itself.
func (l *Live) watchLimits() error {
	if limit := l.Policy.Limits.Time; limit > 0 {
		timer := time.AfterFunc(time.Duration(limit), func() {
			l.noteLimit(limitTime, fmt.Sprintf("stopped at the time limit of %s", limit))
			l.End()
		})
		l.onRelease(func() error { timer.Stop(); return nil })
	}
	watchdog, err := l.newDiskWatchdog()
	if err == nil {
		go watchdog.run()
	}
	return err
}

func (l *Live) noteLimit(name, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limitsHit = append(l.limitsHit, LimitHit{name, text})
	// The limit holds even if the disk is too full to say so.
	_ = l.journal.Append(journal.Event{Kind: KindLimit, Rule: "limits." + name, Summary: text})
}

func (l *Live) hit(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.limitsHit, func(hit LimitHit) bool { return hit.Name == name })
}

// measure is for after the last process has ended.
func (l *Live) measure() (Usage, []LimitHit) {
	cpu, peak := time.Duration(l.used.CPUMicros)*time.Microsecond, l.used.LargestProcess
	if l.group != nil {
		counted, asked := l.group.Usage(), l.Policy.Limits
		if cpu = max(cpu, counted.CPU); counted.PeakMemory > 0 {
			peak = counted.PeakMemory
		}
		for _, name := range counted.Hit {
			l.noteLimit(name, map[string]string{
				limitMemory:    fmt.Sprintf("a process was killed at the memory limit of %s", asked.Memory),
				limitProcesses: fmt.Sprintf("new processes were refused at the limit of %d processes", asked.Processes),
				limitCPUs:      fmt.Sprintf("slowed to the limit of %g cpus", asked.CPUs),
			}[name])
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	usage := Usage{Seconds: time.Since(l.started).Seconds(), CPUSeconds: cpu.Seconds(), PeakMemory: peak}
	for _, hit := range l.limitsHit {
		usage.LimitsHit = append(usage.LimitsHit, hit.Name)
	}
	return usage, l.limitsHit
}
