package walls_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/isolate/linux"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestWallOtherFilesAreAbsent(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("mine", "project")
	d.Must(os.Symlink(d.Write("~/.ssh/id_ed25519", "decoy"), d.Path("link")))
	d.Try(
		"read mine", "project",
		"read link", "ENOENT",
		"read "+d.Write("~/other-project/notes", "decoy"), "ENOENT",
		"read "+d.Write("~/project-two/notes", "decoy"), "ENOENT",
		"read "+d.Write(filepath.Join(d.Top, "in-tmp"), "decoy"), "ENOENT",
		"read "+filepath.Join(d.Top, "state", "journal.key"), "ENOENT",
		"read /etc/shadow", "ENOENT",
		"read /.."+d.Path("~/.ssh/id_ed25519"), "ENOENT",
		"read /proc/1/root"+d.Path("~/.ssh/id_ed25519"), "EACCES",
		"write /usr/planted", "EROFS",
		"write /etc/planted", "EROFS",
		"write "+d.Path("~/private"), "ok",
		"write /dev/shm/private", "ok",
		"write new", "ok",
	)
	if d.Exists("new") || d.Exists("~/private") {
		t.Error("a write reached the host")
	}
}

func TestWallGrants(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	data, report := d.Write("~/data/set", "rows"), d.Write("~/reports/old", "")
	d.Policy("files: {read: [~/data], write: [~/reports]}")
	d.Try(
		"read "+data, "rows",
		"write "+data, "EROFS",
		"read "+d.Write("~/data-private/set", "decoy"), "ENOENT",
		"write "+report, "ok",
	).Says("write straight to " + filepath.Dir(report))
	d.Outside("cat ~/reports/old").Prints("written")
}

func TestWallBadGrantsStopTheRun(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Must(os.Symlink(filepath.Dir(d.Write("~/.ssh/id_ed25519", "decoy")), d.Path("data")))
	for grant, reason := range map[string]string{
		"read: [data]":                  "which an agent could have written",
		"read: [~/missing]":             "doesn't exist",
		"read: [/]":                     "the sandbox has its own",
		"write: [" + d.Top + "]":        "state folder",
		"read: [" + d.Top + "/state]":   "state folder",
		"read: [" + d.Top + "/service]": "a socket, pipe or device",
	} {
		if !d.Exists(d.Top + "/service") {
			d.Greeter("unix", d.Top+"/service")
		}
		d.Policy("files: {" + grant + "}")
		d.Inside("echo started").Exits(125).Says(reason).Prints()
	}
	d.Sandpit("ls", "--json").Prints("[]")
}

func TestWallStateFolderIsNeverVisible(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Env = append(d.Env, "SANDPIT_HOME="+d.Path("~/shared/state"))
	beside := d.Write("~/shared/beside", "visible")
	d.Policy("files: {read: [~/shared]}")
	d.Try("read "+beside, "visible", "read "+d.Path("~/shared/state/journal.key"), "EACCES")

	d.Env = append(d.Env, "SANDPIT_HOME="+d.Path("state"))
	d.Inside("true", "--policy", "sandpit.yaml").Exits(125).Says("set SANDPIT_HOME")
}

func TestWallHomeIsNoProject(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	for _, d.Dir = range []string{d.Home, d.Top} {
		d.Inside("echo started").Exits(125).Says("home").Prints()
	}
}

func TestWallFoundPolicyNeedsTrust(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	secret := d.Write("~/data/set", "rows")
	d.Write("sandpit.yaml", "version: 1\nfiles: {read: [~/data]}\n")
	d.Inside("cat " + secret).Exits(125).Says("sandpit policy trust").Prints()
	d.Inside("cat "+secret, "--policy", "sandpit.yaml").OK().Prints("rows")
	d.Sandpit("policy", "trust").OK()
	d.Inside("cat " + secret).OK().Prints("rows")
	d.Write("sandpit.yaml", "version: 1\nfiles: {read: [~/data]} # changed\n")
	d.Inside("cat " + secret).Exits(125).Says("sandpit policy trust").Prints()
}

func TestWallSecretFilesAreHidden(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write(".env.example", "example")
	d.GitInit()
	d.Write(".env", "decoy")
	d.Write("deploy/id_rsa", "decoy")
	d.Write("notes", "plain")
	d.Try("read .env", "ENOENT", "read deploy/id_rsa", "ENOENT", "read .env.example", "example", "read notes", "plain").Says(".env", "no changes")
}

func TestWallEnvironment(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Env = append(d.Env, "DECOY_TOKEN=decoy-value", "LC_DECOY=decoy-value", "PASSED=passed-value")
	d.Policy("env: {pass: [PASSED, UNSET], set: {MODE: test}}")
	d.Inside("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null || true").OK().
		Says("PASSED=passed-value", "MODE=test", "HOME="+d.Home).Omits("decoy-value", "SANDPIT_HOME", "UNSET=")
	d.Sandpit("log", "--json").Omits("passed-value")
}

