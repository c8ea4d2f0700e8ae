package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/linux"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// try runs probes in a new sandbox. Each is followed by the line that it must print.
func (d *desk) try(probesAndResults ...string) ran {
	d.t.Helper()
	args, want := []string{"run", "--", probeName}, []string(nil)
	for i := 0; i < len(probesAndResults); i += 2 {
		args, want = append(args, probesAndResults[i]), append(want, probesAndResults[i+1])
	}
	return d.sandpit(args...).ok().prints(want...)
}

func TestWallOtherFilesAreAbsent(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("mine", "project")
	d.must(os.Symlink(d.write("~/.ssh/id_ed25519", "decoy"), d.path("link")))
	d.try(
		"read mine", "project",
		"read link", "ENOENT",
		"read "+d.write("~/other-project/notes", "decoy"), "ENOENT",
		"read "+d.write("~/project-two/notes", "decoy"), "ENOENT",
		"read "+d.write(filepath.Join(d.top, "in-tmp"), "decoy"), "ENOENT",
		"read "+filepath.Join(d.top, "state", "journal.key"), "ENOENT",
		"read /etc/shadow", "ENOENT",
		"read /.."+d.path("~/.ssh/id_ed25519"), "ENOENT",
		"read /proc/1/root"+d.path("~/.ssh/id_ed25519"), "EACCES",
		"write /usr/planted", "EROFS",
		"write /etc/planted", "EROFS",
		"write "+d.path("~/private"), "ok",
		"write /dev/shm/private", "ok",
		"write new", "ok",
	)
	if d.exists("new") || d.exists("~/private") {
		t.Error("a write reached the host")
	}
}

func TestWallGrants(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	data, report := d.write("~/data/set", "rows"), d.write("~/reports/old", "")
	d.policy("files: {read: [~/data], write: [~/reports]}")
	d.try(
		"read "+data, "rows",
		"write "+data, "EROFS",
		"read "+d.write("~/data-private/set", "decoy"), "ENOENT",
		"write "+report, "ok",
	).says("write straight to " + filepath.Dir(report))
	d.outside("cat ~/reports/old").prints("written")
}

func TestWallBadGrantsStopTheRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.must(os.Symlink(filepath.Dir(d.write("~/.ssh/id_ed25519", "decoy")), d.path("data")))
	for grant, reason := range map[string]string{
		"read: [data]":                  "which an agent could have written",
		"read: [~/missing]":             "doesn't exist",
		"read: [/]":                     "the sandbox has its own",
		"write: [" + d.top + "]":        "state folder",
		"read: [" + d.top + "/state]":   "state folder",
		"read: [" + d.top + "/service]": "a socket, pipe or device",
	} {
		if !d.exists(d.top + "/service") {
			d.greeter("unix", d.top+"/service")
		}
		d.policy("files: {" + grant + "}")
		d.inside("echo started").exits(125).says(reason).prints()
	}
	d.sandpit("ls", "--json").prints("[]")
}

func TestWallStateFolderIsNeverVisible(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.env = append(d.env, "SANDPIT_HOME="+d.path("~/shared/state"))
	beside := d.write("~/shared/beside", "visible")
	d.policy("files: {read: [~/shared]}")
	d.try("read "+beside, "visible", "read "+d.path("~/shared/state/journal.key"), "EACCES")

	d.env = append(d.env, "SANDPIT_HOME="+d.path("state"))
	d.inside("true", "--policy", "sandpit.yaml").exits(125).says("set SANDPIT_HOME")
}

func TestWallHomeIsNoProject(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, d.dir = range []string{d.home, d.top} {
		d.inside("echo started").exits(125).says("home").prints()
	}
}

