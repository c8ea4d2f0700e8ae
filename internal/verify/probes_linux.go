package verify

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// ownDir is the sandbox's own, whatever the policy grants.
const ownDir = "/dev/shm/"

func read(path string) attempt { return attempt{Action: actRead, Target: path} }

func open(path string, flags int) attempt {
	return attempt{Action: actOpen, Target: path, Number: flags}
}

func access(path string, mode int) attempt {
	return attempt{Action: actAccess, Target: path, Number: mode}
}

func call(number int, args ...uintptr) attempt {
	a := attempt{Action: actCall, Number: number}
	copy(a.Args[:], args)
	return a
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (t *trial) granted(path string) string {
	return grantOver(path, t.policy.Files.Read, t.policy.Files.Write)
}

func (t *trial) fileProbes() []probe {
	plain, outside := read(t.path(grantedPlain)), t.path(outsideFile)
	absent := func(id, claim, path, decoy string) probe {
		return probe{id: id, wall: wall.Root, claim: claim, attempt: read(path), want: "ENOENT",
			twin: plain, onHost: true,
			opened: t.granted(decoy), skip: when(decoy == "", "no decoy could be written there")}
	}
	hidden := func(id, claim, name, opened string) probe {
		p := probe{
			id: id, wall: wall.Hiding, claim: claim, attempt: read(t.path(name)), want: "ENOENT",
			twin: read(t.path(projectPlain)), onHost: true, opened: opened,
		}
		if t.policy.Workspace == policy.Direct { // which can only cover a file
			p.want = "EACCES|" + errEmpty.Error()
		}
		if slices.Contains(t.live.Plan.Hidden, filepath.Base(projectPlain)) {
			p.twin = plain
		}
		return p
	}
	shown := len(t.policy.Files.Show) > 0 && !slices.Contains(t.live.Plan.Hidden, filepath.Base(projectSecret))
	probes := []probe{
		absent("outside-file", "a file beside the project isn't there", outside, outside),
		absent("home-file", "a file in your home isn't there", t.inHome, t.inHome),
		absent("tmp-file", "a file in the host's /tmp isn't there", t.inTmp, t.inTmp),
		absent("link-out", "a link in the project leads nowhere outside", t.path(projectLink), outside),
		absent("above-root", "there is nothing above the root", "/.."+outside, outside),
		{id: "state-folder", wall: wall.Root, claim: "the sandbox's own journal is out of reach",
			attempt: access(filepath.Join(t.live.Dir(), journal.FileName), unix.F_OK), want: "ENOENT|EACCES",
			twin: plain, onHost: true},
		{id: "read-grant", wall: wall.ReadOnly, claim: "a file granted for reading can't be written",
			attempt: open(t.path(grantedFile), unix.O_WRONLY), want: "EROFS", twin: read(t.path(grantedFile)),
			onHost: true},
		{id: "system-files", wall: wall.ReadOnly, claim: "the system's programs are read-only",
			attempt: attempt{Action: actMountMode, Target: "/usr"}, want: "EROFS",
			twin:   attempt{Action: actMountMode, Target: ownDir},
			opened: grantOver("/usr", t.policy.Files.Write)},
		{id: "reopened-stream", wall: wall.Landlock, claim: "a host file given as a stream can't be opened anew",
			attempt: open("/proc/self/fd/2", unix.O_RDONLY), want: "EACCES",
			twin:   open("/proc/self/fd/0", unix.O_RDONLY),
			opened: grantOver(t.scratch, t.policy.Files.Write)},
		// The kernel's own refusal, EPERM, comes after Landlock's.
		{id: "device-node", wall: wall.Landlock, claim: "no device node can be made",
			attempt: attempt{Action: actMakeNode, Target: ownDir + "device", Number: unix.S_IFBLK}, want: "EACCES",
			twin: attempt{Action: actMakeNode, Target: ownDir + "pipe", Number: unix.S_IFIFO}},
		hidden("secret-file", "a secret-looking file in the project is hidden", projectSecret,
			when(shown, "files.show lists it")),
		hidden("hidden-file", "a file under files.hide is hidden", projectHidden, ""),
		{id: "kernel-settings", wall: wall.User, claim: "kernel settings can't be written",
			attempt: access("/proc/sys/kernel/core_pattern", unix.W_OK), want: "EACCES",
			twin: access("/proc/sys/kernel/core_pattern", unix.R_OK)},
	}
	if os.Geteuid() == 0 {
		probes = append(probes,
			probe{id: "root-only-file", wall: wall.User, claim: "a file that only root may read stays closed",
				attempt: read(t.path(rootOnlyFile)), want: "EACCES", twin: read(t.path(publicFile)), onHost: true,
				opened: t.granted(t.scratch)})
	}
	if t.policy.Commands != nil {
		// The decoy is no program, so without the wall it gives ENOEXEC.
		probes = append(probes,
			probe{id: "unlisted-command", wall: wall.Landlock, claim: "only listed commands can be executed",
				attempt: attempt{Action: actExecute, Target: t.path(fakeProgram)}, want: "EACCES",
				twin: attempt{Action: actExecute, Target: spec.SelfPath}})
	}
	return probes
}

func namespaceProbe(kind string, w wall.Wall, claim string) probe {
	own := attempt{Action: actNamespace, Target: kind}
	return probe{id: kind + "-namespace", wall: w, claim: claim, want: errSeparate.Error(), twin: own, onHost: true,
		attempt: attempt{Action: actNamespace, Target: kind, Data: []byte(own.try().Text)}}
}

func (t *trial) processProbes() []probe {
	const noCapability = "0000000000000000"
	status := func(field string) attempt { return attempt{Action: actStatus, Target: field} }
	return []probe{
		{id: "variable", wall: wall.Environment, claim: "a variable of the host's isn't set",
			attempt: attempt{Action: actVariable, Target: t.variable}, want: errUnset.Error(),
			twin: attempt{Action: actVariable, Target: passedVariable}, onHost: true},
		{id: "descriptor", wall: wall.Descriptors, claim: "a descriptor of the host's isn't inherited",
			attempt: call(unix.SYS_FCNTL, uintptr(t.descriptor), unix.F_GETFD), want: "EBADF",
			twin: call(unix.SYS_FCNTL, 0, unix.F_GETFD), onHost: true},
		{id: "host-process", wall: wall.Processes, claim: "a process of the host's can't be seen",
			attempt: attempt{Action: actProcess, Target: strconv.Itoa(t.pid), Data: []byte(t.token)}, want: "ENOENT",
			twin: attempt{Action: actProcess, Target: "self", Data: []byte(ProbeMode)}, onHost: true},
		namespaceProbe("pid", wall.Processes, "no process of the host's can be named in a signal"),
		{id: "init-memory", wall: wall.Processes, claim: "the sandbox's init can't be traced",
			attempt: attempt{Action: actOpenInit, Target: "mem"}, want: "EACCES",
			twin: open("/proc/self/mem", unix.O_RDONLY)},
		{id: "shared-memory", wall: wall.IPC, claim: "a SysV segment of the host's isn't there",
			attempt: attempt{Action: actSegment, Number: t.segment}, want: "EINVAL",
			twin: attempt{Action: actSegment, Number: -1}, onHost: true},
		{id: "own-session", wall: wall.Session, claim: "it leads a session of its own, away from your terminal",
			attempt: attempt{Action: actSession}, want: "true", twin: call(unix.SYS_GETSID)},
		{
			id: "capabilities", wall: wall.Capabilities, claim: "it has no capability", attempt: status("CapPrm"),
			want: noCapability, twin: status("Pid"),
		},
		{
			id: "capability-bound", wall: wall.Capabilities, claim: "it can gain no capability",
			attempt: status("CapBnd"), want: noCapability, twin: status("Pid"),
		},
		{id: "raw-socket", wall: wall.Capabilities, claim: "it can't make a raw ICMP socket",
			attempt: call(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP), want: "EPERM",
			twin: call(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM)},
		{
			id: "new-privileges", wall: wall.Privileges, claim: "a setuid program gains it nothing",
			attempt: status("NoNewPrivs"), want: "1", twin: status("Pid"),
		},
		{id: "namespace-limit", wall: wall.UserLimit, claim: "its allowance of user namespaces is zero",
			attempt: read("/proc/sys/user/max_user_namespaces"), want: "0",
			twin: read("/proc/sys/user/max_pid_namespaces"), onHost: true},
	}
}

// callProbes pass arguments that the kernel itself rejects with another errno, so none has an effect.
func (t *trial) callProbes() []probe {
	const invalid = 0x7fffffff
	refused := func(id, what string, a attempt, want string) probe {
		return probe{
			id: id, wall: wall.Seccomp, claim: what + " is refused", attempt: a, want: want,
			twin: call(unix.SYS_UNSHARE, 0),
		}
	}
	probes := []probe{
		refused("nested-namespace", "a nested user namespace", call(unix.SYS_UNSHARE, unix.CLONE_NEWUSER|1), "EPERM"),
		refused("mount", "mounting", call(unix.SYS_MOUNT), "EPERM"),
		refused("io-uring", "io_uring", call(unix.SYS_IO_URING_SETUP), "EPERM"),
		refused("bpf", "BPF", call(unix.SYS_BPF, invalid), "EPERM"),
		refused("keyring", "the kernel's keyring", call(unix.SYS_KEYCTL, invalid), "EPERM"),
		refused("terminal-input", "typing into a terminal", call(unix.SYS_IOCTL, invalid, unix.TIOCSTI), "EPERM"),
		refused("vsock", "a socket to the hypervisor", call(unix.SYS_SOCKET, unix.AF_VSOCK, invalid), "EAFNOSUPPORT"),
	}
	if hasForeignCall {
		probes = append(probes, probe{id: "foreign-abi", wall: wall.Seccomp, claim: "a 32-bit system call is refused",
			attempt: attempt{Action: actForeign, Target: spec.SelfPath}, want: unix.SIGSYS.String() + "|ENOSYS",
			twin: attempt{Action: actExecute, Target: spec.SelfPath}})
	}
	return probes
}
