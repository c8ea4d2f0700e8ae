package gateway

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// readOnlyLocalhost opens a read-only listener that real programs can use without a sandbox, and returns its URL.
func (r *rig) readOnlyLocalhost() string {
	listener := loopback()
	r.start(`network: [{host: "%s", mode: read-only, upstream: "inner.test:443"}]`, strings.Replace(listener.Addr().String(), "127.0.0.1", "localhost", 1))
	r.file("sandbox.pem", must(r.CA()))
	go r.ServeTCP(listener)
	return "https://" + listener.Addr().String()
}

func (r *rig) program(name string, args ...string) (string, error) {
	command, trusted := exec.CommandContext(r.t.Context(), testenv.Program(r.t, name, "install "+name), args...), filepath.Join(r.dir, "sandbox.pem")
	command.Dir, command.Env = r.dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_SSL_CAINFO=" + trusted, "NODE_EXTRA_CA_CERTS=" + trusted,
		"npm_config_update_notifier=false", "npm_config_globalconfig=" + filepath.Join(r.dir, "none"),
	}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (r *rig) succeed(name string, args ...string) string {
	r.t.Helper()
	output, err := r.program(name, args...)
	if err != nil {
		r.t.Fatalf("%s %v: %v\n%s\ndenials: %v", name, args, err, output, r.Denials())
	}
	return output
}

func TestGitClonesButCannotPushWhenReadOnly(t *testing.T) {
	r := newRig(t)
	backend := &cgi.Handler{Path: testenv.Program(t, "git", "install git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + r.dir, "GIT_HTTP_EXPORT_ALL=1"}}
	origin := r.serve(backend.ServeHTTP).readOnlyLocalhost() + "/origin"
	r.file(".gitconfig", []byte("[user]\nname = Test\nemail = test@example.com\n[http]\nreceivepack = true\n"))
	r.file("origin/hello.txt", []byte("hello"))
	for _, command := range []string{"init -q", "add .", "commit -qm first"} {
		r.succeed("git", strings.Fields("-C origin "+command)...)
	}
	for _, version := range []string{"0", "2"} {
		r.succeed("git", "-c", "protocol.version="+version, "clone", origin, version)
		if got := must(os.ReadFile(filepath.Join(r.dir, version, "hello.txt"))); string(got) != "hello" {
			t.Errorf("cloned %q", got)
		}
	}
	if output, err := r.program("git", "-C", "2", "push", "origin", "HEAD:refs/heads/new"); err == nil || !strings.Contains(output, "the host is read-only") {
		t.Errorf("push: %v\n%s", err, output)
	}
	r.want(send(t.Context(), r.Client(), "POST "+origin+"/git-receive-pack", "0000", "Content-Type: application/x-git-receive-pack-request"), 403, "read-only")
}

func TestNpmInstallsWhenReadOnly(t *testing.T) {
	r := newRig(t)
	registry := r.serve(func(w http.ResponseWriter, request *http.Request) {
		switch request.RequestURI {
		case "/@scope%2fpkg":
			fmt.Fprintf(w, `{"name":"@scope/pkg","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"@scope/pkg","version":"1.0.0","dist":{"tarball":"https://%s/pkg.tgz"}}}}`, request.Host)
		case "/pkg.tgz":
			http.ServeFile(w, request, filepath.Join(r.dir, "pkg.tgz"))
		default:
			fmt.Fprint(w, "{}")
		}
	}).readOnlyLocalhost()
	r.file("package/package.json", []byte(`{"name":"@scope/pkg","version":"1.0.0"}`))
	r.file("package.json", []byte(`{}`))
	r.succeed("tar", "czf", "pkg.tgz", "package")
	r.succeed("npm", "install", "--registry", registry, "@scope/pkg")
	if _, err := os.Stat(filepath.Join(r.dir, "node_modules/@scope/pkg/package.json")); err != nil || len(r.Denials()) > 0 {
		t.Errorf("%v; denials: %v", err, r.Denials())
	}
}
