package release_test

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

var (
	wearSandboxes = flag.Int("wear", 36, "how many sandboxes each wear test goes through")
	wearJobs      = flag.Int("wear.jobs", 6, "how many of them TestWearKills has at a time")
	wearSeed      = flag.Uint64("wear.seed", 1, "the seed of the wear tests")
)

// wearDisks names, for the process that does the wearing, the folder that holds its small disks.
const wearDisks = "SANDPIT_TEST_WEAR_DISKS"

// wear is many sandboxes' lives on one state folder, each with a mishap.
type wear struct {
	*harness.Machine
	// template is a project that each life copies, and the rest are what it may hold afterwards.
	template                  string
	before, edited, committed string
	state, projects, prefix   string
	mounts                    string

	mu    sync.Mutex
	tally map[string]int
	took  map[string]time.Duration
}

// isolated runs the test again in a process that adopts every orphan, and in a mount namespace with two
// small disks. It reports whether this is that process.
func isolated(t *testing.T) bool {
	if os.Getenv(wearDisks) != "" {
		if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
			t.Fatal(err)
		}
		return true
	}
	t.Parallel()
	testenv.Program(t, "unshare", "util-linux")
	harness.NeedCgroup(t)
	d := harness.NewMachine(t)
	self, err := os.Executable()
	d.Must(err)
	args := []string{self, "-test.v", "-test.run=^" + t.Name() + "$",
		fmt.Sprint("-wear=", *wearSandboxes), fmt.Sprint("-wear.jobs=", *wearJobs), fmt.Sprint("-wear.seed=", *wearSeed)}
	if deadline, ok := t.Deadline(); ok {
		args = append(args, fmt.Sprint("-test.timeout=", time.Until(deadline)*99/100))
	}
	cmd := d.Unshared(`for disk in a b; do mkdir $disk; mount -t tmpfs -o size=4m,nr_inodes=600,mode=755 tmpfs $disk; done`, args...)
	cmd.Env = append(os.Environ(), wearDisks+"="+d.Dir, "SANDPIT_TEST_BINARY="+harness.Binary)
	output, err := cmd.StdoutPipe()
	d.Must(err)
	cmd.Stderr = cmd.Stdout
	d.Must(cmd.Start())
	relayAllButPasses(t, output)
	d.Must(cmd.Wait())
	return false
}

func newWear(t *testing.T) *wear {
	w := &wear{Machine: harness.NewMachine(t), prefix: fmt.Sprintf("wear%d-", os.Getpid()), tally: map[string]int{}, took: map[string]time.Duration{}}
	w.template, w.projects, w.state = w.Dir, w.Path("~/projects"), filepath.Join(w.Top, "state")
	w.Write("~/limits.yaml", "version: 1\nlimits: {memory: 1GiB, processes: 200}\n")
	w.Outside(wearProject).OK()
	testenv.Program(t, "git", "git")
	w.Outside("git init -qb main --template= && " + wearCommit).OK()
	w.before = w.Listing(w.template)
	native := *w.Machine
	native.Dir = w.Path("~/native")
	w.Must(os.CopyFS(native.Dir, os.DirFS(w.template)))
	native.Outside(wearEdit).OK()
	w.edited = w.Listing(native.Dir)
	native.Outside(wearCommit).OK()
	w.committed, w.mounts = w.Listing(native.Dir), w.mountTable()
	return w
}

func (w *wear) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally[what]++
}

// live goes through the lives in rounds, and after each looks for what they left.
func (w *wear) live(lives, jobs int, mishapOf func(*life) mishap) {
	start := time.Now()
	for first, round := 0, 16*jobs; first < lives && !w.T.Failed(); first += round {
		var all sync.WaitGroup
		slots, last := make(chan struct{}, jobs), min(first+round, lives)
		for number := first; number < last; number++ {
			slots <- struct{}{}
			all.Go(func() {
				defer func() { <-slots }()
				w.T.Run(fmt.Sprint(number), func(t *testing.T) {
					l := w.newLife(t, fmt.Sprint(number), rand.New(rand.NewPCG(*wearSeed, uint64(number))))
					l.mishap = mishapOf(l)
					stories[number%len(stories)](l)
					l.end()
				})
			})
		}
		all.Wait()
		w.nothingIsLeft()
		w.T.Logf("%d sandboxes in %.0f s", last, time.Since(start).Seconds())
	}
	for _, what := range slices.Sorted(maps.Keys(w.tally)) {
		w.T.Logf("%6d  %s", w.tally[what], what)
	}
}

func (w *wear) nothingIsLeft() {
	w.Eventually("every process to end", func() bool {
		for {
			if pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); pid <= 0 {
				return errors.Is(err, unix.ECHILD)
			}
		}
	})
	if now := w.mountTable(); now != w.mounts {
		w.T.Errorf("the mounts were\n%s\nand are\n%s", w.mounts, now)
	}
	// A sandbox that was killed while it was being made has no name to discard. Prune takes it once it is a minute old.
	halfMade, _ := filepath.Glob(filepath.Join(w.state, "sandboxes", "*"))
	for _, dir := range halfMade {
		w.Must(os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Hour)))
	}
	w.Sandpit("prune", "--all").OK().Says("removed 0 sandboxes", "kept 0")
	if left, _ := filepath.Glob(filepath.Join(w.state, "sandboxes", "*")); len(left) > 0 {
		w.T.Errorf("prune left %v", left)
	}
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "sandpit-"+w.prefix) {
			w.T.Errorf("the cgroup %s is left", path)
		}
		return nil
	})
	w.Must(os.RemoveAll(filepath.Join(w.state, "projects")))
}

// mountTable lists the mounts in and of this test's folders.
func (w *wear) mountTable() string {
	table, err := os.ReadFile("/proc/self/mounts")
	w.Must(err)
	var ours strings.Builder
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, w.Top) || strings.Contains(line, os.Getenv(wearDisks)) {
			ours.WriteString(line)
		}
	}
	return ours.String()
}

// relayAllButPasses keeps a long run's figures from drowning in the names of its subtests.
func relayAllButPasses(t *testing.T, output io.Reader) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if line := strings.TrimSpace(lines.Text()); !strings.HasPrefix(line, "=== ") && !strings.HasPrefix(line, "--- PASS") {
			fmt.Fprintln(t.Output(), line)
		}
	}
}
