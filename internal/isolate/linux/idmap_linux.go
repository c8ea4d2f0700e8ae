package linux

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/launch"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// openTrees turns mounts into ones that init can make. When root starts it, init can't walk the host's
// paths, so root opens each origin for it as a detached mount tree.
func openTrees(u launch.User, wanted []spec.Mount) (mounts []spec.Mount, trees []int, err error) {
	c := treeOpener{user: u, namespaces: map[owner]int{}, opened: map[spec.Origin]string{}}
	for _, mount := range wanted {
		if u.ForRoot {
			mount.Lowers = slices.Clone(mount.Lowers)
			paths := []*string{&mount.Source, &mount.Upper, &mount.Work}
			for i := range mount.Lowers {
				paths = append(paths, &mount.Lowers[i])
			}
			for _, path := range paths {
				err = errors.Join(err, c.redirect(path, mount.From))
			}
		}
		mount.From = nil
		mounts = append(mounts, mount)
	}
	for _, namespace := range c.namespaces {
		unix.Close(namespace)
	}
	if err != nil {
		ipc.CloseAll(c.trees...)
		return nil, nil, err
	}
	return mounts, c.trees, nil
}

type owner struct{ uid, gid uint32 }

type treeOpener struct {
	user       launch.User
	trees      []int
	opened     map[spec.Origin]string
	namespaces map[owner]int
}

// redirect points path into the tree of the first source that holds it.
func (c *treeOpener) redirect(path *string, sources []spec.Origin) error {
	for _, source := range sources {
		if !hostpath.Within(*path, source.Path) {
			continue
		}
		place, known := c.opened[source]
		if !known {
			tree, err := c.openTree(source)
			if err != nil {
				return fmt.Errorf("show %s to the sandbox: %w", source.Path, err)
			}
			place = wire.TreeDir + "/" + strconv.Itoa(len(c.trees))
			c.trees, c.opened[source] = append(c.trees, tree), place
		}
		*path = place + strings.TrimPrefix(*path, source.Path)
		break
	}
	return nil
}

func (c *treeOpener) openTree(source spec.Origin) (int, error) {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source.Path,
		unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return -1, fmt.Errorf("%w; root without CAP_SYS_ADMIN can't, so run Sandpit as an ordinary user", err)
	}
	// A clone of a shared mount would pass the sandbox's mounts back to the host.
	err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE,
		&unix.MountAttr{Propagation: unix.MS_PRIVATE})
	if err == nil && source.Owner != spec.Public {
		err = c.giveToAgent(tree, source)
	}
	if err != nil {
		unix.Close(tree)
		return -1, err
	}
	return tree, nil
}

// giveToAgent shows the files of the source's owner as the agent's.
func (c *treeOpener) giveToAgent(tree int, source spec.Origin) error {
	var stat unix.Stat_t
	if err := unix.Fstat(tree, &stat); err != nil {
		return err
	}
	from := owner{stat.Uid, stat.Gid}
	namespace, known := c.namespaces[from]
	if !known {
		var err error
		if namespace, err = mappingNamespace(from, c.user); err != nil {
			return fmt.Errorf("map its owner: %w", err)
		}
		c.namespaces[from] = namespace
	}
	err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE,
		&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace)})
	switch {
	case err == nil:
		return nil
	case source.Owner == spec.Sandpit:
		return chownTree(source.Path, c.user)
	}
	return isolate.ErrNoIDMap
}

func chownTree(path string, to launch.User) error {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return root.Lchown(name, to.HostUID, to.HostGID)
	})
}

// mappingNamespace returns a user namespace that maps one owner to the agent. Only a process can
// make one, but it may exit at once: until it is reaped, its namespace can be set up and opened.
func mappingNamespace(from owner, to launch.User) (int, error) {
	// The child must run none of Go's signal handlers.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before unix.Sigset_t
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, &before); err != nil {
		return -1, err
	}
	defer unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) //nolint:errcheck // the same call has just worked
	pid := cloneAndExit(
		unix.CLONE_NEWUSER | unix.CLONE_VM | unix.CLONE_VFORK | unix.CLONE_FILES | uintptr(unix.SIGCHLD))
	if pid < 0 {
		return -1, unix.Errno(-pid)
	}
	defer func() {
		for _, err := unix.Wait4(pid, nil, 0, nil); errors.Is(err, unix.EINTR); {
			_, err = unix.Wait4(pid, nil, 0, nil)
		}
	}()
	if err := to.MapTo(pid, int(from.uid), int(from.gid)); err != nil {
		return -1, err
	}
	return unix.Open("/proc/"+strconv.Itoa(pid)+"/ns/user", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// cloneAndExit makes a process that exits at once, and returns its pid or a negative errno. It is
// in assembly because the child shares this stack, which spares copying the address space.
func cloneAndExit(flags uintptr) int
