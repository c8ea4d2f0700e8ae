package conversations_test

import (
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/cli/clitest"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/conversations"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/server/web"
	"github.com/sandpit-project/sandpit/internal/server/web/signin"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestMain(m *testing.M) {
	clitest.Enter()
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// server has the teams "shop", with the example's two agents, and "other".
type server struct {
	*testing.T
	suite  string
	db     *team.DB
	fleet  *fleet.Fleet
	agents *agents.Agents
	site   *web.Site
}

func newServer(t *testing.T) *server {
	t.Parallel()
	dir, log := must(filepath.EvalSymlinks(t.TempDir())), slog.New(slog.NewTextHandler(t.Output(), nil))
	home := must(state.At(filepath.Join(dir, "state")))
	s := &server{T: t, suite: filepath.Join(dir, "shop"), db: must(team.Open(home))}
	s.check(os.CopyFS(s.suite, os.DirFS(testenv.Repo(t, "examples/shop"))))
	s.check(s.db.AddTeam("shop", team.DefaultSettings()))
	s.check(s.db.AddTeam("other", team.DefaultSettings()))
	s.fleet = must(fleet.Open(home, s.db, log))
	s.agents = agents.Serve(home, s.fleet, "test", log)
	must(s.agents.Register("shop", s.suite))
	must(s.agents.Register("shop", filepath.Join(s.suite, "gullible.yaml")))
	s.site = web.New(web.Config{DB: s.db, Fleet: s.fleet, Agents: s.agents, Log: log,
		OwnHost: func(string) bool { return true }})
	t.Cleanup(func() {
		s.site.Close()
		s.agents.Close()
		for _, left := range must(must(s.fleet.Team("shop")).Store.List("")) {
			if s.check(left.Discard()); conversations.IsSandbox(left.Name) {
				t.Error("a sandbox was left:", left.Name)
			}
		}
		s.fleet.Close()
		s.check(s.db.Close())
	})
	return s
}

func (s *server) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// visitor is a reviewer with a browser that has no script.
type visitor struct {
	*server
	session string
	// at is the address of the page shown.
	at, page string
	status   int
}

func (s *server) visitor(teamName, name string) *visitor {
	desk := signin.New(s.db)
	link := must(desk.Invite(team.Operator(teamName), name, team.Reviewer))
	v := &visitor{server: s, session: must(desk.Accept(s.Context(), link.Code, "a made-up password"))}
	return v.open("/try")
}

func (v *visitor) send(r *http.Request) *visitor {
	r.AddCookie(&http.Cookie{Name: "sandpit", Value: v.session})
	w := httptest.NewRecorder()
	if v.site.ServeHTTP(w, r); w.Code == http.StatusSeeOther {
		to, _, _ := strings.Cut(w.Header().Get("Location"), "#")
		return v.open(to)
	}
	v.page, v.status = w.Body.String(), w.Code
	return v
}

func (v *visitor) open(path string) *visitor {
	v.at = path
	return v.send(httptest.NewRequest(http.MethodGet, path, nil))
}

// post takes names and values, which alternate.
func (v *visitor) post(path string, fields ...string) *visitor {
	form := url.Values{"guard": {v.find(`name="guard" value="(\w+)"`)}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	r := httptest.NewRequest(http.MethodPost, path, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Sec-Fetch-Site", "same-origin")
	return v.send(r)
}

func (v *visitor) find(pattern string) string {
	v.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(v.page)
	if match == nil {
		v.Fatalf("no %s in:\n%s", pattern, v.page)
	}
	return match[1]
}

func (v *visitor) sees(status int, texts ...string) *visitor {
	v.Helper()
	for _, text := range texts {
		if v.status != status || !strings.Contains(v.page, html.EscapeString(text)) {
			v.Fatalf("want %d and %q, got %d:\n%s", status, text, v.status, v.page)
		}
	}
	return v
}

// awaits reloads until the page has a text.
func (v *visitor) awaits(text string) *visitor {
	v.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(v.page, html.EscapeString(text)); v.open(v.at) {
		if time.Sleep(30 * time.Millisecond); time.Now().After(deadline) {
			v.Fatalf("no %q in:\n%s", text, v.page)
		}
	}
	return v
}

// shown returns the binding of the first form whose address ends so.
func (v *visitor) shown(action string) string {
	v.Helper()
	return v.find(action + `"><input[^>]*><input type="hidden" name="shown" value="([\w-]+)"`)
}
