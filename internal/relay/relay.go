// Package relay passes connections from a port of the host's loopback to a port in a sandbox.
package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Publication opens a port on the sandbox's loopback to the host's.
type Publication struct{ HostPort, Port int }

// ParsePublication reads PORT or HOSTPORT:PORT.
func ParsePublication(text string) (Publication, error) {
	outside, inside, both := strings.Cut(text, ":")
	if !both {
		inside = outside
	}
	hostPort, hostErr := strconv.ParseUint(outside, 10, 16)
	port, err := strconv.ParseUint(inside, 10, 16)
	if hostErr != nil || err != nil || port == 0 {
		return Publication{}, fmt.Errorf("can't publish %q; give PORT or HOSTPORT:PORT, such as 3000 or 8080:3000",
			text)
	}
	return Publication{int(hostPort), int(port)}, nil
}

// Open listens on the host, and joins each connection to one that dial makes, until hangUp is called.
func (p Publication) Open(dial func(port int) (net.Conn, error)) (at net.Addr, hangUp func() error, _ error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(p.HostPort))
	if err != nil {
		return nil, nil, fmt.Errorf("publish port %d: %w; "+
			"pick another host port, as in --publish 0:%[1]d for any free one", p.Port, err)
	}
	open, cancel := context.WithCancel(context.Background())
	go AcceptAll(listener, func(outside net.Conn) {
		if inside, err := dial(p.Port); err == nil {
			defer inside.Close()
			defer context.AfterFunc(open, func() { outside.Close(); inside.Close() })()
			Join(outside, inside)
		}
	})
	return listener.Addr(), func() error { cancel(); return listener.Close() }, nil
}

// AcceptAll serves each connection, and then closes it, until the listener is closed.
func AcceptAll(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, for now
			time.Sleep(50 * time.Millisecond)
			continue
		}
		go func() {
			defer conn.Close()
			serve(conn)
		}()
	}
}

// Join copies between two connections, until both directions have ended.
func Join(a, b net.Conn) {
	var copying sync.WaitGroup
	copying.Go(func() { forward(a, b) })
	forward(b, a)
	copying.Wait()
}

func forward(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		to.Close()
	} else if half, ok := to.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // the other direction finds out if it is gone
	}
}
