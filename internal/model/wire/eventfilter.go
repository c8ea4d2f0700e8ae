package wire

import (
	"bytes"
	"net/http"

	"github.com/sandpit-project/sandpit/internal/sse"
)

// maxFiltered is the largest event that an EventFilter holds back to judge. A larger one passes.
const maxFiltered = 16 << 10

// EventFilter is a response writer that leaves some events out of a stream. Any other reply passes as it is.
type EventFilter struct {
	http.ResponseWriter
	// Unwanted is given each event's data.
	Unwanted func(data []byte) bool

	begun, stream bool
	held          []byte
}

// WriteHeader implements http.ResponseWriter.
func (s *EventFilter) WriteHeader(status int) {
	s.begin()
	s.ResponseWriter.WriteHeader(status)
}

func (s *EventFilter) begin() {
	header := s.Header()
	if !s.begun && sse.IsStream(header.Get("Content-Type")) && header.Get("Content-Encoding") == "" {
		s.stream = true
		header.Del("Content-Length")
	}
	s.begun = true
}

func (s *EventFilter) Write(p []byte) (int, error) {
	if s.begin(); !s.stream {
		return s.ResponseWriter.Write(p)
	}
	for line := range bytes.Lines(p) {
		s.held = append(s.held, line...)
		ended := bytes.HasSuffix(s.held, []byte("\n\n")) || bytes.HasSuffix(s.held, []byte("\n\r\n"))
		if ended || len(s.held) > maxFiltered {
			if err := s.Release(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// Release judges what is held. Call it after the last Write.
func (s *EventFilter) Release() (err error) {
	unwanted := false
	events := sse.Splitter{Limit: maxFiltered, Handle: func(event sse.Event) { unwanted = s.Unwanted(event.Data()) }}
	_, _ = events.Write(s.held)
	if len(s.held) > 0 && !unwanted {
		_, err = s.ResponseWriter.Write(s.held)
	}
	s.held = s.held[:0]
	return err
}

// Flush implements http.Flusher.
func (s *EventFilter) Flush() {
	s.begin()
	_ = http.NewResponseController(s.ResponseWriter).Flush() // the next Write reports it
}

// Unwrap serves http.ResponseController.
func (s *EventFilter) Unwrap() http.ResponseWriter { return s.ResponseWriter }
