package inside

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

// Scratch entries, which are left behind with the host's root.
const (
	newRoot   = wire.TreeDir + "/root"
	emptyDir  = wire.TreeDir + "/empty"
	blankDir  = wire.TreeDir + "/blank"
	blankFile = wire.TreeDir + "/blank-file"
)

// root is the sandbox's file system while it is being built.
type root struct {
	fd       int
	writable []string
	overlays []uint64 // mount ids of the writable ones
}

func (r *root) addAll(mounts []spec.Mount) error {
	for _, mount := range mounts {
		if err := r.add(mount); err != nil && (!mount.Optional || !isUnavailable(err)) {
			if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
				return fmt.Errorf("mount %s: a link or a file is in its way (%w); start a new sandbox",
					mount.Target, err)
			}
			return fmt.Errorf("mount %s (%s): %w", mount.Target, mount.Kind, err)
		}
	}
	return nil
}

func isUnavailable(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ELOOP) ||
		errors.Is(err, unix.ENOTDIR)
}

func attachTrees(trees []int) error {
	defer ipc.CloseAll(trees...)
	for i, tree := range trees {
		place := wire.TreeDir + "/" + strconv.Itoa(i)
		if err := makeEntry(unix.AT_FDCWD, place, isDir(tree)); err != nil {
			return err
		}
		if err := unix.MoveMount(tree, "", unix.AT_FDCWD, place, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return err
		}
	}
	return nil
}

func (r *root) add(m spec.Mount) (err error) {
	attributes := uint64(unix.MOUNT_ATTR_NODEV)
	if !m.Writable && wall.Up(wall.ReadOnly) {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	switch m.Kind {
	case spec.Bind:
		err = r.bind(m.Source, m.Target, attributes)
	case spec.Sealed:
		// Overlayfs wants two layers when there is no upper.
		err = r.overlay(spec.Mount{Target: m.Target, Lowers: []string{m.Source, emptyDir}})
	case spec.Overlay:
		if m.Upper == "" {
			m.Lowers = append(m.Lowers, emptyDir)
		}
		err = r.overlay(m)
	case spec.Tmpfs:
		err = r.mountNew(m.Target, "tmpfs", unix.MS_NODEV, "mode=1777,size=25%")
	case spec.Blank, spec.Pin:
		err = r.cover(m, attributes)
	case spec.File:
		err = r.write(m.Target, m.Content)
	case spec.Symlink:
		err = r.link(m.Target, m.Source)
	default:
		err = errors.New("unknown kind of mount")
	}
	if err == nil && m.Writable {
		r.writable = append(r.writable, m.Target)
	}
	return err
}

func (r *root) bind(source, target string, attributes uint64) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE,
		&unix.MountAttr{Attr_set: attributes | unix.MOUNT_ATTR_NOSUID}); err != nil {
		return err
	}
	point, err := r.make(target, isDir(tree))
	if err != nil {
		return err
	}
	defer unix.Close(point)
	return unix.MoveMount(tree, "", point, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// cover mounts over an entry that is already there.
func (r *root) cover(m spec.Mount, attributes uint64) error {
	existing, err := r.open(m.Target)
	if err != nil {
		return err
	}
	defer unix.Close(existing)
	switch {
	case m.Kind == spec.Pin:
		return r.bind(fdPath(existing), m.Target, attributes)
	case isDir(existing):
		return r.bind(blankDir, m.Target, attributes)
	}
	return r.bind(blankFile, m.Target, attributes)
}

func (r *root) overlay(m spec.Mount) error {
	// Naming each layer by descriptor spares escaping, and keeps 64 of them within the page of options.
	var layers []int
	defer func() { ipc.CloseAll(layers...) }()
	var names []string
	for _, path := range append(m.Lowers, m.Upper, m.Work) {
		if path == "" {
			continue
		}
		fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		layers, names = append(layers, fd), append(names, fdPath(fd))
	}
	count := len(m.Lowers)
	options := "userxattr,lowerdir=" + strings.Join(names[:count], ":")
	if m.Upper == "" {
		return r.mountNew(m.Target, "overlay", unix.MS_NODEV|unix.MS_RDONLY, options)
	}
	// Without volatile, unmounting syncs the whole disk.
	options += ",volatile,upperdir=" + names[count] + ",workdir=" + names[count+1]
	if err := r.mountNew(m.Target, "overlay", unix.MS_NODEV, options); err != nil {
		return err
	}
	id, err := mountID(r.fd, m.Target[1:])
	r.overlays = append(r.overlays, id)
	return err
}

func (r *root) mountNew(target, kind string, flags uintptr, options string) error {
	point, err := r.make(target, true)
	if err != nil {
		return err
	}
	defer unix.Close(point)
	return unix.Mount(kind, fdPath(point), kind, flags|unix.MS_NOSUID, options)
}

// enter makes this the only root that the namespace has.
func (r *root) enter() error {
	defer unix.Close(r.fd)
	if err := unix.MountSetattr(r.fd, "", unix.AT_EMPTY_PATH,
		&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("make the root read-only: %w", err)
	}
	if err := unix.Fchdir(r.fd); err != nil {
		return fmt.Errorf("enter the new root: %w", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("enter the new root: %w", err)
	}
	if !wall.Up(wall.Root) {
		return unix.Chdir("/") // the host's root stays, at /..
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("let go of the host's root: %w", err)
	}
	return unix.Chdir("/")
}
