package inside

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

// watcher hears of some system calls before they run. It never decides or performs one: it prepares
// for it, or takes note of it, and lets the kernel go on. So an agent gains nothing by changing the
// arguments meanwhile.
type watcher struct {
	host     *supervisor
	overlays []uint64
	tracing  bool

	rebuilding sync.Mutex
	reported   map[string]bool // missing paths
}

// notification is struct seccomp_notif.
type notification struct {
	id      uint64
	pid     uint32
	_       uint32
	number  uint32
	_       uint32
	_       uint64
	rawArgs [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

func (w *watcher) filterSystemCalls(noSetID bool) error {
	if !wall.Up(wall.Seccomp) {
		return nil
	}
	rules := refusals()
	if noSetID {
		rules = append(rules, setIDRefusals()...)
	}
	watched, asked := map[uint32]watchedCall{}, rule{action: askInit}
	for _, call := range watchedCalls() {
		if call.purpose == renaming && len(w.overlays) > 0 || call.purpose != renaming && w.tracing {
			watched[call.number], asked.calls = call, append(asked.calls, call.number)
		}
	}
	if len(watched) == 0 {
		_, err := installFilter(rules, false)
		return err
	}
	listener, err := installFilter(append(rules, asked), true)
	if err == nil {
		go w.listen(listener, watched)
	}
	return err
}

func (w *watcher) listen(listener int, watched map[uint32]watchedCall) {
	// Since Linux 6.6 this hands the processor straight over. Older kernels are only slower.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var n notification
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV,
			uintptr(unsafe.Pointer(&n)))
		if errno == unix.EINTR || errno == unix.ENOENT {
			continue
		} else if errno != 0 {
			check("hear of a system call", errno)
		}
		if n.pid != 1 {
			w.handle(watched[n.number], caller{int(n.pid), n.rawArgs[:]})
		}
		goOn := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		// This fails only if the caller was killed meanwhile.
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND,
			uintptr(unsafe.Pointer(&goOn)))
	}
}

func (w *watcher) handle(call watchedCall, c caller) {
	path, ok := c.nextPath(call.relative)
	switch {
	case !ok:
	case call.purpose == renaming:
		w.makeMovable(path)
		if other, ok := c.exchangedPath(call); ok {
			w.makeMovable(other)
		}
	default:
		w.trace(call.purpose, path, c)
	}
}

// caller is a thread that waits in a system call, and the arguments not yet read.
type caller struct {
	pid  int
	args []uint64
}

// callerPath is a path as its caller gave it, and the link in /proc to the folder that it starts at.
type callerPath struct{ start, path string }

// forInit is a path by which init reaches the same file.
func (p callerPath) forInit() string {
	if strings.HasPrefix(p.path, "/") {
		return p.path
	}
	return p.start + "/" + p.path
}

func (c *caller) next() uint64 {
	arg := c.args[0]
	c.args = c.args[1:]
	return arg
}

func (c *caller) nextPath(relative bool) (callerPath, bool) {
	start := "/cwd"
	if relative {
		if fd := int32(c.next()); fd != unix.AT_FDCWD {
			start = "/fd/" + strconv.Itoa(int(fd))
		}
	}
	path, err := c.readString(c.next())
	return callerPath{"/proc/" + strconv.Itoa(c.pid) + start, path}, err == nil && path != ""
}

// exchangedPath is the second path of a rename that swaps two.
func (c *caller) exchangedPath(call watchedCall) (callerPath, bool) {
	if call.number != unix.SYS_RENAMEAT2 || c.args[2]&unix.RENAME_EXCHANGE == 0 {
		return callerPath{}, false
	}
	return c.nextPath(true)
}

// read stops early at memory that isn't mapped.
func (c *caller) read(address uint64, into []byte) ([]byte, error) {
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	n, err := unix.ProcessVMReadv(c.pid, []unix.Iovec{local},
		[]unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	return into[:max(n, 0)], err
}

func (c *caller) readString(address uint64) (string, error) {
	for _, size := range []int{256, unix.PathMax} {
		data, err := c.read(address, make([]byte, size))
		if text, _, ended := bytes.Cut(data, []byte{0}); ended || err != nil {
			return string(text), err
		}
	}
	return "", errors.New("the text is longer than a path")
}

// readStrings reads the start of an argv.
func (c *caller) readStrings(address uint64, most int) []string {
	pointers, _ := c.read(address, make([]byte, 8*most))
	words := []string{}
	for ; len(pointers) >= 8 && binary.NativeEndian.Uint64(pointers) != 0; pointers = pointers[8:] {
		word, err := c.readString(binary.NativeEndian.Uint64(pointers))
		if err != nil {
			word = "..."
		}
		words = append(words, word)
	}
	return words
}
