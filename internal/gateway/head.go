package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync"
)

const maxReplyHead = 1 << 20

// headKeeper is an HTTP/1 connection that keeps the head of its latest reply. net/http deletes a Connection
// header that says close, and with it the names of the other headers that are meant for this hop only.
type headKeeper struct {
	net.Conn
	mu      sync.Mutex
	head    []byte
	keeping bool
}

func (c *headKeeper) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	for line := range bytes.Lines(p[:n]) {
		if !c.keeping {
			break
		}
		c.head = append(c.head, line...)
		ended := bytes.HasSuffix(c.head, []byte("\n\r\n")) || bytes.HasSuffix(c.head, []byte("\n\n"))
		if _, status, _ := bytes.Cut(c.head, []byte(" ")); ended && isInterim(status) {
			c.head = c.head[:0]
		} else if ended || len(c.head) > maxReplyHead {
			c.keeping = false
		}
	}
	return n, err
}

func isInterim(status []byte) bool {
	return bytes.HasPrefix(status, []byte("1")) && !bytes.HasPrefix(status, []byte("101"))
}

func (c *headKeeper) expectReply() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.head, c.keeping = c.head[:0], true
}

func (c *headKeeper) connectionHeader() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, fields, _ := bytes.Cut(c.head, []byte("\n"))
	header, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(fields))).ReadMIMEHeader() // net/http has read it
	return header["Connection"]
}

type upgradeKey struct{}

// roundTrip returns a reply that still has its Connection header.
func roundTrip(transport http.RoundTripper, out *http.Request) (*http.Response, error) {
	var conn *headKeeper
	ctx := httptrace.WithClientTrace(out.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if conn, _ = got.Conn.(*headKeeper); conn != nil {
			conn.expectReply()
		}
	}})
	ctx = context.WithValue(ctx, upgradeKey{}, out.Header["Upgrade"] != nil)
	reply, err := transport.RoundTrip(out.WithContext(ctx))
	if err == nil && reply.Close && conn != nil {
		reply.Header["Connection"] = conn.connectionHeader()
	}
	return reply, err
}

// startTLS is the transport's own step, taken here so that a headKeeper can lie above it.
func startTLS(ctx context.Context, conn net.Conn, config *tls.Config) (net.Conn, error) {
	config = config.Clone()
	if upgrades, _ := ctx.Value(upgradeKey{}).(bool); !upgrades {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	if secure.ConnectionState().NegotiatedProtocol == "h2" {
		return secure, nil
	}
	return &headKeeper{Conn: secure}, nil
}
