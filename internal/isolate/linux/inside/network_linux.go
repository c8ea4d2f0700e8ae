package inside

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

var (
	// The DNS stub gives each permitted name an address in 198.18.0.0/15.
	namedRange = [4]byte{198, 18, 0, 0}
	// Without an address beyond loopback, AI_ADDRCONFIG look-ups fail.
	ownAddress      = [4]byte{198, 19, 255, 254}
	resolverAddress = [4]byte{127, 0, 0, 53}
	loopback4       = [4]byte{127, 0, 0, 1}
	loopback6       = [16]byte{15: 1}
)

// capturePort is one that no program wants.
const capturePort = 1

// network makes the sockets through which the gateway serves the namespace. Nothing else leads out of it.
type network struct {
	mu       sync.Mutex
	captures bool // the kernel has tproxy
	taken    []uint16
}

type opened struct {
	fds []int
	err error
}

func (o *opened) add(fd int, err error) {
	if err == nil {
		o.fds = append(o.fds, fd)
	}
	o.err = errors.Join(o.err, err)
}

// start needs nothing from the plan, so it runs beside the mounts.
func (n *network) start() (sockets opened) {
	if err := unix.Sethostname([]byte(spec.Hostname)); err != nil {
		return opened{err: fmt.Errorf("name the sandbox's host: %w", err)}
	}
	if !wall.Up(wall.Network) {
		return opened{}
	}
	if err := changeRoutes(loopbackUp(), addAddress(ownAddress), routeLocally(namedRange, 15)); err != nil {
		return opened{err: err}
	}
	if err := writeSetting("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"); err != nil {
		return opened{err: err}
	}
	// Loopback has no congestion, and a host's BBR would spend a timer on each packet. Only speed rests on this.
	_ = writeSetting("/proc/sys/net/ipv4/tcp_congestion_control", "reno")
	sockets.add(listen(unix.SOCK_DGRAM, &unix.SockaddrInet4{Addr: resolverAddress, Port: 53}, false))
	sockets.add(listen(unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: resolverAddress, Port: 53}, false))
	sockets.add(watchRefusals())
	if n.captures = installCapture() == nil; n.captures {
		sockets.add(listen(unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: resolverAddress, Port: capturePort}, true))
	}
	return sockets
}

func changeRoutes(messages ...[]byte) error {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err == nil {
		defer unix.Close(socket)
		err = exchange(socket, messages...)
	}
	if err != nil {
		return fmt.Errorf("set up the sandbox's routes: %w", err)
	}
	return nil
}

func installCapture() error {
	// This socket stays open: closing one waits for the kernel's next grace period.
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER)
	if err != nil {
		return err
	}
	return exchange(socket, captureRule(resolverAddress, capturePort)...)
}

// open adds wanted, and returns the new listeners.
func (n *network) open(wanted spec.Listeners) ([]int, error) {
	if !wall.Up(wall.Network) {
		return nil, nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, address := range wanted.Addresses {
		if err := changeRoutes(routeLocally(address, 32)); err != nil {
			return nil, err
		}
	}
	ports, address := wanted.LoopbackPorts, loopback4
	if !n.captures {
		// Plain listeners do the same, but take their ports from the agent.
		ports, address = slices.Concat(ports, wanted.Ports), [4]byte{}
	}
	var listeners opened
	for _, port := range ports {
		if slices.Contains(n.taken, port) {
			continue
		}
		listeners.add(listen(unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: address, Port: int(port)}, false))
		if listeners.err != nil {
			break
		}
		n.taken = append(n.taken, port)
		if slices.Contains(wanted.LoopbackPorts, port) {
			if fd, err := listen(unix.SOCK_STREAM, &unix.SockaddrInet6{Addr: loopback6, Port: int(port)}, false); err == nil { // IPv6 may be off
				listeners.add(fd, nil)
			}
		}
	}
	return listeners.fds, listeners.err
}

func newSocket(kind int, address unix.Sockaddr) (int, error) {
	family := unix.AF_INET
	if _, is6 := address.(*unix.SockaddrInet6); is6 {
		family = unix.AF_INET6
	}
	return unix.Socket(family, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
}

func listen(kind int, address unix.Sockaddr, transparent bool) (int, error) {
	fd, err := newSocket(kind, address)
	if err != nil {
		return -1, fmt.Errorf("listen inside: %w", err)
	}
	if transparent {
		// Without the second, a captured connection would keep the agent from listening on its port.
		err = errors.Join(unix.SetsockoptInt(fd, unix.SOL_IP, unix.IP_TRANSPARENT, 1),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	}
	if err == nil {
		err = unix.Bind(fd, address)
	}
	if err == nil && kind == unix.SOCK_STREAM {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		unix.Close(fd)
		return -1, fmt.Errorf("listen inside: %w", err)
	}
	return fd, nil
}

// watchRefusals sees the resets that answer connections to closed ports. From them the supervisor
// learns that the agent wanted a service of the host's.
func watchRefusals() (int, error) {
	const sequenceOffset, flagsOffset, resetAndAck = 20 + 4, 20 + 13, 0x14
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: flagsOffset}, jump(unix.BPF_JEQ, resetAndAck, 0, 3),
		load(sequenceOffset), jump(unix.BPF_JEQ, 0, 0, 1),
		result(40), result(0),
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.IPPROTO_TCP)
	if err == nil {
		err = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER,
			&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})
	}
	if err != nil {
		return -1, fmt.Errorf("watch for refused connections: %w", err)
	}
	return fd, nil
}

// dialLoopback connects to a server of the agent's.
func dialLoopback(port int) ([]int, error) {
	fd, err := dial(&unix.SockaddrInet4{Addr: loopback4, Port: port})
	if err != nil {
		var err6 error
		if fd, err6 = dial(&unix.SockaddrInet6{Addr: loopback6, Port: port}); err6 != nil {
			return nil, fmt.Errorf("connect to port %d inside: %w", port, err)
		}
	}
	return []int{fd}, nil
}

func dial(address unix.Sockaddr) (int, error) {
	fd, err := newSocket(unix.SOCK_STREAM, address)
	if err != nil {
		return -1, err
	}
	if err = unix.Connect(fd, address); errors.Is(err, unix.EINPROGRESS) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 5000)
		err = unix.Connect(fd, address) // now it gives the outcome
	}
	if err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}
