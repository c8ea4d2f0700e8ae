package sandbox

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/diskwatch"
	"github.com/sandpit-project/sandpit/internal/journal"
)

// Limits are named by their keys in the policy.
const (
	limitTime      = "time"
	limitMemory    = "memory"
	limitCPUs      = "cpus"
	limitProcesses = "processes"
	limitDisk      = "disk"
	limitCost      = "cost"
	// limitHiding has no key: it ends a sandbox whose secrets can't be kept covered.
	limitHiding = "hiding"
)

// LimitHit is a limit that the sandbox ran into.
type LimitHit struct {
	Name string
	// Text says what happened, in a sentence.
	Text string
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
	disks := diskwatch.Config{
		Writable: append([]string{l.Dir()}, l.Plan.WriteThrough...), Shared: slices.Clone(l.Plan.WriteThrough),
		Limit: l.Policy.Limits.Disk, Own: func() int64 { return l.DiskUse() - l.BaseSize + l.walls.Unlinked() },
	}
	if l.SharedCache {
		disks.Shared = append(disks.Shared, l.Plan.Caches)
	}
	if l.Agents.Personal && l.Policy.Profiles != nil {
		disks.Shared = append(disks.Shared, l.store.kept(l.Project).History())
	}
	watchdog, err := diskwatch.New(disks)
	if err != nil {
		return err
	}
	go func() {
		if reason := watchdog.Wait(l.ending); reason != "" {
			l.noteLimit(limitDisk, reason)
			l.end(0) // a grace period would be spent writing
		}
	}()
	return nil
}

func (l *Live) keepCovering() {
	if err := l.covers.Keep(l.ending, l.walls.Cover); err != nil && !l.isEnding() {
		l.noteLimit(limitHiding, "stopped, since a secret may lie open: "+err.Error())
		l.end(0)
	}
}

func (l *Live) noteLimit(name, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limitsHit = append(l.limitsHit, LimitHit{name, text})
	// The limit holds even if the disk is too full to say so.
	_ = l.journal.Append(journal.Event{Kind: journal.KindLimit, Rule: "limits." + name, Summary: text})
}

func (l *Live) hit(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.limitsHit, func(hit LimitHit) bool { return hit.Name == name })
}

// measure is for after the last process has ended.
func (l *Live) measure() (Usage, []LimitHit) {
	for _, name := range l.used.LimitsHit {
		asked := l.Policy.Limits
		l.noteLimit(name, map[string]string{
			limitMemory:    fmt.Sprintf("a process was killed at the memory limit of %s", asked.Memory),
			limitProcesses: fmt.Sprintf("new processes were refused at the limit of %d processes", asked.Processes),
			limitCPUs:      fmt.Sprintf("slowed to the limit of %g cpus", asked.CPUs),
		}[name])
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	usage := Usage{
		Seconds: time.Since(l.started).Seconds(), CPUSeconds: l.used.CPU.Seconds(), PeakMemory: l.used.PeakMemory,
	}
	for _, hit := range l.limitsHit {
		usage.LimitsHit = append(usage.LimitsHit, hit.Name)
	}
	return usage, l.limitsHit
}
