package web

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
)

const ownHost = "sandpit.test:8080"

// visitor is a browser, as far as the safe defaults can tell.
type visitor struct {
	t      *testing.T
	site   *Site
	cookie *http.Cookie
	guard  string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newVisitor has a site with the team shop, and no sandboxes or agents behind it.
func newVisitor(t *testing.T) *visitor {
	t.Parallel()
	home, err := state.At(t.TempDir())
	must(t, err)
	db, err := team.Open(home)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	must(t, db.AddTeam("shop", team.DefaultSettings()))
	return &visitor{
		t: t,
		site: New(
			Config{
				DB: db, Log: slog.New(slog.DiscardHandler), OwnHost: func(host string) bool { return host == ownHost },
			},
		),
	}
}

// send takes headers as names and values, which alternate.
func (v *visitor) send(method, path string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://"+ownHost+path, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Origin", "http://"+ownHost)
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	if v.cookie != nil {
		r.AddCookie(v.cookie)
	}
	w := httptest.NewRecorder()
	v.site.ServeHTTP(w, r)
	return w
}

func (v *visitor) wants(w *httptest.ResponseRecorder, status int, text string) {
	v.t.Helper()
	if got := w.Header().Get("Location") + w.Body.String(); w.Code != status || !strings.Contains(got, text) {
		v.t.Errorf("want %d and %q, got %d: %s", status, text, w.Code, got)
	}
}

func (v *visitor) keep(w *httptest.ResponseRecorder) {
	v.t.Helper()
	v.wants(w, http.StatusSeeOther, "/")
	v.cookie = w.Result().Cookies()[0]
	if found := regexp.MustCompile(
		`name="guard" value="(\w+)"`,
	).FindStringSubmatch(
		v.send("GET", "/nothing", nil).Body.String(),
	); found != nil {
		v.guard = found[1]
	}
}

const goodPassword = "four words will do"

func (v *visitor) join(name string, role team.Role) {
	v.t.Helper()
	link, err := v.site.signin.Invite(team.Operator("shop"), name, role)
	must(v.t, err)
	v.keep(v.send("POST", "/join", url.Values{"code": {link.Code}, "password": {goodPassword}}))
}

func TestEveryRouteWantsASessionAGuardAndARole(t *testing.T) {
	ann := newVisitor(t)
	stranger := *ann
	ann.join("Ann", team.Reviewer)
	for _, r := range routes() {
		method, path, named := strings.Cut(regexp.MustCompile(`\{\$}|[{}]`).ReplaceAllString(r.pattern, ""), " ")
		if !named {
			continue
		}
		form := url.Values{csrfField: {ann.guard}}
		ann.wants(ann.send(method, path, form, "Host", "rebound.test:8080"), http.StatusForbidden,
			"name in the address bar")
		if method == "POST" {
			for _, forged := range [][]string{
				{"Origin", "http://sandpit.test:8081"}, {"Origin", "null"}, {"Origin", ""}, {"Sec-Fetch-Site", "same-site"},
			} {
				ann.wants(ann.send(method, path, form, forged...), http.StatusForbidden, "came from another site")
			}
			ann.wants(ann.send(method, path, url.Values{"text": {strings.Repeat("x", maxFormSize)}}),
				http.StatusRequestEntityTooLarge, "256 KiB")
		}
		switch {
		case r.role == anyone:
			continue
		case method == "POST":
			ann.wants(stranger.send(method, path, form), http.StatusUnauthorized, "sign in")
			ann.wants(ann.send(method, path, url.Values{csrfField: {"another's"}}), http.StatusForbidden,
				"from this sign-in")
		default:
			ann.wants(stranger.send(method, path, nil), http.StatusSeeOther, "/signin?next=")
		}
		if r.role != team.Reviewer {
			ann.wants(ann.send(method, path, form), http.StatusForbidden, "takes the role "+string(r.role))
		}
	}
	out := ann.send("POST", "/signout", url.Values{csrfField: {ann.guard}})
	ann.wants(out, http.StatusSeeOther, "/signin")
	ann.wants(ann.send("GET", "/nothing", nil), http.StatusSeeOther, "/signin")
	if policy := out.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") ||
		strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}
}

