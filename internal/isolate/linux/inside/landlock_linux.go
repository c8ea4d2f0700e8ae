package inside

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

// Linux 6.1 has this version, the first that lets a file move between folders.
const oldestLandlock = 2

const (
	accessRead    = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	accessExecute = unix.LANDLOCK_ACCESS_FS_EXECUTE
	accessRewrite = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	accessDevice  = accessRewrite | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	accessChange  = accessRewrite | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	accessOfFiles = unix.LANDLOCK_ACCESS_FS_READ_FILE | accessExecute | accessDevice
)

// handled is all that a version of Landlock can refuse. What no rule grants back stays refused:
// device nodes, and the sockets of processes outside.
func handled(abi int) unix.LandlockRulesetAttr {
	var ruleset unix.LandlockRulesetAttr
	for _, step := range []struct {
		since         int
		files, scoped uint64
	}{
		{2, unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1, 0},
		{3, unix.LANDLOCK_ACCESS_FS_TRUNCATE, 0},
		{5, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV, 0},
		{6, 0, unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL},
		{9, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX, 0},
	} {
		if abi >= step.since {
			ruleset.Handled_access_fs |= step.files
			ruleset.Scoped |= step.scoped
		}
	}
	return ruleset
}

// restrictFiles repeats the mounts' limits in Landlock, for this thread and its children. A file
// of the host's that got in some other way, such as by a descriptor, is then still out of reach.
func restrictFiles(writable, executables []string) error {
	if !wall.Up(wall.Landlock) {
		return nil
	}
	abi := wire.LandlockABI()
	if abi < oldestLandlock {
		return fmt.Errorf("raise Landlock: this kernel has version %d, and %d is needed: %w", abi,
			oldestLandlock, unix.ENOSYS)
	}
	attr := handled(abi)
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)),
		unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("raise Landlock: %w", errno)
	}
	defer unix.Close(int(ruleset))

	everywhere := uint64(accessRead)
	if executables == nil {
		everywhere |= accessExecute
	}
	var err error
	allow := func(path string, access uint64) {
		err = errors.Join(err, addRule(ruleset, path, access&attr.Handled_access_fs))
	}
	allow("/", everywhere)
	allow("/dev", accessDevice)
	allow("/proc", accessRewrite)
	if attr.Handled_access_fs&unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX != 0 {
		allow(spec.SocketsDir, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	}
	for _, path := range writable {
		allow(path, everywhere|accessChange)
	}
	for _, path := range executables {
		allow(path, accessExecute)
	}
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return fmt.Errorf("raise Landlock: %w", errno)
	}
	return nil
}

// addRule passes over a path that the agent has removed or turned into a link: that grants less.
func addRule(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path,
		&unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if isUnavailable(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("add a Landlock rule for %s: %w", path, err)
	}
	defer unix.Close(fd)
	if !isDir(fd) {
		access &= accessOfFiles
	} else if access == accessExecute && !strings.HasSuffix(path, "/") {
		return nil // a listed program that became a folder
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return fmt.Errorf("add a Landlock rule for %s: %w", path, errno)
	}
	return nil
}