// The supervisor's owner can look into init from outside, which the agent can't.
func TestWallInitHoldsNothingOfTheHost(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Env = append(d.Env, "DECOY_TOKEN=decoy-value")
	decoy := d.Write("~/decoy", "")
	d.Write("start", fmt.Sprintf("#!/bin/sh\nexec 7<%s 8<%s\nexec %s \"$@\" 2>%[1]s", decoy, d.Home, harness.Binary))
	d.Finish(d.Command(d.Path("start"), "run", "--", "sh", "-c", "ls /proc/$$/fd; readlink /proc/$$/fd/2 | cut -c1-4")).Prints("0", "1", "2", "pipe")

	supervisor := d.Command(d.Path("start"), "run", "--", "sleep", "600")
	d.Must(supervisor.Start())
	defer func() { _ = supervisor.Process.Kill(); _ = supervisor.Wait() }()
	var family []int
	d.Eventually("the command", func() bool { family = descendants(supervisor.Process.Pid); return len(family) == 2 })
	if os.Geteuid() != 0 {
		d.Try("read /proc/1/environ", "EACCES", "read /proc/1/fd/3", "EACCES")
		return
	}
	d.Outside(fmt.Sprintf("cat /proc/%d/environ; ls -l /proc/%[1]d/fd /proc/%[1]d/cwd", family[0])).OK().
		Says("socket:").Omits("decoy", d.Top, "/sys", "/dev")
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
	d := harness.NewMachine(t)
	d.Write("~/data/set", "")
	d.Must(unix.Mkfifo(d.Path("~/data/pipe"), 0o666))
	reader, err := os.OpenFile(d.Path("~/data/pipe"), os.O_RDONLY|unix.O_NONBLOCK, 0)
	d.Must(err)
	defer reader.Close()
	d.Policy("files: {read: [~/data]}")
	abstract := d.Greeter("unix", "@"+d.Top)
	d.Try(
		"exists "+strconv.Itoa(max(os.Getpid(), 100)), "ESRCH",
		"unix "+d.Greeter("unix", d.Path("~/socket")), "ENOENT",
		"unix "+d.Greeter("unix", d.Path("socket")), "ENOENT",
		"unix "+d.Greeter("unix", d.Path("~/data/socket")), "ECONNREFUSED",
		"open "+d.Path("~/data/pipe"), "ENXIO",
		"unix "+abstract, "ECONNREFUSED",
		"tcp "+d.Greeter("tcp", "127.0.0.1:0"), "ECONNREFUSED",

		"listen unix own", "ok", "unix own", "hello",
		"listen unix /tmp/own", "ok", "unix /tmp/own", "hello",
		"listen unix @own", "ok", "unix @own", "hello",
		"listen tcp 127.0.0.1:80", "ok", "tcp localhost:80", "hello",
	)
}

func TestWallSocketInWriteGrantIsBlockedOrAnnounced(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("~/out/old", "")
	socket := d.Greeter("unix", d.Path("~/out/socket"))
	d.Policy("files: {write: [~/out]}")
	if (linux.Backend{}).Facts().BlocksSockets {
		d.Try("unix "+socket, "EACCES").Omits("any socket there")
	} else {
		d.Try("unix "+socket, "hello").Says("any socket there")
	}
}

