package inside

import (
	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// openExactly follows no link, since the agent may have planted one.
func openExactly(path string, flags uint64) (int, error) {
	how := &unix.OpenHow{Flags: flags | unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, path, how)
}

// coverLater mounts a part of the running sandbox over another, unless something covers that already.
func coverLater(m spec.Mount) error {
	target, err := openExactly(m.Target, 0)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	var info unix.Statx_t
	if err := unix.Statx(target, "", unix.AT_EMPTY_PATH, 0, &info); err != nil ||
		info.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return err
	}
	cover, err := unix.OpenTree(unix.AT_FDCWD, m.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(cover)
	return unix.MoveMount(cover, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}
