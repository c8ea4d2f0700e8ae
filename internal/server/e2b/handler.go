package e2b

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

type route struct {
	pattern string
	admit   func(*call, team.Role) error
	role    team.Role
	serve   func(*call) error
}

// routes are all that the SDK can reach. Older SDKs leave out /v2.
func routes() []route {
	const process, filesystem = "POST /process.Process/", "POST /filesystem.Filesystem/"
	byKey, byAccess := (*call).admitByKey, (*call).admitByAccess
	return []route{
		{"POST /v2/sandboxes", byKey, team.Developer, withJSON(create)},
		{"POST /sandboxes", byKey, team.Developer, withJSON(create)},
		{"POST /v2/sandboxes/{id}/connect", byKey, team.Developer, withJSON(connect)},
		{"POST /sandboxes/{id}/connect", byKey, team.Developer, withJSON(connect)},
		{"GET /v2/sandboxes", byKey, team.Reviewer, list},
		{"GET /sandboxes/{id}", byKey, team.Reviewer, describe},
		{"DELETE /sandboxes/{id}", byKey, team.Developer, kill},
		{"POST /sandboxes/{id}/timeout", byKey, team.Developer, withJSON(setTimeout)},

		{"GET /health", byAccess, team.Developer, (*call).done},
		{"GET /files", byAccess, team.Developer, download},
		{"POST /files", byAccess, team.Developer, upload},
		{filesystem + "Stat", byAccess, team.Developer, withJSON(stat)},
		{filesystem + "ListDir", byAccess, team.Developer, withJSON(listDir)},
		{filesystem + "MakeDir", byAccess, team.Developer, withJSON(makeDir)},
		{filesystem + "Move", byAccess, team.Developer, withJSON(move)},
		{filesystem + "Remove", byAccess, team.Developer, withJSON(remove)},
		{filesystem + "WatchDir", byAccess, team.Developer, streaming(watchDir)},
		{process + "Start", byAccess, team.Developer, streaming(startProcess)},
		{process + "Connect", byAccess, team.Developer, streaming(followProcess)},
		{process + "List", byAccess, team.Developer, listProcesses},
		{process + "SendInput", byAccess, team.Developer, withProcess(sendInput)},
		{process + "CloseStdin", byAccess, team.Developer, withProcess(closeStdin)},
		{process + "SendSignal", byAccess, team.Developer, withProcess(sendSignal)},
		{process + "Update", byAccess, team.Developer, withProcess(resize)},
	}
}

// Handler answers the SDK.
type Handler struct {
	fleet *fleet.Fleet
	key   []byte
	mux   http.ServeMux
}

// New returns a handler for a fleet's sandboxes.
func New(f *fleet.Fleet) (*Handler, error) {
	key, err := f.DB.State.Key("e2b")
	if err != nil {
		return nil, err
	}
	h := &Handler{fleet: f, key: key}
	for _, route := range routes() {
		h.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { h.serve(route, w, r) })
	}
	h.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		(&call{Handler: h, w: w, r: r}).fail(unsupportedRoute(r))
	})
	return h, nil
}

// Beside answers the SDK's requests, and leaves the rest to other. It knows them by their headers, as
// the server's pages have some of their paths.
func (h *Handler) Beside(other http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signedURL := r.URL.Path == "/files" && r.URL.Query().Has("signature")
		if r.Header.Get(keyHeader)+r.Header.Get(sandboxHeader) == "" && !signedURL ||
			strings.HasPrefix(r.URL.Path, "/v1/") {
			other.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		h.mux.ServeHTTP(w, r)
	})
}

func (h *Handler) serve(route route, w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	c := &call{Handler: h, w: w, r: r.WithContext(ctx)}
	err := route.admit(c, route.role)
	if err == nil {
		h.fleet.DB.WatchToken(ctx, c.token, func() {
			cancel(refusal.Unauthorized.Errorf("the API key has expired or was revoked"))
		})
		err = route.serve(c)
	}
	if err != nil {
		c.fail(err)
	}
}

// call is one request, and once it is admitted whose it is.
type call struct {
	*Handler
	w http.ResponseWriter
	r *http.Request

	token   team.Token
	team    *fleet.Team
	sandbox *fleet.Sandbox
}

func (c *call) isConnect() bool {
	return strings.HasPrefix(c.r.URL.Path, "/process.") || strings.HasPrefix(c.r.URL.Path, "/filesystem.")
}

// decode lets unknown keys pass, as a later SDK may send more.
func decode[T any](message []byte) (request T, err error) {
	if len(message) > 0 {
		err = refusal.Invalid.Wrap(json.Unmarshal(message, &request))
	}
	return request, err
}

func withJSON[T any](serve func(*call, T) error) func(*call) error {
	return func(c *call) error {
		if c.r.ContentLength > maxMessage {
			return &http.MaxBytesError{Limit: maxMessage}
		}
		message, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxMessage))
		if err != nil {
			return refusal.Invalid.Wrap(err)
		}
		request, err := decode[T](message)
		if err != nil {
			return err
		}
		return serve(c, request)
	}
}

func reply[T any](c *call, status int, body T) error {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(body) // the client may have gone
	return nil
}

// done answers a call that has nothing to tell.
func (c *call) done() error {
	if c.isConnect() {
		return reply(c, http.StatusOK, struct{}{})
	}
	c.w.WriteHeader(http.StatusNoContent)
	return nil
}