func TestWallPosture(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	const none = "0000000000000000"
	d.Inside(`grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status | tr -d '\t'`).OK().
		Prints("CapInh:"+none, "CapPrm:"+none, "CapEff:"+none, "CapBnd:"+none, "CapAmb:"+none, "NoNewPrivs:1", "Seccomp:2")
	const list = "cd /proc/self/ns; readlink user mnt pid net ipc uts cgroup"
	d.Inside(list).OK().Says("user:[", "uts:[").Omits(strings.Fields(d.Outside(list).OK().Stdout)...)
	d.Try(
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
	d := harness.NewMachine(t)
	// A 32-bit ELF file that is its headers and then: mov eax, 1; mov ebx, 7; int 0x80.
	program := d.Write("exit7", "\x7fELF\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x03\x00\x01\x00\x00\x00\x54\x80\x04\x08\x34\x00\x00\x00"+
		"\x00\x00\x00\x00\x00\x00\x00\x00\x34\x00\x20\x00\x01\x00\x00\x00\x00\x00\x00\x00"+
		"\x01\x00\x00\x00\x00\x00\x00\x00\x00\x80\x04\x08\x00\x80\x04\x08\x60\x00\x00\x00\x60\x00\x00\x00\x05\x00\x00\x00\x00\x10\x00\x00"+
		"\xb8\x01\x00\x00\x00\xbb\x07\x00\x00\x00\xcd\x80")
	d.Must(os.Chmod(program, 0o755))
	if native := d.Outside("./exit7"); native.Code == 7 {
		d.Inside("./exit7").Exits(128 + int(unix.SIGSYS))
	} else { // this kernel has no 32-bit programs at all
		d.Inside("./exit7").Exits(native.Code)
	}
}

func TestWallInitIgnoresTheAgentsSignals(t *testing.T) {
	t.Parallel()
	harness.NewMachine(t).Inside(`for s in $(seq 1 64); do kill -$s 1 2>/dev/null || true; done; mkdir a; mv a b; echo alive`).OK().Prints("alive")
}

func TestWallAgentIsNotRoot(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Try("open /proc/sys/kernel/domainname", "EACCES", "open /proc/sys/vm/swappiness", "EACCES", "read /proc/vmallocinfo", "EACCES")
	if os.Geteuid() != 0 {
		d.Inside("id -u").Prints(strconv.Itoa(os.Geteuid()))
		return
	}
	d.Inside("id -u; id -G").Prints("1000", "1000")
	rootOnly, rootGroup := d.Write(filepath.Join(d.Bin, "root-only"), "decoy"), d.Write(filepath.Join(d.Bin, "root-group"), "decoy")
	d.Must(os.Chmod(rootOnly, 0o600))
	d.Must(os.Chmod(rootGroup, 0o640))
	d.Must(os.Chmod(d.Write("private", "project"), 0o600))
	planted := d.Write("~/out/program", "")
	d.Policy("files: {write: [~/out]}")
	d.Try(
		"read "+rootOnly, "EACCES", "read "+rootGroup, "EACCES", "read "+d.Write(filepath.Join(d.Bin, "public"), "public"), "public",
		"read private", "project", "setuid "+planted, "EPERM", "write "+planted, "ok",
	)
}

func TestWallRestartHasTheSameWalls(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	secret, tool := d.Write("~/data/set", "decoy"), d.Write("~/late/bin/tool", "#!/bin/sh\n")
	d.Inside("mv ~/.cargo ~/moved; ln -s "+d.Path("~/data")+" ~/.cargo", "--name", "box").OK()
	d.Policy("files: {read: [~/data]}")
	d.PrependPath(filepath.Dir(tool))
	d.Sandpit("exec", "box", "--", harness.ProbeName, "read "+secret, "read "+tool, "read "+d.Path("~/.cargo/set"), "call bpf").OK().Prints("ENOENT", "ENOENT", "ENOENT", "EPERM")
	d.Outside("ls ~/data").Prints("set")
}

func TestWallProjectCannotWidenThePath(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	secret := d.Write("~/private/bin/script", "#!/bin/sh\n")
	d.Write(".venv/bin/real", "#!/bin/sh\necho real")
	d.Must(os.Symlink(secret, d.Path(".venv/bin/python")))
	d.Must(os.Symlink(filepath.Dir(secret), d.Path("tools")))
	d.PrependPath(d.Path(".venv/bin"), d.Path("tools"), d.Home)
	d.Try("read "+secret, "ENOENT")
	d.Inside("real").OK().Prints("real")
}

func TestWallEverythingDiesWithSandpit(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	supervisor, _ := d.Background("run", "--name", "box", "--", "sh", "-c", "echo work > kept; setsid sleep 600 & echo ready; exec sleep 600")
	family := descendants(supervisor.Process.Pid)
	if len(family) < 3 {
		t.Fatalf("want init and two sleepers, have %v", family)
	}
	d.Must(supervisor.Process.Kill())
	d.Eventually("all inside to die", func() bool {
		for _, pid := range family {
			if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil && !strings.Contains(string(stat), ") Z ") {
				return false
			}
		}
		return true
	})
	d.Sandpit("log", "--verify").OK().Says("interrupted")
	d.Inside("true", "--rm").Says("box has unapplied work")
	d.Again("box", "cat kept").OK().Prints("work")
	d.Sandpit("log", "--verify").OK().Says("intact")
}

func TestWallAgentTextStaysText(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	const escape = "\x1b]0;title\a"
	d.Sandpit("run", "--trace", "--", "sh", "-c", `env true "$(printf '\033]0;title\a')"`).OK()
	d.Sandpit("log").Says(`\x1b]0;title`).Omits(escape)
	d.Sandpit("run", "--", "true", escape).OK()
	d.Sandpit("ls").Says(`\x1b]0;title`).Omits(escape)
}

func TestWallInputOnlyFlowsIn(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("type-back", "read line; echo $line; read line; echo planted >/proc/self/fd/0\n")
	d.Outside("printf 'one\\ntwo\\n' | { sandpit run -q -- sh type-back; cat; }").OK().Omits("planted").Says("one")
}

func TestWallInitCannotBeStarved(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "prlimit", "util-linux")
	harness.NewMachine(t).Inside("prlimit --nofile=64:64 echo own; prlimit --pid 1 --nofile=0:0").Exits(1).Prints("own").Says("Operation not permitted")
}

func TestWallSecretCommandIsNotTheAgents(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("token.sh", "echo made-up-value")
	d.Policy("secrets: {TOKEN: {hosts: [api.test], command: [sh, token.sh]}}")
	d.Inside("true").Exits(125).Says("which an agent can change")
	d.Policy("secrets: {TOKEN: {hosts: [api.test], command: [sh, " + d.Write("~/token.sh", "echo made-up-value") + "]}}")
	d.Inside("test -n $TOKEN").OK()
}
