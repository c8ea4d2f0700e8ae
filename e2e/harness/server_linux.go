package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// Office is a desk at which `sandpit serve` runs.
type Office struct {
	*Machine
	URL     string
	Process *exec.Cmd
	flags   []string
}

func (d *Machine) Serve(flags ...string) *Office {
	d.T.Helper()
	o := &Office{Machine: d, flags: flags}
	o.Start()
	d.T.Cleanup(o.Kill)
	return o
}

func (o *Office) Start() {
	o.T.Helper()
	log, err := os.Create(filepath.Join(o.Top, "server.log"))
	o.Must(err)
	defer log.Close()
	o.Process = o.Command(Binary, append([]string{"serve", "--listen", "127.0.0.1:0"}, o.flags...)...)
	o.Process.Stderr = log
	o.Must(o.Process.Start())
	o.Eventually("the server to listen", func() bool {
		if strings.HasPrefix(o.Log(), "sandpit:") {
			o.T.Fatal(o.Log())
		}
		found := regexp.MustCompile(`"address":"(.*?)"`).FindStringSubmatch(o.Log())
		if found != nil {
			o.URL = "http://" + found[1]
		}
		return found != nil
	})
}

func (o *Office) Log() string {
	text, _ := os.ReadFile(filepath.Join(o.Top, "server.log"))
	return string(text)
}

func (o *Office) Kill() {
	_ = o.Process.Process.Signal(syscall.SIGKILL)
	_ = o.Process.Wait()
}

// Member holds a token. Each reply that it gets is checked against the OpenAPI document.
type Member struct {
	*Office
	Token, TokenID string
}

// Team adds one, with flags of `team add`, and returns its admin.
func (o *Office) Team(name string, flags ...string) Member {
	o.T.Helper()
	o.Sandpit(append([]string{"team", "add", name}, flags...)...).OK()
	var made struct{ ID, Token string }
	o.Must(json.Unmarshal([]byte(o.Sandpit("token", "create", "--team", name, "--role", "admin", "--name",
		"admin of "+name, "--json").OK().Stdout), &made))
	return Member{o, made.Token, made.ID}
}

// Invite has an admin make a token.
func (m Member) Invite(name, role string) Member {
	m.T.Helper()
	var made struct{ ID, Token string }
	m.Call("POST /v1/team/tokens", fmt.Sprintf(`{"name": %q, "role": %q}`, name, role)).Is(201).Into(&made)
	return Member{m.Office, made.Token, made.ID}
}

// Answered is a reply. Its methods are assertions, and chain.
type Answered struct {
	Result
	Header http.Header
}

func (a Answered) Is(status int) Answered { a.T.Helper(); a.Exits(status); return a }

func (a Answered) Into(value any) {
	a.T.Helper()
	if err := json.Unmarshal([]byte(a.Stdout), value); err != nil {
		a.Fail("%v", err)
	}
}

func (a Answered) ID() string {
	a.T.Helper()
	var made struct{ ID json.RawMessage }
	a.Into(&made)
	return strings.Trim(string(made.ID), `"`)
}

// Try takes "METHOD PATH", and pairs of header names and values.
func (m Member) Try(line string, body io.Reader, header ...string) (Answered, error) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, m.URL+path, body)
	if err != nil {
		return Answered{}, err
	}
	if m.Token != "" {
		request.Header.Set("Authorization", "Bearer "+m.Token)
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Answered{}, err
	}
	defer response.Body.Close()
	var text []byte
	if response.StatusCode != http.StatusSwitchingProtocols {
		text, err = io.ReadAll(response.Body)
	}
	a := Answered{Result{T: m.T, Line: line, Stdout: string(text), Code: response.StatusCode}, response.Header}
	if err == nil {
		APIDocument(m.T).check(request, a)
	}
	return a, err
}

func (m Member) Call(line, body string, header ...string) Answered {
	m.T.Helper()
	a, err := m.Try(line, strings.NewReader(body), header...)
	m.Must(err)
	return a
}

// Upload asks for a sandbox with a project.
func (m Member) Upload(spec string, archive []byte) Answered {
	m.T.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	m.Must(form.WriteField("spec", spec))
	m.Must(form.WriteField("archive", string(archive)))
	m.Must(form.Close())
	return m.Call("POST /v1/sandboxes", body.String(), "Content-Type", form.FormDataContentType())
}

// Served is a sandbox of the server's.
type Served struct {
	Member
	ID string
}

func (m Member) Sandbox(spec string) Served {
	m.T.Helper()
	return Served{m, m.Call("POST /v1/sandboxes", spec).Is(201).ID()}
}

// At takes "METHOD /PATH" below the sandbox.
func (s Served) At(line, body string) Answered {
	s.T.Helper()
	method, path, _ := strings.Cut(line, " ")
	return s.Call(method+" /v1/sandboxes/"+s.ID+path, body)
}

func ShellRequest(script, more string) string {
	text, _ := json.Marshal("set -e; " + script)
	return `{"shell": ` + string(text) + more + `}`
}

// Sh runs a script and waits for it.
func (s Served) Sh(script string) Result {
	s.T.Helper()
	var result struct {
		Status         int
		Stdout, Stderr string
	}
	s.At("POST /commands", ShellRequest(script, "")).Is(200).Into(&result)
	return Result{s.T, script, result.Stdout, result.Stderr, result.Status}
}

// Later starts a script with its input open, and returns the command's path below the sandbox.
func (s Served) Later(script string) string {
	s.T.Helper()
	return "/commands/" +
		s.At("POST /commands", ShellRequest(script, `, "output": "later", "keep_stdin_open": true`)).Is(202).ID()
}

// NextApproval returns the id of the oldest thing that waits.
func (m Member) NextApproval() string {
	m.T.Helper()
	var list []struct{ ID string }
	m.Eventually("something to wait", func() bool {
		m.Call("GET /v1/approvals", "").Is(200).Into(&list)
		return len(list) > 0
	})
	return list[0].ID
}

// Begin sends the start of a request, and leaves the rest to the test.
func (m Member) Begin(line string, length int, rest string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(m.URL, "http://"))
	m.Must(err)
	m.T.Cleanup(func() { conn.Close() })
	m.Must(conn.SetDeadline(time.Now().Add(Timeout)))
	fmt.Fprintf(conn,
		"%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n%s",
		line, m.Token, length, rest)
	return conn
}

// UntilClosed fails if the server is still waiting at the end of the test's patience.
func (m Member) UntilClosed(conn net.Conn) Result {
	m.T.Helper()
	text, err := io.ReadAll(conn)
	if timeout, ok := err.(net.Error); ok && timeout.Timeout() { //nolint:errorlint // a connection's own error
		m.T.Fatalf("the server kept waiting, after %q", text)
	}
	return Result{T: m.T, Stdout: string(text)}
}

// Having returns a sandbox that exists already.
func (m Member) Having(id string) Served { return Served{m, id} }
