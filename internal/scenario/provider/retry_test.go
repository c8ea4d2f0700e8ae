package provider

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetrier(t *testing.T) {
	for name, c := range map[string]struct {
		failures      int
		header, value string
		attempts      int
		least, most   time.Duration
	}{
		"backs off":             {2, "X", "", 3, 1500 * time.Millisecond, 3 * time.Second},
		"waits as asked":        {1, "Retry-After", "20", 2, 20 * time.Second, 20 * time.Second},
		"gives up":              {9, "Retry-After", "soon", Attempts, 7500 * time.Millisecond, 15 * time.Second},
		"won't wait an hour":    {9, "Retry-After", "3600", 1, 0, 0},
		"is told not to bother": {9, "X-Should-Retry", "false", 1, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var retrier Retrier
			attempts, start := 0, time.Now()
			handler := retrier.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if attempts++; attempts <= c.failures {
					w.Header().Set(c.header, c.value)
					w.WriteHeader(http.StatusTooManyRequests)
				}
				body, _ := io.ReadAll(r.Body)
				fmt.Fprint(w, string(body), attempts)
				w.(http.Flusher).Flush()
			}))
			call := func() *httptest.ResponseRecorder {
				reply := httptest.NewRecorder()
				handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader("call")))
				return reply
			}
			reply, answered := call(), c.attempts > c.failures
			retries, outage := retrier.Report()
			waited := time.Since(start)
			if reply.Body.String() != fmt.Sprint("call", c.attempts) || !reply.Flushed || retries != c.attempts-1 ||
				waited < c.least || waited > c.most ||
				answered != (outage == "") || answered != (reply.Code == http.StatusOK) ||
				answered != (reply.Header()[c.header] == nil) {
				t.Errorf("%s: %+v after %d retries and %s; outage %q", name, reply, retries, waited, outage)
			}
			c.failures = 0
			call()
			if _, outage := retrier.Report(); outage != "" {
				t.Errorf("%s: the agent's own retry was answered, and yet: %s", name, outage)
			}
		})
	}
}
