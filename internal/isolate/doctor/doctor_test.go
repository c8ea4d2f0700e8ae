package doctor

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func healthy() host {
	return host{
		os: "linux", release: "6.1.0-30-amd64", binary: "/home/u/go/bin/sandpit", sysctls: map[string]string{},
		seccomp: true, landlock: 2, overlay: present, tproxy: present, stateDir: "/state",
	}
}

func ubuntu(h *host) { h.sysctls[sysctlAppArmor], h.useErr = "1", syscall.EACCES }
func docker(h *host) { h.container, h.filtered, h.createErr = "Docker", true, syscall.EPERM }

func TestEachTroubleGetsItsOwnCure(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*host)
		id     string
		status Status
		says   string
	}{
		"Ubuntu 24.04":     {ubuntu, "user-namespaces", Fail, `profile sandpit "/home/u/go/bin/sandpit"`},
		"pattern in path":  {func(h *host) { ubuntu(h); h.binary = "/a*/sandpit" }, "user-namespaces", Fail, "sudo install '/a*/sandpit' /usr/local/bin/sandpit"},
		"Docker":           {docker, "user-namespaces", Fail, "--security-opt seccomp=unconfined"},
		"Docker on Ubuntu": {func(h *host) { ubuntu(h); docker(h) }, "user-namespaces", Fail, "Docker's seccomp profile"},
		"Kubernetes":       {func(h *host) { docker(h); h.container = "Kubernetes" }, "user-namespaces", Fail, "procMount: Unmasked"},
		"hardened service": {func(h *host) { h.filtered, h.createErr = true, syscall.EPERM }, "user-namespaces", Fail, "RestrictNamespaces="},
		"no quota":         {func(h *host) { h.sysctls["user.max_net_namespaces"], h.createErr = "0", syscall.ENOSPC }, "user-namespaces", Fail, "user.max_net_namespaces = 16384"},
		"quota used":       {func(h *host) { h.createErr = syscall.ENOSPC }, "user-namespaces", Fail, "used up"},
		"only for root":    {func(h *host) { h.sysctls[sysctlClone], h.createErr = "0", syscall.EPERM }, "user-namespaces", Fail, sysctlClone + " = 1"},
		"not built":        {func(h *host) { h.createErr = syscall.EINVAL }, "user-namespaces", Fail, "CONFIG_USER_NS"},
		"macOS":            {func(h *host) { *h = host{os: "darwin"} }, "kernel", Fail, "virtual machine"},
		"Windows":          {func(h *host) { *h = host{os: "windows"} }, "kernel", Fail, "wsl --install"},
		"WSL1":             {func(h *host) { h.release, h.landlock = "4.4.0-19041-Microsoft", 0 }, "kernel", Fail, "wsl --set-version NAME 2"},
		"old WSL2":         {func(h *host) { h.release = "5.15.167.4-microsoft-standard-WSL2" }, "kernel", Fail, "wsl --update"},
		"Linux 6.0":        {func(h *host) { h.release = "6.0.19" }, "kernel", Fail, "older than 6.1"},
		"no seccomp":       {func(h *host) { h.seccomp = false }, "seccomp", Fail, "CONFIG_SECCOMP_FILTER"},
		"no Landlock":      {func(h *host) { h.landlock, h.landlockErr = 0, syscall.ENOSYS }, "landlock", Fail, "CONFIG_SECURITY_LANDLOCK"},
		"Landlock off":     {func(h *host) { h.landlock, h.landlockErr, h.securityModules = 0, syscall.EOPNOTSUPP, "yama,bpf" }, "landlock", Fail, "lsm=landlock,yama,bpf"},
		"no overlayfs":     {func(h *host) { h.overlay = absent }, "overlayfs", Warn, "modprobe -a overlay"},
		"no tproxy":        {func(h *host) { h.tproxy = absent }, "tproxy", Warn, "nft_tproxy"},
		"state on NFS":     {func(h *host) { h.stateFS = "NFS" }, "state-folder", Warn, "export SANDPIT_HOME="},
		"state in image":   {func(h *host) { h.stateFS, h.container = "overlayfs", "Docker" }, "state-folder", Warn, "--volume"},
		"no attributes":    {func(h *host) { h.stateXattrErr = syscall.ENOTSUP }, "state-folder", Warn, "extended attributes"},
		"state unwritable": {func(h *host) { h.stateErr = errors.New("write there") }, "state-folder", Fail, "can't write there"},
		"no cgroup":        {func(h *host) { h.cgroupErr = errors.New("none is delegated; log in") }, "cgroups", Warn, "none is delegated.\nLog in."},
	} {
		h := healthy()
		c.change(&h)
		var troubles []Finding
		for _, f := range h.check() {
			if f.Status != OK {
				troubles = append(troubles, f)
			}
		}
		if len(troubles) != 1 || troubles[0].ID != c.id || troubles[0].Status != c.status || !strings.Contains(troubles[0].Detail+"\n"+troubles[0].Cure, c.says) {
			t.Errorf("%s: got %+v, want one %s of %s that says %q", name, troubles, c.status, c.id, c.says)
		} else if advice := h.advise(errors.New("start failed")); (advice != "") != (c.status == Fail) || c.status == Fail && !strings.Contains(advice, c.says) {
			t.Errorf("%s: a failed start is advised %q", name, advice)
		}
	}
}

func TestRestrictionThatDoesNotBiteIsNoTrouble(t *testing.T) {
	h := healthy()
	h.release, h.container, h.filtered, h.sysctls[sysctlAppArmor] = "7.0.1", "Docker", true, "1"
	for _, f := range h.check() {
		if f.Status != OK || f.Cure != "" {
			t.Errorf("got %+v", f)
		}
	}
}

func TestAdviceFitsTheError(t *testing.T) {
	h := healthy()
	h.container, h.stateFS = "Docker", "overlayfs"
	for err, want := range map[error]string{
		errors.New("mount overlay: invalid argument"): "--volume",
		fmt.Errorf("mount /proc: %w", syscall.EPERM):  "systempaths=unconfined",
		errors.New("exec ./x: permission denied"):     "",
	} {
		if got := h.advise(err); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}

func TestPastedCureWritesTheProfile(t *testing.T) {
	h := healthy()
	h.binary = "/home/o'b $x/sandpit"
	_, commands, _ := strings.Cut(h.appArmorCure(), "\n")
	const fakeSudo = `sudo() { if [ "$1" = tee ]; then cat; else echo "# $*"; fi; }` + "\n"
	out, err := exec.Command(testenv.Program(t, "sh", "a POSIX shell"), "-c", fakeSudo+commands).Output()
	want := `abi <abi/4.0>,
include <tunables/global>
profile sandpit "/home/o'b $x/sandpit" flags=(unconfined) {
userns,
include if exists <local/sandpit>
}
# apparmor_parser --replace /etc/apparmor.d/sandpit
`
	if err != nil || string(out) != want {
		t.Errorf("got %s, %v", out, err)
	}
}
