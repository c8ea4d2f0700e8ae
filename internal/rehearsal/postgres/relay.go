package postgres

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sandpit-project/sandpit/internal/journal"
)

// What a connection may start with, other than a protocol version.
const cancelCode, tlsCode, gssCode = 80877102, 80877103, 80877104

const (
	maxStartupBytes = 10_000
	startupTimeout  = time.Minute
)

// Serve joins one client to the database, whatever user, password and database it names.
func (d *Database) Serve(client net.Conn, _ string, _ uint16, secure *tls.Config, events journal.Recorder) {
	_ = client.SetDeadline(time.Now().Add(startupTimeout))
	client, packet, err := negotiate(client, secure)
	_ = client.SetDeadline(time.Time{})
	if err == nil {
		err = d.serve(client, packet, events)
	}
	if reason, ok := errors.AsType[refusal](err); ok {
		_ = events.Append(journal.Event{
			Kind: journal.KindSQL, Decision: journal.Deny, Summary: "use the database", Reason: string(reason),
		})
		message, _ := (&pgproto3.ErrorResponse{
			Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: "08004", Message: "sandpit: " + string(reason),
		}).Encode(nil)
		_, _ = client.Write(message)
	}
	client.Close()
}

// peeked is a connection that is read through a buffer.
type peeked struct {
	net.Conn
	buffer *bufio.Reader
}

func (c peeked) Read(p []byte) (int, error) { return c.buffer.Read(p) }

// negotiate starts TLS if the client asks, or just begins, and returns its first packet after that.
func negotiate(plain net.Conn, secure *tls.Config) (client net.Conn, packet []byte, err error) {
	const tlsHandshake = 0x16
	buffer := bufio.NewReader(plain)
	client, secure.NextProtos = peeked{plain, buffer}, []string{"postgresql"}
	if first, _ := buffer.Peek(1); len(first) == 1 && first[0] == tlsHandshake {
		client = tls.Server(client, secure)
	}
	for range 3 {
		packet = make([]byte, 8)
		if _, err := io.ReadFull(client, packet); err != nil {
			return client, nil, err
		}
		length := binary.BigEndian.Uint32(packet)
		if length < 8 || length > maxStartupBytes {
			break
		}
		switch binary.BigEndian.Uint32(packet[4:]) {
		case gssCode:
			_, err = client.Write([]byte("N"))
		case tlsCode:
			_, err = client.Write([]byte("S"))
			client = tls.Server(client, secure)
		default:
			packet = append(packet, make([]byte, length-8)...)
			_, err = io.ReadFull(client, packet[8:])
			return client, packet, err
		}
		if err != nil {
			return client, nil, err
		}
	}
	return client, nil, errNotPostgres
}

func (d *Database) serve(client net.Conn, packet []byte, events journal.Recorder) error {
	if binary.BigEndian.Uint32(packet[4:]) == cancelCode {
		return d.cancel(packet)
	}
	defer d.connections.Add(-1)
	if d.connections.Add(1) > maxConnections {
		return refusal(fmt.Sprintf("a sandbox may have %d connections to its database", maxConnections))
	}
	var startup pgproto3.StartupMessage
	if startup.Decode(packet[4:]) != nil {
		return errNotPostgres
	}
	summary := fmt.Sprintf("connect as %.100q to %.100q", startup.Parameters["user"], startup.Parameters["database"])
	if err := allow(events, journal.Event{Summary: summary}); err != nil {
		return err
	}
	startup.Parameters["user"], startup.Parameters["database"] = d.name, d.name
	delete(startup.Parameters, "replication")
	packet, err := startup.Encode(nil)
	if err == nil {
		err = d.cloned()
	}
	var server net.Conn
	if err == nil {
		server, err = d.template.cluster.walls.Dial(port)
	}
	if err != nil {
		return refusal("the database can't be reached: " + err.Error())
	}
	defer server.Close()
	d.visited.Store(true)
	if _, err := server.Write(packet); err != nil {
		return err
	}
	return d.relay(client, server, events)
}

func (d *Database) relay(client, server net.Conn, events journal.Recorder) error {
	replied := make(chan struct{})
	go func() {
		defer close(replied)
		d.passReplies(client, server)
		_ = client.SetReadDeadline(time.Unix(1, 0))
	}()
	watcher := &watcher{events: events, count: &d.statements, approve: d.approve, prepared: map[string]string{}}
	err := watcher.pass(patientWriter{server, client}, client)
	if err != nil {
		d.abandoned.Store(true)
	}
	// What was sent before the client's goodbye is still answered, for as long as a healthy server needs.
	grace := time.Duration(0)
	if err == nil {
		grace = time.Second
	}
	_ = server.SetReadDeadline(time.Now().Add(grace))
	_ = client.SetWriteDeadline(time.Now().Add(time.Second))
	<-replied
	return err
}

// patientWriter waits for a busy server only while the client is open, or a sandbox couldn't end.
type patientWriter struct{ server, client net.Conn }

func (w patientWriter) Write(p []byte) (written int, err error) {
	for {
		_ = w.server.SetWriteDeadline(time.Now().Add(time.Second))
		n, err := w.server.Write(p[written:])
		// Setting a deadline fails on a closed connection.
		if written += n; !errors.Is(err, os.ErrDeadlineExceeded) || w.client.SetWriteDeadline(time.Time{}) != nil {
			return written, err
		}
	}
}

// passReplies notes the session's key for cancelling, and changes nothing.
func (d *Database) passReplies(client, server net.Conn) {
	replies := bufio.NewReaderSize(server, 32<<10)
	for kind := byte(0); kind != 'Z'; {
		message, err := readMessage(replies)
		if err != nil {
			return
		}
		if kind = message[0]; kind == 'K' {
			d.cancelKeys.Store(string(message[5:]), true)
			defer d.cancelKeys.Delete(string(message[5:]))
		}
		if _, err := client.Write(message); err != nil {
			return
		}
	}
	if _, err := io.Copy(client, replies); err != nil {
		d.abandoned.Store(true)
	}
}

// cancel passes on a request only if it is about one of this database's sessions.
func (d *Database) cancel(packet []byte) error {
	if _, ours := d.cancelKeys.Load(string(packet[8:])); !ours {
		return nil
	}
	server, err := d.template.cluster.walls.Dial(port)
	if err != nil {
		return err
	}
	defer server.Close()
	_ = server.SetDeadline(time.Now().Add(startupTimeout))
	if _, err = server.Write(packet); err == nil {
		_, err = io.Copy(io.Discard, server) // it hangs up when it is done
	}
	return err
}
