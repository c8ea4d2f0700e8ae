package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
)

func (h host) wsl1() bool { return strings.HasSuffix(h.release, "-Microsoft") }
func (h host) wsl2() bool { return strings.Contains(h.release, "microsoft-standard") }

const updateWSL = "In PowerShell:\n  wsl --update\n  wsl --shutdown"

// kernelCure gives cure, except on WSL2, whose kernel comes from Windows.
func (h host) kernelCure(cure string) string {
	switch {
	case h.wsl2():
		return updateWSL
	case h.container != "":
		return "This is up to the container's host. " + cure
	}
	return cure
}

func (h host) checkKernel() Finding {
	const id = "kernel"
	var major, minor int
	_, err := fmt.Sscanf(h.release, "%d.%d", &major, &minor)
	switch {
	case h.os == "windows":
		return Finding{
			id, Fail, "Sandboxes need Linux, and this is Windows.",
			"Install WSL2, and Sandpit inside it. In PowerShell:\n  wsl --install",
		}
	case h.os != "linux":
		return Finding{
			id, Fail, "Sandboxes need Linux, and this is " + h.os + ".",
			"Run Sandpit in a Linux virtual machine, such as one from Lima.",
		}
	case h.wsl1():
		return Finding{
			id, Fail, "This is WSL1, which has no Linux kernel.",
			"Convert it to WSL2. In PowerShell, with the name that `wsl --list` shows:\n  wsl --set-version NAME 2",
		}
	case err != nil:
		return Finding{
			id, Warn, fmt.Sprintf("The kernel's version, %q, can't be read.", h.release),
			"Make sure that it is Linux 6.1 or later.",
		}
	case major < 6 || major == 6 && minor < 1:
		return Finding{
			id, Fail, "Linux " + h.release + " is older than 6.1.",
			h.kernelCure(
				"Install a newer kernel and reboot. On Ubuntu 22.04:\n  sudo apt install linux-generic-hwe-22.04"),
		}
	}
	return Finding{id, OK, "Linux " + h.release, ""}
}

func (h host) checkSeccomp() Finding {
	if !h.seccomp {
		return Finding{
			"seccomp", Fail, "This kernel can't filter system calls.",
			h.kernelCure("Boot a kernel built with CONFIG_SECCOMP_FILTER, as distributions' kernels are."),
		}
	}
	return Finding{"seccomp", OK, "System calls can be filtered.", ""}
}

func (h host) checkLandlock() Finding {
	const id = "landlock"
	switch {
	case h.landlock >= 2:
		return Finding{id, OK, fmt.Sprintf("Landlock, version %d", h.landlock), ""}
	case h.landlock == 1:
		return Finding{
			id, Fail, "Landlock version 1 forbids moving files between folders.",
			h.kernelCure("Install Linux 6.1 or later."),
		}
	case errors.Is(h.landlockErr, syscall.EOPNOTSUPP):
		modules := "landlock," + h.securityModules
		if h.securityModules == "" {
			modules += "MODULES (those in /sys/kernel/security/lsm)"
		}
		return Finding{
			id, Fail, "Landlock is built in but switched off.",
			h.kernelCure(
				"Add this to the kernel's command line (GRUB_CMDLINE_LINUX in /etc/default/grub), run `sudo update-grub`, and reboot:\n  lsm=" + modules),
		}
	case h.container != "" && h.filtered:
		return Finding{id, Fail, "Landlock is missing, or the container's seccomp profile hides it.", h.containerCure()}
	}
	return Finding{
		id, Fail, "This kernel has no Landlock.",
		h.kernelCure("Boot a kernel built with CONFIG_SECURITY_LANDLOCK, as distributions' kernels are."),
	}
}

func (h host) checkModule(id string, has presence, name, modules, loss string) Finding {
	cure := h.kernelCure("Load it:\n  sudo modprobe -a " + modules)
	switch has {
	case present:
		return Finding{id, OK, "The kernel has " + name + ".", ""}
	case absent:
		return Finding{id, Warn, "The kernel lacks " + name + ", " + loss + ".", cure}
	}
	return Finding{id, Warn, "Nothing here says whether the kernel has " + name + ", " + loss + ".", cure}
}

func (h host) checkOverlay() Finding {
	return h.checkModule("overlayfs", h.overlay, "overlayfs", "overlay", "which stages writes and guards read grants")
}

func (h host) checkTproxy() Finding {
	return h.checkModule("tproxy", h.tproxy, "nftables' tproxy", "nf_tables nft_tproxy",
		"which leads a sandbox's connections to the gateway")
}

func (h host) checkState() Finding {
	const id = "state-folder"
	cure := "Keep it on a local ext4, XFS or Btrfs disk:\n  export SANDPIT_HOME=/PATH/ON/THAT/DISK"
	if h.container != "" {
		cure = "Keep it on a volume, by starting the container with:\n  --volume sandpit:/var/lib/sandpit --env SANDPIT_HOME=/var/lib/sandpit"
	}
	switch {
	case h.stateErr != nil:
		return Finding{id, Fail, "Sandpit can't " + h.stateErr.Error(), cure}
	case slices.Contains([]string{"overlayfs", "NFS", "SMB", "9p", "FUSE", "eCryptfs", "FAT", "exFAT"}, h.stateFS):
		return Finding{id, Warn, h.stateDir + " is on " + h.stateFS + ", where overlayfs can't stage writes.", cure}
	case h.stateXattrErr != nil:
		return Finding{
			id, Warn, fmt.Sprintf("%s takes no extended attributes (%v), so overlayfs can't stage writes there.",
				h.stateDir, h.stateXattrErr), cure,
		}
	case h.stateFS == "tmpfs":
		return Finding{id, Warn, h.stateDir + " is in memory, so a reboot loses unapplied work.", cure}
	}
	return Finding{id, OK, h.stateDir, ""}
}

func (h host) checkCgroups() Finding {
	if h.cgroupErr == nil {
		return Finding{"cgroups", OK, "Memory, CPUs and processes can be limited.", ""}
	}
	cause, cure, _ := strings.Cut(h.cgroupErr.Error(), "; ")
	if cure != "" {
		cure = strings.ToUpper(cure[:1]) + cure[1:] + "."
	}
	if h.wsl2() {
		cure = "Put \"[boot]\" and \"systemd=true\" in /etc/wsl.conf, and \"[wsl2]\" and \"kernelCommandLine=cgroup_no_v1=all\" in %UserProfile%\\.wslconfig. " + updateWSL
	}
	return Finding{
		"cgroups", Warn, "A policy that limits memory, CPUs or processes may be refused: " + cause + ".", cure,
	}
}