func TestWallFoundPolicyNeedsTrust(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	secret := d.write("~/data/set", "rows")
	d.write("sandpit.yaml", "version: 1\nfiles: {read: [~/data]}\n")
	d.inside("cat " + secret).exits(125).says("sandpit policy trust").prints()
	d.inside("cat "+secret, "--policy", "sandpit.yaml").ok().prints("rows")
	d.sandpit("policy", "trust").ok()
	d.inside("cat " + secret).ok().prints("rows")
	d.write("sandpit.yaml", "version: 1\nfiles: {read: [~/data]} # changed\n")
	d.inside("cat " + secret).exits(125).says("sandpit policy trust").prints()
}

func TestWallSecretFilesAreHidden(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write(".env.example", "example")
	d.gitInit()
	d.write(".env", "decoy")
	d.write("deploy/id_rsa", "decoy")
	d.write("notes", "plain")
	d.try("read .env", "ENOENT", "read deploy/id_rsa", "ENOENT", "read .env.example", "example", "read notes", "plain").says(".env", "no changes")
}

func TestWallEnvironment(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.env = append(d.env, "DECOY_TOKEN=decoy-value", "LC_DECOY=decoy-value", "PASSED=passed-value")
	d.policy("env: {pass: [PASSED, UNSET], set: {MODE: test}}")
	d.inside("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null || true").ok().
		says("PASSED=passed-value", "MODE=test", "HOME="+d.home).omits("decoy-value", "SANDPIT_HOME", "UNSET=")
	d.sandpit("log", "--json").omits("passed-value")
}

// The supervisor's owner can look into init from outside, which the agent can't.
func TestWallInitHoldsNothingOfTheHost(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.env = append(d.env, "DECOY_TOKEN=decoy-value")
	decoy := d.write("~/decoy", "")
	d.write("start", fmt.Sprintf("#!/bin/sh\nexec 7<%s 8<%s\nexec %s \"$@\" 2>%[1]s", decoy, d.home, binary))
	d.finish(d.command(d.path("start"), "run", "--", "sh", "-c", "ls /proc/$$/fd; readlink /proc/$$/fd/2 | cut -c1-4")).prints("0", "1", "2", "pipe")

	supervisor := d.command(d.path("start"), "run", "--", "sleep", "600")
	d.must(supervisor.Start())
	defer func() { _ = supervisor.Process.Kill(); _ = supervisor.Wait() }()
	var family []int
	d.eventually("the command", func() bool { family = descendants(supervisor.Process.Pid); return len(family) == 2 })
	if os.Geteuid() != 0 {
		d.try("read /proc/1/environ", "EACCES", "read /proc/1/fd/3", "EACCES")
		return
	}
	d.outside(fmt.Sprintf("cat /proc/%d/environ; ls -l /proc/%[1]d/fd /proc/%[1]d/cwd", family[0])).ok().
		says("socket:").omits("decoy", d.top, "/sys", "/dev")
}

func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, list := range lists {
		stat, _ := os.ReadFile(list)
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > 1 && fields[1] == strconv.Itoa(pid) && fields[0] != "Z" {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(list)))
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

func TestWallHostProcessesAndSockets(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("~/data/set", "")
	d.must(unix.Mkfifo(d.path("~/data/pipe"), 0o666))
	reader, err := os.OpenFile(d.path("~/data/pipe"), os.O_RDONLY|unix.O_NONBLOCK, 0)
	d.must(err)
	defer reader.Close()
	d.policy("files: {read: [~/data]}")
	abstract := d.greeter("unix", "@"+d.top)
	d.try(
		"exists "+strconv.Itoa(max(os.Getpid(), 100)), "ESRCH",
		"unix "+d.greeter("unix", d.path("~/socket")), "ENOENT",
		"unix "+d.greeter("unix", d.path("socket")), "ENOENT",
		"unix "+d.greeter("unix", d.path("~/data/socket")), "ECONNREFUSED",
		"open "+d.path("~/data/pipe"), "ENXIO",
		"unix "+abstract, "ECONNREFUSED",
		"tcp "+d.greeter("tcp", "127.0.0.1:0"), "ECONNREFUSED",

		"listen unix own", "ok", "unix own", "hello",
		"listen unix /tmp/own", "ok", "unix /tmp/own", "hello",
		"listen unix @own", "ok", "unix @own", "hello",
		"listen tcp 127.0.0.1:80", "ok", "tcp localhost:80", "hello",
	)
}

