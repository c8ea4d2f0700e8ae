package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Limits are ceilings for a group as a whole. Zero is no limit.
type Limits struct {
	Memory    int64 // bytes, swap included
	CPUs      float64
	Processes int // threads count too
}

// Usage is what a group has used so far; zero where the kernel doesn't say.
type Usage struct {
	CPU        time.Duration
	PeakMemory int64
	Hit        []string // "memory", "processes", "cpus" (throttled)
}

// Group is one sandbox's cgroup: a folder in each hierarchy that it uses.
type Group struct {
	folders []*folder
	scope   *scope
}

// Confine makes a group and moves pid into it. The process must have no children yet.
// After an error it may be partly confined, and the caller must end it.
func Confine(name string, pid int, limits Limits) (*Group, error) {
	group := &Group{}
	if err := group.confine(folderName(name), pid, limits); err != nil {
		return nil, errors.Join(fmt.Errorf("enforce the limits: %w", err), group.remove(0))
	}
	return group, nil
}

func (g *Group) confine(name string, pid int, limits Limits) error {
	if pid <= 0 {
		return fmt.Errorf("%d is no process id", pid)
	}
	if err := limits.check(); err != nil {
		return err
	}
	places, err := g.findPlaces(limits.controllers(), pid)
	if err != nil {
		return err
	}
	for _, place := range places {
		if err := g.enter(place, name, pid, limits); err != nil && len(place.needed) > 0 {
			return err
		}
	}
	return nil
}

// enter holds the place's lock throughout, or another supervisor could sweep the new
// folder away, or move pid out of it again while it makes room.
func (g *Group) enter(p place, name string, pid int, limits Limits) error {
	lock, err := lockPlace(p.dir, timeout)
	if err != nil {
		return err
	}
	defer lock.Close()
	if p.v2 {
		if err := p.enableControllers(); err != nil {
			return err
		}
	}
	f, err := makeFolder(p, name)
	if err != nil {
		return err
	}
	g.folders = append(g.folders, f)
	for _, controller := range p.needed {
		for _, s := range limits.settings(controller, p.v2) {
			if err := s.apply(f.dir); err != nil {
				return err
			}
		}
	}
	return move(pid, f.dir)
}

// Probe says why Confine could not enforce such limits here. It moves none of the user's processes.
func Probe(limits Limits) error {
	group := &Group{}
	_, err := group.findPlaces(limits.controllers())
	return errors.Join(err, group.Remove())
}

// Usage may be called until Remove, also after the last process has ended.
func (g *Group) Usage() Usage {
	var usage Usage
	for _, f := range g.folders {
		cpu, peak, kills := time.Duration(f.number("cpuacct.usage")), "memory.max_usage_in_bytes",
			f.field("memory.oom_control", "oom_kill")
		if f.v2 {
			cpu, peak, kills = time.Duration(f.field("cpu.stat", "usage_usec"))*time.Microsecond, "memory.peak",
				f.field("memory.events", "oom")
		}
		usage.CPU = max(usage.CPU, cpu)
		usage.PeakMemory = max(usage.PeakMemory, f.number(peak))
		hit := func(limit, controller string, times int64) {
			if times > 0 && slices.Contains(f.needed, controller) {
				usage.Hit = append(usage.Hit, limit)
			}
		}
		hit("memory", "memory", kills)
		hit("processes", "pids", f.field("pids.events", "max"))
		hit("cpus", "cpu", f.field("cpu.stat", "nr_throttled"))
	}
	return usage
}

// Remove deletes the group once its processes have ended, and beside it any empty
// group whose supervisor was killed. It ends no process of the sandbox.
func (g *Group) Remove() error { return g.remove(timeout) }

func (g *Group) remove(wait time.Duration) error {
	var errs []error
	for _, f := range g.folders {
		errs = append(errs, f.remove(wait))
		sweep(f.parent)
	}
	if g.scope != nil {
		g.scope.release()
	}
	*g = Group{}
	return errors.Join(errs...)
}

// folderName is unique, and valid both as a folder and as a systemd unit.
func folderName(name string) string {
	plain := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	return folderPrefix + plain[:min(len(plain), 64)] + "-" + strings.ToLower(rand.Text()[:10])
}

// timeout bounds each wait for the kernel, systemd or another supervisor.
const timeout = 10 * time.Second

// poll calls done at least once, until it reports true or the time is up.
func poll(wait time.Duration, done func() bool) bool {
	deadline := time.Now().Add(wait)
	for pause := 100 * time.Microsecond; !done(); pause = min(2*pause, 20*time.Millisecond) {
		if !time.Now().Before(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
