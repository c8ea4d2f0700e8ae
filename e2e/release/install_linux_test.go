package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// firstDay is what a new user does with an installed Sandpit.
const firstDay = `mkdir ~/project; cd ~/project; echo old >notes; test "$(id -u)" != 0
sandpit --version
sandpit run -- sh -c 'echo new >notes'
sandpit diff | grep -x +new
cat notes
sandpit apply --yes >&2
cat notes
sandpit scenario new --suite evals >&2
sandpit test evals >~/verdict
grep -o 'passed the gate' ~/verdict`

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	d := harness.CloneCheckout(t)
	inClone(d, "go install ./cmd/sandpit").OK()
	asNewUser(d, filepath.Join(d.Top, "gobin"), firstDay).OK().Says("\n+new\nold\nnew\npassed the gate\n")
}

func TestInstallFromTheDeb(t *testing.T) {
	t.Parallel()
	for program, from := range map[string]string{"dpkg": "dpkg", "man": "man-db", "systemd-analyze": "systemd", "zsh": "zsh", "fish": "fish"} {
		testenv.Program(t, program, from)
	}
	d := harness.CloneCheckout(t)
	inClone(d, "packaging/release.sh 1.2").Exits(2).Says("should look like 1.2.3")
	inClone(d, "packaging/release.sh --quick --vulndb none --out ~/project 1.2.3-rc.1").OK().Says("NOT CHECKED for known vulnerabilities")
	deb, archive := "sandpit_1.2.3-rc.1_"+runtime.GOARCH+".deb", "sandpit_1.2.3-rc.1_linux_"+runtime.GOARCH+".tar.gz"
	d.Outside("sha256sum --check SHA256SUMS").OK().Prints(deb+": OK", archive+": OK")
	d.Outside("dpkg-deb --field " + deb + " Version").OK().Prints("1.2.3~rc.1")

	// The package goes into a root of the test's own, which has AppArmor 4 and what the unit is started after.
	const dpkg = `PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/root" --log=dpkg.log --force-not-root --force-script-chrootless `
	for _, name := range []string{"var/lib/dpkg/status", "etc/apparmor.d/abi/4.0"} {
		d.Write("root/"+name, "")
	}
	d.Write("root/usr/lib/systemd/system/sysinit.target", "[Unit]\n")
	d.Outside(dpkg + "--install " + deb).OK()
	asNewUser(d, d.Path("root/usr/bin"), firstDay).OK().Prints("sandpit 1.2.3-rc.1", "+new", "old", "new", "passed the gate")

	d.Outside("cat root/etc/apparmor.d/usr.bin.sandpit").OK().Says(`"/usr/bin/sandpit"`, "userns,")
	d.Outside("cd root/usr/share/doc/sandpit; grep '^==>' NOTICES; ls packaging/kubernetes").OK().Says("Go: LICENSE", "spf13/cobra: LICENSE", "word list", "test.yaml")
	d.Outside("cat root/etc/passwd").OK().Says("sandpit:", "/var/lib/sandpit")
	d.Outside("systemd-analyze verify --man=no --root=root sandpit.service 2>&1; find root/etc -name sandpit.service").OK().Prints()
	d.Outside("MANWIDTH=200 man --warnings -M root/usr/share/man sandpit sandpit-run sandpit-sim-new").OK().
		Says("sandpit-apply(1)", "--allow HOST", "sandpit sim new sims/mail --from openapi.yaml").Omits("warning")
	d.PrependPath(d.Path("root/usr/bin"))
	d.Outside(`cd root/usr/share; bash -n bash-completion/completions/sandpit; zsh -n zsh/vendor-completions/_sandpit
fish --no-config -c 'source fish/vendor_completions.d/sandpit.fish; complete -C "sandpit snap"'`).OK().Says("snapshot\t")
	d.Outside("mkdir local; tar -xf " + archive + " -C local --strip-components=1; cmp local/bin/sandpit root/usr/bin/sandpit").OK()
	d.Outside(dpkg + "--purge sandpit >&2; find root -name '*sandpit*'").OK().Prints()
}

// inClone runs a script in the clone, mounted over the checkout: Go's build cache knows packages by their path.
func inClone(d *harness.Machine, script string) harness.Result {
	d.T.Helper()
	testenv.Program(d.T, "go", "Go")
	settings, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	d.Must(err)
	cache, modules, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	cmd := d.Unshared(`mount --bind ~/clone "$CHECKOUT"; cd "$CHECKOUT"`, "sh", "-ec", script)
	cmd.Env = append(cmd.Env, "GOCACHE="+cache, "GOMODCACHE="+modules, "GOBIN="+filepath.Join(d.Top, "gobin"), "GOPROXY=off", "CGO_ENABLED=0")
	return d.Finish(cmd)
}

// asNewUser runs a script as an ordinary user who has an empty home, no sight of the checkout, and only the installed Sandpit.
func asNewUser(d *harness.Machine, bin, script string) harness.Result {
	d.T.Helper()
	home := filepath.Join(d.Top, "newcomer")
	d.Must(os.Mkdir(home, 0o700))
	command := []string{"env", "-i", "HOME=" + home, "USER=newcomer", "PATH=" + bin + ":/usr/bin:/bin", "sh", "-ec", script}
	if os.Geteuid() == 0 {
		d.Must(os.Chown(home, 47111, 47111))
		command = append([]string{"--reuid=47111", "--regid=47111", "--clear-groups"}, command...)
	}
	return d.Finish(d.Unshared(`mount -t tmpfs tmpfs "$CHECKOUT"; mount -t tmpfs tmpfs ~/clone`, command...))
}
