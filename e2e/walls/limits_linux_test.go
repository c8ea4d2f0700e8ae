package walls_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// hog runs a script under one limit, beside a sandbox that must go on working, and checks what is recorded.
func hog(t *testing.T, name, value, script string) harness.Result {
	t.Helper()
	d := harness.NewMachine(t)
	d.Sandpit("run", "--name", "beside", "--detach").OK()
	d.Policy("limits: {" + name + ": " + value + "}")
	result := d.Inside(script).Says("(limits."+name+")", "CPU ", "peak memory ")
	if events := d.Events("--kind", "limit"); len(events) != 1 || events[0].Rule != "limits."+name {
		t.Errorf("journaled %+v", events)
	}
	var usage struct {
		CPU    float64  `json:"cpu_seconds"`
		Memory int64    `json:"peak_memory"`
		Hit    []string `json:"limits_hit"`
	}
	d.Must(json.Unmarshal(d.Events("--kind", "stop")[0].Detail, &usage))
	if usage.CPU <= 0 || usage.Memory <= 0 || len(usage.Hit) != 1 {
		t.Errorf("usage is %+v", usage)
	}
	d.Again("beside", "probe 'hold 20' 'spawn 5' 'write file'").OK().Prints("ok", "ok", "ok")
	return result
}

func TestLimitTime(t *testing.T) {
	t.Parallel()
	hog(t, "time", "1s", "trap '' TERM; sleep 600").Exits(124)
	harness.NewMachine(t).Inside("true", "--timeout", "10m").OK().Omits("limit")
}

func TestLimitMemory(t *testing.T) {
	t.Parallel()
	harness.NeedCgroup(t)
	hog(t, "memory", "128MiB", "probe 'hold 20'; probe 'hold 400'").Exits(137).Prints("ok")
}

func TestLimitProcesses(t *testing.T) {
	t.Parallel()
	harness.NeedCgroup(t)
	// A shell exits at the first fork that fails, so the outer one reports.
	result := hog(t, "processes", "40", `sh -c 'for i in $(seq 200); do sleep 600 & echo $i >count; done' || read n <count; echo $n`).OK()
	if started, _ := strconv.Atoi(strings.TrimSpace(result.Stdout)); started < 35 || started > 50 {
		t.Errorf("started %d processes", started)
	}
}

func TestLimitCPUs(t *testing.T) {
	t.Parallel()
	harness.NeedCgroup(t)
	hog(t, "cpus", "0.05", `timeout 2 sh -c 'while :; do :; done' || true`).OK()
}

func TestLimitDisk(t *testing.T) {
	t.Parallel()
	const fill = `for i in $(seq 60); do head -c 1048576 /dev/zero >&3; done; sleep 600`
	for name, open := range map[string]string{
		"project": "exec 3>big", "home": "exec 3>~/big", "cache": "exec 3>~/.cache/big", "unlinked": "exec 3>big; rm big",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hog(t, "disk", "16MiB", open+"; "+fill).Exits(137)
		})
	}
}

func TestLimitFloorOfFreeSpace(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "unshare", "util-linux")
	d := harness.NewMachine(t)
	d.Write("~/disk/.keep", "")
	// The small disk is a tmpfs in a mount namespace of the test's own.
	d.Write("~/fill", `#!/bin/sh -e
mount -t tmpfs -o size=100m tmpfs ~/disk
export SANDPIT_HOME=~/disk/state
run() { setpriv --ambient-caps=-all --inh-caps=-all sandpit "$@"; }
run run --workspace copy --name beside --detach
run run --workspace copy --rm -- sh -c 'head -c 97m /dev/zero >big; sleep 600' || echo status $?
run exec beside -- sh -c 'echo working >file; cat file'
run stop beside`)
	d.Outside(`if [ $(id -u) = 0 ]; then unshare -m ~/fill; else unshare -cm --keep-caps ~/fill; fi`).OK().
		Prints("beside", "status 137", "working").Says("is free at", "(limits.disk)")
}

func TestLimitProcessesByDefault(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "prlimit", "util-linux")
	d := harness.NewMachine(t)
	inside := strings.Fields(d.Inside("grep 'Max processes' /proc/self/limits").OK().Stdout)
	if hard, err := strconv.Atoi(inside[3]); err != nil || hard > 8192 {
		t.Errorf("limits inside: %v", inside)
	}
	// The sandbox gets half of the user's own limit.
	d.Outside(`prlimit --nproc=1200 sandpit run -- sh -c 'sh -c "for i in \$(seq 700); do sleep 600 & done" || echo refused'`).OK().Prints("refused")
}

func TestLimitThatCannotBeEnforcedIsAnError(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "unshare", "util-linux")
	d := harness.NewMachine(t)
	d.Policy("limits: {memory: 1GiB}")
	d.Write("~/no-cgroups", "#!/bin/sh -e\nmount -t tmpfs tmpfs /sys/fs/cgroup\nmount -t tmpfs tmpfs /run\nexec sandpit run -- echo started")
	d.Outside(`if [ $(id -u) = 0 ]; then unshare -m ~/no-cgroups; else unshare -cm --keep-caps ~/no-cgroups; fi`).Exits(125).Prints().Says("enforce the policy's limits")
}

func TestLimitCommands(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("script", "#!/bin/sh\necho script")
	d.Policy("commands: [sh, cp, cat]")
	d.Inside("echo listed | cat; cp /bin/ls ./copy; ls || echo $?; ./copy || echo $?; ./script || echo $?").OK().Prints("listed", "126", "126", "126")
	d.Sandpit("run", "--", "ls").Exits(126).Says("`commands` must list")
	d.Policy("commands: [sh, ./script]")
	d.Inside("./script").OK().Prints("script")
	for _, none := range []string{"commands: []", "commands:"} {
		d.Policy(none)
		d.Inside("true").Exits(126)
	}
	d.Policy("commands: [no-such-program]")
	d.Inside("true").Exits(125).Says("no-such-program")
}
