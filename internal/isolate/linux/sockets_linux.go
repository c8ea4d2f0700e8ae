package linux

import (
	"encoding/binary"
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

func adoptSockets(fds []int) (s isolate.Sockets, err error) {
	if !wall.Up(wall.Network) {
		return s, nil
	}
	var errs [3]error
	s.DNS, errs[0] = adopt(fds[wire.SocketDNS], net.FilePacketConn)
	s.DNSStream, errs[1] = adopt(fds[wire.SocketDNSStream], net.FileListener)
	s.TCP, errs[2] = adoptAll(fds[wire.FirstListener:], net.FileListener)
	s.Refusals = refusals{os.NewFile(uintptr(fds[wire.SocketRefusals]), "refusals")}
	return s, errors.Join(errs[:]...)
}

func adopt[T any](fd int, convert func(*os.File) (T, error)) (T, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	return convert(file)
}

func adoptAll[T any](fds []int, convert func(*os.File) (T, error)) (all []T, err error) {
	for _, fd := range fds {
		one, failure := adopt(fd, convert)
		all, err = append(all, one), errors.Join(err, failure)
	}
	return all, err
}

// refusals is a raw socket that sees the resets on the sandbox's loopback.
type refusals struct{ socket *os.File }

func (r refusals) Watch(refused func(port uint16)) {
	if raw, err := r.socket.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool { drain(int(fd), refused); return false }) // ends at Close
	}
}

func (r refusals) Close(refused func(port uint16)) {
	if raw, err := r.socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { drain(int(fd), refused) })
	}
	r.socket.Close()
}

func drain(fd int, refused func(port uint16)) {
	const sourceAddress, sourcePort = 12, 20
	for packet := make([]byte, 40); ; {
		n, err := unix.Read(fd, packet)
		if err != nil || n < len(packet) {
			return
		}
		if packet[sourceAddress] == 127 {
			refused(binary.BigEndian.Uint16(packet[sourcePort:]))
		}
	}
}
