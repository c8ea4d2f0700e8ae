package cgroup

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// job is a shell that waits to be confined before it runs its script.
type job struct {
	*exec.Cmd
	gate   io.Closer
	output bytes.Buffer
}

func startJob(t *testing.T, script string) *job {
	t.Helper()
	j := &job{Cmd: exec.Command("/bin/sh", "-c", "read go; "+script)}
	j.Stdout, j.Stderr = &j.output, &j.output
	j.gate, _ = j.StdinPipe()
	if err := j.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.kill)
	return j
}

func (j *job) finish() error { j.gate.Close(); return j.Wait() }
func (j *job) kill()         { _ = j.Process.Kill(); _ = j.Wait() }

var everyLimit = Limits{Memory: 256 << 20, CPUs: 4, Processes: 100}

var probed = sync.OnceValue(func() error { return Probe(everyLimit) })

func needCgroups(t *testing.T) {
	t.Helper()
	if err := probed(); err != nil {
		testenv.Missing(t, "needs a delegated cgroup: "+err.Error())
	}
}

func confined(t *testing.T, limits Limits, script string) (*job, *Group) {
	t.Helper()
	needCgroups(t)
	j := startJob(t, script)
	group, err := Confine(t.Name(), j.Process.Pid, limits)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		j.kill()
		if err := group.Remove(); err != nil {
			t.Error(err)
		}
	})
	return j, group
}

func TestMemoryHogIsKilledOnlyPastItsLimit(t *testing.T) {
	const hog = "exec dd if=/dev/zero of=/dev/null bs=48M count=1 iflag=fullblock"
	j, group := confined(t, Limits{Memory: 16<<20 + 1}, hog)
	if err := j.finish(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("past the limit: %v", err)
	}
	if usage := group.Usage(); !slices.Equal(usage.Hit, []string{"memory"}) || usage.PeakMemory > 17<<20 {
		t.Errorf("past the limit: %+v", usage)
	}
	j, group = confined(t, Limits{Memory: 256 << 20}, hog)
	if err := j.finish(); err != nil {
		t.Errorf("within the limit: %v", err)
	}
	if usage := group.Usage(); len(usage.Hit) > 0 || usage.PeakMemory < 48<<20 || usage.CPU <= 0 {
		t.Errorf("within the limit: %+v", usage)
	}
}

func TestForksFailOnlyPastTheLimit(t *testing.T) {
	const threeDeep = `sh -c 'sh -c "echo deep; :" || exit; :' || exit; :`
	for limit, hit := range map[int][]string{2: {"processes"}, 3: nil} {
		j, group := confined(t, Limits{Processes: limit}, threeDeep)
		err := j.finish()
		if got := group.Usage().Hit; !slices.Equal(got, hit) || (err == nil) != (hit == nil) {
			t.Errorf("limit %d: hit %v, %v, %s", limit, got, err, &j.output)
		}
	}
}

func TestBusyLoopIsThrottled(t *testing.T) {
	j, group := confined(t, Limits{CPUs: 0.02}, `i=0; while [ $i -lt 1000000 ]; do i=$((i+1)); done`)
	j.gate.Close()
	if !poll(time.Minute, func() bool { return slices.Contains(group.Usage().Hit, "cpus") }) {
		t.Errorf("never throttled: %+v", group.Usage())
	}
	j, group = confined(t, everyLimit, "true")
	if err := j.finish(); err != nil || len(group.Usage().Hit) > 0 {
		t.Errorf("within the limit: %v, %+v", err, group.Usage())
	}
}

