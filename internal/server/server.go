package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/api"
	"github.com/sandpit-project/sandpit/internal/server/e2b"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/requestlog"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/server/web"
	"github.com/sandpit-project/sandpit/internal/state"
)

const (
	maxHeaderSize = 64 << 10
	keepAlive     = 2 * time.Minute
	// shutdownTimeout is how long requests may go on once the server is told to stop.
	shutdownTimeout = 5 * time.Second
)

// Config says where a server listens.
type Config struct {
	Home state.Dir
	// Listen is HOST:PORT. Beyond loopback it takes a certificate, or PlainHTTP.
	Listen            string
	CertFile, KeyFile string
	PlainHTTP         bool
	// URL is where callers reach the server, if not at Listen.
	URL string
	// ClientTimeout is how long a client may keep the server waiting for a part of its request.
	ClientTimeout time.Duration
	Log           *slog.Logger
	// Release is Sandpit's, which runs of suites record.
	Release string
	// Local also shows the user's own sandboxes, to whoever has their link.
	Local bool
}

// Server is listening, and has the state folder's teams to itself.
type Server struct {
	// URL is where callers reach it, and Address where it listens.
	URL, Address string
	Fleet        *fleet.Fleet
	Agents       *agents.Agents

	config   Config
	listener net.Listener
	pages    *web.Site
	e2b      *e2b.Handler
}

// Open takes over the state folder and listens. The caller must call Serve.
func Open(config Config) (_ *Server, err error) {
	s := &Server{config: config}
	if err := s.listen(); err != nil {
		return nil, err
	}
	db, err := team.Open(config.Home)
	if err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	if s.Fleet, err = fleet.Open(config.Home, db, config.Log); err != nil {
		return nil, errors.Join(err, db.Close(), s.listener.Close())
	}
	if s.e2b, err = e2b.New(s.Fleet); err != nil {
		s.Fleet.Close()
		return nil, errors.Join(err, db.Close(), s.listener.Close())
	}
	s.Agents = agents.Serve(config.Home, s.Fleet, config.Release, config.Log)
	s.pages = web.New(web.Config{
		DB: db, Fleet: s.Fleet, Agents: s.Agents, Log: config.Log,
		OwnHost: s.ownHost, BehindTLS: strings.HasPrefix(s.URL, "https:"), Local: config.Local,
	})
	s.noteURL()
	return s, nil
}

// mount is the one place where the parts meet.
func (s *Server) mount() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/v1/", api.New(api.Config{Fleet: s.Fleet, Agents: s.Agents}))
	mux.Handle("/", s.pages)
	return s.e2b.Beside(mux)
}

// Serve answers requests until ctx ends. It then lets those under way finish, and stops every sandbox.
func (s *Server) Serve(ctx context.Context) error {
	requests, cutShort := context.WithCancel(context.Background())
	defer cutShort()
	handler := s.checkHost(refuseSlowBodies(s.mount(), s.config.ClientTimeout))
	front := &http.Server{
		Handler:           requestlog.Around(handler, s.config.Log),
		ReadHeaderTimeout: s.config.ClientTimeout,
		IdleTimeout:       keepAlive,
		MaxHeaderBytes:    maxHeaderSize,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	front.RegisterOnShutdown(s.pages.EndStreams)
	s.config.Log.Info("listening", "url", s.URL, "address", s.Address)
	failed := make(chan error, 1)
	go func() { failed <- front.Serve(s.listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.config.Log.Info("stopping")
	drain := func(timeout time.Duration) {
		waiting, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		_ = front.Shutdown(waiting) // what is left is cut short below
	}
	drain(shutdownTimeout)
	s.pages.Close()
	s.Agents.Close()
	s.Fleet.Close()
	drain(time.Second) // for the streams of the commands that have just been ended
	cutShort()
	return errors.Join(err, front.Close(), s.Fleet.DB.Close())
}
