package inside

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

// The system's part of the root goes onto a tmpfs that nothing else has written. So it needs none
// of the care about links that the rest does, and takes a third of the time.

func startRoot() (*root, error) {
	const flags = unix.MS_NOSUID | unix.MS_NODEV
	err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	if err == nil {
		err = unix.Mount("tmpfs", wire.TreeDir, "tmpfs", flags, "mode=755")
	}
	if err == nil {
		err = errors.Join(unix.Mkdir(newRoot, 0o755), unix.Mkdir(emptyDir, 0o755), unix.Mkdir(blankDir, 0),
			unix.Mknod(blankFile, unix.S_IFREG, 0))
	}
	if err == nil {
		err = unix.Mount("tmpfs", newRoot, "tmpfs", flags, "mode=755")
	}
	r := &root{}
	if err == nil {
		r.fd, err = unix.Open(newRoot, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("mount an empty root: %w", err)
	}
	return r, nil
}

func (r *root) addSystem(mounts []spec.Mount) error {
	var others []spec.Mount
	for _, m := range mounts {
		if m.Kind != spec.SystemDir && m.Kind != spec.SystemFile {
			others = append(others, m)
		} else if err := r.bindSystem(m.Target, m.Kind == spec.SystemDir); err != nil && !isUnavailable(err) {
			return fmt.Errorf("mount %s: %w", m.Target, err)
		}
	}
	if err := r.restrictAll(unix.MOUNT_ATTR_NODEV); err != nil {
		return err
	}
	// Read-only keeps the host's nodes from a change of mode or time; devices still take writes.
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		if err := r.bindSystem("/dev/"+name, false); err != nil {
			return fmt.Errorf("mount /dev/%s: %w", name, err)
		}
	}
	if err := r.restrictAll(unix.MOUNT_ATTR_NOSUID); err != nil {
		return err
	}
	if err := r.addKernelFiles(); err != nil {
		return err
	}
	return r.addAll(others)
}

func (r *root) bindSystem(path string, dir bool) error {
	err := makeEntry(r.fd, path[1:], dir)
	if errors.Is(err, unix.ENOENT) {
		err = r.inParent(path, func(parent int, name string) error { return makeEntry(parent, name, dir) })
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	return unix.Mount(path, newRoot+path, "", unix.MS_BIND|unix.MS_REC, "")
}

// restrictAll makes every mount so far read-only, but for the root that is still being filled.
func (r *root) restrictAll(attributes uint64) error {
	if wall.Up(wall.ReadOnly) {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	err := unix.MountSetattr(r.fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
	if err == nil {
		err = unix.MountSetattr(r.fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	}
	if err != nil {
		return fmt.Errorf("make the system read-only: %w", err)
	}
	return nil
}

func (r *root) addKernelFiles() error {
	var err error
	if wall.Up(wall.Processes) {
		err = r.mountNew("/proc", "proc", unix.MS_NODEV|unix.MS_NOEXEC, "")
	} else {
		err = r.bind("/proc", "/proc", 0)
	}
	if err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := r.mountNew("/dev/pts", "devpts", unix.MS_NOEXEC,
		"newinstance,ptmxmode=0666,mode=620,max=256"); err != nil {
		return fmt.Errorf("mount /dev/pts: %w", err)
	}
	for _, link := range [][2]string{
		{"ptmx", "pts/ptmx"}, {"fd", "/proc/self/fd"},
		{"stdin", "/proc/self/fd/0"}, {"stdout", "/proc/self/fd/1"}, {"stderr", "/proc/self/fd/2"},
	} {
		if err := unix.Symlinkat(link[1], r.fd, "dev/"+link[0]); err != nil {
			return fmt.Errorf("link /dev/%s: %w", link[0], err)
		}
	}
	return nil
}
