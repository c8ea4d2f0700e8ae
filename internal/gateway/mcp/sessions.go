package mcp

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// maxSessions bounds those that are remembered. Past it, the oldest are forgotten.
const maxSessions = 4096

// Sessions are those that servers have opened for one sandbox. Only these may be ended: a server that
// has other routes may ignore a made-up id, and delete what the path names.
type Sessions struct {
	mu   sync.Mutex
	open [][sha256.Size]byte
}

// sessionKey is a hash, as the id is a credential and the path may be long.
func (f *Filter) sessionKey(id string) [sha256.Size]byte {
	path := strings.TrimSuffix(f.Request.URL.EscapedPath(), "/")
	return sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q", f.Host, f.Port, path, id))
}

// noteSession reads the reply to an initialize request.
func (f *Filter) noteSession(reply http.Header) {
	if id := reply.Get(sessionHeader); id != "" {
		s := f.Sessions
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open = append(s.open[max(0, len(s.open)+1-maxSessions):], f.sessionKey(id))
	}
}

// IsUpkeep reports whether a request with no message is part of the transport: it listens, or ends a
// session where that was opened.
func (f *Filter) IsUpkeep() bool {
	switch r, s := f.Request, f.Sessions; {
	case r.ContentLength != 0:
		return false
	case r.Method == http.MethodDelete:
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.Contains(s.open, f.sessionKey(r.Header.Get(sessionHeader)))
	default:
		return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	}
}
