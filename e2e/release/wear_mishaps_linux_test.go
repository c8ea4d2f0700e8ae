package release_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// TestWearKills sends SIGKILL to run, exec, snapshot, apply, undo and discard at random points.
// The seed fixes each sandbox's story, and the share of a command's usual time after which it dies.
func TestWearKills(t *testing.T) {
	if !isolated(t) {
		return
	}
	w := newWear(t)
	// These start short, as the project's own writes come well before the command's end.
	w.took["apply writing"], w.took["undo writing"] = 5*time.Millisecond, 5*time.Millisecond
	w.live(*wearSandboxes, *wearJobs, func(l *life) mishap { return l.kill })
	if w.tally["kills landed"] == 0 {
		t.Error("no kill landed")
	}
}

func (l *life) kill(args ...string) (finished bool) {
	verb, cmd := args[0], l.Command(harness.Binary, args...)
	// Writing is a small part of these two, so half of their kills are timed from the first write.
	clock, begun := verb, func() {}
	if (verb == "apply" || verb == "undo") && l.random.IntN(2) == 0 {
		clock, begun = verb+" writing", l.firstWrite()
	}
	share := l.random.Float64()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	l.Must(cmd.Start())
	begun()
	start, span := time.Now(), l.wear.usualTime(clock, 1)
	if span > 0 {
		defer time.AfterFunc(time.Duration(share*float64(span)), func() { _ = cmd.Process.Kill() }).Stop()
	}
	err := cmd.Wait()
	switch {
	case err == nil && span == 0:
		l.wear.mu.Lock()
		defer l.wear.mu.Unlock()
		l.wear.took[clock] = time.Since(start)
	case err == nil:
		l.wear.usualTime(clock, 0.7)
		l.wear.count(verb + " finished before its kill")
	case cmd.ProcessState.ExitCode() == -1:
		l.wear.usualTime(clock, 1.1)
		l.wear.count(verb + " killed")
		l.wear.count("kills landed")
		l.killed = true
	default:
		l.T.Fatalf("%v failed after %s: %v\n%s", args, time.Since(start), err, &output)
	}
	return err == nil
}

// usualTime scales and returns the span in which a command is killed, which starts as the time of one that was left alone.
// It grows with each kill and shrinks with each miss, so it covers the whole command, and about one kill in five comes too late.
func (w *wear) usualTime(clock string, scale float64) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.took[clock] = time.Duration(float64(w.took[clock]) * scale)
	return w.took[clock]
}

// firstWrite returns a function that waits until an entry of the project's top folder comes or goes.
func (l *life) firstWrite() (wait func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	l.Must(err)
	events := os.NewFile(uintptr(fd), "inotify")
	l.T.Cleanup(func() { events.Close() })
	_, err = unix.InotifyAddWatch(fd, l.Dir, unix.IN_CREATE|unix.IN_DELETE)
	l.Must(err)
	return func() {
		l.Must(events.SetReadDeadline(time.Now().Add(harness.Timeout)))
		_, err := events.Read(make([]byte, 4096))
		l.Must(err)
	}
}

// TestWearFullDisks runs each command with next to no blocks or inodes left, for the state, the project or both.
func TestWearFullDisks(t *testing.T) {
	if !isolated(t) {
		return
	}
	a, b := filepath.Join(os.Getenv(wearDisks), "a"), filepath.Join(os.Getenv(wearDisks), "b")
	for _, layout := range []struct{ name, state, projects, full string }{{"state", a, b, a}, {"project", a, b, b}, {"both", a, a, a}} {
		t.Run(layout.name, func(t *testing.T) {
			w := newWear(t)
			w.state, w.projects = filepath.Join(layout.state, "state"), filepath.Join(layout.projects, "projects")
			w.Env = append(w.Env, "SANDPIT_HOME="+w.state)
			w.live(*wearSandboxes/3, 1, func(l *life) mishap {
				l.T.Cleanup(func() { _ = os.RemoveAll(filepath.Join(w.state, "projects")) })
				return func(args ...string) bool { return l.starve(layout.full, args) }
			})
			if w.tally["refused for want of space"] == 0 {
				t.Error("no command ran out of space")
			}
		})
	}
}

func (l *life) starve(disk string, args []string) (finished bool) {
	filler := filepath.Join(disk, "filler")
	defer os.RemoveAll(filler)
	l.Must(fill(filler, l.random))
	result := l.Sandpit(args...)
	if result.Code == 0 {
		l.wear.count("finished on a full disk")
		return true
	}
	// Discarding is how a user gets the space back.
	if said := strings.ToLower(result.Stderr); args[0] == "discard" || !strings.Contains(said, "space") && !strings.Contains(said, "limits.disk") {
		result.Fail("want success, or a failure that blames the disk")
	}
	l.wear.count("refused for want of space")
	return false
}

// fill takes all but a few of a disk's blocks, or of its inodes.
func fill(dir string, random *rand.Rand) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	spare := uint64(random.IntN(1 << (1 + random.IntN(6))))
	if random.IntN(2) == 0 {
		return errors.Join(err, os.WriteFile(filepath.Join(dir, "blocks"), make([]byte, (disk.Bavail-spare)*uint64(disk.Bsize)), 0o600))
	}
	for i := spare; i < disk.Ffree && err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600)
	}
	return err
}
