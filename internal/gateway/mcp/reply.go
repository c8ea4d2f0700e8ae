package mcp

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

// ServeReply lets next answer an admitted request, and passes each message of the answer through FromServer.
func (f *Filter) ServeReply(w http.ResponseWriter, m Message, next http.Handler) {
	r := f.Request
	r.Header.Set("Accept-Encoding", "identity")
	reply := &replyWriter{ResponseWriter: w, filter: f, opens: m.Method == "initialize"}
	next.ServeHTTP(reply, r)
	if !reply.stream && len(reply.pending) > 0 {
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

	started, stream, afterCR bool
	pending                  []byte
	err                      error
}

func (w *replyWriter) WriteHeader(status int) {
	if w.started {
		return
	}
	w.started, w.stream = true, strings.HasPrefix(strings.ToLower(w.Header().Get("Content-Type")), "text/event-stream")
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
		w.addEvents(data)
	} else {
		w.pending = append(w.pending, data...)
	}
	if len(w.pending) > MaxMessage {
		w.err = errors.New("the MCP server's message is too large")
	}
	return len(data), w.err
}

// addEvents ends each line with LF. A client also takes CR for a line's end, and so must the filter.
func (w *replyWriter) addEvents(data []byte) {
	for len(data) > 0 && w.err == nil {
		if w.afterCR {
			data, w.afterCR = bytes.TrimPrefix(data, []byte{'\n'}), false
		}
		end := bytes.IndexAny(data, "\r\n")
		if end < 0 {
			w.pending = append(w.pending, data...)
			return
		}
		w.pending = append(append(w.pending, data[:end]...), '\n')
		data, w.afterCR = data[end+1:], data[end] == '\r'
		if bytes.HasSuffix(w.pending, []byte("\n\n")) {
			w.send(w.filterEvent(textfile.DecodeUTF8(w.pending)))
			w.pending = nil
		}
	}
}

func (w *replyWriter) filterEvent(event []byte) ([]byte, error) {
	var others, data []byte
	for line := range bytes.Lines(event) {
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, value...)
		} else if len(bytes.TrimSpace(line)) > 0 {
			others = append(others, line...)
		}
	}
	filtered, err := w.filter.FromServer(data)
	if err != nil || bytes.Equal(filtered, data) {
		return event, err
	}
	return append(append(append(others, "data: "...), filtered...), "\n\n"...), nil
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
