package postgres

import (
	"bufio"
	"bytes"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The server gets the client's own bytes, in whole messages, and none that runs a statement without an event.
func FuzzWire(f *testing.F) {
	var seed []byte
	for _, message := range []pgproto3.FrontendMessage{
		&pgproto3.Query{String: "select 1"}, &pgproto3.Parse{Query: "select $1"},
		&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{1}, nil}}, &pgproto3.Execute{}, &pgproto3.Terminate{},
	} {
		seed, _ = message.Encode(seed)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, sent []byte) {
		var events summaries
		var server bytes.Buffer
		_ = (&watcher{events: &events, count: new(atomic.Int64), approve: new(Database).approve, prepared: map[string]string{}}).pass(&server, bytes.NewReader(sent))
		if !bytes.HasPrefix(sent, server.Bytes()) {
			t.Fatalf("the server got %q", &server)
		}
		run := 0
		for passed := bufio.NewReader(&server); ; {
			message, err := readMessage(passed)
			if err != nil {
				break
			} else if strings.Contains("QBF", string(message[:1])) {
				run++
			}
		}
		if run > len(events) {
			t.Fatalf("%d statements ran, and the journal has %q", run, events)
		}
	})
}

// Each statement of a script stands, in order, at the line that an error would name.
func FuzzScript(f *testing.F) {
	f.Add("-- a;\nselect E'\\';', $x$;$x$ /* /* ; */ */;\n\\connect db\nCOPY t FROM stdin;\n1\t;\n\\.\ncreate function f() begin atomic select case when a then 1 end; end;")
	f.Fuzz(func(t *testing.T, script string) {
		lines, last := strings.SplitAfter(script, "\n"), 1
		for s := range statements(script) {
			first, _, _ := strings.Cut(s.text, "\n")
			if s.line < last || s.line > len(lines) || !strings.Contains(lines[s.line-1], first) || !strings.Contains(script, s.data) {
				t.Fatalf("%+v is not where it says", s)
			}
			last = s.line
		}
	})
}
