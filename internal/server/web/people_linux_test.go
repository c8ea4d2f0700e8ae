package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/server/team"
)

// post takes fields as names and values, which alternate.
func (v *visitor) post(path string, fields ...string) *httptest.ResponseRecorder {
	form := url.Values{csrfField: {v.guard}}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return v.send("POST", path, form)
}

func (v *visitor) find(path, pattern string) string {
	v.t.Helper()
	body := v.send("GET", path, nil).Body.String()
	found := regexp.MustCompile(pattern).FindStringSubmatch(body)
	if found == nil {
		v.t.Fatalf("no %s in %s", pattern, body)
	}
	return found[1]
}

func (v *visitor) shownOf(name string) string {
	v.t.Helper()
	return v.find("/people", `name=`+url.QueryEscape(name)+`"><input[^>]*><input[^>]*name="shown" value="([\w-]+)"`)
}

func TestARoleChangesAtOnceForSessionsAndTokens(t *testing.T) {
	root := newVisitor(t)
	bo, db := *root, root.site.config.DB
	root.join("Root", team.Admin)
	bo.join("Bo", team.Admin)
	token, secret, err := db.CreateToken(team.Operator("shop"), team.Caller{Name: "bo", Role: team.Admin},
		team.DefaultTokenLife)
	must(t, err)
	stream, cut := context.WithCancel(t.Context())
	db.WatchToken(t.Context(), token, cut)
	hasRole := func(want team.Role) {
		t.Helper()
		if holder, err := db.Authenticate(secret); err != nil || holder.Role != want {
			t.Errorf("the token is that of %+v: %v", holder, err)
		}
	}

	stale := root.shownOf("Bo")
	_, err = root.site.signin.Invite(team.Operator("shop"), "Bo", team.Reviewer)
	must(t, err)
	bo.wants(bo.send("GET", "/people", nil), http.StatusForbidden, "takes the role admin")
	hasRole(team.Reviewer)
	<-stream.Done()
	root.wants(root.post("/people/role?name=Bo", "shown", stale, "role", "developer"), http.StatusConflict,
		"was admin, and is now reviewer")

	root.wants(root.post("/people/role?name=Bo", "shown", root.shownOf("Bo"), "role", "admin"), http.StatusSeeOther,
		"/people")
	bo.wants(bo.send("GET", "/people", nil), http.StatusOK, "Changed Bo from admin to reviewer")
	bo.wants(bo.send("GET", "/people", nil), http.StatusOK, "Changed Bo from reviewer to admin")
	hasRole(team.Reviewer)
	bo.wants(bo.post("/people/role?name=Bo", "shown", root.shownOf("Bo"), "role", "reviewer"), http.StatusConflict,
		"your own access")
}

func TestAnInvitationTakesOverNobody(t *testing.T) {
	root := newVisitor(t)
	root.join("Émile Zola", team.Admin)
	_, _, err := root.site.config.DB.CreateToken(team.Operator("shop"), team.Caller{Name: "Dev", Role: team.Developer},
		team.DefaultTokenLife)
	must(t, err)
	root.wants(root.send("GET", "/people", nil), http.StatusOK, "token only")
	for _, name := range []string{"Émile Zola", "e\u0301mile  ZOLA", "dev"} {
		root.wants(root.post("/people", "name", name, "role", "reviewer"), http.StatusConflict, "already")
	}
	for _, name := range []string{strings.Repeat("王", 40), "علی\u200cرضا", "007"} {
		root.wants(root.post("/people", "name", name, "role", "reviewer"), http.StatusSeeOther, "/people")
		link := root.find("/people", `(/join\?code=\w+)`)
		if again := root.find("/people", `(/join\?code=\w+)`); again != link {
			t.Errorf("a reload made another link")
		}
		root.wants(root.send("GET", link, nil), http.StatusOK, "Welcome, "+name)
		root.wants(root.post("/people/link?name="+url.QueryEscape(name), "shown", root.shownOf(name)),
			http.StatusSeeOther, "/people")
		root.wants(root.send("GET", link, nil), http.StatusNotFound, "has run out")
	}
	root.wants(root.post("/signin", "team", "shop", "name", "émile zola", "password", goodPassword),
		http.StatusSeeOther, "/")
}

func TestANewInvitationLiftsALockOut(t *testing.T) {
	ann := newVisitor(t)
	ann.join("Ann", team.Reviewer)
	_, err := ann.site.config.DB.SQL.Exec(`UPDATE accounts SET password = 'pbkdf2-sha256 1 salt 00'`) // quick to check
	must(t, err)
	signIn := func() *httptest.ResponseRecorder {
		return ann.post("/signin", "team", "shop", "name", "ann", "password", goodPassword)
	}
	for range 10 {
		ann.wants(signIn(), http.StatusUnauthorized, "right")
	}
	ann.wants(signIn(), http.StatusTooManyRequests, "new invitation")
	ann.join("Ann", team.Reviewer)
	ann.wants(signIn(), http.StatusSeeOther, "/")
}
