package web

import (
	"context"
	"encoding/hex"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/server/activity"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/conversations"
	"github.com/sandpit-project/sandpit/internal/server/flags"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/requestlog"
	"github.com/sandpit-project/sandpit/internal/server/staged"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/server/web/signin"
)

// Config is what the pages show, and how they are reached.
type Config struct {
	DB     *team.DB
	Fleet  *fleet.Fleet
	Agents *agents.Agents
	Log    *slog.Logger
	// OwnHost reports whether a Host header names this server.
	OwnHost func(host string) bool
	// BehindTLS says that browsers use HTTPS, though requests arrive without it.
	BehindTLS bool
	// Local admits the local team, for `serve --open`.
	Local bool
}

// Site is the pages, as an http.Handler.
type Site struct {
	config        Config
	signin        *signin.Service
	conversations *conversations.Manager
	flags         flags.Store
	mux           *http.ServeMux
	// notices holds each session's message for its next page.
	notices sync.Map
	// newLinks holds the code of the invitation that each session made last.
	newLinks sync.Map
	activity activity.Cache
	staged   staged.Index
	// posted wakes the live pages after each form, and stopping ends their streams.
	posted   broadcast
	streams  streamCounts
	stopping context.Context
	stop     context.CancelFunc
}

// New returns the pages.
func New(config Config) *Site {
	s := &Site{config: config, signin: signin.New(config.DB), mux: http.NewServeMux()}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.flags = flags.Store{Fleet: config.Fleet, Agents: config.Agents}
	s.conversations = conversations.New(config.Fleet, config.Agents, config.Log)
	for _, route := range routes() {
		s.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, route) })
	}
	return s
}

// EndStreams ends the live updates, which would keep an http.Server from shutting down.
func (s *Site) EndStreams() { s.stop() }

// Close ends the conversations with agents. Call it before the fleet's.
func (s *Site) Close() { s.conversations.Close() }

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSafeHeaders(w.Header())
	s.mux.ServeHTTP(w, r)
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request, route route) {
	v := &request{Request: r, site: s, section: route.section}
	answer, err := s.answer(w, v, route)
	if part, isPart := w.(*partWriter); isPart {
		part.take(v, answer, err)
		return
	}
	if r.Method == http.MethodPost && v.csrf != "" {
		s.posted.signal()
	} else if refusal.Unauthorized.Is(err) && r.Method != http.MethodPost {
		answer, err = redirect{to: "/signin?next=" + url.QueryEscape(v.URL.RequestURI())}, nil
	}
	if err != nil {
		answer = s.failure(v, err)
	} else if r.Method == http.MethodGet {
		v.source = r.URL.RequestURI()
	}
	if v.csrf != "" {
		requestlog.SetCaller(r, v.caller)
	}
	answer.send(w, v)
}

func (s *Site) answer(w http.ResponseWriter, v *request, route route) (reply, error) {
	if err := s.admit(w, v.Request); err != nil {
		return nil, err
	}
	if route.role == anyone {
		return route.page(s, v)
	}
	if err := s.identify(v); err != nil {
		return nil, err
	}
	if err := checkCSRF(v); err != nil {
		return nil, err
	}
	if err := v.caller.Need(route.role); err != nil {
		return nil, err
	}
	return route.page(s, v)
}

func (s *Site) sessionSecret(r *http.Request) string {
	if cookie, err := r.Cookie(s.sessionCookie(r, "", 0).Name); err == nil {
		return cookie.Value
	}
	return ""
}

func (s *Site) identify(v *request) error {
	secret := s.sessionSecret(v.Request)
	caller, err := s.signin.Session(secret)
	if err != nil {
		return err
	} else if caller.Team == team.LocalName && !s.config.Local {
		return refusal.Unauthorized.Errorf("your own sandboxes are shown only by `sandpit serve --open`")
	}
	v.caller, v.csrf = caller, hex.EncodeToString(team.Hash("guard "+secret))
	return nil
}

// explain words an error for the visitor, and logs one that is the server's own.
func (s *Site) explain(v *request, err error) (text string, status int) {
	refused := refusal.Of(err)
	if refused.Kind == refusal.Internal {
		requestlog.SetError(v.Request, err)
	}
	return sentence(refused.Message), refused.Kind.Status()
}

// describe words an error as far as a visitor may know of it.
func describe(err error) string { return sentence(refusal.Of(err).Message) }

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return plain.Capital(strings.TrimSuffix(text, ".")) + "."
}

func (s *Site) failure(v *request, err error) view {
	text, status := s.explain(v, err)
	title, home := "That didn't work", linkButton("/", "Go to the first page")
	if status == http.StatusNotFound {
		title = "Not found"
	}
	if from, err := url.Parse(v.Referer()); status == http.StatusConflict && err == nil && from.Host == v.Host {
		title, home = "Nothing was done", linkButton(ownPath(from.EscapedPath()), "See it as it is now", "primary")
	}
	return view{title: title, status: status, body: page.Join(alert(text), home)}
}
