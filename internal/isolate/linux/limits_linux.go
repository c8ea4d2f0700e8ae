package linux

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/cgroup"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// initThreads are added to a limit on processes, so that the agent gets what was asked for.
const initThreads = 10

// confine puts init in a cgroup if the limits need one, and returns the rlimit on processes.
func (i *instance) confine(asked spec.Limits) (maxProcesses uint64, err error) {
	var own unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &own); err != nil {
		return 0, err
	}
	// The sandbox's processes also count towards the user's own limit, so half of that stays theirs.
	maxProcesses = min(uint64(asked.DefaultProcesses), own.Cur/2)
	limits := cgroup.Limits{Memory: asked.Memory, CPUs: asked.CPUs}
	if asked.Processes > 0 {
		limits.Processes, maxProcesses = asked.Processes+initThreads, own.Cur
	}
	if limits == (cgroup.Limits{}) {
		return maxProcesses, nil
	}
	pid, err := i.pid()
	if err != nil {
		return 0, withAdvice(err)
	}
	if i.group, err = cgroup.Confine(i.options.Name, pid, limits); err != nil {
		return 0, fmt.Errorf("enforce the policy's limits: %w", err)
	}
	return maxProcesses, nil
}

func (i *instance) Close() (isolate.Usage, error) {
	used := i.shutDown()
	usage := isolate.Usage{
		CPU: time.Duration(used.CPUMicros) * time.Microsecond, PeakMemory: used.LargestProcess, Unrouted: used.Unrouted,
	}
	if i.group == nil {
		return usage, nil
	}
	counted := i.group.Usage()
	if usage.CPU, usage.LimitsHit = max(usage.CPU, counted.CPU), counted.Hit; counted.PeakMemory > 0 {
		usage.PeakMemory = counted.PeakMemory
	}
	i.waitGone()
	return usage, i.group.Remove()
}

// shutDown kills every process of the agent's. The kernel takes the namespaces down in its own time.
func (i *instance) shutDown() wire.Usage {
	i.mu.Lock()
	emptied := i.emptied
	i.mu.Unlock()
	if emptied != nil {
		// Taking the namespaces down slows all else, and a supervisor has its own last steps to take.
		time.AfterFunc(5*time.Millisecond, i.init.Close)
		return *emptied
	}
	defer i.init.Close()
	if i.raised.Load() {
		if reply, _, err := i.call(wire.Request{Op: wire.OpShutdown}, nil, nil); err == nil {
			return *reply.Usage
		}
	}
	i.kill()
	return wire.Usage{}
}

// waitGone returns once init too has left the host.
func (i *instance) waitGone() {
	i.init.Socket.Close()
	<-i.init.Gone
}

func (i *instance) kill() {
	i.init.Kill()
	i.waitGone()
}
