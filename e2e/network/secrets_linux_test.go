package network_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestADeniedNamesFlagHasItsPort(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl", "curl")
	harness.NewMachine(t).Closed("run", "--", "sh", "-c", `curl -s https://a.test:8443/; curl -s https://b.test/
		URL=postgres://ada@$(echo c).test/shop sh -c 'getent hosts "$(echo c).test"; true'`).
		Says("--allow a.test:8443\n", "--allow b.test # add :PORT", "--allow c.test:5432\n")
}

func TestGitSendsARealTokenForTheStandInInItsRemote(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	remote := d.NewSite("git.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if strings.HasSuffix(r.URL.Path, "/info/refs") {
			_, _ = w.Write([]byte(strings.Repeat("1", 40) + "\trefs/heads/main\n"))
		} else {
			http.NotFound(w, r)
		}
	}))
	d.Policy("network:", remote.Rule("credentials: issued"), "secrets: {TOKEN: {hosts: [git.test]}}")
	d.Env = append(d.Env, "TOKEN="+harness.RealKey)
	for _, user := range []string{"oauth2:$TOKEN", "$TOKEN:x-oauth-basic"} {
		d.Inside("git ls-remote https://" + user + "@git.test/a.git").OK().Says("refs/heads/main")
		if want := base64.StdEncoding.EncodeToString([]byte(strings.Replace(user, "$TOKEN", harness.RealKey, 1))); !strings.Contains(remote.Requests(), want) {
			t.Errorf("%s: the remote got %s", user, remote.Requests())
		}
	}
}
