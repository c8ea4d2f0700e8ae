package keys

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func twice(t *testing.T, source Source, name string) string {
	t.Helper()
	first, err := source(t.Context())
	second, failure := source(t.Context())
	if err != nil || failure != nil {
		t.Fatal(err, failure)
	}
	return first[name] + " " + second[name]
}

func TestACommandRunsAgainOnlyWhenItsKeyIsOld(t *testing.T) {
	for lifetime, want := range map[time.Duration]string{0: "1 1", time.Hour: "1 1", time.Nanosecond: "1 2"} {
		count := []string{"sh", "-c", `echo >> "$0"; wc -l < "$0"`, t.TempDir() + "/runs"}
		if got := twice(t, Command("K", count, lifetime), "K"); got != want {
			t.Errorf("%s: got %s", lifetime, got)
		}
	}
}

func TestAGoogleTokenIsRenewedBeforeItEnds(t *testing.T) {
	for seconds, want := range map[int]string{3600: "1 1", 60: "1 2"} {
		var issued atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": "%d", "expires_in": %d}`, issued.Add(1), seconds)
		}))
		defer server.Close()
		account, err := ParseGoogle(fmt.Appendf(nil, `{"type": "authorized_user", "refresh_token": "decoy", "token_uri": %q}`, server.URL))
		if err != nil || account.IsSelfContained() || strings.Contains(string(account.Placeholder()), "decoy") {
			t.Fatal(account, err)
		}
		if got := twice(t, account.Source(), GoogleToken); got != want {
			t.Errorf("%d seconds: got %s", seconds, got)
		}
	}
}
