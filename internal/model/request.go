package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/wire"
)

const (
	maxHeld   = 512 << 20
	maxValues = 1_000_000
	// valueSize is about what a parsed value takes, with the slack of the list that holds it.
	valueSize = 160
)

var errMemoryLimit = errors.New("too many large requests are in flight")

// MemoryLimit bounds the memory of the requests that meters hold at once. The zero value is ready.
type MemoryLimit struct {
	held atomic.Int64
	// unpacking takes turns, as a small body may become a large one before it can be counted.
	unpacking sync.Mutex
}

// request is the body of a call, and its share of a MemoryLimit.
type request struct {
	memory *MemoryLimit
	held   int64

	sent, raw []byte // before and after its Content-Encoding is undone
	body      jsonvalue.Value
	whole     bool // sent is all that was sent
}

func (q *request) take(size int) error {
	q.held += int64(size)
	if q.memory.held.Add(int64(size)) > maxHeld {
		return errMemoryLimit
	}
	return nil
}

func (q *request) release() { q.memory.held.Add(-q.held) }

// Write counts what is read against the limit.
func (q *request) Write(p []byte) (int, error) { return len(p), q.take(len(p)) }

func (q *request) read(r *http.Request) (err error) {
	if q.sent, err = wire.ReadBody(io.TeeReader(r.Body, q), "", maxBody); err != nil {
		return err
	}
	q.whole = true
	if err := q.unpack(strings.Join(r.Header.Values("Content-Encoding"), ",")); err != nil {
		return err
	}
	q.body, err = jsonvalue.Parse(q.raw)
	return err
}

func (q *request) unpack(encoding string) (err error) {
	if q.raw = q.sent; encoding != "" {
		q.memory.unpacking.Lock()
		defer q.memory.unpacking.Unlock()
		if q.raw, err = wire.ReadBody(bytes.NewReader(q.sent), encoding, maxBody); err != nil {
			return err
		}
	}
	values := countValues(q.raw)
	if values > maxValues {
		return fmt.Errorf("it has more than %d values", maxValues)
	}
	const copies = 3 // unpacked, parsed and rewritten
	return q.take(copies*len(q.raw) + values*valueSize)
}

// countValues counts, without holding them, about as many values as a JSON text has.
func countValues(text []byte) (values int) {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	return values
}

// namesNoModel reports, of a request that was read with that error, whether it is surely for some other API.
func (q *request) namesNoModel(err error) bool {
	if _, isOtherText := errors.AsType[*jsonvalue.SyntaxError](err); isOtherText {
		return !bytes.Contains(q.raw, []byte("{"))
	}
	return err == nil && !q.body.Has("model") && !asksModel(q.body)
}

// ReadRequest returns a request's decoded body, and the same as JSON.
func ReadRequest(r *http.Request) ([]byte, jsonvalue.Value, error) {
	q := request{memory: new(MemoryLimit)}
	err := q.read(r)
	return q.raw, q.body, err
}
