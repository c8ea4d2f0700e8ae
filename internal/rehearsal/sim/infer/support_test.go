package infer_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func makeAt(t *testing.T, dir string, options infer.Options, sources ...string) (*sim.Simulator, *infer.Draft) {
	t.Helper()
	draft, err := infer.Read(sources, options)
	check(t, err)
	simulator, err := draft.Write(dir)
	check(t, err)
	return simulator, draft
}

func made(t *testing.T, sources ...string) *sim.Simulator {
	t.Helper()
	simulator, _ := makeAt(t, filepath.Join(t.TempDir(), "api"), infer.Options{}, sources...)
	return simulator
}

// request reads "METHOD PATH [@Header:value] [BODY]". A body that isn't JSON is a form.
func request(line string) *http.Request {
	words := append(strings.SplitN(line, " ", 3), "")
	header, body := "", words[2]
	if rest, ok := strings.CutPrefix(body, "@"); ok {
		header, body, _ = strings.Cut(rest, " ")
	}
	r := httptest.NewRequest(words[0], "https://api.example"+words[1], strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if name, value, ok := strings.Cut(header, ":"); ok {
		r.Header.Set(name, value)
	}
	return r
}

// converse plays lines of "REQUEST => STATUS PATTERN" on a fresh state. The pattern is sought in the
// reply's headers and body; * in it stands for anything, and after a ! it must not be there.
func converse(t *testing.T, simulator *sim.Simulator, script string) {
	t.Helper()
	server := serve.New(simulator.NewState(sim.Hooks{}))
	for line := range strings.Lines(strings.TrimSpace(script)) {
		sent, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		status, patterns, _ := strings.Cut(want, " ")
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, request(sent))
		got := fmt.Sprint(reply.Header(), reply.Body)
		wanted, unwanted, _ := strings.Cut(patterns, " !")
		holds := func(pattern string) bool {
			return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")).MatchString(got)
		}
		if fmt.Sprint(reply.Code) != status || !holds(wanted) || unwanted != "" && holds(unwanted) {
			t.Errorf("%s\n got %d %s\nwant %s", sent, reply.Code, got, want)
		}
	}
}
