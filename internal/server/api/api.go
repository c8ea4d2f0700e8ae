package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/requestlog"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Config is what the API stands on.
type Config struct {
	Fleet  *fleet.Fleet
	Agents *agents.Agents
}

// API answers all that is below /v1.
type API struct {
	Config
	db       *team.DB
	mux      *http.ServeMux
	requests requestCounts
}

// New returns the API.
func New(config Config) *API {
	a := &API{Config: config, db: config.Fleet.DB, mux: http.NewServeMux()}
	for _, route := range a.routes() {
		a.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { a.serve(route, w, r) })
	}
	a.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		(&call{w: w, r: r}).fail(
			refusal.NotFound.Errorf("the API has no route %.10s %.200q; GET /v1/openapi.yaml describes them all",
				r.Method, r.URL.Path),
		)
	})
	return a
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Replies hold what agents wrote, which a browser must never render.
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	a.mux.ServeHTTP(w, r)
}

func (a *API) serve(route route, w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	c := &call{w: w, r: r.WithContext(ctx)}
	err := a.admit(route, c, cancel)
	if err == nil {
		err = route.handle(c)
	}
	if err != nil {
		c.fail(err)
	}
	if c.team != nil {
		a.requests.add(c.team.Name, route.pattern, c.status, time.Since(started))
	}
}

// admit comes before any of the body is read.
func (a *API) admit(route route, c *call, cancel func()) (err error) {
	if route.role != anyone {
		scheme, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
		if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
			return refusal.Unauthorized.Errorf(
				"send a token, as in `Authorization: Bearer TOKEN`; `sandpit token create` makes one")
		}
		held, err := a.db.FindToken(token)
		if err != nil {
			return err
		}
		c.caller = held.Caller
		requestlog.SetCaller(c.r, c.caller)
		a.db.WatchToken(c.r.Context(), held, cancel)
		if c.team, err = a.Fleet.Team(c.caller.Team); err != nil {
			return err
		}
		if err := cmp.Or(c.caller.Need(route.role), c.team.Enter(c.r.Context())); err != nil {
			return err
		}
	}
	if c.r.ContentLength > route.maxBody {
		return &http.MaxBytesError{Limit: route.maxBody}
	}
	c.r.Body = http.MaxBytesReader(c.w, c.r.Body, route.maxBody)
	return nil
}
