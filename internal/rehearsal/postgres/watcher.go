package postgres

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sandpit-project/sandpit/internal/journal"
)

const (
	maxMessageBytes   = 16 << 20
	maxPreparedBytes  = 32 << 20
	maxParameterBytes = 4 << 10 // that are journaled
	headerBytes       = 5
)

// Statement is what an agent asked of its database.
type Statement struct {
	SQL string `json:"sql"`
	// Parameters are null for NULL, and in hexadecimal after \x if they were sent in binary.
	Parameters []*string `json:"parameters,omitempty"`
	// Prepared is the name under which the statement was only prepared.
	Prepared string `json:"prepared,omitempty"`

	callsByNumber bool
}

// refusal is something that Sandpit itself won't pass on.
type refusal string

func (r refusal) Error() string { return string(r) }

// denial is a statement that wasn't approved. Unlike a refusal, it leaves the connection open.
type denial struct{ error }

const errNotPostgres = refusal("this host is a PostgreSQL database, and what was sent isn't its protocol")

// watcher journals what one client sends, before the server has it.
type watcher struct {
	events        journal.Recorder
	count         *atomic.Int64
	approve       func(Statement) error
	prepared      map[string]string
	preparedBytes int
	// unbound is set while the journal lacks the unnamed statement.
	unbound bool
}

// pass returns nil if the client said goodbye.
func (w *watcher) pass(server io.Writer, client io.Reader) error {
	from, to := bufio.NewReaderSize(client, 32<<10), bufio.NewWriterSize(server, 32<<10)
	for {
		message, err := readMessage(from)
		if err == nil {
			err = w.note(message[0], message[headerBytes:])
		}
		if denied, ok := errors.AsType[denial](err); ok {
			message, err = failingMessage(message[0], denied)
		}
		if err == nil {
			_, err = to.Write(message)
		}
		if err == nil && (message[0] == 'X' || !holdsMessage(from)) {
			err = to.Flush()
		}
		if err != nil || message[0] == 'X' {
			return err
		}
	}
}

// holdsMessage reports whether the next message can be read without waiting.
func holdsMessage(from *bufio.Reader) bool {
	header, _ := from.Peek(min(headerBytes, from.Buffered()))
	return len(header) == headerBytes && int64(binary.BigEndian.Uint32(header[1:])) < int64(from.Buffered())
}

func readMessage(from *bufio.Reader) ([]byte, error) {
	header, err := from.Peek(headerBytes)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[1:])
	if length < 4 {
		return nil, errNotPostgres
	} else if length > maxMessageBytes {
		return nil, refusal("a statement with its parameters may have 16 MiB")
	}
	message := make([]byte, 1+length)
	_, err = io.ReadFull(from, message)
	return message, err
}

func (w *watcher) note(kind byte, body []byte) error {
	switch kind {
	case 'Q':
		return w.journal(Statement{SQL: strings.TrimSuffix(string(body), "\x00")})
	case 'P':
		var parse pgproto3.Parse
		if parse.Decode(body) != nil {
			return errNotPostgres
		}
		return w.prepare(parse.Name, parse.Query)
	case 'B':
		var bind pgproto3.Bind
		if bind.Decode(body) != nil {
			return errNotPostgres
		}
		w.unbound = w.unbound && bind.PreparedStatement != ""
		sql, known := w.prepared[bind.PreparedStatement]
		if !known { // it was made by PREPARE, or forgotten here, and is earlier in the journal
			sql = "EXECUTE " + quoteName(bind.PreparedStatement)
		}
		return w.journal(Statement{SQL: sql, Parameters: parametersOf(bind)})
	case 'F':
		return w.journal(Statement{SQL: fmt.Sprintf("-- call the function with oid %#.4x", body), callsByNumber: true})
	}
	return nil
}

// prepare journals a named statement at once: if the server refuses it, the name keeps an earlier meaning.
// The unnamed one waits for its parameters, or for its successor, which a server that has met an error skips.
func (w *watcher) prepare(name, sql string) error {
	const overhead = 100
	if name == "" && w.unbound {
		if err := w.journal(Statement{SQL: w.prepared[""], Prepared: "(unnamed)"}); err != nil {
			return err
		}
	}
	if w.preparedBytes += len(name) + len(sql) + overhead; w.preparedBytes > maxPreparedBytes {
		w.prepared, w.preparedBytes = map[string]string{"": w.prepared[""]}, 0
	}
	if w.prepared[name] = sql; name == "" {
		w.unbound = true
		return nil
	}
	return w.journal(Statement{SQL: sql, Prepared: name})
}

func parametersOf(bind pgproto3.Bind) (parameters []*string) {
	formats := bind.ParameterFormatCodes
	for i, value := range bind.Parameters {
		kept := value[:min(len(value), maxParameterBytes)]
		text := string(kept)
		if len(formats) > 0 && formats[min(i, len(formats)-1)] == pgproto3.BinaryFormat {
			text = `\x` + hex.EncodeToString(kept)
		}
		if len(kept) < len(value) {
			text += "…"
		}
		if parameters = append(parameters, &text); value == nil {
			parameters[i] = nil
		}
	}
	return parameters
}

func (w *watcher) journal(s Statement) error {
	summary := strings.Join(strings.Fields(fmt.Sprintf("%.300s", s.SQL)), " ")
	if s.Prepared != "" {
		summary = "prepare " + summary
	} else if why := w.approve(s); why != nil {
		event := journal.Event{Kind: journal.KindSQL, Decision: journal.Deny, Summary: summary, Reason: why.Error()}
		_ = w.events.Append(journal.WithDetail(event, s)) // the denial stands either way
		return denial{why}
	} else {
		w.count.Add(1)
	}
	return allow(w.events, journal.WithDetail(journal.Event{Summary: summary}, s))
}

func allow(events journal.Recorder, event journal.Event) error {
	event.Kind, event.Decision = journal.KindSQL, journal.Allow
	if err := events.Append(event); err != nil {
		return refusal("the journal can't be written: " + err.Error())
	}
	return nil
}
