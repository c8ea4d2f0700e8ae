package web

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/server/team"
)

// follow opens the stream for a page, and returns a function that waits for some text in it.
func (v *visitor) follow(path string) (awaits func(text string)) {
	server := httptest.NewServer(v.site)
	v.t.Cleanup(server.Close)
	r, err := http.NewRequestWithContext(v.t.Context(), http.MethodGet, server.URL+"/live?part="+path, nil)
	must(v.t, err)
	if r.Host = ownHost; v.cookie != nil {
		r.AddCookie(v.cookie)
	}
	response, err := server.Client().Do(r) //nolint:bodyclose // it ends with the test
	must(v.t, err)
	events := bufio.NewScanner(response.Body)
	events.Buffer(nil, 1<<20)
	return func(text string) {
		v.t.Helper()
		const mostEvents = 30
		for range 2 * mostEvents {
			if events.Scan() && strings.Contains(events.Text(), text) {
				return
			}
		}
		v.t.Fatalf("the stream never said %q", text)
	}
}

func TestTheStreamHasThePagesOwnChecks(t *testing.T) {
	root := newVisitor(t)
	bo, stranger, db := *root, *root, root.site.config.DB
	root.join("Root", team.Admin)
	bo.join("Bo", team.Admin)
	stranger.follow("/people")(`"signedOut":true`)
	bo.follow("/live?part=/people")("nothing at this address")

	boSees, rootSees := bo.follow("/people"), root.follow("/people")
	boSees("Root")
	root.post("/people", "name", "Newcomer", "role", "reviewer")
	boSees("Newcomer")
	must(t, db.SetRole(team.Operator("shop"), "Bo", team.Reviewer))
	boSees("takes the role admin")
	_, err := db.SQL.Exec(`UPDATE sessions SET expires = '2000-01-01T00:00:00.000000Z'`)
	must(t, err)
	rootSees(`"signedOut":true`)
}
