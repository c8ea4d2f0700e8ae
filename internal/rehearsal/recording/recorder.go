package recording

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/wire"
)

// maxHeld bounds the bodies that one Recorder holds for all its open exchanges together.
const maxHeld = 4 * MaxBodySize

// Recorder writes each exchange as it ends, so an interrupted recording keeps those before.
type Recorder struct {
	scrubber Scrubber
	held     atomic.Int64
	open     sync.RWMutex // read-locked by each open exchange

	mu  sync.Mutex
	out io.Writer
	err error
}

// NewRecorder starts a recording on out, in which none of the secrets will appear.
func NewRecorder(out io.Writer, secrets ...string) (*Recorder, error) {
	_, err := io.WriteString(out, firstLine)
	return &Recorder{scrubber: NewScrubber(secrets...), out: out}, err
}

// Close waits for open exchanges, so end the connections first. It returns the first error in
// writing, and leaves out open.
func (rec *Recorder) Close() error {
	rec.open.Lock()
	defer rec.open.Unlock()
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.err
}

// Add records an entry, which it scrubs in place.
func (rec *Recorder) Add(entry Entry) {
	rec.scrubber.Scrub(entry)
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.err == nil {
		rec.err = writeEntry(rec.out, entry)
	}
}

// AddMCP records a stdio server's JSON-RPC request and reply. Only tool calls are kept.
func (rec *Recorder) AddMCP(server string, request, reply []byte) {
	sent, _ := jsonvalue.Parse(request) // what isn't JSON is no call, or no answer
	answer, _ := jsonvalue.Parse(reply)
	if call := mcpCall(server, sent, answer); sent.Get("method").Text() == "tools/call" && call.Tool != "" {
		rec.Add(Entry{Time: time.Now().UTC(), Call: call})
	}
}

// Wrap records what passes between next and its clients, and delays none of it.
func (rec *Recorder) Wrap(host string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rec.open.RLock()
		defer rec.open.RUnlock()
		scheme := "https://"
		if r.TLS == nil && r.URL.Scheme != "https" {
			scheme = "http://"
		}
		started := time.Now()
		e := &Exchange{Method: r.Method, URL: scheme + host + r.URL.RequestURI(), Dropped: true}
		request, reply := &capture{held: &rec.held, header: r.Header.Clone()}, &capture{held: &rec.held}
		tap := &wire.Tap{ResponseWriter: w, Begin: func(int) io.Writer {
			reply.header = w.Header().Clone()
			return reply
		}}
		body := io.TeeReader(cmp.Or[io.Reader](r.Body, http.NoBody), request)
		forwarded := r.WithContext(r.Context())
		if r.Body != nil && r.Body != http.NoBody {
			forwarded.Body = teeBody{body, r.Body}
		}
		// A handler may answer without reading the request, which is still wanted for matching.
		if r.ContentLength > 0 && r.ContentLength <= 1<<20 {
			start, _ := io.ReadAll(body) // next meets the same error
			forwarded.Body = teeBody{io.MultiReader(bytes.NewReader(start), body), r.Body}
		}
		// Deferred, because a proxy panics when a reply breaks off.
		defer func() {
			e.Status, e.Milliseconds = cmp.Or(tap.Status, http.StatusOK), time.Since(started).Milliseconds()
			e.Request, e.Response = request.payload(), reply.payload()
			rec.Add(Entry{Time: started.UTC(), HTTP: e})
		}()
		next.ServeHTTP(tap, forwarded)
		e.Dropped = false
	})
}

type teeBody struct {
	io.Reader
	io.Closer
}

// capture holds a body up to the limits. A transport may still write to it after the handler's end.
type capture struct {
	held   *atomic.Int64
	header http.Header

	mu      sync.Mutex
	data    []byte
	stopped string
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped == "" {
		c.data = append(c.data, p...)
		if c.held.Add(int64(len(p))) > maxHeld || len(c.data) > MaxBodySize {
			c.stop("it was too large to record")
		}
	}
	return len(p), nil
}

func (c *capture) stop(reason string) {
	c.held.Add(-int64(len(c.data)))
	c.data, c.stopped = nil, reason
}

func (c *capture) payload() Payload {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.stop("ended")
	p := Payload{Header: storedHeader(c.header), Omitted: c.stopped}
	encoding := strings.Join(c.header.Values("Content-Encoding"), ",")
	body, err := wire.ReadBody(bytes.NewReader(c.data), encoding, MaxBodySize)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		// Secrets can't be found in what can't be decoded.
		p.Omitted, body = "it could not be decoded: "+err.Error(), nil
	}
	p.SetBody(body)
	return p
}
