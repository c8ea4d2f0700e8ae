package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway/hello"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// helloTimeout bounds the time from a hello's first byte to its last.
const helloTimeout = 30 * time.Second

// splice joins the client to its server. It dials before the client speaks, as some servers speak first.
func (g *Gateway) splice(
	client net.Conn, to destination, rule policy.Rule, open func(net.Conn, destination) ([]byte, error),
) error {
	event := to.event(journal.KindConnect, "connect")
	event.Rule = rule.String()
	server, err := g.dialer.dial(g.ctx, *g.rules.Load(), rule, to, func() error { return g.log.allow(event) })
	if err != nil {
		if _, refused := errors.AsType[refusal](err); !refused && g.ctx.Err() == nil {
			event.Summary, event.Reason = "could not connect to "+to.String(), err.Error()
			_ = g.log.Append(event) // nothing follows from it
		}
		return err
	}
	g.own(server, func() {
		replied := make(chan struct{})
		go func() {
			defer close(replied)
			copyOneWay(client, server)
		}()
		var opening []byte
		if opening, err = open(client, to); err == nil {
			_, err = server.Write(opening)
		}
		if err == nil {
			copyOneWay(server, client)
		} else {
			// The refusal is journaled before the client learns of it.
			_ = server.SetReadDeadline(time.Unix(1, 0))
		}
		<-replied
	})
	return err
}

// copyOneWay copies one direction, and passes on its end: a half-close as one, and a failure as a reset.
// Between two TCP sockets, io.Copy uses splice(2).
func copyOneWay(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	if err != nil || closeWrite(to) != nil {
		reset(to)
		reset(from)
	}
}

// reset closes conn so that its peer sees a failure, not a clean end.
func reset(conn net.Conn) {
	if tcp, ok := conn.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}

// readOpening returns the client's first bytes. If they are TLS, they are a whole hello that names the destination.
func readOpening(client net.Conn, to destination) (opening []byte, isTLS bool, err error) {
	opening = make([]byte, 2)
	n, err := client.Read(opening)
	if n == 0 && errors.Is(err, io.EOF) {
		return nil, false, nil
	}
	if n == 0 || !hello.IsRecordType(opening[0]) {
		return opening[:n], false, err
	}
	_ = client.SetReadDeadline(time.Now().Add(helloTimeout))
	defer func() { _ = client.SetReadDeadline(time.Time{}) }()
	if _, err := io.ReadFull(client, opening[n:]); err != nil {
		return nil, false, err
	}
	// Elsewhere than on the port of HTTPS, other protocols may start with such a byte.
	const tlsMajorVersion = 3
	if to.port != 443 && opening[1] != tlsMajorVersion {
		return opening, false, nil
	}
	opening, serverName, err := hello.Read(io.MultiReader(bytes.NewReader(opening), client))
	if errors.Is(err, hello.ErrMalformed) {
		return nil, true, refusal{reason: err.Error()}
	} else if err != nil {
		return nil, true, err
	}
	switch named, _ := policy.ParseHost(serverName); {
	case named == to.host, serverName == "" && policy.IsLiteral(to.host):
		return opening, true, nil
	case serverName == "":
		return nil, true, refusal{reason: "the TLS hello names no host"}
	}
	return nil, true, refusal{reason: fmt.Sprintf("the TLS hello names another host, %+.255q", serverName)}
}
