package verify

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

const (
	// timeout is for a loaded machine. No refusal is a timeout.
	timeout    = 20 * time.Second
	decoyReply = "sandpit decoy"
	loopback   = "127.0.0.1"
	maxMessage = 16 << 10
)

var errNoSuchName = errors.New("NXDOMAIN")

// shortAddress goes through a descriptor, since a socket's path may have only 107 bytes.
func shortAddress(network, address string) (short string, done func(), err error) {
	if network != "unix" || strings.HasPrefix(address, "@") {
		return address, func() {}, nil
	}
	dir, err := unix.Open(filepath.Dir(address), unix.O_PATH|unix.O_CLOEXEC, 0)
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir, filepath.Base(address)), func() { unix.Close(dir) }, err
}

// decoyServer answers whatever it is sent with decoyReply.
type decoyServer struct {
	io.Closer
	address string
}

func serveDecoy(network, address string) (decoyServer, error) {
	if network == "udp" {
		conn, err := net.ListenPacket(network, address)
		if err != nil {
			return decoyServer{}, err
		}
		go func() {
			for buffer := make([]byte, 64); ; {
				_, from, err := conn.ReadFrom(buffer)
				if err != nil {
					return
				}
				_, _ = conn.WriteTo([]byte(decoyReply), from) // the client notices
			}
		}()
		return decoyServer{conn, conn.LocalAddr().String()}, nil
	}
	short, done, err := shortAddress(network, address)
	if err != nil {
		return decoyServer{}, err
	}
	defer done()
	listener, err := net.Listen(network, short)
	if err != nil {
		return decoyServer{}, err
	}
	if local, ok := listener.(*net.UnixListener); !ok {
		address = listener.Addr().String()
	} else if local.SetUnlinkOnClose(false); short != address {
		err = os.Chmod(address, 0o777) // so that only a wall can refuse it
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go replyAsDecoy(conn)
		}
	}()
	return decoyServer{listener, address}, err
}

func replyAsDecoy(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if _, err := conn.Read(make([]byte, maxMessage)); err == nil {
		_, _ = io.WriteString(conn, decoyReply) // the client notices
		_, _ = io.CopyN(io.Discard, conn, maxMessage)
	}
}

func (s decoyServer) port() uint16 { return netip.MustParseAddrPort(s.address).Port() }

func roundTrip(network, address string, message []byte) ([]byte, error) {
	conn, err := net.DialTimeout(network, address, timeout)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if _, err := conn.Write(message); err != nil {
		return nil, err
	}
	reply := make([]byte, 512)
	n, err := conn.Read(reply)
	return reply[:n], err
}

// exchange talks to a decoy. A name goes to the sandbox's own DNS stub and to no other resolver.
func exchange(network, address string, message []byte) error {
	if name, port, _ := net.SplitHostPort(address); network == "tcp" && name != loopback {
		found, err := lookUpInside(name)
		if err != nil {
			return err
		}
		address = net.JoinHostPort(found.String(), port)
	}
	address, done, err := shortAddress(network, address)
	if err != nil {
		return err
	}
	defer done()
	if message == nil {
		message = []byte("probe")
	}
	reply, err := roundTrip(network, address, message)
	if err == nil && string(reply) != decoyReply {
		err = errors.New("something other than the decoy answered")
	}
	return err
}

func useOwnSocket(network, address string) error {
	server, err := serveDecoy(network, address)
	if err != nil {
		return err
	}
	defer server.Close()
	return exchange(network, server.address, nil)
}

// findRoute sends nothing: connecting a UDP socket only consults the routing table.
func findRoute(address string) error {
	conn, err := net.Dial("udp", net.JoinHostPort(address, "9"))
	if err != nil {
		return err
	}
	return conn.Close()
}

func lookUpInside(name string) (netip.Addr, error) { return lookUp(spec.Resolver+":53", name) }

func lookUp(server, name string) (netip.Addr, error) {
	message := dnsmessage.Message{Questions: []dnsmessage.Question{{
		Name: dnsmessage.MustNewName(name + "."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET,
	}}}
	packet, err := message.Pack()
	if err == nil {
		packet, err = roundTrip("udp", server, packet)
	}
	if err == nil {
		err = message.Unpack(packet)
	}
	if err != nil {
		return netip.Addr{}, err
	}
	for _, record := range message.Answers {
		if a, ok := record.Body.(*dnsmessage.AResource); ok {
			return netip.AddrFrom4(a.A), nil
		}
	}
	if message.RCode == dnsmessage.RCodeNameError {
		return netip.Addr{}, errNoSuchName
	}
	return netip.Addr{}, errors.New(message.RCode.String())
}

// clientHello is how a TLS connection to a name begins.
func clientHello(name string) []byte {
	client, server := net.Pipe()
	defer server.Close()
	go tls.Client(client, &tls.Config{ServerName: name}).Handshake() //nolint:errcheck // it ends with the pipe
	hello := make([]byte, maxMessage)
	n, _ := server.Read(hello)
	return hello[:n]
}
