package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/server/web"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const (
	// pageMarkup would make an element, which the browser's script looks for on every page.
	pageMarkup   = `"><b class=injected>bold<script>`
	pagePassword = "four words will do"
)

// servePages starts a server, and returns its address and the rest of its standard output.
func servePages(d *harness.Machine, flags ...string) (server string, printed *bufio.Scanner) {
	d.T.Helper()
	started := startPages(d, flags...)
	return started.url, started.printed
}

type pageServer struct {
	url     string
	printed *bufio.Scanner
	pid     int
}

func startPages(d *harness.Machine, flags ...string) pageServer {
	d.T.Helper()
	var server string
	cmd := d.Command(harness.Binary, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	d.Must(err)
	log, err := os.Create(d.Path("~/serve.log"))
	d.Must(err)
	cmd.Stderr = log
	d.Must(cmd.Start())
	d.T.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		if log.Close(); d.T.Failed() {
			d.T.Log(d.Outside(`grep -v '"level":"INFO"' ~/serve.log`).Stdout)
		}
	})
	d.Eventually("the server to listen", func() bool {
		noted, _ := os.ReadFile(d.Top + "/state/server/url")
		server = string(noted)
		return server != ""
	})
	return pageServer{server, bufio.NewScanner(stdout), cmd.Process.Pid}
}

// browse runs a script in testdata/web with Chromium, and returns the addresses that it came across.
// SANDPIT_TEST_SCREENSHOTS names a folder for pictures of every page.
func browse(d *harness.Machine, script string, given map[string]any) (addresses []string) {
	d.T.Helper()
	given["chromium"], given["modules"] = testenv.Program(d.T, "chromium",
		"chromium"), testenv.NodeModule(d.T, "web", "playwright-core")
	given["markup"], given["password"], given["patience"] = pageMarkup, pagePassword, harness.Timeout.Milliseconds()
	given["screenshots"] = os.Getenv("SANDPIT_TEST_SCREENSHOTS")
	text, err := json.Marshal(given)
	d.Must(err)
	ran := d.Finish(
		d.Command(testenv.Program(d.T, "node", "nodejs"), testenv.Repo(d.T, "e2e", "testdata", "web", script),
			string(text)),
	).OK()
	d.Must(json.Unmarshal([]byte(ran.Stdout), &addresses))
	return addresses
}

func invitation(d *harness.Machine, team, person string, flags ...string) string {
	d.T.Helper()
	return strings.TrimSpace(d.Sandpit(append([]string{"team", "invite", team, person}, flags...)...).OK().Stdout)
}

// pageClient is a signed-in person without a browser, who can send what no page would.
type pageClient struct {
	d             *harness.Machine
	server, guard string
	client        http.Client
}

func joinPages(d *harness.Machine, link string) *pageClient {
	d.T.Helper()
	server, code, _ := strings.Cut(link, "/join?code=")
	jar, _ := cookiejar.New(nil)
	c := &pageClient{d: d, server: server, client: http.Client{Jar: jar}}
	_, inbox := c.send("POST /join", url.Values{"code": {code}, "password": {pagePassword}})
	c.guard = formValue(d.T, inbox, "guard")
	return c
}

func formValue(t *testing.T, page, name string) string {
	t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]+)"`).FindStringSubmatch(page)
	if found == nil {
		t.Fatalf("no %s in %s", name, page)
	}
	return found[1]
}

