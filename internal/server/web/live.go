package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// An open page holds one event stream. It names its parts by their addresses: itself, and each element made by
// keepFresh or loadLater. The server draws each again and again, and sends those that differ to assets/live.js.

const (
	mostParts = 8
	// mostStreams is for one session. A hidden tab holds none.
	mostStreams = 32
	// A part rests for restFactor times as long as it took to draw, within these bounds.
	restFactor                = 10
	shortestRest, longestRest = 400 * time.Millisecond, 20 * time.Second
	// heartbeat lets a page tell a quiet server from a lost one.
	heartbeat = 2 * time.Second
)

// keepFresh makes an element follow the fragment at an address, at its own pace.
func keepFresh(element page.Element, from string) page.Element {
	return element.With("data-from", from)
}

// loadLater is keepFresh for what is too slow to draw with the page.
func loadLater(element page.Element, from string) page.Element {
	return keepFresh(element, from).With("aria-busy", "true")
}

// update is one event of the stream. With no field set it is a heartbeat.
type update struct {
	From string `json:"from,omitempty"`
	HTML string `json:"html,omitempty"`
	// Failed says that HTML holds the reason why the part can't be drawn.
	Failed    bool `json:"failed,omitempty"`
	SignedOut bool `json:"signedOut,omitempty"`
}

// broadcast wakes all who wait on it.
type broadcast struct {
	mu   sync.Mutex
	wake chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wake == nil {
		b.wake = make(chan struct{})
	}
	return b.wake
}

func (b *broadcast) signal() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wake != nil {
		close(b.wake)
		b.wake = nil
	}
}

// streamCounts are the open streams of each session.
type streamCounts struct {
	mu   sync.Mutex
	open map[string]int
}

func (c *streamCounts) add(session string, n int) (open int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[string]int{}
	}
	if c.open[session] += n; c.open[session] == 0 {
		delete(c.open, session)
	}
	return c.open[session]
}

// eventStream is the addresses of a page's parts.
type eventStream []*url.URL

// live checks the session itself, part by part, since an EventSource can't read a refusal.
func (s *Site) live(v *request) (reply, error) {
	var parts eventStream
	for _, from := range v.URL.Query()["part"] {
		target, err := url.ParseRequestURI(from)
		if err != nil || ownPath(from) != from || len(parts) == mostParts {
			return nil, refusal.Invalid.Errorf("give at most %d parts, each a path on this site", mostParts)
		}
		parts = append(parts, target)
	}
	if parts == nil {
		return nil, errNotFound
	}
	return parts, nil
}

func (parts eventStream) send(w http.ResponseWriter, v *request) {
	session := v.site.sessionSecret(v.Request)
	defer v.site.streams.add(session, -1)
	if v.site.streams.add(session, 1) > mostStreams {
		http.Error(w, "this session has too many pages open", http.StatusTooManyRequests)
		return
	}
	ctx, cancel := context.WithCancel(v.Context())
	var followers sync.WaitGroup
	defer followers.Wait()
	defer cancel()
	updates := make(chan update)
	for _, target := range parts {
		followers.Go(func() { v.site.follow(ctx, v.Request, target, updates) })
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	for next := (update{}); ; {
		data, _ := json.Marshal(next) // strings always encode
		if _, err := fmt.Fprintf(w, "data: %s\n\n", data); err != nil {
			return
		} else if http.NewResponseController(w).Flush() != nil || next.SignedOut {
			return
		}
		select {
		case next = <-updates:
		case <-time.After(heartbeat):
			next = update{}
		case <-ctx.Done():
			return
		case <-v.site.stopping.Done():
			return
		}
	}
}

// follow sends a part whenever it differs from the last time.
func (s *Site) follow(ctx context.Context, stream *http.Request, target *url.URL, updates chan<- update) {
	var last update
	for {
		posted, started := s.posted.next(), time.Now()
		r := stream.Clone(ctx)
		r.URL, r.Form = target, nil
		now := s.drawPart(r)
		rest := min(max(restFactor*time.Since(started), shortestRest), longestRest)
		if now != last {
			select {
			case updates <- now:
				last = now
			case <-ctx.Done():
				return
			}
		}
		select {
		case <-time.After(rest):
		case <-posted:
		case <-ctx.Done():
			return
		}
	}
}

// partWriter takes a page's answer in place of a connection. Whatever the mux itself writes is dropped.
type partWriter struct{ update update }

func (*partWriter) Header() http.Header         { return http.Header{} }
func (*partWriter) Write(p []byte) (int, error) { return len(p), nil }
func (*partWriter) WriteHeader(int)             {}

// drawPart goes through the routes, so a part has the same checks as a request for its address.
func (s *Site) drawPart(r *http.Request) (drawn update) {
	defer func() {
		// net/http would recover for a request, but this runs on a goroutine of its own.
		if cause := recover(); cause != nil {
			s.config.Log.Error("drawing a page", "route", r.Pattern, "panic", fmt.Sprint(cause))
			drawn = failedPart("The server failed; its log says why.")
		}
		drawn.From = r.URL.RequestURI()
	}()
	w := &partWriter{failedPart(sentence(errNotFound.Error()))}
	s.mux.ServeHTTP(w, r)
	return w.update
}

func failedPart(reason string) update { return update{HTML: alert(reason).String(), Failed: true} }

func (w *partWriter) take(v *request, answer reply, err error) {
	if err != nil {
		refused := refusal.Of(err)
		if refused.Kind == refusal.Internal && v.Context().Err() == nil {
			v.site.config.Log.Error("drawing a page", "route", v.Pattern, "error", err)
		}
		w.update = failedPart(sentence(refused.Message))
		w.update.SignedOut = refused.Kind == refusal.Unauthorized
		return
	}
	switch answer := answer.(type) {
	case fragment:
		w.update = update{HTML: answer.String()}
	case view:
		w.update = update{HTML: answer.content().String()}
	}
}
