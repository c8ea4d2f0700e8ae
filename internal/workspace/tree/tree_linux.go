package tree

import (
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Open opens a folder.
func Open(dir string) (*Tree, error) {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return &Tree{fd: fd, path: dir}, nil
}

// Close releases the folder.
func (t *Tree) Close() { unix.Close(t.fd) }

func openBeneath(dir int, name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat2(dir, name, &unix.OpenHow{
			Flags:   uint64(flags | unix.O_CLOEXEC),
			Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
		})
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// at calls do with name's open parent folder and its last component.
func (t *Tree) at(op, name string, do func(dir int, base string) error) error {
	if t.as != nil {
		defer actAs(*t.as)()
	}
	err := t.atParent(name, do)
	if t.forced && errors.Is(err, unix.EACCES) {
		err = t.atUnlocked(name, do)
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: t.Path(name), Err: err}
	}
	return nil
}

// actAs gives this thread's file operations to another user, until the function that it returns is called.
func actAs(user Owner) (back func()) {
	runtime.LockOSThread()
	// These report no failure. If they have no effect, the operation is refused.
	gid, _ := unix.SetfsgidRetGid(int(user.GID))
	uid, _ := unix.SetfsuidRetUid(int(user.UID))
	return func() {
		_, _ = unix.Setfsuid(uid), unix.Setfsgid(gid)
		runtime.UnlockOSThread()
	}
}

func (t *Tree) atParent(name string, do func(dir int, base string) error) error {
	parent, base := path.Split(name)
	if base == ".." || base == "" {
		return unix.EINVAL
	}
	if parent == "" {
		return do(t.fd, base)
	}
	dir, err := openBeneath(t.fd, parent, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return do(dir, base)
}

// atUnlocked gives the owner access to each component of name, and takes it back afterwards.
func (t *Tree) atUnlocked(name string, do func(dir int, base string) error) error {
	t.unlocked.Lock()
	defer t.unlocked.Unlock()
	var cleanups []func()
	defer func() {
		for _, cleanup := range slices.Backward(cleanups) {
			cleanup()
		}
	}()
	unlock := func(fd int) {
		var st unix.Stat_t
		if unix.Fstat(fd, &st) != nil {
			return
		}
		need := map[uint32]uint32{unix.S_IFDIR: 0o700, unix.S_IFREG: 0o400}[st.Mode&unix.S_IFMT]
		lifted := st.Mode | need
		if lifted != st.Mode && unix.Chmod(procPath(fd), lifted&0o7777) == nil {
			cleanups = append(cleanups, func() { _ = unix.Chmod(procPath(fd), st.Mode&0o7777) })
		}
	}
	dir := t.fd
	unlock(dir)
	parts := strings.Split(name, "/")
	for i, part := range parts {
		// Where only the folders around it were closed, name is to be seen with its own mode.
		if i == len(parts)-1 {
			if err := t.atParent(name, do); !errors.Is(err, unix.EACCES) {
				return err
			}
		}
		fd, err := openBeneath(dir, part, unix.O_PATH|unix.O_NOFOLLOW)
		if err != nil {
			break
		}
		cleanups = append(cleanups, func() { unix.Close(fd) })
		unlock(fd)
		dir = fd
	}
	return t.atParent(name, do)
}

func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
