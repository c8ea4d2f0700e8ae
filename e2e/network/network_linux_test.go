package network_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestNetworkRawClient(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	listed, unlisted := d.Greeter("tcp", "127.0.0.1:0"), d.Greeter("tcp", "127.0.0.1:0")
	d.Policy("network:",
		"  - {host: 'db.test:5432', upstream: '"+listed+"'}",
		"  - {host: '*.wild.test', upstream: '"+listed+"'}",
		"  - {host: no.wild.test, mode: deny}",
		"  - {host: '203.0.113.5:25', upstream: '"+listed+"'}",
		"  - {host: 'localhost:"+harness.PortOf(listed)+"'}")
	d.Try(
		"tcp db.test:5432", "hello", "tcp a.wild.test:80", "hello", "tcp 203.0.113.5:25", "hello",
		"tcp "+listed, "hello", "tcp localhost:"+harness.PortOf(listed), "hello",
		"listen tcp :5432", "ok", // the rule doesn't take the port from the agent
		"tcp no.wild.test:80", "NXDOMAIN", "tcp wild.test:80", "NXDOMAIN", "tcp other.test:80", "NXDOMAIN",
		"tcp db.test:22", "ECONNRESET", "tcp "+unlisted, "ECONNREFUSED",
		// These stay in the sandbox's own namespace, which has no route for them.
		"tcp 203.0.113.6:25", "ENETUNREACH", "udp 203.0.113.6:53", "ENETUNREACH", "udp db.test:5432", "ECONNREFUSED",
	).Says("--allow other.test", "--allow db.test:22", "--allow localhost:"+harness.PortOf(unlisted), "--allow ADDRESS:PORT").Omits("--allow no.wild.test")

	denied := d.Events("--denied")
	for _, host := range []string{"no.wild.test", "other.test", "db.test", "localhost"} {
		if !slices.ContainsFunc(denied, func(e journal.Event) bool { return e.Host == host && e.Reason != "" }) {
			t.Errorf("no denial of %s with a reason in %+v", host, denied)
		}
	}
}

func TestNetworkSuggestedFlagWorks(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	address := d.Greeter("tcp", "127.0.0.1:0")
	flag := regexp.MustCompile(`--allow (\S+)`).FindStringSubmatch(d.Try("tcp "+address, "ECONNREFUSED").Says("--allow").Stderr)
	d.Inside("probe 'tcp "+address+"'", "--allow", flag[1]).Prints("hello").Omits("denied")
}

func TestNetworkUDPToTheHostGoesNowhere(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	decoy, err := net.ListenPacket("udp", "127.0.0.1:0")
	d.Must(err)
	defer decoy.Close()
	go func() {
		if _, from, err := decoy.ReadFrom(make([]byte, 16)); err == nil {
			_, _ = decoy.WriteTo([]byte("hello\n"), from)
		}
	}()
	probe := "probe 'udp " + decoy.LocalAddr().String() + "'"
	d.Inside(probe, "--allow", decoy.LocalAddr().String()).Prints("ECONNREFUSED")
	d.Outside(probe).Prints("hello")
}

func TestClientsNeedNoProxySettings(t *testing.T) {
	t.Parallel()
	for program, client := range map[string]struct{ install, script, refusal string }{
		"curl":    {"curl", `curl -sS "$URL"`, "Could not resolve host"},
		"node":    {"Node.js 18 or later", `node -e 'fetch(process.env.URL).then(r => r.text()).then(t => process.stdout.write(t), e => console.log(e.cause.code))'`, "ENOTFOUND"},
		"python3": {"Python 3", `python3 -c 'import os, urllib.request as u; print(u.urlopen(os.environ["URL"]).read().decode(), end="")'`, "Name or service not known"},
		"java":    {"a JDK", `java Get.java "$URL"`, "UnknownHostException"},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, program, client.install)
			d := harness.NewMachine(t)
			d.Write("Get.java", `class Get { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().transferTo(System.out); } }`)
			listed, _ := harness.CountingServer(t)
			unlisted, strayHits := harness.CountingServer(t)
			d.Policy("network: [{host: api.test, upstream: '" + listed + "'}]")
			d.Inside("export URL=http://api.test/; env | grep -i proxy || true; " + client.script).OK().Prints("hello")
			d.Inside("export URL=http://other.test/; " + client.script).Says(client.refusal)
			d.Inside("export URL=http://" + unlisted + "/; " + client.script).Omits("hello").Says("--allow localhost:")
			if strayHits.Load() != 0 {
				t.Error("the unlisted server was reached")
			}
		})
	}
}

func TestNetworkGetent(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "getent", "the C library's tools")
	d := harness.NewMachine(t)
	d.Inside("getent hosts api.test; getent ahosts api.test", "--allow", "api.test").OK().Says("198.18.", "api.test", "STREAM")
	d.Inside("getent hosts other.test", "--allow", "api.test").Exits(2)
}

func TestNetworkPublish(t *testing.T) {
	t.Parallel()
	addresses := []string{"127.0.0.1:3000"}
	if _, err := os.Stat("/proc/net/if_inet6"); err == nil {
		addresses = append(addresses, "[::1]:3000")
	}
	for _, inside := range addresses {
		d := harness.NewMachine(t)
		started := d.Sandpit("run", "--detach", "--publish", "0:3000", "--", harness.ProbeName, "serve "+inside).OK()
		url := regexp.MustCompile(`http://\S+`).FindString(started.Stderr)
		d.Eventually("the server inside", func() bool { return d.Sandpit("log", "--printed").Stdout == "serving\n" })
		response, err := http.Get(url)
		d.Must(err)
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || string(body) != "from inside" {
			t.Errorf("%s gave %q, %v", inside, body, err)
		}
		d.Inside("echo started", "--publish", harness.PortOf(url)).Exits(125).Says("pick another host port").Prints()
	}
}
