package gateway

import (
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxRawWrite keeps short the time for which the collector may have to wait on a write.
const maxRawWrite = 16 << 10

// rawWriteConn writes small messages without telling Go's scheduler. A write wakes its reader, which often takes
// the core. The scheduler mistakes that for a blocked call, hands the processor to another thread,
// and checks for more such calls every 20 µs. The socket never blocks, so none of that is needed.
type rawWriteConn struct {
	*net.TCPConn
	raw syscall.RawConn
	try func(fd uintptr) bool // writeOnce, bound here to spare each write an allocation

	mu      sync.Mutex // for the write under way
	unsent  []byte
	outcome syscall.Errno
}

func withRawWrites(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	c := &rawWriteConn{TCPConn: tcp, raw: raw}
	c.try = c.writeOnce
	return c
}

// Write tries once, and leaves any waiting to the standard library.
func (c *rawWriteConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(p) == 0 || len(p) > maxRawWrite {
		return c.TCPConn.Write(p)
	}
	c.unsent, c.outcome = p, 0
	_ = c.raw.Write(c.try) // if it is closed or past its deadline, the write below says so
	sent := len(p) - len(c.unsent)
	if c.unsent = nil; sent == len(p) {
		return sent, nil
	}
	if c.outcome != 0 && c.outcome != unix.EAGAIN && c.outcome != unix.EINTR {
		// The kernel gives the cause of a connection's end only once.
		cause := os.NewSyscallError("write", c.outcome)
		return 0, &net.OpError{Op: "write", Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: cause}
	}
	n, err := c.TCPConn.Write(p[sent:])
	return sent + n, err
}

func (c *rawWriteConn) writeOnce(fd uintptr) (done bool) {
	n, _, errno := unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(&c.unsent[0])), uintptr(len(c.unsent)))
	if c.outcome = errno; errno == 0 {
		c.unsent = c.unsent[n:]
	}
	return true
}
