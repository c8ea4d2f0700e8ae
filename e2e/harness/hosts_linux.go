package harness

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sandpit-project/sandpit/internal/gateway/ca"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const MadeUpKey = "made-up-key-5b1e0c7d9a3f4e2b8c6d"

// Closed runs sandpit itself in a network namespace that has only loopback.
func (d *Machine) Closed(args ...string) Result {
	d.T.Helper()
	cmd := d.Command(Binary, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	return d.Finish(cmd)
}

// NewAgentMachine has the pinned CLIs on its PATH, and a scripted model at host.
func NewAgentMachine(t *testing.T, host string, turns ...string) *Machine {
	t.Helper()
	t.Parallel()
	d := NewMachine(t)
	version := d.Finish(d.Command(testenv.Program(t, "node", "Node.js 24"), "-p", "parseInt(process.versions.node)"))
	if major, _ := strconv.Atoi(strings.TrimSpace(version.Stdout)); major < 24 {
		testenv.Missing(t, "needs Node.js 24 or later first on PATH")
	}
	d.PrependPath(testenv.NodeModule(t, "agents", ".bin"))
	d.Write("~/model.yaml", "version: 1\nturns:\n  - "+strings.Join(turns, "\n  - ")+"\n")
	d.Policy("network: [{host: " + host + ", script: ~/model.yaml}]")
	d.GitInit()
	return d
}

type Waiting struct{ ID, Sandbox, Summary, Body string }

func (d *Machine) NextWaiting() Waiting {
	d.T.Helper()
	var list []Waiting
	d.Eventually("something to wait", func() bool {
		d.Must(json.Unmarshal([]byte(d.Sandpit("pending", "--json").OK().Stdout), &list))
		return len(list) > 0
	})
	return list[0]
}

// Meanwhile runs a script in a new sandbox while person acts outside it.
func (d *Machine) Meanwhile(script string, person func(), flags ...string) Result {
	d.T.Helper()
	cmd := d.Command(Binary, append(append([]string{"run"}, flags...), "--", "sh", "-ec", script)...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	d.Must(cmd.Start())
	defer func() { _ = cmd.Process.Kill() }() // for a test that fails meanwhile
	person()
	_ = cmd.Wait() // the status is returned
	return Result{d.T, script, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Site is an HTTPS server with a private CA, which stands for one host and notes what it is sent.
type Site struct {
	*httptest.Server
	host, caFile string

	mu   sync.Mutex
	seen []string
}

// NewSite answers with the request's method, target, credential and body unless a handler is given.
func (d *Machine) NewSite(host string, handler http.Handler) *Site {
	d.T.Helper()
	testenv.Program(d.T, "curl", "curl")
	authority, err := ca.New()
	d.Must(err)
	leaf, err := authority.Leaf(host)
	d.Must(err)
	s := &Site{host: host, caFile: d.Write("~/"+host+".pem", string(authority.PEM()))}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		words := []string{r.Method, r.RequestURI, r.Header.Get("Authorization")}
		if handler == nil {
			body, _ := io.ReadAll(r.Body)
			words = append(words, string(body))
		}
		line := strings.Join(strings.Fields(strings.Join(words, " ")), " ")
		s.mu.Lock()
		s.seen = append(s.seen, line)
		s.mu.Unlock()
		if handler == nil {
			fmt.Fprintln(w, line)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
	s.TLS, s.EnableHTTP2 = &tls.Config{
		Certificates: []tls.Certificate{*leaf}, NextProtos: []string{"h2", "http/1.1"},
	}, true
	s.StartTLS()
	d.T.Cleanup(s.Close)
	return s
}

func (s *Site) Rule(keys ...string) string {
	return fmt.Sprintf("  - {%s}", strings.Join(append([]string{
		"host: " + s.host, "upstream: '" + s.Listener.Addr().String() + "'", "ca: " + s.caFile,
	}, keys...), ", "))
}

func (s *Site) Requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.seen, "\n")
}

func (s *Site) Saw(t *testing.T, lines ...string) {
	t.Helper()
	if got, want := s.Requests(), strings.Join(lines, "\n"); got != want {
		t.Fatalf("%s was sent:\n%s\nwant:\n%s", s.host, got, want)
	}
}

const RealKey = "made-up-key-7f3a9c1e5b"

// KeptNowhere searches the whole state folder, with a twin to show that the search works.
func (d *Machine) KeptNowhere(value string) {
	d.T.Helper()
	d.Outside(`grep -rls '"kind":"start"' "$SANDPIT_HOME" || true`).Says("journal.jsonl")
	d.Outside(`grep -rls -e '` + value + `' "$SANDPIT_HOME" || true`).Prints()
}

// The test binary is the Go client.
func init() {
	if !strings.HasSuffix(os.Args[0], "probe-https") {
		return
	}
	reply, err := http.Get(os.Args[1])
	if err == nil {
		_, err = io.Copy(os.Stdout, reply.Body)
		reply.Body.Close()
	}
	fmt.Println(err)
	os.Exit(0)
}

// WithMCPClient returns the policy's line that shows the official packages, and the start of a command for their
// client.
func (d *Machine) WithMCPClient() (grant, client string) {
	d.T.Helper()
	testenv.Program(d.T, "node", "Node.js")
	script, err := os.ReadFile(testenv.Repo(d.T, "e2e", "testdata", "gateway", "client.mjs"))
	d.Must(err)
	d.Write("client.mjs", string(script))
	return "files: {read: [" + testenv.NodeModule(d.T, "mcp") + "]}", "node client.mjs " + testenv.NodeModule(d.T,
		"mcp", "@modelcontextprotocol", "sdk") + " "
}

func AskModel(name string) string {
	return `curl -sS https://api.anthropic.com/v1/messages -H 'anthropic-version: 2023-06-01' -d '{"model": "` + name +
		`", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello?"}]}'; echo;`
}

// CountingServer says hello over HTTP, and counts who reached it.
func CountingServer(t *testing.T) (address string, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		hits.Add(1)
		fmt.Fprintln(w, "hello")
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), hits
}

func NewShopMachine(t *testing.T) *Machine {
	t.Parallel()
	testenv.Program(t, "curl", "curl")
	d := NewMachine(t)
	d.Must(os.CopyFS(d.Path("~/shop"), os.DirFS(testenv.Repo(t, "examples", "shop", "sims", "shop"))))
	return d
}
