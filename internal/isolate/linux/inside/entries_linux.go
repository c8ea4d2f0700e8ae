package inside

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// open follows no link: in a restarted sandbox, the agent has written the folders that targets lie in.
func (r *root) open(path string) (int, error) {
	return unix.Openat2(r.fd, "."+path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	})
}

// make opens path, first creating it and its parents if they are missing.
func (r *root) make(path string, dir bool) (int, error) {
	if fd, err := r.open(path); !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	err := r.inParent(path, func(parent int, name string) error { return makeEntry(parent, name, dir) })
	if err != nil {
		return -1, err
	}
	return r.open(path)
}

func (r *root) inParent(path string, create func(parent int, name string) error) error {
	dir, name := split(path)
	if dir == "" {
		return create(r.fd, name)
	}
	parent, err := r.make(dir, true)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return create(parent, name)
}

func (r *root) write(path string, content []byte) error {
	return r.inParent(path, func(parent int, name string) error {
		fd, err := unix.Openat(parent, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if n, err := unix.Write(fd, content); err != nil || n == len(content) {
			return err
		}
		return unix.ENOSPC
	})
}

// link leaves alone what is already there, as it is in a home that lasts.
func (r *root) link(path, to string) error {
	err := r.inParent(path, func(parent int, name string) error { return unix.Symlinkat(to, parent, name) })
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

func makeEntry(parent int, name string, dir bool) error {
	if dir {
		return unix.Mkdirat(parent, name, 0o755)
	}
	return unix.Mknodat(parent, name, unix.S_IFREG|0o644, 0)
}

// split cuts a path at its last slash.
func split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

func isDir(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

func mountID(dir int, name string) (uint64, error) {
	var stat unix.Statx_t
	err := unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id, err
}

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