func TestAnInvitationWorksOnceAndOnlyByPost(t *testing.T) {
	v := newVisitor(t)
	link, err := v.site.signin.Invite(team.Operator("shop"), "Ann <b>", team.Reviewer)
	must(t, err)
	for range 2 {
		v.wants(v.send("GET", link.Address(""), nil), http.StatusOK, "Welcome, Ann &lt;b&gt;")
	}
	v.wants(v.send("POST", "/join", url.Values{"code": {link.Code}, "password": {"short"}}), http.StatusBadRequest,
		"12 to 200 characters")
	v.site.config.BehindTLS = true
	form := url.Values{"code": {link.Code}, "password": {goodPassword}}
	v.keep(v.send("POST", "/join", form))
	if c := v.cookie; !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteLaxMode ||
		!strings.HasPrefix(c.Name, "__Host-") {
		t.Errorf("the cookie is %s", c)
	}
	v.wants(v.send("POST", "/join", form), http.StatusNotFound, "has been used")

	db := v.site.config.DB
	var stored string
	must(t, db.SQL.QueryRow(`SELECT password || hash || hex(hash) FROM accounts, sessions`).Scan(&stored))
	if strings.Contains(stored, goodPassword) || strings.Contains(strings.ToLower(stored), v.cookie.Value) {
		t.Errorf("a secret is stored as it is: %q", stored)
	}
	late, err := v.site.signin.Invite(team.Operator("shop"), "Bo", team.Reviewer)
	must(t, err)
	v.wants(v.send("GET", "/nothing", nil), http.StatusNotFound, "Ann &lt;b&gt;")
	_, err = db.SQL.Exec(
		`UPDATE links SET expires = '2000-01-01T00:00:00.000000Z';
		UPDATE sessions SET expires = '2000-01-01T00:00:00.000000Z'`,
	)
	must(t, err)
	v.wants(v.send("GET", late.Address(""), nil), http.StatusNotFound, "has run out")
	v.wants(v.send("GET", "/nothing", nil), http.StatusSeeOther, "/signin")
}

func TestSigningInAgainUntilRemoved(t *testing.T) {
	admin := newVisitor(t)
	ann := *admin
	admin.join("Root", team.Admin)
	admin.post("/people", "name", "Ann", "role", "reviewer")
	code := admin.find("/people", `http://`+ownHost+`/join\?code=(\w+)`)
	ann.keep(ann.send("POST", "/join", url.Values{"code": {code}, "password": {goodPassword}}))

	signIn := func(password, next string) *httptest.ResponseRecorder {
		return ann.send("POST", "/signin",
			url.Values{"team": {"Shop "}, "name": {"ann"}, "password": {password}, "next": {next}})
	}
	ann.wants(signIn("four words won't do", ""), http.StatusUnauthorized, "isn&#39;t right")
	again := signIn(goodPassword, "/agents?a=b")
	ann.wants(again, http.StatusSeeOther, "/agents?a=b")
	ann.keep(again)
	ann.wants(ann.send("GET", "/nothing", nil), http.StatusNotFound, "<strong>Ann</strong>")

	admin.wants(admin.post("/people/remove?name=Ann", "shown", admin.shownOf("Ann")), http.StatusSeeOther, "/people")
	ann.wants(ann.send("GET", "/nothing", nil), http.StatusSeeOther, "/signin")
	ann.wants(signIn(goodPassword, ""), http.StatusUnauthorized, "isn&#39;t right")
}

func TestALinkEndsWithTheAdminWhoMadeIt(t *testing.T) {
	v := newVisitor(t)
	v.join("Bo", team.Admin)
	link, err := v.site.signin.Invite(team.Caller{Team: "shop", Name: "Bo", Role: team.Admin}, "Spare", team.Admin)
	must(t, err)
	v.wants(v.send("GET", link.Address(""), nil), http.StatusOK, "Welcome, Spare")
	must(t, v.site.config.DB.RemoveMember(team.Operator("shop"), "Bo"))
	v.wants(v.send("POST", "/join", url.Values{"code": {link.Code}, "password": {goodPassword}}), http.StatusNotFound,
		"has run out")
	v.join("Cy", team.Admin)
	v.wants(v.send("GET", "/people", nil), http.StatusOK, "link ran out")
}

func TestANewLinkIsForTheSamePerson(t *testing.T) {
	v := newVisitor(t)
	v.join("Bo Diaz", team.Admin)
	if link, err := v.site.signin.Invite(team.Operator("shop"), "bo diaz", ""); err != nil || link.Name != "Bo Diaz" ||
		link.Role != team.Admin {
		t.Errorf("%+v, %v", link.Caller, err)
	}
}

func TestTheLocalTeamNeedsOpen(t *testing.T) {
	v := newVisitor(t)
	link, err := v.site.signin.LocalLink("dev")
	must(t, err)
	v.keep(v.send("POST", "/join", url.Values{"code": {link.Code}}))
	v.wants(v.send("GET", "/nothing", nil), http.StatusSeeOther, "/signin")
	v.site.config.Local = true
	v.wants(v.send("GET", "/nothing", nil), http.StatusNotFound, "<strong>dev</strong>")
	v.wants(v.send("POST", "/signin", url.Values{"team": {team.LocalName}, "name": {"dev"}}), http.StatusUnauthorized,
		"isn&#39;t right")
}

func TestRedirectsStayOnTheSite(t *testing.T) {
	for address, want := range map[string]string{
		"/runs?a=b": "/runs?a=b", "//x.test": "/", `/\x.test`: "/", "/\t/x.test": "/",
		"https://x.test": "/", "/a/..//x.test": "/x.test",
	} {
		w := httptest.NewRecorder()
		redirect{to: address}.send(w, &request{Request: httptest.NewRequest(http.MethodPost, "/signin", nil)})
		if got := w.Header().Get("Location"); got != want {
			t.Errorf("%q leads to %q", address, got)
		}
	}
}
