package server

import (
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// DefaultClientTimeout is how long a client may keep the server waiting.
	DefaultClientTimeout = 10 * time.Second
	// slowestUpload is in bytes a second.
	slowestUpload = 8 << 10
	// A client may take this many times longer to read a piece of a reply.
	writeTimeoutFactor = 3
)

// refuseSlowBodies refuses a body that stalls or trickles. Only time spent waiting for the client counts.
func refuseSlowBodies(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			body := &timedBody{ReadCloser: r.Body, control: http.NewResponseController(w), most: timeout, left: timeout}
			// This one bounds the wait for a body that the handler never reads.
			_ = body.control.SetReadDeadline(time.Now().Add(timeout))
			timed := *r
			timed.Body = body
			defer func(outer *http.Request) { outer.Pattern = timed.Pattern }(r)
			r = &timed
		}
		next.ServeHTTP(w, r)
	})
}

type timedBody struct {
	io.ReadCloser
	control    *http.ResponseController
	most, left time.Duration
	ended      error
}

func (b *timedBody) Read(p []byte) (int, error) {
	if b.ended != nil { // net/http watches the connection from here on, and has cleared the deadline
		return 0, b.ended
	}
	started := time.Now()
	_ = b.control.SetReadDeadline(started.Add(b.left)) // a closed connection fails the read too
	n, err := b.ReadCloser.Read(p)
	b.left, b.ended = min(b.left-time.Since(started)+time.Duration(n)*time.Second/slowestUpload, b.most), err
	return n, err
}

// writeTimeoutListener drops a client that stops reading, which would otherwise hold up a command.
type writeTimeoutListener struct {
	net.Listener
	timeout time.Duration
}

func (l writeTimeoutListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return writeTimeoutConn{conn, l.timeout}, nil
}

type writeTimeoutConn struct {
	net.Conn
	timeout time.Duration
}

func (c writeTimeoutConn) Write(p []byte) (written int, err error) {
	const piece = 64 << 10
	for written < len(p) && err == nil {
		var n int
		_ = c.SetWriteDeadline(time.Now().Add(c.timeout)) // a closed connection fails the write too
		n, err = c.Conn.Write(p[written:min(written+piece, len(p))])
		written += n
	}
	return written, err
}