func TestSandboxesOfOneSupervisorStayApart(t *testing.T) {
	needCgroups(t)
	jobs, groups := make([]*job, 6), make([]*Group, 6)
	var wg sync.WaitGroup
	for i := range jobs {
		jobs[i] = startJob(t, "true")
		wg.Go(func() {
			var err error
			if groups[i], err = Confine("same/../name", jobs[i].Process.Pid, everyLimit); err != nil {
				t.Error(err)
			}
		})
	}
	if wg.Wait(); t.Failed() {
		return
	}
	for i, group := range groups {
		folders := group.folders
		for _, f := range folders {
			if got := read(filepath.Join(f.dir, "cgroup.procs")); got != strconv.Itoa(jobs[i].Process.Pid) {
				t.Errorf("%s holds %q, want only %d", f.dir, got, jobs[i].Process.Pid)
			}
			below := func(own string) bool { return strings.TrimSuffix(own, "/"+callersLeaf) == filepath.Dir(f.dir) }
			if own := groupsOf("self"); group.scope == nil && !below(own[unified]) && !slices.ContainsFunc(append(f.needed, "cpuacct"), func(c string) bool { return below(own[c]) }) {
				t.Errorf("%s is not below any of %v", f.dir, own)
			}
		}
		jobs[i].kill()
		if err := group.Remove(); err != nil || exists(folders[0].dir) {
			t.Errorf("%s is left: %v", folders[0].dir, err)
		}
	}
}

// TestMain can also play a supervisor, which confines a process, says where, and waits to be killed.
func TestMain(m *testing.M) {
	pid, err := strconv.Atoi(os.Getenv("SANDPIT_TEST_CONFINE"))
	if err != nil {
		os.Exit(m.Run())
	}
	group := must(Confine("killed", pid, everyLimit))
	fmt.Println(group.folders[0].dir)
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = group.Remove()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhatAKilledSupervisorLeftIsSweptButNothingInUse(t *testing.T) {
	ended, inUse := confined(t, everyLimit, "true")
	ended.kill()

	orphan := startJob(t, "true")
	supervisor := exec.Command(os.Args[0])
	supervisor.Env, supervisor.Stderr = append(os.Environ(), "SANDPIT_TEST_CONFINE="+strconv.Itoa(orphan.Process.Pid)), os.Stderr
	defer must(supervisor.StdinPipe()).Close()
	said := bufio.NewReader(must(supervisor.StdoutPipe()))
	if err := supervisor.Start(); err != nil {
		t.Fatal(err)
	}
	left := strings.TrimSpace(must(said.ReadString('\n')))
	_ = supervisor.Process.Kill()
	_ = supervisor.Wait()

	sweepOnce := func() {
		j, group := confined(t, everyLimit, "true")
		j.kill()
		if err := group.Remove(); err != nil {
			t.Fatal(err)
		}
	}
	if sweepOnce(); !exists(left) {
		t.Fatalf("%s is gone, though a process is in it", left)
	}
	orphan.kill()
	if !poll(timeout, func() bool { sweepOnce(); return !exists(left) }) {
		t.Errorf("%s was not swept", left)
	}
	if !exists(inUse.folders[0].dir) {
		t.Error("an empty group was swept while its supervisor held it")
	}
}

func TestScopeComesOnlyFromSystemd(t *testing.T) {
	_, group := confined(t, everyLimit, "true")
	if want := os.Getenv("SANDPIT_TEST_WANT_SCOPE") != ""; want && group.scope == nil {
		t.Errorf("%s is in no scope", group.folders[0].dir)
	}
	if group.scope != nil && !strings.HasSuffix(filepath.Dir(group.folders[len(group.folders)-1].dir), ".scope") {
		t.Errorf("the group is not in its scope %s", group.scope.dir)
	}
}

func TestImpossibleRequestsAreRefused(t *testing.T) {
	needCgroups(t)
	j := startJob(t, "true")
	for want, limits := range map[string]Limits{
		"no limit": {}, "at least 1MiB": {Memory: -1}, "0.001 CPUs": {CPUs: 0.001}, "NaN CPUs": {CPUs: math.NaN()}, "-1 processes": {Processes: -1},
	} {
		if _, err := Confine("bad", j.Process.Pid, limits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", limits, err, want)
		}
	}
	// To the kernel, 0 is the caller itself.
	if _, err := Confine("bad", 0, everyLimit); err == nil || !strings.Contains(err.Error(), "no process id") {
		t.Errorf("pid 0: %v", err)
	}
}

func TestLimitThatDoesNotTakeIsAnError(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("/dev/null", filepath.Join(dir, "pids.max")); err != nil {
		t.Fatal(err)
	}
	if err := (setting{file: "pids.max", value: "5"}).apply(dir); err == nil || !strings.Contains(err.Error(), "doesn't enforce") {
		t.Errorf("got %v", err)
	}
}
