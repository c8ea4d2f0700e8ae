package wire

import (
	"bytes"
	"net/http"

	"github.com/sandpit-project/sandpit/internal/sse"
)

// mostSifted is the largest event that a Sieve holds back to judge. A larger one passes.
const mostSifted = 16 << 10

// Sieve is a response writer that leaves some events out of a stream. Any other reply passes as it is.
type Sieve struct {
	http.ResponseWriter
	// Unwanted is given each event's data.
	Unwanted func(data []byte) bool

	begun, stream bool
	held          []byte
}

// WriteHeader implements http.ResponseWriter.
func (s *Sieve) WriteHeader(status int) {
	s.begin()
	s.ResponseWriter.WriteHeader(status)
}

func (s *Sieve) begin() {
	header := s.Header()
	if !s.begun && sse.IsStream(header.Get("Content-Type")) && header.Get("Content-Encoding") == "" {
		s.stream = true
		header.Del("Content-Length")
	}
	s.begun = true
}

func (s *Sieve) Write(p []byte) (int, error) {
	if s.begin(); !s.stream {
		return s.ResponseWriter.Write(p)
	}
	for line := range bytes.Lines(p) {
		s.held = append(s.held, line...)
		ended := bytes.HasSuffix(s.held, []byte("\n\n")) || bytes.HasSuffix(s.held, []byte("\n\r\n"))
		if ended || len(s.held) > mostSifted {
			if err := s.Release(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// Release judges what is held. Call it after the last Write.
func (s *Sieve) Release() (err error) {
	unwanted := false
	events := sse.Splitter{Limit: mostSifted, Handle: func(event sse.Event) { unwanted = s.Unwanted(event.Data()) }}
	_, _ = events.Write(s.held)
	if len(s.held) > 0 && !unwanted {
		_, err = s.ResponseWriter.Write(s.held)
	}
	s.held = s.held[:0]
	return err
}

// Flush implements http.Flusher.
func (s *Sieve) Flush() {
	s.begin()
	_ = http.NewResponseController(s.ResponseWriter).Flush() // the next Write reports it
}

// Unwrap serves http.ResponseController.
func (s *Sieve) Unwrap() http.ResponseWriter { return s.ResponseWriter }
