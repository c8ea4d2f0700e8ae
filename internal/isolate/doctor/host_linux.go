package doctor

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/cgroup"
	"github.com/sandpit-project/sandpit/internal/state"
)

func readHost() host {
	h := host{
		os:              "linux",
		release:         read("/proc/sys/kernel/osrelease"),
		root:            os.Geteuid() == 0,
		container:       container(),
		securityModules: read("/sys/kernel/security/lsm"),
		sysctls:         map[string]string{},
		createErr:       tryNamespaces(0),
		useErr:          tryNamespaces(unix.CLONE_NEWNS),
	}
	h.binary, _ = os.Executable()
	for _, name := range append(namespaceQuotas(), sysctlAppArmor, sysctlClone) {
		h.sysctls[name] = read("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	}
	status := read("/proc/self/status")
	h.seccomp, h.filtered = strings.Contains(status, "\nSeccomp_filters:"), strings.Contains(status, "\nSeccomp:\t2")
	if version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0,
		0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 {
		h.landlock = int(version)
	} else {
		h.landlockErr = errno
	}
	h.overlay, h.tproxy = findModule(h.release, "overlay", "CONFIG_OVERLAY_FS"), findModule(h.release, "nft_tproxy",
		"CONFIG_NFT_TPROXY")
	if strings.Contains(read("/proc/filesystems")+"\n", "\toverlay\n") {
		h.overlay = present
	}
	h.readState()
	return h
}

func probeCgroups() error {
	return cgroup.Probe(cgroup.Limits{Memory: 1 << 30, CPUs: 1, Processes: 1024})
}

// tryNamespaces forks into new namespaces and runs nothing there: the child has got through
// once it fails to find its program. To unshare the mounts, it also has to mount.
func tryNamespaces(unshare uintptr) error {
	_, err := syscall.ForkExec("/proc/self/no-such-program", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{
		Cloneflags:   unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
		Unshareflags: unshare,
	}})
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

func container() string {
	switch {
	case os.Getenv("KUBERNETES_SERVICE_HOST") != "":
		return "Kubernetes"
	case exists("/run/.containerenv"):
		return "Podman"
	case exists("/.dockerenv"):
		return "Docker"
	}
	return ""
}

// findModule counts a module that isn't loaded yet, since the kernel loads it on first use.
func findModule(release, module, option string) presence {
	modules := "/lib/modules/" + release + "/modules."
	if exists("/sys/module/" + module) {
		return present
	}
	lists := read(modules + "builtin")
	if read("/proc/sys/kernel/modules_disabled") != "1" {
		lists += read(modules + "dep")
	}
	config := kernelConfig(release)
	switch {
	case strings.Contains(lists, "/"+module+".ko"), strings.Contains(config, "\n"+option+"=y"):
		return present
	case lists != "", config != "" && !strings.Contains(config, "\n"+option+"=m"):
		return absent
	}
	return unknown
}

func kernelConfig(release string) string {
	file, err := os.Open("/proc/config.gz")
	if err != nil {
		return read("/boot/config-" + release)
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(plain)
	return string(text)
}

func (h *host) readState() {
	dir, err := state.Open()
	if h.stateDir, h.stateErr = string(dir), err; err != nil {
		return
	}
	var fs unix.Statfs_t
	if unix.Statfs(h.stateDir, &fs) == nil {
		h.stateFS = map[uint32]string{
			unix.OVERLAYFS_SUPER_MAGIC: "overlayfs", unix.NFS_SUPER_MAGIC: "NFS", unix.CIFS_SUPER_MAGIC: "SMB",
			unix.SMB2_SUPER_MAGIC: "SMB", unix.V9FS_MAGIC: "9p", unix.FUSE_SUPER_MAGIC: "FUSE",
			unix.TMPFS_MAGIC:          "tmpfs",
			unix.ECRYPTFS_SUPER_MAGIC: "eCryptfs", unix.MSDOS_SUPER_MAGIC: "FAT", unix.EXFAT_SUPER_MAGIC: "exFAT",
		}[uint32(fs.Type)]
	}
	probe, err := os.CreateTemp(h.stateDir, ".doctor")
	if err != nil {
		h.stateErr = errors.New("write to the state folder: " + err.Error())
		return
	}
	defer os.Remove(probe.Name())
	defer probe.Close()
	h.stateXattrErr = unix.Fsetxattr(int(probe.Fd()), "user.sandpit", []byte("y"), 0)
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
