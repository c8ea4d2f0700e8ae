package postgres

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	maxResultBytes = 1 << 30
	// queryTimeout bounds each statement of a seed too.
	queryTimeout = 10 * time.Minute
)

var errTooLarge = errors.New("the tables hold more than 1 GiB, which is too much to compare")

// client is Sandpit's own connection. Unlike a driver, it takes no settings from the host's environment or home.
type client struct {
	conn net.Conn
	wire *pgproto3.Frontend
	idle bool // not in a transaction
}

// serverError is an error that PostgreSQL reported.
type serverError struct{ pgproto3.ErrorResponse }

func (e *serverError) Error() string {
	if e.Detail != "" {
		return e.Message + " (" + e.Detail + ")"
	}
	return e.Message
}

// result is what one statement returned: rows, or the data of a COPY.
type result struct {
	rows   [][]string
	copied []byte
}

func connect(conn net.Conn, user, database string, settings map[string]string) (*client, error) {
	c := &client{conn: conn, wire: pgproto3.NewFrontend(conn, conn)}
	parameters := map[string]string{"user": user, "database": database, "client_encoding": "UTF8"}
	maps.Copy(parameters, settings)
	c.wire.Send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: parameters})
	if _, err := c.exchange(""); err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

// query runs statements, and returns a result for each.
func (c *client) query(sql string) ([]result, error) { return c.run(statement{text: sql}) }

func (c *client) run(s statement) ([]result, error) {
	c.wire.Send(&pgproto3.Query{String: s.text})
	return c.exchange(s.data)
}

// exchange sends what is queued and reads until the server is ready. It gives data to a COPY that asks.
func (c *client) exchange(data string) (results []result, failure error) {
	_ = c.conn.SetDeadline(time.Now().Add(queryTimeout))
	var current result
	for size, err := 0, c.wire.Flush(); size <= maxResultBytes; {
		var received pgproto3.BackendMessage
		if err == nil {
			received, err = c.wire.Receive()
		}
		if err != nil && failure == nil {
			failure = fmt.Errorf("lost PostgreSQL: %w", err)
		}
		if err != nil {
			return nil, failure
		}
		switch message := received.(type) {
		case *pgproto3.DataRow:
			row := make([]string, len(message.Values))
			for i, value := range message.Values {
				row[i], size = string(value), size+len(value)
			}
			current.rows = append(current.rows, row)
		case *pgproto3.CopyData:
			current.copied, size = append(current.copied, message.Data...), size+len(message.Data)
		case *pgproto3.CopyInResponse:
			err = c.sendData(data)
		case *pgproto3.CommandComplete:
			results, current = append(results, current), result{}
		case *pgproto3.ErrorResponse:
			failure = &serverError{*message}
		case *pgproto3.ReadyForQuery:
			c.idle = message.TxStatus == 'I'
			return results, failure
		}
	}
	c.conn.Close()
	return nil, errTooLarge
}

func (c *client) sendData(data string) error {
	const chunk = 64 << 10
	for ; len(data) > chunk; data = data[chunk:] {
		c.wire.Send(&pgproto3.CopyData{Data: []byte(data[:chunk])})
		if err := c.wire.Flush(); err != nil {
			return err
		}
	}
	c.wire.Send(&pgproto3.CopyData{Data: []byte(data)})
	c.wire.Send(&pgproto3.CopyDone{})
	return c.wire.Flush()
}

func (c *client) close() {
	c.wire.Send(&pgproto3.Terminate{})
	_ = c.wire.Flush() // hanging up ends the session too
	c.conn.Close()
}

// leave returns once the session is gone. A clone that finds one in its template sleeps for 100 ms.
func (c *client) leave() {
	c.wire.Send(&pgproto3.Terminate{})
	if c.wire.Flush() == nil {
		_, _ = io.Copy(io.Discard, c.conn)
	}
	c.conn.Close()
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteText(text string) string {
	return "E'" + strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), "'", "''") + "'"
}
