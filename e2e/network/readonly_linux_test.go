package network_test

import (
	"fmt"
	"net/http"
	"net/http/cgi" //nolint:gosec // git's own server, on loopback
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestReadOnlyGitClonesAndDoesNotPush(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("file", "first\n")
	d.GitInit()
	d.Outside("git clone -q --bare . ~/served/repo.git; git -C ~/served/repo.git config http.receivepack true").OK()
	forge := d.NewSite("git.test", &cgi.Handler{
		Path: testenv.Program(t, "git", "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + d.Path("~/served"), "GIT_HTTP_EXPORT_ALL=1"},
	})
	const work = "cd /tmp; git clone -q https://git.test/repo.git; cd repo; cat file; git commit -qm second --allow-empty; git push -q"
	const served = "git -C ~/served/repo.git log --format=%s"

	d.Policy("network:", forge.Rule("mode: read-only"))
	d.Inside(work).Exits(128).Prints("first").Says("the host is read-only")
	d.Outside(served).Prints("first")

	d.Policy("network:", forge.Rule())
	d.Inside(work).OK()
	d.Outside(served).Prints("second", "first")
}

func TestReadOnlyNpmInstallsAndDoesNotPublish(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "npm", "Node.js")
	d := harness.NewMachine(t)
	d.Write("~/package/package.json", `{"name": "@scope/pkg", "version": "1.0.0"}`)
	d.Write("~/package/index.js", `console.log("installed")`)
	d.Outside("cd; tar czf pkg.tgz package").OK()
	registry := d.NewSite("packages.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.RequestURI {
		case "/@scope%2fpkg":
			fmt.Fprint(w, `{"name": "@scope/pkg", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
				{"name": "@scope/pkg", "version": "1.0.0", "dist": {"tarball": "https://packages.test/pkg.tgz"}}}}`)
		case "/pkg.tgz":
			http.ServeFile(w, r, d.Path("~/pkg.tgz"))
		default:
			http.NotFound(w, r)
		}
	}))
	d.Write("package.json", `{"name": "mine", "version": "1.0.0"}`)
	d.Policy("network:", registry.Rule("mode: read-only"), "env: {set: {npm_config_registry: 'https://packages.test/', npm_config_update_notifier: 'false'}}")
	d.Inside(`npm install --silent @scope/pkg; node -e 'require("@scope/pkg")'`).OK().Prints("installed").Omits("denied")
	d.Inside("echo //packages.test/:_authToken=made-up >~/.npmrc; npm publish").Exits(1).Says("403", "the host is read-only")
}
