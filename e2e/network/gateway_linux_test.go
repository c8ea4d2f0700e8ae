package network_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestSecretGoesOnlyToItsHost(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	own, other := d.NewSite("api.test", nil), d.NewSite("other.test", nil)
	d.Policy("network:", own.Rule(), other.Rule(), "secrets: {TOKEN: {hosts: [api.test]}}", "env: {pass: [TOKEN, ALIAS]}")
	d.Sandpit("run", "--", "true").Exits(125).Says("secret TOKEN", "export TOKEN")

	d.Env = append(d.Env, "TOKEN="+harness.RealKey, "ALIAS=x-"+harness.RealKey)
	standIn := strings.TrimSpace(d.Inside("echo $TOKEN").OK().Omits(harness.RealKey).Stdout)
	d.Inside(`for host in api other; do curl -sS -H "Authorization: Bearer $TOKEN" https://$host.test/; done
		cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' '\n'; : ` + harness.RealKey).OK().Says("ALIAS=x-" + standIn).Omits(harness.RealKey)
	own.Saw(t, "GET / Bearer "+harness.RealKey)
	other.Saw(t, "GET / Bearer "+standIn)
	d.KeptNowhere(harness.RealKey)
}

func TestSecretsFromFilesAndCommandsStayOutside(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api := d.NewSite("api.test", nil)
	d.Write("~/data/token", "\ufeff"+harness.RealKey+"-a\r\n")
	d.Write("~/data/open", "open\n")
	d.Write("conf/to[k]en.txt", harness.RealKey+"-b\n")
	d.Write("~/vault", harness.RealKey+"-c\n")
	secrets := []string{"secrets:", "  A: {hosts: [api.test], file: ~/data/token}", "  B: {hosts: [api.test], file: 'conf/to[k]en.txt'}",
		"  C: {hosts: [api.test], command: [cat, " + d.Path("~/vault") + "]}", "  D: {hosts: [api.test], optional: true}", "network:", api.Rule()}
	d.Policy(append(secrets, "files: {read: [~/data]}")...)
	d.Inside(`for key in $A $B $C $D; do curl -sS -H "Authorization: $key" https://api.test/; done; cat ~/data/* conf/* || true`).OK().Says("open").Omits(harness.RealKey)
	api.Saw(t, "GET / "+harness.RealKey+"-a", "GET / "+harness.RealKey+"-b", "GET / "+harness.RealKey+"-c")
	d.KeptNowhere(harness.RealKey)

	d.Policy(append(secrets, "files: {write: [~/data]}")...)
	d.Inside("true").Exits(125).Says("holds a secret")
	d.Policy(secrets...)
	d.Must(os.Remove(d.Path("~/vault")))
	d.Inside("true").Exits(125).Says("secret C", "its command failed", "No such file")
}

func TestClientsTrustTheCA(t *testing.T) {
	t.Parallel()
	const python = "/usr/bin/python3 -c "
	for name, client := range map[string]struct{ program, install, check, script string }{
		"curl":     {"curl", "curl", "", "curl -sS $URL"},
		"bare env": {"curl", "curl", "", "env -i curl -sS $URL"},
		"git":      {"git", "git", "", "GIT_TRACE_CURL=1 git ls-remote $URL 2>&1 | grep -i 'recv data' || true"},
		"go":       {"sh", "a shell", "", "probe-https $URL"},
		"urllib":   {"/usr/bin/python3", "python3", "", python + `"import urllib.request as u; print(u.urlopen('$URL').read())"`},
		"requests": {"/usr/bin/python3", "python3-requests", python + "'import requests'", python + `"import requests; print(requests.get('$URL').text)"`},
		"httpx":    {"/usr/bin/python3", "python3-httpx", python + "'import httpx'", python + `"import httpx; print(httpx.get('$URL').text)"`},
		"node":     {"node", "Node.js 18 or later", "", `node -e "fetch('$URL').then(r => r.text()).then(console.log)"`},
		"java":     {"java", "a JDK", "", "java Get.java $URL"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, client.program, client.install)
			d := harness.NewMachine(t)
			if client.check != "" && d.Outside(client.check).Code != 0 {
				testenv.Missing(t, "needs "+client.install)
			}
			d.Must(os.Symlink(d.Bin+"/"+harness.ProbeName, d.Bin+"/probe-https"))
			d.Write("Get.java", `class Get { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().transferTo(System.out); } }`)
			api := d.NewSite("api.test", nil)
			d.Policy("network:", api.Rule("mode: read-only"))
			d.Inside("URL=https://api.test/hello; "+client.script).OK().Says("GET /hello").Omits("denied", "Picked up")
		})
	}
}

func TestNoCAWithoutAnInspectedRule(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	const look = "ls /run/sandpit; echo $SSL_CERT_FILE"
	d.Inside(look, "--allow", "api.anthropic.com").Prints("sandpit", "")
	d.Policy("network: [{host: api.test, mode: read-only}]")
	d.Inside(look).Prints("ca", "sandpit", "/run/sandpit/ca/bundle.pem")
}

func TestHostsProxyAndPrivateCAAreHonoured(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	spliced, inspected := d.NewSite("spliced.test", nil), d.NewSite("inspected.test", nil)
	sites := map[string]*harness.Site{"spliced.test:443": spliced, "inspected.test:443": inspected}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || sites[r.Host] == nil {
			http.Error(w, "unknown", http.StatusBadGateway)
			return
		}
		server, err := net.Dial("tcp", sites[r.Host].Listener.Addr().String())
		if err != nil {
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client); server.Close() }()
		_, _ = io.Copy(client, server)
	}))
	defer proxy.Close()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	d.Must(err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	d.Must(err)
	bundle := d.Write("~/company.pem", d.Outside("cat ~/*.test.pem").Stdout+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	d.Env = append(d.Env, "HTTPS_PROXY="+proxy.URL, "NODE_EXTRA_CA_CERTS="+bundle)

	// Only the proxy knows these names.
	d.Policy("proxy_resolves: true", "network: [spliced.test]")
	d.Inside("curl -sS https://spliced.test/@scope%2fpkg").OK().Prints("GET /@scope%2fpkg").Says("proxy_resolves")
	d.Policy("proxy_resolves: true", "network: [{host: inspected.test, mode: read-only}]")
	d.Inside("curl -sS https://inspected.test/@scope%2fpkg; env | grep -i proxy || grep -rl PRIVATE /run/sandpit/ca || true").Prints("GET /@scope%2fpkg")
	inspected.Saw(t, "GET /@scope%2fpkg")

	d.Env = append(d.Env, "NODE_EXTRA_CA_CERTS=")
	d.Inside("curl -sS https://inspected.test/").Says("certificate can't be verified")
	inspected.Saw(t, "GET /@scope%2fpkg")
}
