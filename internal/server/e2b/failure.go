package e2b

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/helper"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/requestlog"
)

// failure is an error as the SDK sorts it: by status for REST, and by code for Connect.
type failure struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (f *failure) Error() string { return f.Message }

func errGone() error {
	return &failure{http.StatusBadGateway, "unavailable", "the sandbox was killed, stopped or reached its timeout"}
}

func unsupported(what, instead string) error {
	return &failure{
		http.StatusNotImplemented, "unimplemented", fmt.Sprintf("Sandpit doesn't support %s; %s", what, instead),
	}
}

func unsupportedRoute(r *http.Request) error {
	for _, known := range []struct{ word, what, instead string }{
		{"/pause", "pausing", "an idle sandbox stops by itself, and keeps its files"},
		{"/fork", "E2B's forks", "use POST /v1/sandboxes/ID/fork"},
		{"/snapshots", "E2B's snapshots", "use POST /v1/sandboxes/ID/snapshots"},
		{"/metrics", "a sandbox's metrics", "see the team's usage report"},
		{"/network", "changing a sandbox's network", "an admin sets the team's policy"},
		{"/templates", "templates", "a sandbox has the server's own programs"},
		{"/volume", "volumes", "use files.write"},
		{"/secrets", "E2B's secrets", "an admin sets the team's secrets"},
	} {
		if strings.Contains(r.URL.Path, known.word) {
			return unsupported(known.what, known.instead)
		}
	}
	return unsupported(fmt.Sprintf("%.10s %.100s", r.Method, r.URL.Path), "docs/e2b.md lists what works")
}

func (c *call) sort(err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	} else if inside, ok := errors.AsType[*helper.Failure](err); ok {
		return sortErrno(inside)
	}
	switch {
	case errors.Is(err, helper.ErrCut):
		return &failure{http.StatusBadGateway, "unavailable", err.Error()}
	case errors.Is(err, context.DeadlineExceeded):
		return &failure{http.StatusGatewayTimeout, "deadline_exceeded", "the call ran out of time"}
	case errors.Is(err, context.Canceled):
		return &failure{http.StatusServiceUnavailable, "canceled", "the call was given up, or the server is stopping"}
	}
	refused := refusal.Of(err)
	if refused.Kind == refusal.Internal {
		requestlog.SetError(c.r, err)
	}
	return &failure{refused.Kind.Status(), connectCode(refused.Kind), refused.Message}
}

func connectCode(kind refusal.Kind) string {
	switch kind {
	case refusal.Invalid, refusal.TooLarge:
		return "invalid_argument"
	case refusal.Unauthorized:
		return "unauthenticated"
	case refusal.Forbidden:
		return "permission_denied"
	case refusal.TooSlow:
		return "deadline_exceeded"
	case refusal.Conflict:
		return "failed_precondition"
	case refusal.OverQuota:
		return "resource_exhausted"
	default:
		return string(kind)
	}
}

func sortErrno(err *helper.Failure) *failure {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &failure{http.StatusNotFound, "not_found", err.Text}
	case errors.Is(err, fs.ErrExist):
		return &failure{http.StatusConflict, "already_exists", err.Text}
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return &failure{http.StatusForbidden, "permission_denied", err.Text}
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return &failure{http.StatusInsufficientStorage, "failed_precondition", err.Text}
	}
	return &failure{http.StatusBadRequest, "invalid_argument", err.Text}
}

func (c *call) fail(err error) {
	type restFailure struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	switch f := c.sort(err); {
	case c.r.Header.Get("Content-Type") == streamType:
		(&stream{call: c}).end(f)
	case c.isConnect():
		_ = reply(c, f.status, f)
	default:
		_ = reply(c, f.status, restFailure{f.status, f.Message})
	}
}
