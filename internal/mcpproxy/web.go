package mcpproxy

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// Clients seldom end their sessions, so past this many the oldest is ended for them.
	maxWebSessions = maxClients / 2
)

// webSession is a client that speaks Streamable HTTP to a stdio server.
type webSession struct {
	server policy.ServerName
	id     string // empty in the one that a server's clients without a handshake share
	input  *io.PipeWriter
	ended  chan struct{}
	err    error // set once ended

	mu      sync.Mutex
	streams map[string]webStream // by the id of their request
}

type webStream struct {
	messages chan jsonvalue.Value
	gone     chan struct{}
}

func (p *proxy) serveWeb(w http.ResponseWriter, r *http.Request, name policy.ServerName) {
	if r.Method != http.MethodPost && r.Method != http.MethodDelete {
		w.Header().Set("Allow", "POST, DELETE")
		http.Error(w, "sandpit: POST MCP messages here", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, mcp.MaxMessage))
	message, malformed := jsonvalue.Parse(body)
	if err = cmp.Or(err, malformed); r.Method == http.MethodPost && (err != nil || message.Kind() != jsonvalue.Object) {
		http.Error(w, fmt.Sprintf("sandpit: want one JSON-RPC message of up to %d MiB", mcp.MaxMessage>>20),
			http.StatusBadRequest)
		return
	}
	s := p.session(name, r.Header.Get(sessionHeader), message.Get("method").Text() == "initialize")
	switch {
	case s == nil:
		http.Error(w, "sandpit: that session has ended", http.StatusNotFound)
	case r.Method == http.MethodDelete:
		s.input.Close()
	case message.Has("id") && message.Has("method"):
		s.ask(w, r, message)
	default:
		s.send(message)
		w.WriteHeader(http.StatusAccepted)
	}
}

func (p *proxy) session(name policy.ServerName, id string, handshake bool) *webSession {
	p.mu.Lock()
	defer p.mu.Unlock()
	if handshake {
		id = rand.Text()
	} else if at := slices.IndexFunc(p.sessions, func(s *webSession) bool {
		return s.server == name && s.id == id
	}); at >= 0 {
		return p.sessions[at]
	} else if id != "" {
		return nil
	}
	if len(p.sessions) >= maxWebSessions {
		p.sessions[0].input.Close()
		p.sessions = p.sessions[1:]
	}
	requests, input := io.Pipe()
	s := &webSession{server: name, id: id, input: input, ended: make(chan struct{}), streams: map[string]webStream{}}
	p.sessions = append(p.sessions, s)
	go func() {
		s.err = cmp.Or(p.connect(name, requests, s), errors.New("it has ended"))
		requests.Close()
		close(s.ended)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.sessions = slices.DeleteFunc(p.sessions, func(other *webSession) bool { return other == s })
	}()
	return s
}

func (s *webSession) send(message jsonvalue.Value) {
	_, _ = s.input.Write(append(message.Bytes(), '\n')) // a failure shows as the session's end
}

// ask answers with an event stream, so that the server can report progress and ask back meanwhile.
func (s *webSession) ask(w http.ResponseWriter, r *http.Request, request jsonvalue.Value) {
	id, stream := request.Get("id"), webStream{make(chan jsonvalue.Value), make(chan struct{})}
	s.mu.Lock()
	_, taken := s.streams[id.String()]
	if !taken {
		s.streams[id.String()] = stream
	}
	s.mu.Unlock()
	if taken {
		http.Error(w, "sandpit: a request with this id is open", http.StatusConflict)
		return
	}
	defer func() {
		close(stream.gone)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.streams, id.String())
	}()
	if s.id != "" {
		w.Header().Set(sessionHeader, s.id)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		s.send(request)
	}()
	for answered := false; !answered; {
		var message jsonvalue.Value
		select {
		case message = <-stream.messages:
		case <-s.ended:
			message = rpcFailure(id, fmt.Sprintf("sandpit: MCP server %s: %v", s.server, s.err))
		case <-r.Context().Done():
			// A call that waits for approval must not be made for a client that has gone.
			cancel, _ := jsonvalue.Parse(fmt.Appendf(nil,
				`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}`, id))
			go func() {
				<-sent
				s.send(cancel)
			}()
			return
		}
		fmt.Fprintf(w, "event: message\ndata: %s\n\n", message)
		_ = http.NewResponseController(w).Flush() // a client that has gone ends the context
		answered = !message.Has("method")
	}
}

// Write takes one message from the server. One that is no reply goes out with any open request, or is dropped.
func (s *webSession) Write(line []byte) (int, error) {
	message, _ := jsonvalue.Parse(line) // what isn't JSON has no id, and goes nowhere
	s.mu.Lock()
	stream, found := s.streams[message.Get("id").String()]
	if message.Has("method") {
		found = false
		for _, stream = range s.streams {
			found = true
		}
	}
	s.mu.Unlock()
	if found {
		select {
		case stream.messages <- message:
		case <-stream.gone:
		}
	}
	return len(line), nil
}