// send takes a method and a path.
func (c *pageClient) send(address string, form url.Values) (status int, page string) {
	c.d.T.Helper()
	method, path, _ := strings.Cut(address, " ")
	request, err := http.NewRequest(method, c.server+path, strings.NewReader(form.Encode()+"&guard="+c.guard))
	c.d.Must(err)
	request.Header = http.Header{"Origin": {c.server}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := c.client.Do(request)
	c.d.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	c.d.Must(err)
	return response.StatusCode, string(body)
}

func (c *pageClient) wants(address string, form url.Values, status int, text string) string {
	c.d.T.Helper()
	got, page := c.send(address, form)
	if got != status || !strings.Contains(page, text) {
		c.d.T.Fatalf("%s: want %d and %q, got %d: %s", address, status, text, got, page)
	}
	return page
}

const billingWork = `mkdir -p .github/workflows; echo 'run: make deploy' >.github/workflows/ci.yml
printf 'Refunds\n\nWe refund an order within 30 days.\n%s\n' "$MARKUP" >"$MARKUP.txt"
curl -sm5 https://elsewhere.test/ || true
curl -s -o /dev/null https://pay.test/refunds --json "$REFUND"&
(yes 'Dear customer,' | head -n 1500; echo Yours sincerely) | curl -s -o /dev/null https://pay.test/letters --data-binary @-; wait`

func TestAReviewerInChromium(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	pay := d.NewSite("pay.test", nil)
	d.Must(os.CopyFS(d.Dir, os.DirFS(testenv.Repo(t, "examples", "shop"))))
	d.Sandpit(
		"team",
		"add",
		"shop",
		"--grants",
		d.Write("~/grants.yaml",
			"version: 1\nnetwork:\n"+pay.Rule("mode: ask")+"\napproval: {hold: 10m, timeout: 30m}\n"),
	).OK()
	d.Sandpit("team", "add", "rivals").OK()
	d.Sandpit("agent", "add", ".", "--team", "shop").OK()
	d.Sandpit("agent", "add", "gullible.yaml", "--team", "shop").OK()
	token := strings.TrimSpace(
		d.Sandpit("token", "create", "--team", "shop", "--role", "developer", "--name", "Dev").OK().Stdout)
	server, _ := servePages(d)

	post := func(path string, body map[string]any) string {
		text, err := json.Marshal(body)
		d.Must(err)
		return d.Finish(
			d.Command("curl", "-sS", "--fail-with-body", "--oauth2-bearer", token, "--json", string(text), server+path),
		).OK().Stdout
	}
	var box struct{ ID string }
	d.Must(json.Unmarshal([]byte(post("/v1/sandboxes", map[string]any{"agent": "billing"})), &box))
	refund := fmt.Sprintf(`{"order":"1001","amount":40,"note":%q}`, pageMarkup)
	post(
		"/v1/sandboxes/"+box.ID+"/commands",
		map[string]any{
			"shell": billingWork, "output": "later", "env": map[string]string{"MARKUP": pageMarkup, "REFUND": refund},
		},
	)

	// Another team's admin may use every route, and tries while the writes still wait.
	rival, own := joinPages(d,
		invitation(d, "rivals", "Rival", "--role", "admin")), joinPages(d, invitation(d, "shop", "Cy"))
	var inbox string
	d.Eventually("both writes to wait",
		func() bool { _, inbox = own.send("GET /inbox", nil); return strings.Count(inbox, "<article") == 2 })
	var addresses []string
	for _, found := range regexp.MustCompile(`action="(/sandboxes/[^"]+)"><input[^>]*><input type="hidden" name="shown" value="([\w-]+)"`).FindAllStringSubmatch(inbox, -1) {
		addresses = append(addresses, "GET "+found[1], "GET "+found[1]+"/body")
		rival.wants("POST "+found[1], url.Values{"shown": {found[2]}, "decision": {"approve"}}, http.StatusNotFound,
			"no sandbox")
		own.wants("POST "+found[1], url.Values{"shown": {"of something else"}, "decision": {"approve"}},
			http.StatusConflict, "what you were shown")
		own.wants("POST "+found[1], url.Values{"shown": {found[2]}, "decision": {"deny"}}, http.StatusBadRequest,
			"needs a reason")
	}
	rival.seesNothing(append(addresses, "GET /inbox", "GET /inbox/staged"))
	rival.wants("GET /inbox", nil, http.StatusOK, "Nothing is waiting")
	pay.Saw(t)

	addresses = append(addresses, browse(d, "reviewer.mjs", map[string]any{
		"server":       server,
		"link":         invitation(d, "shop", "Ann Lee"),
		"adminLink":    invitation(d, "shop", "Bo Diaz", "--role", "admin"),
		"outsiderLink": invitation(d, "rivals", "Di"),
		"ledger":       d.Path("promotions.jsonl"),
	})...)
	pay.Saw(t, "POST /refunds "+refund)
	d.Finish(
		d.Command("curl", "-sS", "--oauth2-bearer", token, server+"/v1/sandboxes/"+box.ID+"/diff"),
	).Says(`"approved":true,"by":"Ann Lee"`)
	key := regexp.MustCompile(`ed25519:[\w-]+`).FindString(own.wants("GET /audit", nil, http.StatusOK, "careful"))
	own.wants("GET /audit.csv", nil, http.StatusOK, "shop,careful,")
	d.Env = append(d.Env, "SANDPIT_PROMOTION_KEYS="+key)
	d.Sandpit("promote", ".", "--check", "--to", "read-only").OK().Says("Ann Lee")
	d.Sandpit("promote", ".", "--check", "--to", "supervised").Exits(1).Says("is at the read-only stage")

	run, sandbox := regexp.MustCompile(`/runs/[\w-]+`).FindString(strings.Join(addresses, " ")), "/sandboxes/"+box.ID
	addresses = append(addresses, "POST "+run+"/cancel", "POST "+sandbox+"/discard", "GET "+sandbox+"/changes/part/any")
	rival.seesNothing(addresses)
	walked := http.NewServeMux()
	unwalked := slices.DeleteFunc(web.Patterns(), func(pattern string) bool { return pattern == "/" })
	for _, pattern := range unwalked {
		walked.Handle(pattern, http.NotFoundHandler())
	}
	for _, address := range addresses {
		method, path, _ := strings.Cut(address, " ")
		_, matched := walked.Handler(httptest.NewRequest(method, path, nil))
		unwalked = slices.DeleteFunc(unwalked, func(pattern string) bool { return pattern == matched })
	}
	if len(unwalked) > 0 {
		t.Errorf("the browser came across no address of %q, so another team didn't try them", unwalked)
	}
}

// seesNothing sends each address, with a form that would do something. One that names a thing must not find it.
func (c *pageClient) seesNothing(addresses []string) {
	c.d.T.Helper()
	namesAThing := regexp.MustCompile(` /(sandboxes|runs|agents|simulators|problems|try|flags)/|POST /(try|people/)`)
	theirs := regexp.MustCompile(`careful|gullible|billing|pay\.test|Ann Lee|Bo Diaz|injected|payments|ci\.yml`)
	for _, address := range addresses {
		if strings.Contains(address, " /sign") || strings.HasSuffix(address, " /join") || address == "POST /people" ||
			address == "GET /live" {
			continue
		}
		status, page := c.send(
			address,
			url.Values{
				"agent": {"careful"}, "name": {"Cy"}, "text": {"x"}, "decision": {"approve"}, "stage": {"simulated"},
			},
		)
		want := http.StatusOK
		if namesAThing.MatchString(address) {
			want = http.StatusNotFound
		}
		// A refusal may repeat the name that was asked for.
		if page = strings.NewReplacer("&#34;careful&#34;", "", "&#34;gullible&#34;",
			"").Replace(page); status != want ||
			theirs.MatchString(page) {
			c.d.T.Errorf("%s gave another team %d: %s", address, status, page)
		}
	}
}
