package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// systemDirs hold programs and their libraries. The /sys entries size thread pools and heaps.
const systemDirs = `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store
	/sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage`

// harmlessConfig is what is shown of /etc. It leaves out whatever may hold a password or a proxy's
// address: profile.d, environment, and the settings of package managers.
const harmlessConfig = `alternatives ld.so.cache ld.so.conf ld.so.conf.d ld-musl-* localtime timezone locale.alias
	os-release lsb-release debian_version redhat-release alpine-release services protocols gai.conf
	mime.types magic fonts terminfo inputrc shells vim nanorc manpath.config man_db.conf groff xml
	ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates crypto-policies
	pki/ca-trust pki/java pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
	java java-* maven/m2.conf maven/logging python3* perl R ImageMagick-* gdb`

// Account is how the agent's user appears inside.
type Account struct {
	Name, Home, Shell string
}

// NewView shows the system's programs and harmless configuration, and gives the sandbox its own
// temporary folders and its own names for users and hosts.
func NewView(facts isolate.Facts, account Account) *View {
	v := &View{facts: facts, linked: map[string]bool{}}
	v.addSystem(account)
	all := v.mounts
	v.mounts = nil
	for _, mount := range all {
		if mount.From == nil {
			v.System = append(v.System, mount)
		} else { // a back end may have to open its origin first
			v.mounts = append(v.mounts, mount)
		}
	}
	return v
}

func (v *View) addSystem(account Account) {
	for _, dir := range strings.Fields(systemDirs) {
		v.showSystem(dir)
	}
	v.showConfig()
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		v.Add(spec.Mount{Kind: spec.Tmpfs, Target: dir, Writable: true})
	}
	// The first lists the names of the user's keys, and the others may hold a registry's token.
	for _, path := range []string{
		"/proc/keys", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/usr/pip.conf", "/usr/local/pip.conf",
	} {
		v.Blank(path)
	}
	if self, err := os.Executable(); err == nil {
		source := spec.Origin{Path: self}
		if info, err := os.Stat(self); err == nil {
			if info.Mode()&0o005 != 0o005 {
				source.Owner = spec.TheUser
			}
			v.Add(spec.Mount{Kind: spec.Bind, Target: spec.SelfPath, Source: self}, source)
		}
	}

	const nobody = 65534
	user := v.facts.User
	passwd := fmt.Sprintf("%s:x:%d:%d::%s:%s\nroot:x:0:0::/root:/bin/sh\n", account.Name, user.UID, user.GID,
		account.Home, account.Shell)
	group := fmt.Sprintf("%s:x:%d:\nroot:x:0:\n", account.Name, user.GID)
	v.AddFile("/etc/passwd", passwd+fmt.Sprintf("nobody:x:%d:%d::/:/bin/false\n", nobody, nobody))
	v.AddFile("/etc/group", group+fmt.Sprintf("nogroup:x:%d:\n", nobody))
	v.AddFile("/etc/hostname", spec.Hostname+"\n")
	v.AddFile("/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 "+spec.Hostname+"\n")
	v.AddFile("/etc/resolv.conf", "nameserver "+spec.Resolver+"\n")
	v.AddFile("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
	v.Add(spec.Mount{Kind: spec.Symlink, Target: "/etc/mtab", Source: "/proc/self/mounts"})

	// ssh refuses settings that belong neither to root nor to the user, and root has no id inside.
	v.copyConfig("/etc/ssh/ssh_config", "/etc/ssh/ssh_config.d/*", "/etc/ssh/ssh_known_hosts")
	if v.copyConfig("/etc/chromium.d/*") {
		// Chromium's own sandbox needs a user namespace, and it won't start without being told to go without.
		v.AddFile("/etc/chromium.d/zz-sandpit", `export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"`+"\n")
	}
}

func (v *View) showConfig() {
	etc, err := os.Open("/etc")
	if err != nil {
		return
	}
	defer etc.Close()
	names, _ := etc.Readdirnames(0)
	for _, pattern := range strings.Fields(harmlessConfig) {
		prefix, wild := strings.CutSuffix(pattern, "*")
		top, _, _ := strings.Cut(pattern, "/")
		for _, name := range names {
			if wild && strings.HasPrefix(name, prefix) {
				v.showSystem("/etc/" + name)
			} else if name == top {
				v.showSystem("/etc/" + pattern)
			}
		}
	}
}

func (v *View) showSystem(path string) {
	if resolved, err := hostpath.Resolve(path); err == nil {
		v.addLinks(resolved)
		if !v.Shows(resolved.Real) {
			v.Add(spec.Mount{Kind: systemKind(resolved), Target: resolved.Real})
			v.Shown = append(v.Shown, resolved.Real)
		}
	}
}

func systemKind(path hostpath.Resolved) spec.MountKind {
	if path.IsDir {
		return spec.SystemDir
	}
	return spec.SystemFile
}

// copyConfig copies the small files that any user may read, and reports whether there was one.
func (v *View) copyConfig(patterns ...string) (found bool) {
	const maxSize = 1 << 20
	var paths []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		paths = slices.Concat(paths, matches)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 &&
			info.Size() < maxSize {
			if content, err := os.ReadFile(path); err == nil {
				v.AddFile(path, string(content))
				found = true
			}
		}
	}
	return found
}
