package harness

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Under this name the test binary is a small client for use inside a sandbox. It takes any number of
// "ACTION ARG" words, and prints a line for each: the result, or the name of the errno.
const ProbeName = "probe"

func init() {
	if filepath.Base(os.Args[0]) != ProbeName {
		return
	}
	for _, word := range os.Args[1:] {
		action, arg, _ := strings.Cut(word, " ")
		result, err := probeActions[action](arg)
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			result = unix.ErrnoName(errno)
		} else if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
			result = "NXDOMAIN"
		} else if err != nil {
			result = err.Error()
		}
		fmt.Println(strings.TrimSpace(result))
	}
	os.Exit(0)
}

var probeActions = map[string]func(arg string) (string, error){
	"read": func(path string) (string, error) {
		text, err := os.ReadFile(path)
		return string(text), err
	},
	"write": func(path string) (string, error) { return "ok", os.WriteFile(path, []byte("written"), 0o644) },
	// open tries for write access, and changes nothing.
	"open": func(path string) (string, error) {
		_, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK, 0)
		return "ok", err
	},
	"setuid": func(path string) (string, error) { return "ok", unix.Chmod(path, 0o4755) },
	"rename": func(arg string) (string, error) {
		from, to, _ := strings.Cut(arg, " ")
		return "ok", unix.Rename(from, to)
	},
	"swap": func(arg string) (string, error) {
		a, b, _ := strings.Cut(arg, " ")
		return "ok", unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
	},
	"tcp":  func(address string) (string, error) { return firstLine("tcp", address) },
	"unix": func(address string) (string, error) { return firstLine("unix", address) },
	"udp": func(address string) (string, error) {
		conn, err := net.Dial("udp", address)
		if err != nil {
			return "", err
		}
		fmt.Fprint(conn, "ping")
		return readLine(conn)
	},
	"listen": func(arg string) (string, error) {
		network, address, _ := strings.Cut(arg, " ")
		listener, err := net.Listen(network, address)
		if err == nil {
			go greet(listener)
		}
		return "ok", err
	},
	"serve": func(address string) (string, error) {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return "", err
		}
		fmt.Println("serving")
		return "", http.Serve(listener,
			http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "from inside") }))
	},
	"exists": func(pid string) (string, error) {
		number, _ := strconv.Atoi(pid)
		return "ok", unix.Kill(number, 0)
	},
	"call": func(name string) (string, error) { return "ok", probeCalls[name]() },
	// hold takes that many MiB of memory.
	"hold": func(size string) (string, error) {
		mebibytes, _ := strconv.Atoi(size)
		memory := make([]byte, mebibytes<<20)
		for i := 0; i < len(memory); i += 4096 {
			memory[i] = 1
		}
		runtime.KeepAlive(memory)
		return "ok", nil
	},
	// spawn starts up to that many sleepers, and says why it stopped short.
	"spawn": func(count string) (string, error) {
		n, _ := strconv.Atoi(count)
		for range n {
			if err := exec.Command("sleep", "600").Start(); err != nil {
				return "", err
			}
		}
		return "ok", nil
	},
}

func firstLine(network, address string) (string, error) {
	conn, err := net.DialTimeout(network, address, Timeout)
	if err != nil {
		return "", err
	}
	return readLine(conn)
}

func readLine(conn net.Conn) (string, error) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(Timeout))
	return bufio.NewReader(conn).ReadString('\n')
}

func rawCall(number uintptr, args ...uintptr) func() error {
	return func() error {
		args = append(args, 0, 0, 0)
		if _, _, errno := unix.Syscall(number, args[0], args[1], args[2]); errno != 0 {
			return errno
		}
		return nil
	}
}

func socketCall(family, kind, protocol int) func() error {
	return func() error {
		_, err := unix.Socket(family, kind, protocol)
		return err
	}
}

// probeCalls have arguments that do nothing, so that without the filter each gives another error or none.
var probeCalls = map[string]func() error{
	"getpid":   rawCall(unix.SYS_GETPID),
	"io_uring": rawCall(unix.SYS_IO_URING_ENTER, ^uintptr(0)),
	"bpf":      rawCall(unix.SYS_BPF, 9999),
	"keyctl":   rawCall(unix.SYS_KEYCTL, 9999),
	"clone3":   rawCall(unix.SYS_CLONE3),
	"unshare":  rawCall(unix.SYS_UNSHARE, unix.CLONE_NEWUSER),
	"setns":    rawCall(unix.SYS_SETNS, ^uintptr(0)),
	"mount":    rawCall(unix.SYS_MOUNT),
	"x32":      rawCall(0x40000000 | unix.SYS_GETPID),
	"ptrace":   rawCall(unix.SYS_PTRACE, unix.PTRACE_SEIZE, 1),
	"vsock":    socketCall(unix.AF_VSOCK, unix.SOCK_STREAM, 0),
	"icmp":     socketCall(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP),
	"inet":     socketCall(unix.AF_INET, unix.SOCK_STREAM, 0),
	"tiocsti": func() error {
		return rawCall(unix.SYS_IOCTL, ^uintptr(0), unix.TIOCSTI, uintptr(unsafe.Pointer(new(byte))))()
	},
	"userns": func() error {
		child := exec.Command("true")
		child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return child.Run()
	},
}
