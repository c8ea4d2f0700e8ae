// Package diskwatch notices a sandbox that passes its disk limit or is filling a disk. Reading the free
// space is cheap and walking the sandbox's files isn't, so the first decides when to do the second.
package diskwatch

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

const (
	interval = 100 * time.Millisecond
	// The floor of free space is a twentieth of a disk, and at most this.
	maxFloor = 1 << 30
	// noticeable is the least loss of space that is held against a sandbox.
	noticeable = 4 << 20
)

// Config says what to watch.
type Config struct {
	// Writable are the host paths that the sandbox writes to. Their disks are watched.
	Writable []string
	// Limit, unless zero, is the most that it may use.
	Limit policy.Bytes
	// Own is what its own files take. Of the Shared folders, only the growth counts.
	Own    func() int64
	Shared []string
}

// Watchdog watches one start of a sandbox.
type Watchdog struct {
	Config
	disks      []disk
	sharedBase int64

	used     int64
	nextWalk time.Time
}

// space is what a file system has.
type space struct {
	id                             [2]int32
	size, free, inodes, freeInodes int64
}

type disk struct {
	path    string
	atStart space
	// atWalk is what was free when the files were last walked.
	atWalk int64
}

// New notes how things stand.
func New(config Config) (*Watchdog, error) {
	w := &Watchdog{Config: config}
	for _, path := range config.Writable {
		now, err := spaceAt(path)
		if err != nil {
			return nil, fmt.Errorf("watch the free space of %s: %w", path, err)
		}
		if !slices.ContainsFunc(w.disks, func(d disk) bool { return d.atStart.id == now.id }) {
			w.disks = append(w.disks, disk{path, now, now.free})
		}
	}
	if w.Limit > 0 {
		w.sharedBase = w.sharedUse()
	}
	return w, nil
}

// Wait returns why the sandbox must stop, or "" once ending is closed.
func (w *Watchdog) Wait(ending <-chan struct{}) (reason string) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for reason == "" {
		select {
		case <-ending:
			return ""
		case <-ticker.C:
			reason = w.check()
		}
	}
	return reason
}

func (w *Watchdog) check() string {
	limit := int64(w.Limit)
	for i := range w.disks {
		d := &w.disks[i]
		now, err := spaceAt(d.path)
		if err != nil {
			continue
		}
		free, floor, inodeFloor := now.free, min(d.atStart.size/20, maxFloor), d.atStart.inodes/100
		lost, low := d.atStart.free-free, free < floor
		if fell := d.atWalk - free; low && fell > noticeable ||
			limit > 0 && (fell > limit-w.used || time.Now().After(w.nextWalk)) {
			w.walk()
			d.atWalk = free
		}
		switch {
		case limit > 0 && w.used > limit:
			return fmt.Sprintf("stopped at the disk limit of %s, having written %s", w.Limit, textfile.Size(w.used))
		// Of several sandboxes on a disk, the one that took the space stops. Further down, so does any that writes.
		case low && lost > noticeable && (w.used > lost/2 || free < floor/2 && w.used > noticeable):
			return fmt.Sprintf("stopped at the disk limit: only %s is free at %s; make room there",
				textfile.Size(free), d.path)
		case now.freeInodes < inodeFloor && d.atStart.freeInodes-now.freeInodes > inodeFloor/2:
			return fmt.Sprintf(
				"stopped at the disk limit: the disk at %s has almost no inodes left; remove files there", d.path)
		}
	}
	return ""
}

func (w *Watchdog) walk() {
	start := time.Now()
	w.used = w.Own() + max(w.sharedUse()-w.sharedBase, 0)
	w.nextWalk = time.Now().Add(max(time.Second, 20*time.Since(start)))
}

func (w *Watchdog) sharedUse() (total int64) {
	for _, dir := range w.Shared {
		size, _ := workspace.DiskUse(dir) // it changes under the walk
		total += size
	}
	return total
}
