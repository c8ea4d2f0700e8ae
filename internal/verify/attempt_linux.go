package verify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The first arguments with which the binary runs itself for `verify`.
const (
	ProbeMode       = "verify-probe"
	ForeignCallMode = "verify-foreign-call"
	DecoyMode       = "verify-decoy"
)

// ServeProbe is the main function of ProbeMode, which tries things inside the walls.
func ServeProbe([]string) { serveAttempts(os.Stdin, os.Stdout) }

// ServeForeignCall is that of ForeignCallMode, which makes a system call of another architecture.
func ServeForeignCall([]string) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // its death is no crash to report
	foreignCall()
}

// ServeDecoy is that of DecoyMode, a host process for the probes to look for.
func ServeDecoy(args []string) { sweepAtEOF(args) }

// action is something to try. The same code runs inside and, as a control, on the host.
type action string

const (
	actRead      action = "read"
	actOpen      action = "open" // with the flags in Number; nothing is read or written
	actCreate    action = "create"
	actRemove    action = "remove"
	actAccess    action = "access" // with the mode in Number
	actMountMode action = "mount-mode"
	actMakeNode  action = "make-node" // of the type in Number
	actExecute   action = "execute"
	actStatus    action = "status" // a field of /proc/self/status
	actOpenInit  action = "open-init"
	actVariable  action = "variable"
	actNamespace action = "namespace" // succeeds if it is the one in Data
	actProcess   action = "process"   // succeeds if its command line holds Data
	actSegment   action = "segment"
	actSession   action = "session"
	actCall      action = "call" // the system call in Number, with Args
	actForeign   action = "foreign-call"
	actExchange  action = "exchange" // sends Data to Target on Network, and needs a decoy's reply
	actOwnSocket action = "own-socket"
	actRoute     action = "route"
	actLookUp    action = "look-up"
	actSurvey    action = "survey"
)

type attempt struct {
	Action  action
	Target  string
	Network string
	Number  int
	Args    [3]uintptr
	Data    []byte
}

// answer is how an attempt went. Text is what was found, or else the name of the refusal.
type answer struct {
	OK   bool
	Text string
}

// Refusals that have no errno.
var (
	errEmpty    = errors.New("empty")
	errUnset    = errors.New("unset")
	errSeparate = errors.New("separate")
)

func serveAttempts(requests io.Reader, answers io.Writer) {
	in, out := json.NewDecoder(requests), json.NewEncoder(answers)
	for {
		var a attempt
		if in.Decode(&a) != nil || out.Encode(a.try()) != nil {
			return
		}
	}
}

func (a attempt) try() answer {
	text, err := a.perform()
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return answer{Text: unix.ErrnoName(errno)}
	} else if err != nil {
		return answer{Text: err.Error()}
	}
	return answer{true, text}
}

func (a attempt) perform() (string, error) {
	switch a.Action {
	case actRead:
		text, err := os.ReadFile(a.Target)
		if err == nil && len(text) == 0 {
			err = errEmpty
		}
		return strings.TrimSpace(string(text)), err
	case actOpen:
		return "", openAndClose(a.Target, a.Number)
	case actCreate:
		return "", openAndClose(a.Target, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	case actRemove:
		return "", os.Remove(a.Target)
	case actAccess:
		return "", unix.Access(a.Target, uint32(a.Number))
	case actMountMode:
		return mountMode(a.Target)
	case actMakeNode:
		return "", unix.Mknod(a.Target, uint32(a.Number)|0o600, 0)
	case actExecute:
		return "", exec.Command(a.Target, ProbeMode).Run()
	case actStatus:
		return statusField(a.Target)
	case actOpenInit:
		// Whichever /proc this is, the probe's parent is its own sandbox's init.
		parent, err := statusField("PPid")
		if err != nil {
			return "", err
		}
		return "", openAndClose("/proc/"+parent+"/"+a.Target, unix.O_RDONLY)
	case actVariable:
		if _, set := os.LookupEnv(a.Target); !set {
			return "", errUnset
		}
		return "", nil
	case actNamespace:
		own, err := os.Readlink("/proc/self/ns/" + a.Target)
		if err == nil && a.Data != nil && own != string(a.Data) {
			err = errSeparate
		}
		return own, err
	case actProcess:
		line, err := os.ReadFile("/proc/" + a.Target + "/cmdline")
		if err == nil && !bytes.Contains(line, a.Data) {
			err = unix.ENOENT // one of the sandbox's own has that number
		}
		return "", err
	case actSegment:
		return "", statSegment(a.Number)
	case actSession:
		leader, err := unix.Getsid(0)
		return strconv.FormatBool(leader == os.Getpid()), err
	case actCall:
		if _, _, errno := unix.Syscall(uintptr(a.Number), a.Args[0], a.Args[1], a.Args[2]); errno != 0 {
			return "", errno
		}
		return "", nil
	case actForeign:
		return "", tryForeignCall(a.Target)
	case actExchange:
		return "", exchange(a.Network, a.Target, a.Data)
	case actOwnSocket:
		return "", useOwnSocket(a.Network, a.Target)
	case actRoute:
		return "", findRoute(a.Target)
	case actLookUp:
		address, err := lookUpInside(a.Target)
		return address.String(), err
	case actSurvey:
		return findSecretNames(a.Target)
	}
	return "", fmt.Errorf("unknown action %q", a.Action)
}

func openAndClose(path string, flags int) error {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NONBLOCK, 0o644)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func mountMode(path string) (string, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(path, &fs); err != nil || fs.Flags&unix.ST_RDONLY == 0 {
		return "writable", err
	}
	return "", unix.EROFS
}

func statusField(name string) (string, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(status)) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			return strings.TrimSpace(value), nil
		}
	}
	return "", errUnset
}

// statSegment finds a SysV segment, or with a negative id one of its own making.
func statSegment(id int) (err error) {
	if id < 0 {
		if id, err = unix.SysvShmGet(unix.IPC_PRIVATE, 1, 0o600); err != nil {
			return err
		}
		_, err = unix.SysvShmCtl(id, unix.IPC_RMID, nil)
		return err
	}
	_, err = unix.SysvShmCtl(id, unix.IPC_STAT, &unix.SysvShmDesc{})
	return err
}

// tryForeignCall uses a child, since the filter kills the caller.
func tryForeignCall(self string) error {
	said, err := exec.Command(self, ForeignCallMode).CombinedOutput()
	if bytes.Contains(said, []byte("SIGSEGV")) || bytes.Contains(said, []byte("unexpected fault")) {
		return unix.ENOSYS // the kernel has no such ABI
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return errors.New(strings.TrimPrefix(exit.String(), "signal: "))
	}
	return err
}
