package e2e

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/isolate/cgroup"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func needCgroup(t *testing.T) {
	t.Helper()
	if err := cgroup.Probe(cgroup.Limits{Memory: 1 << 30, CPUs: 1, Processes: 100}); err != nil {
		testenv.Missing(t, "needs a cgroup of the user's own: "+err.Error())
	}
}

// hog runs a script under one limit, beside a sandbox that must go on working, and checks what is recorded.
func hog(t *testing.T, name, value, script string) ran {
	t.Helper()
	d := newDesk(t)
	d.sandpit("run", "--name", "beside", "--detach").ok()
	d.policy("limits: {" + name + ": " + value + "}")
	result := d.inside(script).says("(limits."+name+")", "CPU ", "peak memory ")
	if events := d.events("--kind", "limit"); len(events) != 1 || events[0].Rule != "limits."+name {
		t.Errorf("journaled %+v", events)
	}
	var usage struct {
		CPU    float64  `json:"cpu_seconds"`
		Memory int64    `json:"peak_memory"`
		Hit    []string `json:"limits_hit"`
	}
	d.must(json.Unmarshal(d.events("--kind", "stop")[0].Detail, &usage))
	if usage.CPU <= 0 || usage.Memory <= 0 || len(usage.Hit) != 1 {
		t.Errorf("usage is %+v", usage)
	}
	d.again("beside", "probe 'hold 20' 'spawn 5' 'write file'").ok().prints("ok", "ok", "ok")
	return result
}

func TestLimitTime(t *testing.T) {
	t.Parallel()
	hog(t, "time", "1s", "trap '' TERM; sleep 600").exits(124)
	newDesk(t).inside("true", "--timeout", "10m").ok().omits("limit")
}

func TestLimitMemory(t *testing.T) {
	t.Parallel()
	needCgroup(t)
	hog(t, "memory", "128MiB", "probe 'hold 20'; probe 'hold 400'").exits(137).prints("ok")
}

func TestLimitProcesses(t *testing.T) {
	t.Parallel()
	needCgroup(t)
	// A shell exits at the first fork that fails, so the outer one reports.
	result := hog(t, "processes", "40", `sh -c 'for i in $(seq 200); do sleep 600 & echo $i >count; done' || read n <count; echo $n`).ok()
	if started, _ := strconv.Atoi(strings.TrimSpace(result.stdout)); started < 35 || started > 50 {
		t.Errorf("started %d processes", started)
	}
}

func TestLimitCPUs(t *testing.T) {
	t.Parallel()
	needCgroup(t)
	hog(t, "cpus", "0.05", `timeout 2 sh -c 'while :; do :; done' || true`).ok()
}

func TestLimitDisk(t *testing.T) {
	t.Parallel()
	const fill = `for i in $(seq 60); do head -c 1048576 /dev/zero >&3; done; sleep 600`
	for name, open := range map[string]string{
		"project": "exec 3>big", "home": "exec 3>~/big", "cache": "exec 3>~/.cache/big", "unlinked": "exec 3>big; rm big",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hog(t, "disk", "16MiB", open+"; "+fill).exits(137)
		})
	}
}

func TestLimitFloorOfFreeSpace(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "unshare", "util-linux")
	d := newDesk(t)
	d.write("~/disk/.keep", "")
	// The small disk is a tmpfs in a mount namespace of the test's own.
	d.write("~/fill", `#!/bin/sh -e
mount -t tmpfs -o size=100m tmpfs ~/disk
export SANDPIT_HOME=~/disk/state
run() { setpriv --ambient-caps=-all --inh-caps=-all sandpit "$@"; }
run run --workspace copy --name beside --detach
run run --workspace copy --rm -- sh -c 'head -c 97m /dev/zero >big; sleep 600' || echo status $?
run exec beside -- sh -c 'echo working >file; cat file'
run stop beside`)
	d.outside(`if [ $(id -u) = 0 ]; then unshare -m ~/fill; else unshare -cm --keep-caps ~/fill; fi`).ok().
		prints("beside", "status 137", "working").says("is free at", "(limits.disk)")
}

func TestLimitProcessesByDefault(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "prlimit", "util-linux")
	d := newDesk(t)
	inside := strings.Fields(d.inside("grep 'Max processes' /proc/self/limits").ok().stdout)
	if hard, err := strconv.Atoi(inside[3]); err != nil || hard > 8192 {
		t.Errorf("limits inside: %v", inside)
	}
	// The sandbox gets half of the user's own limit.
	d.outside(`prlimit --nproc=1200 sandpit run -- sh -c 'sh -c "for i in \$(seq 700); do sleep 600 & done" || echo refused'`).ok().prints("refused")
}

func TestLimitThatCannotBeEnforcedIsAnError(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "unshare", "util-linux")
	d := newDesk(t)
	d.policy("limits: {memory: 1GiB}")
	d.write("~/no-cgroups", "#!/bin/sh -e\nmount -t tmpfs tmpfs /sys/fs/cgroup\nmount -t tmpfs tmpfs /run\nexec sandpit run -- echo started")
	d.outside(`if [ $(id -u) = 0 ]; then unshare -m ~/no-cgroups; else unshare -cm --keep-caps ~/no-cgroups; fi`).exits(125).prints().says("enforce the policy's limits")
}

func TestLimitCommands(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("script", "#!/bin/sh\necho script")
	d.policy("commands: [sh, cp, cat]")
	d.inside("echo listed | cat; cp /bin/ls ./copy; ls || echo $?; ./copy || echo $?; ./script || echo $?").ok().prints("listed", "126", "126", "126")
	d.sandpit("run", "--", "ls").exits(126).says("`commands` must list")
	d.policy("commands: [sh, ./script]")
	d.inside("./script").ok().prints("script")
	for _, none := range []string{"commands: []", "commands:"} {
		d.policy(none)
		d.inside("true").exits(126)
	}
	d.policy("commands: [no-such-program]")
	d.inside("true").exits(125).says("no-such-program")
}
