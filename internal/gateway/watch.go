package gateway

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway/hello"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// briefSilence is how long a server that speaks first is kept waiting, at a host that is only watched.
const briefSilence = 50 * time.Millisecond

// watch inspects a connection if it turns out to be HTTP, however late the client speaks, and splices anything else.
func (g *Gateway) watch(client net.Conn, to destination, rule policy.Rule) error {
	first := make([]byte, 1)
	_ = client.SetReadDeadline(time.Now().Add(briefSilence))
	n, err := client.Read(first)
	_ = client.SetReadDeadline(time.Time{})
	var opening []byte
	switch {
	case n > 0:
		opening, err = readOtherOpening(&prefixedConn{client, first}, to)
		if err == nil {
			return g.splice(&prefixedConn{client, opening}, to, rule, readAnyOpening)
		}
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, io.EOF):
		err = g.splice(client, to, rule, readOtherOpening)
	}
	if found, ok := errors.AsType[httpOpening](err); ok {
		return g.inspect(&prefixedConn{client, found}, to, rule, true)
	}
	return err
}

// httpOpening is the first bytes of a connection that was expected to be something else.
type httpOpening []byte

func (httpOpening) Error() string { return "the connection is HTTP" }

// readOtherOpening returns an httpOpening as its error for HTTP, and for TLS that is at the web's port or offers HTTP.
func readOtherOpening(client net.Conn, to destination) ([]byte, error) {
	opening, isTLS, err := readOpening(client, to)
	isHTTP := isTLS && (to.isWeb() || hello.OffersHTTP(opening))
	if err == nil && !isTLS {
		if opening, isHTTP, err = sniff(client, opening); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if err == nil && isHTTP {
		return nil, httpOpening(opening)
	}
	return opening, err
}

func readAnyOpening(client net.Conn, to destination) ([]byte, error) {
	opening, _, err := readOpening(client, to)
	return opening, err
}