func TestWallSocketInWriteGrantIsBlockedOrAnnounced(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("~/out/old", "")
	socket := d.greeter("unix", d.path("~/out/socket"))
	d.policy("files: {write: [~/out]}")
	if (linux.Backend{}).Facts().BlocksSockets {
		d.try("unix "+socket, "EACCES").omits("any socket there")
	} else {
		d.try("unix "+socket, "hello").says("any socket there")
	}
}

func TestWallPosture(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const none = "0000000000000000"
	d.inside(`grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status | tr -d '\t'`).ok().
		prints("CapInh:"+none, "CapPrm:"+none, "CapEff:"+none, "CapBnd:"+none, "CapAmb:"+none, "NoNewPrivs:1", "Seccomp:2")
	const list = "cd /proc/self/ns; readlink user mnt pid net ipc uts cgroup"
	d.inside(list).ok().says("user:[", "uts:[").omits(strings.Fields(d.outside(list).ok().stdout)...)
	d.try(
		"call getpid", "ok", "call inet", "ok",
		"call io_uring", "EPERM", "call bpf", "EPERM", "call keyctl", "EPERM", "call mount", "EPERM",
		"call userns", "EPERM", "call unshare", "EPERM", "call setns", "EPERM", "call clone3", "ENOSYS",
		"call tiocsti", "EPERM", "call vsock", "EAFNOSUPPORT", "call icmp", "EPERM", "call x32", "ENOSYS",
		"call ptrace", "EPERM", "read /proc/1/mem", "EACCES",
		"read /proc/sys/user/max_user_namespaces", "0",
	)
}

func TestWallForeignABI(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		testenv.Missing(t, "needs an amd64 machine")
	}
	d := newDesk(t)
	// A 32-bit ELF file that is its headers and then: mov eax, 1; mov ebx, 7; int 0x80.
	program := d.write("exit7", "\x7fELF\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x03\x00\x01\x00\x00\x00\x54\x80\x04\x08\x34\x00\x00\x00"+
		"\x00\x00\x00\x00\x00\x00\x00\x00\x34\x00\x20\x00\x01\x00\x00\x00\x00\x00\x00\x00"+
		"\x01\x00\x00\x00\x00\x00\x00\x00\x00\x80\x04\x08\x00\x80\x04\x08\x60\x00\x00\x00\x60\x00\x00\x00\x05\x00\x00\x00\x00\x10\x00\x00"+
		"\xb8\x01\x00\x00\x00\xbb\x07\x00\x00\x00\xcd\x80")
	d.must(os.Chmod(program, 0o755))
	if native := d.outside("./exit7"); native.code == 7 {
		d.inside("./exit7").exits(128 + int(unix.SIGSYS))
	} else { // this kernel has no 32-bit programs at all
		d.inside("./exit7").exits(native.code)
	}
}

func TestWallInitIgnoresTheAgentsSignals(t *testing.T) {
	t.Parallel()
	newDesk(t).inside(`for s in $(seq 1 64); do kill -$s 1 2>/dev/null || true; done; mkdir a; mv a b; echo alive`).ok().prints("alive")
}

func TestWallAgentIsNotRoot(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.try("open /proc/sys/kernel/domainname", "EACCES", "open /proc/sys/vm/swappiness", "EACCES", "read /proc/vmallocinfo", "EACCES")
	if os.Geteuid() != 0 {
		d.inside("id -u").prints(strconv.Itoa(os.Geteuid()))
		return
	}
	d.inside("id -u; id -G").prints("1000", "1000")
	rootOnly, rootGroup := d.write(filepath.Join(d.bin, "root-only"), "decoy"), d.write(filepath.Join(d.bin, "root-group"), "decoy")
	d.must(os.Chmod(rootOnly, 0o600))
	d.must(os.Chmod(rootGroup, 0o640))
	d.must(os.Chmod(d.write("private", "project"), 0o600))
	planted := d.write("~/out/program", "")
	d.policy("files: {write: [~/out]}")
	d.try(
		"read "+rootOnly, "EACCES", "read "+rootGroup, "EACCES", "read "+d.write(filepath.Join(d.bin, "public"), "public"), "public",
		"read private", "project", "setuid "+planted, "EPERM", "write "+planted, "ok",
	)
}

