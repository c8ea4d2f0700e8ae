// Package sse reads server-sent events as a client would. Start at Split, or at Splitter for a live stream.
package sse

import (
	"bytes"
	"slices"
	"strings"
)

// ContentType is that of an event stream.
const ContentType = "text/event-stream"

// IsStream reports whether a Content-Type header names an event stream.
func IsStream(contentType string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(contentType)), ContentType)
}

// Event is one event's text, with LF for every line end.
type Event []byte

// Data joins the event's data lines.
func (e Event) Data() (data []byte) {
	for line := range bytes.Lines(e) {
		value, ok := bytes.CutPrefix(line, []byte("data:"))
		value = bytes.TrimPrefix(value, []byte(" "))
		if ok && data == nil {
			data = slices.Clip(value) // most events have one line, which needs no copy
		} else if ok {
			data = append(data, value...)
		}
	}
	return bytes.TrimSuffix(data, []byte("\n"))
}

// WithData returns the event with one line of data in the place of its own.
func (e Event) WithData(data []byte) Event {
	var fields []byte
	for line := range bytes.Lines(e) {
		if !bytes.HasPrefix(line, []byte("data:")) && len(bytes.TrimSpace(line)) > 0 {
			fields = append(fields, line...)
		}
	}
	return slices.Concat(fields, []byte("data: "), data, []byte("\n\n"))
}

// Split returns the events of a whole stream.
func Split(stream []byte) (events []Event) {
	s := Splitter{Limit: len(stream), Handle: func(e Event) { events = append(events, slices.Clone(e)) }}
	_, _ = s.Write(stream)
	s.End()
	return events
}

// Splitter is written a stream in any pieces, and hands on each event as it ends.
type Splitter struct {
	// Handle must not keep the event.
	Handle func(Event)
	// Limit is the most bytes held. A larger event is skipped, and sets Skipped.
	Limit   int
	Skipped bool

	event                      Event
	midLine, afterCR, skipping bool
}

// Write never fails.
func (s *Splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.afterCR {
			rest, s.afterCR = bytes.TrimPrefix(rest, []byte("\n")), false
			continue
		}
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			s.hold(rest)
			s.midLine = true
			break
		}
		s.hold(rest[:end])
		s.hold([]byte("\n"))
		if end == 0 && !s.midLine {
			s.End()
		}
		rest, s.midLine, s.afterCR = rest[end+1:], false, rest[end] == '\r'
	}
	return len(p), nil
}

// End hands on a last event that lacks its empty line.
func (s *Splitter) End() {
	if len(s.event) > 0 {
		s.Handle(s.event)
	}
	const maxReused = 64 << 10 // a stream may stay open long after one large event
	if cap(s.event) > maxReused {
		s.event = nil
	}
	s.event, s.skipping = s.event[:0], false
}

func (s *Splitter) hold(piece []byte) {
	if len(s.event)+len(piece) > s.Limit {
		s.event, s.skipping, s.Skipped = nil, true, true
	}
	if !s.skipping {
		s.event = append(s.event, piece...)
	}
}
