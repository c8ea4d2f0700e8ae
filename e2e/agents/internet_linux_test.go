package agents_test

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// online runs a script there, and returns each different request that wasn't one of an agent's own errands.
func online(d *harness.Machine, script string) (_ harness.Result, requests []string) {
	d.T.Helper()
	self, err := os.Executable()
	d.Must(err)
	dir, err := os.MkdirTemp(d.Top, harness.InternetName)
	d.Must(err)
	cmd := d.Command(self, dir, script)
	cmd.Args[0] = harness.InternetName
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		cmd.Env = append(cmd.Env, name+"="+dir+"/ca.pem")
	}
	cmd.Env = append(cmd.Env, "AWS_EC2_METADATA_DISABLED=true", "METADATA_SERVER_DETECTION=none")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN, unix.CAP_NET_BIND_SERVICE}
	}
	result := d.Finish(cmd)
	noted, _ := os.ReadFile(dir + "/requests")
	requests = strings.FieldsFunc(string(noted), func(c rune) bool { return c == '\n' })
	slices.Sort(requests)
	return result, slices.Compact(requests)
}
