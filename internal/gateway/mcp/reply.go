package mcp

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"

	"github.com/sandpit-project/sandpit/internal/sse"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// ServeReply lets next answer an admitted request, and passes each message of the answer through FromServer.
func (f *Filter) ServeReply(w http.ResponseWriter, m Message, next http.Handler) {
	r := f.Request
	r.Header.Set("Accept-Encoding", "identity")
	reply := &replyWriter{ResponseWriter: w, filter: f, opens: m.Method == "initialize"}
	reply.events = sse.Splitter{Limit: MaxMessage, Handle: reply.filterEvent}
	next.ServeHTTP(reply, r)
	if len(reply.pending) > 0 {
		reply.send(f.FromServer(reply.pending))
	}
	if reply.err != nil {
		panic(http.ErrAbortHandler) // the client must not take a part for the whole
	}
}

// replyWriter holds back a JSON reply until its end, and an event stream until the end of each event.
type replyWriter struct {
	http.ResponseWriter
	filter *Filter
	opens  bool // the request may open a session

	started, stream bool
	events          sse.Splitter
	pending         []byte
	err             error
}

func (w *replyWriter) WriteHeader(status int) {
	if w.started {
		return
	}
	w.started, w.stream = true, sse.IsStream(w.Header().Get("Content-Type"))
	if encoding := w.Header().Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		w.err = errors.New("the MCP server's reply is compressed")
	}
	if w.opens {
		w.filter.noteSession(w.Header())
	}
	w.Header().Del("Content-Length")
	w.ResponseWriter.WriteHeader(status)
}

func (w *replyWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.stream {
		_, _ = w.events.Write(data)
	} else {
		w.pending = append(w.pending, data...)
	}
	if w.events.Skipped || len(w.pending) > MaxMessage {
		w.err = errors.New("the MCP server's message is too large")
	}
	return len(data), w.err
}

func (w *replyWriter) filterEvent(event sse.Event) {
	if w.err != nil || w.events.Skipped {
		return
	}
	event = textfile.DecodeUTF8(event)
	data := event.Data()
	filtered, err := w.filter.FromServer(data)
	if !bytes.Equal(filtered, data) {
		event = event.WithData(filtered)
	}
	w.send(event, err)
}

func (w *replyWriter) send(data []byte, err error) {
	if w.err = cmp.Or(w.err, err); w.err == nil {
		_, w.err = w.ResponseWriter.Write(data)
	}
}

// Flush implements http.Flusher.
func (w *replyWriter) Flush() {
	w.WriteHeader(http.StatusOK)
	w.err = cmp.Or(w.err, http.NewResponseController(w.ResponseWriter).Flush())
}