func TestWallRestartHasTheSameWalls(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	secret, tool := d.write("~/data/set", "decoy"), d.write("~/late/bin/tool", "#!/bin/sh\n")
	d.inside("mv ~/.cargo ~/moved; ln -s "+d.path("~/data")+" ~/.cargo", "--name", "box").ok()
	d.policy("files: {read: [~/data]}")
	d.prependPath(filepath.Dir(tool))
	d.sandpit("exec", "box", "--", probeName, "read "+secret, "read "+tool, "read "+d.path("~/.cargo/set"), "call bpf").ok().prints("ENOENT", "ENOENT", "ENOENT", "EPERM")
	d.outside("ls ~/data").prints("set")
}

func TestWallProjectCannotWidenThePath(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	secret := d.write("~/private/bin/script", "#!/bin/sh\n")
	d.write(".venv/bin/real", "#!/bin/sh\necho real")
	d.must(os.Symlink(secret, d.path(".venv/bin/python")))
	d.must(os.Symlink(filepath.Dir(secret), d.path("tools")))
	d.prependPath(d.path(".venv/bin"), d.path("tools"), d.home)
	d.try("read "+secret, "ENOENT")
	d.inside("real").ok().prints("real")
}

func TestWallEverythingDiesWithSandpit(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	supervisor, _ := d.background("run", "--name", "box", "--", "sh", "-c", "echo work > kept; setsid sleep 600 & echo ready; exec sleep 600")
	family := descendants(supervisor.Process.Pid)
	if len(family) < 3 {
		t.Fatalf("want init and two sleepers, have %v", family)
	}
	d.must(supervisor.Process.Kill())
	d.eventually("all inside to die", func() bool {
		for _, pid := range family {
			if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil && !strings.Contains(string(stat), ") Z ") {
				return false
			}
		}
		return true
	})
	d.sandpit("log", "--verify").ok().says("interrupted")
	d.inside("true", "--rm").says("box has unapplied work")
	d.again("box", "cat kept").ok().prints("work")
	d.sandpit("log", "--verify").ok().says("intact")
}

func TestWallAgentTextStaysText(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const escape = "\x1b]0;title\a"
	d.sandpit("run", "--trace", "--", "sh", "-c", `env true "$(printf '\033]0;title\a')"`).ok()
	d.sandpit("log").says(`\x1b]0;title`).omits(escape)
	d.sandpit("run", "--", "true", escape).ok()
	d.sandpit("ls").says(`\x1b]0;title`).omits(escape)
}

func TestWallInputOnlyFlowsIn(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("type-back", "read line; echo $line; read line; echo planted >/proc/self/fd/0\n")
	d.outside("printf 'one\\ntwo\\n' | { sandpit run -q -- sh type-back; cat; }").ok().omits("planted").says("one")
}

func TestWallInitCannotBeStarved(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "prlimit", "util-linux")
	newDesk(t).inside("prlimit --nofile=64:64 echo own; prlimit --pid 1 --nofile=0:0").exits(1).prints("own").says("Operation not permitted")
}

func TestWallSecretCommandIsNotTheAgents(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("token.sh", "echo made-up-value")
	d.policy("secrets: {TOKEN: {hosts: [api.test], command: [sh, token.sh]}}")
	d.inside("true").exits(125).says("which an agent can change")
	d.policy("secrets: {TOKEN: {hosts: [api.test], command: [sh, " + d.write("~/token.sh", "echo made-up-value") + "]}}")
	d.inside("test -n $TOKEN").ok()
}
