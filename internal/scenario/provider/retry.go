// Package provider keeps a model provider's bad moments apart from an agent's failures. Start at Retrier.
package provider

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// Attempts is how often one call is sent at most.
	Attempts   = 5
	firstPause = time.Second
	// longestPause is the most that a provider may ask for. A call that is told to wait longer is given up.
	longestPause = time.Minute
	// maxRequest is what the meter takes.
	maxRequest = 64 << 20
)

// Retrier sends a call again that got a 429 or a 5xx. The zero value is ready, and serves one trial.
type Retrier struct {
	mu      sync.Mutex
	retries int
	// unanswered describes the calls whose latest attempt failed, by their content.
	unanswered map[[sha256.Size]byte]string
}

// Report returns how many attempts were repeats, and describes a call that never got its answer, if any.
func (r *Retrier) Report() (retries int, outage string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unanswered) > 0 {
		outage = slices.Min(slices.Collect(maps.Values(r.unanswered)))
	}
	return r.retries, outage
}

func (r *Retrier) note(call [sha256.Size]byte, attempt int, failure string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unanswered == nil {
		r.unanswered = map[[sha256.Size]byte]string{}
	}
	if r.unanswered[call] = failure; failure == "" {
		delete(r.unanswered, call)
	}
	if attempt > 1 {
		r.retries++
	}
}

// Wrap retries all that passes to next, which must be safe to repeat. Only the last attempt's reply
// is passed on, and a good one streams.
func (r *Retrier) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(io.LimitReader(request.Body, maxRequest+1))
		if err != nil || len(body) > maxRequest {
			http.Error(w, "sandpit: the model request broke off, or is larger than 64 MiB", http.StatusBadRequest)
			return
		}
		call := sha256.Sum256(body)
		for attempt := 1; ; attempt++ {
			again := request.Clone(request.Context())
			reply := &heldReply{
				to:     w,
				header: w.Header().Clone(),
				last:   attempt == Attempts,
			}
			again.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(reply, again)
			failure := ""
			if isOutage(reply.status) {
				failure = fmt.Sprintf("%s answered %d at attempt %d of %d", request.URL.Hostname(), reply.status,
					attempt, Attempts)
			}
			if r.note(call, attempt, failure); !reply.dropped {
				return
			}
			pause, asked := askedPause(reply.header)
			if !asked {
				pause = firstPause << (attempt - 1)
				pause -= rand.N(pause / 2) // so that parallel trials don't come back together
			}
			select {
			case <-request.Context().Done():
				w.WriteHeader(reply.status)
				return
			case <-time.After(pause):
			}
		}
	})
}

func isOutage(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// askedPause reads Retry-After, which holds seconds or a date.
func askedPause(header http.Header) (_ time.Duration, asked bool) {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 2*longestPause.Seconds()) * float64(time.Second)), true
	}
	at, err := http.ParseTime(text)
	return time.Until(at), err == nil
}

// heldReply drops a reply that is worth another attempt, and passes on any other as it comes.
type heldReply struct {
	to      http.ResponseWriter
	header  http.Header
	last    bool
	status  int
	dropped bool
}

func (h *heldReply) Header() http.Header { return h.header }

func (h *heldReply) WriteHeader(status int) {
	if h.status != 0 || status < http.StatusOK {
		return
	}
	pause, asked := askedPause(h.header)
	hopeless := h.last || asked && pause > longestPause || h.header.Get("X-Should-Retry") == "false"
	if h.status, h.dropped = status, isOutage(status) && !hopeless; !h.dropped {
		maps.Copy(h.to.Header(), h.header)
		h.header = h.to.Header() // for trailers
		h.to.WriteHeader(status)
	}
}

func (h *heldReply) Write(p []byte) (int, error) {
	if h.WriteHeader(http.StatusOK); h.dropped {
		return len(p), nil
	}
	return h.to.Write(p)
}

func (h *heldReply) Flush() {
	if h.WriteHeader(http.StatusOK); !h.dropped {
		_ = http.NewResponseController(h.to).Flush() // the next Write reports it
	}
}
