package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/packaging/apparmor"
)

const (
	sysctlAppArmor = "kernel.apparmor_restrict_unprivileged_userns"
	sysctlClone    = "kernel.unprivileged_userns_clone"
)

// namespaceQuotas names the sysctls that cap each kind of namespace that a sandbox uses.
func namespaceQuotas() []string {
	return []string{"user.max_user_namespaces", "user.max_mnt_namespaces", "user.max_pid_namespaces",
		"user.max_net_namespaces", "user.max_ipc_namespaces", "user.max_uts_namespaces", "user.max_cgroup_namespaces"}
}

func (h host) checkNamespaces() Finding {
	const id = "user-namespaces"
	err := cmp.Or(h.createErr, h.useErr)
	if err == nil {
		return Finding{id, OK, "You can make namespaces and mount in them.", ""}
	}
	for _, quota := range namespaceQuotas() {
		if h.sysctls[quota] == "0" {
			return Finding{id, Fail, quota + " is 0, which forbids these namespaces.", h.sysctlCure(quota, "16384")}
		}
	}
	switch {
	case h.sysctls[sysctlClone] == "0" && !h.root:
		return Finding{
			id, Fail, sysctlClone + " is 0, which keeps user namespaces for root.", h.sysctlCure(sysctlClone, "1"),
		}
	case errors.Is(err, syscall.ENOSPC):
		return Finding{
			id, Fail, "Your quota of namespaces is used up, or they are nested too deeply.",
			"Stop some sandboxes or containers, or raise the quota that `sysctl user` shows.",
		}
	case h.container != "" && h.filtered && h.createErr != nil:
		return Finding{id, Fail, h.container + "'s seccomp profile refuses user namespaces.", h.containerCure()}
	case h.container != "":
		return Finding{
			id, Fail, fmt.Sprintf("This container may not use user namespaces (%v).", err), h.containerCure(),
		}
	case h.sysctls[sysctlAppArmor] == "1" && !h.root:
		return Finding{
			id, Fail, "AppArmor grants user namespaces only to programs with a profile, as on Ubuntu 24.04.",
			h.appArmorCure(),
		}
	case errors.Is(err, syscall.EINVAL) && h.createErr != nil:
		return Finding{
			id, Fail, "This kernel lacks user namespaces.",
			h.kernelCure("Boot a kernel built with CONFIG_USER_NS, as distributions' kernels are."),
		}
	case h.filtered:
		return Finding{
			id, Fail, "A seccomp filter around Sandpit refuses user namespaces.",
			"Start Sandpit outside other sandboxes. In a systemd service, remove RestrictNamespaces= and SystemCallFilter=.",
		}
	}
	return Finding{
		id, Fail, fmt.Sprintf("User namespaces are refused (%v).", err),
		"Start Sandpit outside any chroot, and look for a denial by SELinux or AppArmor:\n  sudo journalctl --since -5min --grep 'denied|DENIED'",
	}
}

func (h host) sysctlCure(name, value string) string {
	where := "Allow them"
	if h.container != "" {
		where += " on the container's host"
	}
	return fmt.Sprintf("%s:\n  echo '%s = %s' | sudo tee -a /etc/sysctl.d/99-sandpit.conf\n  sudo sysctl --system",
		where, name, value)
}

func (h host) containerCure() string {
	switch h.container {
	case "Kubernetes":
		return "Give the pod `hostUsers: false`, and the container this securityContext:\n  {seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, procMount: Unmasked}"
	case "Podman":
		return "Start the container with:\n  --security-opt seccomp=unconfined --security-opt label=disable --security-opt unmask=ALL"
	}
	return "Start the container with these options (it needs no --privileged):\n  --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
}

func (h host) appArmorCure() string {
	profile, ok := apparmor.Profile(h.binary)
	if !ok {
		return "A profile can't name this binary's path. Move it, and ask again:\n  sudo install " +
			termtext.ShellWord(h.binary) + " " + apparmor.InstalledPath + "\n  " + apparmor.InstalledPath + " doctor"
	}
	// One printf rather than a here-document, so that it can be pasted with any indentation.
	cure := "Give Sandpit a profile:\n  printf '%s\\n' \\\n"
	for line := range strings.SplitSeq(profile, "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			cure += "    " + termtext.ShellWord(line) + " \\\n"
		}
	}
	return cure + "    | sudo tee /etc/apparmor.d/sandpit\n  sudo apparmor_parser --replace /etc/apparmor.d/sandpit"
}
